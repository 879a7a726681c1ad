//! Binned surface material, as a map or as a few homogeneous rings.

use std::f64::consts::{PI, TAU};

use algebra::{Scalar, Transform3};
use detray::builder::{MaterialMap, Sheet, Surface};
use detray::geometry::{Annulus, Frame, Shape};
use detray::material::Material;
use serde::Deserialize;

use super::surface::{Transform, VACUUM};

/// The greatest relative standard deviation of x/X₀ within a ring. It changes the angle of scattering by half as much.
const RING_TOLERANCE: f64 = 0.1;
/// The x/X₀ below which any difference is within that tolerance. It is that of 0.02 mm of silicon.
const NEGLIGIBLE: f64 = 2e-4;
/// The most rings of one surface, since the navigators try each.
const MAX_RINGS: usize = 32;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
enum Direction {
    #[serde(alias = "binX", alias = "AxisX")]
    X,
    #[serde(alias = "binY", alias = "AxisY")]
    Y,
    #[serde(alias = "binZ", alias = "AxisZ")]
    Z,
    #[serde(alias = "binR", alias = "AxisR")]
    R,
    #[serde(alias = "binPhi", alias = "AxisPhi", alias = "binRPhi", alias = "AxisRPhi")]
    Phi,
}

#[derive(Deserialize)]
struct Axis {
    value: Direction,
    bins: u32,
    min: f64,
    max: f64,
    /// The edges of bins that are not equally wide.
    #[serde(default)]
    boundaries: Vec<f64>,
}

impl Axis {
    fn edge(&self, index: usize) -> f64 {
        let even = self.min + (self.max - self.min) * index as f64 / f64::from(self.bins);
        self.boundaries.get(index).copied().unwrap_or(even)
    }

    fn is_equidistant(&self) -> bool {
        let width = (self.max - self.min) / f64::from(self.bins);
        self.boundaries.windows(2).all(|edges| (edges[1] - edges[0] - width).abs() < 1e-3 * width)
    }
}

#[derive(Deserialize)]
pub(super) struct BinUtility {
    binningdata: Vec<Axis>,
    /// The frame of the axes, which is the global one by default.
    transform: Option<Transform>,
}

/// Material in bins of one or two coordinates.
pub(super) struct Bins {
    axes: Vec<Axis>,
    frame: Transform3<f64>,
    /// A row for each bin of the second axis.
    rows: Vec<Vec<Sheet>>,
}

fn radiation_lengths(sheet: &Sheet) -> f64 {
    sheet.thickness / sheet.material.radiation_length
}

/// Returns whether one sheet can stand for all `sheets`.
fn are_alike(sheets: &[Sheet]) -> bool {
    let mean_of = |term: &dyn Fn(f64) -> f64| {
        sheets.iter().map(radiation_lengths).map(term).sum::<f64>() / sheets.len() as f64
    };
    let mean = mean_of(&|own| own);
    mean_of(&|own| (own - mean).powi(2)).sqrt() <= NEGLIGIBLE.greater(RING_TOLERANCE * mean)
}

/// Returns the sheet that has the mean thickness of `sheets`, and their mean numbers of radiation lengths, interaction
/// lengths, atoms and electrons for an area.
fn mean(sheets: &[Sheet]) -> Sheet {
    let sum = |per_mm: &dyn Fn(&Material) -> f64| {
        sheets
            .iter()
            .filter(|sheet| sheet.thickness != 0.0)
            .map(|sheet| sheet.thickness * per_mm(&sheet.material))
            .sum::<f64>()
    };
    let (thickness, atoms) = (sum(&|_| 1.0), sum(&|own| own.molar_density));
    if thickness == 0.0 {
        return VACUUM;
    }
    let per_atom = |total: f64| if atoms > 0.0 { total / atoms } else { 0.0 };
    let material = Material::new(
        thickness / sum(&|own| 1.0 / own.radiation_length),
        per_atom(sum(&|own| own.molar_density * own.atomic_number)),
        atoms / thickness,
    );
    let material = material.with_nuclear_properties(
        thickness / sum(&|own| 1.0 / own.interaction_length),
        per_atom(sum(&|own| own.molar_density * own.molar_mass)),
    );
    Sheet::new(material, thickness / sheets.len() as f64)
}

impl Bins {
    pub fn new(utility: BinUtility, rows: Vec<Vec<Sheet>>) -> Result<Self, String> {
        let axes = utility.binningdata;
        let bins = |axis: usize| axes.get(axis).map_or(1, |axis| axis.bins as usize);
        let is_valid = |axis: &Axis| {
            [0, axis.bins as usize + 1].contains(&axis.boundaries.len())
                && axis.boundaries.is_sorted_by(|a, b| a < b)
                && axis.bins > 0
                && axis.min < axis.max
        };
        if axes.len() > 2 || !axes.iter().all(is_valid) {
            Err("binned material needs one or two axes, whose edges rise".into())
        } else if rows.len() != bins(1) || rows.iter().any(|row| row.len() != bins(0)) {
            Err(format!(
                "`data` must have {} lists of {} slabs, as `binUtility` says",
                bins(1),
                bins(0)
            ))
        } else {
            Ok(Self { axes, frame: utility.transform.unwrap_or_default().into(), rows })
        }
    }

    /// Returns the axis along each local coordinate of `surface`, if it has several bins, and the sheets with the first
    /// coordinate varying fastest.
    fn along(&self, surface: &Surface) -> Result<([Option<&Axis>; 2], Vec<Sheet>), String> {
        let directions = match surface.mask.frame() {
            Frame::Cylinder => [Direction::Phi, Direction::Z],
            Frame::Polar if surface.mask.shape() != Annulus::ID => [Direction::R, Direction::Phi],
            Frame::Plane => [Direction::X, Direction::Y],
            _ => return Err("a wire or an annulus cannot have binned material".into()),
        };
        let divided = || self.axes.iter().filter(|axis| axis.bins > 1);
        let axes = directions.map(|direction| divided().find(|axis| axis.value == direction));
        if axes.iter().flatten().count() != divided().count() {
            return Err(format!(
                "its material must be binned in {:?} and {:?}",
                directions[0], directions[1]
            ));
        }
        let is_transposed = self.axes[0].value == directions[1];
        let columns =
            (0..self.rows[0].len()).flat_map(|column| self.rows.iter().map(move |row| row[column]));
        Ok((axes, if is_transposed { columns.collect() } else { self.rows.concat() }))
    }

    /// Returns the material as a map over the local coordinates of `surface`.
    pub fn map_on(&self, surface: &Surface) -> Result<MaterialMap, String> {
        let ((axes, sheets), frame) = (self.along(surface)?, surface.mask.frame());
        if !axes.iter().flatten().all(|axis| axis.is_equidistant()) {
            return Err("its material varies too much for bins that are not equally wide: map it with equidistant axes".into());
        }
        let mut ranges = surface.mask.ranges();
        for (range, axis) in ranges.iter_mut().zip(axes) {
            *range = axis.map_or(*range, |axis| [axis.min, axis.max]);
        }
        let (own, radius) = (&surface.transform, surface.mask.bounds()[0]);
        let is_turned =
            self.frame.u.dot(own.u) < 1.0 - 1e-6 || self.frame.w.dot(own.w) < 1.0 - 1e-6;
        if is_turned && frame != Frame::Plane {
            return Err("the frame of its `binUtility` is turned against its own".into());
        } else if frame == Frame::Cylinder {
            // The first axis is in φ or in rφ.
            let turns = axes[0].map_or(1.0, |axis| (axis.max - axis.min) / TAU);
            if (turns - 1.0).abs() > 1e-2 && (turns / radius - 1.0).abs() > 1e-2 {
                return Err("its material must cover the whole turn in φ".into());
            }
            let shift = axes[1].map_or(0.0, |_| own.point_to_local(self.frame.translation).z);
            ranges = [[-PI * radius, PI * radius], ranges[1].map(|edge| edge + shift)];
        }
        Ok(MaterialMap::new(ranges, axes.map(|axis| axis.map_or(1, |axis| axis.bins)), sheets))
    }

    /// Returns the material of a cylinder or a disc about the z axis as homogeneous rings, which the layer navigator
    /// can take. Returns `None` if it varies too much for that.
    pub fn rings_on(&self, surface: &Surface) -> Option<Vec<Surface>> {
        let ((axes, sheets), is_cylinder) =
            (self.along(surface).ok()?, surface.mask.frame() == Frame::Cylinder);
        let (axis, bounds) = (axes[usize::from(is_cylinder)], surface.mask.bounds());
        let count = axis.map_or(1, |axis| axis.bins as usize);
        let around = sheets.len() / count;
        let bin = |ring: usize, phi: usize| {
            sheets[if is_cylinder { ring * around + phi } else { phi * count + ring }]
        };
        let sheets_of = |rings: [usize; 2]| {
            Vec::from_iter(
                (rings[0]..rings[1]).flat_map(|ring| (0..around).map(move |phi| bin(ring, phi))),
            )
        };
        if is_cylinder && self.frame.w.z < 1.0 - 1e-6
            || !(0..count).all(|ring| are_alike(&sheets_of([ring, ring + 1])))
        {
            return None;
        }
        // A ring takes further bins while each is like its first.
        let means = Vec::from_iter((0..count).map(|ring| mean(&sheets_of([ring, ring + 1]))));
        let mut starts = vec![0];
        for ring in 1..count {
            if !are_alike(&[means[*starts.last()?], means[ring]]) {
                starts.push(ring);
            }
        }
        if starts.len() > MAX_RINGS {
            return None;
        }
        starts.push(count);
        // The outer bins reach to the surface's ends, as in ACTS.
        let (ends, shift) = if is_cylinder {
            ([bounds[1], bounds[2]], self.frame.translation.z)
        } else {
            ([bounds[0], bounds[1]], 0.0)
        };
        let edge = |index: usize| match axis {
            Some(axis) if 0 < index && index < count => {
                (axis.edge(index) + shift).clamp(ends[0], ends[1])
            }
            _ => ends[index.min(1)],
        };
        let rings = starts.windows(2).filter_map(|bins| {
            let (range, sheet) = ([edge(bins[0]), edge(bins[1])], mean(&means[bins[0]..bins[1]]));
            let ring = if is_cylinder {
                Surface::cylinder(bounds[0], range)
            } else {
                Surface::disc(surface.transform.translation.z, range)
            };
            (range[0] < range[1] && sheet != VACUUM).then(|| ring.with_material(sheet))
        });
        Some(rings.collect())
    }
}
