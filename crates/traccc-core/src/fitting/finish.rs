//! The kernel that follows the Kalman filter. It computes each track's perigee parameters, writes
//! its hits, runs the smoother and looks for an outlier.

use algebra::{Gap, Real, Symmetric};
use detray::Perigee;
use detray::parameters::{QOP, SIZE};
use detray::stepper::Stepper;
use traccc_model::propagation::AnyStepper;
use traccc_model::records::{Counter, FitStatus, Hit, NONE, Track};
use vecmem::AppendView;

use super::determination::{FilteredTrack, is_blind_to_azimuth};
use super::smoother::Adjoint;
use super::{FinalState, FitRound, SmootherInput, Tracks};
use crate::batch::Batch;
use crate::kernel::{ItemKernel, Memory};
use crate::seeding::StripGeometry;

/// The number of two-dimensional hits that are sure to determine a track's position and direction.
/// With [`DECISIVE_REDUCTION`], it lets most tracks skip the full test of their parameters.
const DECISIVE_PIXEL_HITS: u32 = 4;
/// The factor by which the fit must reduce the variance of q/p for q/p to count as determined
/// without the full test.
const DECISIVE_REDUCTION: f64 = 4.0;

/// The cuts that decide which hits the fit drops as outliers.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct OutlierCuts<S: Real> {
    /// A hit is an outlier if its χ² with respect to the track's other hits is above this.
    pub chi2: S,
    /// No hit is dropped from a track that has this many hits or fewer.
    pub min_hits: u32,
    /// The most hits that are dropped from one track.
    pub max_count: u32,
}

/// Writes the tracks of one round of the fit. Those that lose an outlier are listed for the next
/// round.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FinishTracks<S: Real> {
    /// The stepper, which only looks up the field here.
    pub(crate) stepper: AnyStepper<S>,
    /// The number of modules in the detector.
    pub(crate) modules: u32,
    /// The number of track parameters: 5, or 4 if there is no field.
    pub(crate) parameters: u32,
    pub(crate) fit: FitRound<S>,
    pub(crate) strips: StripGeometry<S>,
    pub(crate) batch: Batch,
    pub(crate) outliers: OutlierCuts<S>,
    /// The indices of the tracks that must be fitted again.
    pub(crate) next_round: AppendView<u32>,
    pub(crate) tracks: Tracks<S>,
}

impl<S: Real> ItemKernel for FinishTracks<S> {
    type Item = u32;
    const NAME: &'static str = "finish_tracks";
    const THREADS: u32 = 64;
    const GRAIN: u32 = 64;
    const SPREAD: u32 = 8;

    fn capacity(&self) -> u32 {
        self.fit.resolved_tracks.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.fit.len(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: u32) {
        let (work, fit) = (memory.work, &self.fit);
        let (index, lists) = (fit.track(memory, item), &fit.candidates.hits);
        let resolved = fit.resolved_tracks.get(work, index);
        let candidate = fit.candidates.candidates.get(work, resolved.seed);
        let hits = candidate.hits - fit.round;
        let mut track = Track {
            first_hit: resolved.first_hit - self.tracks.hit_offsets.get(memory, candidate.event),
            hits,
            holes: candidate.holes,
            outliers: candidate.outliers + fit.round,
            parameters: [S::ZERO; SIZE],
            covariance: Symmetric::ZERO,
            chi2: S::ZERO,
            status: 0,
            dimensions: 0,
            ndf: 0,
            gap: Gap::default(),
        };
        let final_state = fit.final_states.get(work, index);
        if let Err(status) = self.at_perigee(memory, &final_state, &mut track) {
            track.status = status as u32;
        }

        let first_measurement =
            fit.measurements.offsets.get(memory, candidate.event * self.modules);
        for i in 0..candidate.hits {
            let mut hit =
                Hit { local: [S::ZERO; 2], measurement: 0, module: 0, gap: Gap::default() };
            if i < hits {
                let measurement = lists.get(work, resolved.seed, i);
                let point = fit.measurements.points.get(work, measurement);
                track.dimensions += 2 - u32::from(point.is_strip());
                hit.local = point.local;
                hit.module = fit.measurements.clusters.get(work, measurement).module;
                hit.measurement = measurement - first_measurement;
            }
            self.tracks.hits.set(work, resolved.first_hit + i, hit);
        }
        let mut determined = self.parameters;
        if track.has_states() {
            let start =
                fit.candidates.ends.get(work, resolved.seed).inflated_variances(&fit.inflation);
            let (steps, first_step, end) = (fit.steps, resolved.first_hit, &final_state.covariance);
            let has_momentum = self.parameters < SIZE as u32
                || end[(QOP, QOP)] * S::of(DECISIVE_REDUCTION) < start[QOP];
            if track.dimensions - hits < DECISIVE_PIXEL_HITS || !has_momentum {
                let filtered = FilteredTrack { work, steps, first_step, hits, start, end };
                determined = filtered.determined_parameters(self.parameters).min(track.dimensions);
                let hit = |i| lists.get(work, resolved.seed, i);
                if (0..hits).all(|i| is_blind_to_azimuth(memory, &self.strips, hit(i))) {
                    determined = determined.min(self.parameters - 1);
                }
            }
        }
        if determined < self.parameters {
            track.status = FitStatus::Undetermined as u32;
        }
        track.ndf = track.dimensions.saturating_sub(determined);
        self.tracks.tracks.set(work, index, track);

        // No hit's χ² exceeds the track's, so a track with a small χ² needs no search for outliers.
        let may_drop = track.outliers < self.outliers.max_count
            && hits > self.outliers.min_hits
            && track.chi2 > self.outliers.chi2;
        if track.has_states() && (may_drop || !fit.smoother_inputs.is_empty()) {
            let outlier = self.smooth(memory, resolved.first_hit, hits);
            if may_drop && outlier != NONE {
                for i in outlier..hits - 1 {
                    lists.set(work, resolved.seed, i, lists.get(work, resolved.seed, i + 1));
                }
                self.next_round.push(work, index);
                return;
            }
        }
        if !track.is_fitted() {
            self.batch.count(memory, candidate.event, Counter::FailedFits);
        }
    }
}

impl<S: Real> FinishTracks<S> {
    /// Sets the perigee parameters, covariance and χ² of `track`, or returns why the fit failed.
    #[inline(always)]
    fn at_perigee(
        &self,
        memory: Memory<'_>,
        final_state: &FinalState<S>,
        track: &mut Track<S>,
    ) -> Result<(), FitStatus> {
        let FinalState { state, covariance, chi2, status, .. } = *final_state;
        if status == FitStatus::PropagationFailed as u32 {
            return Err(FitStatus::PropagationFailed);
        } else if !chi2.is_finite() {
            return Err(FitStatus::NumericalFailure);
        } else if status == FitStatus::NoPerigee as u32 {
            track.chi2 = chi2;
            return Err(FitStatus::NoPerigee);
        }
        let perigee = Perigee::new(&state, self.stepper.field(memory.constants, state.position));
        let covariance = perigee.covariance(&covariance);
        let mut is_valid = true;
        for i in 0..SIZE {
            is_valid &= perigee.parameters[i].is_finite() && covariance[(i, i)] > S::ZERO;
        }
        for element in covariance.0 {
            is_valid &= element.is_finite();
        }
        if !is_valid {
            return Err(FitStatus::NumericalFailure);
        }
        (track.parameters, track.covariance, track.chi2) = (perigee.parameters, covariance, chi2);
        Ok(())
    }

    /// Runs the smoother from the innermost hit outwards. Returns the position on the track of the
    /// worst outlier, or `NONE`.
    #[inline(always)]
    fn smooth(&self, memory: Memory<'_>, first: u32, hits: u32) -> u32 {
        let (mut adjoint, mut worst) = (Adjoint::ZERO, (NONE, self.outliers.chi2));
        for i in 0..hits {
            let before = adjoint;
            let smoothed_residual = adjoint.step_back(&self.fit.steps.get(memory.work, first + i));
            if smoothed_residual.chi2() > worst.1 {
                worst = (i, smoothed_residual.chi2());
            }
            if !self.fit.smoother_inputs.is_empty() {
                let input = SmootherInput {
                    adjoint: before,
                    smoothed_residual,
                    ..self.fit.smoother_inputs.get(memory.work, first + i)
                };
                self.fit.smoother_inputs.set(memory.work, first + i, input);
            }
        }
        worst.0
    }
}
