//! Readers for simulated events and for a tracker's results.

mod events;
mod fits;
mod folder;
mod hit_lists;
mod particles;
mod results;
mod truth;

pub use events::{Events, TrueMeasurement};
pub use fits::{Fit, TimeColumns, read_fits};
pub use folder::Folder;
pub use hit_lists::{HitList, read_hit_lists};
pub use particles::SimulatedHit;
pub use results::StoredResults;
pub use truth::Truth;
