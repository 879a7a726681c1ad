//! The implementation for CUDA, in NVIDIA's own instructions.

mod atomic;
mod shared;
pub mod thread;

pub use shared::SharedWords;
pub(crate) use shared::{any_thread, reserved_words, scan_threads, sum_threads};
