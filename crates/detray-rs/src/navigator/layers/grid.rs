//! Finding the modules of a layer near a point.

use algebra::{Integer, Scalar};

/// Equal bins along one coordinate.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Axis<S: Scalar> {
    pub min: S,
    pub max: S,
    pub bins_per_unit: S,
}

algebra::pod!(Axis<S: Scalar> { min, max, bins_per_unit });

/// Rows along a layer (z in a barrel, r on a disc) by columns in φ. A bin lists every module that
/// reaches into it.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct Grid<S: Scalar> {
    /// The range across the layer (r in a barrel, z on a disc) that holds all its modules.
    pub depth: [S; 2],
    pub along: Axis<S>,
    pub columns_per_radian: S,
    pub padding: [S; 2],
    /// 1 for a barrel, 0 for a disc.
    pub is_barrel: S::Integer,
    pub rows: S::Integer,
    /// A power of two, so that a mask wraps φ.
    pub columns: S::Integer,
    pub first_bin: S::Integer,
}

algebra::pod!(Grid<S: Scalar> {
    depth, along, columns_per_radian, padding, is_barrel, rows, columns, first_bin
});
algebra::wide!(Axis<S: Scalar> { min, max, bins_per_unit });
algebra::wide!(Grid<S: Scalar> {
    depth, along, columns_per_radian, padding, is_barrel, rows, columns, first_bin
});

impl<S: Scalar> Grid<S> {
    /// Marks an entry whose module is in the row before too.
    pub const IN_PREVIOUS_ROW: u32 = 1 << 31;
    /// Marks an entry whose module is in the column before too.
    pub const IN_PREVIOUS_COLUMN: u32 = 1 << 30;
    /// The bits of an entry that are its module.
    pub const MODULE: u32 = Self::IN_PREVIOUS_COLUMN - 1;

    #[inline(always)]
    pub fn row(&self, along: S) -> S::Integer {
        ((along - self.along.min) * self.along.bins_per_unit).bin(self.rows)
    }

    /// The first column of `phi ± half_width`, not yet wrapped, and the number of columns.
    #[inline(always)]
    pub fn columns_around(&self, phi: S, half_width: S) -> (S::Integer, S::Integer) {
        let half_width = S::PI.lesser(half_width);
        let centre = phi + S::TWO * S::PI;
        let first =
            ((centre - half_width) * self.columns_per_radian).bin(self.columns + self.columns + 1);
        let last =
            ((centre + half_width) * self.columns_per_radian).bin(self.columns + self.columns + 1);
        (first, (last.greater(first) - first + 1).lesser(self.columns))
    }

    #[inline(always)]
    pub fn bin(&self, row: S::Integer, column: S::Integer) -> S::Integer {
        self.first_bin + row * self.columns + (column & (self.columns - 1))
    }
}
