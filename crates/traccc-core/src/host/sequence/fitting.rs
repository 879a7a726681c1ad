//! The fit, and the choice of what carries tracks.

use super::BuiltIn;
use super::finding::Survivors;
use super::seeding::strips;
use crate::batch::Batch;
use crate::clustering::Measurements;
use crate::finding::Candidates;
use crate::fitting::{
    Ending, FinishTracks, FitTracks, Halves, MakeStates, Outliers, Round, State, Step, Tracks,
};
use crate::given::PrefitTracks;
use crate::host::config::MAX_OUTLIERS;
use crate::host::plan::{Data, Per, Placer};
use crate::host::{Chain, Executor};
use crate::kernel::Capacity;
use crate::motion::Motion;
use crate::order::Order;
use crate::seeding::Seeds;
use algebra::{Real, Scalar};
use detray::geometry::DetectorView;
use vecmem::{AppendView, View};

/// What carries tracks: a stepper for `one`, and a motion for the lanes of `W`.
#[derive(Clone, Copy)]
pub(super) struct Carrier<O, W: Scalar, P: Motion<W>> {
    pub one: O,
    pub stepper: P,
    pub detector: DetectorView<P::Metadata>,
}

/// Evaluates `$body` with the [`Carrier`] of `$chain`, on the lanes `$lanes` where it has such.
macro_rules! with_carrier {
    ($chain:expr, $lanes:ty, |$carrier:ident| $body:expr) => {{
        use $crate::host::chain::Variant;
        use $crate::host::sequence::fitting::Carrier;
        match $chain.variant {
            Variant::Helix(one, detector) => {
                let (stepper, detector) = (one.on_lanes::<$lanes>(), detector.on_lanes());
                let $carrier = Carrier::<_, $lanes, _> { one, stepper, detector };
                $body
            }
            Variant::Rkn(one, detector) => {
                let (stepper, detector) = (one.on_lanes::<$lanes>(), detector.on_lanes());
                let $carrier = Carrier::<_, $lanes, _> { one, stepper, detector };
                $body
            }
            Variant::General(one, detector) => {
                let $carrier = Carrier { one, stepper: one, detector };
                $body
            }
        }
    }};
}
pub(super) use with_carrier;

impl<S: Real> Data<S> for Tracks<S> {
    const NAME: &'static str = "tracks";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let Survivors { track_offsets, hit_offsets, .. } = placer.get();
        Self {
            track_offsets,
            hit_offsets,
            tracks: placer.output(true, Per::Track, placer.tracks()),
            hits: placer.output(true, Per::Hit, placer.capacity(Capacity::TrackHits)),
        }
    }
}

fn state_room<S: Real>(placer: &Placer<'_, S>) -> usize {
    if placer.chain.options.states { placer.capacity(Capacity::TrackHits) } else { 0 }
}

#[derive(Clone, Copy)]
pub(in crate::host) struct States<S: Real>(pub View<State<S>>);

impl<S: Real> Data<S> for States<S> {
    const NAME: &'static str = "track states";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        Self(placer.output(placer.chain.options.states, Per::Hit, state_room(placer)))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Filtered<S: Real> {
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
            let is_used = usize::from(round < placer.chain.config.fit.max_outliers as usize + 2);
            AppendView {
                requested: placer.zeroed(is_used),
                items: placer.array(is_used * placer.tracks()),
            }
        });
        Self {
            rounds,
            steps: placer.array(placer.capacity(Capacity::TrackHits)),
            halves: placer.array(state_room(placer)),
            endings: placer.array(placer.tracks()),
        }
    }
}

/// Makes the estimate that the fit of each given track starts from.
#[derive(Clone, Copy, Debug)]
pub(super) struct Prefit;

impl<S: Real> BuiltIn<S> for Prefit {
    const NAME: &'static str = "seeds";
    type Inputs = (Measurements<S>, Seeds, Candidates<S>);
    type Outputs = (Candidates<S>,);

    fn launch<L: Scalar<Number = S>>(
        self,
        chain: &Chain<S>,
        (measurements, seeds, _): Self::Inputs,
        (candidates,): Self::Outputs,
        executor: &mut impl Executor,
    ) {
        let mass = S::of(chain.config.propagation.mass);
        let assumed_qop = S::of(1.0 / chain.config.fit.assumed_momentum);
        let strips = strips(chain, measurements);
        with_carrier!(chain, S, |carrier| executor.items(PrefitTracks {
            stepper: carrier.stepper,
            mass,
            assumed_qop,
            detector: carrier.detector,
            strips,
            seeds,
            candidates,
        }));
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Fit;

impl<S: Real> BuiltIn<S> for Fit {
    const NAME: &'static str = "fit";
    type Inputs = (Batch, Measurements<S>, Candidates<S>, Survivors);
    type Outputs = (Filtered<S>, Tracks<S>, States<S>);

    fn launch<L: Scalar<Number = S>>(
        self,
        chain: &Chain<S>,
        (batch, measurements, candidates, Survivors { survivors, ways, .. }): Self::Inputs,
        (Filtered { rounds, steps, halves, endings }, tracks, States(states)): Self::Outputs,
        executor: &mut impl Executor,
    ) {
        let (config, track_count) = (&chain.config, tracks.track_offsets.total);
        let (mass, readout, surfaces) =
            (S::of(config.propagation.mass), chain.readout, chain.surfaces);
        let outliers = Outliers {
            chi2: S::of(config.fit.outlier_chi2),
            min_hits: config.passes.iter().map(|pass| pass.min_hits).min().unwrap_or(0),
            most: config.fit.max_outliers,
        };
        executor.blocks(Order { ways, items: rounds[0].items, len: track_count });
        for (round, lists) in (0..=outliers.most).zip(rounds.windows(2)) {
            let (this_round, next_round) = (lists[0], lists[1]);
            let fit = Round {
                round,
                measurements,
                candidates,
                survivors,
                track_count,
                this_round,
                steps,
                halves,
                endings,
            };
            with_carrier!(chain, L, |carrier| {
                let Carrier { one, stepper, detector } = carrier;
                executor.steps(FitTracks { stepper, mass, detector, readout, fit });
                executor.items(FinishTracks {
                    stepper: one,
                    modules: detector.modules(),
                    parameters: chain.parameters,
                    fit,
                    strips: strips(chain, measurements),
                    batch,
                    outliers,
                    next_round,
                    tracks,
                });
            });
        }
        if chain.options.states {
            with_carrier!(chain, L, |carrier| executor.items(MakeStates {
                stepper: carrier.one,
                surfaces,
                survivors,
                candidates: candidates.candidates,
                tracks,
                halves,
                states
            }));
        }
    }
}
