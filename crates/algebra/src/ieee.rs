//! The square root and the fused multiply-add, which stable Rust has only in `std`.
//!
//! IEEE 754 requires both to be correctly rounded, so all three sources give the same bits: the GPU's
//! instructions, the standard library and the `libm` crate. The names are those of C's `math.h`.

simt::select_target! {
    device => {
        pub(crate) use simt::intrinsics::{fma, fmaf, sqrt, sqrtf};
    }
    host => {
        #[cfg(not(feature = "std"))]
        pub(crate) use libm::{fma, fmaf, sqrt, sqrtf};

        // These become single instructions when they are inlined into a function with the target
        // feature. Those of `libm` stay calls.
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
