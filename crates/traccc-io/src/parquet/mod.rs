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

/// Returns whether `file` is a Parquet file that this program has written.
pub(crate) fn is_ours(file: std::fs::File) -> bool {
    read::catch_errors("", || Ok(read::ParquetFile::open(file)?.is_ours())).unwrap_or(false)
}
