//! Apache Parquet: writes tables of results, and reads flat tables and ColliderML's hits.

mod append;
mod checksum;
mod colliderml;
mod flat;
mod logical_type;
mod pages;
mod read;
mod shared_file;
mod write;

pub(crate) use append::GrowingParquet;
pub use colliderml::ColliderMlHits;
pub(crate) use flat::FlatColumns;
pub(crate) use write::{EncodedColumns, write};
