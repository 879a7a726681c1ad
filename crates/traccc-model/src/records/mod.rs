//! The plain records that kernels read and write. They have the same layout on every device.
//!
//! Clustering groups [`Cell`]s, and makes a [`LocalMeasurement`] and a [`Cluster`] of each group.
//! Seeding makes [`Spacepoint`]s and [`Seed`]s, track finding makes [`Candidate`]s, and the fit
//! makes [`Track`]s with their [`Hit`]s and [`State`]s. The vertices and the [`DecisionRecord`]
//! come last.
//!
//! A record that is generic over a `Scalar` or an `Integer` can hold either one value, or one value
//! for each SIMD lane.

mod analysis;
mod cell;
mod clustering;
mod counter;
mod measurement;
mod readout;
mod table;
mod time;
mod track;
mod under_test;
mod vertex;

pub use analysis::{ClusterCharge, EnergyLossRecord, ExtrapolationRecord, ExtrapolationStatus};
pub use cell::{Cell, ModuleCells, checksum_term, mix, unpack};
pub use clustering::Algorithm;
pub use counter::Counter;
pub use measurement::{
    Cluster, ClusterSize, GivenMeasurement, LocalMeasurement, Seed, Spacepoint, UNMEASURED,
};
pub use readout::{
    CellGrid, ClusterExtent, ClusterResponse, EqualCells, OVERHANG_BINS, RESPONSES, SIZE_CLASSES,
    measures,
};
pub use table::{ColumnType, TableLayout, TableRow};
pub use time::{MASS_HYPOTHESES, Time, TrackTime, VertexTime};
pub use track::{Candidate, FitStatus, Hit, State, Track};
pub use under_test::UnderTest;
pub use vertex::{DecisionRecord, PrimaryVertexRecord, SecondaryVertexRecord, VertexAssociation};

/// The value of an index that refers to nothing.
pub const NONE: u32 = u32::MAX;
