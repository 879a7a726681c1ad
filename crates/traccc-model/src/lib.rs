//! The data model of the traccc tracker: what goes into reconstruction, and what comes out.
//!
//! The crate holds no reconstruction algorithm, so file formats, simulation and validation can use
//! it without compiling any kernel. Programs normally use its types through the `traccc` crate.
//!
//! - A `Detector` is a geometry with the `Segmentation` of each module and a `Calibration` of
//!   cluster errors. `Conditions` add the alignment, the dead modules and the beam spot, and a
//!   `MagneticField` is uniform or a map.
//! - A `config::Config` holds the settings of every stage.
//! - An `Event` holds cells, measurements or the undecoded cells from a raw file.
//! - A `results::Reconstruction` holds an event's measurements, tracks, vertices and trigger
//!   decision.
//!
//! Those types need the feature `std`, which is on by default. The rest is `no_std`, since kernels
//! use it: the [`records`] that they read and write, and the kinds of [`field`] and [`propagation`]
//! that they are compiled for. Lengths are in mm, momenta in GeV and angles in rad.
#![cfg_attr(not(feature = "std"), no_std)]

pub mod field;
pub mod propagation;
pub mod records;

/// Declares items that exist only with the feature `std`.
macro_rules! with_std {
    ($($item:item)+) => {$(#[cfg(feature = "std")] $item)+};
}

#[cfg(feature = "std")]
mod allocation;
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
mod error;
#[cfg(feature = "std")]
mod event;
#[cfg(feature = "std")]
mod magnetic_field;
#[cfg(feature = "std")]
mod material;
#[cfg(feature = "std")]
mod mirror;
#[cfg(feature = "std")]
mod options;
#[cfg(feature = "std")]
mod plausibility;
#[cfg(feature = "std")]
pub mod results;
#[cfg(feature = "std")]
mod segmentation;
#[cfg(feature = "std")]
mod track_layout;

with_std! {
    pub use calibration::{Calibration, CalibrationEntry, Calibrator};
    #[doc(hidden)]
    pub use calibration::{ClusterClass, ClusterOnAxis};
    pub use conditions::{Conditions, ModuleConditions};
    pub use detector::{Detector, coordinate_ranges};
    #[doc(hidden)]
    pub use event::EventChecksum;
    pub use error::Error;
    pub use event::{
        EarlierFit,
        CellError, Event, EventBuilder, EventContents, EventMemory, GivenCell, HitList,
        MeasurementError, MeasurementsBuilder, RecordHeader, RegionOfInterest, checksum, pageable_memory,
    };
    pub use magnetic_field::MagneticField;
    pub use material::{MaterialEstimate, MaterialPlace};
    pub use options::{Given, Input, Keep, NavigatorKind, StepperKind, Until};
    #[doc(hidden)]
    pub use segmentation::CellAxis;
    pub use segmentation::{CellEdges, Segmentation};
    pub use track_layout::{ReferencePlane, TrackLayout};
}
