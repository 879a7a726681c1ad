//! The calls to the driver that `cudarc` has no safe form of.
#![allow(unsafe_code)]

use std::ffi::{CString, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaStream, DriverError, result, sys};
use traccc_model::Error;

/// The oldest supported CUDA version. 11.4 (driver 470) introduced `cuGraphInstantiateWithFlags`.
const MIN_CUDA_VERSION: i32 = 11_040;

/// Converts a driver error into an [`Error`] that says what was being done.
pub(crate) trait Describe<T> {
    fn while_doing(self, what: &str) -> Result<T, Error>;
}

impl<T> Describe<T> for Result<T, DriverError> {
    fn while_doing(self, what: &str) -> Result<T, Error> {
        self.map_err(|error| Error::Backend(format!("CUDA reports {:?} while {what}", error.0)))
    }
}

/// Returns the latest CUDA version that the driver supports. The driver's library must be present.
fn version() -> Result<i32, DriverError> {
    let mut version = 0;
    // SAFETY: every driver has this function, which needs no `cuInit` and writes to a local.
    unsafe { sys::cuDriverGetVersion(&raw mut version) }.result()?;
    Ok(version)
}

/// Formats a CUDA version, which the driver encodes as 1000 × major + 10 × minor.
fn format_version(version: i32) -> String {
    format!("{}.{}", version / 1000, version % 1000 / 10)
}

/// Checks that a real and recent enough NVIDIA driver is installed.
fn check_driver() -> Result<(), Error> {
    vecmem::cuda::prefer_driver_to_stub();
    // SAFETY: this loads NVIDIA's own library. Any other call would panic without it.
    if !unsafe { sys::is_culib_present() } {
        return Err(Error::NoGpu("the NVIDIA driver is not installed".into()));
    }
    // `cudarc` panics at a function that the driver lacks, so the version is checked before any
    // other call.
    let version = version().map_err(|DriverError(status)| {
        Error::NoGpu(match status {
            sys::CUresult::CUDA_ERROR_STUB_LIBRARY => format!(
                "{status:?}: libcuda is the CUDA toolkit's stub, not the NVIDIA driver; take the \
                 `stubs` folder out of LD_LIBRARY_PATH"
            ),
            _ => format!("the driver reports {status:?}"),
        })
    })?;
    if version < MIN_CUDA_VERSION {
        return Err(Error::NoGpu(format!(
            "the NVIDIA driver is too old: it is for CUDA {}, and {} or later is needed",
            format_version(version),
            format_version(MIN_CUDA_VERSION)
        )));
    }
    Ok(())
}

/// Returns the number of GPUs that this process can see.
pub(crate) fn count() -> Result<usize, Error> {
    check_driver()?;
    let count = CudaContext::device_count();
    Ok(count.map_err(|error| Error::NoGpu(format!("the driver reports {:?}", error.0)))? as usize)
}

/// Returns the CUDA context of the GPU numbered `ordinal`.
pub(crate) fn open(ordinal: usize) -> Result<Arc<CudaContext>, Error> {
    check_driver()?;
    let context = CudaContext::new(ordinal).map_err(|error| {
        Error::NoGpu(format!("the driver reports {:?} for card {ordinal}", error.0))
    })?;
    // SAFETY: the tracking is for `cudarc`'s own buffers, which this crate does not use.
    unsafe { context.disable_event_tracking() };
    Ok(context)
}

/// A unit of PTX, NVIDIA's portable assembly code, that the driver has compiled and loaded.
#[derive(Debug)]
pub(crate) struct Module {
    context: Arc<CudaContext>,
    module: sys::CUmodule,
}

// SAFETY: the driver lets any thread use a module whose context it has bound.
unsafe impl Send for Module {}
// SAFETY: as above.
unsafe impl Sync for Module {}

impl Module {
    pub fn load(context: &Arc<CudaContext>, ptx: &str) -> Result<Self, Error> {
        let doing = "loading the kernels";
        context.bind_to_thread().while_doing(doing)?;
        let text = [ptx, "\0"].concat();
        // SAFETY: the text ends in a zero, and the context is current.
        match unsafe { result::module::load_data(text.as_ptr().cast()) } {
            Err(DriverError(sys::CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION)) => {
                Err(Error::Backend(format!(
                    "the NVIDIA driver is too old for the kernels' PTX: it is for CUDA {}",
                    format_version(version().while_doing(doing)?)
                )))
            }
            module => Ok(Self { context: Arc::clone(context), module: module.while_doing(doing)? }),
        }
    }

    fn function(&self, name: &str) -> Result<sys::CUfunction, DriverError> {
        // SAFETY: the module is loaded.
        unsafe { result::module::get_function(self.module, CString::new(name).unwrap_or_default()) }
    }

    /// Returns the largest block size that the register use of the entry point `name` allows.
    pub fn max_threads(&self, name: &str) -> Result<u32, DriverError> {
        let attribute = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
        let (function, mut threads) = (self.function(name)?, 0);
        // SAFETY: the function is alive, and the result goes to a local.
        unsafe { sys::cuFuncGetAttribute(&raw mut threads, attribute, function) }.result()?;
        Ok(threads as u32)
    }

    /// Queues a launch of the entry point `name` on `stream`.
    ///
    /// # Safety
    ///
    /// `arguments` must point to values of the entry point's parameter types. Running the entry
    /// point with these arguments and this `shape` must be sound for as long as the stream, or a
    /// graph captured from the stream, may run it.
    pub unsafe fn launch(
        &self,
        stream: &CudaStream,
        name: &str,
        shape: LaunchShape,
        arguments: &mut [*mut c_void],
    ) -> Result<(), DriverError> {
        let function = self.function(name)?;
        let (grid, block) = ((shape.blocks, 1, 1), (shape.threads, 1, 1));
        // SAFETY: the module is loaded; the rest is the caller's promise.
        unsafe {
            result::launch_kernel(
                function,
                grid,
                block,
                shape.shared_bytes,
                stream.cu_stream(),
                arguments,
            )
        }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        self.context.record_err(self.context.bind_to_thread());
        // SAFETY: every stream that launches from the module owns a reference, and synchronises
        // before dropping it.
        self.context.record_err(unsafe { result::module::unload(self.module) });
    }
}

/// The dimensions of a launch: its blocks, and the threads and shared memory of each.
#[derive(Clone, Copy)]
pub(crate) struct LaunchShape {
    pub blocks: u32,
    pub threads: u32,
    pub shared_bytes: u32,
}

/// A CUDA graph: launches that are recorded once, and replayed for each batch.
#[derive(Debug)]
pub(crate) struct Graph {
    stream: Arc<CudaStream>,
    executable: sys::CUgraphExec,
}

// SAFETY: a graph may pass between threads, as long as only one uses it at a time.
unsafe impl Send for Graph {}

impl Graph {
    /// Records what `queue` puts on `stream`, and runs none of it.
    pub fn capture(
        stream: &Arc<CudaStream>,
        queue: impl FnOnce() -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let doing = "recording the launches";
        // The capture is thread-local, so that other threads can allocate and synchronise
        // meanwhile.
        stream
            .begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)
            .while_doing(doing)?;
        // A user's stage may panic, and a capture that stays open would forbid every wait.
        let (queued, mut executable) =
            (catch_unwind(AssertUnwindSafe(queue)), std::ptr::null_mut());
        // SAFETY: the stream is capturing, and the executable graph stays valid after the captured
        // graph is destroyed.
        let made = unsafe {
            result::stream::end_capture(stream.cu_stream()).and_then(|graph| {
                let made = sys::cuGraphInstantiateWithFlags(&raw mut executable, graph, 0).result();
                made.and(result::graph::destroy(graph))
            })
        };
        let graph = made.map(|()| Self { stream: Arc::clone(stream), executable });
        queued.unwrap_or_else(|panic| resume_unwind(panic)).and(graph.while_doing(doing))
    }

    pub fn launch(&mut self) -> Result<(), DriverError> {
        // SAFETY: the graph and the stream are alive, and the caller of `Module::launch` guaranteed
        // that each recorded launch is sound to replay.
        unsafe { result::graph::launch(self.executable, self.stream.cu_stream()) }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        let context = self.stream.context();
        context.record_err(context.bind_to_thread());
        // SAFETY: the executable graph is not used again, and the driver lets a replay in flight
        // finish.
        context.record_err(unsafe { result::graph::exec_destroy(self.executable) });
    }
}
