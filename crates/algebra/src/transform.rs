//! Rigid transforms between a local frame and the global one.

use crate::{Real, Scalar, Vector3};

/// A rotation and a translation, which take the local point (x, y, z) to the global point
/// `translation + u x + v y + w z`.
///
/// ```
/// use algebra::{Transform3, Vector3};
///
/// // A module 30 mm along the x axis of its support (a stave), which is rotated by 90° about z.
/// let stave = Transform3::rotation(Vector3::new(0.0, 0.0, std::f64::consts::FRAC_PI_2));
/// let module = Transform3::translation(Vector3::new(30.0, 0.0, 0.0)).then(&stave);
/// let hit = module.place(Vector3::new(0.0, 0.0, 5.0));
/// assert!((hit - Vector3::new(0.0, 30.0, 5.0)).norm() < 1e-13);
/// assert!((module.inverse().place(hit) - module.point_to_local(hit)).norm() < 1e-13);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct Transform3<S: Scalar> {
    /// The global position of the local origin.
    pub translation: Vector3<S>,
    /// The global direction of the local x axis.
    pub u: Vector3<S>,
    /// The global direction of the local y axis.
    pub v: Vector3<S>,
    /// The global direction of the local z axis, which is the normal of a planar surface.
    pub w: Vector3<S>,
}

crate::pod!(Transform3<S: Scalar> { translation, u, v, w });
crate::wide!(Transform3<S: Scalar> { translation, u, v, w });

impl<S: Scalar> Transform3<S> {
    /// The identity transform, whose local frame is the global one.
    pub const IDENTITY: Self = Self::translation(Vector3::ZERO);

    /// Returns the transform that moves the origin to `translation`, and does not rotate.
    pub const fn translation(translation: Vector3<S>) -> Self {
        Self {
            translation,
            u: Vector3::new(S::ONE, S::ZERO, S::ZERO),
            v: Vector3::new(S::ZERO, S::ONE, S::ZERO),
            w: Vector3::new(S::ZERO, S::ZERO, S::ONE),
        }
    }

    /// Returns the global position of a point in the local plane z = 0.
    #[inline(always)]
    pub fn point_to_global(&self, local: [S; 2]) -> Vector3<S> {
        self.v.mul_add(local[1], self.u.mul_add(local[0], self.translation))
    }

    /// Returns the global position of a local point in three dimensions.
    #[inline(always)]
    pub fn place(&self, local: Vector3<S>) -> Vector3<S> {
        self.w.mul_add(local.z, self.point_to_global([local.x, local.y]))
    }

    /// Rotates a local direction into the global frame.
    #[inline(always)]
    pub fn vector_to_global(&self, local: Vector3<S>) -> Vector3<S> {
        self.w.mul_add(local.z, self.v.mul_add(local.y, self.u * local.x))
    }

    /// Returns the local coordinates of a global position.
    #[inline(always)]
    pub fn point_to_local(&self, global: Vector3<S>) -> Vector3<S> {
        self.vector_to_local(global - self.translation)
    }

    /// Rotates a global direction into the local frame.
    #[inline(always)]
    pub fn vector_to_local(&self, global: Vector3<S>) -> Vector3<S> {
        Vector3::new(global.dot(self.u), global.dot(self.v), global.dot(self.w))
    }

    /// Returns the composition that applies this transform first and `outer` second. If `self`
    /// places an object in the local frame of `outer`, the result places it in the global frame.
    #[inline(always)]
    pub fn then(&self, outer: &Self) -> Self {
        Self {
            translation: outer.place(self.translation),
            u: outer.vector_to_global(self.u),
            v: outer.vector_to_global(self.v),
            w: outer.vector_to_global(self.w),
        }
    }

    /// Returns the inverse transform. The axes must be orthonormal.
    #[inline(always)]
    pub fn inverse(&self) -> Self {
        let Self { u, v, w, .. } = *self;
        Self {
            translation: -self.vector_to_local(self.translation),
            u: Vector3::new(u.x, v.x, w.x),
            v: Vector3::new(u.y, v.y, w.y),
            w: Vector3::new(u.z, v.z, w.z),
        }
    }

    /// Returns the right-handed rotation about the axis `axis_times_angle` through the origin. The
    /// length of that vector is the angle, in rad.
    #[inline(always)]
    pub fn rotation(axis_times_angle: Vector3<S>) -> Self {
        // Rodrigues' formula, with α = |a|, in a form that is regular at α = 0:
        // x ↦ x + (sin α/α) a × x + ((1 − cos α)/α²) a × (a × x).
        let a = axis_times_angle;
        let (even, odd) = a.norm().sin_cos_remainders();
        let sinc = (-a.dot(a)).mul_add(odd, S::ONE);
        let mut axes = [Self::IDENTITY.u, Self::IDENTITY.v, Self::IDENTITY.w];
        for axis in &mut axes {
            let across = a.cross(*axis);
            *axis = a.cross(across).mul_add(even, across.mul_add(sinc, *axis));
        }
        Self { translation: Vector3::ZERO, u: axes[0], v: axes[1], w: axes[2] }
    }
}

impl<S: Real> Transform3<S> {
    /// Converts the transform to another precision.
    pub fn cast<T: Real>(&self) -> Transform3<T> {
        Transform3 {
            translation: self.translation.cast(),
            u: self.u.cast(),
            v: self.v.cast(),
            w: self.w.cast(),
        }
    }
}
