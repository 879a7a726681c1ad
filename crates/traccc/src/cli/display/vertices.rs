//! Reads the vertices of one event from a folder of results.

use crate::io::ResultTable;
use crate::io::run::ResultsFolder;
use anyhow::Result;
use serde_json::{Map, Value};

/// The columns that the page shows, of either kind of vertex.
const COLUMNS: [&str; 17] = [
    "x",
    "y",
    "z",
    "var_x",
    "var_y",
    "var_z",
    "chi2",
    "ndf",
    "n_tracks",
    "sum_pt2",
    "hard_scatter",
    "vertex_id",
    "track_id0",
    "track_id1",
    "mass",
    "flight_distance",
    "flight_significance",
];

/// Returns each vertex in `table` as an object, with those of the [`COLUMNS`] that the table has.
pub fn read(results: &ResultsFolder, event: u64, table: ResultTable) -> Result<Vec<Value>> {
    let Some(table) = super::tracks::open(results, event, table)? else { return Ok(Vec::new()) };
    table.columns(["x", "y", "z"])?;
    let (mut columns, mut vertices) = (Vec::new(), Vec::new());
    for name in COLUMNS {
        columns.extend(table.optional(name)?.map(|column| (name, column)));
    }
    table.for_each_row(|row| {
        let fields = columns
            .iter()
            .map(|&(name, column)| Ok((name.to_owned(), row.get::<f64>(column)?.into())));
        vertices.push(fields.collect::<Result<Map<_, _>, crate::io::Error>>()?.into());
        Ok(())
    })?;
    Ok(vertices)
}
