//! Memory from the CUDA driver, and copies between it and the host.
#![allow(unsafe_code)]

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaStream, result};

use crate::{Buffer, Error, HostAccessible, Image, MemoryResource, Plain};

/// A GPU's own memory. The host cannot read it.
#[derive(Clone, Debug)]
pub struct Device(pub Arc<CudaContext>);

/// Page-locked host memory, which the GPU copies at full speed and without the host's help.
#[derive(Clone, Debug)]
pub struct Pinned(pub Arc<CudaContext>);

// SAFETY: the driver aligns to 256 bytes, and the memory is zeroed before it is returned.
unsafe impl MemoryResource for Device {
    fn allocate(&self, bytes: usize) -> Result<NonNull<u8>, Error> {
        // A stream of its own, since the default one may not be used while a graph is captured.
        let stream = self.0.new_stream()?;
        // SAFETY: `new_stream` made the context current, and the range is the one just allocated.
        unsafe {
            let base = result::malloc_sync(bytes)?;
            let zeroed = result::memset_d8_async(base, 0, bytes, stream.cu_stream())
                .and_then(|()| stream.synchronize());
            if let Err(error) = zeroed {
                result::free_sync(base)?;
                return Err(error.into());
            }
            NonNull::new(base as *mut u8).ok_or(Error::OutOfHostMemory { bytes })
        }
    }

    unsafe fn deallocate(&self, base: NonNull<u8>, _bytes: usize) {
        self.0.record_err(self.0.bind_to_thread());
        // SAFETY: the caller passes a live allocation; the driver waits for work that uses it.
        self.0.record_err(unsafe { result::free_sync(base.as_ptr() as u64) });
    }
}

// SAFETY: the driver aligns to a page, and the memory is zeroed before it is returned.
unsafe impl MemoryResource for Pinned {
    fn allocate(&self, bytes: usize) -> Result<NonNull<u8>, Error> {
        self.0.bind_to_thread()?;
        // SAFETY: the context is current.
        let base = unsafe { result::malloc_host(bytes, 0) }?;
        let base = NonNull::new(base.cast::<u8>()).ok_or(Error::OutOfHostMemory { bytes })?;
        // SAFETY: these are the bytes just allocated.
        unsafe { base.write_bytes(0, bytes) };
        Ok(base)
    }

    unsafe fn deallocate(&self, base: NonNull<u8>, _bytes: usize) {
        self.0.record_err(self.0.bind_to_thread());
        // SAFETY: the caller passes a live allocation.
        self.0.record_err(unsafe { result::free_host(base.as_ptr().cast()) });
    }
}

// SAFETY: pinned memory is host memory.
unsafe impl HostAccessible for Pinned {}

impl Buffer<Device> {
    /// A copy of `image` on the device, complete on return.
    pub fn from_image(device: Device, image: &Image) -> Result<Self, Error> {
        let stream = device.0.new_stream()?;
        let buffer = Self::new(device, image.as_bytes().len())?;
        // SAFETY: the sizes are equal, and the image outlives the wait.
        unsafe {
            result::memcpy_htod_async(
                buffer.as_ptr() as u64,
                image.as_bytes(),
                stream.cu_stream(),
            )?;
        }
        stream.synchronize()?;
        Ok(buffer)
    }

    /// Queues a copy of `host` to the byte `offset` here. Panics if it does not fit.
    ///
    /// The copy needs no help from the host only if `host` is pinned.
    ///
    /// # Safety
    ///
    /// Until the stream has done the copy, `host` must live and must not be written.
    pub unsafe fn upload<T: Plain>(
        &mut self,
        offset: usize,
        host: &[T],
        stream: &CudaStream,
    ) -> Result<(), Error> {
        assert!(offset <= self.bytes() && size_of_val(host) <= self.bytes() - offset);
        stream.context().bind_to_thread()?;
        // SAFETY: the range is in this buffer, and the caller keeps `host` still.
        Ok(unsafe {
            result::memcpy_htod_async(
                self.as_ptr() as u64 + offset as u64,
                host,
                stream.cu_stream(),
            )
        }?)
    }

    /// Queues a copy of `bytes` of `host` to the same offsets here. Panics outside either buffer.
    ///
    /// # Safety
    ///
    /// As for [`upload`](Self::upload).
    pub unsafe fn mirror(
        &mut self,
        host: &Buffer<Pinned>,
        bytes: Range<usize>,
        stream: &CudaStream,
    ) -> Result<(), Error> {
        assert!(bytes.start <= bytes.end && bytes.end <= host.bytes());
        // SAFETY: the range is in `host`, and the caller keeps it still.
        unsafe {
            self.upload(
                bytes.start,
                std::slice::from_raw_parts(host.as_ptr().add(bytes.start), bytes.len()),
                stream,
            )
        }
    }

    /// Queues a copy of `bytes` to the same offsets of `host`. Panics outside either buffer.
    ///
    /// # Safety
    ///
    /// Until the stream has done the copy, `host` must live and those bytes must not be touched.
    pub unsafe fn download(
        &self,
        host: &mut Buffer<Pinned>,
        bytes: Range<usize>,
        stream: &CudaStream,
    ) -> Result<(), Error> {
        assert!(bytes.start <= bytes.end && bytes.end <= self.bytes().min(host.bytes()));
        stream.context().bind_to_thread()?;
        // SAFETY: the range is in both buffers, and the caller keeps away from it.
        unsafe {
            let to = std::slice::from_raw_parts_mut(host.as_ptr().add(bytes.start), bytes.len());
            let from = self.as_ptr() as u64 + bytes.start as u64;
            Ok(result::memcpy_dtoh_async(to, from, stream.cu_stream())?)
        }
    }
}
