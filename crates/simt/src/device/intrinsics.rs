//! GPU instructions that stable Rust cannot reach. The arithmetic functions have the names that C's
//! `math.h` gives them.
#![allow(unsafe_code)]

use core::mem::MaybeUninit;

/// Returns `a * b + c` in single precision, rounded once.
#[inline(always)]
pub fn fmaf(a: f32, b: f32, c: f32) -> f32 {
    core::intrinsics::fmaf32(a, b, c)
}

/// Returns the correctly rounded square root in single precision.
#[inline(always)]
pub fn sqrtf(x: f32) -> f32 {
    core::intrinsics::sqrtf32(x)
}

/// Returns `a * b + c` in double precision, rounded once.
#[inline(always)]
pub fn fma(a: f64, b: f64, c: f64) -> f64 {
    core::intrinsics::fmaf64(a, b, c)
}

/// Returns the correctly rounded square root in double precision.
#[inline(always)]
pub fn sqrt(x: f64) -> f64 {
    core::intrinsics::sqrtf64(x)
}

/// Copies 16 bytes with one vector load and one vector store. The bytes may be uninitialised.
///
/// # Safety
///
/// Both pointers must be aligned to 16 bytes. `from` must be valid for reads, and `to` for writes.
#[inline(always)]
pub unsafe fn copy_aligned(from: *const [u8; 16], to: *mut [u8; 16]) {
    #[repr(simd)]
    #[derive(Clone, Copy)]
    struct Vector([u32; 4]);
    // SAFETY: by the caller's promise.
    unsafe { to.cast::<MaybeUninit<Vector>>().write(from.cast::<MaybeUninit<Vector>>().read()) }
}
