//! The square root and the fused multiply-add, which stable Rust has only in `std`.
//!
//! IEEE 754 requires both operations to be correctly rounded, so the GPU's instructions, the
//! standard library and the `libm` crate all give the same bits. The functions have the names that
//! C's `math.h` gives them.

simt::select_target! {
    device => {
        pub(crate) use simt::intrinsics::{fma, fmaf, sqrt, sqrtf};
    }
    host => {
        #[cfg(not(feature = "std"))]
        pub(crate) use libm::{fma, fmaf, sqrt, sqrtf};

        // The standard library's methods become single instructions when they are inlined into a
        // function that is compiled for FMA. The functions of `libm` always remain calls.
        #[cfg(feature = "std")]
        macro_rules! from_std {
            ($float:ident, $fma:ident, $sqrt:ident) => {
                #[inline(always)]
                pub(crate) fn $fma(a: $float, b: $float, c: $float) -> $float {
                    a.mul_add(b, c)
                }

                #[inline(always)]
                pub(crate) fn $sqrt(x: $float) -> $float {
                    x.sqrt()
                }
            };
        }

        #[cfg(feature = "std")]
        from_std!(f32, fmaf, sqrtf);
        #[cfg(feature = "std")]
        from_std!(f64, fma, sqrt);
    }
}
