//! The stages that follow the fit where tracks are wanted on a surface that they have no hit on.
#![allow(unsafe_code)]

use algebra::{Real, Scalar, Transform3};
use traccc_model::records::UnderTest;
use traccc_model::{Error, NavigatorKind};
use vecmem::View;

use super::{CompareUnderTest, InterpolateParameters};
use crate::ambiguity::ResolvedTracks;
use crate::batch::Batch;
use crate::candidates::Candidates;
use crate::clustering::Measurements;
use crate::fitting::host::{FitScratch, crosses_modules, interpolates_all};
use crate::fitting::interpolation::Interpolation;
use crate::fitting::{TrackTable, Tracks};
use crate::planes::tables::modules_under_test;
use crate::propagation::GeneralPropagation;
use crate::readout::Readout;
use crate::runtime::{Const, Constant, Constants, Launcher, Setup, Stage};

/// Gathers what the fit has left for the kernels of this module.
fn interpolation<S: Real>(
    setup: &Setup,
    GeneralPropagation { stepper, detector }: GeneralPropagation<S>,
    (candidates, resolved, scratch, tracks): (
        Candidates<S>,
        ResolvedTracks,
        FitScratch<S>,
        Tracks<S>,
    ),
) -> Interpolation<S> {
    Interpolation {
        stepper,
        detector,
        mass: S::of(setup.config.propagation.mass),
        kink_momentum: S::of(setup.config.propagation.kink_momentum),
        crosses_modules: crosses_modules(setup).into(),
        repeats_fit: (setup.options.navigator == Some(NavigatorKind::Portals)).into(),
        candidates,
        resolved_tracks: resolved.resolved_tracks,
        steps: scratch.steps,
        smoother_inputs: scratch.smoother_inputs,
        models: scratch.models,
        tracks,
    }
}

/// The stage that gives tracks their parameters on the reference plane, or at a perigee between their hits.
pub(crate) struct Interpolate;

// SAFETY: an item writes only its own track.
unsafe impl<S: Real> Stage<S> for Interpolate {
    const NAME: &'static str = "fit";
    type Inputs = (
        Const<GeneralPropagation<S>>,
        Batch,
        Candidates<S>,
        ResolvedTracks,
        FitScratch<S>,
        Tracks<S>,
    );
    type Outputs = (Tracks<S>,);

    fn launch<L: Scalar<Number = S>>(
        &self,
        inputs: Self::Inputs,
        _: Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let ((Const(propagation), batch, candidates, resolved, scratch, tracks), setup) =
            (inputs, launcher.setup());
        let plane = setup.options.reference_plane;
        launcher.items(InterpolateParameters {
            fit: interpolation(setup, propagation, (candidates, resolved, scratch, tracks)),
            batch,
            only_cosmic_rays: (!interpolates_all(setup)).into(),
            cosmic_rays: scratch.cosmic_rays,
            has_plane: plane.is_some().into(),
            plane: plane.unwrap_or(Transform3::IDENTITY).cast(),
        });
    }
}

/// The indices of the modules of the device under test.
#[derive(Clone, Copy)]
pub(crate) struct ModulesUnderTest(View<u32>);

impl Constant for ModulesUnderTest {
    fn derive(constants: &mut Constants<'_>) -> Result<Self, Error> {
        constants.store(&modules_under_test(constants.setup)?).map(Self)
    }
}

/// The stage that compares the tracks with the hits of the device under test.
pub(crate) struct TestDevice;

// SAFETY: an item writes only its own track's row.
unsafe impl<S: Real> Stage<S> for TestDevice {
    const NAME: &'static str = "under_test";
    type Inputs = (
        Const<GeneralPropagation<S>>,
        Const<Readout<S>>,
        Const<ModulesUnderTest>,
        Batch,
        Measurements<S>,
        Candidates<S>,
        ResolvedTracks,
        FitScratch<S>,
        Tracks<S>,
    );
    type Outputs = (TrackTable<UnderTest>,);

    fn launch<L: Scalar<Number = S>>(
        &self,
        inputs: Self::Inputs,
        (TrackTable(rows),): Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let (
            Const(propagation),
            Const(readout),
            Const(modules),
            batch,
            measurements,
            candidates,
            resolved,
            scratch,
            tracks,
        ) = inputs;
        launcher.items(CompareUnderTest {
            fit: interpolation(
                launcher.setup(),
                propagation,
                (candidates, resolved, scratch, tracks),
            ),
            batch,
            readout,
            measurements,
            modules: modules.0,
            match_distance: S::of(launcher.config().planes.match_distance),
            rows,
        });
    }
}
