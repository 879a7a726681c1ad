//! The stage that follows the seeds of one pass, and makes track candidates of them.
#![allow(unsafe_code)]

use algebra::{Real, Scalar};
use detray::Sense;
use traccc_model::config::Finding;
use vecmem::View;

use super::{
    CandidateCuts, EstimateStarts, FollowTracks, JoinLegs, LegResults, LegStart, SearchSettings,
    StartErrors,
};
use crate::batch::Batch;
use crate::candidates::Candidates;
use crate::candidates::host::{candidate_capacity, hit_lists};
use crate::clustering::Measurements;
use crate::order::SortTracks;
use crate::propagation::{Propagation, with_stepper};
use crate::readout::Readout;
use crate::runtime::{Const, Data, Launcher, Placer, Stage};
use crate::seeding::host::{SeedCount, SpacepointGeometry};
use crate::seeding::{Seeds, Spacepoints};

impl<S: Real> StartErrors<S> {
    pub(crate) fn new(config: &Finding) -> Self {
        let variance = |error: f64| S::of(error * error);
        Self {
            position_inflation: S::of(config.start_position_inflation),
            max_position_variance: variance(config.start_max_position_error),
            angle_variance: variance(config.start_angle_error),
            strip_angle_variance: variance(config.start_strip_angle_error),
            curvature_error: S::of(config.start_curvature_error),
            relative_curvature_error: S::of(config.start_relative_curvature_error),
            stereo_inflation: S::of(config.stereo_inflation),
            stereo_position_variance: variance(config.stereo_position_error),
            stereo_angle_variance: variance(config.stereo_angle_error),
        }
    }
}

/// The working arrays of the combinatorial Kalman filter, with an element for each seed. A leg is the
/// outward or the inward search from a seed.
#[derive(Clone, Copy)]
pub(crate) struct FindingScratch<S: Real> {
    /// The initial track state of the current leg.
    starts: View<LegStart<S>>,
    /// The keys by which the seeds are sorted into `order`.
    sort_keys: View<u32>,
    /// The indices of the seeds within the pass, in the order in which they are followed.
    order: View<u32>,
    /// A copy of the best branch so far, while another is tried.
    saved: LegResults<S>,
    /// The best branch of the outward leg.
    outward: LegResults<S>,
    /// The best branch of the inward leg.
    inward: LegResults<S>,
}

impl<S: Real> Data<S> for FindingScratch<S> {
    const NAME: &'static str = "branches";
    const IS_REMADE: bool = true;

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let (n, candidates) = (candidate_capacity(placer), placer.get::<Candidates<S>>());
        // The outward leg ends where the fit starts, so it writes its final states into the
        // candidates.
        let [saved, outward, inward] = [None, Some(candidates.ends), None].map(|ends| LegResults {
            qualities: placer.array(n),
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

/// The stage that follows the seeds of the pass with this index outwards and back in, and makes
/// track candidates of them.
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
    type Outputs = (FindingScratch<S>, Candidates<S>);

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
        let (FindingScratch { starts, sort_keys, order, saved, outward, inward }, candidates) =
            outputs;
        let config = launcher.config();
        let (finding, pass_config, pass) = (&config.finding, &config.passes[self.0], self.0 as u32);
        let min_pt = pass_config.acceptance(&config.acceptance).min_pt;
        let settings = SearchSettings {
            mass: S::of(config.propagation.mass),
            max_chi2: S::of(finding.max_chi2),
            hit_score: S::of(finding.hit_score),
            branch_chi2: S::of(finding.branch_chi2),
            hole_cost: S::of(finding.hole_cost),
            size_cost: S::of(finding.size_cost),
            max_curvature: S::of(1.0 / (finding.min_pt_fraction * min_pt)),
            max_holes: finding.max_holes,
            edge_sigmas: S::of(finding.edge_sigmas),
            max_edge_tolerance: S::of(finding.max_edge_tolerance),
            max_edge_angle: S::of(finding.max_edge_angle),
            extra_hit_variance: S::of(finding.extra_hit_variance),
            max_holes_in_a_row: finding.max_holes_in_a_row,
            max_branches: finding.max_branches,
        };
        for (sense, best) in [(Sense::Forward, outward), (Sense::Backward, inward)] {
            launcher.time_as("start_parameters");
            launcher.items(EstimateStarts {
                stepper: propagation.stepper,
                errors: StartErrors::new(finding),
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
            launcher.time_as(<Self as Stage<S>>::NAME);
            with_stepper!(propagation, L, |stepper, detector| {
                launcher.steps(FollowTracks {
                    stepper,
                    settings,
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
                })
            });
        }
        let cuts = CandidateCuts {
            max_chi2_per_ndf: S::of(finding.max_chi2_per_ndf),
            hit_score: settings.hit_score,
            min_score: S::of(pass_config.min_score),
            min_hits: pass_config.min_hits,
            max_holes: finding.max_holes,
            max_inner_holes: pass_config.max_inner_holes,
        };
        launcher.items(JoinLegs {
            cuts,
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
