//! [`Scalar`], [`Integer`] and [`Mask`] on the registers of AVX-512, using its subsets F, VL, DQ
//! and BW, which Skylake servers have. A mask has one bit for each lane.
//!
//! The macros that declare the types are documented in the parent module.

use core::arch::x86_64::*;

use bytemuck::must_cast as cast;

use super::Pieces;
use crate::{Integer, Lanewise, Mask, Scalar, Wide};

pub(crate) fn is_supported() -> bool {
    super::avx2::is_supported()
        && std::is_x86_feature_detected!("avx512f")
        && std::is_x86_feature_detected!("avx512vl")
        && std::is_x86_feature_detected!("avx512dq")
        && std::is_x86_feature_detected!("avx512bw")
}

/// Runs `work`. Whatever is inlined into this function is compiled for AVX-512.
#[target_feature(enable = "avx512f,avx512vl,avx512dq,avx512bw,bmi1,bmi2,popcnt")]
fn with_avx512<T>(work: impl FnOnce() -> T) -> T {
    work()
}

mask! {
    Mask16(u16), 16, u16::MAX, 0;
    u16::bitand, u16::bitor, u16::bitxor;
    bits |m| m;
    from_bits |bits| bits as u16;
}

mask! {
    Mask8(u8), 8, u8::MAX, 0;
    u8::bitand, u8::bitor, u8::bitxor;
    bits |m| m;
    from_bits |bits| bits as u8;
}

impl Mask16 {
    /// Wraps the result of a comparison as a mask.
    #[inline(always)]
    fn compared(mask: u16) -> Self {
        Self(mask)
    }
}

impl Mask8 {
    /// Wraps the result of a comparison as a mask.
    #[inline(always)]
    fn compared(mask: u8) -> Self {
        Self(mask)
    }
}

integer! {
    U32x16(__m512i), 16, Mask16, zmm, with_avx512;
    is_below |a, b| _mm512_cmplt_epu32_mask(a, b);
    equals _mm512_cmpeq_epu32_mask(a, b);
    select |m| _mm512_mask_blend_epi32(m, b, a);
    join |piece| {
        let two = _mm512_inserti32x4::<1>(_mm512_zextsi128_si512(piece.get(0)), piece.get(1));
        _mm512_inserti32x4::<3>(_mm512_inserti32x4::<2>(two, piece.get(2)), piece.get(3))
    };
}

integer! {
    U32x8(__m256i), 8, Mask8, ymm, with_avx512;
    is_below |a, b| _mm256_cmplt_epu32_mask(a, b);
    equals _mm256_cmpeq_epu32_mask(a, b);
    select |m| _mm256_mask_blend_epi32(m, b, a);
    join |piece| _mm256_set_m128i(piece.get(1), piece.get(0));
}

float! {
    F32(__m512), [f32; 16], U32x16, Mask16;
    _mm512_set1_ps _mm512_add_ps _mm512_sub_ps _mm512_mul_ps _mm512_div_ps _mm512_fmadd_ps _mm512_sqrt_ps
    _mm512_min_ps _mm512_max_ps _mm512_and_ps _mm512_or_ps _mm512_xor_ps _mm512_cmp_ps_mask
    _mm512_cvtepi32_ps _mm512_cvttps_epi32;
    select |m, yes, no| _mm512_mask_blend_ps(m, no, yes);
    // The exponent lies above the 23 bits of the fraction.
    exponent |words| words[0] >> 23;
    from_words |words| cast(words[0]);
    to_words |x| [cast(x)];
}

float! {
    F64(__m512d), [f64; 8], U32x8, Mask8;
    _mm512_set1_pd _mm512_add_pd _mm512_sub_pd _mm512_mul_pd _mm512_div_pd _mm512_fmadd_pd _mm512_sqrt_pd
    _mm512_min_pd _mm512_max_pd _mm512_and_pd _mm512_or_pd _mm512_xor_pd _mm512_cmp_pd_mask
    _mm512_cvtepi32_pd _mm512_cvttpd_epi32;
    select |m, yes, no| _mm512_mask_blend_pd(m, no, yes);
    // The exponent lies in the high word, above that word's 20 bits of the fraction.
    exponent |words| words[1] >> 20;
    from_words |words| {
        let (low, high) = (_mm512_cvtepu32_epi64(words[0].0), _mm512_cvtepu32_epi64(words[1].0));
        cast(_mm512_or_si512(low, _mm512_slli_epi64::<32>(high)))
    };
    to_words |x| [_mm512_cvtepi64_epi32(cast(x)), _mm512_cvtepi64_epi32(_mm512_srli_epi64::<32>(cast(x)))];
}
