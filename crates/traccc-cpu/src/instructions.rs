//! Choosing the instruction set at run time, so that an installed program needs no compiler flags.
#![allow(unsafe_code)]

/// Runs `work`, compiled with AVX2 and FMA where the processor has them.
///
/// Only code that is inlined into `work` gains: a function that is not gives the same bits, but
/// makes a library call of each multiply-add. So kernel code is all `#[inline(always)]`.
#[inline(always)]
pub(crate) fn with_best_instructions(work: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        // SAFETY: the processor has both features.
        return unsafe { with_avx2(work) };
    }
    work();
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
fn with_avx2(work: impl FnOnce()) {
    work();
}
