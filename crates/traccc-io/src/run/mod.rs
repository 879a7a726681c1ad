//! The record of a run in a folder of results: `run.json`, its journals, and the checksums in them.
//! A *journal* is the file to which a run under way appends a line for each finished event.
//! `docs/results.md` describes the formats.

mod digest;
mod folder;
mod record;
mod tables;

pub use digest::Digest;
pub use folder::ResultsFolder;
pub use record::{
    Decision, Entry, FORMAT_VERSION, Header, JournalReader, Layout, LineRate, RECORD, Rates,
    Record, Shards,
};
pub(crate) use tables::{RecordedRows, is_run_table_header, recorded_tables};
pub use traccc_model::{ReferencePlane, TrackLayout};
