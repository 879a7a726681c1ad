//! The files that the traccc tracker reads and writes. Users of the `traccc` crate see this crate
//! as `traccc::io`, and `docs/formats.md` describes each format.
//!
//! | to | use |
//! | --- | --- |
//! | read a detector with its material, conditions and field | [`ApparatusOptions`], or [`DetectorFiles`] for the detector alone |
//! | read the events of a folder, a table, a raw file or a ColliderML file | [`EventSource`] |
//! | read one table | [`read_cells`], [`read_measurements`], [`read_hits`] |
//! | read or write a magnetic field | [`named_field`], [`read_field`], [`write_field`] |
//! | choose or change the settings | [`config`] |
//! | write events compactly | [`RawWriter`] |
//! | write results | [`ResultTable`] |
//! | read a folder of results | [`run::ResultsFolder`] |
//!
//! A [`Source`] is a file to read, which may be compressed. Tables may be delimited text or, with
//! the feature `parquet`, Parquet. An [`Error`] names the file, and the line or the row if it can.
//! Units are mm, GeV, e, rad and tesla.
//!
//! ```
//! use traccc_io::{DetectorFiles, EventSource};
//!
//! let detector = DetectorFiles::trackml().read()?;
//! let event = EventSource::sample(&detector).read(0)?;
//! assert!(event.cell_count() > 100_000);
//! # Ok::<(), traccc_io::Error>(())
//! ```

mod acts_json;
mod apparatus;
mod calibration;
mod cells;
mod compression;
mod conditions;
mod conditions_json;
pub mod config;
mod detector;
mod digitization;
mod error;
mod event_files;
mod event_source;
mod event_tables;
mod field;
mod foreign_formats;
mod hierarchy;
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
mod regions;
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
pub use conditions::{read_conditions, write_conditions};
pub use detector::DetectorFiles;
pub use error::Error;
pub use event_files::{EventFile, event_file_name, find_events, list_events, parse_name};
pub use event_source::{EventAllocator, EventKind, EventSource};
pub use event_tables::{find_event_tables, list_event_tables};
#[doc(hidden)]
pub use event_tables::{has_event_column, parse_run_table_name};
pub use field::{named_field, read_field, write_field};
#[doc(hidden)]
pub use hit_lists::MeasurementIndex;
pub use hit_lists::{read_earlier_fits, read_hit_lists};
pub use hits::read_hits;
pub use kaggle::Submission;
pub use limits::check_lines;
pub use material::write_material;
pub use measurements::{keyed_variance, read_measurements};
#[doc(hidden)]
pub use nearest::HitIndex;
#[doc(inline)]
pub use output::{write_new, write_whole};
#[cfg(feature = "parquet")]
pub use parquet::ColliderMlHits;
pub use raw::{RawFile, RawWriter, is_raw, is_raw_file};
pub use regions::RegionTable;
pub use results::{Column, Format, ResultTable};
#[doc(hidden)]
pub use results::{EventRows, RunTable};
pub use solenoid::solenoid;
pub use source::Source;
