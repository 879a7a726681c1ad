//! Where the kernels run: the CPU's threads, or a GPU.

use std::fmt;

use rayon::ThreadPool;
use traccc_cpu::Load;
use traccc_cuda::Gpu;

use crate::{Error, Simd};

/// In a user's unoptimised build, one kernel's frame is larger than the usual 2 MiB. Pages that are not touched cost nothing.
const STACK_BYTES: usize = 32 << 20;

pub(crate) enum Processor {
    /// Its parallel loops run in this pool, not in the caller's.
    Cpu(ThreadPool, Simd, Load),
    Gpu(Gpu),
}

impl Processor {
    pub fn cpu(threads: usize, simd: Simd) -> Result<Self, Error> {
        if !simd.is_supported() {
            return Err(Error::Backend(format!("this processor has no {simd}")));
        }
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES);
        let pool = pool.build().map_err(|error| Error::Backend(format!("no threads: {error}")))?;
        Ok(Self::Cpu(pool, simd, Load::default()))
    }

    /// Does the `work` of one stream.
    pub fn stream<R>(&self, work: impl FnOnce() -> R) -> R {
        if let Self::Cpu(.., load) = self { load.during(work) } else { work() }
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Gpu(gpu) => f.write_str(gpu.name()),
            Self::Cpu(pool, simd, _) => match pool.current_num_threads() {
                1 => write!(f, "1 CPU thread with {simd}"),
                threads => write!(f, "{threads} CPU threads with {simd}"),
            },
        }
    }
}

/// The NVIDIA GPUs that this process can see. With no driver, that is [`Error::NoGpu`].
pub fn gpu_count() -> Result<usize, Error> {
    Gpu::count()
}
