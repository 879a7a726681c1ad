//! The smoothed state of a track on a surface that it has no hit on: a reference plane, a device under test, or
//! the perigee of a cosmic ray.
//!
//! The filtered state of the first hit beyond the surface is propagated back to the hit before it, as in the fit.
//! The last stop before the surface is then one more point of the smoother, with no material between it and the
//! surface. So the state has the information of all hits, and the scattering on both sides.
//!
//! That needs the very steps of the fit, and enough digits. Without either, the smoothed state of a hit before the
//! surface is extrapolated, which overstates the errors from any material on the way.

use algebra::{Matrix, Real, Symmetric5, Transform3};
use detray::geometry::{DetectorView, General};
use detray::material::Slab;
use detray::parameters::SIZE;
use detray::stepper::Stepper;
use detray::{Actor, Curvilinear, FreeState, Goal, Jacobian, Propagator, Search, Sense};
use traccc_model::propagation::AnyStepper;
use traccc_model::records::Track;
use vecmem::View;

use super::finish::are_valid;
use super::model::TrackModel;
use super::smoother::Adjoint;
use super::{FilterStep, SmootherInput, Tracks};
use crate::ambiguity::ResolvedTrack;
use crate::candidates::Candidates;
use crate::kalman::{CovarianceActor, Prediction, frame_rotation, rotate_frame};
use crate::kernel::Memory;

/// The distance within which a track is on a surface, in mm.
const ON_SURFACE: f64 = 1e-3;
/// The most Newton's steps to the surface.
const MAX_STEPS: u32 = 8;
/// The longest last step with which a track has arrived, in mm. It allows for rounding far from the origin.
const LAST_STEP: f64 = 0.1;

/// The least fraction of a variance that smoothing may leave, in units of the rounding error.
const MIN_SMOOTHED_VARIANCE: f64 = 2000.0;

/// A surface that a state is wanted on.
#[derive(Clone, Copy)]
pub(super) enum Target<S: Real> {
    /// A plane, whose normal points the way that the track runs.
    Plane(Transform3<S>),
    Perigee,
}

impl<S: Real> Target<S> {
    /// Returns a length that is 0 on the surface and grows along the track, in mm.
    #[inline(always)]
    fn side(&self, state: &FreeState<S>) -> S {
        match self {
            Self::Plane(plane) => (state.position - plane.translation).dot(plane.w),
            Self::Perigee => state.position.dot_xy(state.direction),
        }
    }
}

/// An actor that keeps the track's state at its last stop before a surface, and the transport since then.
struct LastStop<S: Real> {
    actor: CovarianceActor<S>,
    target: Target<S>,
    sense: Sense,
    /// Whether the propagation goes on beyond the surface.
    goes_on: bool,
    is_before: bool,
    state: FreeState<S>,
    covariance: Symmetric5<S>,
    transport: Matrix<S, SIZE, SIZE>,
}

impl<S: Real> LastStop<S> {
    #[inline(always)]
    fn keep(&mut self, state: &FreeState<S>) {
        if self.is_before {
            (self.state, self.covariance, self.transport) =
                (*state, self.actor.covariance, Matrix::IDENTITY);
        }
    }
}

impl<S: Real> Actor<S> for LastStop<S> {
    #[inline(always)]
    fn stepped(&mut self, lanes: bool, jacobian: &Jacobian<S>) {
        self.actor.stepped(lanes, jacobian);
        self.transport = jacobian.after(&self.transport);
    }

    #[inline(always)]
    fn arrived(&mut self, _: bool, state: &FreeState<S>, _: S) -> bool {
        self.is_before &= self.target.side(state) * self.sense.sign() < S::of(ON_SURFACE);
        self.keep(state);
        self.is_before || self.goes_on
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
        self.actor.material(lanes, state, sense, slab, correction);
        self.keep(state);
    }
}

/// The fit's records of a batch, from which states between hits are made.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Interpolation<S: Real> {
    pub stepper: AnyStepper<S>,
    pub detector: DetectorView<General<S>>,
    /// The particle's assumed mass, in GeV.
    pub mass: S,
    /// The momentum transfer of a kink, as a standard deviation on each axis, in GeV.
    pub kink_momentum: S,
    /// 1 if the fit has applied the material of modules without a hit, and otherwise 0.
    pub crosses_modules: u32,
    /// 1 if the fit has used the same navigator, and otherwise 0.
    pub repeats_fit: u32,
    pub candidates: Candidates<S>,
    pub resolved_tracks: View<ResolvedTrack>,
    pub steps: View<FilterStep<S>>,
    pub smoother_inputs: View<SmootherInput<S>>,
    pub(super) models: View<TrackModel<S>>,
    pub tracks: Tracks<S>,
}

impl<S: Real> Interpolation<S> {
    /// Returns `plane` as a target for the track with this `index`.
    #[inline(always)]
    pub(super) fn facing(
        &self,
        memory: Memory<'_>,
        index: u32,
        plane: &Transform3<S>,
    ) -> Target<S> {
        let first = self.resolved_tracks.get(memory.work, index).first_hit;
        let direction = self.smoother_inputs.get(memory.work, first).filtered.direction;
        Target::Plane(Transform3 {
            w: plane.w * S::ONE.times_sign_of(plane.w.dot(direction)),
            ..*plane
        })
    }

    /// Returns the number of hits that `track`, which has this `index`, has before `target`.
    #[inline(always)]
    pub(super) fn hits_before(
        &self,
        memory: Memory<'_>,
        index: u32,
        track: &Track<S>,
        target: &Target<S>,
    ) -> u32 {
        let (first, mut before) = (self.resolved_tracks.get(memory.work, index).first_hit, 0);
        while before < track.hits
            && target.side(&self.smoother_inputs.get(memory.work, first + before).filtered)
                < -S::of(ON_SURFACE)
        {
            before += 1;
        }
        before
    }

    /// Returns the smoothed state on `target` and its curvilinear covariance, or `None` if the track does not get
    /// there. `track` has this `index`, and has states.
    #[inline(always)]
    pub(super) fn state_on(
        &self,
        memory: Memory<'_>,
        index: u32,
        track: &Track<S>,
        target: Target<S>,
    ) -> Option<(FreeState<S>, Symmetric5<S>)> {
        let mut before = self.hits_before(memory, index, track, &target);
        let mut is_beyond = before == track.hits || (before > 0 && self.repeats_fit == 0);
        loop {
            if let Some((state, covariance)) =
                self.last_stop(memory, index, target, before, is_beyond)
                && let Some((state, covariance)) = self.step_to(memory, &target, state, covariance)
                && are_valid(&[S::ZERO; SIZE], &covariance)
            {
                return Some((state, covariance));
            } else if before <= u32::from(is_beyond) {
                return None;
            }
            (before, is_beyond) = (before - u32::from(is_beyond), true);
        }
    }

    /// Returns the smoothed state at the last stop before `target`, coming from the next hit; or from the last of the
    /// hits `before` it, if the target `is_beyond` the hits that are used.
    #[inline(always)]
    fn last_stop(
        &self,
        memory: Memory<'_>,
        index: u32,
        target: Target<S>,
        before: u32,
        is_beyond: bool,
    ) -> Option<(FreeState<S>, Symmetric5<S>)> {
        let (work, detector) = (memory.work, self.detector.on(memory.constants));
        let ResolvedTrack { seed, first_hit, .. } = self.resolved_tracks.get(work, index);
        let place = before - u32::from(is_beyond);
        let (input, module) = (
            self.smoother_inputs.get(work, first_hit + place),
            self.tracks.hits.get(work, first_hit + place).module,
        );
        let (state, covariance) = if is_beyond {
            smoothed(&input.filtered, &input.covariance, &input.cross_covariance(), &input.adjoint)
        } else {
            (input.filtered, input.covariance)
        };
        let (model, sense) = (
            self.models.get(work, index),
            if is_beyond { Sense::Forward } else { Sense::Backward },
        );
        let actor = CovarianceActor {
            covariance,
            mass: self.mass,
            reference_qop: Some(self.candidates.ends.get(work, seed).state.qop),
            scattering_scale: model.scattering_scale,
        };
        let (goes_on, transport) = (before > 0 && !is_beyond, Matrix::IDENTITY);
        let mut stop = LastStop {
            actor,
            target,
            sense,
            goes_on,
            is_before: true,
            state,
            covariance,
            transport,
        };
        let mut propagator = Propagator::on_module(detector, module, state, sense);
        // A hit's state is that after its module's scattering.
        if !is_beyond {
            stop.actor.add_kink(
                model.kinks.checked_shr(place).unwrap_or(0) & 1 == 1,
                self.kink_momentum,
                &state,
            );
            propagator.leave(detector, &detector.crossing(module, &state), &mut stop);
        }
        let earlier = first_hit + before.max(1) - 1;
        let goal = if goes_on {
            Goal::Module(self.tracks.hits.get(work, earlier).module)
        } else {
            Goal::Exit
        };
        let mut arrival = None;
        if goes_on || target.side(&state).abs() > S::of(ON_SURFACE) {
            let search = Search::direct_to(goal).through_modules(self.crosses_modules == 1);
            arrival = propagator.advance(detector, &self.stepper, search, &mut stop).ok().flatten();
        }
        let (mut state, mut covariance) = (stop.state, stop.covariance);
        if goes_on {
            let (input, mut step) =
                (self.smoother_inputs.get(work, earlier), self.steps.get(work, earlier));
            let projection = Prediction::new(&propagator.state, &covariance, &arrival?).projection;
            step.transport = FilterStep::bound_transport(&projection, &stop.transport);
            FilterStep::rotate_angles(
                &mut step.transport,
                &frame_rotation(propagator.state.direction, input.filtered.direction),
            );
            let mut adjoint = input.adjoint;
            adjoint.step_back(&step);
            (state, covariance) = smoothed(&state, &covariance, &covariance.corner(), &adjoint);
            for i in 0..SIZE {
                if covariance[(i, i)]
                    < stop.covariance[(i, i)] * S::EPSILON * S::of(MIN_SMOOTHED_VARIANCE)
                {
                    return None;
                }
            }
        }
        Some((state, covariance))
    }

    /// Moves `state` and its `covariance` onto `target` by Newton's method, through no material.
    #[inline(always)]
    fn step_to(
        &self,
        memory: Memory<'_>,
        target: &Target<S>,
        mut state: FreeState<S>,
        mut covariance: Symmetric5<S>,
    ) -> Option<(FreeState<S>, Symmetric5<S>)> {
        for _ in 0..MAX_STEPS {
            let field = self.stepper.field(memory.constants, state.position);
            let slope = match target {
                Target::Plane(plane) => state.direction.dot(plane.w),
                Target::Perigee => {
                    state.direction.dot_xy(state.direction)
                        + state.position.dot_xy(state.curvature_vector(field))
                }
            };
            let path = -target.side(&state) / slope;
            if !path.is_finite() {
                break;
            } else if path.abs() < S::of(LAST_STEP) {
                state.step_parabolic(path, field);
                return Some((state, covariance));
            }
            covariance =
                self.stepper.step(memory.constants, &mut state, path).ok()?.transport(&covariance);
        }
        None
    }
}

/// Returns the smoothed state x + G λ, and its covariance C − G Λ Gᵀ in its own curvilinear frame. G is the
/// `cross_covariance` of the `filtered` state with the parameters that the `adjoint` refers to.
#[inline(always)]
fn smoothed<S: Real>(
    filtered: &FreeState<S>,
    covariance: &Symmetric5<S>,
    cross_covariance: &Matrix<S, SIZE, SIZE>,
    adjoint: &Adjoint<S>,
) -> (FreeState<S>, Symmetric5<S>) {
    let state =
        filtered.shifted(&Curvilinear::new(filtered.direction), *cross_covariance * adjoint.vector);
    let mut smoothed = *covariance - adjoint.covariance.similarity(cross_covariance);
    for i in 0..SIZE {
        smoothed[(i, i)] = smoothed[(i, i)].greater(covariance[(i, i)] * S::EPSILON);
    }
    let rotation = frame_rotation(filtered.direction, state.direction);
    (state, rotate_frame(&smoothed, &rotation, &rotation))
}
