//! Memory resources: the allocators that buffers take their memory from.
//!
//! An *adaptor* is a resource that gets its memory from another resource, its *upstream*.
#![allow(unsafe_code)]

mod arena;
mod free_list;
mod host;
mod instrumented;
mod pool;
mod space;

use std::ptr::NonNull;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use arena::ArenaResource;
pub use host::Host;
pub use instrumented::{Instrumented, Statistics};
pub use pool::CachingPool;
pub use space::Space;

use crate::Error;

/// An allocator of memory. A reference or an [`Arc`] to a resource is also a resource, which is how
/// containers share one.
///
/// # Safety
///
/// `allocate` must return zeroed memory of the size asked for, aligned to at least 16 bytes, that
/// stays valid and unshared until it is passed to `deallocate` or the resource is dropped. The
/// memory must lie in the address space that `space` returns, and `space` must always return the
/// same one.
pub unsafe trait MemoryResource {
    /// Allocates `bytes`, which must not be 0. The zeroing is complete on return, so work on any
    /// stream or queue sees zeroes.
    ///
    /// # Errors
    ///
    /// Fails if there is too little free memory, or if the driver reports an error.
    fn allocate(&self, bytes: usize) -> Result<NonNull<u8>, Error>;

    /// Frees an allocation.
    ///
    /// # Safety
    ///
    /// `base` and `bytes` must be the result and the argument of one call of `allocate`. The memory
    /// must not be used again, not even by work that is already queued on a GPU, because a pool
    /// reuses it without waiting.
    unsafe fn deallocate(&self, base: NonNull<u8>, bytes: usize);

    /// Returns where the memory lies, which decides how it is zeroed and copied.
    fn space(&self) -> Space;
}

/// A [`MemoryResource`] whose memory the host can read and write.
///
/// # Safety
///
/// Its pointers must be valid on the host.
pub unsafe trait HostAccessible: MemoryResource {}

/// A [`MemoryResource`] whose memory a GPU's kernels can read and write.
///
/// # Safety
///
/// Its pointers must be valid in a kernel.
pub unsafe trait DeviceAccessible: MemoryResource {}

/// Makes each `$pointer` to a resource `R` a resource too, by forwarding every call.
macro_rules! shared_resource {
    ($($pointer:ty),+) => {$(
        // SAFETY: every call goes to the resource behind the pointer.
        unsafe impl<R: MemoryResource + ?Sized> MemoryResource for $pointer {
            fn allocate(&self, bytes: usize) -> Result<NonNull<u8>, Error> {
                R::allocate(self, bytes)
            }

            unsafe fn deallocate(&self, base: NonNull<u8>, bytes: usize) {
                // SAFETY: by the caller's promise.
                unsafe { R::deallocate(self, base, bytes) }
            }

            fn space(&self) -> Space {
                R::space(self)
            }
        }

        // SAFETY: the memory is `R`'s.
        unsafe impl<R: HostAccessible + ?Sized> HostAccessible for $pointer {}
        // SAFETY: the memory is `R`'s.
        unsafe impl<R: DeviceAccessible + ?Sized> DeviceAccessible for $pointer {}
    )+};
}

shared_resource!(&R, Arc<R>);

/// The start of an allocation that an adaptor holds.
#[derive(Clone, Copy, Debug)]
struct Block(NonNull<u8>);

// SAFETY: an adaptor is only as `Send` or `Sync` as its upstream, which the memory belongs to.
unsafe impl Send for Block {}

/// Locks an adaptor's state, even if the mutex is poisoned. Adaptors call neither their upstream
/// nor user code while they hold a lock, so a panic there leaves the state consistent.
fn lock<T>(state: &Mutex<T>) -> MutexGuard<'_, T> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}
