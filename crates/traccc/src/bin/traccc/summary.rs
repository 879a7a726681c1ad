//! What a run found, for the terminal.

use std::fmt;

use traccc::{Counts, FitStatus, Reconstruction, Track, Until};

/// The tracks that are shown.
const HARDEST: usize = 5;

/// A line of the table: the stage that it needs, its name, and what it counts.
type Line = (Until, &'static str, fn(&Counts) -> usize);

const LINES: [Line; 6] = [
    (Until::Measurements, "cells", |counts| counts.cells),
    (Until::Measurements, "measurements", |counts| counts.measurements),
    (Until::Seeds, "seeds", |counts| counts.seeds),
    (Until::Tracks, "candidates", |counts| counts.candidates),
    (Until::Tracks, "tracks", |counts| counts.tracks),
    (Until::Tracks, "failed fits", |counts| counts.failed_fits),
];

pub struct Summary {
    until: Until,
    events: usize,
    totals: [usize; LINES.len()],
    hardest: Vec<Track>,
}

impl Summary {
    pub fn new(until: Until) -> Self {
        Self { until, events: 0, totals: [0; LINES.len()], hardest: Vec::new() }
    }

    /// Whether seeds were looked for among some measurements, and none was found.
    pub fn lacks_seeds(&self) -> bool {
        let [_, measurements, seeds, ..] = self.totals;
        self.until >= Until::Seeds && measurements > 0 && seeds == 0
    }

    pub fn add(&mut self, result: &Reconstruction) {
        self.events += 1;
        for (total, (_, _, count)) in self.totals.iter_mut().zip(LINES) {
            *total += count(result.counts());
        }
        self.hardest.extend(result.tracks().filter(|track| track.status == FitStatus::Fitted));
        self.hardest.sort_by(|a, b| b.pt().total_cmp(&a.pt()));
        self.hardest.truncate(HARDEST);
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:<14}{:>12}", "events", self.events)?;
        for ((stage, name, _), total) in LINES.into_iter().zip(self.totals) {
            if stage <= self.until {
                writeln!(f, "{name:<14}{total:>12}")?;
            }
        }
        if !self.hardest.is_empty() {
            writeln!(
                f,
                "\nThe hardest tracks:\n  pT/GeV  q     eta     phi   d0/mm    z0/mm  hits  chi2/ndf"
            )?;
        }
        for track in &self.hardest {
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
