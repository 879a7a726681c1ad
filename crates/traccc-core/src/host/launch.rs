//! The order of launches: a function for each stage.

use std::marker::PhantomData;

use algebra::{Real, Scalar};
use detray::Sense;
use detray::geometry::DetectorView;
use detray::stepper::Stepper;
use vecmem::AppendView;

use super::chain::Variant;
use super::plan::{AmbiguityScratch, ClusteringScratch, FindingScratch, Plan, SeedingScratch};
use super::{Chain, Executor, Given, Input, Job, Stage, Until};
use crate::ambiguity::{
    AcceptCandidates, CollectTracks, Contest, RejectCandidates, ResolveAmbiguities,
};
use crate::clustering::{
    CountMeasurements, LabelClusters, MakeMeasurements, PartitionCells, SortCells,
};
use crate::finding::{EstimateStarts, FollowTracks, JoinLegs, Limits, Selection};
use crate::fitting::{FinishTracks, FitTracks, MakeStates, Outliers, Round};
use crate::given::{AdoptLists, AdoptMeasurements, PrefitTracks};
use crate::motion::Motion;
use crate::order::Order;
use crate::scan::{ClearCounts, Offsets, ScanTileSums, ScanTiles, SumTiles};
use crate::seeding::{
    CollectSeeds, ConfirmTriplets, CountSpacepoints, Cuts, ElectSeeds, FillBins, FindDoublets,
    FindTriplets, KeepSeeds, MakeSpacepoints, PlaceOthers, Spacepoints, Strips,
};

/// A branch is dropped once its pT is below this share of its pass's least.
const SOFTEST_SHARE: f64 = 0.8;

/// What carries tracks: a stepper for `one`, and a motion for the lanes of `W`.
#[derive(Clone, Copy)]
struct Carrier<O, W: Scalar, P: Motion<W>> {
    one: O,
    stepper: P,
    detector: DetectorView<P::Metadata>,
}

fn scan(executor: &mut impl Executor, counts: Offsets) {
    if !counts.tiles.is_empty() {
        executor.blocks(SumTiles(counts));
        executor.blocks(ScanTileSums(counts));
    }
    executor.blocks(ScanTiles(counts));
}

impl<S: Real> Job<'_, S> {
    /// Launches the whole chain. The kernels that can take an item in each lane take those of `L`.
    pub fn launch<L: Scalar<Number = S>>(&self, executor: &mut impl Executor) {
        match self.chain.options.input {
            Input::Cells => self.clusters::<L>(executor),
            Input::Measurements => self.adopt_measurements(executor),
        }
        let (modules, offsets) = (self.chain.readout.modules(), self.plan.measurements.offsets);
        executor.items(CountMeasurements { modules, batch: self.plan.batch, offsets });
        if self.chain.options.until >= Until::Spacepoints {
            self.spacepoints::<L>(executor);
        }
        if self.chain.options.until >= Until::Seeds {
            match self.chain.variant {
                Variant::Helix(stepper, detector) => {
                    let carrier = Carrier {
                        one: stepper,
                        stepper: stepper.on_lanes::<L>(),
                        detector: detector.on_lanes(),
                    };
                    self.tracks::<L, _, _>(executor, carrier, |_| {});
                }
                Variant::Rkn(stepper, detector) => {
                    let carrier = Carrier {
                        one: stepper,
                        stepper: stepper.on_lanes::<L>(),
                        detector: detector.on_lanes(),
                    };
                    self.tracks::<L, _, _>(executor, carrier, |_| {});
                }
                Variant::General(stepper, detector) => {
                    let carrier = Carrier { one: stepper, stepper, detector };
                    self.tracks::<L, _, _>(executor, carrier, |executor| {
                        let Plan { measurements, seeds, candidates, .. } = *self.plan;
                        let mass = S::of(self.chain.config.propagation.mass);
                        executor.items(PrefitTracks {
                            stepper,
                            mass,
                            detector,
                            measurements,
                            seeds,
                            candidates,
                        });
                    });
                }
            }
        }
    }

    /// `prefit` prepares given tracks for the fit.
    fn tracks<L: Scalar<Number = S>, W: Scalar<Number = S>, E: Executor>(
        &self,
        executor: &mut E,
        carrier: Carrier<impl Stepper<S> + Sync, W, impl Motion<W>>,
        prefit: impl Fn(&mut E),
    ) {
        let (passes, to_the_end) =
            (self.chain.tables.len(), self.chain.options.until >= Until::Tracks);
        for pass in 0..passes {
            let given = self.chain.options.given;
            if given.is_some() {
                self.adopt_lists(executor, carrier.one)
            } else {
                self.seeds::<L>(executor, pass)
            }
            if given == Some(Given::Tracks) {
                prefit(executor);
            } else if to_the_end || pass + 1 < passes {
                self.candidates(executor, carrier, pass);
            }
        }
        if to_the_end {
            self.resolve(executor);
            self.fit(executor, carrier);
        }
    }

    fn adopt_measurements(&self, executor: &mut impl Executor) {
        let Plan { points: given, point_count: len, measurements, .. } = *self.plan;
        let modules = self.chain.readout.modules();
        executor.stage(Stage::Measurements);
        executor.items(ClearCounts(measurements.offsets));
        executor.items(AdoptMeasurements { modules, given, len, measurements });
        scan(executor, measurements.offsets);
    }

    fn clusters<L: Scalar<Number = S>>(&self, executor: &mut impl Executor) {
        let ClusteringScratch { partitions, cells_per_row, sorted, labels, members } =
            self.plan.clustering;
        let (readout, measurements) = (self.chain.readout, self.plan.measurements);
        let (offsets, lanes) = (measurements.offsets, PhantomData::<L::Integer>);
        executor.stage(Stage::Sort);
        executor.items(PartitionCells { readout, partitions, cells_per_row });
        executor.blocks(SortCells { partitions, cells_per_row, sorted, lanes });

        executor.stage(Stage::Clusters);
        executor.items(ClearCounts(offsets));
        executor.blocks(LabelClusters {
            partitions,
            sorted,
            labels,
            members,
            counts: offsets,
            lanes,
        });
        scan(executor, offsets);

        executor.stage(Stage::Measurements);
        executor.blocks(MakeMeasurements::<L> {
            readout,
            partitions,
            sorted,
            labels,
            members,
            measurements,
        });
    }

    fn spacepoints<L: Scalar<Number = S>>(&self, executor: &mut impl Executor) {
        let (chain, plan) = (self.chain, self.plan);
        executor.stage(Stage::Spacepoints);
        executor.items(MakeSpacepoints::<L> {
            length_slack: S::of(chain.config.seeding.cluster_length_slack),
            surfaces: chain.surfaces,
            beam_spot: chain.beam_spot,
            readout: chain.readout,
            layer_of_module: chain.layer_of_module,
            measurements: plan.measurements,
            spacepoints: plan.spacepoints,
        });
        if !chain.sides.is_empty() {
            let widest = |cut: fn(&Cuts<S>) -> S| {
                chain.tables.iter().map(|tables| cut(&tables.cuts)).fold(S::ZERO, S::greater)
            };
            executor.items(PlaceOthers {
                max_curvature: widest(|cuts| cuts.max_curvature),
                max_z0: widest(|cuts| cuts.max_z0),
                strips: self.strips(),
                spacepoints: plan.spacepoints,
            });
        }
    }

    fn strips(&self) -> Strips<S> {
        let Chain { surfaces, beam_spot, sides, .. } = *self.chain;
        Strips { surfaces, beam_spot, sides, measurements: self.plan.measurements }
    }

    fn adopt_lists(&self, executor: &mut impl Executor, stepper: impl Stepper<S> + Sync) {
        let Plan { batch, lists, list_hits: hits, seeds, candidates, .. } = *self.plan;
        let strips = self.strips();
        executor.stage(Stage::Seeds);
        let assumed_qop = S::of(1.0 / self.chain.config.fit.assumed_momentum);
        executor.items(AdoptLists {
            stepper,
            assumed_qop,
            batch,
            lists,
            hits,
            strips,
            seeds,
            candidates,
        });
    }

    fn seeds<L: Scalar<Number = S>>(&self, executor: &mut impl Executor, pass: usize) {
        let SeedingScratch { mut bins, places, election, .. } = self.plan.seeding;
        let (tables, measurements, spacepoints) =
            (self.chain.tables[pass], self.plan.measurements, self.plan.spacepoints);
        let [doublets, triplets] = self.plan.seeding.counts[pass];
        let doublets = AppendView { requested: doublets, items: self.plan.seeding.doublets };
        let triplets = AppendView { requested: triplets, items: self.plan.seeding.triplets };
        bins.offsets.len = self.plan.batch.events.times(tables.bins);
        bins.uses_cluster_length = self.chain.config.passes[pass].use_cluster_length.into();
        executor.stage(Stage::Binning);
        executor.items(ClearCounts(bins.offsets));
        executor.items(CountSpacepoints::<L> {
            tables,
            measurements,
            spacepoints,
            bins,
            places,
            election,
        });
        scan(executor, bins.offsets);
        executor.items(FillBins { measurements, spacepoints, bins, places });

        executor.stage(Stage::Seeds);
        executor.items(FindDoublets::<L> { tables, bins, doublets });
        executor.items(FindTriplets::<L> { tables, bins, doublets, triplets });
        executor.items(ConfirmTriplets::<L> { tables, bins, triplets, election });
        executor.items(ElectSeeds { bins, triplets, election });
        executor.items(KeepSeeds {
            max_shared: self.chain.config.passes[pass].max_shared_points,
            election,
        });
        scan(executor, election.ranks);
        let (modules, seeds) = (self.chain.readout.modules(), self.plan.seeds);
        executor.items(CollectSeeds { pass: pass as u32, modules, measurements, election, seeds });
    }

    fn candidates<W: Scalar<Number = S>, P: Motion<W>>(
        &self,
        executor: &mut impl Executor,
        Carrier { one, stepper, detector }: Carrier<impl Stepper<S> + Sync, W, P>,
        pass: usize,
    ) {
        let FindingScratch { starts, order, saved, outward, inward } = self.plan.finding;
        let (plan, config) = (self.plan, &self.chain.config);
        let (batch, measurements, spacepoints, seeds) =
            (plan.batch, plan.measurements, plan.spacepoints, plan.seeds);
        let (finding, own, pass) = (&config.finding, &config.passes[pass], pass as u32);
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
            executor.stage(Stage::StartParameters);
            executor.items(EstimateStarts {
                stepper: one,
                pass,
                sense,
                beam_spot: self.chain.beam_spot,
                sides: self.chain.sides,
                measurements,
                spacepoints,
                seeds,
                outward,
                starts,
                ways: plan.ways,
            });
            if sense == Sense::Forward {
                let found = plan.seeding.election.ranks.total;
                let len = if self.chain.options.given.is_some() { plan.list_count } else { found };
                executor.blocks(Order { ways: plan.ways, items: order, len });
            }
            executor.stage(Stage::Finding);
            executor.steps(FollowTracks {
                stepper,
                limits,
                pass,
                sense,
                detector,
                readout: self.chain.readout,
                batch,
                measurements,
                seeds,
                starts,
                order,
                saved,
                best,
            });
        }
        let selection = Selection {
            max_chi2_per_ndf: S::of(finding.max_chi2_per_ndf),
            hit_score: limits.hit_score,
            min_score: S::of(own.min_score),
            min_hits: own.min_hits,
            max_holes: finding.max_holes,
            max_inner_holes: own.max_inner_holes,
        };
        let candidates = plan.candidates;
        executor.items(JoinLegs {
            selection,
            pass,
            batch,
            seeds,
            measurements,
            spacepoints,
            outward,
            inward,
            candidates,
        });
    }

    fn resolve(&self, executor: &mut impl Executor) {
        let AmbiguityScratch { entries, verdicts } = self.plan.ambiguity;
        let (plan, passes) = (self.plan, self.chain.tables.len() as u32);
        let (seeds, candidates, tracks) = (plan.seeds, plan.candidates, plan.tracks);
        // Given tracks make no bids, so all are kept.
        let Spacepoints { bids, owners, .. } = plan.spacepoints;
        let max_shared = self.chain.config.ambiguity.max_shared_hits;
        let contest = Contest { max_shared, passes, seeds, candidates, verdicts, bids, owners };
        executor.stage(Stage::Ambiguity);
        executor.items(AcceptCandidates(contest));
        executor.items(RejectCandidates(contest));
        executor.blocks(ResolveAmbiguities {
            contest,
            batch: plan.batch,
            entries,
            track_counts: tracks.track_offsets,
            hit_counts: tracks.hit_offsets,
        });
        scan(executor, tracks.track_offsets);
        scan(executor, tracks.hit_offsets);
        executor.items(CollectTracks {
            passes,
            hit_capacity: tracks.hits.len(),
            seeds,
            candidates,
            entries,
            track_offsets: tracks.track_offsets,
            hit_offsets: tracks.hit_offsets,
            survivors: plan.survivors,
            ways: plan.ways,
        });
    }

    fn fit<W: Scalar<Number = S>, P: Motion<W>>(
        &self,
        executor: &mut impl Executor,
        Carrier { one, stepper, detector }: Carrier<impl Stepper<S> + Sync, W, P>,
    ) {
        let (plan, config) = (self.plan, &self.chain.config);
        let (survivors, tracks, halves) = (plan.survivors, plan.tracks, plan.fit.halves);
        let outliers = Outliers {
            chi2: S::of(config.fit.outlier_chi2),
            min_hits: config.passes.iter().map(|pass| pass.min_hits).min().unwrap_or(0),
            most: config.fit.max_outliers,
        };
        executor.stage(Stage::Fit);
        executor.blocks(Order {
            ways: plan.ways,
            items: plan.fit.rounds[0].items,
            len: tracks.track_offsets.total,
        });
        for (round, lists) in (0..).zip(plan.fit.rounds.windows(2)) {
            let fit = Round {
                round,
                measurements: plan.measurements,
                candidates: plan.candidates,
                survivors,
                track_count: tracks.track_offsets.total,
                this_round: lists[0],
                steps: plan.fit.steps,
                halves,
                endings: plan.fit.endings,
            };
            let (mass, readout) = (S::of(config.propagation.mass), self.chain.readout);
            executor.steps(FitTracks { stepper, mass, detector, readout, fit });
            executor.items(FinishTracks {
                stepper: one,
                modules: detector.modules(),
                fit,
                batch: plan.batch,
                outliers,
                next_round: lists[1],
                tracks,
            });
        }
        if self.chain.options.states {
            executor.items(MakeStates {
                stepper: one,
                surfaces: self.chain.surfaces,
                survivors,
                tracks,
                halves,
                states: plan.states,
            });
        }
    }
}
