//! Process noise for a magnetic field that is known only roughly away from the beam spot.

use algebra::{Real, Scalar, Symmetric5, Vector3, Wide};
use detray::parameters::{ANGLE_U, ANGLE_V, LOC0, LOC1};

/// The error of the field, which grows with its difference from the field at the beam spot.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct FieldError<S: Real> {
    /// The field at the beam spot, in GeV/(e mm).
    pub central: Vector3<S>,
    /// The error as a fraction of that difference.
    fraction: S,
}

impl<T: Real> FieldError<T> {
    #[cfg(feature = "std")]
    pub fn new(setup: &crate::runtime::Setup) -> Self {
        let tesla = setup.field.at(setup.conditions.beam_spot);
        Self {
            central: tesla.map(|component| T::of(component * detray::units::TESLA)).into(),
            fraction: T::of(setup.config.propagation.field_error),
        }
    }

    #[inline(always)]
    pub fn is_used(&self) -> bool {
        self.fraction > T::ZERO
    }

    /// Adds the noise of a step of `path` mm that has ended in `field`. By the Lorentz force, an error
    /// δB turns the track by α = δB × `path` × q/p, and shifts it by α × `path`/2.
    #[inline(always)]
    pub fn add<S: Scalar<Number = T>>(
        &self,
        covariance: &mut Symmetric5<S>,
        qop: S,
        field: Vector3<S>,
        path: S,
    ) {
        let difference = field - Vector3::splat(self.central);
        let angle = (S::splat(self.fraction) * qop * path).squared() * difference.dot(difference);
        let position = angle * (S::HALF * path).squared();
        covariance[(LOC0, LOC0)] += position;
        covariance[(LOC1, LOC1)] += position;
        covariance[(ANGLE_U, ANGLE_U)] += angle;
        covariance[(ANGLE_V, ANGLE_V)] += angle;
    }
}
