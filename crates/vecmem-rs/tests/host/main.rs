//! Everything that needs no GPU.

mod arena;
#[path = "../common/mod.rs"]
mod common;
mod containers;
#[cfg(feature = "lanes")]
mod lanes;
mod resources;
