//! Zeroing and copying bytes in host or device memory.
#![allow(unsafe_code)]

use crate::Error;
#[cfg(feature = "cuda")]
use crate::cuda::driver;

/// The address space in which a memory resource allocates. A resource that wraps another has the
/// same space as the one that it wraps.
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
    /// Zeroes `bytes` bytes at `start`, and returns when they are zeroed.
    ///
    /// # Safety
    ///
    /// The range must be allocated in this space, and nobody else may use it.
    pub(crate) unsafe fn zero(&self, start: *mut u8, bytes: usize) -> Result<(), Error> {
        #[cfg(feature = "cuda")]
        if let Self::Device(context) = self {
            // SAFETY: by the caller's promise. `run` waits, so the work ends within this call.
            return driver::run(context, |stream| unsafe { driver::zero(start, bytes, stream) });
        }
        // SAFETY: by the caller's promise.
        unsafe { start.write_bytes(0, bytes) };
        Ok(())
    }

    /// Copies `bytes` bytes from the address `from` in this space to the address `to` in the space
    /// `target`, and returns when the copy is complete.
    ///
    /// # Safety
    ///
    /// Each range must be allocated in its space. Nothing else may write the source, or read or
    /// write the destination.
    pub(crate) unsafe fn copy(
        &self,
        from: *const u8,
        #[cfg_attr(not(feature = "cuda"), expect(unused_variables))] target: Space,
        to: *mut u8,
        bytes: usize,
    ) -> Result<(), Error> {
        #[cfg(feature = "cuda")]
        if let (Self::Device(context), _) | (_, Self::Device(context)) = (self, &target) {
            // SAFETY: by the caller's promise. `run` waits, so the work ends within this call.
            return driver::run(context, |stream| unsafe { driver::copy(from, to, bytes, stream) });
        }
        // SAFETY: by the caller's promise.
        unsafe { to.copy_from_nonoverlapping(from, bytes) };
        Ok(())
    }
}
