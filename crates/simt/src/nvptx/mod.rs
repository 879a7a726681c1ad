//! The implementation for NVIDIA GPUs.

mod atomic;
mod block;
pub mod intrinsics;
pub mod thread;

pub use block::{DeviceBlock, SharedWords};
