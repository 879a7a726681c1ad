//! The OpenCL back end of traccc. [`Gpu`] runs the kernels on an OpenCL device of any vendor, from OpenCL C
//! that `opencl-builder` has translated from their Rust source.
//!
//! It needs only an OpenCL driver, which it loads at run time. Applications use it through the `traccc` crate.

mod cache;
mod compiler;
mod devices;
mod gpu;
mod launches;
mod program;
mod progress;
mod self_test;
mod stream;

pub use devices::{DeviceInfo, devices};
pub use gpu::Gpu;

use std::sync::{Mutex, MutexGuard, PoisonError};

use opencl3::error_codes::ClError;
use traccc_model::Error;

/// Locks `mutex`, even after a panic: this crate's locks guard nothing that a panic can leave half changed.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Turns a driver's status into an [`Error`].
trait Describe<T> {
    /// Adds to a failure what was being done.
    fn while_doing(self, what: &str) -> Result<T, Error>;
}

impl<T> Describe<T> for Result<T, ClError> {
    fn while_doing(self, what: &str) -> Result<T, Error> {
        self.map_err(|status| {
            Error::Backend(format!("the OpenCL driver reports {status} while {what}"))
        })
    }
}
