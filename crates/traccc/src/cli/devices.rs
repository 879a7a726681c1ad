//! The `devices` command: lists what the GPU back ends can run on.

use crate::{Backend, DeviceStatus};
use anyhow::Result;

fn describe(device: &DeviceStatus) -> String {
    let backend = if device.backend == Backend::Cuda { "cuda" } else { "opencl" };
    let state = match (&device.why_unusable, &device.why_no_f64) {
        (Some(cause), _) => format!("not usable: {cause}"),
        (None, Some(cause)) => format!("usable in single precision only: {cause}"),
        (None, None) => "usable".into(),
    };
    let Some(number) = device.number else { return format!("--backend {backend}\n  {state}\n") };
    let name = if device.name.is_empty() { String::new() } else { format!("  {}\n", device.name) };
    let kind = if device.is_gpu { "" } else { "  not a GPU, so `auto` passes over it\n" };
    format!("--backend {backend} --devices {number}\n{name}{kind}  {state}\n")
}

pub fn run() -> Result<()> {
    let devices = String::from_iter(crate::list_devices().iter().map(describe));
    crate::cli::print(&format!("{devices}--backend cpu\n  usable\n"))
}
