//! The stage that finds cosmic rays.
#![allow(unsafe_code)]

use algebra::{Real, Scalar, Vector3};
use detray::builder::Extent;
use traccc_model::config::Finder;

use super::{CosmicCuts, FindCosmics};
use crate::batch::Batch;
use crate::candidates::{Candidates, ReserveCandidates};
use crate::clustering::Measurements;
use crate::finder::is_field_off;
use crate::finding::host::InverseSizes;
use crate::propagation::GeneralPropagation;
use crate::readout::Readout;
use crate::runtime::{Const, Launcher, Stage};
use crate::seeding::host::SpacepointGeometry;

/// The fraction of the detector's radius and half length at which its outer part begins.
const INNER_FRACTION: f64 = 0.5;

/// The stage that makes a track candidate of each cosmic ray, in a pass after any for collisions.
pub(crate) struct FindCosmicRays;

// SAFETY: each measurement has a candidate of its own, and the batch halts if they do not fit.
unsafe impl<S: Real> Stage<S> for FindCosmicRays {
    const NAME: &'static str = "cosmics";
    type Inputs = (
        Const<GeneralPropagation<S>>,
        Const<Readout<S>>,
        Const<InverseSizes<S>>,
        Const<SpacepointGeometry<S>>,
        Batch,
        Measurements<S>,
    );
    type Outputs = (Candidates<S>,);

    fn launch<L: Scalar<Number = S>>(
        &self,
        inputs: Self::Inputs,
        outputs: Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let (
            Const(propagation),
            Const(readout),
            Const(InverseSizes(inverse_sizes)),
            Const(space),
            batch,
            measurements,
        ) = inputs;
        let ((candidates,), setup, config) = (outputs, launcher.setup(), launcher.config());
        let (layers, settings) = (setup.detector.geometry().layers(), &config.cosmics);
        let greatest = |size: fn(Extent) -> f64| {
            layers.iter().map(|layer| size(layer.extent)).fold(0.0, Scalar::greater)
        };
        let sizes =
            [greatest(|extent| extent.r[1]), greatest(|extent| extent.z[1].greater(-extent.z[0]))];
        let cuts = CosmicCuts {
            down: Vector3::from(settings.down).normalized().cast(),
            inner_part: sizes.map(|size| S::of(INNER_FRACTION * size)),
            max_qop: S::of(1.0 / settings.min_momentum),
            assumed_qop: S::of(if is_field_off(setup) {
                1.0 / config.fit.assumed_momentum
            } else {
                0.0
            }),
            max_chi2: S::of(config.finding.max_chi2),
            hole_cost: S::of(0.5 * config.finding.hole_cost),
            min_log_odds: S::of(settings.min_log_odds),
            min_d0: S::of(settings.min_d0),
            min_hits: settings.min_hits,
            is_among_collisions: (config.finder == Finder::Collisions).into(),
        };
        let (modules, max_measurements) = (readout.modules(), settings.max_measurements);
        launcher.blocks(ReserveCandidates {
            modules,
            max_measurements,
            max_earlier: settings.max_collision_candidates,
            batch,
            measurements,
            candidates,
        });
        launcher.items(FindCosmics {
            stepper: propagation.stepper,
            detector: propagation.detector,
            readout,
            inverse_sizes,
            mass: S::of(config.propagation.mass),
            cuts,
            batch,
            strips: space.strips(measurements),
            candidates,
        });
    }
}
