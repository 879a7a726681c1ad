//! Construction of the surface grid of a volume.

use std::f64::consts::{PI, TAU};

use algebra::{Real, Scalar};

use crate::builder::extent::{phi_range, range_of};
use crate::builder::{Extent, Geometry, Surface, VolumeKind};
use crate::geometry::Frame;
use crate::navigator::portals::{Grid, Ranges};

/// The number of bins across a typical module.
const BINS_PER_MODULE: f64 = 2.0;
/// The maximum ratio of a grid's total number of bins to its number of modules.
const MAX_BINS_PER_MODULE: usize = 64;
/// The margin in mm that is added to every range to cover rounding in single precision.
const ROUNDING_MARGIN: f64 = 0.01;
/// The extra margin of a curved surface, as a fraction of its size. Its outline consists of chords,
/// which lie slightly inside the true edge.
const CHORD_MARGIN: f64 = 2e-3;

/// Returns the ranges of the grid's coordinates that `surface` can cover if it moves by up to
/// `envelope` mm, and the lengths of those ranges in mm. The coordinates are r, φ and z if
/// `is_cylindrical`, and otherwise x, y and z.
fn footprint(surface: &Surface, is_cylindrical: bool, envelope: f64) -> (Ranges<f64>, [f64; 3]) {
    let corners = surface.outline();
    let mut ranges = [
        range_of(corners.iter().map(|corner| corner.x)),
        range_of(corners.iter().map(|corner| corner.y)),
        range_of(corners.iter().map(|corner| corner.z)),
    ];
    let size = ranges.iter().map(|[low, high]| high - low).fold(0.0, Scalar::greater);
    let is_curved = matches!(surface.mask.frame(), Frame::Polar | Frame::Cylinder);
    let margin = envelope + ROUNDING_MARGIN + if is_curved { CHORD_MARGIN * size } else { 0.0 };
    if is_cylindrical {
        ranges[0] = Extent::of(surface).r;
    }
    ranges = ranges.map(|[low, high]| [low - margin, high + margin]);
    let mut lengths = ranges.map(|[low, high]| high - low);
    if is_cylindrical {
        let (middle, half) = phi_range(&corners);
        let half = PI.lesser(half + margin / ranges[0][0].greater(1e-9));
        (ranges[1], lengths[1]) = ([middle - half, middle + half], 2.0 * half * ranges[0][1]);
    }
    (ranges, lengths)
}

/// Builds the surface grid of `modules`, and appends its bins to `bins`. Returns the grid, and the
/// maximum length in mm of a track segment for one lookup in the grid, which is twice the longest
/// dimension of an average module.
pub(super) fn grid<S: Real>(
    geometry: &Geometry,
    kind: VolumeKind,
    modules: &[u32],
    bins: &mut Vec<Vec<u32>>,
) -> (Grid<S>, f64) {
    let is_cylindrical = kind == VolumeKind::Cylinder;
    let surfaces = modules.iter().map(|&module| geometry.modules()[module as usize].surface());
    let (footprints, lengths): (Vec<_>, Vec<_>) = surfaces
        .map(|surface| footprint(surface, is_cylindrical, geometry.alignment_envelope))
        .unzip();
    let mean = |sum: f64| sum / modules.len() as f64;
    let lengths = [0, 1, 2].map(|axis| mean(lengths.iter().map(|module| module[axis]).sum()));
    let mut sorted = lengths;
    sorted.sort_by(f64::total_cmp);

    let mut ranges =
        [0, 1, 2].map(|axis| range_of(footprints.iter().flat_map(|module| module[axis])));
    let mut spans = ranges.map(|[low, high]| high - low);
    if is_cylindrical {
        (ranges[1], spans[1]) = ([-TAU, TAU], TAU);
    }
    let mut counts = [0, 1, 2].map(|axis| {
        let typical = mean(footprints.iter().map(|module| module[axis][1] - module[axis][0]).sum());
        // Bins along a flat module's normal are no finer than those in its plane. No axis gets more
        // than 1024 bins.
        let typical = typical * 1f64.greater(sorted[1] / lengths[axis]);
        1f64.greater(BINS_PER_MODULE * spans[axis] / typical).lesser(1024.0) as u32
    });
    counts[1] = counts[1].next_power_of_two();
    let total = |counts: [u32; 3]| counts.iter().map(|&count| count as usize).product::<usize>();
    while total(counts) > MAX_BINS_PER_MODULE * modules.len() {
        counts = counts.map(|count| count.div_ceil(2));
    }
    let grid = Grid {
        ranges: ranges.map(|range| range.map(S::of)),
        bins_per_unit: [0, 1, 2].map(|axis| S::of(f64::from(counts[axis]) / spans[axis])),
        padding: [S::ZERO; 3],
        bins: counts,
        is_cylindrical: is_cylindrical.into(),
        first_bin: bins.len() as u32,
        unused: [0; 3],
    };

    bins.resize(bins.len() + total(counts), Vec::new());
    for (module, footprint) in modules.iter().zip(footprints) {
        let spans = grid.spans(&footprint.map(|range| range.map(S::of)));
        let [first, second, third] = spans.map(|[from, to]| from..to);
        for (i, j) in first.flat_map(|i| second.clone().map(move |j| (i, j))) {
            for bin in third.clone().map(|k| [i, j, k]) {
                let later = (0..3).filter(|&axis| bin[axis] > spans[axis][0]);
                let flags: u32 = later.map(Grid::<S>::in_previous_bin).sum();
                bins[grid.bin(bin) as usize].push(module | flags);
            }
        }
    }
    (grid, 2.0 * sorted[2])
}
