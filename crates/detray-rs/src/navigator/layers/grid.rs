//! The surface grid of a layer, which lists the modules near a point.

use algebra::{Integer, Scalar};

/// An axis of equidistant bins.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Axis<S: Scalar> {
    pub min: S,
    pub max: S,
    pub bins_per_unit: S,
}

algebra::pod!(Axis<S: Scalar> { min, max, bins_per_unit });

/// The surface grid of one layer. Its rows are bins in z for a barrel and in r for a disc, and its
/// columns are bins in φ. A bin lists every module that overlaps it.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct Grid<S: Scalar> {
    /// The range that the layer's modules occupy across the layer, in mm: r for a barrel, and z for
    /// a disc.
    pub depth: [S; 2],
    /// The axis of the rows, which runs along the layer: z for a barrel, and r for a disc.
    pub along: Axis<S>,
    pub columns_per_radian: S,
    pub padding: [S; 2],
    /// 1 for a barrel, 0 for a disc.
    pub is_barrel: S::Integer,
    pub rows: S::Integer,
    /// The number of columns. It is a power of two, so that a bit mask wraps φ.
    pub columns: S::Integer,
    /// The index of this grid's first bin among the bins of all grids.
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
    /// The flag of a bin entry whose module is also listed in the previous row. An entry is a
    /// module's index plus flags. The flags let a scan over several bins visit each module once.
    pub const IN_PREVIOUS_ROW: u32 = 1 << 31;
    /// The flag of a bin entry whose module is also listed in the previous column.
    pub const IN_PREVIOUS_COLUMN: u32 = 1 << 30;
    /// The bits of a bin entry that hold the module's index.
    pub const MODULE: u32 = Self::IN_PREVIOUS_COLUMN - 1;

    /// Returns the row of the coordinate `along`. A coordinate outside the grid gives the nearest
    /// row.
    #[inline(always)]
    pub fn row(&self, along: S) -> S::Integer {
        ((along - self.along.min) * self.along.bins_per_unit).bin(self.rows)
    }

    /// Returns the first column of the range `phi ± half_width`, and the number of columns in that
    /// range. Columns are counted from φ = −2π, and `bin` wraps them into one turn.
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

    /// Returns the index of a bin among the bins of all grids. `column` is wrapped into one turn.
    #[inline(always)]
    pub fn bin(&self, row: S::Integer, column: S::Integer) -> S::Integer {
        self.first_bin + row * self.columns + (column & (self.columns - 1))
    }
}
