//! Filtering one track, from its outermost hit to the beam line.

use algebra::{Matrix, Real, Symmetric, Symmetric5};
use bytemuck::AnyBitPattern;
use detray::{FreeState, Goal, Propagator, Search, Sense};
use vecmem::{AppendView, View};

use super::smoother::{Adjoint, Agreement};
use super::{FitStatus, Halves, Step};
use crate::NONE;
use crate::ambiguity::Survivor;
use crate::clustering::Measurements;
use crate::finding::Candidates;
use crate::kalman::{Filter, Prediction};
use crate::kernel::{Count, Memory, StepKernel};
use crate::motion::Motion;
use crate::readout::Readout;
use detray::geometry::DetectorView;

/// The fit starts from the errors at the end of track finding, times this in variance. It is large
/// enough that the hits do not count twice, and small enough for single precision.
pub(crate) const START_INFLATION: f64 = 400.0;

/// Where a track's filter ended.
#[derive(Clone, Copy, Debug, AnyBitPattern)]
#[repr(C, align(16))]
pub(crate) struct Ending<S: Real> {
    pub state: FreeState<S>,
    pub covariance: Symmetric5<S>,
    pub chi2: S,
    /// A [`FitStatus`], as far as the way decides it.
    pub status: u32,
}

/// Filters tracks. Round 0 takes all. Each later round takes those that lost an outlier in the one
/// before, so that on a GPU the many good tracks do not wait for the few.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FitTracks<S: Real, P: Motion<S>> {
    pub(crate) stepper: P,
    /// GeV.
    pub(crate) mass: S,
    pub(crate) round: u32,
    pub(crate) detector: DetectorView<P::Metadata>,
    pub(crate) readout: Readout<S>,
    pub(crate) measurements: Measurements<S>,
    pub(crate) candidates: Candidates<S>,
    pub(crate) survivors: View<Survivor>,
    pub(crate) this_round: AppendView<u32>,
    pub(crate) track_count: Count,
    pub(crate) steps: View<Step<S>>,
    /// Empty unless states are wanted.
    pub(crate) halves: View<Halves<S>>,
    pub(crate) endings: View<Ending<S>>,
}

/// A track that is being filtered.
pub struct Progress<S: Real, P: Motion<S>> {
    propagator: Propagator<P::Metadata>,
    filter: Filter<S>,
    /// Of the last update.
    embedding: Matrix<S, 2, 2>,
    chi2: S,
    track: u32,
    survivor: Survivor,
    /// The hits still to take.
    left: u32,
}

impl<S: Real, P: Motion<S>> FitTracks<S, P> {
    /// The track that is `item` of this round.
    #[inline(always)]
    pub(super) fn track(&self, memory: Memory<'_>, item: u32) -> u32 {
        self.this_round.items.get(memory.work, item)
    }
}

impl<S: Real, P: Motion<S>> StepKernel for FitTracks<S, P> {
    const NAME: &'static str = "fit_tracks";
    type State = Progress<S, P>;
    type Stack = ();

    fn capacity(&self) -> u32 {
        self.survivors.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        if self.round == 0 {
            self.track_count.get(memory)
        } else {
            self.this_round.len(memory.work).unwrap_or(0)
        }
    }

    #[inline(always)]
    fn begin(&self, memory: Memory<'_>, item: u32) -> Option<Progress<S, P>> {
        let (work, track) = (memory.work, self.track(memory, item));
        let survivor = self.survivors.get(work, track);
        let candidate = self.candidates.candidates.get(work, survivor.seed);
        let (end, mut variances) = (self.candidates.ends.get(work, survivor.seed), [S::ZERO; 5]);
        for i in 0..5 {
            variances[i] = end.variances[i] * S::of(START_INFLATION);
        }
        let filter = Filter {
            covariance: Symmetric::from_diagonal(variances),
            mass: self.mass,
            reference_qop: Some(end.state.qop),
        };
        let detector = self.detector.on(memory.constants);
        let propagator =
            Propagator::on_module(detector, candidate.last_module, end.state, Sense::Backward);
        let left = candidate.hits - self.round;
        Some(Progress {
            propagator,
            filter,
            embedding: Matrix::IDENTITY,
            chi2: S::ZERO,
            track,
            survivor,
            left,
        })
    }

    #[inline(always)]
    fn step(&self, memory: Memory<'_>, progress: &mut Progress<S, P>, (): &mut ()) -> bool {
        let (work, detector) = (memory.work, self.detector.on(memory.constants));
        let Progress { propagator, filter, embedding, chi2, track, survivor, left } = progress;
        let (mut goal, mut measurement) = (Goal::BeamLine, NONE);
        if *left > 0 {
            *left -= 1;
            measurement = self.candidates.hits.get(work, survivor.seed, *left);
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
            &mut (&mut *filter, &mut transport),
        );
        let Ok(Some(crossing)) = arrival else {
            let (state, covariance) = (propagator.state, filter.covariance);
            let status = match arrival {
                Ok(_) => FitStatus::Fitted,
                Err(_) if measurement == NONE => FitStatus::NoPerigee,
                Err(_) => FitStatus::PropagationFailed,
            };
            self.endings.set(
                work,
                *track,
                Ending { state, covariance, chi2: *chi2, status: status as u32 },
            );
            return false;
        };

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
        *chi2 += update.chi2;
        *embedding = update.embedding;
        let local = prediction.projection * Matrix([transport[0], transport[1]]);
        let step = Step {
            transport: Matrix([local[0], local[1], transport[2], transport[3]]),
            gain: update.gain,
            weight: update.weight,
            pull: update.pull,
            padding: S::ZERO,
        };
        self.steps.set(work, survivor.first_hit + *left, step);
        if !self.halves.is_empty() {
            let (filtered, covariance, variance) = (*state, filter.covariance, point.variance);
            let halves = Halves {
                filtered,
                covariance,
                variance,
                embedding: *embedding,
                adjoint: Adjoint::LAST,
                agreement: Agreement { pull: [S::ZERO; 2], weight: Symmetric::ZERO },
            };
            self.halves.set(work, survivor.first_hit + *left, halves);
        }
        propagator.leave(detector, &crossing, filter);
        true
    }
}
