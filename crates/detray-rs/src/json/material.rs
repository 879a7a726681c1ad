//! Conversion of slabs, rods and material maps to and from detray's files.

use std::f64::consts::PI;

use super::payload;
use crate::builder::{MaterialMap, Sheet, Surface, SurfaceMaterial};
use crate::geometry::Frame;
use crate::material::Material;

// detray's numbers for the types of material.
const POLAR_MAP: u64 = 0;
const CARTESIAN_MAP: u64 = 1;
const CONCENTRIC_MAP: u64 = 3;
const CYLINDER_MAP: u64 = 4;
const SLAB: u64 = 6;
const ROD: u64 = 7;
const NO_MATERIAL: u64 = 9;
/// detray's number for an unknown state of matter, as opposed to solid, liquid or gas.
const UNKNOWN_STATE: f64 = 3.0;

/// The mass of 1 GeV in g. The files give mass densities in GeV/mm³.
const GRAMS_PER_GEV: f64 = 1.782_662e-24;
const VACUUM: Sheet = Sheet::new(Material::new(f32::MAX as f64, 0.0, 0.0), 0.0);
/// The maximum number of bins of a map whose file does not list them all. It keeps a small file
/// from claiming a large amount of memory.
const MAX_SPARSE_BINS: u64 = 1 << 16;

/// Converts a slab of the file to a sheet. A radiation length above 10³⁰ mm stands for vacuum.
fn sheet(item: &payload::Sheet) -> Sheet {
    let [x0, l0, a, z, mass_density, molar_density, _] = item.material.params;
    // ACTS writes an empty bin of a map with no thickness, and zeros for all its parameters.
    if x0 > 1e30 || item.thickness == 0.0 {
        return VACUUM;
    }
    // detray derives the molar density from the mass density. If the derived value agrees with the
    // molar density in the file, take the file's, so that writing and reading a detector does not
    // change it.
    let derived = mass_density * GRAMS_PER_GEV / a;
    let agree = a == 0.0 || (derived - molar_density).abs() <= 1e-5 * derived;
    let material = Material::new(x0, z, if agree { molar_density } else { derived });
    Sheet::new(material.with_nuclear_properties(l0, a), item.thickness)
}

/// Converts a sheet to the file's entry for the surface `surface_idx`. `kind` is `SLAB` or `ROD`.
fn item(kind: u64, surface_idx: u64, &Sheet { material: m, thickness }: &Sheet) -> payload::Sheet {
    // detray divides the mass density by the molar mass A, so A must not be 0. Only that ratio
    // matters, so 2Z stands in for an unknown A.
    let a = if m.molar_mass > 0.0 { m.molar_mass } else { 2.0 * m.atomic_number };
    let (z, density) = (m.atomic_number, m.molar_density);
    let params = [
        m.radiation_length,
        m.interaction_length,
        a,
        z,
        density * a / GRAMS_PER_GEV,
        density,
        UNKNOWN_STATE,
    ];
    payload::Sheet { kind, surface_idx, thickness, material: payload::Material { params } }
}

/// Converts a slab or a rod of the file to the material of a surface.
pub fn read_homogeneous(item: &payload::Sheet) -> Result<SurfaceMaterial, String> {
    match (item.kind, sheet(item)) {
        (NO_MATERIAL, _) => Ok(SurfaceMaterial::None),
        (SLAB | ROD, sheet) if sheet.thickness == 0.0 => Ok(SurfaceMaterial::None),
        (SLAB, sheet) => Ok(SurfaceMaterial::Slab(sheet)),
        (ROD, sheet) => Ok(SurfaceMaterial::Rod(sheet)),
        (other, _) => Err(format!("material of type {other} is neither a slab (6) nor a rod (7)")),
    }
}

/// Returns the file's entry for the surface `index`, or `None` unless `material` is a slab or a
/// rod.
pub fn write_homogeneous(index: u64, material: &SurfaceMaterial) -> Option<payload::Sheet> {
    match material {
        SurfaceMaterial::Slab(sheet) => Some(item(SLAB, index, sheet)),
        SurfaceMaterial::Rod(sheet) => Some(item(ROD, index, sheet)),
        _ => None,
    }
}

/// Returns whether the bins of `axis`, which has at least two edges, all have the same width. An
/// irregular axis lists every edge, and a regular one only its ends.
fn has_equal_bins(axis: &payload::Axis) -> bool {
    let (edges, low) = (&axis.edges, axis.edges[0]);
    let width = (edges[edges.len() - 1] - low) / f64::from(axis.bins);
    let is_in_place =
        |(i, edge): (u32, &f64)| (edge - low - f64::from(i) * width).abs() <= 1e-3 * width.abs();
    (axis.binning == 0 && edges.len() == 2)
        || (edges.len() - 1 == axis.bins as usize && (0..).zip(edges).all(is_in_place))
}

/// Converts `grid` to the material map of `surface`, whose translation in the file had the given
/// `z`.
pub fn read_map(
    grid: &payload::Grid<payload::Sheet>,
    surface: &Surface,
    z: f64,
) -> Result<SurfaceMaterial, String> {
    let (kind, [first, second]) = (grid.grid_link.kind, &grid.axes[..]) else {
        return Err("only maps of two axes are supported, and no material in volumes".into());
    };
    let range = |axis: &payload::Axis| match axis.edges[..] {
        _ if axis.bounds == 0 => Err("a map's axes must not be open".to_owned()),
        [_, _, ..] if !has_equal_bins(axis) => {
            Err("the bins of a material map must be equally wide: map it with equidistant axes"
                .into())
        }
        [low, .., high] => Ok([low, high]),
        _ => Err("an axis needs two edges".to_owned()),
    };
    let (mut ranges, bins) = ([range(first)?, range(second)?], [first.bins, second.bins]);
    match (kind, surface.mask.frame()) {
        (POLAR_MAP, Frame::Polar) | (CARTESIAN_MAP, Frame::Plane) => {}
        (CONCENTRIC_MAP | CYLINDER_MAP, Frame::Cylinder) => {
            // ACTS gives the first axis in φ or in rφ, where r may differ a little from the surface's.
            let (radius, turns) =
                (surface.mask.bounds()[0], (ranges[0][1] - ranges[0][0]) / (2.0 * PI));
            if bins[0] > 1 && (turns - 1.0).abs() > 1e-2 && (turns / radius - 1.0).abs() > 0.2 {
                return Err("a material map on a cylinder must cover the whole turn in φ".into());
            }
            ranges[0] = [-PI, PI].map(|phi| phi * radius);
            if kind == CYLINDER_MAP {
                ranges[1] = ranges[1].map(|edge| edge + z - surface.transform.translation.z);
            }
        }
        _ => return Err(format!("a map of type {kind} does not fit the surface's shape")),
    }

    let count = u64::from(bins[0]) * u64::from(bins[1]);
    if count > MAX_SPARSE_BINS.max(grid.bins.len() as u64) {
        return Err(format!("the map declares {count} bins, and lists {}", grid.bins.len()));
    }
    let mut sheets = vec![None; count as usize];
    for bin in &grid.bins {
        let place = match bin.loc_index[..] {
            [i, j] if i < bins[0] && j < bins[1] => {
                &mut sheets[j as usize * bins[0] as usize + i as usize]
            }
            _ => return Err(format!("the map has no bin {:?}", bin.loc_index)),
        };
        if bin.content.iter().any(|item| place.replace(sheet(item)).is_some()) {
            return Err(format!("bin {:?} of the map has two slabs", bin.loc_index));
        }
    }
    let sheets = sheets.into_iter().map(|sheet| sheet.unwrap_or(VACUUM)).collect();
    Ok(MaterialMap::new(ranges, bins, sheets).into())
}

/// Converts the material map of `surface` to a grid of the file. Returns `None` if it has no map.
pub fn write_map(
    index: u64,
    surface: &Surface,
) -> Option<Result<payload::Grid<payload::Sheet>, String>> {
    let SurfaceMaterial::Map(map) = &surface.material else { return None };
    let (mut ranges, half_turn) = (map.ranges, PI * surface.mask.bounds()[0]);
    let (kind, phi_axis) = match surface.mask.frame() {
        Frame::Plane | Frame::Fan => (CARTESIAN_MAP, None),
        Frame::Polar => {
            (POLAR_MAP, Some(1).filter(|_| ranges[1][1] - ranges[1][0] > 2.0 * PI - 1e-3))
        }
        Frame::Cylinder
            if libm::hypot(ranges[0][0] + half_turn, ranges[0][1] - half_turn) < 1e-3 =>
        {
            ranges[0] = [-PI, PI];
            (if surface.is_concentric() { CONCENTRIC_MAP } else { CYLINDER_MAP }, Some(0))
        }
        _ => return Some(Err("detray has no map on a line, or on a part of a cylinder".into())),
    };
    let bins = (0..).zip(&map.sheets).map(|(bin, sheet)| payload::Bin {
        loc_index: vec![bin % map.bins[0], bin / map.bins[0]],
        content: vec![item(SLAB, index, sheet)],
    });
    let axis = |i: usize| payload::Axis::regular(i, phi_axis == Some(i), map.bins[i], ranges[i]);
    Some(Ok(payload::Grid {
        owner_link: index,
        grid_link: payload::TypedLink { kind, index: 0 },
        axes: vec![axis(0), axis(1)],
        bins: bins.collect(),
    }))
}
