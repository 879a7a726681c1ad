//! Reads seeds or tracks as lists of hits, and matches the hits to measurements.

use std::collections::{BTreeMap, HashSet};

use traccc_model::EarlierFit;
use traccc_model::results::Measurement;

use crate::table::Table;
use crate::{Error, HitIndex, Source};

/// How far a hit may be from its measurement, in standard deviations of that measurement.
const MAX_DISTANCE: f64 = 5.0;

/// A spatial index for finding an event's measurements by their local positions.
#[derive(Debug)]
pub struct MeasurementIndex(HitIndex);

impl MeasurementIndex {
    /// Indexes `measurements`, which may be in any order.
    pub fn new(measurements: &[Measurement]) -> Self {
        let hit = |m: &Measurement| (m.module, m.local, m.variance.map(f64::recip));
        Self(HitIndex::new(measurements.iter().map(hit)))
    }

    /// Returns the index of the measurement nearest to `local` on `module`, if one is within five
    /// standard deviations.
    pub fn find(&self, module: u64, local: [f64; 2]) -> Option<usize> {
        self.0.nearest(module, local, MAX_DISTANCE).map(|nearest| nearest.0)
    }
}

/// Reads a `-seeds.csv` or a `-tracks.csv`, in which each row is one hit of a seed or a track, and
/// finds each hit among `measurements` by its position.
///
/// The result maps each `track_id` to the indices of its measurements, in the order of the file.
/// Fails if the table is malformed, if a hit matches no measurement, or if a track has a hit twice.
pub fn read_hit_lists(
    source: &Source,
    measurements: &[Measurement],
) -> Result<BTreeMap<u64, Vec<usize>>, Error> {
    let names = ["track_id", "geometry_id", "local0", "local1"];
    let (table, mut lists) =
        (Table::read_one_event(source, &names)?, BTreeMap::<u64, Vec<_>>::new());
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

/// Reads the outliers and the kinks of each track of a `-track_params.csv`, keyed by `track_id`.
///
/// A missing column `outliers` or `kinks` counts as 0. Fails if the table is malformed.
pub fn read_earlier_fits(source: &Source) -> Result<BTreeMap<u64, EarlierFit>, Error> {
    let (table, mut fits) = (Table::read_one_event(source, &["track_id"])?, BTreeMap::new());
    let (outliers, kinks) = (table.optional("outliers")?, table.optional("kinks")?);
    let track = table.column("track_id")?;
    table.for_each_row(|row| {
        let [outliers, kinks] =
            [outliers, kinks].map(|column| column.map_or(Ok(0), |c| row.get(c)));
        fits.insert(row.get(track)?, EarlierFit { outliers: outliers?, kinks: kinks? });
        Ok(())
    })?;
    Ok(fits)
}
