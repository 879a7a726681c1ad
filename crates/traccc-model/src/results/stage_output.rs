//! The results of further stages.

use std::any::TypeId;

use bytemuck::Pod;

use super::storage::Records;
use super::{AnyRaw, OutputKey, Reconstruction, with_raw};
use crate::records::TableLayout;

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

    /// Returns the layout of each table that a stage has written as a `TrackTable`.
    pub fn stage_tables(&self) -> impl Iterator<Item = &'static TableLayout> {
        with_raw!(self, |raw| &raw.of_stages).iter().filter_map(|output| match output.key {
            OutputKey::PerTrack(_, table) => table,
            _ => None,
        })
    }

    /// Returns the fields of the table with this `layout` row by row, each as the bits of its value.
    pub fn table_words(&self, layout: &TableLayout) -> Option<Vec<u32>> {
        self.stage_output(|key| matches!(key, OutputKey::PerTrack(_, Some(own)) if own == layout))
    }
}
