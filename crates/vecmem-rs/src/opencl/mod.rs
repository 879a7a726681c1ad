//! Memory from an OpenCL driver, and asynchronous copies.
//!
//! ```no_run
//! use vecmem::opencl::opencl3::device::{self, CL_DEVICE_TYPE_GPU};
//! use vecmem::opencl::{Context, Device, Pinned};
//! use vecmem::{CachingPool, Host, Vector};
//!
//! let context = Context::new(device::get_all_devices(CL_DEVICE_TYPE_GPU)?[0].into())?;
//! let pool = CachingPool::new(Device(context.clone()));
//! let numbers = Vector::from_slice(Pinned(context), &[2u32, 7, 4])?.to(&pool)?;
//! assert_eq!(*numbers.to(Host)?, [2, 7, 4]);
//! # Ok::<(), vecmem::Error>(())
//! ```
//!
//! OpenCL 1.2 names a device's memory by handles, and has no addresses for it. So the address of a
//! [`Device`] allocation is only a number that its [`Context`] has assigned. [`Context::locate`] turns it into
//! the handle and the offset that a kernel needs.

mod buffer;
mod context;
mod memory;

pub use context::Context;
pub use memory::{Device, Pinned};
/// The version of opencl3 whose devices and queues this module takes.
pub use opencl3;
