//! The CUDA back end of traccc. [`Gpu`] runs the kernels on an NVIDIA GPU, from PTX (NVIDIA's
//! portable assembly code) that ships with the crate.
//!
//! It needs only the NVIDIA driver, which it loads at run time. Applications use it through the
//! `traccc` crate.

mod driver;
mod executor;
mod gpu;
mod program;
mod progress;
mod stream;
mod texture;

pub use gpu::Gpu;
