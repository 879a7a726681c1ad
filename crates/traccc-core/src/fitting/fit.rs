//! Fitting one track.

use algebra::{Matrix, Real, Symmetric};
use detray::stepper::Stepper;
use detray::{Goal, Perigee, Propagator, Search, Sense};
use vecmem::{AppendView, View};

use super::smoother::Adjoint;
use super::{FitStatus, Halves, Hit, Step, Track, Tracks};
use crate::ambiguity::Survivor;
use crate::clustering::Measurements;
use crate::finding::Candidates;
use crate::kalman::{Filter, Prediction};
use crate::kernel::{ItemKernel, Memory};
use crate::readout::Readout;
use crate::{DetectorView, NONE};

/// The fit starts from the errors at the end of track finding, times this in variance. It is large
/// enough that the hits do not count twice, and small enough for single precision.
pub(crate) const START_INFLATION: f64 = 400.0;

/// How tracks are fitted.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct FitSettings<S: Real> {
    pub mass: S,
    /// The χ² against the other hits that makes an outlier.
    pub outlier_chi2: S,
    /// No outlier is dropped from a track of so few hits.
    pub min_hits: u32,
    pub max_outliers: u32,
}

/// Fits and smooths tracks. Round 0 takes all. Each later round takes those that lost an outlier in
/// the one before, so that on a GPU the many good tracks do not wait for the few.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FitTracks<S: Real, P> {
    pub(crate) stepper: P,
    pub(crate) settings: FitSettings<S>,
    pub(crate) round: u32,
    pub(crate) detector: DetectorView<S>,
    pub(crate) readout: Readout<S>,
    pub(crate) measurements: Measurements<S>,
    pub(crate) candidates: Candidates<S>,
    pub(crate) survivors: View<Survivor>,
    pub(crate) this_round: AppendView<u32>,
    pub(crate) next_round: AppendView<u32>,
    pub(crate) steps: View<Step<S>>,
    /// Empty unless states are wanted.
    pub(crate) halves: View<Halves<S>>,
    pub(crate) tracks: Tracks<S>,
}

impl<S: Real, P: Stepper<S> + Sync> ItemKernel for FitTracks<S, P> {
    const NAME: &'static str = "fit_tracks";
    const THREADS: u32 = 64;
    const GRAIN: u32 = 32;
    const SPREAD: u32 = 8;

    fn capacity(&self) -> u32 {
        self.survivors.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        if self.round == 0 {
            self.tracks.track_offsets.total.get(memory)
        } else {
            self.this_round.len(memory.work).unwrap_or(0)
        }
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: u32) {
        let (work, lists) = (memory.work, &self.candidates.hits);
        let index = if self.round == 0 { item } else { self.this_round.items.get(work, item) };
        let survivor = self.survivors.get(work, index);
        let candidate = self.candidates.candidates.get(work, survivor.seed);
        let hits = candidate.hits - self.round;
        let mut track = Track {
            first_hit: survivor.first_hit - self.tracks.hit_offsets.get(memory, candidate.event),
            hits,
            holes: candidate.holes,
            outliers: self.round,
            ..bytemuck::Zeroable::zeroed()
        };
        if let Err(status) = self.filter(memory, survivor, &mut track) {
            track.status = status as u32;
        }
        self.tracks.tracks.set(work, index, track);

        let first_measurement =
            self.measurements.offsets.get(memory, candidate.event * self.detector.modules());
        for i in 0..candidate.hits {
            let mut hit: Hit<S> = bytemuck::Zeroable::zeroed();
            if i < hits {
                let measurement = lists.get(work, survivor.seed, i);
                hit.local = self.measurements.points.get(work, measurement).local;
                hit.module = self.measurements.clusters.get(work, measurement).module;
                hit.measurement = measurement - first_measurement;
            }
            self.tracks.hits.set(work, survivor.first_hit + i, hit);
        }

        // No hit adds more than the whole χ².
        let may_drop = self.round < self.settings.max_outliers
            && hits > self.settings.min_hits
            && track.chi2 > self.settings.outlier_chi2;
        if track.status == 0 && (may_drop || !self.halves.is_empty()) {
            let outlier = self.smooth(memory, survivor.first_hit, hits);
            if may_drop && outlier != NONE {
                for i in outlier..hits - 1 {
                    lists.set(work, survivor.seed, i, lists.get(work, survivor.seed, i + 1));
                }
                self.next_round.push(work, index);
            }
        }
    }
}

impl<S: Real, P: Stepper<S>> FitTracks<S, P> {
    /// Filters from the outermost hit to the beam line, and fills in the numbers of `track`.
    #[inline(always)]
    fn filter(
        &self,
        memory: Memory<'_>,
        survivor: Survivor,
        track: &mut Track<S>,
    ) -> Result<(), FitStatus> {
        let (work, detector) = (memory.work, self.detector.on(memory.constants));
        let (end, mut variances) = (self.candidates.ends.get(work, survivor.seed), [S::ZERO; 5]);
        for i in 0..5 {
            variances[i] = end.variances[i] * S::of(START_INFLATION);
        }
        let mut filter = Filter {
            covariance: Symmetric::from_diagonal(variances),
            mass: self.settings.mass,
            reference_qop: Some(end.state.qop),
        };
        let outermost = self.candidates.candidates.get(work, survivor.seed).last_module;
        let mut propagator = Propagator::on_module(detector, outermost, end.state, Sense::Backward);

        let (mut chi2, mut left, mut embedding) = (S::ZERO, track.hits, Matrix::IDENTITY);
        loop {
            let (mut goal, mut measurement) = (Goal::BeamLine, NONE);
            if left > 0 {
                left -= 1;
                measurement = self.candidates.hits.get(work, survivor.seed, left);
                goal = Goal::Module(self.measurements.clusters.get(work, measurement).module);
            }
            let mut transport = Matrix::IDENTITY;
            for i in 0..2 {
                [transport[i][0], transport[i][1]] = embedding[i];
            }
            let arrival = propagator.advance(
                detector,
                &self.stepper,
                Search::straight_to(goal),
                &mut (&mut filter, &mut transport),
            );
            let Some(crossing) = arrival.map_err(|_| FitStatus::PropagationFailed)? else { break };

            let incidence =
                self.readout.incidence(memory.constants, crossing.module, crossing.direction);
            let (cluster, plain) = (
                self.measurements.clusters.get(work, measurement),
                self.measurements.points.get(work, measurement),
            );
            let point =
                self.readout.refine(memory.constants, &incidence, &cluster, plain, S::ZERO).point;
            let state = &mut propagator.state;
            let prediction = Prediction::new(state, &filter.covariance, &crossing);
            let field = self.stepper.field(memory.constants, state.position);
            let update = prediction.update(state, &mut filter.covariance, &crossing, field, &point);
            chi2 += update.chi2;
            embedding = update.embedding;
            let local = prediction.projection * Matrix([transport[0], transport[1]]);
            let step = Step {
                transport: Matrix([local[0], local[1], transport[2], transport[3]]),
                gain: update.gain,
                weight: update.weight,
                pull: update.pull,
                padding: S::ZERO,
            };
            self.steps.set(work, survivor.first_hit + left, step);
            if !self.halves.is_empty() {
                let (filtered, covariance, variance) = (*state, filter.covariance, point.variance);
                let halves = Halves {
                    filtered,
                    covariance,
                    variance,
                    embedding,
                    ..bytemuck::Zeroable::zeroed()
                };
                self.halves.set(work, survivor.first_hit + left, halves);
            }
            propagator.leave(detector, &crossing, &mut filter);
        }

        let perigee = Perigee::new(
            &propagator.state,
            self.stepper.field(memory.constants, propagator.state.position),
        );
        let covariance = perigee.covariance(&filter.covariance);
        let mut sound = chi2.is_finite();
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
        let (mut adjoint, mut worst) = (Adjoint::LAST, (NONE, self.settings.outlier_chi2));
        for i in 0..hits {
            let before = adjoint;
            let agreement = adjoint.back(&self.steps.get(memory.work, first + i));
            if agreement.chi2() > worst.1 {
                worst = (i, agreement.chi2());
            }
            if !self.halves.is_empty() {
                let halves = Halves {
                    adjoint: before,
                    agreement,
                    ..self.halves.get(memory.work, first + i)
                };
                self.halves.set(memory.work, first + i, halves);
            }
        }
        worst.0
    }
}
