//! The inputs of the stages that go along fitted tracks again.

use algebra::{Real, Transform3};

use super::{Paths, ReferenceSurface, Refit, StartInflation, Tracks};
use crate::ambiguity::ResolvedTracks;
use crate::batch::Batch;
use crate::candidates::Candidates;
use crate::clustering::Measurements;
use crate::propagation::{GeneralPropagation, Propagation};
use crate::readout::Readout;
use crate::runtime::{Const, Setup};

impl<S: Real> ReferenceSurface<S> {
    pub fn new(setup: &Setup) -> Self {
        let plane = setup.options.reference_plane;
        Self {
            is_plane: plane.is_some().into(),
            plane: plane.unwrap_or(Transform3::IDENTITY).cast(),
        }
    }
}

impl<S: Real> Paths<S> {
    pub fn new(
        setup: &Setup,
        (Const(propagation), batch, measurements, tracks): (
            Const<Propagation<S>>,
            Batch,
            Measurements<S>,
            Tracks<S>,
        ),
    ) -> Self {
        let Propagation { stepper, surfaces, .. } = propagation;
        Self {
            stepper,
            reference: ReferenceSurface::new(setup),
            surfaces,
            batch,
            measurements,
            tracks,
        }
    }
}

impl<S: Real> Refit<S> {
    pub fn new(
        setup: &Setup,
        (Const(propagation), Const(readout)): (Const<GeneralPropagation<S>>, Const<Readout<S>>),
        (measurements, candidates, resolved, tracks): (
            Measurements<S>,
            Candidates<S>,
            ResolvedTracks,
            Tracks<S>,
        ),
    ) -> Self {
        let (GeneralPropagation { stepper, detector }, inflation) =
            (propagation, StartInflation::new(&setup.config.fit));
        Self { stepper, detector, inflation, readout, measurements, candidates, resolved, tracks }
    }
}
