//! Relaxed atomic operations on integers in global memory, which all threads of a kernel can reach.
#![allow(unsafe_code)]

/// An integer that several threads can update atomically, with relaxed ordering.
///
/// # Safety
///
/// For every method, `at` must be aligned and valid for reads and writes, and any access by another
/// thread at the same time must be atomic too.
#[expect(clippy::missing_safety_doc, reason = "the trait states it once for all methods")]
pub trait Atomic: Copy {
    /// Reads the value at `at` atomically.
    unsafe fn load(at: *mut Self) -> Self;
    /// Adds `value`, wrapping on overflow, and returns the previous value.
    unsafe fn fetch_add(at: *mut Self, value: Self) -> Self;
    /// Stores the minimum of the current value and `value`, and returns the previous value.
    unsafe fn fetch_min(at: *mut Self, value: Self) -> Self;
    /// Stores the maximum of the current value and `value`, and returns the previous value.
    unsafe fn fetch_max(at: *mut Self, value: Self) -> Self;
}

// CUDA has its own implementations in `device::nvptx::atomic`. There, those of `core` would be atomic with
// respect to the host too, which kernels do not need.
cfg_select! {
    all(target_arch = "nvptx64", not(simt_portable)) => {}
    _ => {
        macro_rules! core_atomic {
            ($int:ident, $atomic:ident, $($method:ident),+) => {
                impl Atomic for $int {
                    #[inline(always)]
                    unsafe fn load(at: *mut Self) -> Self {
                        use core::sync::atomic::{Ordering, $atomic};
                        // SAFETY: `from_ptr` requires what the caller promises for `at`.
                        unsafe { $atomic::from_ptr(at) }.load(Ordering::Relaxed)
                    }
                    $(
                    #[inline(always)]
                    unsafe fn $method(at: *mut Self, value: Self) -> Self {
                        use core::sync::atomic::{Ordering, $atomic};
                        // SAFETY: `from_ptr` requires what the caller promises for `at`.
                        unsafe { $atomic::from_ptr(at) }.$method(value, Ordering::Relaxed)
                    }
                )+}
            };
        }

        #[cfg(target_has_atomic = "32")]
        core_atomic!(u32, AtomicU32, fetch_add, fetch_min, fetch_max);
        #[cfg(target_has_atomic = "64")]
        core_atomic!(u64, AtomicU64, fetch_add, fetch_min, fetch_max);
    }
}
