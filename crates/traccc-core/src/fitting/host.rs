//! The stage that fits tracks, and the arrays that have an element for each track.
#![allow(unsafe_code)]

use std::any::TypeId;

use algebra::{Real, Scalar};
use bytemuck::Pod;
use traccc_model::config::MAX_OUTLIERS;
use traccc_model::records::{State, TableRow};
use traccc_model::results::{OutputKey, TableLayout};
use vecmem::{AppendView, View};

use super::{Ending, FinishTracks, FitTracks, Halves, MakeStates, Outliers, Round, Step, Tracks};
use crate::ambiguity::ResolvedTracks;
use crate::ambiguity::host::TRACK_HITS;
use crate::batch::Batch;
use crate::candidates::Candidates;
use crate::clustering::Measurements;
use crate::order::SortTracks;
use crate::propagation::{Propagation, with_steppers};
use crate::readout::Readout;
use crate::runtime::{Const, Data, Kind, Launcher, Placer, Stage};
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

fn per_track<S: Real, T: Pod>(
    placer: &mut Placer<'_, S>,
    table: Option<&'static TableLayout>,
) -> View<T> {
    let rows = placer.track_rows();
    placer.keyed_output(OutputKey::PerTrack(TypeId::of::<T>(), table), true, rows, placer.tracks())
}

/// A `T` for each track of the batch, which comes back as
/// [`Reconstruction::per_track`](traccc_model::results::Reconstruction::per_track). The stage must write all.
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

/// Like [`PerTrack`], but the rows are also a table of results, which can be written as CSV or Parquet.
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

fn state_room<S: Real>(placer: &Placer<'_, S>) -> usize {
    if placer.setup().options.states { placer.capacity(&TRACK_HITS) } else { 0 }
}

#[derive(Clone, Copy)]
pub(crate) struct States<S: Real>(pub View<State<S>>);

impl<S: Real> Data<S> for States<S> {
    const NAME: &'static str = "track states";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let rows = placer.hit_rows();
        Self(placer.output(placer.setup().options.states, rows, state_room(placer)))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Filtered<S: Real> {
    /// The tracks of each round, and of one more that is never run.
    rounds: [AppendView<u32>; MAX_OUTLIERS + 2],
    steps: View<Step<S>>,
    halves: View<Halves<S>>,
    endings: View<Ending<S>>,
}

impl<S: Real> Data<S> for Filtered<S> {
    const NAME: &'static str = "filtered states";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let rounds = std::array::from_fn(|round| {
            let is_used = usize::from(round < placer.setup().config.fit.max_outliers as usize + 2);
            AppendView {
                requested: placer.zeroed(is_used),
                items: placer.array(is_used * placer.tracks()),
            }
        });
        Self {
            rounds,
            steps: placer.array(placer.capacity(&TRACK_HITS)),
            halves: placer.array(state_room(placer)),
            endings: placer.array(placer.tracks()),
        }
    }
}

/// Fits the resolved tracks with a Kalman filter, and drops their outliers.
pub(crate) struct KalmanFit;

// SAFETY: an item touches only the hits, the steps and the hit list of its own track.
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
    type Outputs = (Filtered<S>, Tracks<S>, States<S>);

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
        let (Filtered { rounds, steps, halves, endings }, tracks, States(states)) = outputs;
        let (config, track_count) = (launcher.config(), tracks.track_offsets.total);
        let (mass, surfaces) = (S::of(config.propagation.mass), space.surfaces);
        // With no field, the hits say nothing of q/p.
        let parameters = if launcher.setup().field.as_uniform() == Some(0.0) { 4 } else { 5 };
        let outliers = Outliers {
            chi2: S::of(config.fit.outlier_chi2),
            min_hits: config.passes.iter().map(|pass| pass.min_hits).min().unwrap_or(0),
            most: config.fit.max_outliers,
        };
        launcher.blocks(SortTracks { sort_keys, items: rounds[0].items, len: track_count });
        for (round, lists) in (0..=outliers.most).zip(rounds.windows(2)) {
            let (this_round, next_round) = (lists[0], lists[1]);
            let fit = Round {
                round,
                measurements,
                candidates,
                resolved_tracks,
                track_count,
                this_round,
                steps,
                halves,
                endings,
            };
            with_steppers!(propagation, L, |steppers| {
                let Steppers { scalar, wide: stepper, detector } = steppers;
                launcher.steps(FitTracks { stepper, mass, detector, readout, fit });
                launcher.items(FinishTracks {
                    stepper: scalar,
                    modules: detector.modules(),
                    parameters,
                    fit,
                    strips: space.strips(measurements),
                    batch,
                    outliers,
                    next_round,
                    tracks,
                });
            });
        }
        if launcher.setup().options.states {
            with_steppers!(propagation, L, |steppers| launcher.items(MakeStates {
                stepper: steppers.scalar,
                surfaces,
                resolved_tracks,
                candidates: candidates.candidates,
                tracks,
                halves,
                states
            }));
        }
    }
}
