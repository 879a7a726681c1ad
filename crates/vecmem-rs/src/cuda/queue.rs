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
/// The memory that the copies use stays borrowed until then. As with [`std::thread::scope`], there
/// is no guard whose destructor could be skipped. The host can do other things inside `work`, and
/// can nest scopes on other streams in it. A copy runs concurrently with the host only if its host
/// memory is pinned.
///
/// # Errors
///
/// Returns the error of `work`, or else that of the wait. Copies cannot be recorded (captured) into
/// a CUDA graph, so a stream that is being captured gives [`Error::Capturing`]. If `work` begins a
/// capture of `stream` and does not end it, the wait is impossible, and the process aborts.
///
/// # Examples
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
/// Nor can the source or the destination be freed before the wait:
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
    let queue = Queue { scoped: ScopedStream { stream, scope: PhantomData }, env: PhantomData };
    let outcome = catch_unwind(AssertUnwindSafe(|| work(&queue)));
    let waited = driver::wait(stream);
    let value = outcome.unwrap_or_else(|panic| resume_unwind(panic))?;
    waited.map(|()| value)
}

/// A stream that will be waited for before `'scope` ends.
#[derive(Clone, Copy, Debug)]
struct ScopedStream<'scope> {
    stream: &'scope CudaStream,
    /// Makes the type invariant in `'scope`, so that no shorter borrow can be passed for it. It
    /// also makes the type `!Send`. On another thread, the handle of CUDA's per-thread stream would
    /// mean that thread's stream, which the scope does not wait for.
    scope: PhantomData<*mut &'scope ()>,
}

impl<'scope> ScopedStream<'scope> {
    fn copy<V: Copy, R: MemoryResource>(
        self,
        from: &'scope Container<V, impl MemoryResource>,
        to: &'scope mut Container<V, R>,
    ) -> Result<Queued<'scope, V, R>, Error> {
        to.take_layout(from)?;
        let (bytes, stream) = (0..from.bytes(), driver::enter(self.stream)?);
        // SAFETY: `at` checks the ranges, and both containers stay borrowed until the scope has
        // waited. Only work on this stream can write either container meanwhile.
        unsafe { driver::copy(from.buffer.at(&bytes), to.buffer.at(&bytes), bytes.len(), stream) }?;
        Ok(Queued { scoped: self, container: to })
    }
}

/// The handle through which work is queued on the stream of a [`scope`].
#[derive(Debug)]
pub struct Queue<'scope, 'env: 'scope> {
    scoped: ScopedStream<'scope>,
    env: PhantomData<&'env mut &'env ()>,
}

impl<'scope> Queue<'scope, '_> {
    /// Queues a copy of `from` into `to`, as [`Container::copy_from`] does, and returns `to` for
    /// further work.
    ///
    /// # Errors
    ///
    /// Fails if `to` is too small and cannot grow, or if the driver refuses the copy.
    pub fn copy<V: Copy, R: MemoryResource>(
        &self,
        from: &'scope Container<V, impl MemoryResource>,
        to: &'scope mut Container<V, R>,
    ) -> Result<Queued<'scope, V, R>, Error> {
        self.scoped.copy(from, to)
    }

    /// Lends `container` to the stream until the scope ends, so that a kernel may write it.
    pub fn hold<V, R: MemoryResource>(
        &self,
        container: &'scope mut Container<V, R>,
    ) -> Queued<'scope, V, R> {
        Queued { scoped: self.scoped, container }
    }
}

/// A container that only the work on a [`scope`]'s stream may touch. A reference to it can be
/// passed to a launch in place of the container.
#[derive(Debug)]
pub struct Queued<'scope, V, R: MemoryResource> {
    scoped: ScopedStream<'scope>,
    /// The container. It is borrowed exclusively and hidden from the user, since its memory may be
    /// changing.
    pub(super) container: &'scope Container<V, R>,
}

impl<'scope, V: Copy, R: MemoryResource> Queued<'scope, V, R> {
    /// Returns the view of the contents.
    pub fn view(&self) -> V {
        self.container.view()
    }

    /// Queues a copy into `to`, after the work queued so far, and returns `to` for further work.
    ///
    /// # Errors
    ///
    /// Fails if `to` is too small and cannot grow, or if the driver refuses the copy.
    pub fn copy_to<Q: MemoryResource>(
        &self,
        to: &'scope mut Container<V, Q>,
    ) -> Result<Queued<'scope, V, Q>, Error> {
        self.scoped.copy(self.container, to)
    }
}

impl<T, R: DeviceAccessible> Queued<'_, AppendView<T>, R> {
    /// Queues an operation that empties the buffer.
    ///
    /// # Errors
    ///
    /// Fails if the stream is being captured, or if the driver refuses the operation.
    pub fn clear(&self) -> Result<(), Error> {
        let counter = self.container.view.requested.byte_range();
        let stream = driver::enter(self.scoped.stream)?;
        // SAFETY: `at` checks the range, which is the stream's alone until the scope has waited.
        unsafe { driver::zero(self.container.buffer.at(&counter), counter.len(), stream) }
    }
}
