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
//! A framework that has its cells in memory makes an [`Event`] with [`Event::builder`], and its threads
//! [`submit`](Reconstructor::submit) those to one [`Reconstructor`]. Logs go to `tracing`.
//!
//! | feature | brings |
//! | --- | --- |
//! | `io` | files, presets and the built-in detector |
//! | `parquet` | that format too. It needs a C compiler |
//! | `cli`, a default | those, and the `traccc` program |
//! | `cuda`, a default | the back end for NVIDIA GPUs |

#[cfg(feature = "io")]
mod adaptive;
mod builder;
mod crew;
mod devices;
mod engine;
mod fork;
mod in_order;
mod pace;
mod queue;
mod reconstructor;
#[cfg(feature = "io")]
#[doc(hidden)]
pub mod settings;
mod threads;
mod ticket;
mod timing;

/// What a stage of your own is made of. Its kernels are written against `traccc_core`, which is `no_std`.
pub mod sequence {
    pub use detray::geometry::SurfacesView;
    pub use traccc_core::ambiguity::ResolvedTracks;
    pub use traccc_core::batch::Batch;
    pub use traccc_core::candidates::Candidates;
    pub use traccc_core::clustering::Measurements;
    pub use traccc_core::fitting::{PerTrack, TrackTable, Tracks};
    pub use traccc_core::runtime::{
        Const, Constant, Constants, Data, DataSet, DeviceCode, Launcher, PerEvent, Placer, Stage,
    };
    pub use traccc_core::selections::FiredLines;
    pub use traccc_core::vertexing::{PrimaryVertices, SecondaryVertices};
    pub use traccc_model::field::AnyField;
    pub use traccc_model::records::TableRow;
    pub use traccc_model::records::{
        Hit as HitRecord, PrimaryVertexRecord as PrimaryRecord, Track as TrackRecord,
    };
    pub use traccc_model::results::{ColumnType, Precise, TableLayout};
}

#[cfg(feature = "io")]
#[doc(hidden)]
pub use adaptive::{AdaptiveReconstructor, Record, SetupError};
pub use algebra::Simd;
pub use builder::{Backend, ReconstructorBuilder, Step};
pub use devices::gpu_count;
#[doc(hidden)]
pub use devices::open_gpu;
pub use reconstructor::Reconstructor;
pub use ticket::{Full, Ticket};
pub use traccc_core::runtime::{MemoryPlan, PlannedData, StageTimes};
pub use traccc_core::vertexing::{PerigeeTrack, find_primary_vertices};
#[cfg(feature = "io")]
pub use traccc_io as io;
#[cfg(feature = "io")]
pub use traccc_io::config::Preset;
pub use traccc_model::config::{self, Config};
pub use traccc_model::results::{
    Counts, Decision, FitStatus, Hit, Measurement, Precision, PrimaryVertex, Reconstruction,
    Resident, ResidentArray, SecondaryVertex, Track, TrackState, TrackWeight,
};
pub use traccc_model::{
    Calibration, CalibrationEntry, Calibrator, CellError, Conditions, Detector, Error, Event,
    EventBuilder, EventMemory, Given, GivenCell, Input, Keep, MagneticField, MeasurementError,
    MeasurementsBuilder, ModuleConditions, NavigatorKind, Segmentation, StepperKind, Until,
};
pub use {algebra, detray};
