//! An event's results as tables.

mod columns;
mod sheet;
mod tracks;
mod vertices;

use std::io::{Result, Write};

pub use columns::Column;
use columns::Columns;
use sheet::{Csv, Sheet};
use traccc_core::host::results::Reconstruction;

/// How a table is stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// As text.
    #[default]
    Csv,
    /// As Apache Parquet, with the same columns.
    #[cfg(feature = "parquet")]
    Parquet,
}

impl Format {
    /// What the names of its files end in, after the point.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            #[cfg(feature = "parquet")]
            Self::Parquet => "parquet",
        }
    }
}

/// One of the tables that an event's results make. `docs/results.md` has their columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ResultTable {
    /// A row for each cluster.
    Measurements,
    /// For each that has a place in space.
    Spacepoints,
    /// For each hit of each seed.
    Seeds,
    /// For each hit of each track.
    Tracks,
    /// For each track.
    TrackParams,
    /// The smoothed state at each hit.
    TrackStates,
    /// For each primary vertex.
    Vertices,
    /// What each track has to do with those.
    TrackWeights,
    /// For each pair of tracks that meet elsewhere.
    SecondaryVertices,
}

impl ResultTable {
    /// Every one.
    pub const ALL: &[Self] = &[
        Self::Measurements,
        Self::Spacepoints,
        Self::Seeds,
        Self::Tracks,
        Self::TrackParams,
        Self::TrackStates,
        Self::Vertices,
        Self::TrackWeights,
        Self::SecondaryVertices,
    ];

    /// Its part of a file's name.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Measurements => "measurements",
            Self::Spacepoints => "spacepoints",
            Self::Seeds => "seeds",
            Self::Tracks => "tracks",
            Self::TrackParams => "track_params",
            Self::TrackStates => "track_states",
            Self::Vertices => "vertices",
            Self::TrackWeights => "track_weights",
            Self::SecondaryVertices => "secondary_vertices",
        }
    }

    /// `eventNNNNNNNNN-<kind>.<extension>`.
    pub fn file_name(self, event: u64, format: Format) -> String {
        crate::event_files::file_name(event, self.kind(), format)
    }

    /// Writes this table of `result`.
    pub fn write(
        self,
        out: &mut (dyn Write + Send),
        result: &Reconstruction,
        format: Format,
    ) -> Result<()> {
        match format {
            Format::Csv => self.fill(&mut Csv::new(out, result.precision()), result),
            #[cfg(feature = "parquet")]
            Format::Parquet => {
                crate::parquet::write(out, &self.columns(result)).map_err(std::io::Error::other)
            }
        }
    }

    /// This table of `result` in memory: each column's name and values.
    pub fn columns(self, result: &Reconstruction) -> Vec<(String, Column)> {
        let mut columns = Columns { precision: result.precision(), named: Vec::new() };
        self.fill(&mut columns, result).expect("only writing to a file can fail");
        columns.named
    }

    fn fill(self, sheet: &mut dyn Sheet, result: &Reconstruction) -> Result<()> {
        match self {
            Self::Measurements => tracks::measurements(sheet, result),
            Self::Spacepoints => tracks::spacepoints(sheet, result),
            Self::Seeds => tracks::hit_lists(sheet, (0..).zip(result.seeds())),
            Self::Tracks => {
                tracks::hit_lists(sheet, result.tracks().map(|track| (track.id, track.hits)))
            }
            Self::TrackParams => tracks::parameters(sheet, result),
            Self::TrackStates => tracks::states(sheet, result),
            Self::Vertices => vertices::primaries(sheet, result),
            Self::TrackWeights => vertices::weights(sheet, result),
            Self::SecondaryVertices => vertices::secondaries(sheet, result),
        }
    }
}
