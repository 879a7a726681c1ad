//! The results of further stages.

use std::any::TypeId;

use bytemuck::Pod;

use super::storage::Records;
use super::{AnyRaw, OutputKey, Reconstruction, with_raw};

/// The type of a column in a [`TableLayout`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ColumnType {
    /// An `f32`.
    F32,
    /// A `u32`.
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

/// An event's part of an array that a further stage has written.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct StageOutput {
    pub key: OutputKey,
    pub bytes: Records<u8>,
}

impl Reconstruction {
    fn stage_output<T: Pod>(&self, is_wanted: impl Fn(OutputKey) -> bool) -> Option<Vec<T>> {
        let outputs = with_raw!(self, |raw| &raw.of_stages);
        let bytes = &outputs.iter().find(|output| is_wanted(output.key))?.bytes;
        Some(bytes.chunks_exact(size_of::<T>().max(1)).map(bytemuck::pod_read_unaligned).collect())
    }

    /// Returns what a stage of your own has written to a `PerTrack<T>` or a `TrackTable<T>`, in the order
    /// of the tracks.
    pub fn per_track<T: Pod>(&self) -> Option<Vec<T>> {
        self.stage_output(
            |key| matches!(key, OutputKey::PerTrack(id, _) if id == TypeId::of::<T>()),
        )
    }

    /// Returns what a stage of your own has written to a `PerEvent<T>`.
    pub fn per_event<T: Pod>(&self) -> Option<T> {
        self.stage_output(|key| key == OutputKey::PerEvent(TypeId::of::<T>()))?.pop()
    }

    /// Returns the fields of the table with this `layout` row by row, each as the bits of its value.
    pub fn table_words(&self, layout: &TableLayout) -> Option<Vec<u32>> {
        self.stage_output(|key| matches!(key, OutputKey::PerTrack(_, Some(own)) if own == layout))
    }
}
