//! From seeds to the candidates that survive.

use super::fitting::{Carrier, with_carrier};
use super::{BuiltIn, SeedCount, scan};
use crate::ambiguity::{
    AcceptCandidates, CollectTracks, Contest, Entry, RejectCandidates, ResolveAmbiguities, Survivor,
};
use crate::batch::Batch;
use crate::clustering::Measurements;
use crate::finding::{
    Candidates, EstimateStarts, FollowTracks, HitLists, JoinLegs, Legs, Limits, Selection, Start,
};
use crate::host::plan::{Data, Placer, Region};
use crate::host::{Chain, Executor};
use crate::kernel::{Capacity, Count};
use crate::motion::Motion;
use crate::order::Order;
use crate::scan::Offsets;
use crate::seeding::{Seeds, Spacepoints};
use algebra::{Real, Scalar};
use detray::Sense;
use detray::stepper::Stepper;
use vecmem::View;

/// A branch is dropped once its pT is below this share of its pass's least.
const SOFTEST_SHARE: f64 = 0.8;

fn hit_lists<S: Real>(placer: &mut Placer<'_, S>) -> HitLists {
    let stride = placer.chain.config.finding.max_hits;
    HitLists { slots: placer.array(placer.capacity(Capacity::Seeds) * stride as usize), stride }
}

impl<S: Real> Data<S> for Candidates<S> {
    const NAME: &'static str = "candidates";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let n = placer.capacity(Capacity::Seeds);
        Self { candidates: placer.array(n), hits: hit_lists(placer), ends: placer.array(n) }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Branches<S: Real> {
    starts: View<Start<S>>,
    ways: View<u32>,
    order: View<u32>,
    saved: Legs<S>,
    outward: Legs<S>,
    inward: Legs<S>,
}

impl<S: Real> Data<S> for Branches<S> {
    const NAME: &'static str = "branches";
    const IS_REMADE: bool = true;

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let (n, candidates) = (placer.capacity(Capacity::Seeds), placer.get::<Candidates<S>>());
        let [saved, outward, inward] = [None, Some(candidates.ends), None].map(|ends| Legs {
            tallies: placer.array(n),
            ends: ends.unwrap_or_else(|| placer.array(n)),
            hits: hit_lists(placer),
        });
        Self {
            starts: placer.array(n),
            ways: placer.array(n),
            order: placer.array(n),
            saved,
            outward,
            inward,
        }
    }
}

/// The search from each seed in one direction.
#[derive(Clone, Copy)]
struct Leg<S: Real> {
    pass: u32,
    sense: Sense,
    limits: Limits<S>,
    batch: Batch,
    measurements: Measurements<S>,
    spacepoints: Spacepoints<S>,
    seeds: Seeds,
    len: Count,
    scratch: Branches<S>,
    best: Legs<S>,
}

impl<S: Real> Leg<S> {
    fn launch<W: Scalar<Number = S>>(
        self,
        chain: &Chain<S>,
        Carrier { one, stepper, detector }: Carrier<impl Stepper<S> + Sync, W, impl Motion<W>>,
        executor: &mut impl Executor,
    ) {
        let Self {
            pass,
            sense,
            limits,
            batch,
            measurements,
            spacepoints,
            seeds,
            len,
            scratch,
            best,
        } = self;
        let Branches { starts, ways, order, saved, outward, .. } = scratch;
        executor.stage("start_parameters");
        executor.items(EstimateStarts {
            stepper: one,
            pass,
            sense,
            beam_spot: chain.beam_spot,
            sides: chain.sides,
            measurements,
            spacepoints,
            seeds,
            outward,
            starts,
            ways,
        });
        if sense == Sense::Forward {
            executor.blocks(Order { ways, items: order, len });
        }
        executor.stage(<Find as BuiltIn<S>>::NAME);
        executor.steps(FollowTracks {
            stepper,
            limits,
            pass,
            sense,
            detector,
            readout: chain.readout,
            batch,
            measurements,
            seeds,
            starts,
            order,
            saved,
            best,
        });
    }
}

/// Of the pass with this number.
#[derive(Clone, Copy, Debug)]
pub(super) struct Find(pub usize);

impl<S: Real> BuiltIn<S> for Find {
    const NAME: &'static str = "finding";
    type Inputs = (Batch, Measurements<S>, Spacepoints<S>, Seeds, SeedCount);
    type Outputs = (Branches<S>, Candidates<S>);

    fn launch<L: Scalar<Number = S>>(
        self,
        chain: &Chain<S>,
        (batch, measurements, spacepoints, seeds, SeedCount(len)): Self::Inputs,
        (scratch, candidates): Self::Outputs,
        executor: &mut impl Executor,
    ) {
        let (config, Branches { outward, inward, .. }) = (&chain.config, scratch);
        let (finding, own, pass) = (&config.finding, &config.passes[self.0], self.0 as u32);
        let limits = Limits {
            mass: S::of(config.propagation.mass),
            max_chi2: S::of(finding.max_chi2),
            hit_score: S::of(finding.hit_score),
            branch_chi2: S::of(finding.branch_chi2),
            hole_cost: S::of(finding.hole_cost),
            size_cost: S::of(finding.size_cost),
            max_curvature: S::of(1.0 / (SOFTEST_SHARE * own.acceptance(&config.acceptance).min_pt)),
            max_holes: finding.max_holes,
            max_holes_in_a_row: finding.max_holes_in_a_row,
            max_branches: finding.max_branches,
        };
        for (sense, best) in [(Sense::Forward, outward), (Sense::Backward, inward)] {
            let leg = Leg {
                pass,
                sense,
                limits,
                batch,
                measurements,
                spacepoints,
                seeds,
                len,
                scratch,
                best,
            };
            with_carrier!(chain, L, |carrier| leg.launch(chain, carrier, executor));
        }
        let selection = Selection {
            max_chi2_per_ndf: S::of(finding.max_chi2_per_ndf),
            hit_score: limits.hit_score,
            min_score: S::of(own.min_score),
            min_hits: own.min_hits,
            max_holes: finding.max_holes,
            max_inner_holes: own.max_inner_holes,
        };
        executor.items(JoinLegs {
            selection,
            pass,
            may_have_strips: (!chain.sides.is_empty()).into(),
            batch,
            seeds,
            measurements,
            spacepoints,
            outward,
            inward,
            candidates,
        });
    }
}

#[derive(Clone, Copy)]
pub(super) struct Verdicts {
    entries: View<Entry>,
    verdicts: View<u32>,
}

impl<S: Real> Data<S> for Verdicts {
    const NAME: &'static str = "verdicts";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let n = placer.capacity(Capacity::Seeds);
        Self { entries: placer.array(n), verdicts: placer.array(n) }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Survivors {
    pub survivors: View<Survivor>,
    pub ways: View<u32>,
    pub track_offsets: Offsets,
    pub hit_offsets: Offsets,
    hit_capacity: u32,
}

impl<S: Real> Data<S> for Survivors {
    const NAME: &'static str = "survivors";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let events = placer.get::<Batch>().events;
        let [track_offsets, hit_offsets] =
            [(); 2].map(|()| placer.offsets(Region::Header, events, placer.room.events));
        let (survivors, ways) = (placer.array(placer.tracks()), placer.array(placer.tracks()));
        let hit_capacity = u32::try_from(placer.capacity(Capacity::TrackHits)).unwrap_or(u32::MAX);
        Self { survivors, ways, track_offsets, hit_offsets, hit_capacity }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Resolve;

impl<S: Real> BuiltIn<S> for Resolve {
    const NAME: &'static str = "ambiguity";
    type Inputs = (Batch, Spacepoints<S>, Seeds, Candidates<S>);
    type Outputs = (Verdicts, Survivors);

    fn launch<L: Scalar<Number = S>>(
        self,
        chain: &Chain<S>,
        (batch, spacepoints, seeds, candidates): Self::Inputs,
        (
            Verdicts { entries, verdicts },
            Survivors { survivors, ways, track_offsets, hit_offsets, hit_capacity },
        ): Self::Outputs,
        executor: &mut impl Executor,
    ) {
        let (passes, max_shared) =
            (chain.tables.len() as u32, chain.config.ambiguity.max_shared_hits);
        // Given tracks make no bids, so all are kept.
        let Spacepoints { bids, owners, .. } = spacepoints;
        let contest = Contest { max_shared, passes, seeds, candidates, verdicts, bids, owners };
        executor.items(AcceptCandidates(contest));
        executor.items(RejectCandidates(contest));
        executor.blocks(ResolveAmbiguities {
            contest,
            batch,
            entries,
            track_counts: track_offsets,
            hit_counts: hit_offsets,
        });
        scan(executor, track_offsets);
        scan(executor, hit_offsets);
        executor.items(CollectTracks {
            passes,
            hit_capacity,
            seeds,
            candidates,
            entries,
            track_offsets,
            hit_offsets,
            survivors,
            ways,
        });
    }
}
