//! Scalars, vectors and small matrices for tracking, written once for three algebra back ends.
//!
//! [`Vector3`], [`Matrix`], [`Symmetric`] and [`Transform3`] are generic over their element type,
//! which implements [`Scalar`]. "Scalar" is meant as in linear algebra: an element of a vector or a
//! matrix. It may be a single number, or a SIMD register with one number in each of its *lanes*.
//!
//! In this crate, a *back end* is an implementation of `Scalar`. It is unrelated to the tracker's
//! back ends, which run kernels on a CPU or a GPU. The element type selects the back end, so the
//! choice is made at compile time and costs nothing.
//!
//! | back end | single precision | double precision | matrix routines | results |
//! | --- | --- | --- | --- | --- |
//! | plain | `f32` | `f64` | unrolled loops of fused multiply-adds | the same bits on a GPU and a CPU |
//! | nalgebra | `Nalgebra<f32>` | `Nalgebra<f64>` | nalgebra's | differ from plain by rounding |
//! | SIMD lanes | [`Lanes<f32, 8>`] | [`Lanes<f64, 4>`] | the plain ones, with one track in each lane | the same bits as plain, in each lane |
//!
//! [`Lanes`] is an ordinary array, and works on any processor. To use the registers of AVX2 or
//! AVX-512 explicitly, write the computation as a [`Task`] and pass it to [`Simd::run`].
//!
//! ```
//! use algebra::{Lanes, Scalar, Symmetric, Symmetric2};
//!
//! fn chi2<S: Scalar>(residual: S) -> S {
//!     let covariance: Symmetric2<S> = Symmetric([4.0, 2.0, 5.0].map(S::of));
//!     covariance.inverse().quadratic_form([S::TWO * residual, residual])
//! }
//!
//! assert_eq!(chi2(3.0f32), 9.0);
//! assert_eq!(chi2(Lanes([0.0, 1.0, 2.0, 3.0f64])), Lanes([0.0, 1.0, 4.0, 9.0]));
//! # #[cfg(feature = "nalgebra")]
//! assert_eq!(chi2(algebra::Nalgebra(3.0f64)).0, 9.0);
//! ```
//!
//! # Branches
//!
//! A comparison may be true in some lanes and false in others, so it returns a [`Mask`], which has
//! one `bool` for each lane. Choose values with [`Lanewise::select`], and skip work with
//! [`Mask::any`] and [`Mask::all`]. For a single number the mask is a plain `bool`, and these calls
//! compile to an ordinary branch.
//!
//! ```
//! use algebra::{Lanes, Mask, Scalar};
//!
//! fn halved_until_below_one<S: Scalar>(mut x: S) -> S {
//!     loop {
//!         let large = S::ONE.is_at_most(x);
//!         if !large.any() {
//!             return x;
//!         }
//!         x = S::select(large, x * S::HALF, x);
//!     }
//! }
//!
//! assert_eq!(halved_until_below_one(6.0f32), 0.75);
//! assert_eq!(halved_until_below_one(Lanes([6.0f32, 0.1])), Lanes([0.75, 0.1]));
//! ```
//!
//! An [`Integer`] holds one index or count for each lane, and [`wide!`] lets a struct hold one set
//! of field values for each lane. So even a search can run in all lanes at once, with a mask of the
//! lanes that have not finished. Code that needs ordinary branches requires a [`Real`]: a scalar
//! with one lane, which can be compared with `<`. The plain and nalgebra back ends are `Real`.
//!
//! # Reproducible results
//!
//! Only operations that IEEE 754 defines exactly are used, and every fused multiply-add is
//! explicit. The elementary functions are series built from those operations, not calls to the
//! platform's library. On a concrete `f32` or `f64`, a call such as `y.atan2(x)` resolves to the
//! standard library's method, so name the trait to get this crate's version:
//!
//! ```
//! use algebra::Scalar;
//!
//! assert_eq!(Scalar::atan2(0.0f32, -1.0), f32::PI);
//! ```
//!
//! # Failure
//!
//! No value makes an operation panic, since a panic on a GPU destroys the whole CUDA context. The
//! inverse of a singular matrix is not finite, and does not affect the matrices in other lanes.
//!
//! # Speed
//!
//! On x86-64, call this crate from inside [`with_best_instructions`], or compile with the target
//! features `avx2` and `fma`. Otherwise the results are the same, but each multiply-add is a
//! library call.
//!
//! `cargo bench -p algebra` times the operations on each back end, side by side.
//!
//! # Features
//!
//! | feature | effect |
//! | --- | --- |
//! | `std` (default) | Uses the standard library's `sqrt` and `mul_add`, and detects AVX2 and AVX-512 at run time. It has no effect on a GPU. |
//! | `nalgebra` | Adds the `Nalgebra` back end. |
//!
//! Without `std` the crate builds for any target. On a CPU, `sqrt` and `mul_add` then come from the
//! `libm` crate, which gives the same bits, and [`Simd`] offers only [`Simd::Scalar`].
#![no_std]

simt::select_target! {
    device => {}
    host => {
        #[cfg(feature = "std")]
        extern crate std;
    }
}

#[macro_use]
mod back_ends;
mod elementary;
mod factorisation;
mod ieee;
mod instructions;
mod integer;
mod lanewise;
mod mask;
mod matrix;
mod pod;
mod products;
mod scalar;
mod symmetric;
mod transform;
mod vector;

#[cfg(feature = "nalgebra")]
pub use back_ends::Nalgebra;
pub use back_ends::{LaneIntegers, LaneMask, Lanes};
#[doc(hidden)]
pub use bytemuck;
pub use instructions::{Float, Simd, Task, with_best_instructions};
pub use integer::Integer;
pub use lanewise::{Lanewise, Wide};
pub use mask::Mask;
pub use matrix::Matrix;
pub use pod::{FloatLayout, Gap};
pub use scalar::{Real, Scalar};
pub use symmetric::{Symmetric, Symmetric2, Symmetric5};
pub use transform::Transform3;
pub use vector::Vector3;
