//! The stages of the traccc tracker, and the runtime that launches them on any back end.
//!
//! Each stage is a folder. Its [`kernel`]s are structs of typed views, with a body that runs on a GPU and on
//! a CPU alike. Its `host.rs` derives its tables, places its arrays and launches the kernels. `standard` lists
//! the stages in their order, and `runtime` runs such a list.
//!
//! Without the feature `std` the crate has only the kernels, and is `no_std`. Programs use the `traccc` crate.
#![cfg_attr(not(feature = "std"), no_std)]
// Only the host makes kernel arguments.
#![cfg_attr(not(feature = "std"), allow(dead_code, unused_imports))]

pub mod ambiguity;
pub mod analysis;
pub mod batch;
pub mod candidates;
pub mod clustering;
pub mod cosmics;
pub mod electrons;
mod field_error;
#[cfg(feature = "std")]
mod finder;
pub mod finding;
pub mod fitting;
pub mod given;
pub mod input;
pub mod kalman;
pub mod kernel;
pub mod order;
pub mod planes;
#[cfg(feature = "std")]
mod propagation;
pub mod readout;
#[cfg(feature = "std")]
pub mod runtime;
pub mod scan;
pub mod seeding;
pub mod selections;
#[cfg(feature = "std")]
pub mod standard;
pub mod timing;
pub mod vertexing;

pub use traccc_model::{field, records};
