//! The results of reconstructing an event.
//!
//! A [`Reconstruction`] holds them all. Its accessors return [`Measurement`]s, [`Track`]s,
//! [`PrimaryVertex`]es, [`SecondaryVertex`]es, a [`Decision`] and [`Counts`]. It keeps the kernels'
//! own records, and converts each to `f64` when it is read, which is exact for single precision
//! too.
//!
//! A [`Resident`] gives access to the records where the kernels wrote them, without a copy.

mod analysis;
mod collect;
mod counts;
mod decision;
mod event_records;
mod precision;
mod reconstruction;
mod resident;
mod stage_output;
mod storage;
mod track;
mod vertex;

pub use self::analysis::{EnergyLoss, Extrapolation, SurfaceState, Time};
pub use self::collect::{EventOutputs, OutputKey, OutputPart};
pub use self::counts::{Counts, Work};
pub use self::decision::Decision;
pub use self::precision::{Precise, Precision};
pub use self::reconstruction::Reconstruction;
pub use self::resident::{DeviceArena, Resident, ResidentArray};
pub use self::storage::{HostMemory, Outputs};
pub use self::track::{Hit, Measurement, Track, TrackState};
pub use self::vertex::{PrimaryVertex, SecondaryVertex, TrackWeight};
pub use crate::records::{ColumnType, TableLayout};
pub use crate::records::{ExtrapolationStatus, FitStatus};
