//! Finds and opens devices. This is the only module that knows which back ends there are.

use std::sync::Arc;

use traccc_core::runtime::Device;

use crate::threads::in_parallel;
use crate::{Backend, Error, Simd};

/// Which of a back end's devices to use.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum DeviceChoice {
    /// The first one, or with [`Backend::Auto`] the first that can be used.
    First,
    /// All GPUs.
    All,
    /// Those with these numbers, of which there is at least one.
    Listed(Vec<usize>),
}

/// A device that [`list_devices`] has found, or a back end that has none.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceStatus {
    /// The back end that reaches the device.
    pub backend: Backend,
    /// The number that [`devices`](crate::ReconstructorBuilder::devices) takes, or `None` if the back end has
    /// no device.
    pub number: Option<usize>,
    /// The device's name, with that of its driver for OpenCL. It is empty if it is not known.
    pub name: String,
    /// Whether it is a GPU. [`Backend::Auto`] passes over other OpenCL devices.
    pub is_gpu: bool,
    /// Why it cannot be used, if it cannot.
    pub why_unusable: Option<String>,
    /// Why it can be used only in single precision, if that is so.
    pub why_no_f64: Option<String>,
}

pub(crate) fn open_cpu(threads: usize, simd: Simd) -> Result<Arc<dyn Device>, Error> {
    Ok(Arc::new(traccc_cpu::Cpu::new(threads, simd)?))
}

fn not_built(backend: Backend) -> Error {
    let feature = if backend == Backend::OpenCl { "opencl" } else { "cuda" };
    Error::NoGpu(format!("the library was built without the feature `{feature}`"))
}

/// Opens the device of a GPU back end with this number. While the result is alive, opening the same device
/// again is quick.
///
/// # Errors
///
/// [`Error::NoGpu`], if there is no such device, if it cannot be used, or if this build lacks the back end.
#[doc(hidden)]
pub fn open_gpu(backend: Backend, ordinal: usize) -> Result<Arc<dyn Device>, Error> {
    match (backend, ordinal) {
        #[cfg(feature = "cuda")]
        (Backend::Cuda, _) => Ok(Arc::new(traccc_cuda::Gpu::open(ordinal)?)),
        #[cfg(feature = "opencl")]
        (Backend::OpenCl, _) => Ok(Arc::new(traccc_opencl::Gpu::open(ordinal)?)),
        _ => Err(not_built(backend)),
    }
}

/// Returns the number of NVIDIA GPUs that this process can see through CUDA.
///
/// # Errors
///
/// [`Error::NoGpu`], if there is no driver or the library was built without the feature `cuda`.
pub fn gpu_count() -> Result<usize, Error> {
    cfg_select! {
        feature = "cuda" => traccc_cuda::Gpu::count(),
        _ => Err(not_built(Backend::Cuda)),
    }
}

/// Returns the number of GPUs that OpenCL has. They come before its other devices.
fn opencl_gpu_count() -> usize {
    cfg_select! {
        feature = "opencl" => traccc_opencl::devices().map_or(0, |all| all.iter().filter(|one| one.is_gpu).count()),
        _ => 0,
    }
}

/// Lists the devices of the CUDA and OpenCL back ends. It opens each, which runs the self-test of an OpenCL
/// device and takes about a second.
pub fn list_devices() -> Vec<DeviceStatus> {
    let status = |backend, number, name, failure: Option<Error>| {
        let cause = |error| if let Error::NoGpu(cause) = error { cause } else { error.to_string() };
        DeviceStatus {
            backend,
            number,
            name,
            is_gpu: true,
            why_unusable: failure.map(cause),
            why_no_f64: None,
        }
    };
    let none = |backend, error| vec![status(backend, None, String::new(), Some(error))];
    let cuda = |number| match open_gpu(Backend::Cuda, number) {
        Ok(gpu) => status(Backend::Cuda, Some(number), gpu.to_string(), None),
        Err(error) => status(Backend::Cuda, Some(number), String::new(), Some(error)),
    };
    let mut all = gpu_count().map_or_else(
        |error| none(Backend::Cuda, error),
        |count| (0..count.max(1)).map(cuda).collect(),
    );
    #[cfg(feature = "opencl")]
    let opencl = traccc_opencl::devices().map(|devices| {
        let describe = |(number, info): (usize, traccc_opencl::DeviceInfo)| {
            let (gpu, name) =
                (traccc_opencl::Gpu::open(number), format!("{} ({})", info.name, info.driver));
            let why_no_f64 = gpu.as_ref().ok().and_then(|gpu| gpu.why_no_f64().map(String::from));
            DeviceStatus {
                is_gpu: info.is_gpu,
                why_no_f64,
                ..status(Backend::OpenCl, Some(number), name, gpu.err())
            }
        };
        devices.into_iter().enumerate().map(describe).collect()
    });
    all.extend(cfg_select! {
        feature = "opencl" => opencl.unwrap_or_else(|error| none(Backend::OpenCl, error)),
        _ => none(Backend::OpenCl, not_built(Backend::OpenCl)),
    });
    all
}

/// Calls `build` with each set of GPUs that `backend` and `choice` allow, in the order of preference, until it
/// succeeds. Returns its result, the back end of those GPUs, and why any earlier ones were passed over.
pub(crate) fn on_gpus<T>(
    backend: Backend,
    choice: &DeviceChoice,
    build: impl Fn(&[Arc<dyn Device>]) -> Result<T, Error>,
) -> Result<(T, Backend, Option<Error>), Error> {
    // Without a GPU, `All` asks for the first, so that opening it reports why there is none.
    let numbers = |count: &dyn Fn() -> usize| match choice {
        DeviceChoice::First => vec![0],
        DeviceChoice::All => (0..count().max(1)).collect(),
        DeviceChoice::Listed(numbers) => numbers.clone(),
    };
    let attempt = |on: Backend, numbers: &[usize]| {
        let open = |i: usize| -> Result<Arc<dyn Device>, Error> {
            #[cfg(feature = "opencl")]
            if (backend, on) == (Backend::Auto, Backend::OpenCl) {
                return Ok(Arc::new(traccc_opencl::Gpu::open(numbers[i])?.with_results_on_host()));
            }
            open_gpu(on, numbers[i])
        };
        let gpus: Vec<_> = in_parallel(numbers.len(), open).collect::<Result<_, _>>()?;
        Ok((build(&gpus)?, on, None))
    };
    if backend == Backend::OpenCl {
        return attempt(backend, &numbers(&opencl_gpu_count));
    }
    let cuda_count = || gpu_count().unwrap_or(0);
    let mut outcome = attempt(Backend::Cuda, &numbers(&cuda_count));
    if outcome.is_ok() || backend == Backend::Cuda {
        return outcome;
    }
    let opencl_count = opencl_gpu_count();
    // Devices that stay open are not tested a second time.
    let mut open = Vec::new();
    let sets = match choice {
        DeviceChoice::First => (0..opencl_count).map(|number| vec![number]).collect(),
        // The two back ends number their devices differently, so a list is OpenCL's only if CUDA has none.
        _ if cuda_count() > 0 || opencl_count == 0 => Vec::new(),
        DeviceChoice::All => {
            open.extend((0..opencl_count).map(|number| open_gpu(Backend::OpenCl, number).ok()));
            let is_any_usable = open.iter().any(Option::is_some);
            vec![(0..opencl_count).filter(|&i| open[i].is_some() || !is_any_usable).collect()]
        }
        DeviceChoice::Listed(listed) if listed.iter().all(|&number| number < opencl_count) => {
            vec![listed.clone()]
        }
        DeviceChoice::Listed(_) => Vec::new(),
    };
    for numbers in sets {
        outcome = outcome.or_else(|earlier| match (earlier, attempt(Backend::OpenCl, &numbers)) {
            (earlier, Ok((built, on, _))) => Ok((built, on, Some(earlier))),
            (Error::NoGpu(earlier), Err(Error::NoGpu(later))) => {
                Err(Error::NoGpu(format!("{earlier}; {later}")))
            }
            (Error::NoGpu(_), Err(error)) | (error, _) => Err(error),
        });
    }
    outcome
}
