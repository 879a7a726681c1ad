//! Relaxed atomic operations on words of global memory.
#![allow(unsafe_code)]

/// An integer that threads can update together.
///
/// # Safety
///
/// For every method, `at` must be aligned and valid for reads and writes, and any access by another
/// thread at the same time must be atomic too.
#[expect(clippy::missing_safety_doc, reason = "the trait states it once for all methods")]
pub trait Atomic: Copy {
    /// Reads.
    unsafe fn load(at: *mut Self) -> Self;
    /// Adds, wrapping, and returns the old value.
    unsafe fn fetch_add(at: *mut Self, value: Self) -> Self;
    /// Keeps the lesser, and returns the old value.
    unsafe fn fetch_min(at: *mut Self, value: Self) -> Self;
    /// Keeps the greater, and returns the old value.
    unsafe fn fetch_max(at: *mut Self, value: Self) -> Self;
}

macro_rules! atomic {
    ($int:ident, $host:ident, $($method:ident = $instruction:literal),+) => {
        impl Atomic for $int {
            #[inline(always)]
            unsafe fn load(at: *mut Self) -> Self {
                #[cfg(not(target_arch = "nvptx64"))]
                {
                    use core::sync::atomic::{Ordering, $host};
                    // SAFETY: the caller's promise is that of `from_ptr`.
                    unsafe { $host::from_ptr(at) }.load(Ordering::Relaxed)
                }
                // SAFETY: the caller promises a valid address. To PTX, a volatile load is a relaxed one.
                #[cfg(target_arch = "nvptx64")]
                unsafe { at.read_volatile() }
            }
        $(
            #[inline(always)]
            unsafe fn $method(at: *mut Self, value: Self) -> Self {
                #[cfg(not(target_arch = "nvptx64"))]
                {
                    use core::sync::atomic::{Ordering, $host};
                    // SAFETY: the caller's promise is that of `from_ptr`.
                    unsafe { $host::from_ptr(at) }.$method(value, Ordering::Relaxed)
                }
                // `core`'s atomics would order against the host too, which kernels never need.
                #[cfg(target_arch = "nvptx64")]
                {
                    let old: $int;
                    // SAFETY: the caller promises a valid address; arenas are in global memory.
                    unsafe { atomic!(@asm $int, $instruction, old, at, value) };
                    old
                }
            }
        )+}
    };
    (@asm u32, $($rest:tt)+) => { atomic!(@ptx reg32, $($rest)+) };
    (@asm u64, $($rest:tt)+) => { atomic!(@ptx reg64, $($rest)+) };
    (@ptx $reg:ident, $instruction:literal, $old:ident, $at:ident, $value:ident) => {
        core::arch::asm!(
            "{{ .reg .u64 at; cvta.to.global.u64 at, {1};",
            concat!("atom.global.", $instruction, " {0}, [at], {2}; }}"),
            out($reg) $old, in(reg64) $at, in($reg) $value, options(nostack)
        )
    };
}

atomic!(u32, AtomicU32, fetch_add = "add.u32", fetch_min = "min.u32", fetch_max = "max.u32");
atomic!(u64, AtomicU64, fetch_add = "add.u64", fetch_min = "min.u64", fetch_max = "max.u64");
