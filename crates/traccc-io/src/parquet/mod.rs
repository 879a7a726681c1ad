//! Apache Parquet: results out; flat tables and ColliderML's hits in.

mod checksum;
mod colliderml;
mod flat;
mod read;
mod value;
mod write;

pub use colliderml::ColliderMlHits;
pub(crate) use flat::to_text;
pub(crate) use write::write;
