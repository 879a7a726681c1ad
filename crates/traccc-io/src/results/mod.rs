//! Writes the results of an event as tables.

mod columns;
mod run_table;
mod stage;
mod tracks;
mod vertices;
mod writer;

use std::io::{Result, Write};

pub use columns::Column;
use columns::ColumnCollector;
pub use run_table::{EventRows, RunTable};
use traccc_model::results::{Reconstruction, TableLayout};
use writer::{CsvWriter, TableWriter};

/// The file format of a table of results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Comma-separated text. This is the default.
    #[default]
    Csv,
    /// Apache Parquet, with the same columns as the CSV.
    #[cfg(feature = "parquet")]
    Parquet,
}

impl Format {
    /// Returns the format's file extension, without the dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            #[cfg(feature = "parquet")]
            Self::Parquet => "parquet",
        }
    }
}

/// One of the tables that hold an event's results. `docs/results.md` lists their columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ResultTable {
    /// The measurements, with a row for each cluster.
    Measurements,
    /// The spacepoints, with a row for each measurement that has one.
    Spacepoints,
    /// The seeds, with a row for each hit of each seed.
    Seeds,
    /// The track candidates before ambiguity resolution, with a row for each hit of each.
    Candidates,
    /// The tracks, with a row for each hit of each track.
    Tracks,
    /// The fitted perigee parameters, with a row for each track.
    TrackParams,
    /// The smoothed track states, with a row for each hit of each track.
    TrackStates,
    /// The primary vertices, with a row for each.
    Vertices,
    /// The association of tracks with primary vertices, with a row for each track.
    TrackWeights,
    /// The secondary vertices, with a row for each pair of tracks that forms one.
    SecondaryVertices,
    /// The extrapolated tracks, with a row for each track and surface.
    Extrapolations,
    /// A table that a stage defines itself, with a row for each track.
    OfStage(&'static TableLayout),
}

impl ResultTable {
    /// All tables except those of [`OfStage`](Self::OfStage), in the order of the stages that fill
    /// them.
    pub const ALL: &[Self] = &[
        Self::Measurements,
        Self::Spacepoints,
        Self::Seeds,
        Self::Candidates,
        Self::Tracks,
        Self::TrackParams,
        Self::TrackStates,
        Self::Vertices,
        Self::TrackWeights,
        Self::SecondaryVertices,
        Self::Extrapolations,
    ];

    /// Returns [`ALL`](Self::ALL), and then the tables that stages have defined in `result`.
    pub fn all_of(result: &Reconstruction) -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().chain(result.stage_tables().map(Self::OfStage))
    }

    /// Returns the word for this table in a file's name, such as `track_params`.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Measurements => "measurements",
            Self::Spacepoints => "spacepoints",
            Self::Seeds => "seeds",
            Self::Candidates => "ckf",
            Self::Tracks => "tracks",
            Self::TrackParams => "track_params",
            Self::TrackStates => "track_states",
            Self::Vertices => "vertices",
            Self::TrackWeights => "track_weights",
            Self::SecondaryVertices => "secondary_vertices",
            Self::Extrapolations => "extrapolations",
            Self::OfStage(layout) => layout.name,
        }
    }

    /// Returns the table's file name for `event`: `eventNNNNNNNNN-<kind>.<extension>`.
    pub fn file_name(self, event: u64, format: Format) -> String {
        crate::event_files::file_name(event, self.kind(), format)
    }

    /// Writes this table of `result` in the given `format`. Fails if writing to `out` fails.
    pub fn write(
        self,
        out: &mut (dyn Write + Send),
        result: &Reconstruction,
        format: Format,
    ) -> Result<()> {
        match format {
            Format::Csv => out.write_all(&self.csv(result, None)?),
            #[cfg(feature = "parquet")]
            Format::Parquet => {
                crate::parquet::write(out, &self.columns(result)).map_err(std::io::Error::other)
            }
        }
    }

    /// Returns this table of `result` in memory, as the name and the values of each column.
    pub fn columns(self, result: &Reconstruction) -> Vec<(String, Column)> {
        let mut columns = ColumnCollector { precision: result.precision(), named: Vec::new() };
        self.fill(&mut columns, result).expect("only writing to a file can fail");
        columns.named
    }

    /// Returns this table of `result` as CSV, with a first column that holds `event` if it is given.
    fn csv(self, result: &Reconstruction, event: Option<u64>) -> Result<Vec<u8>> {
        let mut writer = CsvWriter::new(result.precision(), event);
        self.fill(&mut writer, result)?;
        Ok(writer.text)
    }

    fn fill(self, writer: &mut impl TableWriter, result: &Reconstruction) -> Result<()> {
        match self {
            Self::Measurements => tracks::measurements(writer, result),
            Self::Spacepoints => tracks::spacepoints(writer, result),
            Self::Seeds => tracks::hit_lists(writer, (0..).zip(result.seeds())),
            Self::Candidates => tracks::hit_lists(writer, result.candidates()),
            Self::Tracks => {
                tracks::hit_lists(writer, result.tracks().map(|track| (track.id, track.hits)))
            }
            Self::TrackParams => tracks::parameters(writer, result),
            Self::TrackStates => tracks::states(writer, result),
            Self::Vertices => vertices::primaries(writer, result),
            Self::TrackWeights => vertices::weights(writer, result),
            Self::SecondaryVertices => vertices::secondaries(writer, result),
            Self::Extrapolations => tracks::extrapolations(writer, result),
            Self::OfStage(layout) => stage::rows(writer, result, layout),
        }
    }
}
