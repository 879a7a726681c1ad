//! Scalars, vectors and small matrices that give the same bits on a GPU and a CPU.
//!
//! Only operations that IEEE 754 defines exactly are used, and every fused multiply-add is written
//! out. The elementary functions are series over those operations, not the platform's library.
//!
//! On x86-64, call this code from a function compiled with the `fma` target feature. Without it the
//! results are the same, but each multiply-add is a library call.
//!
//! ```
//! use algebra::{Real, Vector3};
//!
//! let (x, y) = (Vector3::new(1.0, 0.0, 0.0), Vector3::new(0.0, 1.0, 0.0));
//! assert_eq!(x.cross(y).z, 1.0f32);
//! assert_eq!(Real::atan2(0.0f32, -1.0), f32::PI);
//! ```
#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(core_intrinsics), allow(internal_features))]

// Stable Rust has `sqrt` and `mul_add` only in `std`.
#[cfg(not(target_arch = "nvptx64"))]
extern crate std;

mod elementary;
mod matrix;
mod scalar;
mod symmetric;
mod transform;
mod vector;

pub use matrix::Matrix;
pub use scalar::{Real, Scalar};
pub use symmetric::{Symmetric, Symmetric2, Symmetric5};
pub use transform::Transform3;
pub use vector::Vector3;
