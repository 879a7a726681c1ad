//! The seeds and tracks that a perfect tracker would find.

use std::io::{self, Write};
use std::path::Path;

use traccc_io::output::{FileId, OutputFolder};
use traccc_io::{Error, event_file_name, parse_name};

use crate::particle::Particle;
use crate::read::Truth;
use crate::{Cuts, Events};

/// Mask of the volume (bits 56 to 63) and the layer (bits 36 to 47) in ACTS's `geometry_id`.
const LAYER_BITS: u64 = 0xff00_fff0_0000_0000;

/// The numbers of truth tracks and truth seeds that were written.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TruthCounts {
    /// Number of tracks, one for each target.
    pub tracks: usize,
    /// Number of seeds, one for each target that crossed at least three layers.
    pub seeds: usize,
}

/// A `track_id`, and the indices of its measurements.
type TruthTrack = (usize, Vec<usize>);

/// Makes a seed from the first measurement on each of a track's first three layers.
fn seed((id, track): &TruthTrack, truth: &Truth<'_>) -> Option<TruthTrack> {
    let layer = |row: usize| truth.measurements[row].module & LAYER_BITS;
    let mut seed = Vec::new();
    for &row in track {
        if seed.len() < 3 && seed.iter().all(|&other| layer(other) != layer(row)) {
            seed.push(row);
        }
    }
    (seed.len() == 3).then_some((*id, seed))
}

fn write_lists(out: &mut dyn Write, lists: &[TruthTrack], truth: &Truth<'_>) -> io::Result<()> {
    writeln!(out, "track_id,measurement_id,geometry_id,local0,local1")?;
    for (id, rows) in lists {
        for m in rows.iter().map(|&row| &truth.measurements[row]) {
            writeln!(out, "{id},{},{},{:?},{:?}", m.id, m.module, m.local[0], m.local[1])?;
        }
    }
    Ok(())
}

/// Writes each event's targets to `folder`, as a `-tracks.csv` and a `-seeds.csv`.
///
/// A target has the same `track_id` in both files. The folder is created if necessary.
///
/// # Errors
///
/// Fails if the truth cannot be read or the files cannot be written. It also fails if `folder` is
/// the folder of the events, holds reconstruction results, or holds seeds or tracks that differ
/// from the new ones.
pub fn write_truth_tracks(
    events: &Events,
    cuts: &Cuts,
    folder: &Path,
) -> Result<TruthCounts, Error> {
    write(events, cuts, folder, false)
}

/// Writes truth tracks like [`write_truth_tracks`], and replaces all seeds and tracks in `folder`
/// once the new ones are complete.
///
/// # Errors
///
/// Fails as [`write_truth_tracks`] does, except that earlier seeds and tracks are allowed.
pub fn overwrite_truth_tracks(
    events: &Events,
    cuts: &Cuts,
    folder: &Path,
) -> Result<TruthCounts, Error> {
    write(events, cuts, folder, true)
}

/// Returns whether a file belongs to a tracker's results. Truth tracks written into the same folder
/// would be mistaken for that tracker's tracks.
fn is_result(path: &Path) -> bool {
    let is_record =
        path.ends_with(traccc_io::run::RECORD) || path.extension() == Some("journal".as_ref());
    is_record || parse_name(path).is_some_and(|name| name.1 == "track_params")
}

fn write(events: &Events, cuts: &Cuts, path: &Path, overwrite: bool) -> Result<TruthCounts, Error> {
    let failed = |cause| Err(Error::in_file(path.display(), cause));
    if FileId::of(path) == FileId::of(&events.folder.path) {
        return failed("the folder holds the events; write truth tracks into another");
    }
    let cuts = if cuts.max_d0.is_some() { &cuts.with_recorded_field(None, events)? } else { cuts };
    let is_list = |file: &Path| matches!(parse_name(file), Some((_, "tracks" | "seeds")));
    let folder = OutputFolder::open(path, overwrite, is_list)?;
    if folder.others().any(is_result) {
        return failed(
            "the folder holds results, which have files of the same names; give another",
        );
    }
    let counts = events.map(|truth| {
        let targets = truth.particles.iter().filter(|p| cuts.accept(p) && !p.hits.is_empty());
        let rows = |target: &Particle| target.hits.iter().map(|hit| hit.measurement).collect();
        let tracks: Vec<TruthTrack> = targets.map(rows).enumerate().collect();
        let seeds: Vec<TruthTrack> = tracks.iter().filter_map(|track| seed(track, truth)).collect();
        for (kind, lists) in [("tracks", &tracks), ("seeds", &seeds)] {
            folder
                .write(&event_file_name(truth.event, kind), |out| write_lists(out, lists, truth))?;
        }
        Ok([tracks.len(), seeds.len()])
    })?;
    folder.finish()?;
    let [tracks, seeds] = [0, 1].map(|i| counts.iter().map(|count| count[i]).sum());
    Ok(TruthCounts { tracks, seeds })
}
