//! The host's side of the chain: what goes in, the tables and the memory plan, the order of
//! launches, and what comes out.

mod backend;
mod budget;
mod calibration;
mod chain;
mod cluster_errors;
mod conditions;
pub mod config;
mod detector;
mod digest;
mod error;
mod event;
mod field;
mod links;
mod lists;
mod measured;
mod mirror;
mod misfit;
mod packing;
mod plan;
mod readout;
mod record;
mod records;
pub mod results;
mod sequence;
mod stereo;
mod unpacking;
mod vertexing;
mod worker;

pub use backend::{COPY_IN, COPY_OUT, Executor, Job, Mode, StageTimes, Stream};
pub use budget::Budget;
pub use calibration::{Calibration, CalibrationEntry, Calibrator};
pub use chain::{Chain, Given, Input, Keep, NavigatorKind, Options, Setup, StepperKind, Until};
pub use conditions::{Conditions, ModuleConditions};
pub use detector::{Detector, Segmentation};
#[doc(hidden)]
pub use digest::EventChecksum;
pub use error::Error;
use event::Events;
pub use event::{CellError, Event, EventBuilder, EventList, EventMemory};
pub use field::MagneticField;
pub use measured::{MeasurementError, MeasurementsBuilder};
pub use plan::{Data, DataSet, MemoryPlan, PerEvent, PerTrack, Placer, PlannedData};
pub use record::{GivenCell, RecordHeader, checksum};
pub use records::{HostMemory, Outputs, pageable_memory};
pub use results::Precise;
pub use sequence::{AnyKernel, Launcher, OwnStage, Stage, run_blocks};
pub use vertexing::{PerigeeTrack, find_primary_vertices};
pub use worker::{Delivery, Worker};
