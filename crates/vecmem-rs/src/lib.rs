//! Arenas of host and device memory, and views into them that kernels can use.
//!
//! A [`View`] is an offset and a length, not a pointer. So it stays true when its arena is copied
//! to a GPU, and a kernel that takes the arena's base as a parameter gets fast global loads.
//!
//! ```
//! use vecmem::{Buffer, Host, Layout};
//!
//! let mut layout = Layout::new();
//! let squares = layout.view::<u32>(4)?;
//! let mut buffer = Buffer::new(Host, layout.bytes())?;
//! let arena = buffer.arena();
//! for i in 0..4 {
//!     squares.set(arena, i, i * i);
//! }
//! assert_eq!(buffer.slice(squares), [0, 1, 4, 9]);
//! # Ok::<(), vecmem::Error>(())
//! ```
#![cfg_attr(not(feature = "std"), no_std)]
#![cfg_attr(target_arch = "nvptx64", feature(repr_simd))]

mod append;
mod arena;
#[cfg(feature = "std")]
mod buffer;
#[cfg(feature = "cuda")]
pub mod cuda;
#[cfg(feature = "std")]
mod error;
#[cfg(feature = "std")]
mod image;
mod jagged;
#[cfg(feature = "std")]
mod layout;
mod view;

pub use append::AppendView;
pub use arena::{Arena, ArenaWords, ConstArena};
#[cfg(feature = "std")]
pub use buffer::{Buffer, Frozen, Host, HostAccessible, MemoryResource};
/// A type that an arena can hold: any bits are a value of it. Derive it with `bytemuck`, on a
/// `#[repr(C)]` struct with no padding and an alignment of at most 16.
pub use bytemuck::AnyBitPattern as Plain;
#[cfg(feature = "std")]
pub use error::Error;
#[cfg(feature = "std")]
pub use image::Image;
pub use jagged::JaggedView;
#[cfg(feature = "std")]
pub use layout::Layout;
pub use view::View;
