//! Describes the tables of results that a stage defines itself, such as a stage that the user has
//! added.

use bytemuck::Pod;

/// The type of a column in a [`TableLayout`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ColumnType {
    /// The column holds `f32` values.
    F32,
    /// The column holds `u32` values.
    U32,
}

/// Describes a table that a stage writes, with a row for each track.
#[derive(Debug, PartialEq, Eq)]
pub struct TableLayout {
    /// The table's name. Its files are called `eventNNNNNNNNN-NAME.csv`.
    pub name: &'static str,
    /// The name and the type of each field of a row, in the order of the row's `#[repr(C)]` struct.
    pub columns: &'static [(&'static str, ColumnType)],
}

/// A row of a `TrackTable`: a `#[repr(C)]` struct whose fields are all `f32` or `u32`.
pub trait TableRow: Pod {
    /// The name of the table, and the name and type of each field.
    const LAYOUT: &'static TableLayout;
}
