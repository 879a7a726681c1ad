//! Vector fields composed at compile time from storage, layout, interpolation and coordinates.
//!
//! Each layer is a [`Field`] over the one inside it, and holds only numbers and views. So a field is
//! a kernel argument as it stands.
//!
//! ```
//! use covfie::{Affine, Array, Field, Linear, Strided};
//!
//! let mut image = vecmem::Image::new()?;
//! let values = Array(image.push(&[[0.0f32], [10.0], [30.0]])?);
//! let nodes = Strided::new(values, [3]);
//! let field = Affine::spanning(Linear(nodes), [-1.0f32], [1.0], [3]);
//! assert_eq!(field.at(image.arena(), [0.5]), [20.0]);
//! # Ok::<(), vecmem::Error>(())
//! ```
#![no_std]

mod coordinates;
mod interpolation;
mod layout;
mod storage;

pub use coordinates::{Affine, Cylindrical};
pub use interpolation::Linear;
pub use layout::{Lattice, Strided};
pub use storage::{Array, Constant};
use vecmem::ConstArena;

/// A value for each `Point`.
pub trait Field<Point>: Copy {
    /// What the field holds.
    type Value;

    /// The value at `point`. `arena` is the one that the field's views point into.
    fn at(&self, arena: ConstArena<'_>, point: Point) -> Self::Value;
}
