//! The data model of the traccc tracker. It holds no algorithm, so files, simulation and validation
//! can use it without compiling any kernel.
//!
//! | what goes in | what comes out |
//! | --- | --- |
//! | a `Detector`, its `Conditions`, its `Calibration` and a `MagneticField` | |
//! | a `config::Config` | |
//! | an `Event` of cells, measurements or raw bytes | a `results::Reconstruction` |
//!
//! Those need the feature `std`. The [`records`] that kernels work on, and the [`field`]s and
//! [`propagation`] kinds that they are compiled for, are `no_std`. Lengths are in mm, momenta in GeV and angles in rad.
//!
//! Programs use these types through the `traccc` crate.
#![cfg_attr(not(feature = "std"), no_std)]

pub mod field;
pub mod propagation;
pub mod records;

/// Declares items that only the host has.
macro_rules! with_std {
    ($($item:item)+) => {$(#[cfg(feature = "std")] $item)+};
}

#[cfg(feature = "std")]
mod calibration;
#[cfg(feature = "std")]
mod cluster_errors;
#[cfg(feature = "std")]
mod conditions;
#[cfg(feature = "std")]
pub mod config;
#[cfg(feature = "std")]
mod detector;
#[cfg(feature = "std")]
mod digest;
#[cfg(feature = "std")]
mod error;
#[cfg(feature = "std")]
mod event;
#[cfg(feature = "std")]
mod magnetic_field;
#[cfg(feature = "std")]
mod measured;
#[cfg(feature = "std")]
mod mirror;
#[cfg(feature = "std")]
mod misfit;
#[cfg(feature = "std")]
mod options;
#[cfg(feature = "std")]
mod raw_record;
#[cfg(feature = "std")]
pub mod results;

with_std! {
    pub use calibration::{Calibration, CalibrationEntry, Calibrator};
    pub use conditions::{Conditions, ModuleConditions};
    pub use detector::{Detector, Segmentation, coordinate_ranges};
    #[doc(hidden)]
    pub use digest::EventChecksum;
    pub use error::Error;
    pub use event::{
        CellError, Event, EventBuilder, EventContents, EventMemory, HitList, pageable_memory,
    };
    pub use magnetic_field::MagneticField;
    pub use measured::{MeasurementError, MeasurementsBuilder};
    pub use options::{Given, Input, Keep, NavigatorKind, StepperKind, Until};
    pub use raw_record::{GivenCell, RecordHeader, checksum};
}
