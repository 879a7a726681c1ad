//! The three kinds of memory that the CUDA driver allocates.
#![allow(unsafe_code)]

use std::ptr::NonNull;
use std::sync::Arc;

use cudarc::driver::sys::{CUdevice_attribute, CUmemAttach_flags, CUresult};
use cudarc::driver::{CudaContext, DriverError, result};

use crate::{DeviceAccessible, Error, HostAccessible, MemoryResource, Space};

const OUT_OF_MEMORY: Error = Error::Cuda(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY));

/// The resource for a GPU's own memory, which the host cannot read.
#[derive(Clone, Debug)]
pub struct Device(pub Arc<CudaContext>);

/// The resource for pinned (page-locked) host memory, which the GPU copies at full speed and
/// without the host's help. Kernels can also access it in place, across the bus.
#[derive(Clone, Debug)]
pub struct Pinned(pub Arc<CudaContext>);

/// The resource for managed memory, whose pages migrate to the host or the GPU on access.
///
/// Asking for more memory than the GPU has free can hang the GPU, so such a request is refused.
/// That check misses earlier allocations whose pages are still on the host, so the caller must also
/// keep the sum of all requests small. If the host may not access managed memory while kernels run,
/// as under Windows, allocation fails with [`Error::ManagedUnsupported`].
#[derive(Clone, Debug)]
pub struct Managed(pub Arc<CudaContext>);

/// Zeroes a new allocation, and frees it again if that fails.
///
/// # Safety
///
/// `base` must be a new allocation of `bytes`, of the kind that `resource` frees.
unsafe fn zeroed(
    resource: &impl MemoryResource,
    base: *mut u8,
    bytes: usize,
) -> Result<NonNull<u8>, Error> {
    let base = NonNull::new(base).ok_or(OUT_OF_MEMORY)?;
    // SAFETY: nobody else has the allocation yet.
    unsafe {
        let zeroed = resource.space().zero(base.as_ptr(), bytes);
        zeroed.inspect_err(|_| resource.deallocate(base, bytes))?;
    }
    Ok(base)
}

/// Calls `free` with `context` current. A failure is left for the context's next call to report.
fn free_in(context: &CudaContext, free: impl FnOnce() -> Result<(), DriverError>) {
    // cudarc's `bind_to_thread` would not make the context current while an earlier error waits to
    // be reported, so call `set_current` directly.
    // SAFETY: the context is borrowed.
    context.record_err(unsafe { result::ctx::set_current(context.cu_ctx()) }.and_then(|()| free()));
}

// SAFETY: the driver aligns to 256 bytes, and the memory is zeroed before it is returned.
unsafe impl MemoryResource for Device {
    fn allocate(&self, bytes: usize) -> Result<NonNull<u8>, Error> {
        self.0.bind_to_thread()?;
        // SAFETY: the context is current, and the allocation is new.
        unsafe { zeroed(self, result::malloc_sync(bytes)? as *mut u8, bytes) }
    }

    unsafe fn deallocate(&self, base: NonNull<u8>, _bytes: usize) {
        // SAFETY: the caller passes a live allocation.
        free_in(&self.0, || unsafe { result::free_sync(base.as_ptr() as u64) });
    }

    fn space(&self) -> Space {
        Space::Device(Arc::clone(&self.0))
    }
}

// SAFETY: the driver aligns to 256 bytes at least, and the memory is zeroed before it is returned.
unsafe impl MemoryResource for Pinned {
    fn allocate(&self, bytes: usize) -> Result<NonNull<u8>, Error> {
        self.0.bind_to_thread()?;
        // SAFETY: the context is current, and the allocation is new.
        unsafe { zeroed(self, result::malloc_host(bytes, 0)?.cast(), bytes) }
    }

    unsafe fn deallocate(&self, base: NonNull<u8>, _bytes: usize) {
        // SAFETY: the caller passes a live allocation.
        free_in(&self.0, || unsafe { result::free_host(base.as_ptr().cast()) });
    }

    fn space(&self) -> Space {
        Space::Host
    }
}

// SAFETY: the driver aligns to 256 bytes, and the memory is zeroed before it is returned.
unsafe impl MemoryResource for Managed {
    fn allocate(&self, bytes: usize) -> Result<NonNull<u8>, Error> {
        let concurrent = CUdevice_attribute::CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS;
        if self.0.attribute(concurrent)? == 0 {
            return Err(Error::ManagedUnsupported);
        }
        let (free, _total) = self.0.mem_get_info()?;
        if bytes > free {
            return Err(OUT_OF_MEMORY);
        }
        // SAFETY: `mem_get_info` made the context current, and the allocation is new.
        unsafe {
            let base = result::malloc_managed(bytes, CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL)?;
            zeroed(self, base as *mut u8, bytes)
        }
    }

    unsafe fn deallocate(&self, base: NonNull<u8>, _bytes: usize) {
        // SAFETY: the caller passes a live allocation.
        free_in(&self.0, || unsafe { result::free_sync(base.as_ptr() as u64) });
    }

    fn space(&self) -> Space {
        Space::Host
    }
}

// SAFETY: pinned memory is host memory.
unsafe impl HostAccessible for Pinned {}
// SAFETY: `allocate` has checked that the host may access managed memory while kernels run.
unsafe impl HostAccessible for Managed {}

// SAFETY: it is the GPU's own memory.
unsafe impl DeviceAccessible for Device {}
// SAFETY: with unified addressing, which every 64-bit driver has, pinned memory has the same
// address on the GPU as on the host.
unsafe impl DeviceAccessible for Pinned {}
// SAFETY: managed memory has the same address on the GPU as on the host.
unsafe impl DeviceAccessible for Managed {}
