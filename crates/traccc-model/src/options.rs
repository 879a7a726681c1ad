//! The choices of what reconstruction starts from, how it propagates, where it stops and what it
//! returns.

use serde::{Deserialize, Serialize};

/// The kind of data that events hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Input {
    /// Cells, as built with [`Event::builder`](super::Event::builder).
    #[default]
    Cells,
    /// Measurements, as built with [`Event::of_measurements`](super::Event::of_measurements).
    Measurements,
    /// Cells in the [records](super::RecordHeader) of a raw file, which the kernels check and
    /// decode.
    Raw,
}

/// The navigator, which finds the next surface that a track crosses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum NavigatorKind {
    /// The layer navigator, which goes from layer to layer and is the faster of the two. It needs
    /// barrels and discs of flat modules, and material that is uniform on each surface.
    Layers,
    /// The portal navigator, which goes from volume to volume and works in any geometry.
    Portals,
}

/// The last stage to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Until {
    /// Stops after clustering, with the clusters and their positions on the modules.
    Measurements,
    /// Stops after the measurements have been converted to positions in space.
    Spacepoints,
    /// Stops with the seeds of all passes. Track finding runs too, since each pass seeds on the
    /// hits that earlier passes leave.
    Seeds,
    /// Stops after ambiguity resolution and the track fit.
    #[default]
    Tracks,
    /// Stops after the primary vertices, and the secondary vertices if they are requested.
    Vertices,
    /// Stops after the trigger selections, with a decision on each event.
    Selections,
}

/// Which events' results are returned. The counts and the trigger decision are returned for every
/// event.
///
/// With any choice but `All`, an event that has more cells than the global event cut,
/// `selections.max_cells`, is not reconstructed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Keep {
    /// The results of every event are returned.
    #[default]
    All,
    /// The results are returned only for events that the selections accept.
    Accepted,
    /// Only the counts and the decisions are returned.
    Decisions,
}

/// The stepper, which transports tracks through the magnetic field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum StepperKind {
    /// The exact helix, which needs a uniform field.
    Helix,
    /// The adaptive Runge-Kutta-Nyström stepper, which works in any field.
    Rkn,
}

/// What the [hit lists](super::Event::with_hit_lists) of events are, when they replace seeding or
/// track finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Given {
    /// Each list is a seed of three hits. The seeds are followed with the cuts of the last pass,
    /// and the tracks then go through ambiguity resolution and the fit.
    Seeds,
    /// Each list is a whole track. The tracks are fitted, and returned in the same order.
    Tracks,
}
