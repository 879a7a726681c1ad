//! Zeroing and copying bytes in host or device memory.
#![allow(unsafe_code)]

use crate::Error;
#[cfg(feature = "cuda")]
use crate::cuda::driver;

/// The address space of a resource's memory. An adaptor returns that of its upstream resource.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Space {
    /// Memory that the host can address, including pinned and managed memory.
    Host,
    /// A GPU's own memory, which only the driver can zero and copy.
    #[cfg(feature = "cuda")]
    Device(std::sync::Arc<cudarc::driver::CudaContext>),
}

impl Space {
    /// Zeroes `bytes` at `start`, and waits for that.
    ///
    /// # Safety
    ///
    /// The range must be allocated in this space, and nobody else may use it.
    pub(crate) unsafe fn zero(&self, start: *mut u8, bytes: usize) -> Result<(), Error> {
        #[cfg(feature = "cuda")]
        if let Self::Device(context) = self {
            // SAFETY: by the caller's promise, which lasts until `run` has waited.
            return driver::run(context, |stream| unsafe { driver::zero(start, bytes, stream) });
        }
        // SAFETY: by the caller's promise.
        unsafe { start.write_bytes(0, bytes) };
        Ok(())
    }

    /// Copies `bytes` from `from` in this space to `to` in `target`, and waits for that.
    ///
    /// # Safety
    ///
    /// Each range must be allocated in its space. Nobody else may write the first or use the second.
    pub(crate) unsafe fn copy(
        &self,
        from: *const u8,
        #[cfg_attr(not(feature = "cuda"), expect(unused_variables))] target: Space,
        to: *mut u8,
        bytes: usize,
    ) -> Result<(), Error> {
        #[cfg(feature = "cuda")]
        if let (Self::Device(context), _) | (_, Self::Device(context)) = (self, &target) {
            // SAFETY: by the caller's promise, which lasts until `run` has waited.
            return driver::run(context, |stream| unsafe { driver::copy(from, to, bytes, stream) });
        }
        // SAFETY: by the caller's promise.
        unsafe { to.copy_from_nonoverlapping(from, bytes) };
        Ok(())
    }
}
