//! The two kinds of memory that an OpenCL driver allocates.
#![allow(unsafe_code)]

use std::ptr::{NonNull, null_mut, without_provenance_mut};
use std::sync::Arc;

use opencl3::error_codes::{CL_OUT_OF_HOST_MEMORY, ClError};
use opencl3::memory::{CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::CL_BLOCKING;

use super::Context;
use super::context::lock;
use crate::{Error, HostAccessible, MemoryResource, Space};

/// The resource for an OpenCL device's own memory, which the host cannot read.
#[derive(Clone, Debug)]
pub struct Device(pub Arc<Context>);

/// The resource for host memory that an OpenCL driver has allocated. A GPU's driver pins it, and copies it at
/// full speed. Kernels cannot access it.
#[derive(Clone, Debug)]
pub struct Pinned(pub Arc<Context>);

// SAFETY: the context gives each buffer an aligned range of addresses, and the buffer is zeroed.
unsafe impl MemoryResource for Device {
    fn allocate(&self, bytes: usize) -> Result<NonNull<u8>, Error> {
        // Whole units of 16 bytes are zeroed faster.
        let padded = bytes.checked_next_multiple_of(16).unwrap_or(bytes);
        let address = self.0.insert(self.0.new_buffer(CL_MEM_READ_WRITE, padded)?, padded);
        let base =
            NonNull::new(without_provenance_mut(address)).expect("the addresses start above 0");
        // SAFETY: nobody else has the allocation yet. Some drivers find out only now that memory is short.
        unsafe { self.0.zero(base.as_ptr(), padded) }.inspect_err(|_| self.0.remove(address))?;
        Ok(base)
    }

    unsafe fn deallocate(&self, base: NonNull<u8>, _bytes: usize) {
        self.0.remove(base.addr().get());
    }

    fn space(&self) -> Space {
        Space::OpenCl(Arc::clone(&self.0))
    }
}

// SAFETY: OpenCL aligns a mapped buffer for its widest vector type, and the memory is zeroed.
unsafe impl MemoryResource for Pinned {
    fn allocate(&self, bytes: usize) -> Result<NonNull<u8>, Error> {
        let buffer = self.0.new_buffer(CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes)?;
        let (mut mapped, access) = (null_mut(), CL_MAP_READ | CL_MAP_WRITE);
        // SAFETY: the range is the whole buffer, and the call waits.
        unsafe {
            self.0.queue.enqueue_map_buffer(
                &buffer,
                CL_BLOCKING,
                access,
                0,
                bytes,
                &mut mapped,
                &[],
            )
        }?;
        let base = NonNull::new(mapped.cast::<u8>()).ok_or(ClError(CL_OUT_OF_HOST_MEMORY))?;
        // SAFETY: the mapping has this many bytes, and nobody else has it yet.
        unsafe { base.write_bytes(0, bytes) };
        lock(&self.0.pinned).insert(base.addr().get(), (buffer, bytes));
        Ok(base)
    }

    unsafe fn deallocate(&self, base: NonNull<u8>, _bytes: usize) {
        let Some((buffer, _)) = lock(&self.0.pinned).remove(&base.addr().get()) else { return };
        // SAFETY: the buffer is mapped at `base`, which the caller no longer uses.
        let unmapped = unsafe {
            self.0.queue.enqueue_unmap_mem_object(buffer.get(), base.as_ptr().cast(), &[])
        };
        // A device that has failed cannot unmap the buffer, which is released all the same.
        _ = unmapped.and_then(|event| event.wait());
    }

    fn space(&self) -> Space {
        Space::Host
    }
}

// SAFETY: the memory stays mapped into the host's address space.
unsafe impl HostAccessible for Pinned {}
