//! The import of measurements, seeds or tracks that the user gives, in place of those that the
//! chain would find.
//!
//! [`StoreMeasurements`] takes the place of clustering. [`CandidatesFromLists`] turns lists of hits
//! into seeds and track candidates, and [`PrefitTracks`] estimates the state that their fit starts
//! from.

mod estimate;
#[cfg(feature = "std")]
pub(crate) mod host;
mod lists;
mod measurements;
mod prefit;

pub use lists::CandidatesFromLists;
pub(crate) use lists::HitRange;
pub use measurements::StoreMeasurements;
pub use prefit::PrefitTracks;
