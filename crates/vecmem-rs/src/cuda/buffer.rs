//! Copies of parts of a device buffer, for callers that do their own synchronisation.
#![allow(unsafe_code)]

use std::ops::Range;

use cudarc::driver::{CudaStream, result};

use super::{Device, Pinned};
use crate::{Buffer, Error, Plain};

impl Buffer<Device> {
    /// Queues a copy of `host` to byte `offset` of this buffer. Panics if it does not fit.
    ///
    /// The copy is fully asynchronous only if `host` is pinned.
    ///
    /// # Errors
    ///
    /// Fails if the driver refuses the copy.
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
        // SAFETY: the range is in this buffer, and the caller keeps `host` alive and unchanged.
        Ok(unsafe {
            result::memcpy_htod_async(
                self.as_ptr() as u64 + offset as u64,
                host,
                stream.cu_stream(),
            )
        }?)
    }

    /// Queues a copy of the range `bytes` to the same range of `host`. Panics if the range reaches
    /// past either buffer.
    ///
    /// # Errors
    ///
    /// Fails if the driver refuses the copy.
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
        // SAFETY: the range is in both buffers, and the caller leaves that range of `host` alone.
        unsafe {
            let to = std::slice::from_raw_parts_mut(host.as_ptr().add(bytes.start), bytes.len());
            let from = self.as_ptr() as u64 + bytes.start as u64;
            Ok(result::memcpy_dtoh_async(to, from, stream.cu_stream())?)
        }
    }
}
