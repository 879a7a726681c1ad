//! Memory resources, containers and copies for the host and a GPU, with views that kernels can use.
//!
//! A container owns one block of memory, its *arena*. A view holds offsets and lengths in that
//! arena, not pointers. So a view stays valid when the arena is copied to a GPU, any container
//! moves in a single transfer, and a kernel that takes the arena's base address as a parameter gets
//! fast global loads.
//!
//! | contents | owner | view |
//! | --- | --- | --- |
//! | an array | [`Vector`] | [`View`] |
//! | rows of different lengths | [`JaggedVector`] | [`JaggedView`] |
//! | records, with an array for each field ([`soa!`]) | [`SoaVector`] | [`SoaView`] |
//! | what kernels append | [`AppendBuffer`] | [`AppendView`] |
//! | several of those together | [`Container`] | your own struct of views |
//! | anything, with the views kept elsewhere | [`Buffer`] and a [`Layout`], or an [`Image`] (constant data) | any |
//!
//! A container takes its memory from an allocator, called a *resource*. An *adaptor* is a resource
//! that wraps another, its *upstream*. The last three resources below are adaptors.
//!
//! | [`MemoryResource`] | memory | [`HostAccessible`] | [`DeviceAccessible`] |
//! | --- | --- | --- | --- |
//! | [`Host`] | the heap | yes | no |
//! | `cuda::Pinned` | page-locked host memory | yes | yes |
//! | `cuda::Managed` | pages that move on demand | yes | yes |
//! | `cuda::Device` | a GPU's own | no | yes |
//! | [`CachingPool`] | freed blocks, reused by size | as its upstream | as its upstream |
//! | [`ArenaResource`] | pieces of large chunks | as its upstream | as its upstream |
//! | [`Instrumented`] | its upstream's, counted | as its upstream | as its upstream |
//!
//! New containers and buffers are zeroed, and any size may be 0. [`Container::to`] and
//! [`Container::copy_from`] copy between any two resources, and wait for the copy. The `cuda`
//! module has asynchronous copies, and shows how to launch a kernel.
//!
//! | feature | gives |
//! | --- | --- |
//! | none | views and arenas, `no_std`, for kernels |
//! | `std` (default) | containers, layouts, host memory and the adaptors |
//! | `lanes` | reading (*gather*) and writing (*scatter*) one element for each SIMD lane of the `algebra` crate |
//! | `cuda` | the `cuda` module; the driver is loaded at run time, so a build needs no CUDA |
//!
//! Without `std` the crate builds for any target. Atomic operations exist only where the target has
//! them. In particular, appending to an [`AppendView`] needs a target with 64-bit atomics.
//!
//! # Bounds checks on a GPU
//!
//! On the host, views always check their indices. On a GPU they do so only if the kernels are
//! compiled with `--cfg vecmem_bounds_checks`, which `ptx_builder::Builder::bounds_checks` sets. An
//! index beyond the length of its view then aborts the kernel, and the launch fails. A build with
//! these checks is slower, and is meant for tests. It does not check that a view lies within its
//! arena.
//!
//! # One function for the host and for a kernel
//!
//! A view reads and writes through a handle to the arena: an [`Arena`], or a [`ConstArena`] for
//! reading only. The host borrows the handle from the container, and a kernel builds it from its
//! parameters.
//!
//! ```
//! use vecmem::{Arena, ConstArena, Host, JaggedVector, JaggedView, Vector, View};
//!
//! fn sum_row(row: u32, from: ConstArena, rows: JaggedView<u32>, to: Arena, sums: View<u32>) {
//!     sums.set(to, row, rows.row(from, row).map(|i| rows.items.get(from, i)).sum());
//! }
//!
//! let rows = JaggedVector::from_rows(Host, &[vec![1, 2], vec![], vec![4]])?;
//! let mut sums = Vector::<u32, _>::zeroed(Host, rows.row_count())?;
//! let view = sums.view();
//! for row in 0..view.len() {
//!     sum_row(row, rows.const_arena(), rows.view(), sums.arena(), view);
//! }
//! assert_eq!(*sums, [3, 0, 4]);
//! # Ok::<(), vecmem::Error>(())
//! ```
//!
//! # Stacking resources
//!
//! Adaptors wrap any resource, in any order. Threads can share a resource by reference or in an
//! `Arc`.
//!
//! ```
//! use vecmem::{ArenaResource, CachingPool, Host, Instrumented, Vector};
//!
//! let heap = Instrumented::new(Host);
//! let memory = Instrumented::new(CachingPool::new(ArenaResource::new(&heap, 1 << 20)));
//! for len in 0..1000 {
//!     assert_eq!(Vector::<f64, _>::zeroed(&memory, len)?.iter().sum::<f64>(), 0.0);
//! }
//! assert_eq!((memory.statistics().allocations, heap.statistics().allocations), (1000, 1));
//! # Ok::<(), vecmem::Error>(())
//! ```
//!
//! # Nothing outlives its memory
//!
//! An arena handle borrows its container, and the container borrows its resource. A view may be
//! kept longer, since it is only an offset and a length. On the host, it is checked against
//! whatever arena it is used with.
//!
//! ```
//! # use vecmem::{CachingPool, Host, Vector};
//! let pool = CachingPool::new(Host);
//! let numbers = Vector::from_slice(&pool, &[7u32])?;
//! let (view, arena) = (numbers.view(), numbers.const_arena());
//! assert_eq!(view.get(arena, 0), 7);
//! drop(numbers);
//! drop(pool);
//! # Ok::<(), vecmem::Error>(())
//! ```
//!
//! So a view cannot be read once its container has been dropped,
//!
//! ```compile_fail,E0505
//! # use vecmem::{CachingPool, Host, Vector};
//! # let pool = CachingPool::new(Host);
//! # let numbers = Vector::from_slice(&pool, &[7u32])?;
//! let (view, arena) = (numbers.view(), numbers.const_arena());
//! drop(numbers);
//! assert_eq!(view.get(arena, 0), 7);
//! # Ok::<(), vecmem::Error>(())
//! ```
//!
//! and a pool cannot be dropped before the containers that were allocated from it:
//!
//! ```compile_fail,E0505
//! # use vecmem::{CachingPool, Host, Vector};
//! # let pool = CachingPool::new(Host);
//! let numbers = Vector::from_slice(&pool, &[7u32])?;
//! drop(pool);
//! drop(numbers);
//! # Ok::<(), vecmem::Error>(())
//! ```
#![cfg_attr(not(feature = "std"), no_std)]

mod append;
mod arena;
#[cfg(feature = "std")]
mod buffer;
#[cfg(feature = "std")]
mod container;
#[cfg(feature = "cuda")]
pub mod cuda;
#[cfg(feature = "std")]
mod error;
#[cfg(feature = "std")]
mod image;
mod jagged;
#[cfg(feature = "lanes")]
mod lanes;
#[cfg(feature = "std")]
mod layout;
#[cfg(feature = "opencl")]
pub mod opencl;
#[cfg(feature = "std")]
mod resource;
mod soa;
mod view;

pub use append::AppendView;
pub use arena::{Arena, ArenaWords, ConstArena};
#[cfg(feature = "std")]
pub use buffer::{Buffer, Frozen};
/// A type that an arena can hold: every bit pattern is a valid value, and the compiler inserts no
/// padding between or after its fields. Derive `Pod` and `Zeroable` with `bytemuck`, on a
/// `#[repr(C)]` struct with an alignment of at most 16.
///
/// Padding is refused because it is uninitialised, and an arena's bytes can be read as any type:
///
/// ```compile_fail,E0277
/// #[derive(Clone, Copy, bytemuck::AnyBitPattern)]
/// #[repr(C)]
/// struct Padded(u8, u32);
///
/// vecmem::Image::new().unwrap().push(&[Padded(1, 2)]);
/// ```
pub use bytemuck::Pod as Plain;
#[cfg(feature = "std")]
pub use container::{AppendBuffer, Container, JaggedVector, SoaVector, Vector};
#[cfg(feature = "std")]
pub use error::Error;
#[cfg(feature = "std")]
pub use image::Image;
pub use jagged::JaggedView;
#[cfg(feature = "std")]
pub use layout::Layout;
#[cfg(feature = "std")]
pub use resource::{
    ArenaResource, CachingPool, DeviceAccessible, Host, HostAccessible, Instrumented,
    MemoryResource, Space, Statistics,
};
pub use soa::{Placer, Record, SoaView};
pub use view::View;
