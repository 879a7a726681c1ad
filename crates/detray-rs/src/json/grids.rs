//! The surface grids that are written to files, for the navigator of the C++ detray library.
//!
//! That navigator extends a track's tangent from where it enters a volume to the grid's *reference surface*, and tries
//! only the modules in the bin there.

use std::f64::consts::{PI, TAU};

use algebra::{Scalar, Transform3, Vector3};

use super::payload::{Axis, Bin, Grid, TypedLink};
use crate::builder::{Extent, Surface, Volume, phi_range};

// detray's numbers for the types of grid: in r and φ for a disc, and in φ and z for a barrel.
const POLAR: u64 = 3;
const CONCENTRIC_CYLINDER: u64 = 4;
/// The maximum number of bins on each axis.
const MAX_BINS: f64 = 256.0;

/// How far from the origin along z a track may start and still find its modules, in mm.
const MAX_Z0: f64 = 200.0;
/// The widest tolerance that detray gives a module's bounds, in mm.
const MASK_TOLERANCE: f64 = 3.0;

/// The reference surface of a grid.
#[derive(Clone, Copy)]
pub enum Reference {
    /// The cylinder of this radius, which is halfway between the volume's inner and outer portals.
    Cylinder(f64),
    /// The plane at this z, which is that of the volume's placement.
    Disc(f64),
}

impl Reference {
    /// Returns the reference surface for the `modules` of `volume`.
    pub fn of(volume: &Volume, modules: &[(u64, &Surface)]) -> Self {
        let whole = extent(modules.iter().map(|module| module.1));
        let walls = extent(volume.portals.iter().map(|portal| &portal.surface)).union(whole);
        let given = volume.transform.translation.z;
        if whole.z[1] - whole.z[0] > whole.r[1] - whole.r[0] {
            Self::Cylinder(walls.r[0].midpoint(walls.r[1]))
        } else if (whole.z[0]..=whole.z[1]).contains(&given) {
            Self::Disc(given)
        } else {
            Self::Disc(whole.z[0].midpoint(whole.z[1]))
        }
    }

    /// Returns the placement that `volume` needs for this reference surface.
    pub fn placement(self, volume: &Volume) -> Transform3<f64> {
        match self {
            Self::Cylinder(_) => volume.transform,
            Self::Disc(z) => Transform3::translation(Vector3::new(0.0, 0.0, z)),
        }
    }

    /// Returns the ranges along the layer and in φ where the tracks through `module` meet this surface. They come from
    /// the beam line, and are within 45° of the radius in x-y.
    fn footprint(self, module: &Surface) -> [[f64; 2]; 2] {
        let (Extent { r, z }, (phi, half)) = (Extent::of(module), phi_range(&module.outline()));
        let (mut along, mut radial) = ([f64::INFINITY, f64::NEG_INFINITY], 0.0f64);
        for corner in 0..8 {
            let (r, z, side) =
                (r[corner & 1].greater(1.0), z[corner >> 1 & 1], [-1.0, 1.0][corner >> 2]);
            let (reached, radius) = match self {
                Self::Cylinder(radius) => (z + (radius - r) * (z - side * MAX_Z0) / r, radius),
                Self::Disc(plane) => {
                    // Tracks that start next to a disc graze it.
                    let flight =
                        (z.abs() + side * MAX_Z0.lesser(0.5 * z.abs())).greater(1.0).copysign(z);
                    [r + (plane - z) * r / flight; 2].into()
                }
            };
            along = [along[0].lesser(reached), along[1].greater(reached)];
            radial = radial.greater((radius - r).abs());
        }
        let half = (half + (radial + MASK_TOLERANCE) / r[0].greater(1.0)).lesser(PI);
        [[along[0] - MASK_TOLERANCE, along[1] + MASK_TOLERANCE], [phi - half, phi + half]]
    }
}

fn extent<'a>(surfaces: impl Iterator<Item = &'a Surface>) -> Extent {
    surfaces.map(Extent::of).fold(Extent::EMPTY, Extent::union)
}

/// Builds the grid of the `modules` of `volume`, each given with its index among the volume's surfaces. A bin lists
/// every module whose footprint overlaps it, and is about half as wide as one.
pub fn grid(volume: u64, reference: Reference, modules: &[(u64, &Surface)]) -> Grid<u32> {
    let (whole, is_barrel) = (
        extent(modules.iter().map(|module| module.1)),
        matches!(reference, Reference::Cylinder(_)),
    );
    let along = |extent: &Extent| if is_barrel { extent.z } else { extent.r };
    let footprints = Vec::from_iter(modules.iter().map(|module| reference.footprint(module.1)));

    let ranges = [along(&whole), [-PI, PI]];
    let counts = [0, 1].map(|axis| {
        let covered: f64 = footprints.iter().map(|module| module[axis][1] - module[axis][0]).sum();
        let count = 2.0 * (ranges[axis][1] - ranges[axis][0]) * modules.len() as f64 / covered;
        1f64.greater(count.ceil()).lesser(MAX_BINS) as u32
    });
    let mut contents = vec![Vec::new(); (counts[0] * counts[1]) as usize];
    for (&(module, _), [along, phi]) in modules.iter().zip(footprints) {
        let fraction = |x: f64| (x - ranges[0][0]) / (ranges[0][1] - ranges[0][0]);
        let rows = along.map(|x| (fraction(x) * f64::from(counts[0])).bin(counts[0]));
        let columns = phi.map(|phi| ((phi + 3.0 * PI) / TAU * f64::from(counts[1])) as u32);
        for column in (columns[0]..=columns[1]).take(counts[1] as usize) {
            for row in rows[0]..=rows[1] {
                contents[(column % counts[1] * counts[0] + row) as usize].push(module as u32);
            }
        }
    }

    // In detray the first axis is φ for a barrel, and r for a disc.
    let order = if is_barrel { [1, 0] } else { [0, 1] };
    let axis = |label: usize| {
        Axis::regular(label, order[label] == 1, counts[order[label]], ranges[order[label]])
    };
    let bins = (0..).zip(contents).map(|(bin, content)| Bin {
        loc_index: order.map(|i| [bin % counts[0], bin / counts[0]][i]).into(),
        content,
    });
    Grid {
        owner_link: volume,
        grid_link: TypedLink {
            kind: if is_barrel { CONCENTRIC_CYLINDER } else { POLAR },
            index: 0,
        },
        axes: vec![axis(0), axis(1)],
        bins: bins.collect(),
    }
}
