//! A memory resource that counts the allocations made from another resource, its *upstream*.
#![allow(unsafe_code)]

use std::ptr::NonNull;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::lock;
use crate::{DeviceAccessible, Error, HostAccessible, MemoryResource, Space};

/// The counters of an [`Instrumented`] resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// The number of allocations that succeeded.
    pub allocations: u64,
    /// The number of allocations that failed.
    pub failures: u64,
    /// The number of allocations that were freed.
    pub deallocations: u64,
    /// The number of bytes that are allocated now.
    pub live_bytes: usize,
    /// The largest number of bytes that were allocated at one time.
    pub peak_bytes: usize,
    /// The total size of all allocations in bytes, freed or not.
    pub total_bytes: u64,
    /// The time that the upstream took to allocate and to free, summed over threads.
    pub time: Duration,
}

/// An adaptor that passes every call to its upstream resource, and keeps [`Statistics`] of them.
///
/// ```
/// use vecmem::{Buffer, Host, Instrumented};
///
/// let counted = Instrumented::new(Host);
/// drop(Buffer::new(&counted, 1000)?);
/// let _kept = Buffer::new(&counted, 10)?;
/// let statistics = counted.statistics();
/// assert_eq!((statistics.allocations, statistics.live_bytes, statistics.peak_bytes), (2, 10, 1000));
/// # Ok::<(), vecmem::Error>(())
/// ```
#[derive(Debug)]
pub struct Instrumented<R> {
    upstream: R,
    statistics: Mutex<Statistics>,
}

impl<R: MemoryResource> Instrumented<R> {
    /// Wraps `upstream`, with all counters at zero.
    pub fn new(upstream: R) -> Self {
        Self { upstream, statistics: Mutex::default() }
    }

    /// Returns the resource whose calls are counted.
    pub fn upstream(&self) -> &R {
        &self.upstream
    }

    /// Returns a consistent snapshot of the counters.
    pub fn statistics(&self) -> Statistics {
        *lock(&self.statistics)
    }
}

// SAFETY: every call goes to the upstream unchanged.
unsafe impl<R: MemoryResource> MemoryResource for Instrumented<R> {
    fn allocate(&self, bytes: usize) -> Result<NonNull<u8>, Error> {
        let start = Instant::now();
        let (base, time) = (self.upstream.allocate(bytes), start.elapsed());
        let mut statistics = lock(&self.statistics);
        statistics.time += time;
        if base.is_ok() {
            statistics.allocations += 1;
            statistics.live_bytes += bytes;
            statistics.peak_bytes = statistics.peak_bytes.max(statistics.live_bytes);
            statistics.total_bytes = statistics.total_bytes.saturating_add(bytes as u64);
        } else {
            statistics.failures += 1;
        }
        base
    }

    unsafe fn deallocate(&self, base: NonNull<u8>, bytes: usize) {
        // Subtract before freeing. Otherwise another thread could be given this memory while it
        // still counts as live, and `peak_bytes` would include it twice.
        lock(&self.statistics).live_bytes -= bytes;
        let start = Instant::now();
        // SAFETY: by the caller's promise.
        unsafe { self.upstream.deallocate(base, bytes) };
        let time = start.elapsed();
        let mut statistics = lock(&self.statistics);
        statistics.time += time;
        statistics.deallocations += 1;
    }

    fn space(&self) -> Space {
        self.upstream.space()
    }
}

// SAFETY: the memory is `R`'s.
unsafe impl<R: HostAccessible> HostAccessible for Instrumented<R> {}
// SAFETY: the memory is `R`'s.
unsafe impl<R: DeviceAccessible> DeviceAccessible for Instrumented<R> {}
