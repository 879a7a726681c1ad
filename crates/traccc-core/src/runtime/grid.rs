//! Sizes a kernel's launch on a GPU.

use super::{AnyKernel, Job, KernelShape};

/// The maximum size of a launch, as a multiple of the threads that the GPU holds at once. Kernels loop over
/// any further items.
const MAX_WAVES: u32 = 4;
/// The number of threads in a subgroup, as kernels assume it when they deal out their items.
const SUBGROUP_THREADS: u32 = 32;

/// The size of a GPU.
#[derive(Clone, Copy, Debug)]
pub struct GpuSize {
    /// The number of its multiprocessors, which OpenCL calls compute units.
    pub multiprocessors: u32,
    /// The number of threads that it can hold at one time.
    pub resident_threads: u32,
}

/// The blocks of one launch.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    /// The number of blocks.
    pub blocks: u32,
    /// The number of threads in each.
    pub threads: u32,
    /// The 32-bit words of shared memory that the kernel uses beside those that its block reserves, or `None`
    /// if its threads do not cooperate.
    pub shared_words: Option<u32>,
}

impl Grid {
    /// Chooses the blocks for a launch of `kernel` in `job`. `max_threads` is the most threads that the driver
    /// allows in a block of this kernel, a multiple of 32.
    pub fn new(kernel: &AnyKernel<'_>, job: &Job<'_>, gpu: GpuSize, max_threads: u32) -> Self {
        let (blocks, threads, shared_words) = match kernel.shape {
            KernelShape::Items { threads, spread } => {
                let (threads, spread) =
                    (threads.min(max_threads), spread * gpu.multiprocessors * SUBGROUP_THREADS);
                (kernel.capacity.max(spread).div_ceil(threads), threads, None)
            }
            KernelShape::Steps if job.is_for_lone_events() => {
                (gpu.multiprocessors, max_threads, Some(0))
            }
            KernelShape::Steps => (kernel.capacity.div_ceil(max_threads), max_threads, Some(0)),
            KernelShape::Blocks { threads, shared_words } => {
                (kernel.capacity, threads.min(max_threads), Some(shared_words))
            }
        };
        let blocks = blocks.min(MAX_WAVES * gpu.resident_threads / threads.clamp(1, 1024)).max(1);
        Self { blocks, threads, shared_words }
    }
}
