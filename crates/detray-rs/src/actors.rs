//! What hears of a track on its way, and may change it or end it.
//!
//! ```
//! use algebra::Symmetric;
//! use detray::actors::{Covariance, MinMomentum, PathLimit};
//!
//! // One actor, for `Propagator::advance`. Its parts hear of things from left to right.
//! let muon = Covariance::new(Symmetric::from_diagonal([1e-4f32; detray::parameters::SIZE]), 0.105_658);
//! let actor = (muon, (PathLimit::new(2000.0f32), MinMomentum(0.1f32)));
//! # fn is_actor(_: impl detray::Actor<f32>) {}
//! # is_actor(actor);
//! ```

use algebra::{Lanewise, Matrix, Scalar, Symmetric5};

use crate::material::Slab;
use crate::parameters::SIZE;
use crate::{FreeState, Jacobian, Sense};

/// Hears of what happens to a track. `()` does nothing, and a pair of actors is an actor.
///
/// Each call concerns the tracks in `lanes`, and must leave the others as they are. For a single
/// track, `lanes` is always `true`.
pub trait Actor<S: Scalar> {
    /// Whether [`material`](Self::material) turns the track, as a simulation does. The navigator then
    /// looks anew after each slab.
    const DEFLECTS: bool = false;

    /// The track has made a step.
    #[inline(always)]
    fn stepped(&mut self, _lanes: S::Mask, _jacobian: &Jacobian<S>) {}

    /// The track has come `path` mm further, to a surface or to where it looks ahead again. Returns
    /// whether it goes on. If not, it ends before that surface is reported or its material met.
    #[inline(always)]
    fn arrived(&mut self, lanes: S::Mask, _state: &FreeState<S>, _path: S) -> S::Mask {
        lanes
    }

    /// The track passes through `slab`, on a path `stretch` times its thickness.
    #[inline(always)]
    fn material(
        &mut self,
        _lanes: S::Mask,
        _state: &mut FreeState<S>,
        _sense: Sense,
        _slab: &Slab<S>,
        _stretch: S,
    ) {
    }
}

impl<S: Scalar> Actor<S> for () {}

impl<S: Scalar, A: Actor<S>> Actor<S> for &mut A {
    const DEFLECTS: bool = A::DEFLECTS;

    #[inline(always)]
    fn stepped(&mut self, lanes: S::Mask, jacobian: &Jacobian<S>) {
        A::stepped(self, lanes, jacobian);
    }

    #[inline(always)]
    fn arrived(&mut self, lanes: S::Mask, state: &FreeState<S>, path: S) -> S::Mask {
        A::arrived(self, lanes, state, path)
    }

    #[inline(always)]
    fn material(
        &mut self,
        lanes: S::Mask,
        state: &mut FreeState<S>,
        sense: Sense,
        slab: &Slab<S>,
        stretch: S,
    ) {
        A::material(self, lanes, state, sense, slab, stretch);
    }
}

impl<S: Scalar, A: Actor<S>, B: Actor<S>> Actor<S> for (A, B) {
    const DEFLECTS: bool = A::DEFLECTS || B::DEFLECTS;

    #[inline(always)]
    fn stepped(&mut self, lanes: S::Mask, jacobian: &Jacobian<S>) {
        self.0.stepped(lanes, jacobian);
        self.1.stepped(lanes, jacobian);
    }

    #[inline(always)]
    fn arrived(&mut self, lanes: S::Mask, state: &FreeState<S>, path: S) -> S::Mask {
        self.0.arrived(lanes, state, path) & self.1.arrived(lanes, state, path)
    }

    #[inline(always)]
    fn material(
        &mut self,
        lanes: S::Mask,
        state: &mut FreeState<S>,
        sense: Sense,
        slab: &Slab<S>,
        stretch: S,
    ) {
        self.0.material(lanes, state, sense, slab, stretch);
        self.1.material(lanes, state, sense, slab, stretch);
    }
}

/// Accumulates the Jacobian of all steps.
impl<S: Scalar> Actor<S> for Matrix<S, SIZE, SIZE> {
    #[inline(always)]
    fn stepped(&mut self, lanes: S::Mask, jacobian: &Jacobian<S>) {
        self.set_if(lanes, jacobian.after(self));
    }
}

/// Keeps up the covariance of a track's [`Curvilinear`](crate::Curvilinear) parameters, with
/// scattering and straggling, and takes the mean energy loss from the track.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Covariance<S: Scalar> {
    /// The covariance so far.
    pub matrix: Symmetric5<S>,
    /// GeV.
    pub mass: S,
}

impl<S: Scalar> Covariance<S> {
    /// From `matrix` on, for a particle of unit charge and of `mass` (GeV).
    #[inline(always)]
    pub fn new(matrix: Symmetric5<S>, mass: S) -> Self {
        Self { matrix, mass }
    }
}

impl<S: Scalar> Actor<S> for Covariance<S> {
    #[inline(always)]
    fn stepped(&mut self, lanes: S::Mask, jacobian: &Jacobian<S>) {
        self.matrix.set_if(lanes, jacobian.transport(&self.matrix));
    }

    #[inline(always)]
    fn material(
        &mut self,
        lanes: S::Mask,
        state: &mut FreeState<S>,
        sense: Sense,
        slab: &Slab<S>,
        stretch: S,
    ) {
        let qop = state.qop;
        slab.interact(self.mass, qop, stretch).apply(lanes, state, &mut self.matrix, qop, sense);
    }
}

/// Adds up the material that a track passes through, in radiation lengths.
#[derive(Clone, Copy, Debug, Default)]
pub struct MaterialBudget<S>(pub S);

impl<S: Scalar> Actor<S> for MaterialBudget<S> {
    #[inline(always)]
    fn material(
        &mut self,
        lanes: S::Mask,
        _: &mut FreeState<S>,
        _: Sense,
        slab: &Slab<S>,
        stretch: S,
    ) {
        self.0.set_if(lanes, slab.radiation_lengths().mul_add(stretch, self.0));
    }
}

/// Ends a track at its first stop beyond a path.
#[derive(Clone, Copy, Debug)]
pub struct PathLimit<S> {
    limit: S,
    path: S,
}

impl<S: Scalar> PathLimit<S> {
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

impl<S: Scalar> Actor<S> for PathLimit<S> {
    #[inline(always)]
    fn arrived(&mut self, lanes: S::Mask, _: &FreeState<S>, path: S) -> S::Mask {
        self.path.set_if(lanes, self.path + path);
        lanes & self.path.is_at_most(self.limit)
    }
}

/// Ends a track whose momentum over its charge is below this, in GeV/e.
#[derive(Clone, Copy, Debug)]
pub struct MinMomentum<S>(pub S);

impl<S: Scalar> Actor<S> for MinMomentum<S> {
    #[inline(always)]
    fn arrived(&mut self, lanes: S::Mask, state: &FreeState<S>, _: S) -> S::Mask {
        lanes & (state.qop.abs() * self.0).is_at_most(S::ONE)
    }
}
