//! Vector fields composed at compile time from storage, layout, interpolation and coordinates.
//!
//! A field is a stack of *layers*. Each layer is a [`Field`] that wraps the one inside it, and
//! holds only numbers and views, which are the offsets and lengths of arrays in an arena. So a
//! field can be passed to a kernel as it is, and a look-up compiles to inlined code with no dynamic
//! dispatch. The design and the `.cvf` format are those of
//! [covfie](https://github.com/acts-project/covfie).
//!
//! # From a file to a look-up
//!
//! A [`Grid`] owns values on the host, one for each of its points, which are called *nodes*. It
//! writes the values into an [`Image`], an arena that can be copied to a GPU byte for byte, and
//! returns the field that reads them from that arena.
//!
//! ```
//! use covfie::{Cylindrical, Field, Image, MagneticMap};
//!
//! let csv = "r,z,Br,Bz
//!            0,0,0,2
//!            0,1000,0,1
//!            500,0,0,2
//!            500,1000,0.5,1";
//! let MagneticMap::Rz(grid) = covfie::text::read_map(csv)? else { unreachable!() };
//!
//! let mut image = Image::new()?;
//! let field = Cylindrical(grid.linear::<f32>(&mut image)?);
//! assert_eq!(field.at(image.arena(), [0.0, -500.0, 500.0]), [0.0, -0.25, 1.5]);
//! # Ok::<(), covfie::Error>(())
//! ```
//!
//! [`text`] reads and writes text and CSV, and [`cvf`] covfie's binary files. No reader converts
//! units: see [`Grid::scaled`].
//!
//! # Layers
//!
//! The table lists the layers from the inside out. A field has `N` axes and `M` components. Only a
//! [`Texture`] limits those numbers. `S` is `f32` or `f64`. In *grid coordinates*, node `i` of an
//! axis is at `i`.
//!
//! | kind | layer | takes | passes to the inner layer |
//! | --- | --- | --- | --- |
//! | storage | [`Constant`] | anything | |
//! | | [`Array`] | `u32` | |
//! | | [`Texture`] | `[S; N]` in grid coordinates | |
//! | layout | [`Strided`], [`Morton`] | `[u32; N]` | `u32` |
//! | interpolation | [`Nearest`], [`Linear`] | `[S; N]` in grid coordinates | `[u32; N]` |
//! | bounds | [`Clamp`], [`Backup`] | `[S; N]` or `[u32; N]` | the same type |
//! | coordinates | [`Affine`], [`AffineMatrix`] | `[S; N]` | `[S; N]` |
//! | | [`Cylindrical`] | x, y, z | r, z |
//!
//! ```
//! use covfie::{Affine, Array, Backup, Field, Image, Linear, Strided};
//!
//! let mut image = Image::new()?;
//! let values = Array(image.push(&[[0.0f32], [10.0], [30.0]])?);
//! let nodes = Strided::new(values, [3]);
//! let field = Affine::spanning(Linear(nodes), [-1.0f32], [1.0], [3]);
//! assert_eq!(field.at(image.arena(), [0.5]), [20.0]);
//! assert_eq!(field.at(image.arena(), [7.0]), [30.0]);
//!
//! let zero_outside = Backup::new(field, [-1.0], [1.0], [0.0]);
//! assert_eq!(zero_outside.at(image.arena(), [7.0]), [0.0]);
//! # Ok::<(), covfie::Error>(())
//! ```
//!
//! A layer of your own is a `Copy` type that implements [`Field`]. A layout also implements
//! [`Lattice`].
//!
//! # The edge of a map
//!
//! **A coordinate beyond an edge is clamped to that edge, and NaN is treated as the first node.**
//! Each axis is treated separately, and the first and last nodes are inside. This holds for
//! [`Nearest`], [`Linear`] and [`Texture`], on a CPU and on a GPU, so no point leads outside the
//! storage. For another value outside, wrap the field in a [`Backup`].
//!
//! Storage and layouts take indices, and have no such rule. An index beyond an [`Array`] panics on
//! the host, and by default is not checked on a GPU.
//!
//! # On a GPU
//!
//! Without its features the crate is `no_std`, and compiles for a GPU or any other target. Copy the
//! image to the GPU, and pass the kernel its address and the field. Every layer is `repr(C)`, and
//! all but [`Texture`] give the same bits as on the host.
//!
//! On x86-64, look up from a function that has the `fma` target feature. Without that feature, each
//! fused multiply-add of [`Linear`] is a library call, which gives the same bits but is slower.
//!
//! # Features
//!
//! | feature | adds |
//! | --- | --- |
//! | `std` (default) | [`Grid`], [`MagneticMap`], [`text`] and [`cvf`] |
//! | `cuda` | `cuda::TextureArray`, which makes a [`Texture`]. The driver is loaded at run time. |
#![cfg_attr(not(feature = "std"), no_std, allow(rustdoc::broken_intra_doc_links))]
#![cfg_attr(all(target_arch = "nvptx64", not(simt_portable)), feature(asm_experimental_arch))]

mod bounds;
mod coordinates;
#[cfg(feature = "std")]
mod host;
mod interpolation;
mod layout;
mod storage;
mod texture;

pub use bounds::{Backup, Clamp};
pub use coordinates::{Affine, AffineMatrix, Cylindrical};
#[cfg(feature = "cuda")]
pub use host::cuda;
#[cfg(feature = "std")]
pub use host::{Error, Grid, MagneticMap, cvf, text};
pub use interpolation::{Linear, Nearest};
pub use layout::{Lattice, Morton, Strided, morton_index, morton_len};
pub use storage::{Array, Constant};
pub use texture::Texture;
pub use vecmem::ConstArena;
#[cfg(feature = "std")]
pub use vecmem::Image;

/// The usual field map: values on a regular grid, interpolated linearly.
pub type LinearMap<S, const N: usize, const M: usize> =
    Affine<Linear<Strided<Array<[S; M]>, N>>, S, N>;

/// The counterpart of a [`LinearMap`] in a GPU's texture memory.
pub type TextureMap<S, const N: usize, const M: usize> = Affine<Texture<N, M>, S, N>;

/// A field: something that has a value at each `Point`. Every layer implements this trait.
pub trait Field<Point>: Copy {
    /// The type of the field's value at a point.
    type Value;

    /// Returns the value at `point`. `arena` must be the one that the field's views point into.
    fn at(&self, arena: ConstArena<'_>, point: Point) -> Self::Value;
}
