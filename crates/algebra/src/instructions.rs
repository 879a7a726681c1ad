//! Choosing the instruction set at run time, so that a program needs no compiler flags.
#![allow(unsafe_code)]

use core::fmt;

#[cfg(all(target_arch = "x86_64", feature = "std"))]
use crate::back_ends::x86::{avx2, avx512};
use crate::{Real, Scalar};

/// Runs a version of `work` that is compiled for AVX2 and FMA if the processor has them, and the
/// version for the build's own target features otherwise.
///
/// Only code that is inlined into `work` benefits, so mark the closure and everything that it calls
/// `#[inline(always)]`. Detecting the instructions needs the `std` feature.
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
    #[cfg(all(target_arch = "x86_64", feature = "std"))]
    if avx2::is_supported() {
        // SAFETY: the processor has the features.
        return unsafe { avx2::with_avx2(work) };
    }
    work()
}

/// A SIMD instruction set that can be chosen at run time. Every choice gives the same results, bit
/// for bit.
///
/// ```
/// use algebra::{Integer, Scalar, Simd, Task};
///
/// struct Roots<'a>(&'a mut [f32; 16]);
///
/// impl Task<f32> for Roots<'_> {
///     type Output = ();
///
///     fn run<S: Scalar<Number = f32>>(self) {
///         S::Integer::with_instructions(#[inline(always)] || {
///             for numbers in self.0.chunks_exact_mut(S::LANES) {
///                 let roots = S::from_lanes(|lane| numbers[lane]).sqrt();
///                 numbers.copy_from_slice(bytemuck::cast_slice(&[roots]));
///             }
///         });
///     }
/// }
///
/// let mut numbers = [9.0; 16];
/// Simd::best().run(Roots(&mut numbers));
/// assert_eq!(numbers, [3.0; 16]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Simd {
    /// No SIMD: one number at a time, on any processor.
    Scalar,
    /// x86-64's AVX2, with FMA, BMI2 and POPCNT: 8 lanes of `f32`, or 4 of `f64`.
    Avx2,
    /// x86-64's AVX-512: 16 lanes of `f32`, or 8 of `f64`.
    Avx512,
}

impl Simd {
    /// Returns whether this processor has the instruction set.
    pub fn is_supported(self) -> bool {
        match self {
            #[cfg(all(target_arch = "x86_64", feature = "std"))]
            Self::Avx2 => avx2::is_supported(),
            #[cfg(all(target_arch = "x86_64", feature = "std"))]
            Self::Avx512 => avx512::is_supported(),
            _ => self == Self::Scalar,
        }
    }

    /// Returns the instruction sets that this processor has, narrowest first.
    pub fn supported() -> impl Iterator<Item = Self> {
        [Self::Scalar, Self::Avx2, Self::Avx512].into_iter().filter(|simd| simd.is_supported())
    }

    /// Returns the widest instruction set that this processor has.
    pub fn best() -> Self {
        Self::supported().last().unwrap_or(Self::Scalar)
    }

    /// Runs `task` with this instruction set, or on single numbers if the processor lacks it.
    pub fn run<T: Float, K: Task<T>>(self, task: K) -> K::Output {
        T::run(self, task)
    }
}

impl fmt::Display for Simd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Scalar => "no SIMD",
            Self::Avx2 => "AVX2",
            Self::Avx512 => "AVX-512",
        })
    }
}

/// A computation on `T` that is generic over the number of SIMD lanes. [`Simd::run`] runs it.
pub trait Task<T: Real> {
    /// The result of the computation.
    type Output;

    /// Runs the computation with the type `S`, which holds one `T` in each lane. To be fast, the
    /// arithmetic must be inlined into the closure that is passed to
    /// [`Integer::with_instructions`](crate::Integer::with_instructions).
    fn run<S: Scalar<Number = T>>(self) -> Self::Output;
}

/// A number type that a SIMD register can hold: `f32` or `f64`.
pub trait Float: Real {
    #[doc(hidden)]
    fn run<K: Task<Self>>(simd: Simd, task: K) -> K::Output;
}

/// Implements [`Float`] for `$float`. `$lanes` names its SIMD type in both `avx2` and `avx512`.
macro_rules! float {
    ($float:ty, $lanes:ident) => {
        impl Float for $float {
            fn run<K: Task<Self>>(simd: Simd, task: K) -> K::Output {
                match simd {
                    #[cfg(all(target_arch = "x86_64", feature = "std"))]
                    Simd::Avx2 if simd.is_supported() => task.run::<avx2::$lanes>(),
                    #[cfg(all(target_arch = "x86_64", feature = "std"))]
                    Simd::Avx512 if simd.is_supported() => task.run::<avx512::$lanes>(),
                    _ => task.run::<Self>(),
                }
            }
        }
    };
}

float!(f32, F32);
float!(f64, F64);
