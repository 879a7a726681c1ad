//! The host's part of the crate: grids that own their values, and their files.

#[cfg(feature = "cuda")]
pub mod cuda;
pub mod cvf;
mod error;
mod grid;
mod magnetic;
mod store;
pub mod text;

pub use error::Error;
pub use grid::Grid;
pub use magnetic::MagneticMap;
