//! What can go wrong with memory.

/// Memory could not be laid out, allocated or copied.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Views address at most 64 GiB, and 2³² − 1 elements each.
    #[error(
        "an array of {elements} elements does not fit an arena (64 GiB, 2^32 - 1 elements an array)"
    )]
    TooLarge {
        /// The length of the array that did not fit.
        elements: usize,
    },
    /// The host has no more memory.
    #[error("could not allocate {bytes} bytes of host memory")]
    OutOfHostMemory {
        /// The size asked for.
        bytes: usize,
    },
    /// The CUDA driver refused a call.
    #[cfg(feature = "cuda")]
    #[error("the CUDA driver reports {0}")]
    Cuda(#[from] cudarc::driver::DriverError),
}
