//! The surface grid of a volume, which lists the modules near a segment of a track.

use algebra::{Real, Vector3};

/// The minimum and maximum of each of a grid's three coordinates.
pub(crate) type Ranges<S> = [[S; 2]; 3];

/// A surface grid with equidistant bins in r, φ and z, or in x, y and z. A bin lists every module
/// that overlaps it.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct Grid<S: Real> {
    /// The ranges that contain all the modules. The range of φ starts at −2π, so that an interval
    /// across ±π stays in ascending order.
    pub ranges: Ranges<S>,
    pub bins_per_unit: [S; 3],
    pub padding: [S; 3],
    /// The number of bins on each axis. That of the second axis is a power of two, so that a bit
    /// mask wraps φ.
    pub bins: [u32; 3],
    /// 1 if the coordinates are r, φ and z, and 0 if they are x, y and z.
    pub is_cylindrical: u32,
    /// The index of this grid's first bin among the bins of all grids.
    pub first_bin: u32,
    pub unused: [u32; 3],
}

algebra::pod!(Grid<S: Real> { ranges, bins_per_unit, padding, bins, is_cylindrical, first_bin, unused });

impl<S: Real> Grid<S> {
    /// The bits of a bin entry that hold the module's index. The top three bits are the flags of
    /// `in_previous_bin`.
    pub const MODULE: u32 = Self::in_previous_bin(0) - 1;

    /// Returns the flag of a bin entry whose module is also listed in the previous bin along
    /// `axis`. The flags let a scan over several bins visit each module once.
    #[inline(always)]
    pub const fn in_previous_bin(axis: usize) -> u32 {
        1 << (29 + axis)
    }

    /// Returns the half-open range of the bins that `ranges` covers on each axis. Bins in φ are
    /// counted from −2π, and `bin` wraps them into one turn.
    #[inline(always)]
    pub fn spans(&self, ranges: &Ranges<S>) -> [[u32; 2]; 3] {
        let mut spans = [[0; 2]; 3];
        for axis in 0..3 {
            let (min, scale, bins) =
                (self.ranges[axis][0], self.bins_per_unit[axis], self.bins[axis]);
            let limit = if axis == 1 && self.is_cylindrical == 1 { 2 * bins + 1 } else { bins };
            let first = ((ranges[axis][0] - min) * scale).bin(limit);
            let last = ((ranges[axis][1] - min) * scale).bin(limit);
            spans[axis] = [first, (last + 1).min(first + bins)];
        }
        spans
    }

    /// Returns the index of a bin among the bins of all grids, given its number on each axis.
    #[inline(always)]
    pub fn bin(&self, [first, second, third]: [u32; 3]) -> u32 {
        let second = second & (self.bins[1] - 1);
        self.first_bin + (first * self.bins[1] + second) * self.bins[2] + third
    }

    /// Returns the coordinate ranges within `margin` mm of the straight line from `a` to `b`, or
    /// `None` if they lie outside the grid.
    #[inline(always)]
    pub fn around(&self, a: Vector3<S>, b: Vector3<S>, margin: S) -> Option<Ranges<S>> {
        let mut ranges =
            [between(a.x, b.x, margin), between(a.y, b.y, margin), between(a.z, b.z, margin)];
        if self.is_cylindrical == 1 {
            let chord = b - a;
            let nearest = S::ZERO.greater(-a.dot_xy(chord) / chord.dot_xy(chord)).lesser(S::ONE);
            let farthest = a.dot_xy(a).greater(b.dot_xy(b)).sqrt();
            ranges[0] = between(chord.mul_add(nearest, a).perp(), farthest, margin);
        }
        if are_disjoint(ranges[0], self.ranges[0]) || are_disjoint(ranges[2], self.ranges[2]) {
            return None;
        }
        if self.is_cylindrical == 1 {
            let half_turn = a.cross(b).z.atan2(a.dot_xy(b)) * S::HALF;
            let half = S::PI.lesser(half_turn.abs() + margin / ranges[0][0].greater(S::of(1e-9)));
            let middle = (a.phi() + half_turn).wrapped();
            ranges[1] = [middle - half, middle + half];
        }
        Some(ranges)
    }
}

/// Returns the range between `a` and `b`, widened by `margin` at both ends.
#[inline(always)]
fn between<S: Real>(a: S, b: S, margin: S) -> [S; 2] {
    [a.lesser(b) - margin, a.greater(b) + margin]
}

#[inline(always)]
fn are_disjoint<S: Real>(a: [S; 2], b: [S; 2]) -> bool {
    a[1] < b[0] || a[0] > b[1]
}
