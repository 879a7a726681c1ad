//! Prints why muons were lost, and where in η and φ.

use std::collections::BTreeMap;
use std::f64::consts::{PI, TAU};
use std::fmt;

use traccc_validation::LossStage;

use super::trial::{Cause, Muon};

/// The height of a row of the map, in η.
const ETA_STEP: f64 = 0.5;
/// The number of columns of the map, which divide φ equally.
const PHI_BINS: usize = 12;
/// Lost muons belong to separate regions if they leave a gap of this much in η or in φ (rad).
const REGION_GAP: f64 = 0.4;
/// The most regions in η or φ that are listed for one cause.
const MAX_REGIONS: usize = 4;

/// A summary of the losses among `muons`: a line for each cause, and then a map.
pub struct LossMap<'a> {
    pub muons: &'a [Muon],
    /// The limit on the muons' |η|.
    pub max_eta: f64,
}

fn describe(cause: Cause) -> String {
    match cause {
        Cause::FewLayers => "fewer than 3 layers crossed",
        Cause::FewHits(hits) => return format!("fewer than {hits} hits (min_hits)"),
        Cause::DeadModules => "dead modules",
        Cause::Stage(LossStage::Clustering) => "merged or missing clusters",
        Cause::Stage(LossStage::Seeding) => "no seed",
        Cause::Stage(LossStage::Finding) => "seeded, but not followed",
        Cause::Stage(LossStage::Ambiguity) => "lost in ambiguity resolution",
        Cause::Stage(LossStage::Fit) => "failed fit",
        Cause::Stage(LossStage::ShortTrack) => "too few hits on the track",
        Cause::Stage(LossStage::Unknown) => "unknown",
    }
    .into()
}

/// Groups the lost ones among `muons` by their cause, with the most frequent cause first.
fn by_cause<'a>(muons: impl IntoIterator<Item = &'a Muon>) -> Vec<(Cause, Vec<&'a Muon>)> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for muon in muons {
        muon.loss.into_iter().for_each(|cause| groups.entry(cause).or_default().push(muon));
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, muons)| std::cmp::Reverse(muons.len()));
    groups
}

/// Describes the intervals in which `values` lie. They may lie anywhere from −`limit` to `limit`.
fn regions(values: impl Iterator<Item = f64>, limit: f64) -> String {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    let regions = values.chunk_by(|a, b| b - a < REGION_GAP);
    let regions = Vec::from_iter(regions.map(|region| [region[0], region[region.len() - 1]]));
    let text = |ends: &[f64; 2]| {
        // Adding 0 turns −0 into 0.
        let [low, high] = ends.map(|end| (10.0 * end).round() / 10.0 + 0.0);
        if low == high { format!("{low:.1}") } else { format!("{low:.1} to {high:.1}") }
    };
    match regions[..] {
        [[low, high]] if high - low > 2.0 * limit - REGION_GAP.min(0.2 * limit) => "all".into(),
        _ if regions.len() > MAX_REGIONS => "scattered".into(),
        _ => Vec::from_iter(regions.iter().map(text)).join(", "),
    }
}

/// Returns the percentage of `muons` that are lost, as an entry of the map.
fn entry<'a>(muons: impl Iterator<Item = &'a Muon>) -> String {
    let (all, lost) =
        muons.fold((0, 0), |(all, lost), muon| (all + 1, lost + usize::from(muon.loss.is_some())));
    match (all, lost) {
        (0, _) => String::new(),
        (_, 0) => ".".into(),
        _ => (100 * lost).div_ceil(all).to_string(),
    }
}

impl LossMap<'_> {
    fn write_causes(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\n{:<30}{:>6}   {:<28}  φ/rad", "lost because of", "muons", "η")?;
        by_cause(self.muons).into_iter().try_for_each(|(cause, muons)| {
            let eta = regions(muons.iter().map(|muon| muon.eta), self.max_eta);
            let phi = regions(muons.iter().map(|muon| muon.phi), PI);
            writeln!(f, "{:<30}{:>6}   {eta:<28}  {phi}", describe(cause), muons.len())
        })
    }

    fn write_map(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let phi_edge = |column: usize| TAU * (column as f64 / PHI_BINS as f64 - 0.5);
        let edges = String::from_iter((0..PHI_BINS).map(|i| format!("{:>5.1}", phi_edge(i))));
        writeln!(f, "\nlost, in % of each bin\n{:>14}{edges}   main cause", "η \\ φ from")?;
        let rows = (self.max_eta / ETA_STEP).ceil() as i32;
        (-rows..rows).try_for_each(|row| {
            let [low, high] = [row, row + 1].map(|edge| f64::from(edge) * ETA_STEP);
            let muons = || self.muons.iter().filter(|muon| (low..high).contains(&muon.eta));
            let entries = String::from_iter((0..PHI_BINS).map(|column| {
                let phi = phi_edge(column)..phi_edge(column + 1);
                format!("{:>5}", entry(muons().filter(|muon| phi.contains(&muon.phi))))
            }));
            let cause = by_cause(muons()).first().map(|&(cause, _)| describe(cause));
            let line =
                format!("{low:>6.1} to {high:>4.1}{entries}   {}", cause.unwrap_or_default());
            writeln!(f, "{}", line.trim_end())
        })
    }
}

impl fmt::Display for LossMap<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |loss| self.muons.iter().filter(|muon| muon.loss == loss).count();
        let (found, crossing) = (count(None), self.muons.len() - count(Some(Cause::FewLayers)));
        write!(f, "found {found} of the {crossing} that cross at least 3 layers")?;
        match crossing {
            0 => writeln!(f)?,
            _ => writeln!(f, ": {:.2} %", 100.0 * found as f64 / crossing as f64)?,
        }
        if found < self.muons.len() {
            self.write_causes(f)?;
            self.write_map(f)?;
        }
        Ok(())
    }
}
