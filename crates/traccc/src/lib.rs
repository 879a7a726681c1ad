//! Reconstructs the tracks of charged particles from the cells of a silicon tracker, on an NVIDIA GPU or on a
//! CPU. Both give the same results, bit for bit.
//!
//! The chain clusters cells into measurements, forms spacepoints and seeds, finds tracks, resolves their
//! ambiguities and fits them. It can go on to vertices and trigger decisions.
//!
//! ```
//! use traccc::{Reconstructor, io};
//!
//! let detector = io::DetectorFiles::trackml().read()?;
//! let reconstructor = Reconstructor::builder(&detector).build()?;
//! let event = io::read_cells(&io::sample(), &detector)?;
//!
//! let result = reconstructor.reconstruct(&event)?;
//! let high_pt = result.tracks().filter(|track| track.pt() > 1.0).count();
//! assert!(high_pt > 500);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Main types
//!
//! | type | what it is |
//! | --- | --- |
//! | [`Detector`] | the geometry, the material, and each module's division into cells |
//! | [`Config`] | the cuts and other parameters of the algorithms |
//! | [`Event`] | the input of one event: cells, measurements or a raw record |
//! | [`Reconstructor`] | the chain, set up for one detector on the CPU or on GPUs |
//! | [`Reconstruction`] | the result of one event: its [`Track`]s, vertices and trigger decision |
//!
//! # Tour
//!
//! [`Reconstructor::builder`] chooses the field, the configuration, the last stage and the hardware.
//! [`Event::builder`] makes an event from cells in memory. Then:
//!
//! - [`reconstruct`](Reconstructor::reconstruct) processes one event with the lowest latency;
//! - [`for_each`](Reconstructor::for_each) processes an iterator of events at full throughput;
//! - [`submit`](Reconstructor::submit) takes events from any number of threads, and returns a [`Ticket`] for each.
//!
//! The last two group events into *batches*. Each *stream* runs one batch at a time, in its own *arena* of
//! working memory. The module [`sequence`] lets you add or replace a stage. Logs go to `tracing`.
//!
//! # Units and conventions
//!
//! - Lengths are in mm, momenta in GeV, angles in radians, the magnetic field in tesla, and a particle's charge
//!   in units of e.
//! - A time is the length c·t, in mm.
//! - The z axis is the beam axis. φ is the azimuth, in [−π, π], and θ is the polar angle from +z.
//! - A track has the perigee parameters (d₀, z₀, φ, θ, q/p) with respect to the z axis. Its covariance matrix
//!   is in that order.
//! - A measurement has two local coordinates in the plane of its module, which a 64-bit identifier names.
//! - Results are given as `f64`, whatever the [`Precision`] of the chain.
//!
//! # Cargo features
//!
//! | feature | what it adds |
//! | --- | --- |
//! | `io` | reading and writing files, the presets, and the built-in detector |
//! | `parquet` | `io` and the Parquet format, which needs a C compiler |
//! | `alignment` | `io`, and alignment and calibration from tracks |
//! | `cli` (default) | `parquet`, `alignment` and the `traccc` program |
//! | `cuda` (default) | the back end for NVIDIA GPUs, which needs only their driver at run time |
//! | `opencl` (default) | the back end for GPUs of any vendor, which needs only an OpenCL driver at run time |

#[cfg(feature = "io")]
mod adaptive;
#[cfg(feature = "alignment")]
pub mod alignment;
mod builder;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod devices;
mod engine;
mod fork;
mod reconstructor;
mod scheduler;
#[cfg(feature = "io")]
#[doc(hidden)]
pub mod settings;
mod threads;
mod ticket;
mod timing;
mod worker_pool;

/// The types for writing a stage of your own.
///
/// The chain is a sequence of stages. Each implements [`Stage`](sequence::Stage): it names the types of its
/// inputs and outputs, and launches kernels on a whole batch of events. The kernels are written against the
/// `no_std` crate `traccc_core`, so that one source runs on every back end. `examples/own-stage` is a complete
/// example.
///
/// # What a stage can read
///
/// | input | contents |
/// | --- | --- |
/// | [`Batch`](sequence::Batch) | the events of the batch |
/// | [`Measurements`](sequence::Measurements) | their measurements |
/// | [`Candidates`](sequence::Candidates), [`ResolvedTracks`](sequence::ResolvedTracks) | the track candidates, before and after ambiguity resolution |
/// | [`Tracks`](sequence::Tracks) | the fitted tracks and their hits |
/// | [`PrimaryVertices`](sequence::PrimaryVertices), [`SecondaryVertices`](sequence::SecondaryVertices) | the vertices |
/// | a [`Const`](sequence::Const) of [`SurfacesView`](sequence::SurfacesView) or [`AnyField`](sequence::AnyField) | the detector's surfaces, or the magnetic field |
/// | your own [`Data`](sequence::Data) or [`Constant`](sequence::Constant) | arrays from your earlier stages, or tables that all batches share |
///
/// Data must be made by an earlier stage, which [`ReconstructorBuilder::build`] checks.
///
/// # What a stage can do
///
/// - Return a value for each track or event, in a [`PerTrack`](sequence::PerTrack) or a
///   [`PerEvent`](sequence::PerEvent), or a table of results in a [`TrackTable`](sequence::TrackTable).
///   [`ReconstructorBuilder::stage`] adds such a stage.
/// - Feed the trigger decision, by writing [`FiredLines`](sequence::FiredLines).
/// - Take the place of built-in stages, through [`ReconstructorBuilder::replace_stage`],
///   [`ReconstructorBuilder::finder`] or [`ReconstructorBuilder::fitter`].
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
pub use adaptive::{AdaptiveReconstructor, SetupError, SimulationRecord};
pub use algebra::Simd;
pub use builder::{Backend, ReconstructorBuilder, Step};
#[doc(hidden)]
pub use devices::{DeviceChoice, open_gpu};
pub use devices::{DeviceStatus, gpu_count, list_devices};
pub use reconstructor::Reconstructor;
pub use ticket::{Full, Ticket};
pub use traccc_core::runtime::{MemoryPlan, PlannedData, StageTimes};
pub use traccc_core::vertexing::{PerigeeTrack, find_primary_vertices};
#[cfg(feature = "io")]
pub use traccc_io as io;
#[cfg(feature = "io")]
pub use traccc_io::config::Preset;
pub use traccc_model::config::{self, Config};
pub use traccc_model::records::UnderTest;
pub use traccc_model::results::{
    Counts, Decision, EnergyLoss, Extrapolation, ExtrapolationStatus, FitStatus, Hit, Measurement,
    Precision, PrimaryVertex, Reconstruction, Resident, ResidentArray, SecondaryVertex,
    SurfaceState, Time, Track, TrackState, TrackWeight,
};
pub use traccc_model::{
    Calibration, CalibrationEntry, Calibrator, CellEdges, CellError, Conditions, Detector,
    EarlierFit, Error, Event, EventBuilder, EventMemory, Given, GivenCell, Input, Keep,
    MagneticField, MaterialEstimate, MaterialPlace, MeasurementError, MeasurementsBuilder,
    ModuleConditions, NavigatorKind, RegionOfInterest, Segmentation, StepperKind, Until,
};
pub use traccc_model::{ReferencePlane, TrackLayout};
pub use {algebra, detray};
