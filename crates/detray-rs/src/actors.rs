//! Actors: callbacks that observe a track during its propagation, and may change it or abort it.
//!
//! ```
//! use algebra::Symmetric;
//! use detray::actors::{Covariance, MinMomentum, PathLimit};
//!
//! // A tuple of actors is one actor for `Propagator::advance`. They are called from left to right.
//! let muon = Covariance::new(Symmetric::from_diagonal([1e-4f32; detray::parameters::SIZE]), 0.105_658);
//! let actor = (muon, (PathLimit::new(2000.0f32), MinMomentum(0.1f32)));
//! # fn is_actor(_: impl detray::Actor<f32>) {}
//! # is_actor(actor);
//! ```

use algebra::{Lanewise, Matrix, Scalar, Symmetric5};

use crate::material::Slab;
use crate::parameters::SIZE;
use crate::{FreeState, Jacobian, Sense};

/// A set of callbacks that the propagator calls as a track advances. `()` does nothing, and a pair
/// of actors is an actor that calls both.
///
/// Each call concerns the tracks in `lanes`, and must leave the others as they are. For a single
/// track, `lanes` is always `true`.
pub trait Actor<S: Scalar> {
    /// Whether [`material`](Self::material) changes the track's direction, as in a simulation. If
    /// so, the navigator searches for the next surface again after each slab.
    const DEFLECTS: bool = false;

    /// Is called after each step, with the step's transport Jacobian.
    #[inline(always)]
    fn stepped(&mut self, _lanes: S::Mask, _jacobian: &Jacobian<S>) {}

    /// Is called when the track has advanced by `path` mm, to a surface or to an intermediate point
    /// from which the navigator looks for the next surface. Returns the lanes that continue. The
    /// others are aborted before the propagator returns a crossing of the surface or applies its
    /// material.
    #[inline(always)]
    fn arrived(&mut self, lanes: S::Mask, _state: &FreeState<S>, _path: S) -> S::Mask {
        lanes
    }

    /// Is called when the track passes through `slab`. The path correction is the path length in
    /// the slab divided by the slab's thickness.
    #[inline(always)]
    fn material(
        &mut self,
        _lanes: S::Mask,
        _state: &mut FreeState<S>,
        _sense: Sense,
        _slab: &Slab<S>,
        _path_correction: S,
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
        path_correction: S,
    ) {
        A::material(self, lanes, state, sense, slab, path_correction);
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
        path_correction: S,
    ) {
        self.0.material(lanes, state, sense, slab, path_correction);
        self.1.material(lanes, state, sense, slab, path_correction);
    }
}

/// A matrix as an actor accumulates the product of the Jacobians of all steps.
impl<S: Scalar> Actor<S> for Matrix<S, SIZE, SIZE> {
    #[inline(always)]
    fn stepped(&mut self, lanes: S::Mask, jacobian: &Jacobian<S>) {
        self.set_if(lanes, jacobian.after(self));
    }
}

/// An actor that transports the covariance of a track's [`Curvilinear`](crate::Curvilinear)
/// parameters. In material it adds multiple scattering and straggling, and applies the mean energy
/// loss to the track.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Covariance<S: Scalar> {
    /// The covariance at the track's current position.
    pub matrix: Symmetric5<S>,
    /// The mass hypothesis, in GeV.
    pub mass: S,
}

impl<S: Scalar> Covariance<S> {
    /// Creates the actor with the initial covariance `matrix`, for a particle of unit charge and of
    /// `mass` GeV.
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
        path_correction: S,
    ) {
        let qop = state.qop;
        slab.interact(self.mass, qop, path_correction).apply(
            lanes,
            state,
            &mut self.matrix,
            qop,
            sense,
        );
    }
}

/// An actor that sums the material that a track passes through, in radiation lengths.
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
        path_correction: S,
    ) {
        self.0.set_if(lanes, slab.radiation_lengths().mul_add(path_correction, self.0));
    }
}

/// An actor that aborts a track at the end of the first step that takes its path length beyond a
/// limit.
#[derive(Clone, Copy, Debug)]
pub struct PathLimit<S> {
    limit: S,
    path: S,
}

impl<S: Scalar> PathLimit<S> {
    /// Creates the actor for a maximum path length of `limit` mm.
    #[inline(always)]
    pub fn new(limit: S) -> Self {
        Self { limit, path: S::ZERO }
    }

    /// Returns the path length that the track has covered, in mm.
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

/// An actor that aborts a track whose |p/q| is below the given value, in GeV/e.
#[derive(Clone, Copy, Debug)]
pub struct MinMomentum<S>(pub S);

impl<S: Scalar> Actor<S> for MinMomentum<S> {
    #[inline(always)]
    fn arrived(&mut self, lanes: S::Mask, state: &FreeState<S>, _: S) -> S::Mask {
        lanes & (state.qop.abs() * self.0).is_at_most(S::ONE)
    }
}
