//! The results of stages that the user has added.

use std::any::TypeId;

use bytemuck::Pod;

use super::event_records::{AnyEventRecords, with_records};
use super::storage::Records;
use super::{OutputKey, Reconstruction};
use crate::records::TableLayout;

/// An event's part of an array that a user's stage has written.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct StageOutput {
    pub key: OutputKey,
    pub bytes: Records<u8>,
}

impl Reconstruction {
    /// Returns the values of the first stage output whose key satisfies `is_wanted`.
    fn stage_output<T: Pod>(&self, is_wanted: impl Fn(OutputKey) -> bool) -> Option<Vec<T>> {
        let outputs = with_records!(self, |arrays| &arrays.stage_outputs);
        let bytes = &outputs.iter().find(|output| is_wanted(output.key))?.bytes;
        Some(bytes.chunks_exact(size_of::<T>().max(1)).map(bytemuck::pod_read_unaligned).collect())
    }

    /// Returns what a stage of your own has written to a `PerTrack<T>` or a `TrackTable<T>`, in the
    /// order of the tracks. It is `None` if no such array was returned.
    pub fn per_track<T: Pod>(&self) -> Option<Vec<T>> {
        self.stage_output(
            |key| matches!(key, OutputKey::PerTrack(id, _) if id == TypeId::of::<T>()),
        )
    }

    /// Returns what a stage of your own has written to a `PerEvent<T>`, or `None` if no such value
    /// was returned.
    pub fn per_event<T: Pod>(&self) -> Option<T> {
        self.stage_output(|key| key == OutputKey::PerEvent(TypeId::of::<T>()))?.pop()
    }

    /// Returns the layout of each table that a stage has written as a `TrackTable`.
    pub fn stage_tables(&self) -> impl Iterator<Item = &'static TableLayout> {
        with_records!(self, |arrays| &arrays.stage_outputs).iter().filter_map(|output| match output
            .key
        {
            OutputKey::PerTrack(_, table) => table,
            _ => None,
        })
    }

    /// Returns the fields of the table with this `layout` row by row, each as the bits of its
    /// value. It is `None` if no such table was returned.
    pub fn table_words(&self, layout: &TableLayout) -> Option<Vec<u32>> {
        self.stage_output(|key| matches!(key, OutputKey::PerTrack(_, Some(own)) if own == layout))
    }
}
