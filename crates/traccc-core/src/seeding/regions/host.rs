//! The stage that applies the events' regions of interest.
#![allow(unsafe_code)]

use algebra::{Real, Scalar};
use traccc_model::{Error, RegionOfInterest};
use vecmem::View;

use super::{ConfineToRegions, Wedge};
use crate::clustering::Measurements;
use crate::runtime::{Const, Data, InputWriter, Launcher, Placer, Region, Setup, Stage};
use crate::seeding::host::PassTables;
use crate::seeding::{SeedCuts, Spacepoints};

/// The length by which a region's range of z is widened on each side, in mm, for the error of z0.
const Z_MARGIN: f64 = 2.0;
/// The least polar angle of a wedge's side from the z axis, in rad.
const MIN_THETA: f64 = 1e-5;

impl<S: Real> Wedge<S> {
    fn new(region: &RegionOfInterest, setup: &Setup) -> Self {
        let (margin, [low, high]) = (setup.config.seeding.region_margin, region.phi());
        let cot_theta = |eta: f64, turn: f64| {
            let theta = 2.0 * libm::atan(libm::exp(-eta)) + turn;
            S::of(1.0 / libm::tan(theta.clamp(MIN_THETA, std::f64::consts::PI - MIN_THETA)))
        };
        let z = region.z().map(|z| z - setup.conditions.beam_spot[2]);
        Self {
            phi: [low.midpoint(high).wrapped(), 0.5 * (high - low) + margin].map(S::of),
            cot_theta: [cot_theta(region.eta()[0], margin), cot_theta(region.eta()[1], -margin)],
            z: [z[0] - Z_MARGIN, z[1] + Z_MARGIN].map(S::of),
        }
    }
}

/// The regions of interest of a batch. See the fields of [`ConfineToRegions`].
#[derive(Clone, Copy)]
pub(crate) struct Regions<S: Real> {
    offsets: View<u32>,
    wedges: View<Wedge<S>>,
}

impl<S: Real> Data<S> for Regions<S> {
    const NAME: &'static str = "regions of interest";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        Self {
            offsets: placer.view(Region::Input, placer.events() + 1),
            wedges: placer.view(Region::Input, placer.room.regions),
        }
    }

    fn write_input(&self, input: &mut InputWriter<'_>) -> Result<(), Error> {
        let (mut next, setup) = (0, input.setup);
        input.slice_mut(self.offsets)[0] = 0;
        for (index, event) in input.events().enumerate() {
            for region in event.regions().unwrap_or_default() {
                input.slice_mut(self.wedges)[next] = Wedge::new(region, setup);
                next += 1;
            }
            input.slice_mut(self.offsets)[index + 1] = next as u32;
        }
        Ok(())
    }
}

/// The stage that withdraws the spacepoints outside the regions of interest.
pub(crate) struct ApplyRegions;

// SAFETY: an item writes only its own spacepoint.
unsafe impl<S: Real> Stage<S> for ApplyRegions {
    const NAME: &'static str = "spacepoints";
    type Inputs = (Const<PassTables<S>>, Measurements<S>, Spacepoints<S>);
    type Outputs = (Regions<S>, Spacepoints<S>);

    fn launch<L: Scalar<Number = S>>(
        &self,
        (Const(passes), measurements, spacepoints): Self::Inputs,
        (Regions { offsets, wedges }, _): Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let SeedCuts { max_curvature, max_d0, .. } = passes.widest_cuts();
        launcher.items(ConfineToRegions {
            max_curvature,
            max_d0,
            offsets,
            wedges,
            measurements,
            spacepoints,
        });
    }
}
