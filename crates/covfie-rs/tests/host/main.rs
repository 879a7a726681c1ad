//! Grids, the fields made of them, and their files.

mod cvf;
mod grids;
mod layers;
mod shared;
mod support;
mod text;
