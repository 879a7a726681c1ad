//! Grids, the fields made of them, and their files.

mod cvf;
mod grids;
mod headers;
mod layers;
mod shared;
mod support;
mod text;
