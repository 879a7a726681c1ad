//! The files that the traccc tracker reads and writes. `docs/formats.md` describes each.

mod apparatus;
mod calibration;
mod cells;
mod compression;
mod conditions;
pub mod config;
mod detector;
mod digitization;
mod error;
mod event_files;
mod event_source;
mod field;
mod foreign;
mod hit_lists;
mod hits;
mod kaggle;
mod limits;
mod material;
mod measurements;
mod nearest;
mod occupancy;
#[doc(hidden)]
pub mod output;
#[cfg(feature = "parquet")]
mod parquet;
mod raw;
mod results;
pub mod run;
mod solenoid;
mod source;
mod surfaces;
#[doc(hidden)]
pub mod table;

pub use apparatus::{Apparatus, ApparatusOptions, ApparatusRecord, Needs, sha256};
pub use calibration::{read_calibration, write_calibration};
pub use cells::{read_cells, sample, write_cells};
pub use conditions::read_conditions;
pub use detector::DetectorFiles;
pub use error::Error;
pub use event_files::{EventFile, event_file_name, find_events, list_events, parse_name};
pub use event_source::{EventAllocator, EventKind, EventSource};
pub use field::{named_field, read_field, write_field};
#[doc(hidden)]
pub use hit_lists::MeasurementIndex;
pub use hit_lists::{read_dropped_outliers, read_hit_lists};
pub use hits::read_hits;
pub use kaggle::Submission;
pub use limits::check_lines;
pub use measurements::{keyed_variance, read_measurements};
#[doc(hidden)]
pub use nearest::HitIndex;
#[doc(inline)]
pub use output::{write_new, write_whole};
#[cfg(feature = "parquet")]
pub use parquet::ColliderMlHits;
pub use raw::{RawFile, RawWriter, is_raw, is_raw_file};
pub use results::{Column, Format, ResultTable};
pub use solenoid::solenoid;
pub use source::Source;
