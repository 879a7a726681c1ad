//! What hears of a track on its way, and may change it or end it.
//!
//! ```
//! use algebra::Symmetric;
//! use detray::actors::{Covariance, MinMomentum, PathLimit};
//!
//! // One actor, for `Propagator::advance`. Its parts hear of things from left to right.
//! let muon = Covariance::new(Symmetric::from_diagonal([1e-4f32; 5]), 0.105_658);
//! let actor = (muon, (PathLimit::new(2000.0f32), MinMomentum(0.1f32)));
//! # fn is_actor(_: impl detray::Actor<f32>) {}
//! # is_actor(actor);
//! ```

use algebra::{Matrix, Real, Symmetric5};

use crate::material::Slab;
use crate::{FreeState, Jacobian, Sense, Stop};

/// Hears of what happens to a track. `()` does nothing, and a pair of actors is an actor.
pub trait Actor<S: Real> {
    /// Whether [`material`](Self::material) turns the track, as a simulation does. The navigator then
    /// looks anew after each slab.
    const DEFLECTS: bool = false;

    /// The track has made a step.
    #[inline(always)]
    fn stepped(&mut self, _jacobian: &Jacobian<S>) {}

    /// The track has come `path` mm further, to a surface or to where it looks ahead again. An error
    /// ends it there, before that surface is reported or its material met.
    #[inline(always)]
    fn arrived(&mut self, _state: &FreeState<S>, _path: S) -> Result<(), Stop> {
        Ok(())
    }

    /// The track passes through `slab`, on a path `stretch` times its thickness.
    #[inline(always)]
    fn material(&mut self, _state: &mut FreeState<S>, _sense: Sense, _slab: &Slab<S>, _stretch: S) {
    }
}

impl<S: Real> Actor<S> for () {}

impl<S: Real, A: Actor<S>> Actor<S> for &mut A {
    const DEFLECTS: bool = A::DEFLECTS;

    #[inline(always)]
    fn stepped(&mut self, jacobian: &Jacobian<S>) {
        A::stepped(self, jacobian);
    }

    #[inline(always)]
    fn arrived(&mut self, state: &FreeState<S>, path: S) -> Result<(), Stop> {
        A::arrived(self, state, path)
    }

    #[inline(always)]
    fn material(&mut self, state: &mut FreeState<S>, sense: Sense, slab: &Slab<S>, stretch: S) {
        A::material(self, state, sense, slab, stretch);
    }
}

impl<S: Real, A: Actor<S>, B: Actor<S>> Actor<S> for (A, B) {
    const DEFLECTS: bool = A::DEFLECTS || B::DEFLECTS;

    #[inline(always)]
    fn stepped(&mut self, jacobian: &Jacobian<S>) {
        self.0.stepped(jacobian);
        self.1.stepped(jacobian);
    }

    #[inline(always)]
    fn arrived(&mut self, state: &FreeState<S>, path: S) -> Result<(), Stop> {
        self.0.arrived(state, path).and(self.1.arrived(state, path))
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

/// Keeps up the covariance of a track's [`Curvilinear`](crate::Curvilinear) parameters, with
/// scattering and straggling, and takes the mean energy loss from the track.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Covariance<S: Real> {
    /// The covariance so far.
    pub matrix: Symmetric5<S>,
    /// GeV.
    pub mass: S,
}

impl<S: Real> Covariance<S> {
    /// From `matrix` on, for a particle of unit charge and of `mass` (GeV).
    #[inline(always)]
    pub fn new(matrix: Symmetric5<S>, mass: S) -> Self {
        Self { matrix, mass }
    }
}

impl<S: Real> Actor<S> for Covariance<S> {
    #[inline(always)]
    fn stepped(&mut self, jacobian: &Jacobian<S>) {
        self.matrix = jacobian.transport(&self.matrix);
    }

    #[inline(always)]
    fn material(&mut self, state: &mut FreeState<S>, sense: Sense, slab: &Slab<S>, stretch: S) {
        let qop = state.qop;
        slab.interact(self.mass, qop, stretch).apply(state, &mut self.matrix, qop, sense);
    }
}

/// Adds up the material that a track passes through, in radiation lengths.
#[derive(Clone, Copy, Debug, Default)]
pub struct MaterialBudget<S>(pub S);

impl<S: Real> Actor<S> for MaterialBudget<S> {
    #[inline(always)]
    fn material(&mut self, _: &mut FreeState<S>, _: Sense, slab: &Slab<S>, stretch: S) {
        self.0 = slab.radiation_lengths().mul_add(stretch, self.0);
    }
}

/// Ends a track at its first stop beyond a path.
#[derive(Clone, Copy, Debug)]
pub struct PathLimit<S> {
    limit: S,
    path: S,
}

impl<S: Real> PathLimit<S> {
    /// `limit` is in mm.
    #[inline(always)]
    pub fn new(limit: S) -> Self {
        Self { limit, path: S::ZERO }
    }

    /// How far the track has come, in mm.
    #[inline(always)]
    pub fn path(&self) -> S {
        self.path
    }
}

impl<S: Real> Actor<S> for PathLimit<S> {
    #[inline(always)]
    fn arrived(&mut self, _: &FreeState<S>, path: S) -> Result<(), Stop> {
        self.path += path;
        if self.path <= self.limit { Ok(()) } else { Err(Stop::Aborted) }
    }
}

/// Ends a track whose momentum over its charge is below this, in GeV/e.
#[derive(Clone, Copy, Debug)]
pub struct MinMomentum<S>(pub S);

impl<S: Real> Actor<S> for MinMomentum<S> {
    #[inline(always)]
    fn arrived(&mut self, state: &FreeState<S>, _: S) -> Result<(), Stop> {
        if state.qop.abs() * self.0 <= S::ONE { Ok(()) } else { Err(Stop::Aborted) }
    }
}
