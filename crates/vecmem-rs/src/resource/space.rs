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
    /// A CUDA GPU's own memory, which only the driver can zero and copy.
    #[cfg(feature = "cuda")]
    Device(std::sync::Arc<cudarc::driver::CudaContext>),
    /// An OpenCL device's own memory, which only its driver can zero and copy.
    #[cfg(feature = "opencl")]
    OpenCl(std::sync::Arc<crate::opencl::Context>),
}

impl Space {
    /// Zeroes `bytes` bytes at `start`, and returns when they are zeroed.
    ///
    /// # Safety
    ///
    /// The range must be allocated in this space, and nobody else may use it.
    pub(crate) unsafe fn zero(&self, start: *mut u8, bytes: usize) -> Result<(), Error> {
        #[cfg(feature = "opencl")]
        if let Self::OpenCl(context) = self {
            // SAFETY: by the caller's promise.
            return if bytes == 0 { Ok(()) } else { unsafe { context.zero(start, bytes) } };
        }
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
        #[cfg_attr(not(any(feature = "cuda", feature = "opencl")), expect(unused_variables))]
        target: Space,
        to: *mut u8,
        bytes: usize,
    ) -> Result<(), Error> {
        #[cfg(feature = "opencl")]
        // SAFETY: by the caller's promise. Each copy ends within this call.
        unsafe {
            match (self, &target) {
                _ if bytes == 0 => return Ok(()),
                (Self::Host, Self::OpenCl(device)) => {
                    return Ok(device.write(None, from, to, bytes)?.wait()?);
                }
                (Self::OpenCl(device), Self::Host) => {
                    return Ok(device.read(None, from, to, bytes)?.wait()?);
                }
                (Self::OpenCl(device), Self::OpenCl(other))
                    if std::sync::Arc::ptr_eq(device, other) =>
                {
                    return device.copy(from, to, bytes);
                }
                #[allow(
                    unreachable_patterns,
                    reason = "only the feature `cuda` adds another space"
                )]
                (Self::OpenCl(_), _) | (_, Self::OpenCl(_)) => {
                    let on_host = crate::Buffer::new(crate::Host, bytes)?;
                    self.copy(from, Self::Host, on_host.as_ptr(), bytes)?;
                    return Self::Host.copy(on_host.as_ptr(), target, to, bytes);
                }
                _ => {}
            }
        }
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
