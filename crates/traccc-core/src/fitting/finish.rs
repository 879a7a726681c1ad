//! What follows a track's filter: its perigee, its hits, the smoother, and the search for an outlier.

use algebra::{Gap, Real, Symmetric};
use detray::Perigee;
use detray::stepper::Stepper;
use traccc_model::records::{Counter, FitStatus, Hit, NONE, Track};
use vecmem::AppendView;

use super::determination::{FilteredTrack, is_blind_to_azimuth};
use super::smoother::Adjoint;
use super::{Ending, Halves, Round, Tracks};
use crate::batch::Batch;
use crate::kernel::{ItemKernel, Memory};
use crate::seeding::StripGeometry;

/// So many hits with two coordinates each fix a track's position and direction.
const DECISIVE_PIXEL_HITS: u32 = 4;
/// Its q/p is then determined if the fit has reduced the variance by this factor.
const DECISIVE_REDUCTION: f64 = 4.0;

/// Which hits the fit drops.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Outliers<S: Real> {
    /// The χ² against the other hits that makes an outlier.
    pub chi2: S,
    /// None is dropped from a track of so few hits.
    pub min_hits: u32,
    pub most: u32,
}

/// Writes out the tracks of one round of the fit, and lists those that lose an outlier for the next.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FinishTracks<S: Real, P> {
    pub(crate) stepper: P,
    pub(crate) modules: u32,
    /// The parameters of a track: 5, or 4 with no field.
    pub(crate) parameters: u32,
    pub(crate) fit: Round<S>,
    pub(crate) strips: StripGeometry<S>,
    pub(crate) batch: Batch,
    pub(crate) outliers: Outliers<S>,
    pub(crate) next_round: AppendView<u32>,
    pub(crate) tracks: Tracks<S>,
}

impl<S: Real, P: Stepper<S> + Sync> ItemKernel for FinishTracks<S, P> {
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
            parameters: [S::ZERO; 5],
            covariance: Symmetric::ZERO,
            chi2: S::ZERO,
            status: 0,
            dimensions: 0,
            ndf: 0,
            gap: Gap::default(),
        };
        let ending = fit.endings.get(work, index);
        if let Err(status) = self.at_perigee(memory, &ending, &mut track) {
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
            let start = fit.candidates.ends.get(work, resolved.seed).inflated_variances();
            let (steps, first_step, end) = (fit.steps, resolved.first_hit, &ending.covariance);
            let has_momentum =
                self.parameters < 5 || end[(4, 4)] * S::of(DECISIVE_REDUCTION) < start[4];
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

        // No hit adds more than the whole χ².
        let may_drop = track.outliers < self.outliers.most
            && hits > self.outliers.min_hits
            && track.chi2 > self.outliers.chi2;
        if track.has_states() && (may_drop || !fit.halves.is_empty()) {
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

impl<S: Real, P: Stepper<S> + Sync> FinishTracks<S, P> {
    /// Fills in the numbers of `track`.
    #[inline(always)]
    fn at_perigee(
        &self,
        memory: Memory<'_>,
        ending: &Ending<S>,
        track: &mut Track<S>,
    ) -> Result<(), FitStatus> {
        let Ending { state, covariance, chi2, status, .. } = *ending;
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
        let mut sound = true;
        for i in 0..5 {
            sound &= perigee.parameters[i].is_finite() && covariance[(i, i)] > S::ZERO;
        }
        for element in covariance.0 {
            sound &= element.is_finite();
        }
        if !sound {
            return Err(FitStatus::NumericalFailure);
        }
        (track.parameters, track.covariance, track.chi2) = (perigee.parameters, covariance, chi2);
        Ok(())
    }

    /// Smooths from the innermost hit outwards, and returns the worst outlier or `NONE`.
    #[inline(always)]
    fn smooth(&self, memory: Memory<'_>, first: u32, hits: u32) -> u32 {
        let (mut adjoint, mut worst) = (Adjoint::LAST, (NONE, self.outliers.chi2));
        for i in 0..hits {
            let before = adjoint;
            let agreement = adjoint.back(&self.fit.steps.get(memory.work, first + i));
            if agreement.chi2() > worst.1 {
                worst = (i, agreement.chi2());
            }
            if !self.fit.halves.is_empty() {
                let halves = Halves {
                    adjoint: before,
                    agreement,
                    ..self.fit.halves.get(memory.work, first + i)
                };
                self.fit.halves.set(memory.work, first + i, halves);
            }
        }
        worst.0
    }
}
