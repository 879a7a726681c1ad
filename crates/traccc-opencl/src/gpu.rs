//! Opens an OpenCL device.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use traccc_core::runtime::{BatchDefaults, Device, GpuSize, PinnedPool, Program, Setup};
use traccc_model::results::Precision;
use traccc_model::{Error, EventMemory, Input};
use vecmem::opencl::{self, Context, Pinned};

use crate::compiler::Compiler;
use crate::program::OpenClProgram;
use crate::progress::ActiveStages;
use crate::{Describe, DeviceInfo, locked, self_test};

/// The default batching on a GPU, as for CUDA. It affects only the speed.
const GPU_BATCHES: BatchDefaults = BatchDefaults { streams: 7, cells: 3_200_000 };
/// The default batching on another device. Its driver spreads each kernel over all cores, so a second stream
/// only hides the host's work.
const OTHER_BATCHES: BatchDefaults = BatchDefaults { streams: 2, cells: 1_000_000 };
/// The threads that a compute unit is taken to hold at one time, which OpenCL does not tell. It only limits the
/// size of launches.
const THREADS_PER_UNIT: u32 = 2048;

/// The devices that are open, by their numbers.
static OPEN: Mutex<BTreeMap<usize, Weak<OpenDevice>>> = Mutex::new(BTreeMap::new());

/// What all users of one device in this process share.
#[derive(Debug)]
pub(crate) struct OpenDevice {
    pub ordinal: usize,
    pub info: DeviceInfo,
    pub size: GpuSize,
    /// The bytes of local memory that a block can have.
    pub local_bytes: u64,
    pub stages: ActiveStages,
    pub compiler: Compiler,
    pinned_pool: PinnedPool<Pinned>,
    pub memory: opencl::Device,
    /// Why double precision cannot be used, if it cannot. It is found out when first needed.
    why_no_f64: OnceLock<Option<String>>,
}

impl OpenDevice {
    fn new(ordinal: usize, info: DeviceInfo) -> Result<Self, Error> {
        let doing = "describing the device";
        if let Some(lack) = info.lack().while_doing(doing)? {
            return Err(Error::Backend(lack));
        }
        let context = Context::new(info.device)?;
        let (compiler, memory) =
            (Compiler::new(Arc::clone(&context), &info), opencl::Device(Arc::clone(&context)));
        if let Some(difference) =
            self_test::run::<f32>(&compiler, &memory, "float", f32::MIN_POSITIVE.into())?
        {
            return Err(Error::Backend(format!(
                "it fails the self-test in single precision: {difference}"
            )));
        }
        let multiprocessors = info.device.max_compute_units().while_doing(doing)?;
        Ok(Self {
            ordinal,
            size: GpuSize { multiprocessors, resident_threads: multiprocessors * THREADS_PER_UNIT },
            local_bytes: info.device.local_mem_size().while_doing(doing)?,
            info,
            stages: ActiveStages::default(),
            compiler,
            pinned_pool: PinnedPool::new(Pinned(context)),
            memory,
            why_no_f64: OnceLock::new(),
        })
    }
}

/// An OpenCL device that has passed the self-test. It is usually a GPU, but may be a CPU.
#[derive(Clone, Debug)]
pub struct Gpu {
    pub(crate) device: Arc<OpenDevice>,
    /// Whether results that are visited in place stay on the device.
    pub(crate) keeps_results: bool,
}

fn unusable(ordinal: usize, info: &DeviceInfo, cause: &dyn fmt::Display) -> Error {
    Error::NoGpu(format!("OpenCL device {ordinal}, {}: {cause}", info.name))
}

impl Gpu {
    /// Opens the device numbered `ordinal` among the [`devices`](crate::devices), and compares its arithmetic
    /// with the host's. While the result is alive, opening the same device again is quick.
    ///
    /// # Errors
    ///
    /// [`Error::NoGpu`], if there is no such device, if it lacks something that the kernels need, or if its
    /// results differ from the host's.
    pub fn open(ordinal: usize) -> Result<Self, Error> {
        let mut open = locked(&OPEN);
        if let Some(device) = open.get(&ordinal).and_then(Weak::upgrade) {
            return Ok(Self { device, keeps_results: true });
        }
        let all = crate::devices()?;
        let missing =
            || format!("there is no OpenCL device {ordinal}; the last is {}", all.len() - 1);
        let info = all.get(ordinal).ok_or_else(|| Error::NoGpu(missing()))?;
        let device = OpenDevice::new(ordinal, info.clone())
            .map_err(|error| unusable(ordinal, info, &error))?;
        let device = Arc::new(device);
        open.insert(ordinal, Arc::downgrade(&device));
        Ok(Self { device, keeps_results: true })
    }

    /// Makes it copy results to the host even if they are visited in place. That suits a program which has
    /// not asked for OpenCL, and so cannot read the device's buffers.
    #[must_use]
    pub fn with_results_on_host(self) -> Self {
        Self { keeps_results: false, ..self }
    }

    /// Returns why the device cannot work in double precision, or `None` if it can.
    pub fn why_no_f64(&self) -> Option<&str> {
        let OpenDevice { info, compiler, memory, why_no_f64, .. } = &*self.device;
        let test = || match self_test::run::<f64>(compiler, memory, "double", f64::MIN_POSITIVE) {
            Ok(difference) => {
                Some(format!("it fails the self-test in double precision: {}", difference?))
            }
            Err(error) => Some(error.to_string()),
        };
        let lack = || Some("it lacks double precision (cl_khr_fp64)".into());
        why_no_f64
            .get_or_init(|| if info.has_extension("cl_khr_fp64") { test() } else { lack() })
            .as_deref()
    }

    /// Returns the error that the device cannot be used, for this `cause`.
    pub(crate) fn unusable(&self, cause: &dyn fmt::Display) -> Error {
        unusable(self.device.ordinal, &self.device.info, cause)
    }
}

impl Device for Gpu {
    fn load(&self, setup: &Setup, holds_events: bool) -> Result<Arc<dyn Program>, Error> {
        if setup.options.field_texture {
            return Err(Error::Field("a texture needs the CUDA back end"));
        }
        if setup.options.precision != Precision::F32
            && let Some(cause) = self.why_no_f64()
        {
            return Err(self.unusable(&cause));
        }
        let load = || OpenClProgram::new(self.clone(), setup);
        let reads_raw_files =
            holds_events && setup.options.input == Input::Raw && self.has_pinned_memory();
        Ok(Arc::new(if reads_raw_files {
            self.device.pinned_pool.pin_spares_during(load)
        } else {
            load()
        }?))
    }

    fn batch_defaults(&self) -> BatchDefaults {
        if self.device.info.is_gpu { GPU_BATCHES } else { OTHER_BATCHES }
    }

    fn has_pinned_memory(&self) -> bool {
        self.device.info.is_gpu
    }

    fn event_memory(&self, words: usize) -> Result<Box<dyn EventMemory>, Error> {
        self.device.pinned_pool.memory(words)
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} through OpenCL", self.device.info.name)
    }
}
