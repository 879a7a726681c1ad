//! An OpenCL context, the allocations in it, and copies that wait.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use opencl3::command_queue::{self as queues, CommandQueue};
use opencl3::error_codes::ClError;
use opencl3::event::Event;
use opencl3::memory::{Buffer, ClMem};
use opencl3::types::{CL_NON_BLOCKING, cl_event, cl_mem, cl_mem_flags};

use crate::Error;

/// The alignment of the addresses that stand for device memory, and the first of them.
const ALIGN: usize = 256;

/// Buffers by their first address, each with its size in bytes.
pub(super) type Allocations = Mutex<BTreeMap<usize, (Buffer<u8>, usize)>>;

/// An OpenCL context of one device. It knows the buffers that the memory resources have allocated in it.
#[derive(Debug)]
pub struct Context {
    on_device: Allocations,
    /// The buffers of pinned memory, by the address at which they are mapped.
    pub(super) pinned: Allocations,
    /// The queue for allocations and for the copies that wait.
    pub(super) queue: CommandQueue,
    context: opencl3::context::Context,
}

pub(super) fn lock(
    allocations: &Allocations,
) -> MutexGuard<'_, BTreeMap<usize, (Buffer<u8>, usize)>> {
    allocations.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes over the event of a call that has queued a command.
pub(super) fn queued(event: Result<cl_event, i32>) -> Result<Event, Error> {
    Ok(Event::new(event.map_err(ClError)?))
}

impl Context {
    /// Creates a context for `device`.
    ///
    /// # Errors
    ///
    /// Fails if the driver refuses.
    pub fn new(device: opencl3::device::Device) -> Result<Arc<Self>, Error> {
        let context = opencl3::context::Context::from_device(&device)?;
        let (queue, on_device, pinned) =
            (CommandQueue::create_default(&context, 0)?, Mutex::default(), Mutex::default());
        Ok(Arc::new(Self { on_device, pinned, queue, context }))
    }

    /// Returns opencl3's context, for building programs and creating queues.
    pub fn get(&self) -> &opencl3::context::Context {
        &self.context
    }

    /// Returns the buffer that holds the `address` of [`Device`](super::Device) memory, and the offset in it
    /// in bytes. Returns `None` if no allocation of this context has that address.
    pub fn locate(&self, address: *const u8) -> Option<(cl_mem, usize)> {
        let allocations = lock(&self.on_device);
        let (start, (buffer, bytes)) = allocations.range(..=address.addr()).next_back()?;
        Some((buffer.get(), address.addr() - start)).filter(|(_, offset)| offset <= bytes)
    }

    pub(super) fn new_buffer(
        &self,
        flags: cl_mem_flags,
        bytes: usize,
    ) -> Result<Buffer<u8>, Error> {
        // SAFETY: no flag makes the driver use the null pointer.
        Ok(unsafe { Buffer::create(&self.context, flags, bytes, null_mut()) }?)
    }

    /// Keeps `buffer`, and returns an address for it that lies after all others.
    pub(super) fn insert(&self, buffer: Buffer<u8>, bytes: usize) -> usize {
        let mut allocations = lock(&self.on_device);
        let end = allocations.last_key_value().map_or(0, |(start, (_, bytes))| start + bytes);
        let address = (end + 1).next_multiple_of(ALIGN);
        allocations.insert(address, (buffer, bytes));
        address
    }

    pub(super) fn remove(&self, address: usize) {
        let buffer = lock(&self.on_device).remove(&address);
        drop(buffer);
    }

    fn allocation(&self, address: *const u8) -> (cl_mem, usize) {
        self.locate(address).expect("the memory is allocated in this context")
    }

    /// Zeroes `bytes` bytes of the device's memory, and waits for it.
    ///
    /// # Safety
    ///
    /// The range must be allocated, and nobody else may use it.
    pub(crate) unsafe fn zero(&self, start: *mut u8, bytes: usize) -> Result<(), Error> {
        let (buffer, offset) = self.allocation(start);
        // The pattern's size must divide the offset and the length, and a longer one is faster.
        let (pattern, size) = ([0u8; 16], 1 << (offset | bytes | 16).trailing_zeros());
        let (queue, pattern) = (self.queue.get(), pattern.as_ptr().cast());
        // SAFETY: by the caller's promise. The driver copies the pattern.
        let fill = unsafe {
            queues::enqueue_fill_buffer(queue, buffer, pattern, size, offset, bytes, 0, null())
        };
        Ok(queued(fill)?.wait()?)
    }

    /// Queues a copy of `bytes` bytes from the host's address `from` to the device's address `to`.
    ///
    /// # Safety
    ///
    /// Until the copy is done, both ranges must be allocated, and nothing else may use them but to read `from`.
    pub(crate) unsafe fn write(
        &self,
        queue: Option<&CommandQueue>,
        from: *const u8,
        to: *mut u8,
        bytes: usize,
    ) -> Result<Event, Error> {
        let ((buffer, offset), queue) = (self.allocation(to), queue.unwrap_or(&self.queue).get());
        // SAFETY: by the caller's promise.
        queued(unsafe {
            queues::enqueue_write_buffer(
                queue,
                buffer,
                CL_NON_BLOCKING,
                offset,
                bytes,
                from.cast(),
                0,
                null(),
            )
        })
    }

    /// Queues a copy of `bytes` bytes from the device's address `from` to the host's address `to`.
    ///
    /// # Safety
    ///
    /// As for [`write`](Self::write).
    pub(crate) unsafe fn read(
        &self,
        queue: Option<&CommandQueue>,
        from: *const u8,
        to: *mut u8,
        bytes: usize,
    ) -> Result<Event, Error> {
        let ((buffer, offset), queue) = (self.allocation(from), queue.unwrap_or(&self.queue).get());
        // SAFETY: by the caller's promise.
        queued(unsafe {
            queues::enqueue_read_buffer(
                queue,
                buffer,
                CL_NON_BLOCKING,
                offset,
                bytes,
                to.cast(),
                0,
                null(),
            )
        })
    }

    /// Copies `bytes` bytes within the device's memory, and waits for it.
    ///
    /// # Safety
    ///
    /// As for [`write`](Self::write).
    pub(crate) unsafe fn copy(
        &self,
        from: *const u8,
        to: *mut u8,
        bytes: usize,
    ) -> Result<(), Error> {
        let ((from, from_offset), (to, to_offset)) = (self.allocation(from), self.allocation(to));
        // SAFETY: by the caller's promise.
        let copy = unsafe {
            queues::enqueue_copy_buffer(
                self.queue.get(),
                from,
                to,
                from_offset,
                to_offset,
                bytes,
                0,
                null(),
            )
        };
        Ok(queued(copy)?.wait()?)
    }
}
