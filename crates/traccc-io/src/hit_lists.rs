//! Seeds or tracks as lists of hits.

use std::collections::{BTreeMap, HashSet};

use traccc_core::host::results::Measurement;

use crate::table::Table;
use crate::{Error, Source};

/// How far a hit may be from its measurement, in standard deviations of one cell.
const MAX_DISTANCE: f64 = 5.0;

/// The place among `measurements`, which are ordered by module, of the one at `local` on `module`.
#[doc(hidden)]
pub fn find_measurement(
    measurements: &[Measurement],
    module: u64,
    local: [f64; 2],
) -> Option<usize> {
    let first = measurements.partition_point(|m| m.module < module);
    let on_module = (first..).zip(&measurements[first..]).take_while(|(_, m)| m.module == module);
    let chi2 = |m: &Measurement| {
        [0, 1].map(|i| (m.local[i] - local[i]).powi(2) / m.variance[i]).iter().sum::<f64>()
    };
    let nearest = on_module.min_by(|a, b| chi2(a.1).total_cmp(&chi2(b.1)))?;
    (chi2(nearest.1) < MAX_DISTANCE * MAX_DISTANCE).then_some(nearest.0)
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
    let mut order: Vec<_> = (0..measurements.len()).collect();
    order.sort_by_key(|&index| measurements[index].module);
    let sorted: Vec<_> = order.iter().map(|&index| measurements[index]).collect();
    let mut taken = HashSet::new();
    table.for_each_row(|row| {
        let hit = find_measurement(&sorted, row.get(module)?, row.get_all([local0, local1])?);
        let hit = order[hit.ok_or_else(|| row.error("the event has no measurement there"))?];
        let track = row.get(track)?;
        if !taken.insert((track, hit)) {
            return Err(row.error("the track has this hit already"));
        }
        lists.entry(track).or_default().push(hit);
        Ok(())
    })?;
    Ok(lists)
}
