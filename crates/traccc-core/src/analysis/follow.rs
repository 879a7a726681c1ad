//! Takes a fitted track to any surface, with a Kalman filter that runs through its hits towards that surface.
//!
//! The filter uses the hits on the side of the surface that has more. Before the first hit and beyond the last, that
//! is all of them, and the covariance has the scattering on the way exactly once.

use algebra::{Matrix, Real, Symmetric5, Vector3};
use detray::geometry::Frame;
use detray::material::Slab;
use detray::stepper::Stepper;
use detray::{Actor, FreeState, Goal, Jacobian, Propagator, Search, Sense};
use traccc_model::records::ExtrapolationStatus;

use super::Target;
use crate::candidates::TrackEstimate;
use crate::electrons::Radiating;
use crate::fitting::{ReferenceSurface, Refit};
use crate::kalman::{CovarianceActor, Prediction, frame_rotation, rotate_frame};
use crate::kernel::Memory;

/// An actor that transports a covariance. Once it has a target, it keeps the last state before that, and stops there.
///
/// It also stops where the track may have crossed the target and come back since the last surface.
struct Towards<S: Real> {
    actor: CovarianceActor<S>,
    radiation_variance: S,
    /// The target, with a `side` that is negative before it in the direction of propagation.
    target: Option<Target<S>>,
    sense: Sense,
    /// The strength of the field at the last hit.
    field: S,
    last: (FreeState<S>, Symmetric5<S>),
    /// The path that remains after `last`, in mm.
    max_path: S,
}

impl<S: Real> Actor<S> for Towards<S> {
    #[inline(always)]
    fn stepped(&mut self, lanes: bool, jacobian: &Jacobian<S>) {
        self.actor.stepped(lanes, jacobian);
    }

    #[inline(always)]
    fn arrived(&mut self, _: bool, state: &FreeState<S>, path: S) -> bool {
        let Some(target) = &self.target else { return true };
        let sign = self.sense.sign::<S>();
        let (approached, approaches) = (
            target.slope(&self.last.0, Vector3::ZERO) * sign > S::ZERO,
            target.slope(state, Vector3::ZERO) * sign > S::ZERO,
        );
        let has_turned =
            (approached && !approaches) || (path * self.field * state.qop).abs() > S::PI;
        let is_before = target.side(state.position, state.direction) < S::ZERO
            && path < self.max_path
            && !(has_turned && target.can_be_grazed());
        if is_before {
            (self.last, self.max_path) = ((*state, self.actor.covariance), self.max_path - path);
        }
        is_before
    }

    #[inline(always)]
    fn material(
        &mut self,
        lanes: bool,
        state: &mut FreeState<S>,
        sense: Sense,
        slab: &Slab<S>,
        correction: S,
    ) {
        Radiating { actor: &mut self.actor, variance: Some(self.radiation_variance) }
            .material(lanes, state, sense, slab, correction);
        self.last = (*state, self.actor.covariance);
    }
}

/// The fitted tracks of a batch, and the settings for taking them to a surface.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Follower<S: Real> {
    pub refit: Refit<S>,
    pub reference: ReferenceSurface<S>,
    /// The momentum transfer of a kink, as a standard deviation on each axis, in GeV.
    pub kink_momentum: S,
    /// The relative variance of q/p that a radiation length adds, which is 0 except for electrons.
    pub radiation_variance: S,
    /// The longest path from the nearest hit to the surface, in mm.
    pub max_path: S,
    /// 1 if the material of modules without a hit acts between the hits, as it does beyond them, and otherwise 0.
    pub crosses_modules: u32,
}

impl<S: Real> Follower<S> {
    /// Returns the state on `target` of the fitted track with this `index`, and its curvilinear covariance, for a
    /// particle of `mass` GeV. A track meets a cylinder or a plane where it first crosses it after its perigee.
    #[inline(always)]
    pub fn state_on(
        &self,
        memory: Memory<'_>,
        index: u32,
        mass: S,
        mut target: Target<S>,
    ) -> Result<(FreeState<S>, Symmetric5<S>), ExtrapolationStatus> {
        let (constants, refit) = (memory.constants, &self.refit);
        let (detector, track, event) = (
            refit.detector.on(constants),
            refit.tracks.get(memory, index),
            refit.event_of(memory, index),
        );
        let (start, mut before) = (self.reference.state_of(&track), 0);
        if target.frame == Frame::Plane && self.reference.is_plane == 1 {
            target.sign = S::ONE.times_sign_of(start.direction.dot(target.placement.w));
        } else if target.frame != Frame::Line {
            target.sign = S::ONE.times_sign_of(-target.side(start.position, start.direction));
            before = if self.reference.is_plane == 1 {
                0
            } else {
                refit.incoming_hits(memory, event, &track)
            };
        }
        // Between two hits, a track may turn away from the target after it has crossed it.
        let (mut approached, mut has_turned) = (false, false);
        let may_turn = target.can_be_grazed() && self.reference.is_plane == 0;
        before = refit.hits_while(
            memory,
            event,
            &track,
            before,
            #[inline(always)]
            |position| {
                // A circle meets its chord at equal angles at both ends.
                let (chord, initial) = (position - start.position, start.direction);
                let mirrored =
                    chord * (S::of(2.0) * chord.dot_xy(initial) / chord.dot_xy(chord)) - initial;
                let state = FreeState {
                    position,
                    direction: Vector3 { z: initial.z, ..mirrored },
                    ..start
                };
                let (is_before, approaches) = (
                    target.side(position, initial) < S::ZERO,
                    target.slope(&state, Vector3::ZERO) > S::ZERO,
                );
                (has_turned, approached) =
                    (may_turn && is_before && approached && !approaches, approaches);
                is_before && !has_turned
            },
        );

        // The filter first runs inwards. To end going outwards, it then starts afresh from the first hit.
        let last_sense =
            if has_turned || 2 * before > track.hits { Sense::Forward } else { Sense::Backward };
        let last_place = if last_sense == Sense::Forward { before - 1 } else { before };
        let (mut sense, mut place, (mut propagator, covariance)) =
            (Sense::Backward, track.hits - 1, refit.start(memory, index));
        let actor = CovarianceActor {
            covariance,
            mass,
            reference_qop: Some(start.qop),
            scattering_scale: S::ONE,
        };
        let mut towards = Towards {
            actor,
            radiation_variance: self.radiation_variance,
            target: None,
            sense: last_sense,
            field: S::ZERO,
            last: (propagator.state, covariance),
            max_path: self.max_path,
        };
        loop {
            let hit = refit.tracks.hit(memory, event, &track, place);
            let ends_at_beam = sense == Sense::Backward
                && self.reference.is_plane == 0
                && target.frame != Frame::Line;
            let goal = match towards.target {
                None => Goal::Module(hit.module),
                Some(_) if ends_at_beam => Goal::BeamLine,
                Some(_) => Goal::Exit,
            };
            let search = Search::direct_to(goal)
                .through_modules(towards.target.is_some() || self.crosses_modules == 1);
            let arrival = propagator.advance(detector, &refit.stepper, search, &mut towards);
            if towards.target.is_some() {
                let arrived = target.approach(
                    constants,
                    &refit.stepper,
                    towards.last,
                    sense,
                    towards.max_path,
                );
                return arrived.ok_or(ExtrapolationStatus::Missed);
            }
            let Ok(Some(crossing)) = arrival else { return Err(ExtrapolationStatus::NotFitted) };
            let (state, covariance) = (&mut propagator.state, &mut towards.actor.covariance);
            let (point, direction) =
                (refit.refined(memory, event, &hit, &crossing), state.direction);
            let field = refit.stepper.field(constants, state.position);
            Prediction::new(state, covariance, &crossing)
                .update(state, covariance, &crossing, field, &point);
            *covariance = rotate_frame(
                covariance,
                &Matrix::IDENTITY,
                &frame_rotation(direction, state.direction),
            );
            if sense != last_sense && place == 0 {
                let estimate = TrackEstimate { state: *state, variances: covariance.diagonal() };
                *covariance =
                    Symmetric5::from_diagonal(estimate.inflated_variances(&refit.inflation));
                (sense, propagator) =
                    (last_sense, Propagator::on_module(detector, hit.module, *state, last_sense));
                continue;
            }
            towards.actor.add_kink(
                track.kinks.checked_shr(place).unwrap_or(0) & 1 == 1,
                self.kink_momentum,
                state,
            );
            propagator.leave(detector, &crossing, &mut towards);
            if sense == last_sense && place == last_place {
                towards.target = Some(Target { sign: target.sign * sense.sign(), ..target });
                (towards.field, towards.last) =
                    (field.norm(), (propagator.state, towards.actor.covariance));
            } else {
                place = if sense == Sense::Forward { place + 1 } else { place - 1 };
            }
        }
    }
}
