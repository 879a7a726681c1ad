//! What a filter needs to go through the hits of a fitted track again.

use algebra::{Real, Symmetric, Symmetric5};
use detray::geometry::{DetectorView, General};
use detray::{Crossing, Propagator, Sense};
use traccc_model::propagation::AnyStepper;
use traccc_model::records::{Hit, LocalMeasurement, Track};

use super::{StartInflation, Tracks};
use crate::ambiguity::ResolvedTracks;
use crate::candidates::Candidates;
use crate::clustering::Measurements;
use crate::kernel::Memory;
use crate::readout::Readout;

/// The fitted tracks of a batch, with the detector that they are propagated through.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Refit<S: Real> {
    pub stepper: AnyStepper<S>,
    pub detector: DetectorView<General<S>>,
    pub inflation: StartInflation<S>,
    pub readout: Readout<S>,
    pub measurements: Measurements<S>,
    pub candidates: Candidates<S>,
    pub resolved: ResolvedTracks,
    pub tracks: Tracks<S>,
}

impl<S: Real> Refit<S> {
    /// Returns the event of the track with this `index`.
    #[inline(always)]
    pub fn event_of(&self, memory: Memory<'_>, index: u32) -> u32 {
        self.candidates.get(memory, self.resolved.candidate(memory, index)).event
    }

    /// Returns a propagator that goes inwards from the end of the track with this `index`, and a broad covariance.
    #[inline(always)]
    pub fn start(&self, memory: Memory<'_>, index: u32) -> (Propagator<General<S>>, Symmetric5<S>) {
        let candidate = self.resolved.candidate(memory, index);
        let (module, end) = (
            self.candidates.get(memory, candidate).last_module,
            self.candidates.ends.get(memory.work, candidate),
        );
        (
            Propagator::on_module(
                self.detector.on(memory.constants),
                module,
                end.state,
                Sense::Backward,
            ),
            Symmetric::from_diagonal(end.inflated_variances(&self.inflation)),
        )
    }

    /// Returns the measurement of a `hit` of `event`, corrected for the track's angle at `crossing`.
    #[inline(always)]
    pub fn refined(
        &self,
        memory: Memory<'_>,
        event: u32,
        hit: &Hit<S>,
        crossing: &Crossing<S>,
    ) -> LocalMeasurement<S> {
        let (constants, all) = (memory.constants, &self.measurements);
        let index = all.of_event(memory, self.detector.modules(), event).start + hit.measurement;
        let path = self.readout.sensor_path(constants, hit.module, crossing.direction);
        let refined = self.readout.refine(
            constants,
            &path,
            &all.cluster(memory, index),
            all.get(memory, index),
            S::ZERO,
        );
        refined
            .point
            .wrapped_towards(crossing.local, self.detector.on(constants).periods(hit.module))
    }

    /// Returns the number of hits that `track`, of `event`, has before its perigee. Only a cosmic ray has several.
    #[inline(always)]
    pub fn incoming_hits(&self, memory: Memory<'_>, event: u32, track: &Track<S>) -> u32 {
        let direction = super::perigee_state(track).direction;
        self.hits_while(
            memory,
            event,
            track,
            0,
            #[inline(always)]
            |position| position.dot_xy(direction) < S::ZERO,
        )
    }

    /// Returns the place on `track` of the first hit, from `first` on, whose position fails `test`; or else the
    /// number of hits.
    #[inline(always)]
    pub fn hits_while(
        &self,
        memory: Memory<'_>,
        event: u32,
        track: &Track<S>,
        mut first: u32,
        mut test: impl FnMut(algebra::Vector3<S>) -> bool,
    ) -> u32 {
        let direction = super::perigee_state(track).direction;
        while first < track.hits {
            let Hit { module, local, .. } = self.tracks.hit(memory, event, track, first);
            if !test(self.detector.surfaces().position(memory.constants, module, local, direction))
            {
                break;
            }
            first += 1;
        }
        first
    }
}
