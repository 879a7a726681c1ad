//! The stage that follows the seeds of one pass, and makes track candidates of them.
#![allow(unsafe_code)]

use algebra::{Real, Scalar};
use detray::Sense;
use detray::stepper::Stepper;
use traccc_model::propagation::PropagationKind;
use vecmem::View;

use super::{EstimateStarts, FollowTracks, JoinLegs, Legs, Limits, Selection, Start};
use crate::batch::Batch;
use crate::candidates::Candidates;
use crate::candidates::host::{candidate_capacity, hit_lists};
use crate::clustering::Measurements;
use crate::kernel::DeviceCount;
use crate::order::SortTracks;
use crate::propagation::{Propagation, Steppers, with_steppers};
use crate::readout::Readout;
use crate::runtime::{Const, Data, Launcher, Placer, Stage};
use crate::seeding::host::{SeedCount, SpacepointGeometry};
use crate::seeding::{Seeds, Spacepoints};

/// A branch is dropped once its pT is below this share of its pass's least.
const SOFTEST_SHARE: f64 = 0.8;

#[derive(Clone, Copy)]
pub(crate) struct Branches<S: Real> {
    starts: View<Start<S>>,
    sort_keys: View<u32>,
    order: View<u32>,
    saved: Legs<S>,
    outward: Legs<S>,
    inward: Legs<S>,
}

impl<S: Real> Data<S> for Branches<S> {
    const NAME: &'static str = "branches";
    const IS_REMADE: bool = true;

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let (n, candidates) = (candidate_capacity(placer), placer.get::<Candidates<S>>());
        let [saved, outward, inward] = [None, Some(candidates.ends), None].map(|ends| Legs {
            tallies: placer.array(n),
            ends: ends.unwrap_or_else(|| placer.array(n)),
            hits: hit_lists(placer),
        });
        Self {
            starts: placer.array(n),
            sort_keys: placer.array(n),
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
    len: DeviceCount,
    scratch: Branches<S>,
    best: Legs<S>,
}

impl<S: Real> Leg<S> {
    fn launch<W: Scalar<Number = S>>(
        self,
        readout: Readout<S>,
        space: &SpacepointGeometry<S>,
        Steppers { scalar, wide: stepper, detector }: Steppers<
            impl Stepper<S> + Sync,
            W,
            impl PropagationKind<W>,
        >,
        launcher: &mut Launcher<'_>,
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
        let Branches { starts, sort_keys, order, saved, outward, .. } = scratch;
        launcher.time_as("start_parameters");
        launcher.items(EstimateStarts {
            stepper: scalar,
            pass,
            sense,
            beam_spot: space.beam_spot,
            sides: space.sides,
            measurements,
            spacepoints,
            seeds,
            outward,
            starts,
            sort_keys,
        });
        if sense == Sense::Forward {
            launcher.blocks(SortTracks { sort_keys, items: order, len });
        }
        launcher.time_as(<FindTracks as Stage<S>>::NAME);
        launcher.steps(FollowTracks {
            stepper,
            limits,
            pass,
            sense,
            detector,
            readout,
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

/// Follows the seeds of the pass with this index outwards and back in, and makes candidates of them.
pub(crate) struct FindTracks(pub usize);

// SAFETY: an item writes only the branches and the candidate of its own seed, and marks spacepoints atomically.
unsafe impl<S: Real> Stage<S> for FindTracks {
    const NAME: &'static str = "finding";
    type Inputs = (
        Const<Propagation<S>>,
        Const<Readout<S>>,
        Const<SpacepointGeometry<S>>,
        Batch,
        Measurements<S>,
        Spacepoints<S>,
        Seeds,
        SeedCount,
    );
    type Outputs = (Branches<S>, Candidates<S>);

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
            spacepoints,
            seeds,
            SeedCount(len),
        ) = inputs;
        let (scratch, candidates) = outputs;
        let (config, Branches { outward, inward, .. }) = (launcher.config(), scratch);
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
            with_steppers!(propagation, L, |steppers| leg
                .launch(readout, &space, steppers, launcher));
        }
        let selection = Selection {
            max_chi2_per_ndf: S::of(finding.max_chi2_per_ndf),
            hit_score: limits.hit_score,
            min_score: S::of(own.min_score),
            min_hits: own.min_hits,
            max_holes: finding.max_holes,
            max_inner_holes: own.max_inner_holes,
        };
        launcher.items(JoinLegs {
            selection,
            pass,
            may_have_strips: (!space.sides.is_empty()).into(),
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
