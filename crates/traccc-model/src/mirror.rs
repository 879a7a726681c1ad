//! Completing a field map that holds only one side of its planes of symmetry.
#![allow(clippy::disallowed_methods, reason = "nothing here runs on a GPU")]

use covfie::{Grid, MagneticMap};

use super::{Error, MagneticField};

/// A field component that changes sign at a mirror plane should vanish on the plane. This is the
/// largest value that is tolerated there, as a fraction of the map's largest component.
const MAX_ASYMMETRY: f64 = 0.05;

/// The nodes of a map, with the last axis varying fastest.
struct Nodes<const N: usize> {
    min: [f64; N],
    max: [f64; N],
    sizes: [u32; N],
    values: Vec<[f64; N]>,
}

impl<const N: usize> Nodes<N> {
    /// Adds the mirror image along `axis`, if the nodes end at 0 or half a step from it. The field
    /// components that are marked in `is_odd` change their sign. Returns whether the image was
    /// added.
    fn reflect(&mut self, axis: usize, is_odd: [bool; N]) -> Result<bool, Error> {
        let (min, max, size) = (self.min[axis], self.max[axis], self.sizes[axis] as usize);
        let (is_positive, step) = (max > -min, (max - min) / (size - 1) as f64);
        // The distance from the mirror plane to the nearest node, in steps.
        let gap = if is_positive { min } else { -max } / step;
        // A deviation of a thousandth of a step is taken for rounding.
        let Some(gap) = [0.0, 0.5].into_iter().find(|usual| (gap - usual).abs() < 1e-3) else {
            return Ok(false);
        };
        let stride: usize = self.sizes[axis + 1..].iter().map(|&size| size as usize).product();
        let peak = self.values.as_flattened().iter().fold(0.0, |peak, b| b.abs().max(peak));
        let mut whole = Vec::with_capacity(2 * self.values.len());
        for block in self.values.chunks(size * stride) {
            // The slices of nodes across `axis`, in order of their distance from the mirror plane.
            let mut outwards = Vec::from_iter(block.chunks(stride));
            if !is_positive {
                outwards.reverse();
            }
            let is_symmetric = outwards[0].iter().zip(outwards[1]).all(|(first, second)| {
                // Component `i`, extrapolated linearly from the two nearest nodes to the plane.
                let on_plane = |i: usize| first[i] - gap * (second[i] - first[i]);
                (0..N).all(|i| !is_odd[i] || on_plane(i).abs() <= MAX_ASYMMETRY * peak)
            });
            if !is_symmetric {
                return Err(Error::Field(
                    "only a map with the symmetry of a solenoid along z can be mirrored, and this \
                     one has a transverse field where that would vanish; give the whole map",
                ));
            }
            let flip = |value: &[f64; N]| -> [f64; N] {
                std::array::from_fn(|i| if is_odd[i] { -value[i] } else { value[i] })
            };
            // A node on the plane is its own image.
            let image = &outwards[usize::from(gap == 0.0)..];
            if is_positive {
                whole.extend(image.iter().rev().copied().flatten().map(flip));
                whole.extend(block);
            } else {
                whole.extend(block);
                whole.extend(image.iter().copied().flatten().map(flip));
            }
        }
        self.values = whole;
        self.sizes[axis] = 2 * self.sizes[axis] - u32::from(gap == 0.0);
        (self.min[axis], self.max[axis]) = (min.min(-max), max.max(-min));
        Ok(true)
    }

    /// Reflects `grid` in each of the `planes` that it ends at. A plane is given by its normal
    /// axis, and the components that change sign across it.
    fn mirrored(grid: &Grid<N, N>, planes: &[(usize, [bool; N])]) -> Result<Self, Error> {
        let (min, max, sizes) = (grid.min(), grid.max(), grid.sizes());
        let (mut nodes, mut has_grown) =
            (Self { min, max, sizes, values: grid.values().to_vec() }, false);
        for &(axis, is_odd) in planes {
            has_grown |= nodes.reflect(axis, is_odd)?;
        }
        has_grown.then_some(nodes).ok_or(Error::Field(
            "a map can be mirrored only along an axis that ends at 0, or half a step from it",
        ))
    }
}

impl MagneticField {
    /// Returns the whole map of a solenoid along z, given one half, quadrant or octant of it.
    ///
    /// Each of x, y and z whose nodes end at 0, or half a step from it, is mirrored. B_z is even in
    /// all of them. B_r is odd in z, B_x in x and z, and B_y in y and z.
    ///
    /// # Errors
    ///
    /// [`Error::Field`], if the field is uniform, if there is no such axis, or if the map does not
    /// have that symmetry on the mirror plane.
    pub fn mirrored(&self) -> Result<Self, Error> {
        match self.as_map() {
            None => Err(Error::Field("only a map can be mirrored")),
            Some(MagneticMap::Rz(grid)) => {
                let Nodes { min, max, sizes, values } =
                    Nodes::mirrored(grid, &[(1, [true, false])])?;
                Self::rz_map(min, max, sizes, values)
            }
            Some(MagneticMap::Xyz(grid)) => {
                let planes = [
                    (0, [true, false, false]),
                    (1, [false, true, false]),
                    (2, [true, true, false]),
                ];
                let Nodes { min, max, sizes, values } = Nodes::mirrored(grid, &planes)?;
                Self::xyz_map(min, max, sizes, values)
            }
        }
    }
}
