//! Propagation of a track from surface to surface.

use algebra::{Integer, Lanewise, Mask, Real, Scalar, Vector3, Wide};

use crate::geometry::{Detector, Metadata, NONE};
use crate::navigator::{
    BEAM_LINE, NO_SURFACE, NavigationQuery, Navigator, Target, project_tolerance,
};
use crate::stepper::{FINAL_STEP, Stepper};
use crate::{Actor, Crossing, FreeState, Search, Sense, StopReason, StopReasons, Trajectory};

/// The maximum number of steps in one call of [`Propagator::advance`]. A track that spirals without
/// crossing a surface makes 64 turns in that many steps, at a quarter turn each.
const MAX_STEPS: u32 = 256;
/// The maximum number of Newton iterations to reach one surface.
const MAX_NEWTON_STEPS: u32 = 8;
/// The longest correction by Newton's method, in mm. A track that needs a longer one is nearly
/// parallel to the surface, and counts as unable to reach it.
pub(crate) const MAX_NEWTON_STEP_LENGTH: f64 = 200.0;
/// The maximum path length in a slab, in units of its thickness. It stands for the finite size of a
/// real slab at grazing incidence.
pub(crate) const MAX_PATH_CORRECTION: f64 = 100.0;

/// The result of [`Propagator::advance_lanes`]. A lane that was advanced, and is neither on a
/// module nor stopped, has reached the beam line.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PropagationResult<S: Scalar> {
    /// The mask of the lanes that are on a module, and their crossings; `None` if no lane is. The
    /// lanes outside the mask also hold a valid module index, so arrays can safely be indexed with
    /// all lanes of `Crossing::module`.
    pub on_module: Option<(S::Mask, Crossing<S>)>,
    /// The reason why each lane has stopped, if it has.
    pub stops: StopReasons<S>,
}

/// The state of a track's propagation through a detector, or of one track in each SIMD lane. It is
/// small, and a track finder branches by copying it.
#[derive(Clone, Copy, Debug)]
pub struct Propagator<M: Metadata> {
    /// The track's current state. It may be changed slightly between calls, as by a Kalman update.
    pub state: FreeState<M::Scalar>,
    navigator: M::Navigator,
    /// The index of the surface that the track is on, or `NONE`.
    surface: <M::Scalar as Wide>::Integer,
    sense: Sense,
}

/// All lanes share one direction of propagation. `select` takes that direction from its argument
/// `no`.
impl<S: Scalar, M: Metadata<Scalar = S>> Lanewise for Propagator<M> {
    type Mask = S::Mask;

    #[inline(always)]
    fn select(mask: S::Mask, yes: Self, no: Self) -> Self {
        Self {
            state: FreeState::select(mask, yes.state, no.state),
            navigator: M::Navigator::select(mask, yes.navigator, no.navigator),
            surface: S::Integer::select(mask, yes.surface, no.surface),
            sense: no.sense,
        }
    }
}

impl<S: Real, M: Metadata<Scalar = S>> Propagator<M> {
    /// Starts a propagation at any position, by searching for the volume that contains it. Returns
    /// `None` outside the detector.
    #[inline(always)]
    pub fn locate(detector: Detector<'_, M>, state: FreeState<S>, sense: Sense) -> Option<Self> {
        let navigator = M::Navigator::in_volume(detector.volume_at(state.position)?);
        Some(Self { state, navigator, surface: NONE, sense })
    }

    /// Propagates the track to the next module that `search` asks for, and returns the crossing.
    /// Returns `None` if the track reaches the beam line as its goal.
    ///
    /// `actor` is called for every step and for passive material. The module's own material is
    /// applied by [`leave`](Self::leave), so that a measurement can be used first.
    ///
    /// # Errors
    ///
    /// Returns the [`StopReason`] if the track leaves the detector, cannot reach its goal, exceeds
    /// the step limit or is aborted by `actor`.
    #[inline(always)]
    pub fn advance(
        &mut self,
        detector: Detector<'_, M>,
        stepper: &impl Stepper<S>,
        search: Search<S>,
        actor: &mut impl Actor<S>,
    ) -> Result<Option<Crossing<S>>, StopReason> {
        let arrival = self.advance_lanes(true, detector, stepper, search, actor);
        match (arrival.on_module, arrival.stops.lane(0)) {
            (Some((_, crossing)), _) => Ok(Some(crossing)),
            (None, Some(stop)) => Err(stop),
            (None, None) => Ok(None),
        }
    }

    /// Calls `actor` for the material of the module that the track is on. `crossing` is the one
    /// that [`advance`](Self::advance) returned.
    #[inline(always)]
    pub fn leave(
        &mut self,
        detector: Detector<'_, M>,
        crossing: &Crossing<S>,
        actor: &mut impl Actor<S>,
    ) {
        self.leave_lanes(true, detector, crossing, actor);
    }
}

impl<S: Scalar, M: Metadata<Scalar = S>> Propagator<M> {
    /// Starts a propagation from a `state` that lies on the module with the index `module`.
    #[inline(always)]
    pub fn on_module(
        detector: Detector<'_, M>,
        module: S::Integer,
        state: FreeState<S>,
        sense: Sense,
    ) -> Self {
        let navigator = M::Navigator::in_volume(detector.volume_of(module));
        Self { state, navigator, surface: module, sense }
    }

    /// Returns the direction of propagation.
    #[inline(always)]
    pub(crate) fn sense(&self) -> Sense {
        self.sense
    }

    /// Does what [`advance`](Self::advance) does for the tracks in `lanes`, of which there must be
    /// at least one. Each track's result is bit for bit the one that it would get alone.
    #[inline(always)]
    pub fn advance_lanes<A: Actor<S>>(
        &mut self,
        mut lanes: S::Mask,
        detector: Detector<'_, M>,
        stepper: &impl Stepper<S>,
        mut search: Search<S>,
        actor: &mut A,
    ) -> PropagationResult<S> {
        let (look_ahead, sign) = (stepper.look_ahead_distance(), self.sense.sign::<S>());
        // In a uniform field, and if no actor deflects the track, the path length to the goal need
        // be computed only once.
        let goal_stays_valid = look_ahead.equals(S::INFINITY).all() && !A::DEFLECTS;
        let (mut goal, mut stops, mut arrived) =
            (Target::nowhere(), StopReasons::<S>::none(), S::Mask::NONE);
        for step in 0..MAX_STEPS {
            let mut moving = lanes & !search.is_goal(self.surface);
            if moving.any() {
                let trajectory = Trajectory {
                    position: self.state.position,
                    direction: self.state.direction * sign,
                    rotation_rate: stepper.field(detector.arena, self.state.position)
                        * (-self.state.qop * sign),
                };
                if step == 0 || !goal_stays_valid {
                    goal = search.goal_target(moving, detector, &trajectory);
                    stops.record(
                        moving & !goal.surface.equals(NO_SURFACE) & !goal.path.is_finite(),
                        StopReason::Unreachable,
                    );
                    moving &= !stops.any();
                }
                if moving.any() {
                    let query = NavigationQuery {
                        trajectory,
                        look_ahead,
                        current_surface: self.surface,
                        search,
                        goal,
                    };
                    let target = self.navigator.next(moving, detector, query, &mut stops);
                    moving &= !stops.any();
                    if moving.any() {
                        goal.path -= target.path;
                        self.surface.set_if(moving, target.surface);
                        self.step_to(
                            moving,
                            detector,
                            stepper,
                            target.path * sign,
                            actor,
                            &mut stops,
                        );
                        moving &= !stops.any();
                    }
                    if moving.any() {
                        stops.record(
                            moving & !actor.arrived(moving, &self.state, target.path),
                            StopReason::Aborted,
                        );
                        search.tolerance.distance = search.tolerance.after(target.path);
                    }
                }
                lanes &= !stops.any();
            }

            let at_beam_line = lanes & self.surface.equals(BEAM_LINE);
            self.surface.set_if(at_beam_line, NONE.into());
            lanes &= !at_beam_line;
            let on_module = lanes & self.surface.is_below(detector.view.modules());
            let on_passive = lanes & !on_module & !self.surface.equals(NO_SURFACE);
            if on_passive.any() {
                let surface = self.surface.masked(on_passive);
                let (local, cosine) = self.passive_incidence(on_passive, detector, surface);
                self.apply_material(on_passive, detector, surface, local, cosine, actor);
            }
            if on_module.any() {
                let module = self.surface.masked(on_module | arrived);
                self.navigator.enter(on_module, detector.volume_of(module));
                let crossing = detector.crossing(module, &self.state);
                let mut misses = on_module & search.seeks_modules & !search.is_goal(module);
                if misses.any() {
                    misses &= !self.is_inside_bounds(
                        misses,
                        detector,
                        &crossing,
                        search.tolerance.distance,
                    );
                }
                let passes = on_module & !misses & search.passes_modules & !search.is_goal(module);
                if passes.any() {
                    self.leave_lanes(passes, detector, &crossing, actor);
                }
                arrived |= on_module & !misses & !passes;
                lanes &= !arrived;
                if !lanes.any() {
                    return PropagationResult { on_module: Some((arrived, crossing)), stops };
                }
            } else if !lanes.any() {
                break;
            }
        }
        stops.record(lanes, StopReason::StepLimit);
        // With one lane, a track that reached a module has already returned from the loop.
        if S::LANES == 1 || !arrived.any() {
            return PropagationResult { on_module: None, stops };
        }
        PropagationResult {
            on_module: Some((
                arrived,
                detector.crossing(self.surface.masked(arrived), &self.state),
            )),
            stops,
        }
    }

    /// Does what [`leave`](Self::leave) does for the tracks in `lanes`.
    #[inline(always)]
    pub fn leave_lanes(
        &mut self,
        lanes: S::Mask,
        detector: Detector<'_, M>,
        crossing: &Crossing<S>,
        actor: &mut impl Actor<S>,
    ) {
        self.apply_material(
            lanes,
            detector,
            crossing.module,
            crossing.local,
            crossing.direction.z,
            actor,
        );
    }

    /// Returns whether the track is inside the bounds of the module that it is on, widened by
    /// `tolerance` mm perpendicular to the track.
    #[inline(always)]
    fn is_inside_bounds(
        &self,
        lanes: S::Mask,
        detector: Detector<'_, M>,
        crossing: &Crossing<S>,
        tolerance: S,
    ) -> S::Mask {
        let mask = detector.mask(crossing.module);
        if Detector::<M>::IS_LAYERED {
            // Loading the transform again would make a GPU spill registers.
            let local = crossing.plane.point_to_local(self.state.position);
            return mask.contains(lanes, local, project_tolerance(tolerance, crossing.direction));
        }
        let placement = detector.transform(crossing.module);
        let direction = placement.vector_to_local(self.state.direction);
        let tolerance = Wide::from_lanes(
            #[inline(always)]
            |lane| {
                detector
                    .frame(crossing.module.lane(lane))
                    .local_tolerance(tolerance.lane(lane), direction.lane(lane))
            },
        );
        mask.contains(lanes, placement.point_to_local(self.state.position), tolerance)
    }

    /// Returns the local coordinates on the passive surface that the track is on, and the cosine of
    /// its angle of incidence. A detector that uses the layer navigator has no material maps, so
    /// for it the coordinates are left at 0.
    #[inline(always)]
    fn passive_incidence(
        &self,
        lanes: S::Mask,
        detector: Detector<'_, M>,
        surface: S::Integer,
    ) -> ([S; 2], S) {
        let FreeState { position, direction, .. } = self.state;
        if !Detector::<M>::IS_LAYERED {
            let crossing = detector.crossing(surface, &self.state);
            return (crossing.local, crossing.direction.z);
        }
        let (mask, mut cosine) = (detector.mask(surface), S::ONE);
        if (lanes & !mask.is_cylinder()).any() {
            cosine = detector.transform(surface).w.dot(direction);
        }
        if (lanes & mask.is_cylinder()).any() {
            cosine.set_if(mask.is_cylinder(), position.dot_xy(direction) / mask.radius());
        }
        ([S::ZERO; 2], cosine)
    }

    /// Calls `actor` for the material of `surface` at `local`. `cosine` is that of the angle of
    /// incidence.
    #[inline(always)]
    fn apply_material<A: Actor<S>>(
        &mut self,
        lanes: S::Mask,
        detector: Detector<'_, M>,
        surface: S::Integer,
        local: [S; 2],
        cosine: S,
        actor: &mut A,
    ) {
        let (slab, thickness_factor) = detector.material(surface, local);
        let path_correction =
            thickness_factor / cosine.abs().greater(S::of(1.0 / MAX_PATH_CORRECTION));
        actor.material(lanes, &mut self.state, self.sense, &slab, path_correction);
        if A::DEFLECTS {
            self.navigator.invalidate(lanes);
        }
    }

    /// Steps by `path`, and then by Newton's method until the track is on the surface
    /// `self.surface`.
    #[inline(always)]
    fn step_to(
        &mut self,
        mut lanes: S::Mask,
        detector: Detector<'_, M>,
        stepper: &impl Stepper<S>,
        mut path: S,
        actor: &mut impl Actor<S>,
        stops: &mut StopReasons<S>,
    ) {
        // Inactive lanes get a harmless state, since their stale values could make an adaptive
        // stepper take many iterations.
        let idle = FreeState {
            position: Vector3::ZERO,
            direction: Vector3::new(S::ONE, S::ZERO, S::ZERO),
            qop: S::ONE,
        };
        for _ in 0..MAX_NEWTON_STEPS {
            let mut moved = FreeState::select(lanes, self.state, idle);
            let jacobian =
                match stepper.step(detector.arena, &mut moved, S::select(lanes, path, S::ZERO)) {
                    Ok(jacobian) => jacobian,
                    Err(stop) => return stops.record(lanes, stop),
                };
            let is_lost = lanes & !moved.position.x.is_finite();
            stops.record(is_lost, StopReason::StepLimit);
            lanes &= !is_lost;
            if !lanes.any() {
                return;
            }
            self.state.set_if(lanes, moved);
            actor.stepped(lanes, &jacobian);
            lanes &= !self.surface.equals(NO_SURFACE);
            if !lanes.any() {
                return;
            }
            let field = stepper.field(detector.arena, moved.position);
            let [residual, derivative] = self.surface_residual(lanes, detector, field);
            path = -residual / derivative;
            let is_close = lanes & path.abs().is_below(S::of(FINAL_STEP));
            if is_close.any() {
                moved.step_parabolic(path, field);
                self.state.set_if(is_close, moved);
            }
            lanes &= !is_close;
            let grazes = lanes & !path.abs().is_at_most(S::of(MAX_NEWTON_STEP_LENGTH));
            stops.record(grazes, StopReason::Unreachable);
            lanes &= !grazes;
            if !lanes.any() {
                return;
            }
        }
        stops.record(lanes, StopReason::Unreachable);
    }

    /// Returns the value of a function that is 0 on the target surface, and its derivative with
    /// respect to the path length, for Newton's method.
    #[inline(always)]
    fn surface_residual(
        &self,
        lanes: S::Mask,
        detector: Detector<'_, M>,
        field: Vector3<S>,
    ) -> [S; 2] {
        let (FreeState { position, direction, .. }, mut residual) = (self.state, [S::ZERO, S::ONE]);
        let at_beam_line = lanes & self.surface.equals(BEAM_LINE);
        let mut others = lanes & !at_beam_line;
        if at_beam_line.any() {
            let bending_term = position.dot_xy(self.state.curvature_vector(field));
            residual = [position.dot_xy(direction), direction.dot_xy(direction) + bending_term];
        }
        if !Detector::<M>::IS_LAYERED {
            others.for_each(
                #[inline(always)]
                |lane| {
                    let parabola =
                        Trajectory::helix(&self.state.lane(lane), field.lane(lane)).parabola();
                    let [value, derivative, _] =
                        parabola.surface_equation(&detector.unbounded(self.surface.lane(lane))).0;
                    residual.set_lane(lane, [value, derivative]);
                },
            );
            return residual;
        }
        let passives = others & !self.surface.is_below(detector.view.modules());
        if passives.any() {
            let mask = detector.mask(self.surface.masked(passives));
            let (cylinders, radius) = (passives & mask.is_cylinder(), mask.radius());
            let value = (-radius).mul_add(radius, position.dot_xy(position));
            residual.set_if(cylinders, [value, S::TWO * position.dot_xy(direction)]);
            others &= !cylinders;
        }
        if others.any() {
            let plane = detector.transform(self.surface.masked(others));
            residual.set_if(
                others,
                [(position - plane.translation).dot(plane.w), direction.dot(plane.w)],
            );
        }
        residual
    }
}
