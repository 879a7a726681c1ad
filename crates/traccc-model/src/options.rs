//! The choices of what a chain starts from, how it propagates, where it stops and what it returns.

use serde::{Deserialize, Serialize};

/// What the events are made of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Input {
    /// From [`Event::builder`](super::Event::builder).
    #[default]
    Cells,
    /// From [`Event::of_measurements`](super::Event::of_measurements).
    Measurements,
    /// Cells in the [records](super::RecordHeader) of a raw file, which the kernels check and decode.
    Raw,
}

/// How tracks find their way from surface to surface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum NavigatorKind {
    /// The faster. It needs barrels and discs of flat modules, and slabs of material.
    Layers,
    /// For any geometry.
    Portals,
}

/// The last stage to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Until {
    /// Clusters and their positions on the modules.
    Measurements,
    /// Those positions in space.
    Spacepoints,
    /// The seeds of all passes. Tracks are followed too, since each pass needs those before it.
    Seeds,
    /// Resolved and fitted tracks.
    #[default]
    Tracks,
    /// Primary vertices; and secondary ones, if they are asked for.
    Vertices,
    /// A decision on each event.
    Selections,
}

/// Of which events the results come back. Counts and decisions always do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Keep {
    /// Of all. With either of the others, an event beyond the global event cut is not reconstructed.
    #[default]
    All,
    /// Of those that the selections accept.
    Accepted,
    /// Of none.
    Decisions,
}

/// How tracks are moved through the field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum StepperKind {
    /// The exact helix. It needs a uniform field.
    Helix,
    /// Adaptive Runge-Kutta-Nyström.
    Rkn,
}

/// What the hit lists of events are, where they take the place of a search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Given {
    /// Three hits each. They are followed with the cuts of the last pass, resolved and fitted.
    Seeds,
    /// Whole tracks. Each is fitted, and they come back in the same order.
    Tracks,
}
