//! Reads the tracks of one event from a folder of results.

use std::collections::BTreeMap;

use crate::Reconstruction;
use crate::io::run::ResultsFolder;
use crate::io::table::Table;
use crate::io::{MeasurementIndex, ResultTable, Source};
use anyhow::{Context, Result, ensure};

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

/// The columns of `-track_states.csv` that the page shows.
const RESIDUAL_COLUMNS: [&str; 4] =
    ["unbiased_residual0", "unbiased_residual1", "var_unbiased0", "var_unbiased1"];

/// A track as the result tables store it.
#[derive(Default)]
pub struct Track {
    pub id: u64,
    /// The values of [`FIT_COLUMNS`], or `None` if the fit has failed.
    pub fit: Option<[f64; FIT_COLUMNS.len()]>,
    pub hits: Vec<Hit>,
    /// The `vertex_id` of its primary vertex, and its weight there, if the results say so.
    pub vertex: Option<(u64, f64)>,
}

/// A hit of a track.
pub struct Hit {
    pub module: u64,
    /// The local position, in mm.
    pub local: [f64; 2],
    pub measurement: Option<u64>,
    /// The unbiased residuals in mm, and their variances, if the results have states.
    pub residuals: Option<[f64; 4]>,
}

impl Track {
    /// Returns whether `other` has the same hits and, in single precision, the same fit.
    pub fn is_same(&self, other: &Self) -> bool {
        let key = |track: &Self| {
            let hits = Vec::from_iter(track.hits.iter().map(|hit| (hit.module, hit.measurement)));
            (track.id, track.fit.map(|fit| fit.map(|value| (value as f32).to_bits())), hits)
        };
        key(self) == key(other)
    }
}

/// Reads `table` of `event`, checked against the record of the run. Returns `None` if the results have no such tables.
pub fn open(results: &ResultsFolder, event: u64, table: ResultTable) -> Result<Option<Table>> {
    let source =
        results.has(table.kind()).then(|| results.table(event, table.kind())).transpose()?;
    Ok(source.map(|source| Table::read(source, &["track_id", "z"])).transpose()?)
}

/// Fails if most hits of the `tracks` are at none of the measurements of `result`.
fn check_hits(
    tracks: &BTreeMap<u64, Track>,
    result: &Reconstruction,
    source: &Source,
) -> Result<()> {
    let index = MeasurementIndex::new(&Vec::from_iter(result.measurements()));
    let hits = tracks.values().flat_map(|track| &track.hits);
    let unmatched = hits.clone().filter(|hit| index.find(hit.module, hit.local).is_none()).count();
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
    let measurement = table.optional("measurement_id")?;
    table.for_each_row(|row| {
        let [id, module] = row.get_all([id, module])?;
        if !scene.has_module(module) {
            return Err(row.error(format!("the detector has no module {module}")));
        }
        let track = tracks.entry(id).or_insert(Track { id, ..Track::default() });
        let measurement = measurement.map(|column| row.get(column)).transpose()?;
        track.hits.push(Hit {
            module,
            local: row.get_all([local0, local1])?,
            measurement,
            residuals: None,
        });
        Ok(())
    })?;
    check_hits(&tracks, result, results.table(event, kind)?)?;
    if let Some(table) = open(results, event, ResultTable::TrackParams)? {
        let (id, fit) = (table.column("track_id")?, table.columns(FIT_COLUMNS)?);
        table.for_each_row(|row| {
            let track =
                tracks.get_mut(&row.get(id)?).ok_or_else(|| row.error("the track has no hits"))?;
            track.fit = Some(row.get_all(fit)?).filter(|&[_, _, _, _, qop, ..]| qop != 0.0);
            Ok(())
        })?;
    }
    // The states of the first release have no unbiased residuals.
    if let Some(table) = open(results, event, ResultTable::TrackStates)?
        && table.optional(RESIDUAL_COLUMNS[0])?.is_some()
    {
        let (ids, residuals) =
            (table.columns(["track_id", "measurement_id"])?, table.columns(RESIDUAL_COLUMNS)?);
        table.for_each_row(|row| {
            let [track, measurement] = row.get_all(ids)?;
            let mut hits = tracks.get_mut(&track).into_iter().flat_map(|track| &mut track.hits);
            if let Some(hit) = hits.find(|hit| hit.measurement == Some(measurement)) {
                hit.residuals = row.get_all(residuals).ok();
            }
            Ok(())
        })?;
    }
    if let Some(table) = open(results, event, ResultTable::TrackWeights)? {
        let [id, vertex, weight] = table.columns(["track_id", "vertex_id", "weight"])?;
        table.for_each_row(|row| {
            let (vertex, weight) = (u64::try_from(row.get::<i32>(vertex)?).ok(), row.get(weight)?);
            if let Some(track) = tracks.get_mut(&row.get(id)?) {
                track.vertex = vertex.filter(|_| weight > 0.0).map(|vertex| (vertex, weight));
            }
            Ok(())
        })?;
    }
    Ok(tracks.into_values().collect())
}
