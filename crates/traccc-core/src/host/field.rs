//! The magnetic field, as the user gives it.

use algebra::Real;
use covfie::{Affine, Array, Constant, Cylindrical, Linear, Strided};
use detray::units::TESLA;
use vecmem::Image;

use super::Error;
use crate::field::{AnyField, Map};

#[derive(Clone, Debug, PartialEq)]
struct Nodes<const N: usize> {
    min: [f64; N],
    max: [f64; N],
    sizes: [u32; N],
    tesla: Vec<[f64; N]>,
}

#[derive(Clone, Debug, PartialEq)]
enum Kind {
    Uniform(f64),
    Rz(Nodes<2>),
    Xyz(Nodes<3>),
}

/// A magnetic field. A map is interpolated linearly, and beyond an edge has that edge's value.
#[derive(Clone, Debug, PartialEq)]
pub struct MagneticField(Kind);

impl MagneticField {
    /// The same `tesla` along +z everywhere.
    pub fn uniform(tesla: f64) -> Self {
        Self(Kind::Uniform(tesla))
    }

    /// `[B_r, B_z]` in tesla on `sizes` evenly spaced nodes from `min` to `max` in r and z (mm),
    /// with z varying fastest.
    pub fn rz_map(
        min: [f64; 2],
        max: [f64; 2],
        sizes: [u32; 2],
        tesla: Vec<[f64; 2]>,
    ) -> Result<Self, Error> {
        Ok(Self(Kind::Rz(Nodes { min, max, sizes, tesla }.checked()?)))
    }

    /// As [`rz_map`](Self::rz_map), for `[B_x, B_y, B_z]` over x, y and z.
    pub fn xyz_map(
        min: [f64; 3],
        max: [f64; 3],
        sizes: [u32; 3],
        tesla: Vec<[f64; 3]>,
    ) -> Result<Self, Error> {
        Ok(Self(Kind::Xyz(Nodes { min, max, sizes, tesla }.checked()?)))
    }

    /// B_z in tesla, if the field is uniform.
    pub fn as_uniform(&self) -> Option<f64> {
        if let Kind::Uniform(tesla) = self.0 { Some(tesla) } else { None }
    }

    /// Writes the field into `image`, for a stepper.
    #[doc(hidden)]
    pub fn store<S: Real>(&self, image: &mut Image) -> Result<AnyField<S>, Error> {
        Ok(match &self.0 {
            Kind::Uniform(tesla) => {
                AnyField::Uniform(Constant([S::ZERO, S::ZERO, S::of(tesla * TESLA)]))
            }
            Kind::Rz(nodes) => AnyField::Rz(Cylindrical(nodes.store(image)?)),
            Kind::Xyz(nodes) => AnyField::Xyz(nodes.store(image)?),
        })
    }
}

impl<const N: usize> Nodes<N> {
    fn checked(self) -> Result<Self, Error> {
        let nodes =
            self.sizes.iter().try_fold(1usize, |nodes, &size| nodes.checked_mul(size as usize));
        if self.sizes.iter().any(|&size| size < 2) || nodes != Some(self.tesla.len()) {
            Err(Error::Field(
                "a map needs two nodes or more on each axis, and a value at each node",
            ))
        } else if !(0..N).all(|axis| (1e-3..1e9).contains(&(self.max[axis] - self.min[axis]))) {
            Err(Error::Field("each axis of a map must end beyond where it begins"))
        } else if !self.tesla.as_flattened().iter().all(|value| value.is_finite()) {
            Err(Error::Field("a value of the map is not finite"))
        } else {
            Ok(self)
        }
    }

    fn store<S: Real>(&self, image: &mut Image) -> Result<Map<S, N>, Error> {
        let values: Vec<_> =
            self.tesla.iter().map(|value| value.map(|b| S::of(b * TESLA))).collect();
        let nodes = Linear(Strided::new(Array(image.push(&values)?), self.sizes));
        Ok(Affine::spanning(nodes, self.min.map(S::of), self.max.map(S::of), self.sizes))
    }
}
