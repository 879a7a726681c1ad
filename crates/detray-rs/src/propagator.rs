//! Carrying a track from surface to surface.

use core::fmt;

use algebra::{Matrix, Real, Scalar, Transform3, Vector3};

use crate::geometry::{Detector, Metadata, NONE};
use crate::material::Slab;
use crate::navigator::{Navigator, Queue, Target, projected};
use crate::stepper::Stepper;
use crate::{Curvilinear, FreeState, Goal, Helix, Jacobian, Search, Sense};

/// Steps in one call of [`Propagator::advance`]. A looper that meets nothing makes 64 turns.
const MAX_STEPS: u32 = 256;
/// Steps that may be spent on landing on one surface.
const MAX_APPROACHES: u32 = 8;
/// A track that is further than this from its surface after a step, in mm, only grazes it.
const MAX_CORRECTION: f64 = 200.0;
/// The last stretch to a surface, up to this many mm, is covered with no change of the errors.
const LANDING: f64 = 0.2;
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
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::LeftDetector => "the track left the detector",
            Self::Unreachable => "the track does not meet its target",
            Self::StepLimit => "the track reached the step limit",
        })
    }
}

impl core::error::Error for Stop {}

/// Hears of what happens to a track. `()` does nothing, and a pair of actors is an actor.
pub trait Actor<S: Real> {
    /// The track has made a step.
    #[inline(always)]
    fn stepped(&mut self, _jacobian: &Jacobian<S>) {}

    /// The track passes through `slab`, on a path `stretch` times its thickness.
    #[inline(always)]
    fn material(&mut self, _state: &mut FreeState<S>, _sense: Sense, _slab: &Slab<S>, _stretch: S) {
    }
}

impl<S: Real> Actor<S> for () {}

impl<S: Real, A: Actor<S>, B: Actor<S>> Actor<S> for (&mut A, &mut B) {
    #[inline(always)]
    fn stepped(&mut self, jacobian: &Jacobian<S>) {
        self.0.stepped(jacobian);
        self.1.stepped(jacobian);
    }

    #[inline(always)]
    fn material(&mut self, state: &mut FreeState<S>, sense: Sense, slab: &Slab<S>, stretch: S) {
        self.0.material(state, sense, slab, stretch);
        self.1.material(state, sense, slab, stretch);
    }
}

/// Accumulates the Jacobian of all steps.
impl<S: Real> Actor<S> for Matrix<S, 5, 5> {
    #[inline(always)]
    fn stepped(&mut self, jacobian: &Jacobian<S>) {
        *self = jacobian.after(self);
    }
}

/// A track on a module.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Crossing<S: Scalar> {
    /// The module's index.
    pub module: u32,
    /// The position on it.
    pub local: [S; 2],
    /// The track's direction in the module's frame.
    pub direction: Vector3<S>,
    /// The module's placement.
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
pub struct Propagator<S: Real> {
    /// Where the track is. It may be changed a little between calls, as a Kalman update does.
    pub state: FreeState<S>,
    navigator: Navigator<S>,
    sense: Sense,
}

impl<S: Real> Propagator<S> {
    /// Starts anywhere; `None` outside the detector.
    #[inline(always)]
    pub fn locate<M: Metadata<Scalar = S>>(
        detector: Detector<'_, M>,
        state: FreeState<S>,
        sense: Sense,
    ) -> Option<Self> {
        let navigator = Navigator::new(detector.volume_at(state.position)?, NONE);
        Some(Self { state, navigator, sense })
    }

    /// Starts on a module.
    #[inline(always)]
    pub fn on_module<M: Metadata<Scalar = S>>(
        detector: Detector<'_, M>,
        module: u32,
        state: FreeState<S>,
        sense: Sense,
    ) -> Self {
        Self { state, navigator: Navigator::new(detector.volume_of(module), module), sense }
    }

    /// Goes on to the next module that `search` asks for, or to the beam line, which gives `None`.
    ///
    /// `actor` hears of every step and of passive material. The module's own material is left to
    /// [`leave`](Self::leave), so that a measurement can be taken first.
    #[inline(always)]
    pub fn advance<M: Metadata<Scalar = S>>(
        &mut self,
        detector: Detector<'_, M>,
        stepper: &impl Stepper<S>,
        mut search: Search<S>,
        actor: &mut impl Actor<S>,
    ) -> Result<Option<Crossing<S>>, Stop> {
        let mut goal: Option<Target<S>> = None;
        for _ in 0..MAX_STEPS {
            let mut surface = self.navigator.surface;
            if search.goal != Goal::Module(surface) {
                let sign = self.sense.sign::<S>();
                let bz = stepper.field(detector.arena, self.state.position).z;
                let helix = Helix {
                    position: self.state.position,
                    direction: self.state.direction * sign,
                    turn_rate: -self.state.qop * bz * sign,
                };
                // In a uniform field the way to the goal holds from step to step.
                let ahead = match goal {
                    Some(known) if stepper.sight() == S::INFINITY => known,
                    _ => search.goal.along(detector, &helix)?,
                };
                let target =
                    self.navigator.next(detector, helix, search.modules, ahead, stepper.sight())?;
                goal = Some(Target { path: ahead.path - target.path, ..ahead });
                self.step_to(detector, stepper, target.surface, target.path * sign, actor)?;
                if let Some(tolerance) = &mut search.modules {
                    tolerance.distance = tolerance.after(target.path);
                }
                surface = target.surface;
            }

            if surface == Queue::<S>::BEAM_LINE {
                self.navigator.surface = NONE;
                return Ok(None);
            } else if surface < detector.view.modules {
                let plane = detector.transform(surface);
                let local = plane.point_to_local(self.state.position);
                let direction = plane.vector_to_local(self.state.direction);
                self.navigator.enter(detector.volume_of(surface));
                let stops = match search.modules {
                    Some(tolerance) if search.goal != Goal::Module(surface) => {
                        detector.contains(surface, local, projected(tolerance.distance, direction))
                    }
                    _ => true,
                };
                if stops {
                    return Ok(Some(Crossing {
                        module: surface,
                        local: [local.x, local.y],
                        direction,
                        plane,
                    }));
                }
            } else if surface != Queue::<S>::OPEN_SPACE {
                let cosine = match detector.radius(surface) {
                    Some(radius) => self.state.position.dot_xy(self.state.direction) / radius,
                    None => detector.transform(surface).w.dot(self.state.direction),
                };
                self.pass_through(&detector.slab(surface), cosine, actor);
            }
        }
        Err(Stop::StepLimit)
    }

    /// Tells `actor` of the material of the module that the track stands on.
    #[inline(always)]
    pub fn leave<M: Metadata<Scalar = S>>(
        &mut self,
        detector: Detector<'_, M>,
        crossing: &Crossing<S>,
        actor: &mut impl Actor<S>,
    ) {
        self.pass_through(&detector.slab(crossing.module), crossing.direction.z, actor);
    }

    #[inline(always)]
    fn pass_through(&mut self, slab: &Slab<S>, cosine: S, actor: &mut impl Actor<S>) {
        let stretch = S::ONE / cosine.abs().greater(S::of(1.0 / MAX_STRETCH));
        actor.material(&mut self.state, self.sense, slab, stretch);
    }

    /// Steps by `path`, and then by Newton's method until the track is on `surface`.
    #[inline(always)]
    fn step_to<M: Metadata<Scalar = S>>(
        &mut self,
        detector: Detector<'_, M>,
        stepper: &impl Stepper<S>,
        surface: u32,
        mut path: S,
        actor: &mut impl Actor<S>,
    ) -> Result<(), Stop> {
        for _ in 0..MAX_APPROACHES {
            actor.stepped(&stepper.step(detector.arena, &mut self.state, path)?);
            if surface == Queue::<S>::OPEN_SPACE {
                return Ok(());
            }
            let FreeState { position, direction, .. } = self.state;
            let field = stepper.field(detector.arena, position);
            let (height, rate) = if surface == Queue::<S>::BEAM_LINE {
                let turning = position.dot_xy(self.state.bending(field));
                (position.dot_xy(direction), direction.dot_xy(direction) + turning)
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
