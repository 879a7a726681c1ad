//! Matches reconstructed primary vertices to the true collisions.

use std::collections::HashMap;

use traccc_io::table::Table;
use traccc_io::{Error, Source};

use crate::associations::Associations;
use crate::figures::figure;
use crate::read::{TimeColumns, Truth};
use crate::report::{Section, Unit};
use crate::statistics::Sample;
use crate::{Cuts, Estimate, times};

/// The name suffix of vertex files, which is also the section's JSON key.
pub const VERTICES: &str = "vertices";

/// A reconstructed primary vertex. The optional fields are `None` if the file lacks their column.
struct Vertex {
    z: f64,
    /// The variance of z, in mm².
    variance: Option<f64>,
    is_hard_scatter: Option<bool>,
    /// The time and its variance, in mm and mm².
    time: Option<[f64; 2]>,
}

fn read(source: &Source) -> Result<Vec<Vertex>, Error> {
    let (table, mut vertices) = (Table::read(source, &["z"])?, Vec::new());
    let (z, variance, mark) =
        (table.column("z")?, table.optional("var_z")?, table.optional("hard_scatter")?);
    let time = TimeColumns::find(&table)?;
    table.for_each_row(|row| {
        let variance = variance.map(|column| row.get(column)).transpose()?;
        let mark: Option<u32> = mark.map(|column| row.get(column)).transpose()?;
        vertices.push(Vertex {
            z: row.get(z)?,
            variance,
            is_hard_scatter: mark.map(|mark| mark != 0),
            time: time.get(row)?,
        });
        Ok(())
    })?;
    Ok(vertices)
}

/// The vertex matching of one event. The first collision is the one with the lowest number,
/// normally the hard scatter.
pub struct VertexOutcome {
    /// Number of true collisions.
    collisions: usize,
    /// Number of collisions with at least [`Cuts::vertex_tracks`] target particles.
    findable: usize,
    /// Number of reconstructed vertices.
    found: usize,
    /// Number of findable collisions that are paired with a reconstructed vertex.
    paired_findable: usize,
    /// Whether the first collision is paired with a reconstructed vertex.
    is_first_paired: bool,
    /// Whether the first collision's vertex is flagged as the hard scatter, or `None` if the file
    /// has no such flags.
    is_first_marked: Option<bool>,
    /// The z residual (reconstructed minus true) and its pull, for each pair of vertex and
    /// collision.
    residuals: Vec<(f64, Option<f64>)>,
    /// The residual of the time and its pull, for each pair in which both have one.
    times: Vec<[f64; 2]>,
    /// The tracks in the vertices, if the results give their weights.
    pub associations: Option<Associations>,
}

impl VertexOutcome {
    /// Reads an event's vertices from `source`, and pairs them one to one with its collisions.
    /// Pairs are taken in order of increasing distance in z, up to [`Cuts::vertex_dz`].
    pub fn new(source: &Source, truth: &Truth<'_>, cuts: &Cuts) -> Result<Self, Error> {
        let (found, collisions) = (read(source)?, truth.collisions()?);
        let mut targets = vec![0; collisions.len()];
        for particle in truth.particles.iter().filter(|particle| cuts.accept(particle)) {
            if let Ok(index) =
                collisions.binary_search_by_key(&particle.collision(), |collision| collision.0)
            {
                targets[index] += 1;
            }
        }
        let mut by_z = Vec::from_iter(0..collisions.len());
        by_z.sort_by(|&a, &b| collisions[a].1.total_cmp(&collisions[b].1));
        let near = |v: usize| {
            let first = by_z.partition_point(|&c| found[v].z - collisions[c].1 >= cuts.vertex_dz);
            let end = by_z.partition_point(|&c| collisions[c].1 - found[v].z < cuts.vertex_dz);
            by_z[first..end.max(first)].iter().map(move |&c| (v, c))
        };
        let distance = |&(v, c): &(usize, usize)| (found[v].z - collisions[c].1).abs();
        let mut pairs: Vec<_> = (0..found.len()).flat_map(near).collect();
        pairs.sort_by(|a, b| distance(a).total_cmp(&distance(b)).then(a.cmp(b)));
        let (mut is_used, mut partners) = (vec![false; found.len()], vec![None; collisions.len()]);
        for (v, c) in pairs {
            if !is_used[v] && partners[c].is_none() {
                (is_used[v], partners[c]) = (true, Some(&found[v]));
            }
        }
        let is_findable = |&c: &usize| targets[c] >= cuts.vertex_tracks;
        let first = partners.first().copied().flatten();
        let residuals = partners.iter().zip(&collisions).filter_map(|(&vertex, collision)| {
            let residual = vertex?.z - collision.1;
            Some((
                residual,
                vertex?
                    .variance
                    .filter(|&variance| variance > 0.0)
                    .map(|variance| residual / variance.sqrt()),
            ))
        });
        let primaries = truth.particles.iter().filter(|particle| particle.is_primary());
        let true_times: HashMap<_, _> =
            primaries.filter_map(|particle| Some((particle.collision(), particle.time?))).collect();
        let times = partners.iter().zip(&collisions).filter_map(|(&vertex, collision)| {
            Some(times::residual_and_pull(vertex?.time?, *true_times.get(&collision.0)?))
        });
        Ok(Self {
            times: times.collect(),
            associations: None,
            collisions: collisions.len(),
            findable: (0..collisions.len()).filter(is_findable).count(),
            found: found.len(),
            paired_findable: (0..collisions.len())
                .filter(is_findable)
                .filter(|&c| partners[c].is_some())
                .count(),
            is_first_paired: first.is_some(),
            is_first_marked: found
                .first()
                .and_then(|any| any.is_hard_scatter)
                .map(|_| first.is_some_and(|vertex| vertex.is_hard_scatter == Some(true))),
            residuals: residuals.collect(),
        })
    }
}

/// Returns the report section with the vertex efficiency and the z resolution.
pub fn section(events: &[VertexOutcome]) -> Section {
    let sum = |of: fn(&VertexOutcome) -> usize| events.iter().map(of).sum::<usize>();
    let mean = |of: fn(&VertexOutcome) -> usize| {
        events.iter().map(|event| of(event) as f64).collect::<Sample>().mean()
    };
    let residuals = || events.iter().flat_map(|event| &event.residuals);
    let fraction =
        |key, title, passed, all| figure(key, title, Unit::Fraction, Estimate::rate(passed, all));
    let (found, pulls) = (
        sum(|event| event.found),
        residuals().filter_map(|pair| pair.1).collect::<Sample>().width(),
    );
    let mut figures = vec![
        figure(
            "true_per_event",
            "collisions per event",
            Unit::Number,
            mean(|event| event.collisions),
        ),
        figure(
            "findable_per_event",
            "findable ones per event",
            Unit::Number,
            mean(|event| event.findable),
        ),
        figure("found_per_event", "vertices per event", Unit::Number, mean(|event| event.found)),
        fraction(
            "efficiency",
            "efficiency",
            sum(|event| event.paired_findable),
            sum(|event| event.findable),
        ),
        fraction("unpaired_rate", "unpaired rate", found - residuals().count(), found),
        fraction(
            "first_collision_found",
            "first collision found",
            sum(|event| event.is_first_paired.into()),
            events.len(),
        ),
        figure(
            "z_resolution",
            "z resolution",
            Unit::Length,
            residuals().map(|pair| pair.0).collect::<Sample>().width(),
        ),
    ];
    if pulls.entries > 0 {
        figures.push(figure("z_pull_width", "z pull width", Unit::Near(1.0), pulls));
    }
    if events.iter().any(|event| event.is_first_marked.is_some()) {
        let marked = sum(|event| (event.is_first_marked == Some(true)).into());
        figures.push(fraction(
            "first_collision_marked",
            "first collision marked as hard scatter",
            marked,
            events.len(),
        ));
    }
    figures.extend(times::figures(
        "t",
        "time",
        &Vec::from_iter(events.iter().flat_map(|event| event.times.clone())),
    ));
    if events.iter().any(|event| event.associations.is_some()) {
        let wrong = sum(|event| event.associations.map_or(0, |tracks| tracks.wrong));
        let all = sum(|event| event.associations.map_or(0, |tracks| tracks.tracks));
        figures.push(figure(
            "associated_tracks",
            "primary tracks in a vertex",
            Unit::Count,
            Estimate::count(all),
        ));
        figures.push(fraction(
            "wrong_collision_rate",
            "those in another collision's vertex",
            wrong,
            all,
        ));
    }
    Section {
        key: VERTICES,
        title: "Primary vertices",
        figures,
        bins: Vec::new(),
        pulls: Vec::new(),
    }
}
