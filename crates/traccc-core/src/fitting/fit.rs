//! Filtering one track, from its outermost hit to the beam line.

use crate::candidates::{Candidates, TrackEstimate};
use algebra::{Gap, Integer, Lanewise, Mask, Matrix, Real, Scalar, Symmetric, Symmetric5, Wide};
use detray::{FreeState, Goal, Propagator, Search, Sense};
use traccc_model::records::{Candidate, FitStatus};
use vecmem::{AppendView, View};

use super::smoother::{Adjoint, Agreement};
use super::{Halves, Step};
use crate::ambiguity::ResolvedTrack;
use crate::clustering::Measurements;
use crate::kalman::{Filter, Prediction};
use crate::kernel::{DeviceCount, Memory, StepKernel, in_use};
use crate::readout::Readout;
use detray::geometry::DetectorView;
use traccc_model::propagation::PropagationKind;

/// The fit starts from the variances at the end of track finding, times this. It is large enough that
/// the hits do not count twice, and small enough for single precision.
const START_INFLATION: f64 = 400.0;
/// A variance is inflated by no more than this, where its error would exceed [`LINEAR_RANGE`].
pub(crate) const LEAST_START_INFLATION: f64 = 25.0;
/// Errors of the position (mm), the direction (rad) and q/p (1/GeV) within which the filter is linear
/// enough. With broader ones, the first few strips can drag the track so far along themselves that it is
/// lost, or ends with a χ² of thousands.
const LINEAR_RANGE: [f64; 3] = [3.0, 0.02, 0.05];

impl<S: Scalar> TrackEstimate<S> {
    /// The variances that a fit from this estimate starts with.
    #[inline(always)]
    pub fn inflated_variances(&self) -> [S; 5] {
        let mut variances = self.variances;
        for i in 0..5 {
            let range = S::of(LINEAR_RANGE[i / 2] * LINEAR_RANGE[i / 2]);
            let most = range.greater(variances[i] * S::of(LEAST_START_INFLATION));
            variances[i] = most.lesser(variances[i] * S::of(START_INFLATION));
        }
        variances
    }
}

/// Where a track's filter ended.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct Ending<S: Scalar> {
    pub state: FreeState<S>,
    pub covariance: Symmetric5<S>,
    pub chi2: S,
    /// A [`FitStatus`], as far as the way decides it.
    pub status: S::Integer,
    pub gap: Gap<S, 1>,
}

algebra::pod!(Ending<S: Scalar> { state, covariance, chi2, status, gap });
algebra::wide!(Ending<S: Scalar> { state, covariance, chi2, status, gap });

/// The tracks of one round. Round 0 takes all. Each later round takes those that lost an outlier in
/// the one before, so that the many good tracks do not wait for the few.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Round<S: Real> {
    pub round: u32,
    pub measurements: Measurements<S>,
    pub candidates: Candidates<S>,
    pub resolved_tracks: View<ResolvedTrack>,
    pub this_round: AppendView<u32>,
    pub track_count: DeviceCount,
    pub steps: View<Step<S>>,
    /// Empty unless states are wanted.
    pub halves: View<Halves<S>>,
    pub endings: View<Ending<S>>,
}

impl<S: Real> Round<S> {
    #[inline(always)]
    pub fn len(&self, memory: Memory<'_>) -> u32 {
        if self.round == 0 {
            self.track_count.get(memory)
        } else {
            self.this_round.len(memory.work).unwrap_or(0)
        }
    }

    /// The track that is `item` of this round.
    #[inline(always)]
    pub fn track<I: Integer>(&self, memory: Memory<'_>, item: I) -> I {
        self.this_round.items.gather(memory.work, item)
    }
}

/// Filters the tracks of one round.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FitTracks<S: Scalar, P: PropagationKind<S>> {
    pub(crate) stepper: P,
    /// GeV.
    pub(crate) mass: S::Number,
    pub(crate) detector: DetectorView<P::Metadata>,
    pub(crate) readout: Readout<S::Number>,
    pub(crate) fit: Round<S::Number>,
}

/// A track that is being filtered.
pub struct Progress<S: Scalar, P: PropagationKind<S>> {
    propagator: Propagator<P::Metadata>,
    filter: Filter<S>,
    /// Of the last update.
    embedding: Matrix<S, 2, 2>,
    chi2: S,
    track: S::Integer,
    resolved: ResolvedTrack<S::Integer>,
    /// The hits still to take.
    left: S::Integer,
}

impl<S: Scalar, P: PropagationKind<S>> FitTracks<S, P> {
    /// Asks for what the step to hit number `left` ends with, and what the next begins with.
    #[inline(always)]
    fn prefetch(
        &self,
        memory: Memory<'_>,
        lanes: S::Mask,
        resolved: &ResolvedTrack<S::Integer>,
        left: S::Integer,
        measurement: S::Integer,
    ) {
        let (work, fit) = (memory.work, &self.fit);
        if S::LANES > 1 {
            let next = fit.candidates.hits.get(
                work,
                resolved.seed.confined(lanes),
                (left.greater(1u32) - 1).masked(lanes),
            );
            fit.measurements.clusters.prefetch(work, next);
            fit.measurements.points.prefetch(work, measurement);
            fit.steps.prefetch(work, resolved.first_hit + left);
        }
    }
}

impl<S: Scalar, P: PropagationKind<S>> StepKernel for FitTracks<S, P> {
    const NAME: &'static str = "fit_tracks";
    type Item = S::Integer;
    type State = Progress<S, P>;
    type Stack = ();

    fn capacity(&self) -> u32 {
        self.fit.resolved_tracks.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.fit.len(memory)
    }

    #[inline(always)]
    fn begin(&self, memory: Memory<'_>, item: S::Integer) -> Option<(S::Mask, Progress<S, P>)> {
        let (work, lanes) = (memory.work, in_use(item));
        let track = self.fit.track(memory, item.confined(lanes));
        let resolved: ResolvedTrack<S::Integer> = self.fit.resolved_tracks.gather(work, track);
        let candidate: Candidate<S::Integer> =
            self.fit.candidates.candidates.gather(work, resolved.seed);
        let start: TrackEstimate<S> = self.fit.candidates.ends.gather(work, resolved.seed);
        let (state, variances) = (start.state, start.inflated_variances());
        let detector = self.detector.on(memory.constants);
        let progress = Progress {
            propagator: Propagator::on_module(
                detector,
                candidate.last_module,
                state,
                Sense::Backward,
            ),
            filter: Filter {
                covariance: Symmetric::from_diagonal(variances),
                mass: S::splat(self.mass),
                reference_qop: Some(state.qop),
            },
            embedding: Matrix::IDENTITY,
            chi2: S::ZERO,
            track,
            resolved,
            left: candidate.hits - self.fit.round,
        };
        Some((lanes, progress))
    }

    #[inline(always)]
    fn step(
        &self,
        memory: Memory<'_>,
        lanes: S::Mask,
        progress: &mut Progress<S, P>,
        (): &mut (),
    ) -> S::Mask {
        let (work, detector) = (memory.work, self.detector.on(memory.constants));
        let Progress { propagator, filter, embedding, chi2, track, resolved, left } = progress;
        let has_hit = lanes & !left.equals(0u32);
        let (mut search, mut measurement) =
            (Search::direct_to(Goal::BeamLine), S::Integer::from(0));
        if has_hit.any() {
            *left = *left - S::Integer::count(has_hit);
            measurement = self.fit.candidates.hits.get(
                work,
                resolved.seed.confined(has_hit),
                left.masked(has_hit),
            );
            self.prefetch(memory, has_hit, resolved, *left, measurement);
            search.set_if(
                has_hit,
                Search::direct_to_module(self.fit.measurements.module(work, measurement)),
            );
        }
        let mut transport = Matrix::IDENTITY;
        for i in 0..2 {
            [transport[i][0], transport[i][1]] = embedding[i];
        }
        let arrival = propagator.advance_lanes(
            lanes,
            detector,
            &self.stepper,
            search,
            &mut (&mut *filter, &mut transport),
        );

        let ends = lanes
            & !arrival.on_module.map_or(
                S::Mask::NONE,
                #[inline(always)]
                |(lanes, _)| lanes,
            );
        if ends.any() {
            let mut status = S::Integer::from(FitStatus::Fitted as u32);
            status.set_if(arrival.stops.any(), (FitStatus::NoPerigee as u32).into());
            status.set_if(
                arrival.stops.any() & has_hit,
                (FitStatus::PropagationFailed as u32).into(),
            );
            let ending = Ending {
                state: propagator.state,
                covariance: filter.covariance,
                chi2: *chi2,
                status,
                gap: Gap::default(),
            };
            self.fit.endings.scatter(work, ends, *track, ending);
        }
        // The lanes that have ended are not kept as they are.
        let Some((lanes, crossing)) = arrival.on_module else { return S::Mask::NONE };

        let incidence =
            self.readout.sensor_path(memory.constants, crossing.module, crossing.direction);
        let (cluster, plain) = (
            self.fit.measurements.clusters.gather(work, measurement),
            self.fit.measurements.points.gather(work, measurement),
        );
        let point =
            self.readout.refine(memory.constants, &incidence, &cluster, plain, S::ZERO).point;
        let point = point.wrapped_towards(crossing.local, detector.periods(crossing.module));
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
        let place = resolved.first_hit + *left;
        self.fit.steps.scatter(work, lanes, place, step);
        if !self.fit.halves.is_empty() {
            lanes.for_each(
                #[inline(always)]
                |lane| {
                    let halves = Halves {
                        filtered: state.lane(lane),
                        covariance: filter.covariance.lane(lane),
                        variance: point.variance.lane(lane),
                        embedding: embedding.lane(lane),
                        adjoint: Adjoint::LAST,
                        agreement: Agreement { pull: [Scalar::ZERO; 2], weight: Symmetric::ZERO },
                    };
                    self.fit.halves.set(work, place.lane(lane), halves);
                },
            );
        }
        propagator.leave_lanes(lanes, detector, &crossing, filter);
        lanes
    }
}
