//! The magnetic field, as the user gives it.

use algebra::Real;
use covfie::{Array, Constant, Cylindrical, Grid, Linear, MagneticMap, Strided};
use detray::units::TESLA;
use vecmem::Image;

use super::Error;
use crate::field::{AnyField, Map};

#[derive(Clone, Debug, PartialEq)]
enum Kind {
    Uniform(f64),
    Map(MagneticMap),
}

/// A magnetic field, which is either uniform or a map of values on a regular grid.
///
/// A map is interpolated linearly between its nodes. Every module of the detector must lie inside
/// the grid, which [`check`](Self::check) verifies. Outside the grid, the field has the value at
/// the nearest point of the grid's boundary.
#[derive(Clone, Debug, PartialEq)]
pub struct MagneticField(Kind);

impl MagneticField {
    /// Returns a uniform field of `tesla` along +z.
    pub fn uniform(tesla: f64) -> Self {
        Self(Kind::Uniform(tesla))
    }

    /// Returns a map that is symmetric about the z axis. `tesla` holds `[B_r, B_z]` on `sizes`
    /// evenly spaced nodes from `min` to `max` in r and z (mm), with z varying fastest.
    ///
    /// # Errors
    ///
    /// [`Error::Field`], if an axis has fewer than two nodes, if its `max − min` is not between
    /// 10⁻³ and 10⁹ mm, if the number of values is wrong, or if a value is not finite.
    pub fn rz_map(
        min: [f64; 2],
        max: [f64; 2],
        sizes: [u32; 2],
        tesla: Vec<[f64; 2]>,
    ) -> Result<Self, Error> {
        Ok(Self(Kind::Map(MagneticMap::Rz(checked_grid(min, max, sizes, tesla)?))))
    }

    /// Returns a three-dimensional map. `tesla` holds `[B_x, B_y, B_z]` on `sizes` evenly spaced
    /// nodes from `min` to `max` in x, y and z (mm), with z varying fastest.
    ///
    /// # Errors
    ///
    /// [`Error::Field`], if an axis has fewer than two nodes, if its `max − min` is not between
    /// 10⁻³ and 10⁹ mm, if the number of values is wrong, or if a value is not finite.
    pub fn xyz_map(
        min: [f64; 3],
        max: [f64; 3],
        sizes: [u32; 3],
        tesla: Vec<[f64; 3]>,
    ) -> Result<Self, Error> {
        Ok(Self(Kind::Map(MagneticMap::Xyz(checked_grid(min, max, sizes, tesla)?))))
    }

    /// Returns B_z in tesla, or `None` if the field is a map.
    pub fn as_uniform(&self) -> Option<f64> {
        if let Kind::Uniform(tesla) = self.0 { Some(tesla) } else { None }
    }

    /// Returns `[B_x, B_y, B_z]` in tesla, at a `point` in mm.
    pub fn at(&self, point: [f64; 3]) -> [f64; 3] {
        match &self.0 {
            Kind::Uniform(tesla) => [0.0, 0.0, *tesla],
            Kind::Map(map) => map.at(point),
        }
    }

    /// Returns the map in tesla, or `None` if the field is uniform.
    #[doc(hidden)]
    pub fn as_map(&self) -> Option<&MagneticMap> {
        if let Kind::Map(map) = &self.0 { Some(map) } else { None }
    }

    /// Returns the map in the kernels' native unit, GeV/(e mm), or `None` if the field is uniform.
    /// A GPU back end makes its texture from this map.
    #[doc(hidden)]
    pub fn native_map(&self) -> Option<MagneticMap> {
        let native = self.as_map()?.clone().scaled(TESLA);
        Some(native.expect("a factor below 1 keeps every value finite"))
    }

    /// Returns the field in the form that a stepper uses, in GeV/(e mm).
    ///
    /// The values of a map are appended to `image`, the arena of constant data that is later copied
    /// to the device. Fails if `image` cannot hold them.
    #[doc(hidden)]
    pub fn store<S: Real>(&self, image: &mut Image) -> Result<AnyField<S>, Error> {
        Ok(match &self.0 {
            Kind::Uniform(tesla) => {
                AnyField::Uniform(Constant([S::ZERO, S::ZERO, S::of(tesla * TESLA)]))
            }
            Kind::Map(MagneticMap::Rz(grid)) => AnyField::Rz(Cylindrical(store(grid, image)?)),
            Kind::Map(MagneticMap::Xyz(grid)) => AnyField::Xyz(store(grid, image)?),
        })
    }
}

/// Builds the grid of a map from the arguments of `rz_map` or `xyz_map`, if they are valid.
fn checked_grid<const N: usize>(
    min: [f64; N],
    max: [f64; N],
    sizes: [u32; N],
    tesla: Vec<[f64; N]>,
) -> Result<Grid<N, N>, Error> {
    let nodes = sizes.iter().try_fold(1usize, |nodes, &size| nodes.checked_mul(size as usize));
    if sizes.iter().any(|&size| size < 2) || nodes != Some(tesla.len()) {
        Err(Error::Field("a map needs two nodes or more on each axis, and a value at each node"))
    } else if !(0..N).all(|axis| (1e-3..1e9).contains(&(max[axis] - min[axis]))) {
        Err(Error::Field("on each axis of a map, max - min must be between 1e-3 and 1e9 mm"))
    } else if !tesla.as_flattened().iter().all(|value| value.is_finite()) {
        Err(Error::Field("a value of the map is not finite"))
    } else {
        // After the checks above, `Grid::new` can fail only for the number of nodes.
        Grid::new(min, max, sizes, tesla)
            .map_err(|_| Error::Field("a map must have fewer than 2^31 nodes"))
    }
}

/// Appends the values of the grid `tesla` to `image` in GeV/(e mm), and returns a map that
/// interpolates them.
fn store<S: Real, const N: usize>(
    tesla: &Grid<N, N>,
    image: &mut Image,
) -> Result<Map<S, N>, Error> {
    let values: Vec<_> =
        tesla.values().iter().map(|value| value.map(|b| S::of(b * TESLA))).collect();
    // From the inside out: `Array` holds the values, `Strided` finds a node among them, `Linear`
    // interpolates between nodes, and `placed` converts a position in mm to node indices.
    Ok(tesla.placed(Linear(Strided::new(Array(image.push(&values)?), tesla.sizes()))))
}
