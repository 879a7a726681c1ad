//! Carrying a track from surface to surface.

use core::fmt;

use algebra::{Matrix, Real, Scalar, Transform3, Vector3};

use crate::geometry::{Detector, Metadata, NONE};
use crate::navigator::{BEAM_LINE, Navigator, OPEN_SPACE, Outlook, Target, projected};
use crate::stepper::{LANDING, Stepper};
use crate::{Actor, Curvilinear, FreeState, Goal, Search, Sense, Trajectory};

/// Steps in one call of [`Propagator::advance`]. A looper that meets nothing makes 64 turns.
const MAX_STEPS: u32 = 256;
/// Steps that may be spent on landing on one surface.
const MAX_APPROACHES: u32 = 8;
/// A track that is further than this from its surface after a step, in mm, only grazes it.
const MAX_CORRECTION: f64 = 200.0;
/// The longest path through a slab, in thicknesses: a real one ends somewhere.
const MAX_STRETCH: f64 = 100.0;

/// Why a track goes no further.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// It left the outermost volume.
    LeftDetector,
    /// It does not meet the surface that it was sent to.
    Unreachable,
    /// It took more steps than any sound track needs.
    StepLimit,
    /// An [`Actor`] ended it.
    Aborted,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::LeftDetector => "the track left the detector",
            Self::Unreachable => "the track does not meet its target",
            Self::StepLimit => "the track reached the step limit",
            Self::Aborted => "an actor ended the track",
        })
    }
}

impl core::error::Error for Stop {}

/// A track on a module.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Crossing<S: Scalar> {
    /// The module's index.
    pub module: u32,
    /// The coordinates on it, in its [`Frame`](crate::geometry::Frame).
    pub local: [S; 2],
    /// The track's direction on the axes of `plane`.
    pub direction: Vector3<S>,
    /// The plane that touches the module there; see [`chart`](crate::geometry::Frame::chart). Of a flat
    /// module with the coordinates x and y, its placement.
    pub plane: Transform3<S>,
}

impl<S: Scalar> Crossing<S> {
    /// The derivatives of the two [`Curvilinear`] displacements by [`local`](Self::local): the
    /// module's axes as seen along the track.
    #[inline(always)]
    pub fn embedding(&self, frame: &Curvilinear<S>) -> Matrix<S, 2, 2> {
        let (u, v) = (self.plane.u, self.plane.v);
        Matrix([[u.dot_xy(frame.u), v.dot_xy(frame.u)], [u.dot(frame.v), v.dot(frame.v)]])
    }
}

/// A track on its way through a detector. It is small, and a copy is a branch.
#[derive(Clone, Copy, Debug)]
pub struct Propagator<M: Metadata> {
    /// Where the track is. It may be changed a little between calls, as a Kalman update does.
    pub state: FreeState<M::Scalar>,
    navigator: M::Navigator,
    /// The surface that it stands on, or `NONE`.
    surface: u32,
    sense: Sense,
}

impl<S: Real, M: Metadata<Scalar = S>> Propagator<M> {
    /// Starts anywhere; `None` outside the detector.
    #[inline(always)]
    pub fn locate(detector: Detector<'_, M>, state: FreeState<S>, sense: Sense) -> Option<Self> {
        let navigator = M::Navigator::in_volume(detector.volume_at(state.position)?);
        Some(Self { state, navigator, surface: NONE, sense })
    }

    /// Starts on a module.
    #[inline(always)]
    pub fn on_module(
        detector: Detector<'_, M>,
        module: u32,
        state: FreeState<S>,
        sense: Sense,
    ) -> Self {
        let navigator = M::Navigator::in_volume(detector.volume_of(module));
        Self { state, navigator, surface: module, sense }
    }

    /// Goes on to the next module that `search` asks for, or to the beam line, which gives `None`.
    ///
    /// `actor` hears of every step and of passive material. The module's own material is left to
    /// [`leave`](Self::leave), so that a measurement can be taken first.
    #[inline(always)]
    pub fn advance<A: Actor<S>>(
        &mut self,
        detector: Detector<'_, M>,
        stepper: &impl Stepper<S>,
        mut search: Search<S>,
        actor: &mut A,
    ) -> Result<Option<Crossing<S>>, Stop> {
        let (mut goal, sight): (Option<Target<S>>, _) = (None, stepper.sight());
        for _ in 0..MAX_STEPS {
            if search.goal != Goal::Module(self.surface) {
                let sign = self.sense.sign::<S>();
                let trajectory = Trajectory {
                    position: self.state.position,
                    direction: self.state.direction * sign,
                    turning: stepper.field(detector.arena, self.state.position)
                        * (-self.state.qop * sign),
                };
                // In a uniform field the way to the goal holds from step to step.
                let ahead = match goal {
                    Some(known) if sight == S::INFINITY && !A::DEFLECTS => known,
                    _ => search.goal.along(detector, &trajectory)?,
                };
                let (standing_on, modules) = (self.surface, search.modules);
                let outlook = Outlook { trajectory, sight, standing_on, modules, goal: ahead };
                let target = self.navigator.next(detector, outlook)?;
                goal = Some(Target { path: ahead.path - target.path, ..ahead });
                self.surface = target.surface;
                self.step_to(detector, stepper, target.path * sign, actor)?;
                actor.arrived(&self.state, target.path)?;
                if let Some(tolerance) = &mut search.modules {
                    tolerance.distance = tolerance.after(target.path);
                }
            }

            let surface = self.surface;
            if surface == BEAM_LINE {
                self.surface = NONE;
                return Ok(None);
            } else if surface < detector.view.modules() {
                self.navigator.enter(detector.volume_of(surface));
                let crossing = detector.crossing(surface, &self.state);
                let stops = match search.modules {
                    Some(tolerance) if search.goal != Goal::Module(surface) => {
                        self.is_within(detector, &crossing, tolerance.distance)
                    }
                    _ => true,
                };
                if stops {
                    return Ok(Some(crossing));
                }
            } else if surface != OPEN_SPACE {
                let (local, cosine) = self.on_passive(detector);
                self.pass_through(detector, surface, local, cosine, actor);
            }
        }
        Err(Stop::StepLimit)
    }

    /// Tells `actor` of the material of the module that the track stands on.
    #[inline(always)]
    pub fn leave(
        &mut self,
        detector: Detector<'_, M>,
        crossing: &Crossing<S>,
        actor: &mut impl Actor<S>,
    ) {
        self.pass_through(detector, crossing.module, crossing.local, crossing.direction.z, actor);
    }

    /// Whether the track is within `tolerance` of the edges of the module that it stands on.
    #[inline(always)]
    fn is_within(&self, detector: Detector<'_, M>, crossing: &Crossing<S>, tolerance: S) -> bool {
        if Detector::<M>::IS_PLAIN {
            // Loading the plane again would make a GPU spill.
            let local = crossing.plane.point_to_local(self.state.position);
            return detector.contains(
                crossing.module,
                local,
                projected(tolerance, crossing.direction),
            );
        }
        let placement = detector.transform(self.surface);
        let direction = placement.vector_to_local(self.state.direction);
        let tolerance = detector.module_frame(self.surface).spread(tolerance, direction);
        detector.contains(self.surface, placement.point_to_local(self.state.position), tolerance)
    }

    /// The coordinates on the surface that the track stands on, and the cosine to its normal.
    #[inline(always)]
    fn on_passive(&self, detector: Detector<'_, M>) -> ([S; 2], S) {
        let FreeState { position, direction, .. } = self.state;
        if !Detector::<M>::IS_PLAIN {
            let crossing = detector.crossing(self.surface, &self.state);
            return (crossing.local, crossing.direction.z);
        }
        let cosine = match detector.radius(self.surface) {
            Some(radius) => position.dot_xy(direction) / radius,
            None => detector.transform(self.surface).w.dot(direction),
        };
        ([S::ZERO; 2], cosine)
    }

    #[inline(always)]
    fn pass_through<A: Actor<S>>(
        &mut self,
        detector: Detector<'_, M>,
        surface: u32,
        local: [S; 2],
        cosine: S,
        actor: &mut A,
    ) {
        let (slab, share) = detector.material(surface, local);
        let stretch = share / cosine.abs().greater(S::of(1.0 / MAX_STRETCH));
        actor.material(&mut self.state, self.sense, &slab, stretch);
        if A::DEFLECTS {
            self.navigator.forget();
        }
    }

    /// Steps by `path`, and then by Newton's method until the track is on its surface.
    #[inline(always)]
    fn step_to(
        &mut self,
        detector: Detector<'_, M>,
        stepper: &impl Stepper<S>,
        mut path: S,
        actor: &mut impl Actor<S>,
    ) -> Result<(), Stop> {
        let surface = self.surface;
        for _ in 0..MAX_APPROACHES {
            actor.stepped(&stepper.step(detector.arena, &mut self.state, path)?);
            if surface == OPEN_SPACE {
                return Ok(());
            }
            let FreeState { position, direction, .. } = self.state;
            let field = stepper.field(detector.arena, position);
            let (height, rate) = if surface == BEAM_LINE {
                let turning = position.dot_xy(self.state.bending(field));
                (position.dot_xy(direction), direction.dot_xy(direction) + turning)
            } else if !Detector::<M>::IS_PLAIN {
                let parabola = Trajectory::helix(&self.state, field).parabola();
                let [height, rate, _] = parabola.height(&detector.unbounded(surface)).0;
                (height, rate)
            } else if let Some(radius) = detector.radius(surface) {
                let height = (-radius).mul_add(radius, position.dot_xy(position));
                (height, S::TWO * position.dot_xy(direction))
            } else {
                let plane = detector.transform(surface);
                ((position - plane.translation).dot(plane.w), direction.dot(plane.w))
            };
            path = -height / rate;
            if path.abs() < S::of(LANDING) {
                self.state.slide(path, field);
                return Ok(());
            } else if !path.is_finite() || path.abs() > S::of(MAX_CORRECTION) {
                break;
            }
        }
        Err(Stop::Unreachable)
    }
}
