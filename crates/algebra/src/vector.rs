//! Points and directions in space.

use core::ops::{Add, Mul, Neg, Sub};

use bytemuck::AnyBitPattern;

use crate::{Real, Scalar};

/// A point or a direction in space.
#[derive(Clone, Copy, Debug, Default, PartialEq, AnyBitPattern)]
#[repr(C)]
#[expect(missing_docs, reason = "the axes name themselves")]
pub struct Vector3<S: Scalar> {
    pub x: S,
    pub y: S,
    pub z: S,
}

impl<S: Scalar> Vector3<S> {
    /// The origin.
    pub const ZERO: Self = Self::new(S::ZERO, S::ZERO, S::ZERO);

    /// A vector of three components.
    #[inline(always)]
    pub const fn new(x: S, y: S, z: S) -> Self {
        Self { x, y, z }
    }

    /// The scalar product.
    #[inline(always)]
    pub fn dot(self, other: Self) -> S {
        self.z.mul_add(other.z, self.dot_xy(other))
    }

    /// The scalar product in the x-y plane.
    #[inline(always)]
    pub fn dot_xy(self, other: Self) -> S {
        self.y.mul_add(other.y, self.x * other.x)
    }

    /// The vector product.
    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        Self::new(
            self.y.mul_add(other.z, -(self.z * other.y)),
            self.z.mul_add(other.x, -(self.x * other.z)),
            self.x.mul_add(other.y, -(self.y * other.x)),
        )
    }

    /// `self * factor + other`, fused.
    #[inline(always)]
    pub fn mul_add(self, factor: S, other: Self) -> Self {
        Self::new(
            self.x.mul_add(factor, other.x),
            self.y.mul_add(factor, other.y),
            self.z.mul_add(factor, other.z),
        )
    }

    /// The length.
    #[inline(always)]
    pub fn norm(self) -> S {
        self.dot(self).sqrt()
    }

    /// The length in the x-y plane.
    #[inline(always)]
    pub fn perp(self) -> S {
        self.dot_xy(self).sqrt()
    }

    /// The same direction at length 1.
    #[inline(always)]
    pub fn normalized(self) -> Self {
        self * (S::ONE / self.norm())
    }
}

impl<S: Real> Vector3<S> {
    /// The azimuth, in [−π, π].
    #[inline(always)]
    pub fn phi(self) -> S {
        self.y.atan2(self.x)
    }

    /// The angle to the z axis, in [0, π].
    #[inline(always)]
    pub fn theta(self) -> S {
        self.perp().atan2(self.z)
    }

    /// The nearest vector in another precision.
    #[inline(always)]
    pub fn cast<T: Real>(self) -> Vector3<T> {
        Vector3::new(T::of(self.x.to_f64()), T::of(self.y.to_f64()), T::of(self.z.to_f64()))
    }
}

impl<S: Scalar> Add for Vector3<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::new(self.x + other.x, self.y + other.y, self.z + other.z)
    }
}

impl<S: Scalar> Sub for Vector3<S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self::new(self.x - other.x, self.y - other.y, self.z - other.z)
    }
}

impl<S: Scalar> Mul<S> for Vector3<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: S) -> Self {
        Self::new(self.x * factor, self.y * factor, self.z * factor)
    }
}

impl<S: Scalar> Neg for Vector3<S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self::new(-self.x, -self.y, -self.z)
    }
}
