//! Counting what is asked of a resource.
#![allow(unsafe_code)]

use std::ptr::NonNull;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::lock;
use crate::{DeviceAccessible, Error, HostAccessible, MemoryResource, Space};

/// What an [`Instrumented`] resource has seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// The allocations that succeeded.
    pub allocations: u64,
    /// The allocations that failed.
    pub failures: u64,
    /// The allocations that were freed.
    pub deallocations: u64,
    /// The bytes that are allocated now.
    pub live_bytes: usize,
    /// The most bytes that were allocated at once.
    pub peak_bytes: usize,
    /// The bytes of all allocations, freed or not.
    pub total_bytes: u64,
    /// The time that the upstream took to allocate and to free, summed over threads.
    pub time: Duration,
}

/// Passes every call to its upstream, and keeps [`Statistics`] of them.
///
/// ```
/// use vecmem::{Buffer, Host, Instrumented};
///
/// let counted = Instrumented::new(Host);
/// drop(Buffer::new(&counted, 1000)?);
/// let _kept = Buffer::new(&counted, 10)?;
/// let seen = counted.statistics();
/// assert_eq!((seen.allocations, seen.live_bytes, seen.peak_bytes), (2, 10, 1000));
/// # Ok::<(), vecmem::Error>(())
/// ```
#[derive(Debug)]
pub struct Instrumented<R> {
    upstream: R,
    statistics: Mutex<Statistics>,
}

impl<R: MemoryResource> Instrumented<R> {
    /// Starts counting from zero.
    pub fn new(upstream: R) -> Self {
        Self { upstream, statistics: Mutex::default() }
    }

    /// The resource that is watched.
    pub fn upstream(&self) -> &R {
        &self.upstream
    }

    /// The figures so far, all of one moment.
    pub fn statistics(&self) -> Statistics {
        *lock(&self.statistics)
    }
}

// SAFETY: every call goes to the upstream unchanged.
unsafe impl<R: MemoryResource> MemoryResource for Instrumented<R> {
    fn allocate(&self, bytes: usize) -> Result<NonNull<u8>, Error> {
        let start = Instant::now();
        let (base, time) = (self.upstream.allocate(bytes), start.elapsed());
        let mut seen = lock(&self.statistics);
        seen.time += time;
        if base.is_ok() {
            seen.allocations += 1;
            seen.live_bytes += bytes;
            seen.peak_bytes = seen.peak_bytes.max(seen.live_bytes);
            seen.total_bytes = seen.total_bytes.saturating_add(bytes as u64);
        } else {
            seen.failures += 1;
        }
        base
    }

    unsafe fn deallocate(&self, base: NonNull<u8>, bytes: usize) {
        // First, or the peak would count twice a block that another thread gets at once.
        lock(&self.statistics).live_bytes -= bytes;
        let start = Instant::now();
        // SAFETY: by the caller's promise.
        unsafe { self.upstream.deallocate(base, bytes) };
        let time = start.elapsed();
        let mut seen = lock(&self.statistics);
        seen.time += time;
        seen.deallocations += 1;
    }

    fn space(&self) -> Space {
        self.upstream.space()
    }
}

// SAFETY: the memory is `R`'s.
unsafe impl<R: HostAccessible> HostAccessible for Instrumented<R> {}
// SAFETY: the memory is `R`'s.
unsafe impl<R: DeviceAccessible> DeviceAccessible for Instrumented<R> {}
