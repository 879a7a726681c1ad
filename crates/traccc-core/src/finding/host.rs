//! The stage that follows the seeds of one pass, and makes track candidates of them.
#![allow(unsafe_code)]

use algebra::{Real, Scalar};
use detray::Sense;
use traccc_model::config::{Finding, MAX_PASSES, Pass};
use traccc_model::{Error, Given, coordinate_ranges};
use vecmem::{AppendView, View};

use super::{
    CandidateCuts, ClaimLastHits, EstimateStarts, Extensions, FollowTracks, JoinLegs,
    LastHitClaims, LegResults, LegStart, Legs, RestartAtKinks, SearchSettings, StartErrors,
    TrackPrior,
};
use crate::batch::Batch;
use crate::candidates::Candidates;
use crate::candidates::host::{candidate_capacity, hit_lists};
use crate::clustering::Measurements;
use crate::clustering::host::MEASUREMENTS;
use crate::electrons::host::radiation_variance;
use crate::field_error::FieldError;
use crate::finder::is_field_off;
use crate::fitting::AssumedMomentum;
use crate::order::SortTracks;
use crate::propagation::{Propagation, with_stepper};
use crate::readout::Readout;
use crate::runtime::{Const, Constant, Constants, Data, Launcher, Placer, Stage};
use crate::seeding::host::{SeedCount, SpacepointGeometry};
use crate::seeding::{HardTracks, Seeds, Spacepoints};
use crate::timing::host::{MeasurementTimes, max_mass_of_pass};
use crate::timing::{SeedTime, TimeSeeds};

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

/// The least range of d0 in the prior of a track, in mm. A pass with `max_d0` = 0 still has errors.
const MIN_D0_RANGE: f64 = 0.1;

/// For each module, 1 over the range of each of its local coordinates.
#[derive(Clone, Copy)]
pub(crate) struct InverseSizes<S: Real>(pub View<[S; 2]>);

impl<S: Real> Constant for InverseSizes<S> {
    fn derive(constants: &mut Constants<'_>) -> Result<Self, Error> {
        let modules = constants.detector().geometry().modules().iter();
        let sizes = modules.map(|module| coordinate_ranges(module).1.map(|half| S::of(0.5 / half)));
        constants.store(&Vec::from_iter(sizes)).map(Self)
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
    /// For each pass, the numbers of inward and of outward legs that are followed after a kink.
    kink_counts: [[View<u64>; 2]; MAX_PASSES],
    /// The number of initial hits of each inward leg.
    inward_initial_hits: View<u32>,
    claims: LastHitClaims,
    /// The time of each seed. It is empty if the detector measures none.
    seed_times: View<SeedTime<S>>,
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
        let [saved, outward, inward] = [None, Some(candidates.ends), None].map(|ends| {
            let hits = hit_lists(placer);
            LegResults {
                qualities: placer.array(n),
                ends: ends.unwrap_or_else(|| placer.array(n)),
                gains: placer.array(n * hits.stride as usize),
                hits,
            }
        });
        let passes = placer.setup().config.passes.len();
        Self {
            starts: placer.array(n),
            sort_keys: placer.array(n),
            order: placer.array(n),
            kink_counts: std::array::from_fn(|pass| {
                [(); 2].map(|()| placer.zeroed(usize::from(pass < passes)))
            }),
            inward_initial_hits: placer.array(n),
            claims: LastHitClaims(placer.array(placer.capacity(&MEASUREMENTS))),
            seed_times: placer.array(if placer.setup().detector.has_time() { n } else { 0 }),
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
        Const<InverseSizes<S>>,
        Const<SpacepointGeometry<S>>,
        Batch,
        Measurements<S>,
        Spacepoints<S>,
        Seeds,
        SeedCount,
        Option<MeasurementTimes<S>>,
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
            Const(InverseSizes(inverse_sizes)),
            Const(space),
            batch,
            measurements,
            spacepoints,
            seeds,
            SeedCount(len),
            times,
        ) = inputs;
        let (
            FindingScratch {
                starts,
                sort_keys,
                order,
                kink_counts,
                inward_initial_hits,
                claims,
                seed_times,
                saved,
                outward,
                inward,
            },
            candidates,
        ) = outputs;
        let (setup, config) = (launcher.setup(), launcher.config());
        let (finding, pass) = (&config.finding, self.0 as u32);
        let pass_config = match setup.options.given {
            Some(Given::Seeds) => Pass::for_given_seeds(&config.passes, &config.acceptance),
            _ => config.passes[self.0].clone(),
        };
        let acceptance = pass_config.acceptance(&config.acceptance);
        let prior = TrackPrior {
            beam_spot: space.beam_spot,
            beam_slope: setup.conditions.beam_slope.map(S::of),
            min_pt: S::of(acceptance.min_pt),
            max_d0: S::of(acceptance.max_d0.greater(MIN_D0_RANGE)),
            max_z0: S::of(acceptance.max_z0),
        };
        // With the magnet off, every track has the assumed pT.
        let is_straight = is_field_off(setup);
        let min_pt = if is_straight {
            acceptance.min_pt.lesser(config.fit.assumed_pt)
        } else {
            acceptance.min_pt
        };
        let settings = SearchSettings {
            mass: S::of(config.propagation.mass),
            max_mass: S::of(config.propagation.max_mass),
            kink_momentum: S::of(config.propagation.kink_momentum),
            max_chi2: S::of(finding.max_chi2),
            hit_score: S::of(finding.hit_score),
            branch_chi2: S::of(finding.branch_chi2),
            hole_cost: S::of(finding.hole_cost),
            max_log_odds_loss: S::of(finding.max_log_odds_loss),
            size_cost: S::of(finding.size_cost),
            max_curvature: S::of(1.0 / (finding.min_pt_fraction * min_pt)),
            max_holes: finding.max_holes,
            edge_sigmas: S::of(finding.edge_sigmas),
            max_edge_tolerance: S::of(finding.max_edge_tolerance),
            max_edge_angle: S::of(finding.max_edge_angle),
            extra_hit_variance: S::of(finding.extra_hit_variance),
            max_turn: S::of(finding.max_turn),
            max_holes_in_a_row: finding.max_holes_in_a_row,
            max_branches: finding.max_branches,
        };
        let (legs, [inward_kinks, outward_kinks]) = (Legs { outward, inward }, kink_counts[self.0]);
        let field_error = FieldError::new(setup);
        let extensions = Extensions {
            radiation_variance: S::of(
                radiation_variance(config) * config.electrons.finding_variance,
            ),
            max_mass: S::of(max_mass_of_pass(config, self.0)),
            max_time_chi2: S::of(if times.is_some() { config.timing.max_hit_chi2 } else { 0.0 }),
            times: times.map_or(View::default(), |times| times.0),
            seed_times,
        };
        if let Some(MeasurementTimes(times)) = times {
            launcher.items(TimeSeeds {
                pass,
                beam_spot: space.beam_spot,
                seeds,
                spacepoints,
                times,
                seed_times,
            });
        }
        let searches = [
            (Sense::Forward, outward, None),
            (Sense::Backward, inward, None),
            (Sense::Backward, inward, Some(inward_kinks)),
            (Sense::Forward, outward, Some(outward_kinks)),
        ];
        let has_duplicates = pass_config.max_shared_points > 0 && setup.options.given.is_none();
        let follows_kinks = pass_config.follow_kinks && config.propagation.kink_momentum > 0.0;
        for (sense, best, kinks) in searches.into_iter().take(if follows_kinks { 4 } else { 2 }) {
            let chosen = AppendView { requested: kinks.unwrap_or_default(), items: order };
            let (mut settings, mut is_excluded) = (settings, View::default());
            launcher.time_as("start_parameters");
            if kinks.is_some() {
                (settings.max_branches, is_excluded) =
                    (finding.max_kink_branches, spacepoints.is_taken);
                launcher.items(RestartAtKinks {
                    kink_momentum: settings.kink_momentum,
                    min_log_odds: S::of(finding.min_log_odds_before_kink),
                    cost: S::of(finding.kink_cost),
                    max_aim_cost: S::of(finding.max_kink_aim_cost),
                    max_hits: match sense {
                        Sense::Forward => finding.max_hits_before_kink,
                        Sense::Backward => finding.max_hits,
                    },
                    min_pt: S::of(finding.min_kink_pt),
                    bz: field_error.central.z,
                    prior,
                    sense,
                    inward_initial_hits,
                    pass,
                    seeds,
                    legs,
                    leg: best,
                    saved,
                    starts,
                    chosen,
                });
            } else {
                if sense == Sense::Backward && has_duplicates {
                    for initialises in [1, 0] {
                        launcher.items(ClaimLastHits { initialises, pass, seeds, outward, claims });
                    }
                }
                launcher.items(EstimateStarts {
                    claims: if has_duplicates { claims } else { LastHitClaims(View::default()) },
                    stepper: propagation.stepper,
                    errors: StartErrors::new(finding),
                    is_straight: is_straight.into(),
                    momentum: AssumedMomentum::new(&config.fit, true),
                    pass,
                    min_outward_hits: 3 + u32::from(pass_config.needs_confirmation),
                    min_outward_log_odds: S::of(pass_config.min_log_odds + finding.outward_margin),
                    min_branch_log_odds: S::of(
                        finding
                            .min_branch_log_odds
                            .lesser(pass_config.min_log_odds - finding.hole_cost),
                    ),
                    max_curvature: settings.max_curvature,
                    sigmas: settings.edge_sigmas,
                    scattering_scale: S::of(pass_config.scattering_factor.squared().greater(1.0)),
                    sense,
                    prior,
                    sides: space.sides,
                    measurements,
                    spacepoints,
                    seeds,
                    outward,
                    starts,
                    inward_initial_hits,
                    sort_keys,
                });
                launcher.blocks(SortTracks { sort_keys, items: order, len });
            }
            launcher.time_as(<Self as Stage<S>>::NAME);
            with_stepper!(propagation, L, |stepper, detector| {
                launcher.steps(FollowTracks {
                    stepper,
                    settings,
                    prior,
                    field_error,
                    pass,
                    after_kink: kinks.is_some().into(),
                    follows_loopers: finding.follow_loopers.into(),
                    sense,
                    detector,
                    readout,
                    inverse_sizes,
                    is_taken: spacepoints.is_taken,
                    is_excluded,
                    batch,
                    measurements,
                    seeds,
                    starts,
                    order: chosen,
                    saved,
                    best,
                    extensions,
                })
            });
        }
        let cuts = CandidateCuts {
            max_chi2_per_ndf: S::of(finding.max_chi2_per_ndf),
            hit_score: settings.hit_score,
            hole_cost: settings.hole_cost,
            min_log_odds: S::of(pass_config.min_log_odds),
            min_score: S::of(pass_config.min_score),
            min_hits: pass_config.min_hits,
            max_holes: finding.max_holes,
            max_inner_holes: pass_config.max_inner_holes,
        };
        let confined = config.passes.iter().filter(|pass| pass.near_hard_tracks);
        let min_pts =
            confined.map(|pass| HardTracks::entry(pass.acceptance(&config.acceptance).min_pt));
        launcher.items(JoinLegs {
            min_hard_pt: min_pts.min().unwrap_or(u32::MAX),
            cuts,
            pass,
            may_have_strips: (!space.sides.is_empty()).into(),
            batch,
            seeds,
            measurements,
            spacepoints,
            legs,
            inward_initial_hits,
            candidates,
        });
    }
}
