//! Seeds or tracks as lists of hits.

use std::collections::{BTreeMap, HashSet};

use traccc_model::results::Measurement;

use crate::table::Table;
use crate::{Error, HitIndex, Source};

/// How far a hit may be from its measurement, in standard deviations of one cell.
const MAX_DISTANCE: f64 = 5.0;

/// An event's measurements, arranged for finding them by their positions.
#[derive(Debug)]
pub struct MeasurementIndex(HitIndex);

impl MeasurementIndex {
    /// Arranges `measurements`, which may be in any order.
    pub fn new(measurements: &[Measurement]) -> Self {
        let hit = |m: &Measurement| (m.module, m.local, m.variance.map(f64::recip));
        Self(HitIndex::new(measurements.iter().map(hit)))
    }

    /// The place of the measurement at `local` on `module`, if one is within five standard deviations.
    pub fn find(&self, module: u64, local: [f64; 2]) -> Option<usize> {
        self.0.nearest(module, local, MAX_DISTANCE).map(|nearest| nearest.0)
    }
}

/// Reads a `-seeds.csv` or a `-tracks.csv`, and finds each hit among `measurements` by its position.
///
/// The lists are by `track_id`, and their hits in the order of the file.
pub fn read_hit_lists(
    source: &Source,
    measurements: &[Measurement],
) -> Result<BTreeMap<u64, Vec<usize>>, Error> {
    let names = ["track_id", "geometry_id", "local0", "local1"];
    let (table, mut lists) = (Table::read(source, &names)?, BTreeMap::<u64, Vec<_>>::new());
    let [track, module, local0, local1] = table.columns(names)?;
    let (index, mut taken) = (MeasurementIndex::new(measurements), HashSet::new());
    table.for_each_row(|row| {
        let hit = index.find(row.get(module)?, row.get_all([local0, local1])?);
        let hit = hit.ok_or_else(|| row.error("the event has no measurement there"))?;
        let track = row.get(track)?;
        if !taken.insert((track, hit)) {
            return Err(row.error("the track has this hit already"));
        }
        lists.entry(track).or_default().push(hit);
        Ok(())
    })?;
    Ok(lists)
}

/// Reads from a `-track_params.csv` how many hits the fit has dropped from each track, by `track_id`. A table
/// with no column `outliers` gives none.
pub fn read_dropped_outliers(source: &Source) -> Result<BTreeMap<u64, u16>, Error> {
    let (table, mut dropped) = (Table::read(source, &["track_id"])?, BTreeMap::new());
    if let Some(outliers) = table.optional("outliers")? {
        let track = table.column("track_id")?;
        table.for_each_row(|row| {
            let count: u32 = row.get(outliers)?;
            dropped.insert(row.get(track)?, count.try_into().unwrap_or(u16::MAX));
            Ok(())
        })?;
    }
    Ok(dropped)
}
