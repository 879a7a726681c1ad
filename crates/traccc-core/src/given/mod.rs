//! Measurements, seeds or tracks that the user gives, in place of those that the chain would find.

mod estimate;
#[cfg(feature = "std")]
pub(crate) mod host;
mod lists;
mod measurements;
mod prefit;

pub use lists::CandidatesFromLists;
pub(crate) use lists::List;
pub use measurements::StoreMeasurements;
pub use prefit::PrefitTracks;
