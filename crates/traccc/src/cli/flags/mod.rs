//! The flags that several commands share.

mod apparatus;
mod setup;
mod shard;
mod table;
mod targets;

pub use apparatus::{ApparatusArgs, DetectorArgs, recorded_field};
pub use setup::{ChainArgs, PreparedRun, start_reconstructor};
pub use shard::Shard;
pub use table::{integer_up_to, preset_parser};
pub use targets::{TargetParticleArgs, non_negative};
