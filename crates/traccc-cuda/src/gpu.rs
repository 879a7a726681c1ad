//! Opening a GPU, and loading modules on it. Here a *module* is a unit of compiled kernels, not a
//! sensor.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use cudarc::driver::CudaContext;
use cudarc::driver::sys::CUdevice_attribute as Attribute;
use traccc_core::runtime::{BatchDefaults, Device, GpuSize, PinnedPool, Program, Setup};
use traccc_model::{Error, EventMemory, Input};
use vecmem::cuda::Pinned;

use crate::driver::{self, Describe, Module};
use crate::program::CudaProgram;
use crate::progress::ActiveStages;

/// The lowest supported compute capability. The shipped PTX is for Turing and later.
const MIN_COMPUTE_CAPABILITY: (i32, i32) = (7, 5);
/// The default batching, which affects only the speed. Seven batches in flight let the copies and
/// the host's work overlap with kernels, and 3.2 million cells in a batch fill an H100.
const BATCH_DEFAULTS: BatchDefaults = BatchDefaults { streams: 7, cells: 3_200_000 };

/// An NVIDIA GPU.
#[derive(Clone, Debug)]
pub struct Gpu {
    pub(crate) context: Arc<CudaContext>,
    pub(crate) size: GpuSize,
    pinned_pool: Arc<PinnedPool<Pinned>>,
    pub(crate) stages: Arc<ActiveStages>,
    /// The loaded modules, by the address of their PTX. They are cached because a change of the
    /// detector's conditions builds a new chain, which uses the same kernels.
    modules: Arc<Mutex<HashMap<usize, Arc<Module>>>>,
    name: String,
}

impl Gpu {
    /// Returns the number of GPUs that this process can see.
    ///
    /// # Errors
    ///
    /// [`Error::NoGpu`], if there is no usable NVIDIA driver, or it cannot list the GPUs.
    pub fn count() -> Result<usize, Error> {
        driver::count()
    }

    /// Opens the GPU numbered `ordinal`.
    ///
    /// # Errors
    ///
    /// [`Error::NoGpu`], if there is no usable driver, no such GPU, or its compute capability is
    /// below 7.5. [`Error::Backend`], if the driver cannot report its properties.
    pub fn open(ordinal: usize) -> Result<Self, Error> {
        let context = driver::open(ordinal)?;
        let name = context.name().while_doing("asking the GPU's name")?;
        let (major, minor) = context.compute_capability().while_doing("asking the GPU's kind")?;
        if (major, minor) < MIN_COMPUTE_CAPABILITY {
            return Err(Error::NoGpu(format!(
                "{name} has compute capability {major}.{minor}, below 7.5"
            )));
        }
        let ask = |attribute| context.attribute(attribute).while_doing("asking the GPU's size");
        let multiprocessors = ask(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as u32;
        let resident_threads = multiprocessors
            * ask(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)? as u32;
        let size = GpuSize { multiprocessors, resident_threads };
        let pinned_pool = Arc::new(PinnedPool::new(Pinned(Arc::clone(&context))));
        let (stages, modules) = Default::default();
        Ok(Self { context, size, pinned_pool, stages, modules, name })
    }

    /// Returns the module for `ptx`, which the driver compiles on first use.
    pub(crate) fn module(&self, ptx: &'static str) -> Result<Arc<Module>, Error> {
        let mut modules = self.modules.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(module) = modules.get(&ptx.as_ptr().addr()) {
            return Ok(Arc::clone(module));
        }
        let module = Arc::new(Module::load(&self.context, ptx)?);
        modules.insert(ptx.as_ptr().addr(), Arc::clone(&module));
        Ok(module)
    }
}

impl Device for Gpu {
    fn load(&self, setup: &Setup, holds_events: bool) -> Result<Arc<dyn Program>, Error> {
        let load = || CudaProgram::new(self.clone(), setup);
        let reads_raw_files = holds_events && setup.options.input == Input::Raw;
        Ok(Arc::new(if reads_raw_files {
            self.pinned_pool.pin_spares_during(load)
        } else {
            load()
        }?))
    }

    fn batch_defaults(&self) -> BatchDefaults {
        BATCH_DEFAULTS
    }

    fn has_pinned_memory(&self) -> bool {
        true
    }

    fn event_memory(&self, words: usize) -> Result<Box<dyn EventMemory>, Error> {
        self.pinned_pool.memory(words)
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
