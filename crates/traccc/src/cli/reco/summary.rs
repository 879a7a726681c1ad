//! The summary of a run that `reco` prints.

use std::fmt;

use crate::config::Finder;
use crate::io::run::{Entry, Rates};
use crate::{Counts, FitStatus, Reconstruction, ReferencePlane, Track, TrackLayout, Until};
use traccc_validation::Estimate;

use super::rates;
use crate::cli::flags::PreparedRun;

/// The number of highest-pT tracks that the summary lists.
const LISTED_TRACKS: usize = 5;

/// The most measurements for each track in a row of planes that are not a sign of misalignment.
const MAX_MEASUREMENTS_PER_TRACK: usize = 100;

/// The most measurements for each track from collisions that are not a sign of wrong times.
const MAX_MEASUREMENTS_PER_TIMED_TRACK: usize = 1000;

/// The name of the one row that is left out at a count of zero, since that search is optional.
const SECONDARY: &str = "secondary vertices";

/// A row of the table of counts: the stage that it needs, its name, and the count that it sums.
type Row = (Until, &'static str, fn(&Counts) -> usize);

const ROWS: [Row; 8] = [
    (Until::Measurements, "cells", |counts| counts.cells),
    (Until::Measurements, "measurements", |counts| counts.measurements),
    (Until::Seeds, "seeds", |counts| counts.seeds),
    (Until::Tracks, "candidates", |counts| counts.candidates),
    (Until::Tracks, "tracks", |counts| counts.tracks),
    (Until::Tracks, "failed fits", |counts| counts.failed_fits),
    (Until::Vertices, "primary vertices", |counts| counts.primary_vertices),
    (Until::Vertices, SECONDARY, |counts| counts.secondary_vertices),
];

/// The fitted tracks with the highest pT, each with the number of its event.
#[derive(Default)]
pub struct HighestPtTracks(Vec<(u64, Track)>);

impl HighestPtTracks {
    pub fn add(&mut self, result: &Reconstruction) {
        let fitted = result.tracks().filter(|track| track.status == FitStatus::Fitted);
        // Merge one track at a time, so that memory use does not grow with the size of the event.
        let least_pt = |list: &Self| list.0.get(LISTED_TRACKS - 1).map_or(0.0, |last| last.1.pt());
        let mut least = least_pt(self);
        for track in fitted {
            // The momentum bounds pT, and needs no sine.
            if 1.0 / track.qop.abs() >= least && track.pt() >= least {
                self.merge(Self(vec![(result.number(), track)]));
                least = least_pt(self);
            }
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
        // The bit patterns of positive floats are ordered like their values.
        self.0.sort_by_cached_key(|(event, track)| (!track.pt().to_bits(), *event, track.id));
        self.0.truncate(LISTED_TRACKS);
    }
}

/// The totals of a run, its trigger rates and its highest-pT tracks.
pub struct Summary {
    until: Until,
    layout: TrackLayout,
    /// Whether the detector measures time.
    uses_time: bool,
    /// Whether only regions of interest are searched, which leaves most measurements without a track.
    has_regions: bool,
    /// The momentum that is assumed in a telescope, in GeV.
    assumed_momentum: f64,
    /// The tracks that cross the device under test, and those that it has a hit of, if there is such a device.
    under_test: Option<[usize; 2]>,
    events: usize,
    failures: usize,
    crowded: usize,
    totals: [usize; ROWS.len()],
    rates: Option<Rates>,
    pub hardest: HighestPtTracks,
}

impl Summary {
    pub fn new(prepared: &PreparedRun, layout: &TrackLayout) -> Self {
        let (until, config) = (prepared.until, &prepared.config);
        let rates = (until >= Until::Selections).then(|| rates::new(&config.selections.lines));
        Self {
            until,
            layout: layout.clone(),
            assumed_momentum: config.fit.assumed_momentum,
            under_test: (until >= Until::Tracks && !config.planes.under_test.is_empty())
                .then_some([0; 2]),
            events: 0,
            uses_time: prepared.apparatus.detector.has_time(),
            has_regions: prepared.regions.is_some(),
            failures: 0,
            crowded: 0,
            totals: [0; ROWS.len()],
            rates,
            hardest: HighestPtTracks::default(),
        }
    }

    /// Returns the number of events that were reconstructed or have failed.
    pub fn entries(&self) -> usize {
        self.events + self.failures
    }

    pub fn failures(&self) -> usize {
        self.failures
    }

    /// Returns the number of events that reached a limit on work in a crowded region.
    pub fn crowded(&self) -> usize {
        self.crowded
    }

    pub fn rates(&self) -> Option<&Rates> {
        self.rates.as_ref()
    }

    /// Returns the likely cause, if there were measurements but the search has found nothing, or hardly anything in planes.
    pub fn why_nothing_is_found(&self) -> Option<&'static str> {
        let [_, measurements, seeds, _, tracks, ..] = self.totals;
        let (stage, found, cause) = match self.layout.finder {
            Finder::Collisions if self.uses_time && !self.has_regions => (
                Until::Tracks,
                usize::from(tracks * MAX_MEASUREMENTS_PER_TIMED_TRACK >= measurements),
                "few of the measurements are on tracks. Check that their times are c·t in mm, and include the time of \
                 flight",
            ),
            Finder::Collisions => (
                Until::Seeds,
                seeds + tracks,
                "no seed was made. Seeds need pixels or stereo pairs around a beam line. For a run of cosmic rays, use \
                 --preset cosmics; in another detector that is no row of planes, give the hit lists with --tracks",
            ),
            Finder::Cosmics => (
                Until::Tracks,
                tracks,
                "no cosmic ray was found. Check `cosmics.down` and the field",
            ),
            _ => (
                Until::Tracks,
                usize::from(tracks * MAX_MEASUREMENTS_PER_TRACK >= measurements),
                "few of the measurements are on tracks. If planes are out of place or noisy, `traccc align` \
                 makes the --conditions for them",
            ),
        };
        (self.until >= stage && measurements > 0 && found == 0).then_some(cause)
    }

    /// Returns whether the detector measures time, but none of the hardest tracks has one.
    pub fn lacks_times(&self) -> bool {
        let HighestPtTracks(tracks) = &self.hardest;
        self.uses_time && !tracks.is_empty() && tracks.iter().all(|(_, track)| track.time.is_none())
    }

    pub fn add(&mut self, entry: &Entry) {
        let Some(counts) = &entry.counts else { return self.failures += 1 };
        self.events += 1;
        self.crowded += usize::from(counts.is_crowded());
        if let Some([crossings, matches]) = &mut self.under_test {
            *crossings += counts.crossings_under_test;
            *matches += counts.matches_under_test;
        }
        for (total, (_, _, count)) in self.totals.iter_mut().zip(ROWS) {
            *total += count(counts);
        }
        if let (Some(rates), Some(decision)) = (&mut self.rates, &entry.decision) {
            rates::add(rates, decision);
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.layout.is_default() && self.until >= Until::Tracks {
            writeln!(f, "{:<18}{}", "finder", format!("{:?}", self.layout.finder).to_lowercase())?;
        }
        if self.layout.finder == Finder::Telescope && self.until >= Until::Tracks {
            writeln!(
                f,
                "{:<18}{} GeV, from fit.assumed_momentum",
                "momentum", self.assumed_momentum
            )?;
        }
        if let Some(ReferencePlane { origin, u, v, .. }) =
            self.layout.reference_plane.filter(|_| self.until >= Until::Tracks)
        {
            writeln!(
                f,
                "{:<18}through {origin:.3?}, with d0 along {u:.3?} and z0 along {v:.3?}",
                "reference plane"
            )?;
        }
        writeln!(f, "{:<18}{:>12}", "events", self.events)?;
        for ((stage, name, _), total) in ROWS.into_iter().zip(self.totals) {
            let is_optional =
                name == SECONDARY || (stage == Until::Seeds && !self.layout.is_default());
            if stage <= self.until && (!is_optional || total > 0) {
                writeln!(f, "{name:<18}{total:>12}")?;
            }
        }
        if let Some([crossings, matches]) = self.under_test {
            write!(
                f,
                "\nThe device under test has a hit for {matches} of the {crossings} tracks that cross it"
            )?;
            if let Estimate { value, error: Some([below, above]), .. } =
                Estimate::rate(matches, crossings)
            {
                let [value, below, above] = [value, below, above].map(|rate| 100.0 * rate);
                write!(f, ": an efficiency of {value:.2} +{above:.2} −{below:.2} %")?;
            }
            writeln!(f)?;
        }
        if let Some(rates) = &self.rates {
            rates::write(rates, f)?;
        }
        // A telescope measures no momentum.
        if self.layout.reference_plane.is_some() {
            return Ok(());
        }
        if !self.hardest.0.is_empty() {
            writeln!(
                f,
                "\nThe hardest tracks:\n  pT/GeV  q     eta     phi   d0/mm    z0/mm  hits  chi2/ndf"
            )?;
        }
        for (_, track) in &self.hardest.0 {
            let Track { phi, d0, z0, chi2, ndf, .. } = track;
            let (pt, eta, hits) = (track.pt(), track.eta(), track.hits.len());
            let charge = if track.qop < 0.0 { '-' } else { '+' };
            writeln!(
                f,
                "{pt:8.2}  {charge} {eta:7.3} {phi:7.3} {d0:7.3} {z0:8.3} {hits:5} {chi2:6.1}/{ndf}"
            )?;
        }
        Ok(())
    }
}
