//! The flags that several commands share.

mod apparatus;
mod choices;
mod setup;
mod shard;
mod targets;

pub use apparatus::{Apparatus, DetectorArgs, recorded_field};
pub use choices::{Format, Preset, up_to};
pub use setup::{Prepared, Setup, start};
pub use shard::Shard;
pub use targets::{Targets, limit};
