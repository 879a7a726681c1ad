//! [`Scalar`], [`Integer`] and [`Mask`] on the registers of AVX2 with FMA. A mask is a register in
//! which each lane has all bits set for true, or none for false.
//!
//! The macros that declare the types are documented in the parent module.

use core::arch::x86_64::*;

use bytemuck::must_cast as cast;

use super::Pieces;
use crate::{Integer, Lanewise, Mask, Scalar, Wide};

pub(crate) fn is_supported() -> bool {
    std::is_x86_feature_detected!("avx2")
        && std::is_x86_feature_detected!("fma")
        && std::is_x86_feature_detected!("bmi1")
        && std::is_x86_feature_detected!("bmi2")
        && std::is_x86_feature_detected!("popcnt")
}

/// Runs `work`. Whatever is inlined into this function is compiled for AVX2 and FMA.
#[target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt")]
pub(crate) fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// AVX2 compares only signed integers. Adding this to both sides gives an unsigned comparison.
const SIGN: u32 = 1 << 31;
/// The permutation that puts the low words of four 64-bit lanes first, and their high words last.
const DEINTERLEAVE: __m256i = cast([0, 2, 4, 6, 1, 3, 5, 7]);

mask! {
    Mask8(__m256), 8, cast([u32::MAX; 8]), cast([0; 8]);
    _mm256_and_ps, _mm256_or_ps, _mm256_xor_ps;
    bits |m| _mm256_movemask_ps(m);
    from_bits |bits| {
        let own: U32x8 = cast([1, 2, 4, 8, 16, 32, 64, 128]);
        (own & bits).equals(own).0
    };
}

mask! {
    Mask4(__m256d), 4, cast([u64::MAX; 4]), cast([0u64; 4]);
    _mm256_and_pd, _mm256_or_pd, _mm256_xor_pd;
    bits |m| _mm256_movemask_pd(m);
    from_bits |bits| {
        let own: U32x4 = cast([1, 2, 4, 8]);
        (own & bits).equals(own).0
    };
}

/// Defines `compared`, which wraps the result of a comparison as a mask and hides its origin from
/// the optimiser. The optimiser would otherwise pack the mask into narrower lanes at each branch,
/// and unpack it again.
macro_rules! opaque {
    ($($mask:ident($register:ty))+) => {$(
        impl $mask {
            #[inline]
            #[target_feature(enable = "avx")]
            fn compared(mut mask: $register) -> Self {
                // SAFETY: the assembly is only a comment.
                unsafe {
                    core::arch::asm!("/* {} */", inout(ymm_reg) mask, options(pure, nomem, nostack, preserves_flags));
                }
                Self(mask)
            }
        }
    )+};
}

opaque!(Mask8(__m256) Mask4(__m256d));

integer! {
    U32x8(__m256i), 8, Mask8, ymm, with_avx2;
    is_below |a, b| cast(_mm256_cmpgt_epi32((U32x8(b) + SIGN).0, (U32x8(a) + SIGN).0));
    equals cast(_mm256_cmpeq_epi32(a, b));
    select |m| cast(_mm256_blendv_ps(cast(b), cast(a), m));
    join |piece| _mm256_set_m128i(piece.get(1), piece.get(0));
}

integer! {
    U32x4(__m128i), 4, Mask4, xmm, with_avx2;
    is_below |a, b| {
        cast(_mm256_cvtepi32_epi64(_mm_cmpgt_epi32((U32x4(b) + SIGN).0, (U32x4(a) + SIGN).0)))
    };
    equals cast(_mm256_cvtepi32_epi64(_mm_cmpeq_epi32(a, b)));
    select |m| {
        let narrow = _mm256_castps256_ps128(_mm256_permutevar8x32_ps(cast(m), DEINTERLEAVE));
        cast(_mm_blendv_ps(cast(b), cast(a), narrow))
    };
    join |piece| piece.get(0);
}

float! {
    F32(__m256), [f32; 8], U32x8, Mask8;
    _mm256_set1_ps _mm256_add_ps _mm256_sub_ps _mm256_mul_ps _mm256_div_ps _mm256_fmadd_ps _mm256_sqrt_ps
    _mm256_min_ps _mm256_max_ps _mm256_and_ps _mm256_or_ps _mm256_xor_ps _mm256_cmp_ps
    _mm256_cvtepi32_ps _mm256_cvttps_epi32;
    select |m, yes, no| _mm256_blendv_ps(no, yes, m);
    // The exponent lies above the 23 bits of the fraction.
    exponent |words| words[0] >> 23;
    from_words |words| cast(words[0]);
    to_words |x| [cast(x)];
}

float! {
    F64(__m256d), [f64; 4], U32x4, Mask4;
    _mm256_set1_pd _mm256_add_pd _mm256_sub_pd _mm256_mul_pd _mm256_div_pd _mm256_fmadd_pd _mm256_sqrt_pd
    _mm256_min_pd _mm256_max_pd _mm256_and_pd _mm256_or_pd _mm256_xor_pd _mm256_cmp_pd
    _mm256_cvtepi32_pd _mm256_cvttpd_epi32;
    select |m, yes, no| _mm256_blendv_pd(no, yes, m);
    // The exponent lies in the high word, above that word's 20 bits of the fraction.
    exponent |words| words[1] >> 20;
    from_words |words| {
        let (low, high) = (words[0].0, words[1].0);
        cast(_mm256_set_m128i(_mm_unpackhi_epi32(low, high), _mm_unpacklo_epi32(low, high)))
    };
    to_words |x| cast::<_, [__m128i; 2]>(_mm256_permutevar8x32_epi32(cast(x), DEINTERLEAVE));
}
