//! Choosing the instruction set at run time, so that a program needs no compiler flags.
#![allow(unsafe_code)]

/// Runs `work`, compiled with AVX2 and FMA where the processor has them.
///
/// Only code that is inlined into `work` gains, so mark the closure and all that it calls
/// `#[inline(always)]`.
///
/// ```
/// use algebra::{Lanes, Scalar, with_best_instructions};
///
/// let x = Lanes([3.0f32; 8]);
/// let y = with_best_instructions(#[inline(always)] || x.mul_add(x, Lanes::ONE));
/// assert_eq!(y, Lanes([10.0; 8]));
/// ```
#[inline(always)]
pub fn with_best_instructions<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if std::is_x86_feature_detected!("avx2") && std::is_x86_feature_detected!("fma") {
        // SAFETY: the processor has both features.
        return unsafe { with_avx2(work) };
    }
    work()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
    work()
}
