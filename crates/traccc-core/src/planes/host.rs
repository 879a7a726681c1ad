//! The stages that find tracks in a row of planes, and their tables.
#![allow(unsafe_code)]

use algebra::{Real, Scalar};
use traccc_model::config::Finder;
use vecmem::{AppendView, View};

use super::extend::{Extension, Extensions};
use super::hits::SortedHit;
use super::lines::SlopePrior;
use super::prune::MIN_OWN_HITS;
use super::tables::{PlaneTables, Spectrometer};
use super::{
    ExtendTracks, FindLines, JoinExtensions, MARKED_PASSES, PlaneSearch, PruneLines, SortHits,
};
use crate::batch::Batch;
use crate::candidates::{Candidates, ReserveCandidates};
use crate::clustering::Measurements;
use crate::clustering::host::MEASUREMENTS;
use crate::fitting::AssumedMomentum;
use crate::propagation::GeneralPropagation;
use crate::runtime::{Const, Data, Launcher, Placer, Stage};

/// The least log odds of a line in the first two passes, which leave the doubtful ones to the others.
const SURE_LOG_ODDS: f64 = 10.0;
/// The factor on the variance of scattering for the soft tracks of collisions.
const SOFT_SCATTERING: f64 = 9.0;
/// The log odds that a short track gains by pointing to the collisions. The odds take every hit for noise, whereas
/// few hits are left for the third pass.
const POINTING_LOG_ODDS: f64 = 4.0;
/// An extension may have one hole in this many stations.
const STATIONS_PER_HOLE: u32 = 6;
/// The greatest slope of a pass, in standard deviations of its prior.
const PRIOR_SIGMAS: f64 = 3.0;

/// The working arrays of the search among planes. See [`PlaneSearch`] and [`Extensions`].
#[derive(Clone, Copy)]
pub(crate) struct PlaneScratch<S: Real> {
    sorted: View<SortedHit<S>>,
    marks: View<u32>,
    claims: View<u64>,
    /// The candidates to extend in each of the two rounds, and those that both have left without an extension.
    rounds: [AppendView<u32>; 3],
    found: View<Extension<S>>,
}

impl<S: Real> Data<S> for PlaneScratch<S> {
    const NAME: &'static str = "hits on planes";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let (hits, has_magnet) = (
            placer.capacity(&MEASUREMENTS),
            placer.constant::<PlaneTables<S>>().spectrometer.is_some(),
        );
        let lines = if has_magnet { hits / MIN_OWN_HITS as usize + 1 } else { 0 };
        Self {
            sorted: placer.array(hits),
            marks: placer.array(MARKED_PASSES as usize * hits),
            claims: placer.array(hits),
            rounds: [(); 3]
                .map(|()| AppendView { requested: placer.zeroed(1), items: placer.array(lines) }),
            found: placer.array(lines),
        }
    }
}

/// The stage that finds straight tracks in the front planes, and follows them through any magnet.
pub(crate) struct FindInPlanes;

// SAFETY: a measurement has its own place in the sorted list and its own candidate, and flags and claims are atomic.
unsafe impl<S: Real> Stage<S> for FindInPlanes {
    const NAME: &'static str = "finding";
    type Inputs = (Const<PlaneTables<S>>, Const<GeneralPropagation<S>>, Batch, Measurements<S>);
    type Outputs = (PlaneScratch<S>, Candidates<S>);

    fn launch<L: Scalar<Number = S>>(
        &self,
        inputs: Self::Inputs,
        outputs: Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let (Const(tables), Const(propagation), batch, measurements) = inputs;
        let (PlaneScratch { sorted, marks, claims, rounds, found }, candidates) = outputs;
        let (setup, config, planes) = (launcher.setup(), launcher.config(), tables.planes);
        let (settings, has_collisions) = (&config.planes, config.finder == Finder::Forward);
        let search = PlaneSearch { planes, batch, measurements, sorted, marks, claims, candidates };
        let (modules, max_measurements) = (planes.detector.modules(), u32::MAX);
        launcher.blocks(ReserveCandidates {
            modules,
            max_measurements,
            batch,
            measurements,
            candidates,
        });
        launcher.items(SortHits { search, max_module_hits: settings.max_module_hits });

        let wide = SlopePrior { spread: S::of(tables.max_slope / PRIOR_SIGMAS), max_d0: S::ZERO };
        let narrow = match has_collisions {
            true => SlopePrior { max_d0: S::of(config.acceptance.max_d0.greater(0.1)), ..wide },
            false => SlopePrior { spread: S::of(settings.beam_divergence), ..wide },
        };
        // The first pass is quick, since it allows a seed no hole.
        let quick = FindLines {
            search,
            pass: 0,
            shares_seeds: 0,
            max_seed_holes: 0,
            prior: narrow,
            momentum: AssumedMomentum::new(&config.fit, has_collisions),
            scattering_scale: S::ONE,
            beam_spot: planes.frame.point_to_local(setup.conditions.beam_spot.map(S::of).into()),
            max_z0: S::of(if has_collisions { config.acceptance.max_z0 } else { 0.0 }),
            min_hits: tables.front_layers.min(settings.min_hits + 1),
            min_log_odds: S::of(settings.min_log_odds.greater(SURE_LOG_ODDS)),
            max_visits: settings.max_visits,
        };
        launcher.items(quick);
        // The second gives its tracks the hits before such a hole.
        launcher.items(FindLines { pass: 1, shares_seeds: 1, max_seed_holes: 2, ..quick });
        // The third finds short and soft tracks, and the last those with other slopes.
        let (min_hits, min_log_odds) = (settings.min_hits, S::of(settings.min_log_odds));
        let short = FindLines { pass: 2, max_seed_holes: 1, min_hits, min_log_odds, ..quick };
        let (scattering_scale, min_log_odds) =
            (S::of(SOFT_SCATTERING), min_log_odds - S::of(POINTING_LOG_ODDS));
        launcher.items(if has_collisions {
            FindLines { scattering_scale, min_log_odds, ..short }
        } else {
            short
        });
        launcher.items(FindLines { pass: 3, prior: wide, ..short });
        launcher.items(PruneLines { search, forward: rounds[0] });

        let Some(Spectrometer { stations, magnet, back_box, scattering }) = tables.spectrometer
        else {
            return;
        };
        launcher.time_as("extension");
        for (round, lists) in (0..).zip(rounds.windows(2)) {
            let extensions = Extensions { round, candidates: lists[0], found };
            launcher.items(ExtendTracks {
                search,
                stepper: propagation.stepper,
                stations,
                magnet_centre: S::of(magnet.centre),
                bending: S::of(magnet.bending),
                unbent: magnet.unbent.cast(),
                back_box,
                scattering: S::of(scattering),
                min_hits: (2 * stations.positions.len()).div_ceil(3),
                max_holes: stations.positions.len().div_ceil(STATIONS_PER_HOLE),
                extensions,
            });
            launcher.items(JoinExtensions { search, extensions, losers: lists[1] });
        }
    }
}
