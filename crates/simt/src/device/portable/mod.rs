//! The implementation for OpenCL, which assumes nothing of a GPU's subgroups.
//!
//! The functions named `simt_…` have no definition in Rust. The crate `opencl-builder` supplies them when it
//! translates a kernel.

mod shared;
pub mod thread;

pub use shared::SharedWords;
pub(crate) use shared::{any_thread, reserved_words, scan_threads, sum_threads};
