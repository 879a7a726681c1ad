//! One pass of an alignment over its runs.

use rayon::prelude::*;
use traccc_model::TrackLayout;

use crate::beam::BeamProfile;
use crate::equations::Equations;
use crate::linear_track::{OUTLIER, Source};
use crate::linearizer::Linearizer;
use crate::parameters::Parameters;
use crate::residuals::{self, LayerResiduals};
use crate::run::Run;
use crate::uncertainty::replica_count;
use crate::{Error, Options};

/// The number of tracks of each run that a pass with added errors takes: so many, and so many for each module.
pub(crate) const COARSE_TRACKS: [usize; 2] = [20_000, 6];

/// What an iteration assumes.
#[derive(Clone, Copy)]
pub(crate) struct Stage {
    /// The error that is added to each hit, in mm.
    pub added_error: f64,
    /// Whether modules move within their layers.
    pub with_modules: bool,
    /// The width of the beam line in mm, or the divergence of a test beam in rad, if tracks are tied to either.
    pub beam_spread: Option<f64>,
}

impl Stage {
    /// Returns whether the iteration may be the last, which needs the hits' own errors and the whole sample.
    pub fn is_final(&self) -> bool {
        self.added_error == 0.0
    }
}

/// The sums over the tracks of one iteration.
pub(crate) struct Sums {
    pub equations: Equations,
    /// The number of hits on tracks in each module.
    pub hits: Vec<u32>,
    pub residuals: Vec<LayerResiduals>,
    /// The beam of each run.
    pub beams: Vec<BeamProfile>,
    pub events: usize,
    pub tracks: usize,
    /// The mean number of tracks in an event of the first run that has any.
    pub tracks_per_event: f64,
    /// The weighted sums of χ² and of the degrees of freedom.
    pub chi2: [f64; 2],
}

/// Reconstructs the `runs`, and sums their tracks.
pub(crate) fn sum_tracks(
    runs: &[Run<'_>],
    layouts: &[TrackLayout],
    parameters: &Parameters,
    options: &Options,
    stage: Stage,
) -> Result<Sums, Error> {
    let (modules, is_final) = (parameters.layer_of_module.len(), stage.is_final());
    let mut sums = Sums {
        equations: Equations::new(
            parameters.values.len(),
            if is_final { replica_count(parameters) } else { 0 },
        ),
        hits: vec![0; modules],
        residuals: vec![LayerResiduals::default(); parameters.layers().len()],
        beams: vec![BeamProfile::default(); runs.len()],
        events: 0,
        tracks: 0,
        tracks_per_event: 0.0,
        chi2: [0.0; 2],
    };
    let limit = match (is_final, stage.with_modules) {
        (true, _) => usize::MAX,
        (_, with_modules) => {
            COARSE_TRACKS[0] + COARSE_TRACKS[1] * modules * usize::from(with_modules)
        }
    };
    for (index, (run, layout)) in runs.iter().zip(layouts).enumerate() {
        // Only the first run's test beam can define the telescope's axis.
        let beam_spread =
            stage.beam_spread.filter(|_| index == 0 || layout.reference_plane.is_none());
        let linearizer = Linearizer::new(run, layout, options.min_pt, beam_spread)?;
        let lorentz_scale = run.setup.conditions.lorentz_scale(&run.setup.field);
        let events = run.for_each_chunk(&linearizer, limit, |events| {
            let tracks =
                Vec::from_iter(events.iter().flat_map(|event| &event.tracks)).into_par_iter();
            let (tracks, before): (Vec<_>, Vec<_>) = tracks
                .map(|track| {
                    let derivatives = parameters.derivatives(
                        &track.rows,
                        index,
                        stage.with_modules,
                        lorentz_scale,
                    );
                    let before = residuals::weighted_before(track, &derivatives, parameters);
                    ((track, derivatives), before)
                })
                .unzip();
            sums.equations.add(&tracks);
            events.iter().for_each(|event| sums.beams[index].add(&event.tracks));
            sums.tracks += tracks.len();
            for ((track, _), before) in tracks.iter().zip(before) {
                let weight = track.robust_weight(OUTLIER);
                sums.chi2 = [sums.chi2[0] + weight * track.chi2, sums.chi2[1] + track.ndf];
                if weight == 1.0 {
                    residuals::add(&mut sums.residuals, track, &before, parameters);
                }
                let mut last = None;
                for row in &track.rows {
                    if let Source::Hit { module, .. } = row.source {
                        sums.hits[module as usize] +=
                            u32::from(last.replace(module) != Some(module));
                    }
                }
            }
        })?;
        sums.events += events;
        if sums.tracks_per_event == 0.0 {
            sums.tracks_per_event = sums.tracks as f64 / events.max(1) as f64;
        }
    }
    Ok(sums)
}
