//! The code that compiles only for a GPU.

mod block;
pub mod intrinsics;
#[cfg_attr(not(simt_portable), path = "nvptx/mod.rs")]
#[cfg_attr(simt_portable, path = "portable/mod.rs")]
mod target;

pub use block::DeviceBlock;
pub use target::{SharedWords, thread};
