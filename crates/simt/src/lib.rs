//! Blocks of threads, shared memory and atomics, for kernels that run on a GPU and on a CPU alike.
//! SIMT (single instruction, multiple threads) is the execution model of a GPU.
//!
//! A kernel whose threads work together is a sequence of *phases*: parallel loops that a [`Block`]
//! runs one after another. The threads exchange data through [`Words`], an array in shared memory.
//! On a GPU (`DeviceBlock`), the iterations of a phase are dealt out to the block's threads in
//! turn, and the phase ends in a barrier. On a CPU ([`HostBlock`]), a phase is a plain loop.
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
//!
//! [`atomic`] has the atomic operations on global memory. [`IS_DEVICE`] and [`select_target!`] tell
//! other crates whether they are being compiled for a GPU. On a GPU, the modules `thread` and
//! `intrinsics` add thread indices, barriers, shuffles and a few instructions. The crate is always
//! `no_std`.
//!
//! With `--cfg simt_portable`, the code for a GPU uses nothing that is particular to NVIDIA, and has no
//! shuffles. The crate `opencl-builder` compiles kernels in that way.
#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(core_intrinsics, repr_simd), allow(internal_features))]
#![cfg_attr(
    all(target_arch = "nvptx64", not(simt_portable)),
    feature(stdarch_nvptx, asm_experimental_arch, link_llvm_intrinsics)
)]

#[macro_use]
mod target;

pub mod atomic;
mod block;
#[cfg(target_arch = "nvptx64")]
mod device;
mod host;
mod subgroup;

pub use block::{Block, RESERVED_WORDS, Words, portable_reserved_words};
#[cfg(target_arch = "nvptx64")]
pub use device::{DeviceBlock, SharedWords, intrinsics, thread};
pub use host::HostBlock;
pub use subgroup::Subgroup;
pub use target::IS_DEVICE;
