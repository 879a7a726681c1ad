//! The CUDA back end of traccc. [`Gpu`] runs the kernels on an NVIDIA GPU, from PTX that ships with the crate.
//!
//! It needs only the driver, and looks for that at run time. Programs use the `traccc` crate, which
//! drives this one.

mod driver;
mod executor;
mod gpu;
mod pinned;
mod program;
mod progress;
mod stream;
mod texture;

pub use gpu::Gpu;
