//! Finding the modules of a volume near a piece of a track.

use algebra::{Real, Vector3};

/// The least and the greatest of each of a grid's coordinates.
pub(crate) type Ranges<S> = [[S; 2]; 3];

/// Equal bins in r, φ and z, or in x, y and z. A bin lists every module that reaches into it.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct Grid<S: Real> {
    /// Holds all its modules. That of φ is from −2π, so that a range across ±π is still in order.
    pub ranges: Ranges<S>,
    pub bins_per_unit: [S; 3],
    pub padding: [S; 3],
    /// The second is a power of two, so that a mask wraps φ.
    pub bins: [u32; 3],
    pub is_round: u32,
    pub first_bin: u32,
    pub unused: [u32; 3],
}

algebra::pod!(Grid<S: Real> { ranges, bins_per_unit, padding, bins, is_round, first_bin, unused });

impl<S: Real> Grid<S> {
    /// The bits of an entry that are its module.
    pub const MODULE: u32 = Self::in_previous_bin(0) - 1;

    /// Marks an entry whose module is in the bin before too, along `axis`.
    #[inline(always)]
    pub const fn in_previous_bin(axis: usize) -> u32 {
        1 << (29 + axis)
    }

    /// The first bin of `ranges` on each axis, not yet wrapped, and the one after the last.
    #[inline(always)]
    pub fn spans(&self, ranges: &Ranges<S>) -> [[u32; 2]; 3] {
        let mut spans = [[0; 2]; 3];
        for axis in 0..3 {
            let (min, scale, bins) =
                (self.ranges[axis][0], self.bins_per_unit[axis], self.bins[axis]);
            let room = if axis == 1 && self.is_round == 1 { 2 * bins + 1 } else { bins };
            let first = ((ranges[axis][0] - min) * scale).bin(room);
            let last = ((ranges[axis][1] - min) * scale).bin(room);
            spans[axis] = [first, (last + 1).min(first + bins)];
        }
        spans
    }

    #[inline(always)]
    pub fn bin(&self, [first, second, third]: [u32; 3]) -> u32 {
        let second = second & (self.bins[1] - 1);
        self.first_bin + (first * self.bins[1] + second) * self.bins[2] + third
    }

    /// The ranges within `margin` of the straight line from `a` to `b`, unless no module is there.
    #[inline(always)]
    pub fn around(&self, a: Vector3<S>, b: Vector3<S>, margin: S) -> Option<Ranges<S>> {
        let mut ranges =
            [between(a.x, b.x, margin), between(a.y, b.y, margin), between(a.z, b.z, margin)];
        if self.is_round == 1 {
            let chord = b - a;
            let nearest = S::ZERO.greater(-a.dot_xy(chord) / chord.dot_xy(chord)).lesser(S::ONE);
            let farthest = a.dot_xy(a).greater(b.dot_xy(b)).sqrt();
            ranges[0] = between(chord.mul_add(nearest, a).perp(), farthest, margin);
        }
        if are_apart(ranges[0], self.ranges[0]) || are_apart(ranges[2], self.ranges[2]) {
            return None;
        }
        if self.is_round == 1 {
            let half_turn = a.cross(b).z.atan2(a.dot_xy(b)) * S::HALF;
            let half = S::PI.lesser(half_turn.abs() + margin / ranges[0][0].greater(S::of(1e-9)));
            let middle = (a.phi() + half_turn).wrapped();
            ranges[1] = [middle - half, middle + half];
        }
        Some(ranges)
    }
}

#[inline(always)]
fn between<S: Real>(a: S, b: S, margin: S) -> [S; 2] {
    [a.lesser(b) - margin, a.greater(b) + margin]
}

#[inline(always)]
fn are_apart<S: Real>(a: [S; 2], b: [S; 2]) -> bool {
    a[1] < b[0] || a[0] > b[1]
}
