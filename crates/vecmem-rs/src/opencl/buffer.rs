//! Copies of parts of a device buffer, for callers that do their own synchronisation.
#![allow(unsafe_code)]

use std::ops::Range;

use opencl3::command_queue::CommandQueue;
use opencl3::event::Event;
use opencl3::types::cl_mem;

use super::{Device, Pinned};
use crate::{Buffer, Error};

impl Buffer<Device> {
    /// Returns OpenCL's handle of the buffer, to pass to a kernel.
    pub fn handle(&self) -> cl_mem {
        self.resource().0.locate(self.as_ptr()).expect("the buffer is allocated").0
    }

    /// Queues a copy of `host` to byte `offset` of this buffer. Panics if it does not fit.
    ///
    /// # Errors
    ///
    /// Fails if the driver refuses the copy, as some do an empty one.
    ///
    /// # Safety
    ///
    /// Until the queue has done the copy, `host` must live and must not be written.
    pub unsafe fn upload(
        &mut self,
        offset: usize,
        host: &[u8],
        queue: &CommandQueue,
    ) -> Result<Event, Error> {
        let to = self.at(&(offset..offset.saturating_add(host.len())));
        // SAFETY: `at` checks the range, and the caller keeps `host` alive and unchanged.
        unsafe { self.resource().0.write(Some(queue), host.as_ptr(), to, host.len()) }
    }

    /// Queues a copy of the range `bytes` to the same range of `host`. Panics if the range reaches past either
    /// buffer.
    ///
    /// # Errors
    ///
    /// Fails if the driver refuses the copy, as some do an empty one.
    ///
    /// # Safety
    ///
    /// Until the queue has done the copy, `host` must live and those bytes must not be touched.
    pub unsafe fn download(
        &self,
        host: &mut Buffer<Pinned>,
        bytes: Range<usize>,
        queue: &CommandQueue,
    ) -> Result<Event, Error> {
        // SAFETY: `at` checks both ranges, and the caller leaves that of `host` alone.
        unsafe {
            self.resource().0.read(Some(queue), self.at(&bytes), host.at(&bytes), bytes.len())
        }
    }
}
