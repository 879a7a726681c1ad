//! The flags that choose the tables of results, their format and their files.

use crate::io::run::Layout;
use crate::io::{Format, ResultTable};
use crate::{Keep, Reconstructor, ReconstructorBuilder, Until};
use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::cli::flags::PreparedRun;

#[derive(clap::Args)]
#[group(id = "result_tables")]
pub struct Args {
    /// File format of the result tables
    #[arg(long, default_value = "csv", requires = "output", value_parser = format_parser())]
    pub format: Format,
    /// Write files for each event, or one file of each kind for the whole run, with a column `event`
    #[arg(long, default_value = "event", requires = "output", value_parser = layout_parser())]
    pub layout: Layout,
    /// Write only these tables, such as tracks,track_params,vertices [default: those and measurements]
    #[arg(long, value_name = "NAME,…", value_delimiter = ',', requires = "output")]
    tables: Option<Vec<String>>,
    /// Also write each track's smoothed state and residual at each hit
    #[arg(long, requires = "output")]
    states: bool,
    /// Also write each track's primary vertex, weight and impact-parameter significance
    #[arg(long, requires = "output")]
    weights: bool,
    /// Also write the seeds, and the track candidates before ambiguity resolution. `validate` then
    /// tells which stage lost each particle
    #[arg(long, requires = "output", conflicts_with = "tracks")]
    candidates: bool,
}

fn format_parser() -> impl TypedValueParser<Value = Format> {
    let format = |word: String| if word == "csv" { Format::Csv } else { Format::Parquet };
    PossibleValuesParser::new(["csv", "parquet"]).map(format)
}

fn layout_parser() -> impl TypedValueParser<Value = Layout> {
    let layout = |word: String| if word == "run" { Layout::Run } else { Layout::Event };
    PossibleValuesParser::new(["event", "run"]).map(layout)
}

impl Args {
    /// Fails if a flag asks for a table that the `prepared` chain does not fill.
    pub fn check(&self, prepared: &PreparedRun) -> Result<()> {
        let PreparedRun { until, keep, secondary_vertices, .. } = *prepared;
        ensure!(
            !self.states || until >= Until::Tracks,
            "--states needs the chain to go on to tracks"
        );
        ensure!(
            !self.candidates || until >= Until::Tracks,
            "--candidates needs the chain to go on to tracks"
        );
        ensure!(
            !self.weights || until >= Until::Vertices,
            "--weights needs the chain to go on to vertices"
        );
        if keep == Keep::Decisions {
            ensure!(!self.candidates, "--keep decisions writes no candidates");
            ensure!(
                !(self.states || self.weights || secondary_vertices),
                "--keep decisions writes no states, weights or secondary vertices"
            );
            ensure!(self.tables.is_none(), "--keep decisions writes no tables");
        }
        Ok(())
    }

    /// Returns whether `--tables` names `table`, or `None` if that flag is not given.
    fn names(&self, table: ResultTable) -> Option<bool> {
        Some(self.tables.as_ref()?.iter().any(|name| name.trim() == table.kind()))
    }

    /// Returns each of our tables that the chain can fill, and whether it is written. `searches` is false if
    /// the tracks are given.
    fn choices(&self, prepared: &PreparedRun, searches: bool) -> Vec<(ResultTable, bool)> {
        let until = prepared.until;
        let (has_tracks, has_vertices) = (until >= Until::Tracks, until >= Until::Vertices);
        // Each table, whether it can be filled, whether it is written by default, and whether a flag adds it.
        let all = [
            (ResultTable::Measurements, true, true, false),
            (ResultTable::Spacepoints, until == Until::Spacepoints, true, false),
            (
                ResultTable::Seeds,
                until >= Until::Seeds && (searches || !has_tracks),
                !has_tracks,
                self.candidates,
            ),
            (ResultTable::Candidates, has_tracks && searches, false, self.candidates),
            (ResultTable::Tracks, has_tracks, true, false),
            (ResultTable::TrackParams, has_tracks, true, false),
            (ResultTable::TrackStates, has_tracks, false, self.states),
            (ResultTable::Vertices, has_vertices, true, false),
            (ResultTable::TrackWeights, has_vertices, false, self.weights),
            (ResultTable::SecondaryVertices, prepared.secondary_vertices, false, true),
            (
                ResultTable::Extrapolations,
                has_tracks && !prepared.config.extrapolation.surfaces.is_empty(),
                true,
                false,
            ),
        ];
        let choose = |(table, can_be_filled, is_default, is_added): (_, bool, bool, bool)| {
            can_be_filled.then(|| (table, is_added || self.names(table).unwrap_or(is_default)))
        };
        all.into_iter().filter_map(choose).collect()
    }

    /// Returns the builder of `prepared`, set to return what the chosen tables need. `searches` is false if
    /// the tracks are given.
    pub fn builder(&self, prepared: &PreparedRun, searches: bool) -> ReconstructorBuilder {
        let choices = self.choices(prepared, searches);
        let writes = |table| choices.contains(&(table, true));
        let has_candidates = writes(ResultTable::Seeds) || writes(ResultTable::Candidates);
        (prepared.builder.clone())
            .measurements(writes(ResultTable::Measurements))
            .states(writes(ResultTable::TrackStates))
            .candidates(has_candidates && prepared.until >= Until::Tracks)
    }

    /// Returns the tables that are written. Fails if `--tables` names one that the chain does not fill.
    pub fn chosen(
        &self,
        prepared: &PreparedRun,
        searches: bool,
        reconstructor: &Reconstructor,
    ) -> Result<Vec<ResultTable>> {
        let mut choices = self.choices(prepared, searches);
        let of_stages =
            reconstructor.stage_tables().iter().map(|&layout| ResultTable::OfStage(layout));
        choices.extend(of_stages.map(|table| (table, self.names(table).unwrap_or(true))));
        let kinds = Vec::from_iter(choices.iter().map(|choice| choice.0.kind()));
        for name in self.tables.iter().flatten() {
            ensure!(
                kinds.contains(&name.trim()),
                "--tables: this run has no table `{name}`, but {}. See --until and \
                 --secondary-vertices for the others",
                kinds.join(", ")
            );
        }
        Ok(choices.into_iter().filter(|choice| choice.1).map(|choice| choice.0).collect())
    }
}
