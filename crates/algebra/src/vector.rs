//! Points and directions in space.

use core::ops::{Add, Mul, Neg, Sub};

use crate::{Real, Scalar};

/// A point or a direction in space.
///
/// ```
/// use algebra::Vector3;
///
/// let (a, b) = (Vector3::new(3.0, 4.0, 0.0), Vector3::new(0.0, 0.0, 2.0f32));
/// assert_eq!((a.norm(), a.dot(b)), (5.0, 0.0));
/// assert_eq!(a.cross(b), Vector3::new(8.0, -6.0, 0.0));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
#[expect(missing_docs, reason = "the axes name themselves")]
pub struct Vector3<S: Scalar> {
    pub x: S,
    pub y: S,
    pub z: S,
}

crate::pod!(Vector3<S: Scalar> { x, y, z });
crate::wide!(Vector3<S: Scalar> { x, y, z });

impl<S: Scalar> Vector3<S> {
    /// The zero vector.
    pub const ZERO: Self = Self::new(S::ZERO, S::ZERO, S::ZERO);

    /// Creates a vector from its components.
    #[inline(always)]
    pub const fn new(x: S, y: S, z: S) -> Self {
        Self { x, y, z }
    }

    /// Returns the scalar product.
    #[inline(always)]
    pub fn dot(self, other: Self) -> S {
        S::dot3(self, other)
    }

    /// Returns the scalar product of the projections on the transverse (x-y) plane.
    #[inline(always)]
    pub fn dot_xy(self, other: Self) -> S {
        self.y.mul_add(other.y, self.x * other.x)
    }

    /// Returns the cross product `self × other`.
    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        S::cross(self, other)
    }

    /// Returns `self * factor + other`, with each component rounded once.
    #[inline(always)]
    pub fn mul_add(self, factor: S, other: Self) -> Self {
        Self::new(
            self.x.mul_add(factor, other.x),
            self.y.mul_add(factor, other.y),
            self.z.mul_add(factor, other.z),
        )
    }

    /// Returns the length.
    #[inline(always)]
    pub fn norm(self) -> S {
        self.dot(self).sqrt()
    }

    /// Returns the transverse length, √(x² + y²).
    #[inline(always)]
    pub fn perp(self) -> S {
        self.dot_xy(self).sqrt()
    }

    /// Returns the unit vector in the same direction.
    #[inline(always)]
    pub fn normalized(self) -> Self {
        self * (S::ONE / self.norm())
    }

    /// Returns the azimuthal angle φ, in [−π, π].
    #[inline(always)]
    pub fn phi(self) -> S {
        self.y.atan2(self.x)
    }

    /// Returns the polar angle θ to the z axis, in [0, π].
    #[inline(always)]
    pub fn theta(self) -> S {
        self.perp().atan2(self.z)
    }
}

impl<S: Real> Vector3<S> {
    /// Converts the vector to another precision.
    #[inline(always)]
    pub fn cast<T: Real>(self) -> Vector3<T> {
        Vector3::new(T::of(self.x.to_f64()), T::of(self.y.to_f64()), T::of(self.z.to_f64()))
    }
}

impl<S: Scalar> From<[S; 3]> for Vector3<S> {
    #[inline(always)]
    fn from([x, y, z]: [S; 3]) -> Self {
        Self { x, y, z }
    }
}

impl<S: Scalar> From<Vector3<S>> for [S; 3] {
    #[inline(always)]
    fn from(vector: Vector3<S>) -> Self {
        [vector.x, vector.y, vector.z]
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
