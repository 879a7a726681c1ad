//! The kernels of the traccc tracker and the order of their launches, for any back end.
//!
//! Each stage is a folder of [`kernel`]s: structs of typed views, with a body that runs on a GPU and
//! on a CPU alike. [`host`] lays out their memory and launches them on an executor.
//!
//! This crate is the contract between the kernels and the back ends, and changes with them.
//! Programs use the `traccc` crate.
#![cfg_attr(not(feature = "std"), no_std)]
// Only the host makes kernel arguments.
#![cfg_attr(not(feature = "std"), allow(dead_code, unused_imports))]

pub mod ambiguity;
pub mod batch;
pub mod clustering;
#[cfg(target_arch = "nvptx64")]
#[doc(hidden)]
pub mod entry;
pub mod field;
pub mod finding;
pub mod fitting;
pub mod given;
#[cfg(feature = "std")]
pub mod host;
pub mod kalman;
pub mod kernel;
pub mod motion;
pub mod order;
pub mod raw;
pub mod readout;
pub mod scan;
pub mod seeding;
pub mod selections;
pub mod vertexing;

/// An index that links to nothing.
pub(crate) const NONE: u32 = u32::MAX;
