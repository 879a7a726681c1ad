//! What an analysis may ask for beside the tracks: their specific energy loss, and their parameters on other
//! surfaces. `docs/analysis.md` describes both.

mod energy_loss;
mod extrapolation;
mod follow;
#[cfg(feature = "std")]
pub(crate) mod host;
mod target;

pub use energy_loss::MeasureEnergyLoss;
pub use extrapolation::ExtrapolateTracks;
pub(crate) use follow::Follower;
pub(crate) use target::Target;
