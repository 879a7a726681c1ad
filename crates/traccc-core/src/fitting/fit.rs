//! The kernel that runs the Kalman filter of each track, from its outermost hit to the beam line.

use crate::candidates::{Candidates, TrackEstimate};
use algebra::{Gap, Integer, Lanewise, Mask, Matrix, Real, Scalar, Symmetric, Symmetric5, Wide};
use detray::actors::PathLimit;
use detray::parameters::{LOC0, LOC1, SIZE};
use detray::{FreeState, Goal, Propagator, Search, Sense};
use traccc_model::records::{Candidate, FitStatus};
use vecmem::{AppendView, View};

use super::model::TrackModel;
use super::smoother::{Adjoint, SmoothedResidual};
use super::{FilterStep, SmootherInput};
use crate::ambiguity::ResolvedTrack;
use crate::clustering::Measurements;
use crate::field_error::FieldError;
use crate::kalman::{CovarianceActor, Prediction, approaches_beam, frame_rotation, rotate_frame};
use crate::kernel::{DeviceCount, Memory, StepKernel, in_use};
use crate::readout::Readout;
use detray::geometry::DetectorView;
use traccc_model::propagation::PropagationKind;

/// The factors by which the fit inflates the variances of the estimate that it starts from.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct StartInflation<S: Real> {
    /// The usual factor: large enough that the hits do not count twice, and small enough for single
    /// precision.
    pub factor: S,
    /// The smallest factor, which applies even if the variance then exceeds `linear_variances`.
    pub min_factor: S,
    /// The variances of the position (mm²), the direction (rad²) and q/p (e²/GeV²) within which the
    /// filter is linear enough. With broader ones, the first few strips can drag the track so far
    /// along themselves that it is lost, or ends with a χ² of thousands.
    pub linear_variances: [S; 3],
}

impl<S: Scalar> TrackEstimate<S> {
    /// Returns the variances that a fit from this estimate starts with.
    #[inline(always)]
    pub fn inflated_variances(&self, inflation: &StartInflation<S::Number>) -> [S; SIZE] {
        let [position, angle, qop] = inflation.linear_variances;
        let (mut variances, linear) = (self.variances, [position, position, angle, angle, qop]);
        for i in 0..SIZE {
            let limit = S::splat(linear[i]).greater(variances[i] * S::splat(inflation.min_factor));
            variances[i] = limit.lesser(variances[i] * S::splat(inflation.factor));
        }
        variances
    }
}

/// The number of low bits of [`FinalState::status`] that hold the status.
pub(super) const STATUS_BITS: u32 = 8;

/// The state in which a track's filter ended. Unless it failed, that is at the perigee.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct FinalState<S: Scalar> {
    pub state: FreeState<S>,
    pub covariance: Symmetric5<S>,
    pub chi2: S,
    /// The [`FitStatus`], as far as the propagation decides it. If that failed on the way to a hit, the
    /// hit's position on the track is in the bits from [`STATUS_BITS`] on.
    pub status: S::Integer,
    pub gap: Gap<S, 1>,
}

algebra::pod!(FinalState<S: Scalar> { state, covariance, chi2, status, gap });
algebra::wide!(FinalState<S: Scalar> { state, covariance, chi2, status, gap });

/// The tracks and arrays of one round of the fit.
///
/// Round 0 fits all tracks. Each later round refits those whose [`TrackModel`] the round before has
/// changed, so that the many good tracks do not wait for the few.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct FitRound<S: Real> {
    /// The index of the round.
    pub round: u32,
    pub inflation: StartInflation<S>,
    pub measurements: Measurements<S>,
    pub candidates: Candidates<S>,
    pub resolved_tracks: View<ResolvedTrack>,
    /// The indices of the tracks to fit in this round.
    pub this_round: AppendView<u32>,
    /// The number of tracks in the batch.
    pub track_count: DeviceCount,
    /// The filter's record of each hit, for the smoother.
    pub steps: View<FilterStep<S>>,
    /// The inputs of each hit's smoothed state. It is empty unless states are requested.
    pub smoother_inputs: View<SmootherInput<S>>,
    pub final_states: View<FinalState<S>>,
    /// The model of each track that is fitted again.
    pub models: View<TrackModel<S>>,
    /// The momentum transfer of a kink, as a standard deviation on each axis, in GeV.
    pub kink_momentum: S,
}

impl<S: Real> FitRound<S> {
    /// Returns the number of tracks in this round.
    #[inline(always)]
    pub fn len(&self, memory: Memory<'_>) -> u32 {
        if self.round == 0 {
            self.track_count.get(memory)
        } else {
            self.this_round.len(memory.work).unwrap_or(0)
        }
    }

    /// Returns the model that `track`, made from `candidate`, is fitted with in this round.
    #[inline(always)]
    pub fn model<W: Scalar<Number = S>>(
        &self,
        memory: Memory<'_>,
        track: W::Integer,
        candidate: &Candidate<W::Integer>,
    ) -> TrackModel<W> {
        if self.round == 0 {
            TrackModel { scattering_scale: W::ONE, kinks: candidate.kinks, dropped: 0.into() }
        } else {
            self.models.gather(memory.work, track)
        }
    }

    /// Returns the index in the batch of track number `item` of this round.
    #[inline(always)]
    pub fn track<I: Integer>(&self, memory: Memory<'_>, item: I) -> I {
        self.this_round.items.gather(memory.work, item)
    }
}

/// Runs the Kalman filter on the tracks of one round, one hit in each step.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FitTracks<S: Scalar, P: PropagationKind<S>> {
    pub(crate) stepper: P,
    pub(crate) field_error: FieldError<S::Number>,
    /// The particle's assumed mass, in GeV.
    pub(crate) mass: S::Number,
    pub(crate) detector: DetectorView<P::Metadata>,
    pub(crate) readout: Readout<S::Number>,
    pub(crate) fit: FitRound<S::Number>,
    /// 1 if the material of modules without a hit acts on the track, and otherwise 0. It needs the portal navigator.
    pub(crate) crosses_modules: u32,
    /// 1 if the filter ends at the first hit and not at the perigee, and otherwise 0. It needs the portal navigator.
    pub(crate) ends_at_first_hit: u32,
}

/// The state of one track between two steps of [`FitTracks`].
pub struct FitProgress<S: Scalar, P: PropagationKind<S>> {
    propagator: Propagator<P::Metadata>,
    actor: CovarianceActor<S>,
    /// The Jacobian from the previous hit's local coordinates to the curvilinear offsets.
    local_to_curvilinear: Matrix<S, 2, 2>,
    chi2: S,
    track: S::Integer,
    resolved: ResolvedTrack<S::Integer>,
    /// The number of hits that have yet to be filtered.
    hits_left: S::Integer,
    /// The hits at which the track has a kink, as in [`TrackModel::kinks`].
    kinks: S::Integer,
}

impl<S: Scalar, P: PropagationKind<S>> FitTracks<S, P> {
    /// Prefetches into the CPU's cache what the current step needs at its end, and the next step at
    /// its start.
    #[inline(always)]
    fn prefetch(
        &self,
        memory: Memory<'_>,
        lanes: S::Mask,
        resolved: &ResolvedTrack<S::Integer>,
        hits_left: S::Integer,
        measurement: S::Integer,
    ) {
        let (work, fit) = (memory.work, &self.fit);
        if S::LANES > 1 {
            let next = fit.candidates.hits.get(
                work,
                resolved.seed.confined(lanes),
                (hits_left.greater(1u32) - 1).masked(lanes),
            );
            fit.measurements.clusters.prefetch(work, next);
            fit.measurements.points.prefetch(work, measurement);
            fit.steps.prefetch(work, resolved.first_hit + hits_left);
        }
    }
}

impl<S: Scalar, P: PropagationKind<S>> StepKernel for FitTracks<S, P> {
    const NAME: &'static str = "fit_tracks";
    type Item = S::Integer;
    type State = FitProgress<S, P>;
    type Stack = ();

    fn capacity(&self) -> u32 {
        self.fit.resolved_tracks.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.fit.len(memory)
    }

    #[inline(always)]
    fn begin(&self, memory: Memory<'_>, item: S::Integer) -> Option<(S::Mask, FitProgress<S, P>)> {
        let (work, lanes) = (memory.work, in_use(item));
        let track = self.fit.track(memory, item.confined(lanes));
        let resolved: ResolvedTrack<S::Integer> = self.fit.resolved_tracks.gather(work, track);
        let candidate: Candidate<S::Integer> =
            self.fit.candidates.candidates.gather(work, resolved.seed);
        let start: TrackEstimate<S> = self.fit.candidates.ends.gather(work, resolved.seed);
        let (state, variances) = (start.state, start.inflated_variances(&self.fit.inflation));
        let detector = self.detector.on(memory.constants);
        let model: TrackModel<S> = self.fit.model(memory, track, &candidate);
        let progress = FitProgress {
            propagator: Propagator::on_module(
                detector,
                candidate.last_module,
                state,
                Sense::Backward,
            ),
            actor: CovarianceActor {
                covariance: Symmetric::from_diagonal(variances),
                mass: S::splat(self.mass),
                reference_qop: Some(state.qop),
                scattering_scale: model.scattering_scale,
            },
            local_to_curvilinear: Matrix::IDENTITY,
            chi2: S::ZERO,
            track,
            resolved,
            hits_left: candidate.hits - model.dropped,
            kinks: model.kinks,
        };
        Some((lanes, progress))
    }

    #[inline(always)]
    fn step(
        &self,
        memory: Memory<'_>,
        lanes: S::Mask,
        progress: &mut FitProgress<S, P>,
        (): &mut (),
    ) -> S::Mask {
        let (work, detector) = (memory.work, self.detector.on(memory.constants));
        let FitProgress {
            propagator,
            actor,
            local_to_curvilinear,
            chi2,
            track,
            resolved,
            hits_left,
            kinks,
        } = progress;
        let has_hit = lanes & !hits_left.equals(0u32);
        let (mut search, mut measurement) =
            (Search::direct_to(Goal::BeamLine), S::Integer::from(0));
        if has_hit.any() {
            *hits_left = *hits_left - S::Integer::count(has_hit);
            measurement = self.fit.candidates.hits.get(
                work,
                resolved.seed.confined(has_hit),
                hits_left.masked(has_hit),
            );
            self.prefetch(memory, has_hit, resolved, *hits_left, measurement);
            search.set_if(
                has_hit,
                Search::direct_to_module(self.fit.measurements.module(work, measurement)),
            );
        }
        let mut transport = Matrix::IDENTITY;
        for i in 0..2 {
            [transport[i][LOC0], transport[i][LOC1]] = local_to_curvilinear[i];
        }
        let (mut odometer, was_returning) =
            (PathLimit::new(S::INFINITY), approaches_beam(&propagator.state));
        if P::IS_GENERAL {
            search = search.through_modules(if self.crosses_modules == 1 {
                lanes
            } else {
                S::Mask::NONE
            });
            if self.ends_at_first_hit == 1 && !has_hit.any() {
                let (state, covariance, status) =
                    (propagator.state, actor.covariance, (FitStatus::NoPerigee as u32).into());
                let final_state =
                    FinalState { state, covariance, chi2: *chi2, status, gap: Gap::default() };
                self.fit.final_states.scatter(work, lanes, *track, final_state);
                return S::Mask::NONE;
            }
        }
        let arrival = propagator.advance_lanes(
            lanes,
            detector,
            &self.stepper,
            search,
            &mut ((&mut *actor, &mut transport), &mut odometer),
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
                *hits_left << STATUS_BITS | FitStatus::PropagationFailed as u32,
            );
            let final_state = FinalState {
                state: propagator.state,
                covariance: actor.covariance,
                chi2: *chi2,
                status,
                gap: Gap::default(),
            };
            self.fit.final_states.scatter(work, ends, *track, final_state);
        }
        // From here on, the state of a lane that has ended may be overwritten.
        let Some((lanes, crossing)) = arrival.on_module else { return S::Mask::NONE };

        let incidence =
            self.readout.sensor_path(memory.constants, crossing.module, crossing.direction);
        let (cluster, unrefined) = (
            self.fit.measurements.clusters.gather(work, measurement),
            self.fit.measurements.points.gather(work, measurement),
        );
        let point =
            self.readout.refine(memory.constants, &incidence, &cluster, unrefined, S::ZERO).point;
        let point = point.wrapped_towards(crossing.local, detector.periods(crossing.module));
        let state = &mut propagator.state;
        let field = self.stepper.field(memory.constants, state.position);
        if self.field_error.is_used() {
            self.field_error.add(&mut actor.covariance, state.qop, field, odometer.path());
        }
        let has_turned = lanes & was_returning & !approaches_beam(state);
        if has_turned.any() {
            actor.add_turning_point(has_turned, state, field.z, odometer.path());
        }
        let (prediction, direction) =
            (Prediction::new(state, &actor.covariance, &crossing), state.direction);
        let update = prediction.update(state, &mut actor.covariance, &crossing, field, &point);
        *chi2 += update.chi2;
        *local_to_curvilinear = update.local_to_curvilinear;
        let mut step = FilterStep {
            transport: FilterStep::bound_transport(&prediction.projection, &transport),
            gain: update.gain,
            weight: update.weight,
            weighted_residual: update.weighted_residual,
            padding: S::ZERO,
        };
        if P::IS_GENERAL {
            // The update leaves the angles in the frame of the old direction. Only tracks near the z axis need this
            // correction, and the layer navigator's detectors have none.
            let rotation = frame_rotation(direction, state.direction);
            actor.covariance = rotate_frame(&actor.covariance, &Matrix::IDENTITY, &rotation);
            FilterStep::rotate_angles(&mut step.transport, &rotation);
            FilterStep::rotate_angles(&mut step.gain, &rotation);
        }
        let slot = resolved.first_hit + *hits_left;
        self.fit.steps.scatter(work, lanes, slot, step);
        if !self.fit.smoother_inputs.is_empty() {
            lanes.for_each(
                #[inline(always)]
                |lane| {
                    let input = SmootherInput {
                        filtered: state.lane(lane),
                        covariance: actor.covariance.lane(lane),
                        variance: point.variance.lane(lane),
                        local_to_curvilinear: local_to_curvilinear.lane(lane),
                        adjoint: Adjoint::ZERO,
                        smoothed_residual: SmoothedResidual {
                            weighted_residual: [Scalar::ZERO; 2],
                            weight: Symmetric::ZERO,
                        },
                    };
                    self.fit.smoother_inputs.set(work, slot.lane(lane), input);
                },
            );
        }
        if !kinks.equals(0u32).all() {
            let at_hit = S::Integer::from_lanes(
                #[inline(always)]
                |lane| kinks.lane(lane).checked_shr(hits_left.lane(lane)).unwrap_or(0) & 1,
            );
            actor.add_kink(at_hit.equals(1u32), S::splat(self.fit.kink_momentum), state);
        }
        propagator.leave_lanes(lanes, detector, &crossing, actor);
        lanes
    }
}
