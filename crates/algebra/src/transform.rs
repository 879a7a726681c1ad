//! Placing a local frame in space.

use bytemuck::AnyBitPattern;

use crate::{Real, Scalar, Vector3};

/// A rotation and a translation: `global = translation + u x + v y + w z`.
#[derive(Clone, Copy, Debug, PartialEq, AnyBitPattern)]
#[repr(C, align(16))]
pub struct Transform3<S: Scalar> {
    /// The local origin.
    pub translation: Vector3<S>,
    /// The first local axis.
    pub u: Vector3<S>,
    /// The second local axis.
    pub v: Vector3<S>,
    /// The third local axis: a plane's normal.
    pub w: Vector3<S>,
}

impl<S: Scalar> Transform3<S> {
    /// The global axes, moved to `translation`.
    pub const fn translation(translation: Vector3<S>) -> Self {
        Self {
            translation,
            u: Vector3::new(S::ONE, S::ZERO, S::ZERO),
            v: Vector3::new(S::ZERO, S::ONE, S::ZERO),
            w: Vector3::new(S::ZERO, S::ZERO, S::ONE),
        }
    }

    /// The global position of a point of the local plane z = 0.
    #[inline(always)]
    pub fn point_to_global(&self, local: [S; 2]) -> Vector3<S> {
        self.v.mul_add(local[1], self.u.mul_add(local[0], self.translation))
    }

    /// A global position in the local frame.
    #[inline(always)]
    pub fn point_to_local(&self, global: Vector3<S>) -> Vector3<S> {
        self.vector_to_local(global - self.translation)
    }

    /// A global direction in the local frame.
    #[inline(always)]
    pub fn vector_to_local(&self, global: Vector3<S>) -> Vector3<S> {
        Vector3::new(global.dot(self.u), global.dot(self.v), global.dot(self.w))
    }
}

impl<S: Real> Transform3<S> {
    /// The nearest transform in another precision.
    pub fn cast<T: Real>(&self) -> Transform3<T> {
        Transform3 {
            translation: self.translation.cast(),
            u: self.u.cast(),
            v: self.v.cast(),
            w: self.w.cast(),
        }
    }
}
