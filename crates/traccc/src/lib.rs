//! A charged-particle tracker: detector cells go in, and fitted tracks come out, with the same bits
//! on an NVIDIA GPU and on a CPU.
//!
//! ```
//! use traccc::{Reconstructor, io};
//!
//! let detector = io::DetectorFiles::trackml().read()?;
//! let reconstructor = Reconstructor::builder(&detector).build()?;
//! let event = io::read_cells(&io::sample(), &detector)?;
//!
//! let result = reconstructor.reconstruct(&event)?;
//! let hard = result.tracks().filter(|track| track.pt() > 1.0).count();
//! assert!(hard > 500);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A framework that has its cells in memory makes an [`Event`] with [`Event::builder`].

mod builder;
mod engine;
mod reconstructor;

pub use algebra::Simd;
pub use builder::{Backend, ReconstructorBuilder};
pub use reconstructor::Reconstructor;
pub use traccc_core::host::config::{self, Config};
pub use traccc_core::host::results::{
    Counts, FitStatus, Hit, Measurement, Precision, Reconstruction, Track, TrackState,
};
pub use traccc_core::host::{
    Calibration, CalibrationEntry, Calibrator, CellError, Conditions, Detector, Error, Event,
    EventBuilder, Given, Input, MagneticField, MeasurementError, MeasurementsBuilder,
    ModuleConditions, NavigatorKind, Segmentation, Stage, StageTimes, StepperKind, Until,
};
pub use traccc_io as io;
pub use traccc_io::config::Preset;
pub use {algebra, detray};
