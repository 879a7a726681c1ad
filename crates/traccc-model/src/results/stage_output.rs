//! The results of stages that the user has added.

use std::any::TypeId;

use bytemuck::Pod;

use super::event_records::{AnyEventRecords, with_records};
use super::storage::Records;
use super::{OutputKey, Reconstruction};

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

/// An event's part of an array that a user's stage has written.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct StageOutput {
    pub key: OutputKey,
    pub bytes: Records<u8>,
}

impl Reconstruction {
    fn stage_output<T: Pod>(&self, is_wanted: impl Fn(OutputKey) -> bool) -> Option<Vec<T>> {
        let outputs = with_records!(self, |arrays| &arrays.stage_outputs);
        let bytes = &outputs.iter().find(|output| is_wanted(output.key))?.bytes;
        Some(bytes.chunks_exact(size_of::<T>().max(1)).map(bytemuck::pod_read_unaligned).collect())
    }

    /// Returns what a stage of your own has written to a `PerTrack<T>` or a `TrackTable<T>`, in the order
    /// of the tracks. It is `None` if no such array was returned.
    pub fn per_track<T: Pod>(&self) -> Option<Vec<T>> {
        self.stage_output(
            |key| matches!(key, OutputKey::PerTrack(id, _) if id == TypeId::of::<T>()),
        )
    }

    /// Returns what a stage of your own has written to a `PerEvent<T>`, or `None` if no such value was
    /// returned.
    pub fn per_event<T: Pod>(&self) -> Option<T> {
        self.stage_output(|key| key == OutputKey::PerEvent(TypeId::of::<T>()))?.pop()
    }

    /// Returns the fields of the table with this `layout` row by row, each as the bits of its value. It is
    /// `None` if no such table was returned.
    pub fn table_words(&self, layout: &TableLayout) -> Option<Vec<u32>> {
        self.stage_output(|key| matches!(key, OutputKey::PerTrack(_, Some(own)) if own == layout))
    }
}
