//! Reads the tracks and the vertices of one event from a folder of results.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use traccc::Reconstruction;
use traccc::io::run::ResultsFolder;
use traccc::io::table::Table;
use traccc::io::{MeasurementIndex, ResultTable, Source};

use super::scene::Scene;

/// The columns of `-track_params.csv` that the page shows.
pub const FIT_COLUMNS: [&str; 12] = [
    "d0",
    "z0",
    "phi",
    "theta",
    "qop",
    "var_d0",
    "var_z0",
    "var_phi",
    "var_theta",
    "var_qop",
    "chi2",
    "ndf",
];

/// A track as the result tables store it.
#[derive(Default)]
pub struct Track {
    pub id: u64,
    /// The values of [`FIT_COLUMNS`], or `None` if the fit has failed.
    pub fit: Option<[f64; FIT_COLUMNS.len()]>,
    /// The hits, each as a module identifier and a local position in mm.
    pub hits: Vec<(u64, [f64; 2])>,
}

/// Returns the file of `table` for `event`, checked against the record of the run, or `None` if the
/// results have no such tables.
fn find(results: &ResultsFolder, event: u64, table: ResultTable) -> Result<Option<&Source>> {
    Ok(results.has(table.kind()).then(|| results.table(event, table.kind())).transpose()?)
}

/// Fails if most hits of the `tracks` are at none of the measurements of `result`.
fn check_hits(
    tracks: &BTreeMap<u64, Track>,
    result: &Reconstruction,
    source: &Source,
) -> Result<()> {
    let index = MeasurementIndex::new(&Vec::from_iter(result.measurements()));
    let hits = tracks.values().flat_map(|track| &track.hits);
    let unmatched = hits.clone().filter(|hit| index.find(hit.0, hit.1).is_none()).count();
    let (all, event) = (hits.count(), result.number());
    ensure!(
        2 * unmatched <= all,
        "{source}: the results belong to other events: {unmatched} of these {all} hits are at no \
         measurement of event {event}. Give the events that were reconstructed, with their --from and --conditions"
    );
    Ok(())
}

/// Reads the stored tracks of the event whose measurements are in `result`.
pub fn read(
    results: &ResultsFolder,
    result: &Reconstruction,
    scene: &Scene<'_>,
) -> Result<Vec<Track>> {
    let (event, kind) = (result.number(), ResultTable::Tracks.kind());
    let missing =
        || format!("{}: the folder has no tracks of event {event}", results.path().display());
    let source = results.source(event, kind).with_context(missing)?;
    let (table, mut tracks) = (Table::read(source, &["track_id"])?, BTreeMap::new());
    let [id, module, local0, local1] =
        table.columns(["track_id", "geometry_id", "local0", "local1"])?;
    table.for_each_row(|row| {
        let [id, module] = row.get_all([id, module])?;
        if !scene.has_module(module) {
            return Err(row.error(format!("the detector has no module {module}")));
        }
        let track = tracks.entry(id).or_insert(Track { id, ..Track::default() });
        track.hits.push((module, row.get_all([local0, local1])?));
        Ok(())
    })?;
    check_hits(&tracks, result, results.table(event, kind)?)?;
    if let Some(source) = find(results, event, ResultTable::TrackParams)? {
        let table = Table::read(source, &["track_id"])?;
        let (id, fit) = (table.column("track_id")?, table.columns(FIT_COLUMNS)?);
        table.for_each_row(|row| {
            let track =
                tracks.get_mut(&row.get(id)?).ok_or_else(|| row.error("the track has no hits"))?;
            track.fit = Some(row.get_all(fit)?).filter(|&[_, _, _, _, qop, ..]| qop != 0.0);
            Ok(())
        })?;
    }
    Ok(tracks.into_values().collect())
}

/// Reads the x, y and z of each primary vertex, in mm.
pub fn read_vertices(results: &ResultsFolder, event: u64) -> Result<Value> {
    let mut vertices = Vec::<[f64; 3]>::new();
    if let Some(source) = find(results, event, ResultTable::Vertices)? {
        let table = Table::read(source, &["z"])?;
        let position = table.columns(["x", "y", "z"])?;
        table.for_each_row(|row| row.get_all(position).map(|vertex| vertices.push(vertex)))?;
    }
    Ok(json!(vertices))
}
