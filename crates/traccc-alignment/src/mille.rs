//! Writes tracks as the binary records that Millepede II reads.

use std::io::Write;

use detray::parameters::SIZE;
use traccc_model::{Conditions, Detector};

use crate::align::prepare;
use crate::linear_track::{LinearTrack, Source};
use crate::linearizer::Linearizer;
use crate::parameters::rigid_body;
use crate::run::Run;
use crate::{Error, Options};

/// Returns the record of `track`: its length in words, and then its floats and its integers.
///
/// After one empty entry, each measurement is its residual, its local derivatives with their indices, its error, and
/// its global derivatives with their labels. A scattering angle is a local parameter that is measured to be 0.
fn record(track: &LinearTrack, detector: &Detector) -> Vec<u8> {
    let (mut entries, is_used) = (vec![(0.0, 0)], |entry: &(f64, usize)| entry.0 as f32 != 0.0);
    // Millepede needs each local parameter to be determined, and the q/p of a straight track is not.
    let locals = Vec::from_iter(
        (0..track.locals.len())
            .filter(|&k| track.derivatives(k).iter().any(|value| value.abs() > 1e-9)),
    );
    for (i, row) in track.rows.iter().enumerate() {
        let Source::Hit { module, .. } = row.source else { continue };
        entries.push((row.residual, 0));
        entries.extend(locals.iter().map(|&k| track.derivatives(k)[i]).zip(1..).filter(is_used));
        entries.push((row.variance.sqrt(), 0));
        let global =
            rigid_body(row, detector.geometry().modules()[module as usize].transform(), row.lever);
        entries.extend(
            global.into_iter().flatten().zip(10 * (module as usize + 1) + 1..).filter(is_used),
        );
    }
    for (&k, index) in locals.iter().zip(1..).filter(|(k, _)| **k >= SIZE) {
        entries.extend([(0.0, 0), (1.0, index), (track.locals[k].variance.sqrt(), 0)]);
    }
    let floats = entries.iter().map(|entry| (entry.0 as f32).to_le_bytes());
    let integers = entries.iter().map(|entry| (entry.1 as i32).to_le_bytes());
    [(2 * entries.len() as i32).to_le_bytes()]
        .into_iter()
        .chain(floats)
        .chain(integers)
        .flatten()
        .collect()
}

/// Reconstructs `runs` under `conditions`, and writes their tracks in Mille's binary format for C. Returns their number.
///
/// The global parameters are corrections to the `conditions`. The label of one is 10 n + k. Here n is the module's place
/// in the order of identifiers, from 1, and k is 1 to 6 for its u, v, w, ru, rv and rw.
///
/// # Errors
///
/// An option is invalid, an event cannot be read or reconstructed, or writing to `out` fails.
pub fn write_mille(
    out: &mut (dyn Write + Send),
    runs: &[Run<'_>],
    options: &Options,
    conditions: &Conditions,
) -> Result<usize, Error> {
    let ((runs, layouts), mut tracks, mut outcome) = (prepare(runs, options)?, 0, Ok(()));
    for (mut run, layout) in runs.into_iter().zip(layouts) {
        run.setup.conditions = conditions.clone();
        run.for_each_chunk(
            &Linearizer::new(&run, &layout, options.min_pt, None)?,
            usize::MAX,
            |events| {
                for track in events.iter().flat_map(|event| &event.tracks) {
                    if outcome.is_ok() {
                        (outcome, tracks) =
                            (out.write_all(&record(track, &run.setup.detector)), tracks + 1);
                    }
                }
            },
        )?;
    }
    Ok(outcome.map(|()| tracks)?)
}
