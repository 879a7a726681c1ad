//! The flags that several commands share.

mod apparatus;
mod setup;
mod shard;
mod table;
mod targets;

pub use apparatus::{ApparatusArgs, DetectorArgs, recorded_field};
pub use setup::{Prepared, Setup, start};
pub use shard::Shard;
pub use table::{preset_parser, up_to};
pub use targets::{Targets, non_negative};
