//! The cells, the submissions and the score of the TrackML challenge on Kaggle.

use std::collections::{BTreeMap, HashMap};

use traccc_model::{Conditions, Detector, Event};

use crate::hits::for_each_hit;
use crate::occupancy::Occupancy;
use crate::table::Table;
use crate::{Error, HitIndex, Source};

/// A track's hit is near one of Kaggle's hits if they differ by at most one pitch plus this
/// distance on each axis, in mm.
const MATCH_TOLERANCE: f64 = 0.5;

/// Reads Kaggle's `table` of cells. Each row names the cell's hit and not its module, so the
/// `-hits.csv` beside `source` is read too.
pub(crate) fn read_cells(
    source: &Source,
    table: &Table,
    detector: &Detector,
) -> Result<Event, Error> {
    let (hits, mut modules) = (crate::event_files::sibling_table(source, "hits")?, HashMap::new());
    for_each_hit(&hits, detector, |hit| {
        modules.insert(hit.id, hit.module.id());
        hit.local(&Conditions::default()).map(drop)
    })?;
    let ([hit, channels @ .., value], mut event) =
        (table.columns(["hit_id", "ch0", "ch1", "value"])?, Event::builder(detector));
    let mut occupancy = Occupancy::new(detector);
    table.for_each_row(|row| {
        let hit: u64 = row.get(hit)?;
        let module =
            modules.get(&hit).ok_or_else(|| row.error(format!("{hits} has no hit {hit}")))?;
        let channels = row.get_all(channels)?;
        occupancy.add(*module, channels);
        event.cell(*module, channels, row.get(value)?).map_err(|cause| row.error(cause))
    })?;
    occupancy.check(source)?;
    event.try_build().map_err(|cause| Error::in_file(source, cause))
}

/// One event of a TrackML submission. It labels each `hit_id` with its track's `track_id` plus 1,
/// or with 0 if the hit is on no track.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Submission(BTreeMap<u64, u64>);

impl Submission {
    /// Matches each hit in `tracks`, a `-tracks.csv`, to the nearest hit on the same module in
    /// `hits`, Kaggle's `-hits.csv`.
    ///
    /// A hit that two tracks share goes to the first. Fails if a table is malformed, or if most
    /// hits of the tracks are far from all of Kaggle's.
    pub fn read(hits: &Source, tracks: &Source, detector: &Detector) -> Result<Self, Error> {
        let mut all = Vec::new();
        for_each_hit(hits, detector, |hit| {
            all.push((hit.id, hit.module.id(), hit.local(&Conditions::default())?));
            Ok(())
        })?;
        let index = HitIndex::new(all.iter().map(|&(_, module, local)| (module, local, [1.0; 2])));
        let mut labels = BTreeMap::from_iter(all.iter().map(|hit| (hit.0, 0)));
        let names = ["track_id", "geometry_id", "local0", "local1"];
        let table = Table::read(tracks, &names)?;
        let ([track, module, position @ ..], mut rows, mut unmatched) =
            (table.columns(names)?, 0, 0);
        table.for_each_row(|row| {
            let ([track, module], local): ([u64; 2], [f64; 2]) =
                (row.get_all([track, module])?, row.get_all(position)?);
            let nearest = index.nearest(module, local, f64::INFINITY);
            let missing = || row.error(format!("{hits} has no hit on module {module}"));
            let (id, _, found) = all[nearest.ok_or_else(missing)?.0];
            let cell = detector.segmentation(module).map_or([0.0; 2], |cells| cells.pitch());
            let is_near =
                |axis: usize| (found[axis] - local[axis]).abs() <= cell[axis] + MATCH_TOLERANCE;
            (rows, unmatched) = (rows + 1, unmatched + usize::from(!(is_near(0) && is_near(1))));
            labels.entry(id).and_modify(|label| {
                *label = if *label == 0 { track.saturating_add(1) } else { *label }
            });
            Ok(())
        })?;
        if 2 * unmatched > rows {
            let cause = format!(
                "the tracks belong to other events: {unmatched} of their {rows} hits are not among \
                 those of {hits}. Give the events that were reconstructed"
            );
            return Err(Error::in_file(tracks, cause));
        }
        Ok(Self(labels))
    }

    /// Returns each `hit_id` with its label, in ascending order of `hit_id`.
    pub fn rows(&self) -> impl Iterator<Item = (u64, u64)> {
        self.0.iter().map(|(&hit, &label)| (hit, label))
    }

    /// Returns the challenge's score against a `-truth.csv`, from 0 to 1.
    ///
    /// A track matches a particle if it has more than half of the particle's hits, and more than
    /// half of its own hits come from that particle. The score is the fraction of the total hit
    /// weight that lies in such matches. Fails if `truth` is malformed, has other hits, or has no
    /// weight.
    pub fn score(&self, truth: &Source) -> Result<f64, Error> {
        let table = Table::read(truth, &["hit_id"])?;
        let [ids @ .., weight] = table.columns(["hit_id", "particle_id", "weight"])?;
        // `pairs` holds the number and the total weight of the hits that each track label shares
        // with each particle. `unseen` holds the hits that `truth` has not listed yet.
        let (mut unseen, mut pairs) = (self.0.clone(), BTreeMap::<_, (usize, f64)>::new());
        let (mut hits_by_label, mut hits_by_particle) =
            (HashMap::<_, usize>::new(), HashMap::<_, usize>::new());
        table.for_each_row(|row| {
            let ([hit, particle], weight): ([u64; 2], f64) = (row.get_all(ids)?, row.get(weight)?);
            let label = unseen.remove(&hit).ok_or_else(|| {
                row.error(format!("hit {hit} is given twice, or is not among the event's hits"))
            })?;
            let pair = pairs.entry((label, particle)).or_default();
            *pair = (pair.0 + 1, pair.1 + weight);
            *hits_by_label.entry(label).or_default() += 1;
            *hits_by_particle.entry(particle).or_default() += 1;
            Ok(())
        })?;
        let total: f64 = pairs.values().map(|pair| pair.1).sum();
        if let Some((hit, _)) = unseen.first_key_value() {
            return Err(Error::in_file(truth, format!("it lacks hit {hit}")));
        } else if total <= 0.0 {
            return Err(Error::in_file(truth, "its hits have no weight"));
        }
        let matches = pairs.iter().filter(|((label, particle), pair)| {
            2 * pair.0 > hits_by_label[label].max(hits_by_particle[particle])
        });
        Ok(matches.fold(0.0, |sum, (_, pair)| sum + pair.1) / total)
    }
}
