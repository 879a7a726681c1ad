//! The CPU back end of traccc. [`Cpu`] is a pool of threads, which runs each launch as a parallel loop over
//! SIMD lanes.
//!
//! Programs use the `traccc` crate, which drives this one.

mod executor;
mod load;
mod stream;

use std::fmt;
use std::sync::Arc;

use algebra::Simd;
use rayon::{ThreadPool, ThreadPoolBuilder};
use traccc_core::runtime::{BatchDefaults, Device, Program, Setup};
use traccc_model::Error;

use crate::load::Load;
use crate::stream::CpuProgram;

/// The stack size of each thread. In an unoptimised build, one kernel's frame exceeds the usual 2 MiB.
/// Untouched pages cost nothing.
const STACK_BYTES: usize = 32 << 20;
/// The number of cells in a batch above which the overhead of launches is negligible. It affects only the
/// speed.
const BATCH_CELLS: usize = 60_000;

/// The CPU as a [`Device`]. Its parallel loops run in a pool of its own, not in the caller's.
#[derive(Debug)]
pub struct Cpu {
    pool: ThreadPool,
    simd: Simd,
    load: Load,
}

impl Cpu {
    /// Starts a pool of `threads` threads, which use the instruction set `simd`.
    ///
    /// # Errors
    ///
    /// [`Error::Backend`], if the processor lacks those instructions or no thread can be started.
    pub fn new(threads: usize, simd: Simd) -> Result<Self, Error> {
        if !simd.is_supported() {
            return Err(Error::Backend(format!("this processor has no {simd}")));
        }
        let pool = ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
        let pool = pool.map_err(|error| Error::Backend(format!("no threads: {error}")))?;
        Ok(Self { pool, simd, load: Load::default() })
    }
}

impl Device for Cpu {
    fn load(&self, setup: &Setup, _holds_events: bool) -> Result<Arc<dyn Program>, Error> {
        if setup.options.field_texture {
            return Err(Error::Field("a texture needs a GPU"));
        }
        let chain = Arc::new(traccc_core::standard::chain(setup, Vec::new())?);
        Ok(Arc::new(CpuProgram { chain, simd: self.simd, load: self.load.clone() }))
    }

    fn batch_defaults(&self) -> BatchDefaults {
        BatchDefaults { streams: self.pool.current_num_threads(), cells: BATCH_CELLS }
    }

    fn while_busy(&self, work: &mut dyn FnMut()) {
        self.load.during(work);
    }

    fn on_own_thread(&self, work: &mut (dyn FnMut() + Send)) {
        self.pool.install(work);
    }
}

impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.pool.current_num_threads() {
            1 => write!(f, "1 CPU thread with {}", self.simd),
            threads => write!(f, "{threads} CPU threads with {}", self.simd),
        }
    }
}
