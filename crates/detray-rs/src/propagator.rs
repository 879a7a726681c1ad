//! Carrying a track from surface to surface.

use algebra::{Integer, Lanewise, Mask, Real, Scalar, Vector3, Wide};

use crate::geometry::{Detector, Metadata, NONE};
use crate::navigator::{BEAM_LINE, NavigationQuery, Navigator, OPEN_SPACE, Target, projected};
use crate::stepper::{LANDING, Stepper};
use crate::{Actor, Crossing, FreeState, Search, Sense, StopReason, StopReasons, Trajectory};

/// Steps in one call of [`Propagator::advance`]. A looper that meets nothing makes 64 turns.
const MAX_STEPS: u32 = 256;
/// Steps that may be spent on landing on one surface.
const MAX_APPROACHES: u32 = 8;
/// A track that is further than this from its surface after a step, in mm, only grazes it.
const MAX_CORRECTION: f64 = 200.0;
/// The longest path through a slab, in thicknesses: a real one ends somewhere.
const MAX_STRETCH: f64 = 100.0;

/// Where [`Propagator::advance_lanes`] has brought the tracks in its lanes. Those that are neither on a module nor
/// stopped are at the beam line.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PropagationResult<S: Scalar> {
    /// The lanes that are on a module, and their crossings. The others have a valid module too.
    pub on_module: Option<(S::Mask, Crossing<S>)>,
    /// The lanes that go no further.
    pub stops: StopReasons<S>,
}

/// A track on its way through a detector, or one in each SIMD lane. It is small, and a copy is a branch.
#[derive(Clone, Copy, Debug)]
pub struct Propagator<M: Metadata> {
    /// Where the track is. It may be changed a little between calls, as a Kalman update does.
    pub state: FreeState<M::Scalar>,
    navigator: M::Navigator,
    /// The surface that it stands on, or `NONE`.
    surface: <M::Scalar as Wide>::Integer,
    sense: Sense,
}

/// All lanes have the sense of `no`.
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
    /// Starts anywhere; `None` outside the detector.
    #[inline(always)]
    pub fn locate(detector: Detector<'_, M>, state: FreeState<S>, sense: Sense) -> Option<Self> {
        let navigator = M::Navigator::in_volume(detector.volume_at(state.position)?);
        Some(Self { state, navigator, surface: NONE, sense })
    }

    /// Goes on to the next module that `search` asks for, or to the beam line, which gives `None`.
    ///
    /// `actor` hears of every step and of passive material. The module's own material is left to
    /// [`leave`](Self::leave), so that a measurement can be taken first.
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

    /// Tells `actor` of the material of the module that the track stands on.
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
    /// Starts on a module.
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

    /// [`advance`](Self::advance) for the tracks in `lanes`, of which there must be at least one. Each gets the
    /// bits that it would alone.
    #[inline(always)]
    pub fn advance_lanes<A: Actor<S>>(
        &mut self,
        mut lanes: S::Mask,
        detector: Detector<'_, M>,
        stepper: &impl Stepper<S>,
        mut search: Search<S>,
        actor: &mut A,
    ) -> PropagationResult<S> {
        let (sight, sign) = (stepper.look_ahead_distance(), self.sense.sign::<S>());
        // In a uniform field the way to the goal holds from step to step.
        let goal_holds = sight.equals(S::INFINITY).all() && !A::DEFLECTS;
        let (mut goal, mut stops, mut arrived) =
            (Target::nowhere(), StopReasons::<S>::none(), S::Mask::NONE);
        for step in 0..MAX_STEPS {
            let mut moving = lanes & !search.is_for(self.surface);
            if moving.any() {
                let trajectory = Trajectory {
                    position: self.state.position,
                    direction: self.state.direction * sign,
                    rotation_rate: stepper.field(detector.arena, self.state.position)
                        * (-self.state.qop * sign),
                };
                if step == 0 || !goal_holds {
                    goal = search.goal_along(moving, detector, &trajectory);
                    stops.note(
                        moving & !goal.surface.equals(OPEN_SPACE) & !goal.path.is_finite(),
                        StopReason::Unreachable,
                    );
                    moving &= !stops.any();
                }
                if moving.any() {
                    let outlook = NavigationQuery {
                        trajectory,
                        sight,
                        standing_on: self.surface,
                        search,
                        goal,
                    };
                    let target = self.navigator.next(moving, detector, outlook, &mut stops);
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
                        stops.note(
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
            let on_passive = lanes & !on_module & !self.surface.equals(OPEN_SPACE);
            if on_passive.any() {
                let surface = self.surface.masked(on_passive);
                let (local, cosine) = self.on_passive(on_passive, detector, surface);
                self.pass_through(on_passive, detector, surface, local, cosine, actor);
            }
            if on_module.any() {
                let module = self.surface.masked(on_module | arrived);
                self.navigator.enter(on_module, detector.volume_of(module));
                let crossing = detector.crossing(module, &self.state);
                let mut passes_by = on_module & search.seeks_modules & !search.is_for(module);
                if passes_by.any() {
                    passes_by &=
                        !self.is_within(passes_by, detector, &crossing, search.tolerance.distance);
                }
                arrived |= on_module & !passes_by;
                lanes &= !arrived;
                if !lanes.any() {
                    return PropagationResult { on_module: Some((arrived, crossing)), stops };
                }
            } else if !lanes.any() {
                break;
            }
        }
        stops.note(lanes, StopReason::StepLimit);
        // A single track that has arrived has returned above.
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

    /// [`leave`](Self::leave) for the tracks in `lanes`.
    #[inline(always)]
    pub fn leave_lanes(
        &mut self,
        lanes: S::Mask,
        detector: Detector<'_, M>,
        crossing: &Crossing<S>,
        actor: &mut impl Actor<S>,
    ) {
        self.pass_through(
            lanes,
            detector,
            crossing.module,
            crossing.local,
            crossing.direction.z,
            actor,
        );
    }

    /// Whether the track is within `tolerance` of the edges of the module that it stands on.
    #[inline(always)]
    fn is_within(
        &self,
        lanes: S::Mask,
        detector: Detector<'_, M>,
        crossing: &Crossing<S>,
        tolerance: S,
    ) -> S::Mask {
        let outline = detector.outline(crossing.module);
        if Detector::<M>::IS_LAYERED {
            // Loading the plane again would make a GPU spill.
            let local = crossing.plane.point_to_local(self.state.position);
            return outline.contains(lanes, local, projected(tolerance, crossing.direction));
        }
        let placement = detector.transform(crossing.module);
        let direction = placement.vector_to_local(self.state.direction);
        let tolerance = Wide::from_lanes(
            #[inline(always)]
            |lane| {
                detector
                    .frame(crossing.module.lane(lane))
                    .spread(tolerance.lane(lane), direction.lane(lane))
            },
        );
        outline.contains(lanes, placement.point_to_local(self.state.position), tolerance)
    }

    /// The coordinates on the surface that the track stands on, and the cosine to its normal.
    #[inline(always)]
    fn on_passive(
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
        let (outline, mut cosine) = (detector.outline(surface), S::ONE);
        if (lanes & !outline.is_cylinder()).any() {
            cosine = detector.transform(surface).w.dot(direction);
        }
        if (lanes & outline.is_cylinder()).any() {
            cosine.set_if(outline.is_cylinder(), position.dot_xy(direction) / outline.radius());
        }
        ([S::ZERO; 2], cosine)
    }

    #[inline(always)]
    fn pass_through<A: Actor<S>>(
        &mut self,
        lanes: S::Mask,
        detector: Detector<'_, M>,
        surface: S::Integer,
        local: [S; 2],
        cosine: S,
        actor: &mut A,
    ) {
        let (slab, share) = detector.material(surface, local);
        let stretch = share / cosine.abs().greater(S::of(1.0 / MAX_STRETCH));
        actor.material(lanes, &mut self.state, self.sense, &slab, stretch);
        if A::DEFLECTS {
            self.navigator.forget(lanes);
        }
    }

    /// Steps by `path`, and then by Newton's method until the track is on its surface.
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
        // What the other lanes hold might keep a stepper busy.
        let idle = FreeState {
            position: Vector3::ZERO,
            direction: Vector3::new(S::ONE, S::ZERO, S::ZERO),
            qop: S::ONE,
        };
        for _ in 0..MAX_APPROACHES {
            let mut moved = FreeState::select(lanes, self.state, idle);
            let jacobian =
                match stepper.step(detector.arena, &mut moved, S::select(lanes, path, S::ZERO)) {
                    Ok(jacobian) => jacobian,
                    Err(stop) => return stops.note(lanes, stop),
                };
            let is_lost = lanes & !moved.position.x.is_finite();
            stops.note(is_lost, StopReason::StepLimit);
            lanes &= !is_lost;
            if !lanes.any() {
                return;
            }
            self.state.set_if(lanes, moved);
            actor.stepped(lanes, &jacobian);
            lanes &= !self.surface.equals(OPEN_SPACE);
            if !lanes.any() {
                return;
            }
            let field = stepper.field(detector.arena, moved.position);
            let [height, rate] = self.height(lanes, detector, field);
            path = -height / rate;
            let lands = lanes & path.abs().is_below(S::of(LANDING));
            if lands.any() {
                moved.step_parabolic(path, field);
                self.state.set_if(lands, moved);
            }
            lanes &= !lands;
            let grazes = lanes & !path.abs().is_at_most(S::of(MAX_CORRECTION));
            stops.note(grazes, StopReason::Unreachable);
            lanes &= !grazes;
            if !lanes.any() {
                return;
            }
        }
        stops.note(lanes, StopReason::Unreachable);
    }

    /// A function that is 0 on the surface that the track is stepping to, and its derivative by the path.
    #[inline(always)]
    fn height(&self, lanes: S::Mask, detector: Detector<'_, M>, field: Vector3<S>) -> [S; 2] {
        let (FreeState { position, direction, .. }, mut height) = (self.state, [S::ZERO, S::ONE]);
        let at_beam_line = lanes & self.surface.equals(BEAM_LINE);
        let mut others = lanes & !at_beam_line;
        if at_beam_line.any() {
            let turning = position.dot_xy(self.state.curvature_vector(field));
            height = [position.dot_xy(direction), direction.dot_xy(direction) + turning];
        }
        if !Detector::<M>::IS_LAYERED {
            others.for_each(
                #[inline(always)]
                |lane| {
                    let parabola =
                        Trajectory::helix(&self.state.lane(lane), field.lane(lane)).parabola();
                    let [own, rate, _] =
                        parabola.height(&detector.unbounded(self.surface.lane(lane))).0;
                    height.set_lane(lane, [own, rate]);
                },
            );
            return height;
        }
        let passives = others & !self.surface.is_below(detector.view.modules());
        if passives.any() {
            let outline = detector.outline(self.surface.masked(passives));
            let (cylinders, radius) = (passives & outline.is_cylinder(), outline.radius());
            let own = (-radius).mul_add(radius, position.dot_xy(position));
            height.set_if(cylinders, [own, S::TWO * position.dot_xy(direction)]);
            others &= !cylinders;
        }
        if others.any() {
            let plane = detector.transform(self.surface.masked(others));
            height.set_if(
                others,
                [(position - plane.translation).dot(plane.w), direction.dot(plane.w)],
            );
        }
        height
    }
}
