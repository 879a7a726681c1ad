//! What a kernel may do, with one meaning on a GPU and on a CPU.
//!
//! A cooperative kernel is a list of *phases* over a [`Block`]. On a GPU a phase is a loop strided
//! over the block's threads, and ends in a barrier. On a CPU it is a plain loop.
//!
//! ```
//! use simt::{Block, HostBlock, Words};
//!
//! fn count_odd(block: &impl Block, values: &[u32]) -> u32 {
//!     let shared = block.shared();
//!     let n = values.len() as u32;
//!     block.for_each(n, |i| shared.set(i, values[i as usize] & 1));
//!     block.sum(n, |i| shared.get(i))
//! }
//!
//! assert_eq!(count_odd(&HostBlock::new(&mut [0; 4]), &[1, 2, 3, 5]), 3);
//! ```
#![no_std]
#![cfg_attr(
    target_arch = "nvptx64",
    feature(
        stdarch_nvptx,
        asm_experimental_arch,
        link_llvm_intrinsics,
        core_intrinsics,
        repr_simd
    ),
    allow(internal_features)
)]

#[macro_use]
mod target;

pub mod atomic;
mod block;
mod host;
#[cfg(target_arch = "nvptx64")]
mod nvptx;

pub use block::{Block, RESERVED_WORDS, Words};
pub use host::HostBlock;
#[cfg(target_arch = "nvptx64")]
pub use nvptx::{DeviceBlock, SharedWords, intrinsics, thread};
pub use target::IS_DEVICE;
