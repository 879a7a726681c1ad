//! The stages that find tracks in a row of planes, and their tables.
#![allow(unsafe_code)]

use algebra::{Real, Scalar, Vector3};
use traccc_model::config::Finder;
use vecmem::{AppendView, View};

use super::extend::{Aperture, Extender, Extension, ListedAnchor};
use super::hits::SortedHit;
use super::lines::SlopePrior;
use super::tables::{PlaneTables, Spectrometer};
use super::trajectories::NODES;
use super::{
    FindAnchors, FindLines, FollowAnchors, JoinExtensions, ListStarts, MARKED_PASSES, MARKS,
    MarkAmbiguous, PlaneSearch, PruneLines, SortHits, TraceTracks,
};
use crate::ambiguity::ResolvedTracks;
use crate::batch::Batch;
use crate::candidates::{Candidates, ReserveCandidates};
use crate::clustering::Measurements;
use crate::clustering::host::MEASUREMENTS;
use crate::fitting::{AssumedMomentum, Tracks};
use crate::propagation::GeneralPropagation;
use crate::runtime::{Const, Data, GrowingBuffer, Launcher, Placer, Stage};

const LINES: GrowingBuffer = GrowingBuffer { name: "lines to extend", per_cell: [0.03; 2] };
const ANCHORS: GrowingBuffer = GrowingBuffer { name: "anchors", per_cell: [0.5; 2] };

/// The number of passes of the search for lines.
const PASSES: usize = MARKED_PASSES as usize + 1;
/// The most layers with which the last pass allows a seed a hole. With more, a line is found from its later hits.
const FEW_LAYERS: u32 = 5;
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

/// The working arrays of the search among planes. See [`PlaneSearch`] and [`Extender`].
#[derive(Clone, Copy)]
pub(crate) struct PlaneScratch<S: Real> {
    sorted: View<SortedHit<S>>,
    marks: View<u32>,
    claims: View<u64>,
    /// The starts of each pass. They use one array in turn.
    starts: [AppendView<u32>; PASSES],
    lines: AppendView<u32>,
    trajectories: View<[S; 4]>,
    /// The anchors of each round. They use one array in turn.
    anchors: [AppendView<ListedAnchor>; 2],
    best: View<u64>,
    found: View<Extension<S>>,
}

impl<S: Real> Data<S> for PlaneScratch<S> {
    const NAME: &'static str = "hits on planes";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let (hits, spectrometer) =
            (placer.capacity(&MEASUREMENTS), placer.constant::<PlaneTables<S>>().spectrometer);
        let stations =
            spectrometer.map_or(0, |spectrometer| spectrometer.stations.positions.len() as usize);
        let [lines, anchors] =
            [&LINES, &ANCHORS].map(|buffer| if stations > 0 { placer.capacity(buffer) } else { 0 });
        let (starts, anchors) = (placer.array(hits), placer.array(anchors));
        Self {
            sorted: placer.array(hits),
            marks: placer.array(MARKS as usize * hits),
            claims: placer.array(hits),
            starts: [(); PASSES]
                .map(|()| AppendView { requested: placer.zeroed(1), items: starts }),
            lines: AppendView {
                requested: placer.demand(&LINES).needed,
                items: placer.array(lines),
            },
            trajectories: placer.array(lines * stations * NODES.len()),
            anchors: [(); 2]
                .map(|()| AppendView { requested: placer.demand(&ANCHORS).needed, items: anchors }),
            best: placer.array(lines),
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
        let (
            PlaneScratch {
                sorted,
                marks,
                claims,
                starts,
                lines,
                trajectories,
                anchors,
                best,
                found,
            },
            candidates,
        ) = outputs;
        let (setup, config, planes) = (launcher.setup(), launcher.config(), tables.planes);
        let (settings, has_collisions) = (&config.planes, config.finder == Finder::Forward);
        let search = PlaneSearch { planes, batch, measurements, sorted, marks, claims, candidates };
        launcher.blocks(ReserveCandidates {
            modules: planes.detector.modules(),
            max_measurements: u32::MAX,
            max_earlier: u32::MAX,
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
            starts: starts[0],
            pass: 0,
            shares_seeds: 0,
            max_seed_holes: 0,
            prior: narrow,
            momentum: AssumedMomentum::new(&config.fit, has_collisions),
            scattering_scale: S::ONE,
            tail_scale: S::of(if has_collisions { 0.0 } else { settings.tail_factor.powi(2) }),
            beam_spot: planes.frame.point_to_local(setup.conditions.beam_spot.map(S::of).into()),
            max_z0: S::of(if has_collisions { config.acceptance.max_z0 } else { 0.0 }),
            min_hits: tables.front_layers.min(settings.min_hits + 1),
            min_log_odds: S::of(settings.min_log_odds.greater(SURE_LOG_ODDS)),
            max_visits: settings.max_visits,
        };
        // The second gives its tracks the hits before such a hole.
        let repairing = FindLines { shares_seeds: 1, max_seed_holes: 1, ..quick };
        // The third finds short and soft tracks, and the last those with other slopes.
        let (min_hits, min_log_odds) = (settings.min_hits, S::of(settings.min_log_odds));
        let mut short = FindLines { max_seed_holes: 1, min_hits, min_log_odds, ..quick };
        let any = FindLines {
            prior: wide,
            max_seed_holes: (tables.front_layers <= FEW_LAYERS).into(),
            ..short
        };
        if has_collisions {
            (short.scattering_scale, short.min_log_odds) =
                (S::of(SOFT_SCATTERING), min_log_odds - S::of(POINTING_LOG_ODDS));
        }
        for ((pass, starts), settings) in (0..).zip(starts).zip([quick, repairing, short, any]) {
            let planes =
                tables.starting_planes.min((planes.front + 1).saturating_sub(settings.min_hits));
            launcher.items(ListStarts { search, pass, planes, starts });
            launcher.items(FindLines { pass, starts, ..settings });
        }
        let aperture = tables
            .spectrometer
            .map(|back| Aperture { unbent: back.magnet.unbent.cast(), bounds: back.back_box });
        launcher.items(PruneLines {
            search,
            has_magnet: aperture.is_some().into(),
            aperture: aperture
                .unwrap_or(Aperture { unbent: Vector3::ZERO, bounds: planes.front_box }),
            forward: lines,
        });

        let Some(Spectrometer { stations, magnet, scattering, .. }) = tables.spectrometer else {
            return;
        };
        launcher.time_as("extension");
        for (round, anchors) in (0..).zip(anchors) {
            let extender = Extender {
                search,
                stations,
                magnet_centre: S::of(magnet.centre),
                bending: S::of(magnet.bending),
                scattering: S::of(scattering),
                min_hits: (2 * stations.positions.len()).div_ceil(3),
                max_holes: stations.positions.len().div_ceil(STATIONS_PER_HOLE),
                round,
                lines,
                trajectories,
                anchors,
                best,
                found,
            };
            if round == 0 {
                launcher.items(TraceTracks { extender, stepper: propagation.stepper });
            }
            launcher.items(FindAnchors(extender));
            [0, 1]
                .into_iter()
                .for_each(|stores| launcher.items(FollowAnchors { extender, stores }));
            launcher.items(JoinExtensions(extender));
        }
    }
}

/// The stage that marks the tracks which may be ghosts, where strips have only two angles.
pub(crate) struct MarkGhosts;

// SAFETY: an item writes only its own track.
unsafe impl<S: Real> Stage<S> for MarkGhosts {
    const NAME: &'static str = "ghosts";
    type Inputs = (Batch, PlaneScratch<S>, Candidates<S>, ResolvedTracks, Tracks<S>);
    type Outputs = (Tracks<S>,);

    fn launch<L: Scalar<Number = S>>(
        &self,
        (batch, PlaneScratch { marks, .. }, candidates, resolved, tracks): Self::Inputs,
        _: Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        launcher.items(MarkAmbiguous { batch, marks, candidates, resolved, tracks });
    }
}
