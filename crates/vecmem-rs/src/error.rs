//! The error type of this crate.

/// Memory could not be laid out, allocated or copied.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An array exceeds what views can address: 64 GiB in an arena, and 2³² − 1 elements in an
    /// array.
    #[error(
        "an array of {elements} elements does not fit an arena (at most 64 GiB, and 2^32 - 1 elements per array)"
    )]
    TooLarge {
        /// The length of the array that did not fit.
        elements: usize,
    },
    /// The host's allocator refused a request.
    #[error("could not allocate {bytes} bytes of host memory")]
    OutOfHostMemory {
        /// The size of the request, in bytes.
        bytes: usize,
    },
    /// More items were appended to a buffer than it holds.
    #[error("{requested} items were appended to a buffer that holds {capacity}")]
    Overflow {
        /// The capacity that would have been enough.
        requested: u64,
        /// The capacity that the buffer has.
        capacity: usize,
    },
    /// The GPU does not let the host touch managed memory while a kernel runs.
    #[cfg(feature = "cuda")]
    #[error("this GPU cannot share managed memory with the host while kernels run")]
    ManagedUnsupported,
    /// A copy was queued on a stream whose work is being recorded (captured) into a CUDA graph. The
    /// graph could replay the copy after its memory has been freed.
    #[cfg(feature = "cuda")]
    #[error("a copy that borrows its memory cannot be captured into a CUDA graph")]
    Capturing,
    /// The CUDA driver refused a call.
    #[cfg(feature = "cuda")]
    #[error("the CUDA driver reports {0}")]
    Cuda(#[from] cudarc::driver::DriverError),
    /// An OpenCL driver refused a call.
    #[cfg(feature = "opencl")]
    #[error("the OpenCL driver reports {0}")]
    OpenCl(#[from] opencl3::error_codes::ClError),
}

impl Error {
    /// Returns whether the cause is that the host or the GPU has too little free memory.
    pub fn is_out_of_memory(&self) -> bool {
        match self {
            #[cfg(feature = "cuda")]
            Self::Cuda(error) => error.0 == cudarc::driver::sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY,
            #[cfg(feature = "opencl")]
            Self::OpenCl(error) => {
                use opencl3::error_codes as codes;
                // The last is for a buffer that is larger than the device allows.
                [
                    codes::CL_MEM_OBJECT_ALLOCATION_FAILURE,
                    codes::CL_OUT_OF_HOST_MEMORY,
                    codes::CL_INVALID_BUFFER_SIZE,
                ]
                .contains(&error.0)
            }
            other => matches!(other, Self::OutOfHostMemory { .. }),
        }
    }
}
