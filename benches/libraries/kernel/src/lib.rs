//! The timed code, for the CPU and for the GPU.
#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(abi_ptx, stdarch_nvptx))]

pub mod entries;
#[cfg(target_arch = "nvptx64")]
mod grid;
mod lookups;
mod propagation;

use bytemuck::Pod;
pub use lookups::{HALF_SIDE, Lookups, Walk};
pub use propagation::{FinalState, Propagation};
use vecmem::{ConstArena, Plain, View};

/// A function that is run on each of many inputs.
pub trait Task: Copy + Sync {
    type Input: Plain + Sync;
    type Output: Pod + Send;

    /// Runs the task on one input. `constants` is the arena that the task's own views point into.
    fn run(&self, constants: ConstArena<'_>, input: Self::Input) -> Self::Output;
}

/// A task with its arrays of inputs and outputs, which are equally long.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Job<T: Task> {
    pub task: T,
    pub inputs: View<T::Input>,
    pub outputs: View<T::Output>,
}
