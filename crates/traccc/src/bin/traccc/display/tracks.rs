//! The tracks and the vertices of one event, from a folder of results.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use traccc::io::table::Table;
use traccc::io::{self, ResultTable, Source};

use super::scene::Scene;

/// Of `-track_params.csv`.
pub const FIT: [&str; 12] = [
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

#[derive(Default)]
pub struct Track {
    pub id: u64,
    /// None, if it has failed.
    pub fit: Option<[f64; FIT.len()]>,
    /// Each a module and a position on it.
    pub hits: Vec<(u64, [f64; 2])>,
}

fn find(folder: &Path, event: u64, table: ResultTable) -> Result<Option<Source>> {
    let files = io::list_events(folder, table.kind())?;
    Ok(files.into_iter().find(|file| file.number == event).map(|file| file.source))
}

pub fn read(folder: &Path, event: u64, scene: &Scene<'_>) -> Result<Vec<Track>> {
    let missing = || format!("{}: the folder has no tracks of event {event}", folder.display());
    let source = find(folder, event, ResultTable::Tracks)?.with_context(missing)?;
    let (table, mut tracks) = (Table::read(&source, &["track_id"])?, BTreeMap::new());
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
    if let Some(source) = find(folder, event, ResultTable::TrackParams)? {
        let table = Table::read(&source, &["track_id"])?;
        let (id, fit) = (table.column("track_id")?, table.columns(FIT)?);
        table.for_each_row(|row| {
            let track =
                tracks.get_mut(&row.get(id)?).ok_or_else(|| row.error("the track has no hits"))?;
            track.fit = Some(row.get_all(fit)?).filter(|&[_, _, _, _, qop, ..]| qop != 0.0);
            Ok(())
        })?;
    }
    Ok(tracks.into_values().collect())
}

/// Each one's x, y and z.
pub fn read_vertices(folder: &Path, event: u64) -> Result<Value> {
    let mut vertices = Vec::<[f64; 3]>::new();
    if let Some(source) = find(folder, event, ResultTable::Vertices)? {
        let table = Table::read(&source, &["z"])?;
        let position = table.columns(["x", "y", "z"])?;
        table.for_each_row(|row| row.get_all(position).map(|vertex| vertices.push(vertex)))?;
    }
    Ok(json!(vertices))
}
