//! Apache Parquet: writes tables of results, and reads flat tables and ColliderML's hits.

mod checksum;
mod colliderml;
mod flat;
mod logical_type;
mod pages;
mod read;
mod write;

pub use colliderml::ColliderMlHits;
pub(crate) use flat::FlatColumns;
pub(crate) use write::write;
