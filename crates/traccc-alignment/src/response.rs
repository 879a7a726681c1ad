//! Compares the modules that tracks cross with the hits that they have, to find the modules that an alignment has lost.

use std::ops::ControlFlow;

use rayon::prelude::*;
use traccc_model::TrackLayout;

use crate::Error;
use crate::linearizer::{Linearizer, layer_of_module};
use crate::occupancy::{NEIGHBOURS, Occupancy};
use crate::run::Run;
use crate::sums::COARSE_TRACKS;

/// The fewest tracks that must cross a module, and a layer, for it to be judged.
const MIN_CROSSINGS: u32 = 10;
const MIN_LAYER_CROSSINGS: u32 = 100;
/// The share of those tracks with a hit in the layer below which a module is silent, and above which it works.
const SILENT: f64 = 0.2;
const WORKING: f64 = 0.5;

/// The modules, by index, whose state the sample shows to be other than the first conditions say.
#[derive(Debug, Default)]
pub(crate) struct Response {
    /// Those that fire, but not where tracks cross them.
    pub lost: Vec<usize>,
    /// Those that never fire, although tracks cross them or their many neighbours do fire.
    pub dead: Vec<usize>,
    /// Those that are marked as dead, and have hits on tracks or are only silent because they are outside the beam.
    pub working: Vec<usize>,
}

impl Response {
    /// Judges the modules by the first tracks of `run` above `min_pt`, and by their `occupancy`. Fails if a whole
    /// layer is lost.
    pub fn of(
        run: &Run<'_>,
        layout: &TrackLayout,
        min_pt: f64,
        occupancy: &Occupancy,
    ) -> Result<Self, Error> {
        let (detector, linearizer) =
            (&run.setup.detector, Linearizer::new(run, layout, min_pt, None)?);
        let (geometry, layers) = (detector.geometry(), layer_of_module(detector));
        let Occupancy { fired, dead_modules, .. } = occupancy;
        // The tracks that cross each module, and those of them that have a hit in its layer.
        let (mut counts, mut tracks) = (vec![[0; 2]; layers.len()], 0);
        run.for_each_result(|result| {
            let crossings =
                Vec::from_iter(result.tracks()).into_par_iter().flat_map_iter(|track| {
                    let hit = Vec::from_iter(track.hits.iter().filter_map(|hit| {
                        Some(layers[geometry.module_index(hit.module)? as usize])
                    }));
                    let is_known = track
                        .hits
                        .last()
                        .is_some_and(|hit| crate::has_momentum(layout, hit.module));
                    let crossed =
                        if is_known { linearizer.crossed_modules(&track) } else { Vec::new() };
                    Vec::from_iter(
                        crossed.into_iter().map(|module| {
                            (module as usize, hit.contains(&layers[module as usize]))
                        }),
                    )
                });
            for (module, has_hit) in crossings.collect::<Vec<_>>() {
                counts[module] = [counts[module][0] + 1, counts[module][1] + u32::from(has_hit)];
            }
            tracks += result.counts().tracks;
            if tracks < COARSE_TRACKS[0] + COARSE_TRACKS[1] * layers.len() {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        })?;

        let (mut response, share) =
            (Self::default(), |[crossings, hits]: [u32; 2]| f64::from(hits) / f64::from(crossings));
        for (layer, [volume, number]) in geometry.layers().iter().zip(detector.layer_ids()) {
            let mut sums = [0; 2];
            for module in layer.modules.iter().map(|&module| module as usize) {
                let (own, is_dead) = (
                    counts[module],
                    run.setup.conditions.module(geometry.modules()[module].id()).is_dead,
                );
                if !is_dead && fired[module] > 0 {
                    sums = [sums[0] + own[0], sums[1] + own[1]];
                }
                // In a layer of few modules, the neighbours do not show whether the beam reaches this one.
                let is_outside = own[0] < MIN_CROSSINGS && layer.modules.len() <= NEIGHBOURS;
                match (is_dead, fired[module] > 0) {
                    (true, false) if dead_modules.contains(&module) => {
                        if is_outside { &mut response.working } else { &mut response.dead }
                            .push(module)
                    }
                    _ if own[0] < MIN_CROSSINGS => {}
                    (true, true) if share(own) > WORKING => response.working.push(module),
                    (false, true) if share(own) < SILENT => response.lost.push(module),
                    (false, false) if share(own) < SILENT => response.dead.push(module),
                    _ => {}
                }
            }
            if sums[0] >= MIN_LAYER_CROSSINGS && share(sums) < SILENT {
                return Err(Error::NotConverged(format!(
                    "layer {number} of volume {volume} has hits, but they are not on the tracks. Check its axes and its \
                     place in the table of modules, raise the start error, or list it as dead in the conditions"
                )));
            }
        }
        Ok(response)
    }
}
