//! The stage that fits tracks, and the arrays that have an element for each track.
#![allow(unsafe_code)]

use std::any::TypeId;

use algebra::{Real, Scalar};
use bytemuck::Pod;
use detray::parameters::SIZE;
use traccc_model::config::{Finder, Fit, MAX_OUTLIERS};
use traccc_model::records::{State, TableRow};
use traccc_model::results::{OutputKey, TableLayout};
use traccc_model::{Given, NavigatorKind};
use vecmem::{AppendView, View};

use super::model::TrackModel;
use super::{
    FilterStep, FinalState, FinishTracks, FitRound, FitTracks, MakeStates, RefitCuts,
    ShortenedTrack, SmootherInput, StartInflation, Tracks,
};
use crate::ambiguity::ResolvedTracks;
use crate::ambiguity::host::TRACK_HITS;
use crate::batch::Batch;
use crate::candidates::Candidates;
use crate::clustering::Measurements;
use crate::field_error::FieldError;
use crate::finder::{has_cosmics_among_collisions, is_field_off};
use crate::given::host::launch_prefit;
use crate::kernel::Capacity;
use crate::order::SortTracks;
use crate::propagation::{Propagation, with_stepper};
use crate::readout::Readout;
use crate::runtime::{Const, Data, GrowingBuffer, Kind, Launcher, Placer, Setup, Stage};
use crate::seeding::host::SpacepointGeometry;

impl<S: Real> Data<S> for Tracks<S> {
    const NAME: &'static str = "tracks";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let ResolvedTracks { track_offsets, hit_offsets, .. } = placer.get();
        let (track_rows, hit_rows) = (placer.track_rows(), placer.hit_rows());
        Self {
            track_offsets,
            hit_offsets,
            tracks: placer.output(true, track_rows, placer.tracks()),
            hits: placer.output(true, hit_rows, placer.capacity(&TRACK_HITS)),
        }
    }
}

/// Places an output array with an element for each track. `table` is its layout, if it is a table of
/// results.
fn per_track<S: Real, T: Pod>(
    placer: &mut Placer<'_, S>,
    table: Option<&'static TableLayout>,
) -> View<T> {
    let rows = placer.track_rows();
    placer.keyed_output(OutputKey::PerTrack(TypeId::of::<T>(), table), true, rows, placer.tracks())
}

/// A stage's output of one `T` for each track of the batch. The stage must write every element.
///
/// The user reads it with
/// [`Reconstruction::per_track`](traccc_model::results::Reconstruction::per_track).
#[derive(Clone, Copy, Debug)]
pub struct PerTrack<T>(pub View<T>);

impl<S: Real, T: Pod> Data<S> for PerTrack<T> {
    const NAME: &'static str = "PerTrack";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        Self(per_track(placer, None))
    }

    fn kind() -> Kind {
        Kind::of::<S, Self>().named_after::<T>()
    }
}

/// A stage's output of one row for each track. It is like [`PerTrack`], but is also a table of
/// results that can be written as CSV or Parquet.
#[derive(Clone, Copy, Debug)]
pub struct TrackTable<T>(pub View<T>);

impl<S: Real, T: TableRow> Data<S> for TrackTable<T> {
    const NAME: &'static str = T::LAYOUT.name;

    fn place(placer: &mut Placer<'_, S>) -> Self {
        const {
            assert!(
                size_of::<T>() == 4 * T::LAYOUT.columns.len(),
                "the layout must list every field"
            )
        };
        Self(per_track(placer, Some(T::LAYOUT)))
    }

    fn kind() -> Kind {
        Kind::of::<S, Self>().with_table(T::LAYOUT)
    }
}

/// Returns whether every track may need a state between or beyond its hits: on a reference plane, on a device under
/// test, or at the perigee of a cosmic ray, which any given track may be.
pub(super) fn interpolates_all(Setup { config, options, .. }: &Setup) -> bool {
    options.reference_plane.is_some()
        || !config.planes.under_test.is_empty()
        || options.given == Some(Given::Tracks)
        || config.finder == Finder::Cosmics
}

/// Returns whether any track may need such a state.
pub(crate) fn is_interpolated(setup: &Setup) -> bool {
    interpolates_all(setup) || has_cosmics_among_collisions(setup)
}

/// A buffer that overflows at the first cosmic ray among collisions. Until then the fit keeps nothing for interpolation,
/// which saves time and memory.
const COSMIC_RAYS: GrowingBuffer = GrowingBuffer { name: "cosmic rays", per_cell: [0.0; 2] };

/// Returns whether the material of modules without a hit acts on tracks. It matters in a telescope, which has few
/// planes, and for a device under test.
pub(crate) fn crosses_modules(setup: &Setup) -> bool {
    (setup.config.finder == Finder::Telescope
        || setup.options.reference_plane.is_some()
        || !setup.config.planes.under_test.is_empty())
        && setup.options.navigator == Some(NavigatorKind::Portals)
}

/// Returns the most smoothed states that a batch can have, which is 0 unless they are requested.
fn state_capacity<S: Real>(placer: &Placer<'_, S>) -> usize {
    if placer.setup().options.states { placer.capacity(&TRACK_HITS) } else { 0 }
}

/// The smoothed state at each hit of each track.
#[derive(Clone, Copy)]
pub(crate) struct States<S: Real>(pub View<State<S>>);

impl<S: Real> Data<S> for States<S> {
    const NAME: &'static str = "track states";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let rows = placer.hit_rows();
        Self(placer.output(placer.setup().options.states, rows, state_capacity(placer)))
    }
}

/// The number of times that a track may be fitted again, beyond once for each outlier: for a kink and for
/// stronger scattering.
const OTHER_CHANGES: u32 = 2;
/// The most rounds that the fit can have.
const MAX_ROUNDS: usize = MAX_OUTLIERS + OTHER_CHANGES as usize + 1;

/// Returns the index of the last round of the fit.
fn last_round(config: &Fit) -> u32 {
    config.max_outliers + OTHER_CHANGES
}

/// The working arrays of the fit. See the fields of [`FitRound`].
#[derive(Clone, Copy)]
pub(crate) struct FitScratch<S: Real> {
    /// The indices of the tracks to fit in each round. A track whose model changes is fitted again in the
    /// next round. The last round appends to one more list, which stays empty.
    rounds: [AppendView<u32>; MAX_ROUNDS + 1],
    /// The tracks that each round shortens. All rounds use the same array in turn.
    shortened: [AppendView<ShortenedTrack>; MAX_ROUNDS],
    pub(super) steps: View<FilterStep<S>>,
    pub(super) smoother_inputs: View<SmootherInput<S>>,
    /// The word that asks for `smoother_inputs` if that is empty.
    pub(super) cosmic_rays: Capacity,
    final_states: View<FinalState<S>>,
    pub(super) models: View<TrackModel<S>>,
}

impl<S: Real> Data<S> for FitScratch<S> {
    const NAME: &'static str = "filtered states";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let rounds = std::array::from_fn(|round| {
            let is_used = usize::from(round <= last_round(&placer.setup().config.fit) as usize + 1);
            AppendView {
                requested: placer.zeroed(is_used),
                items: placer.array(is_used * placer.tracks()),
            }
        });
        let items = placer.array(placer.tracks());
        let interpolates = interpolates_all(placer.setup()) || placer.capacity(&COSMIC_RAYS) > 0;
        Self {
            rounds,
            shortened: std::array::from_fn(|_| AppendView { requested: placer.zeroed(1), items }),
            steps: placer.array(placer.capacity(&TRACK_HITS)),
            smoother_inputs: placer.array(match interpolates {
                true => placer.capacity(&TRACK_HITS),
                false => state_capacity(placer),
            }),
            cosmic_rays: placer.demand(&COSMIC_RAYS),
            final_states: placer.array(placer.tracks()),
            models: placer.array(placer.tracks()),
        }
    }
}

impl<S: Real> StartInflation<S> {
    pub(crate) fn new(config: &Fit) -> Self {
        let errors =
            [config.linear_position_error, config.linear_angle_error, config.linear_qop_error];
        Self {
            factor: S::of(config.start_inflation),
            min_factor: S::of(config.min_start_inflation),
            linear_variances: errors.map(|error| S::of(error * error)),
        }
    }
}

/// The stage that fits the resolved tracks with a Kalman filter, and drops their outliers.
pub(crate) struct KalmanFit;

// SAFETY: an item touches only the hits, the steps and the candidate of its own track.
unsafe impl<S: Real> Stage<S> for KalmanFit {
    const NAME: &'static str = "fit";
    type Inputs = (
        Const<Propagation<S>>,
        Const<Readout<S>>,
        Const<SpacepointGeometry<S>>,
        Batch,
        Measurements<S>,
        Candidates<S>,
        ResolvedTracks,
    );
    type Outputs = (FitScratch<S>, Tracks<S>, States<S>);

    fn launch<L: Scalar<Number = S>>(
        &self,
        inputs: Self::Inputs,
        outputs: Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let (
            Const(propagation),
            Const(readout),
            Const(space),
            batch,
            measurements,
            candidates,
            ResolvedTracks { resolved_tracks, sort_keys, .. },
        ) = inputs;
        let (
            FitScratch { rounds, shortened, steps, smoother_inputs, final_states, models, .. },
            tracks,
            States(states),
        ) = outputs;
        let (config, track_count) = (launcher.config(), tracks.track_offsets.total);
        let (mass, surfaces) = (S::of(config.propagation.mass), space.surfaces);
        let (setup, finder) = (launcher.setup(), config.finder);
        let (is_given, has_planes) =
            (setup.options.given.is_some(), matches!(finder, Finder::Telescope | Finder::Forward));
        // With no field, the hits do not measure q/p.
        let is_straight = setup.field.as_uniform() == Some(0.0)
            || (setup.options.given != Some(Given::Tracks)
                && (finder == Finder::Telescope || is_field_off(setup)));
        let parameters = (SIZE - usize::from(is_straight)) as u32;
        let min_hits = match finder {
            _ if is_given || finder == Finder::Collisions => {
                config.passes.iter().map(|pass| pass.min_hits).min().unwrap_or(0)
            }
            Finder::Cosmics => config.cosmics.min_hits,
            _ => config.planes.min_hits + 1,
        };
        let field_error = FieldError::new(launcher.setup());
        let cuts = RefitCuts {
            kink_chi2: S::of(config.fit.kink_chi2),
            heavy_chi2: S::of(config.fit.heavy_chi2),
            max_mass: S::of(config.propagation.max_mass),
            last_round: last_round(&config.fit),
            chi2: S::of(config.fit.outlier_chi2),
            min_hits,
            max_count: config.fit.max_outliers,
            may_shorten: u32::from(
                config.fit.max_outliers > 0
                    && !has_planes
                    && launcher.setup().options.given != Some(Given::Tracks),
            ),
        };
        launcher.blocks(SortTracks { sort_keys, items: rounds[0].items, len: track_count });
        for (round, lists) in (0..=cuts.last_round).zip(rounds.windows(2)) {
            let (this_round, next_round, shortened) =
                (lists[0], lists[1], shortened[round as usize]);
            let fit = FitRound {
                round,
                inflation: StartInflation::new(&config.fit),
                measurements,
                candidates,
                resolved_tracks,
                track_count,
                this_round,
                steps,
                smoother_inputs,
                final_states,
                models,
                kink_momentum: S::of(config.propagation.kink_momentum),
            };
            with_stepper!(propagation, L, |stepper, detector| {
                launcher.steps(FitTracks {
                    stepper,
                    field_error,
                    mass,
                    detector,
                    readout,
                    fit,
                    crosses_modules: crosses_modules(setup).into(),
                    ends_at_first_hit: setup.options.reference_plane.is_some().into(),
                })
            });
            launcher.items(FinishTracks {
                stepper: propagation.stepper,
                modules: readout.modules(),
                parameters,
                may_be_straight: (finder == Finder::Forward && !is_given).into(),
                is_interpolated: is_interpolated(setup).into(),
                fit,
                strips: space.strips(measurements),
                batch,
                cuts,
                next_round,
                shortened,
                tracks,
            });
            if cuts.may_shorten == 1 && round < cuts.last_round {
                launch_prefit(
                    launcher,
                    &propagation,
                    space.strips(measurements),
                    candidates,
                    Some(shortened),
                );
            }
        }
        if launcher.setup().options.states {
            launcher.items(MakeStates {
                stepper: propagation.stepper,
                surfaces,
                resolved_tracks,
                candidates: candidates.candidates,
                tracks,
                smoother_inputs,
                states,
            });
        }
    }
}
