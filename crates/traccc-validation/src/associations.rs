//! Counts the tracks that are given to the vertex of another collision.

use std::collections::{BTreeMap, HashMap};

use traccc_io::table::Table;
use traccc_io::{Error, Source};

use crate::matching::{Matching, Stage};
use crate::read::Truth;

/// The name suffix of the files that associate tracks with vertices.
pub const WEIGHTS: &str = "track_weights";

/// The tracks of primary particles that have a weight above one half in a vertex.
#[derive(Clone, Copy)]
pub struct Associations {
    pub tracks: usize,
    /// The number of those that are not from the collision with the most such tracks in their vertex.
    pub wrong: usize,
}

impl Associations {
    /// Reads an event's track weights from `source`, and judges those of the tracks in `matching`.
    pub fn new(source: &Source, matching: &Matching, truth: &Truth<'_>) -> Result<Self, Error> {
        let particles = matching
            .tracks
            .iter()
            .filter_map(|track| Some((track.id, &truth.particles[track.particle(Stage::Tracks)?])));
        let collisions: HashMap<_, _> = particles
            .filter(|(_, particle)| particle.is_primary())
            .map(|(id, particle)| (id, particle.collision()))
            .collect();
        let names = ["track_id", "vertex_id", "weight"];
        let (table, mut votes) =
            (Table::read(source, &names)?, BTreeMap::<i32, HashMap<u64, usize>>::new());
        let [track, vertex, weight] = table.columns(names)?;
        table.for_each_row(|row| {
            if let Some(&collision) = collisions.get(&row.get(track)?)
                && row.get::<f64>(weight)? > 0.5
            {
                *votes.entry(row.get(vertex)?).or_default().entry(collision).or_default() += 1;
            }
            Ok(())
        })?;
        let tracks = votes.values().flat_map(HashMap::values).sum();
        Ok(Self {
            tracks,
            wrong: tracks
                - votes.values().filter_map(|counts| counts.values().max()).sum::<usize>(),
        })
    }
}
