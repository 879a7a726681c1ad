//! Measurements, seeds or tracks that the user gives, in place of those that the chain would find.

mod estimate;
mod lists;
mod measurements;
mod prefit;

pub use lists::AdoptLists;
pub(crate) use lists::List;
pub use measurements::AdoptMeasurements;
pub(crate) use measurements::GivenPoint;
pub use prefit::PrefitTracks;
