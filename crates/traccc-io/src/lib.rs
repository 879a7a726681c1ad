//! The files that the traccc tracker reads and writes. `docs/formats.md` describes each.

mod calibration;
mod cells;
mod conditions;
pub mod config;
mod detector;
mod digitization;
mod error;
mod events;
mod field;
mod hit_lists;
mod material;
mod measurements;
mod output;
mod raw;
mod results;
mod source;
mod surfaces;
pub mod table;
mod vertices;

pub use calibration::{read_calibration, write_calibration};
pub use cells::{read_cells, sample, write_cells};
pub use conditions::read_conditions;
pub use detector::DetectorFiles;
pub use error::Error;
pub use events::{EventFile, event_file_name, find_events, list_events};
pub use field::{read_field, write_field};
pub use hit_lists::{find_measurement, read_hit_lists};
pub use measurements::{keyed_variance, read_measurements};
pub use output::write_whole;
pub use raw::{RawFile, RawWriter, is_raw};
pub use results::{write_measurements, write_seeds, write_spacepoints};
pub use results::{write_track_hits, write_track_params, write_track_states};
pub use source::Source;
pub use vertices::{write_secondary_vertices, write_track_weights, write_vertices};
