//! The efficiency of each plane of a telescope.

use std::ops::ControlFlow;

use traccc_model::records::UnderTest;

use crate::Error;
use crate::run::Run;

/// The number of tracks after which no further event is used.
const MAX_TRACKS: usize = 50_000;

/// Takes `layer` as a device under test. Returns the number of tracks that it has a hit for, and the number that cross
/// it, or `None` if the other planes are too few to make tracks. Only tracks with no hole count, since few are fakes.
pub(crate) fn of_plane(run: &Run<'_>, layer: usize) -> Result<Option<[usize; 2]>, Error> {
    let (mut run, geometry) = (run.clone(), run.setup.detector.geometry());
    let ids = |layer: usize| {
        geometry.layers()[layer]
            .modules
            .iter()
            .map(|&module| geometry.modules()[module as usize].id())
    };
    let is_working = |layer: usize| ids(layer).any(|id| !run.setup.conditions.module(id).is_dead);
    let others =
        (0..geometry.layers().len()).filter(|&other| other != layer && is_working(other)).count();
    run.setup.config.planes.under_test = ids(layer).collect();
    let ([mut matched, mut crossing], mut tracks) = ([0; 2], 0);
    let outcome = run.for_each_result(|result| {
        let rows = result.per_track::<UnderTest>().unwrap_or_default();
        for (_, row) in result.tracks().zip(rows).filter(|(track, _)| track.hits.len() >= others) {
            (matched, crossing) =
                (matched + row.is_matched as usize, crossing + row.crosses as usize);
        }
        tracks += result.counts().tracks;
        if tracks < MAX_TRACKS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    match outcome {
        Err(Error::Chain(
            traccc_model::Error::Apparatus(_) | traccc_model::Error::Config { .. },
        )) => Ok(None),
        _ => outcome.map(|()| (crossing > 0).then_some([matched, crossing])),
    }
}
