//! The host's side of the chain: what goes in, the tables and the memory plan, the order of
//! launches, and what comes out.

mod backend;
mod calibration;
mod chain;
pub mod config;
mod detector;
mod error;
mod event;
mod field;
mod launch;
mod links;
mod lists;
mod packing;
mod plan;
mod records;
pub mod results;
mod worker;

pub use backend::{Executor, Job, Mode, Stage, StageTimes, Stream};
pub use calibration::{Calibration, CalibrationEntry, Calibrator};
pub use chain::{Chain, Given, Options, StepperKind, Until};
pub use detector::{Detector, Segmentation};
pub use error::Error;
use event::Events;
pub use event::{CellError, CellMemory, Event, EventBuilder, EventList};
pub use field::MagneticField;
pub use records::{HostMemory, Outputs};
pub use results::Precise;
pub use worker::Worker;
