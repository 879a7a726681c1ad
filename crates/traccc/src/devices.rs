//! Opens devices. This is the only module that knows which back ends there are.

use std::sync::Arc;

use traccc_core::runtime::Device;

use crate::{Error, Simd};

pub(crate) fn open_cpu(threads: usize, simd: Simd) -> Result<Arc<dyn Device>, Error> {
    Ok(Arc::new(traccc_cpu::Cpu::new(threads, simd)?))
}

#[cfg(not(feature = "cuda"))]
fn no_gpu_back_end() -> Error {
    Error::NoGpu("the library was built without the feature `cuda`".into())
}

/// Opens the GPU with this number. While the result is alive, opening the same GPU again is quick.
///
/// # Errors
///
/// [`Error::NoGpu`], if there is no such GPU, no driver, or no GPU back end in this build.
#[doc(hidden)]
pub fn open_gpu(ordinal: usize) -> Result<Arc<dyn Device>, Error> {
    #[cfg(feature = "cuda")]
    return Ok(Arc::new(traccc_cuda::Gpu::open(ordinal)?));
    #[cfg(not(feature = "cuda"))]
    {
        _ = ordinal;
        Err(no_gpu_back_end())
    }
}

/// Returns the number of GPUs that this process can see.
///
/// # Errors
///
/// [`Error::NoGpu`], if there is no driver or the library was built without a GPU back end.
pub fn gpu_count() -> Result<usize, Error> {
    #[cfg(feature = "cuda")]
    return traccc_cuda::Gpu::count();
    #[cfg(not(feature = "cuda"))]
    Err(no_gpu_back_end())
}
