//! The host's side of the chain: what goes in, the tables and the memory plan, the order of
//! launches, and what comes out.

mod backend;
mod chain;
pub mod config;
mod detector;
mod error;
mod event;
mod field;
mod launch;
mod links;
mod plan;
pub mod results;
mod worker;

pub use backend::{Executor, Job, Stage, StageTimes, Stream};
pub use chain::{Chain, Options, StepperKind, Until};
pub use detector::{Detector, Segmentation};
pub use error::Error;
pub use event::{CellError, Event, EventBuilder};
pub use field::MagneticField;
pub use results::Precise;
pub use worker::Worker;
