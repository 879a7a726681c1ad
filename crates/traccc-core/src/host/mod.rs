//! The host's side of the chain: what goes in, the tables and the memory plan, the order of
//! launches, and what comes out.

mod backend;
mod calibration;
mod chain;
mod conditions;
pub mod config;
mod detector;
mod error;
mod event;
mod field;
mod launch;
mod links;
mod lists;
mod measured;
mod packing;
mod plan;
mod readout;
mod records;
pub mod results;
mod stereo;
mod worker;

pub use backend::{Executor, Job, Mode, Stage, StageTimes, Stream};
pub use calibration::{Calibration, CalibrationEntry, Calibrator};
pub use chain::{Chain, Given, Input, NavigatorKind, Options, Setup, StepperKind, Until};
pub use conditions::{Conditions, ModuleConditions};
pub use detector::{Detector, Segmentation};
pub use error::Error;
use event::Events;
pub use event::{CellError, CellMemory, Event, EventBuilder, EventList};
pub use field::MagneticField;
pub use measured::{MeasurementError, MeasurementsBuilder};
pub use records::{HostMemory, Outputs};
pub use results::Precise;
pub use worker::Worker;
