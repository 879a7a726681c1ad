//! Lists the OpenCL devices, and what each lacks.

use std::sync::Mutex;

use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, Device};
use opencl3::error_codes::{ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::{Platform, get_platforms};
use traccc_model::Error;

/// The extensions that every device needs: the kernels use 64-bit atomic sums, minima and maxima.
const ATOMICS: [&str; 2] = ["cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"];
/// The fewest threads that a block must be able to have. Kernels deal out their work in such units.
pub(crate) const MIN_THREADS: usize = 32;

/// The local memory that the built-in kernels need, in bytes. Clustering uses 32 KiB beside a block's own words.
const MIN_LOCAL_BYTES: u64 = 33 << 10;

/// An OpenCL device, as its driver describes it.
#[derive(Clone, Debug)]
pub struct DeviceInfo {
    /// The device's name.
    pub name: String,
    /// The name and the version of its driver.
    pub driver: String,
    /// Whether it is a GPU, and not a CPU or another accelerator.
    pub is_gpu: bool,
    pub(crate) device: Device,
}

/// Returns whether `driver` names a version of PoCL, the Portable Computing Language, before 6.
fn is_old_pocl(driver: &str) -> bool {
    let version =
        driver.strip_prefix("Portable Computing Language ").and_then(|rest| rest.split_once('.'));
    version.is_some_and(|(major, _)| major.parse().is_ok_and(|major: u32| major < 6))
}

impl DeviceInfo {
    fn new(platform: &Platform, device: Device) -> Result<Self, ClError> {
        Ok(Self {
            name: device.name()?.trim().into(),
            driver: format!("{} {}", platform.name()?.trim(), device.driver_version()?.trim()),
            is_gpu: device.dev_type()? & CL_DEVICE_TYPE_GPU != 0,
            device,
        })
    }

    pub(crate) fn has_extension(&self, name: &str) -> bool {
        self.device.extensions().is_ok_and(|all| all.split_whitespace().any(|one| one == name))
    }

    /// Returns why the device cannot run any chain, if the driver's description shows that.
    pub(crate) fn lack(&self) -> Result<Option<String>, ClError> {
        let device = &self.device;
        let missing = ATOMICS.into_iter().find(|name| !self.has_extension(name));
        let lacks = [
            (!device.available()?, "it is not available"),
            (!device.compiler_available()?, "its driver has no compiler"),
            (device.local_mem_size()? < MIN_LOCAL_BYTES, "it has less than 33 KiB of local memory"),
            (is_old_pocl(&self.driver), "PoCL before version 6 aborts on compiling the kernels"),
            (!device.endian_little()?, "it is big-endian"),
            (
                device.max_work_group_size()? < MIN_THREADS,
                "its work-groups have fewer than 32 threads",
            ),
        ];
        let lack = lacks.into_iter().find(|lack| lack.0).map(|lack| lack.1.into());
        Ok(lack.or(missing.map(|name| format!("it lacks 64-bit atomics ({name})"))))
    }
}

/// Lists the devices of all installed drivers, with the GPUs first. A device's number is its index here. A
/// driver that cannot describe its devices is left out.
///
/// # Errors
///
/// [`Error::NoGpu`], if there is no device.
pub fn devices() -> Result<Vec<DeviceInfo>, Error> {
    // While one thread has PoCL set itself up, it tells any other that it has no device.
    static LISTING: Mutex<()> = Mutex::new(());
    let _listing = LISTING.lock();
    let platforms = get_platforms().map_err(|status| {
        Error::NoGpu(match status.0 {
            DLOPEN_RUNTIME_LOAD_FAILED => "the OpenCL library is not installed".into(),
            _ => format!("no OpenCL driver is installed ({status})"),
        })
    })?;
    let of_platform = |platform| {
        let ids = Platform::get_devices(platform, CL_DEVICE_TYPE_ALL).unwrap_or_default();
        ids.into_iter().filter_map(move |id| DeviceInfo::new(platform, id.into()).ok())
    };
    let mut all = Vec::from_iter(platforms.iter().flat_map(of_platform));
    all.sort_by_key(|device| !device.is_gpu);
    if all.is_empty() { Err(Error::NoGpu("no OpenCL driver has a device".into())) } else { Ok(all) }
}

#[test]
fn only_old_versions_of_pocl_are_refused() {
    let drivers = [
        "Portable Computing Language 5.0+debian",
        "Portable Computing Language 10.1",
        "NVIDIA CUDA 5.0",
    ];
    assert_eq!(drivers.map(is_old_pocl), [true, false, false]);
}
