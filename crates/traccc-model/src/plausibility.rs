//! Checks that a digitization and a magnetic field fit the modules of a detector.
//!
//! They catch wrong units, exchanged axes and partial maps, all of which give plausible but wrong
//! tracks.
#![allow(clippy::disallowed_methods, reason = "nothing here runs on a GPU")]

use covfie::MagneticMap;
use detray::builder::{Extent, Geometry, Module, Surface};
use detray::geometry::Frame;

use super::{Error, MagneticField, Segmentation};

/// The fraction of a module's width that its cells must cover. The rest may be an inactive margin.
const MIN_COVERAGE: f64 = 2.0 / 3.0;

/// How many times wider a grid of cells may be than the widest module that uses it. ACTS gives all
/// rings of an endcap one grid, which is 1.75 times as wide as the Open Data Detector's inner ring.
const MAX_OVERSIZE: f64 = 1.8;

/// On at least one module, the grid of cells must end near the module's edges: within this fraction
/// of the module's width, or within one pitch if that is more.
const EDGE_TOLERANCE: f64 = 0.11;

/// The fraction of a field map's length by which a module may reach beyond it, on each axis.
const MAP_TOLERANCE: f64 = 0.02;

/// The strongest field, in tesla, that a map may have at a module. Existing trackers have up to 4 T
/// and planned ones up to 6 T, whereas a 1 T map in kilogauss would read as 10.
const MAX_TESLA_AT_MODULES: f64 = 8.0;

/// The allowed range of a map's strongest value, in tesla. Its upper end also limits a uniform
/// field.
const PEAK_TESLA: std::ops::RangeInclusive<f64> = 0.01..=100.0;

fn length([low, high]: [f64; 2]) -> f64 {
    high - low
}

fn union(a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
    [a[0].min(b[0]), a[1].max(b[1])]
}

/// The empty interval, from which a union of intervals starts.
const EMPTY: [f64; 2] = [f64::INFINITY, f64::NEG_INFINITY];

fn grid_ranges(cells: &Segmentation) -> [[f64; 2]; 2] {
    [0, 1].map(|axis| [cells.min[axis], cells.max[axis]])
}

fn segmentation_error(module: &Module, cells: &Segmentation, cause: &str) -> Error {
    let show = |[[a, b], [c, d]]: [[f64; 2]; 2]| format!("{a:.3} to {b:.3} by {c:.3} to {d:.3}");
    Error::Apparatus(format!(
        "the digitization does not fit module {}: {cause}. The cells span {}, and the module {}. \
         Check the pitch, the order of the axes, and that lengths are in mm",
        module.id(),
        show(grid_ranges(cells)),
        show(module.surface().mask.ranges()),
    ))
}

/// Checks that each segmentation fits the modules that use it. `designs` are the distinct
/// segmentations, and `design_of_module` has an index into them for each module.
pub(crate) fn check_cells(
    geometry: &Geometry,
    designs: &[Segmentation],
    design_of_module: &[u32],
) -> Result<(), Error> {
    // For each design and axis, the widest module and its width.
    let mut widest: Vec<[Option<(&Module, f64)>; 2]> = vec![[None; 2]; designs.len()];
    let (mut first_checked, mut has_fitting_module) = (None, false);
    for (module, &design) in geometry.modules().iter().zip(design_of_module) {
        let (mask, cells) = (&module.surface().mask, &designs[design as usize]);
        if mask.frame() == Frame::Line {
            // A wire's cells are bins of drift distance, which need not follow its outline.
            continue;
        }
        let (outline, grid) = (mask.ranges(), grid_ranges(cells));
        // Whether the grid's length on axis `i` is within 1% of the module's on axis `j`.
        let agree = |i: usize, j: usize| (length(grid[i]) / length(outline[j]) - 1.0).abs() < 0.01;
        if agree(0, 1) && agree(1, 0) && !agree(0, 0) && !agree(1, 1) {
            return Err(segmentation_error(module, cells, "its axes are exchanged"));
        }
        let mut fits = true;
        for axis in (0..2).filter(|&axis| cells.is_measured()[axis]) {
            let (outline, grid) = (outline[axis], grid[axis]);
            // An azimuth may be counted from any angle.
            let is_azimuth =
                matches!((mask.frame(), axis), (Frame::Polar, 1) | (Frame::Cylinder, 0));
            let overlap = [grid[0].max(outline[0]), grid[1].min(outline[1])];
            if length(if is_azimuth { grid } else { overlap }) < MIN_COVERAGE * length(outline) {
                return Err(segmentation_error(
                    module,
                    cells,
                    "it leaves over a third without cells",
                ));
            }
            let slack = (EDGE_TOLERANCE * length(outline)).max(cells.pitch()[axis]);
            fits &= is_azimuth || (0..2).all(|end| (grid[end] - outline[end]).abs() <= slack);
            let widest = &mut widest[design as usize][axis];
            if widest.is_none_or(|(_, width)| width < length(outline)) {
                *widest = Some((module, length(outline)));
            }
        }
        has_fitting_module |= fits;
        first_checked.get_or_insert((module, cells));
    }
    for (cells, widest) in designs.iter().zip(widest) {
        for (axis, widest) in widest.into_iter().enumerate() {
            // The last cell may stick out.
            let span = length(grid_ranges(cells)[axis]) - cells.pitch()[axis];
            if let Some((module, _)) = widest.filter(|(_, width)| span > MAX_OVERSIZE * width) {
                return Err(segmentation_error(
                    module,
                    cells,
                    "it is far larger than any module it is for",
                ));
            }
        }
    }
    match first_checked.filter(|_| !has_fitting_module) {
        Some((module, cells)) => {
            Err(segmentation_error(module, cells, "on no module do the cells end at the edges"))
        }
        None => Ok(()),
    }
}

/// Checks that the box from `min` to `max` contains every module. `bounds` gives a module's
/// bounding box.
fn check_coverage<const N: usize>(
    geometry: &Geometry,
    axes: [&str; N],
    (min, max): ([f64; N], [f64; N]),
    bounds: impl Fn(&Surface) -> [[f64; 2]; N],
) -> Result<(), Error> {
    let map: [_; N] = std::array::from_fn(|axis| [min[axis], max[axis]]);
    let (mut all, mut outside) = ([EMPTY; N], 0);
    for module_box in geometry.modules().iter().map(|module| bounds(module.surface())) {
        let sticks_out = |axis: usize| {
            let reach = (min[axis] - module_box[axis][0]).max(module_box[axis][1] - max[axis]);
            reach > MAP_TOLERANCE * length(map[axis])
        };
        outside += usize::from((0..N).any(sticks_out));
        all = std::array::from_fn(|axis| union(all[axis], module_box[axis]));
    }
    if outside == 0 {
        return Ok(());
    }
    let show = |ranges: [[f64; 2]; N]| {
        let range = |(name, [low, high]): (_, [f64; 2])| format!("{name} {low:.1} to {high:.1}");
        Vec::from_iter(axes.into_iter().zip(ranges).map(range)).join(", ")
    };
    Err(Error::Apparatus(format!(
        "the field map does not cover the detector: {outside} of {} modules reach outside it. The \
         map spans {} mm, and the modules {} mm. Give a map that covers them, with lengths in mm \
         or with their unit in its header; or, for half a map or an octant, --field mirror:FILE",
        geometry.modules().len(),
        show(map),
        show(all),
    )))
}

fn greatest_magnitude<const N: usize>(values: impl IntoIterator<Item = [f64; N]>) -> f64 {
    let squares = values.into_iter().map(|value| value.iter().map(|b| b * b).sum::<f64>());
    squares.fold(0.0, f64::max).sqrt()
}

impl MagneticField {
    /// Checks that the field has a plausible strength, and that a map covers every module of
    /// `geometry`. Reconstructors and simulators do this when they are built.
    ///
    /// # Errors
    ///
    /// [`Error::Field`] if a uniform field is above 100 T. [`Error::Apparatus`] if a module reaches
    /// outside a map, or if the map is above 8 T at a module or has a peak outside 0.01 to 100 T.
    pub fn check(&self, geometry: &Geometry) -> Result<(), Error> {
        let peak = match self.as_map() {
            None if self.at([0.0; 3])[2].abs() <= *PEAK_TESLA.end() => return Ok(()),
            None => return Err(Error::Field("its strength is in tesla, and must be 100 at most")),
            Some(MagneticMap::Rz(grid)) => {
                check_coverage(geometry, ["r", "z"], (grid.min(), grid.max()), |surface| {
                    let extent = Extent::of(surface);
                    [extent.r, extent.z]
                })?;
                greatest_magnitude(grid.values().iter().copied())
            }
            Some(MagneticMap::Xyz(grid)) => {
                check_coverage(geometry, ["x", "y", "z"], (grid.min(), grid.max()), |surface| {
                    let corners = surface.outline().into_iter().map(<[f64; 3]>::from);
                    corners.fold([EMPTY; 3], |all, corner| {
                        [0, 1, 2].map(|axis| union(all[axis], [corner[axis]; 2]))
                    })
                })?;
                greatest_magnitude(grid.values().iter().copied())
            }
        };
        let centres = geometry.modules().iter().map(|module| module.transform().translation);
        let at_modules = greatest_magnitude(centres.map(|centre| self.at(centre.into())));
        let cause = if at_modules > MAX_TESLA_AT_MODULES {
            format!("{at_modules:.1} T at a module, and the limit is {MAX_TESLA_AT_MODULES} T")
        } else if !PEAK_TESLA.contains(&peak) {
            let (least, most) = PEAK_TESLA.into_inner();
            format!("a peak of {peak:.2e} T, which must be from {least} to {most} T")
        } else {
            return Ok(());
        };
        Err(Error::Apparatus(format!(
            "the field map has an implausible strength: {cause}. Give its values in tesla, or name \
             their unit in its header, as in `Bz[kG]`"
        )))
    }
}
