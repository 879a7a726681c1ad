//! Asynchronous copies, in a scope that waits for them.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use cudarc::driver::CudaStream;

use super::driver;
use crate::{AppendView, Container, DeviceAccessible, Error, MemoryResource};

/// Lets `work` queue copies on `stream`, and then waits for the stream, even after an error or a
/// panic.
///
/// What the copies use stays borrowed until then. As with [`std::thread::scope`], there is no guard
/// whose destructor could be skipped. The host is free inside `work`, and scopes on other streams
/// can be nested in it. A copy overlaps with the host only if its host side is pinned.
///
/// Copies cannot be captured into a graph ([`Error::Capturing`]). If `work` begins a capture of
/// `stream` and does not end it, the wait is impossible, and the process aborts.
///
/// ```no_run
/// # use vecmem::{Vector, cuda::{self, Device, Pinned}};
/// # let context = cuda::cudarc::driver::CudaContext::new(0)?;
/// # let stream = context.new_stream()?;
/// let device = Vector::<u32, _>::zeroed(Device(context.clone()), 4)?;
/// let mut host = Vector::<u32, _>::zeroed(Pinned(context), 4)?;
/// cuda::scope(&stream, |queue| {
///     queue.copy(&device, &mut host)?;
///     Ok(())
/// })?;
/// assert_eq!(host[0], 0);
/// # Ok::<(), vecmem::Error>(())
/// ```
///
/// The destination cannot be read while the copy may be running:
///
/// ```compile_fail,E0502
/// # use vecmem::{Vector, cuda::{self, Device, Pinned}};
/// # let context = cuda::cudarc::driver::CudaContext::new(0)?;
/// # let stream = context.new_stream()?;
/// # let device = Vector::<u32, _>::zeroed(Device(context.clone()), 4)?;
/// # let mut host = Vector::<u32, _>::zeroed(Pinned(context), 4)?;
/// cuda::scope(&stream, |queue| {
///     std::mem::forget(queue.copy(&device, &mut host)?);
///     assert_eq!(host[0], 0);
///     Ok(())
/// })?;
/// # Ok::<(), vecmem::Error>(())
/// ```
///
/// Nor can either side be freed before the wait:
///
/// ```compile_fail,E0597
/// # use vecmem::{Vector, cuda::{self, Device, Pinned}};
/// # let context = cuda::cudarc::driver::CudaContext::new(0)?;
/// # let stream = context.new_stream()?;
/// # let mut host = Vector::<u32, _>::zeroed(Pinned(context.clone()), 4)?;
/// cuda::scope(&stream, |queue| {
///     let device = Vector::<u32, _>::zeroed(Device(context.clone()), 4)?;
///     queue.copy(&device, &mut host)?;
///     Ok(())
/// })?;
/// # Ok::<(), vecmem::Error>(())
/// ```
pub fn scope<'env, T>(
    stream: &'env CudaStream,
    work: impl for<'scope> FnOnce(&'scope Queue<'scope, 'env>) -> Result<T, Error>,
) -> Result<T, Error> {
    driver::enter(stream)?;
    let queue = Queue { lane: Lane { stream, scope: PhantomData }, env: PhantomData };
    let outcome = catch_unwind(AssertUnwindSafe(|| work(&queue)));
    let waited = driver::wait(stream);
    let value = outcome.unwrap_or_else(|panic| resume_unwind(panic))?;
    waited.map(|()| value)
}

/// A stream that will be waited for before `'scope` ends.
#[derive(Clone, Copy, Debug)]
struct Lane<'scope> {
    stream: &'scope CudaStream,
    /// Invariant, so that no shorter borrow passes for `'scope`. Bound to its thread, since on
    /// another a per-thread stream would be one that nobody waits for.
    scope: PhantomData<*mut &'scope ()>,
}

impl<'scope> Lane<'scope> {
    fn copy<V: Copy, R: MemoryResource>(
        self,
        from: &'scope Container<V, impl MemoryResource>,
        to: &'scope mut Container<V, R>,
    ) -> Result<Queued<'scope, V, R>, Error> {
        to.take_layout(from)?;
        let (bytes, stream) = (0..from.bytes(), driver::enter(self.stream)?);
        // SAFETY: `at` checks the ranges, and both stay borrowed until the scope has waited. Only
        // work on this stream can write either of them meanwhile.
        unsafe { driver::copy(from.buffer.at(&bytes), to.buffer.at(&bytes), bytes.len(), stream) }?;
        Ok(Queued { lane: self, container: to })
    }
}

/// Queues work within a [`scope`].
#[derive(Debug)]
pub struct Queue<'scope, 'env: 'scope> {
    lane: Lane<'scope>,
    env: PhantomData<&'env mut &'env ()>,
}

impl<'scope> Queue<'scope, '_> {
    /// Queues the one transfer of [`Container::copy_from`], and returns `to` for further work.
    pub fn copy<V: Copy, R: MemoryResource>(
        &self,
        from: &'scope Container<V, impl MemoryResource>,
        to: &'scope mut Container<V, R>,
    ) -> Result<Queued<'scope, V, R>, Error> {
        self.lane.copy(from, to)
    }

    /// Gives `container` to the stream until the scope ends, for a kernel to write.
    pub fn hold<V, R: MemoryResource>(
        &self,
        container: &'scope mut Container<V, R>,
    ) -> Queued<'scope, V, R> {
        Queued { lane: self.lane, container }
    }
}

/// A container that only the work on a [`scope`]'s stream may touch. A reference to it is a launch
/// argument, like one to the container.
#[derive(Debug)]
pub struct Queued<'scope, V, R: MemoryResource> {
    lane: Lane<'scope>,
    /// Borrowed exclusively, and never shown to the user: its memory may be changing.
    pub(super) container: &'scope Container<V, R>,
}

impl<'scope, V: Copy, R: MemoryResource> Queued<'scope, V, R> {
    /// The view of the contents.
    pub fn view(&self) -> V {
        self.container.view()
    }

    /// Queues a copy of what the work so far leaves here, and returns `to` for further work.
    pub fn copy_to<Q: MemoryResource>(
        &self,
        to: &'scope mut Container<V, Q>,
    ) -> Result<Queued<'scope, V, Q>, Error> {
        self.lane.copy(self.container, to)
    }
}

impl<T, R: DeviceAccessible> Queued<'_, AppendView<T>, R> {
    /// Queues the emptying of the buffer.
    pub fn clear(&self) -> Result<(), Error> {
        let counter = self.container.view.requested.byte_range();
        let stream = driver::enter(self.lane.stream)?;
        // SAFETY: `at` checks the range, which is the stream's alone until the scope has waited.
        unsafe { driver::zero(self.container.buffer.at(&counter), counter.len(), stream) }
    }
}
