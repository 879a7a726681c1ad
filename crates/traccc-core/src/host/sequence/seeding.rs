//! From measurements to seeds.

use super::clustering::ModuleOffsets;
use super::{BuiltIn, SeedCount, scan};
use crate::batch::Batch;
use crate::clustering::Measurements;
use crate::host::config::MAX_PASSES;
use crate::host::plan::{Data, Per, Placer, Region};
use crate::host::{Chain, Executor, Until};
use crate::kernel::Capacity;
use crate::scan::{ClearCounts, Offsets};
use crate::seeding::{
    Bins, CollectSeeds, ConfirmTriplets, CountSpacepoints, Cuts, Doublet, ElectSeeds, Election,
    FillBins, FindDoublets, FindTriplets, KeepSeeds, MakeSpacepoints, PlaceOthers, Seeds,
    Spacepoints, Strips, Triplet,
};
use algebra::{Real, Scalar};
use vecmem::{AppendView, View};

impl<S: Real> Data<S> for Spacepoints<S> {
    const NAME: &'static str = "spacepoints";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let (n, wanted) = (
            placer.capacity(Capacity::Measurements),
            placer.chain.options.until == Until::Spacepoints,
        );
        Self {
            points: placer.output(wanted, Per::Measurement, n),
            tags: placer.array(n),
            bids: placer.array(n),
            owners: placer.array(n),
        }
    }
}

impl<S: Real> Data<S> for Seeds {
    const NAME: &'static str = "seeds";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let (chain, stride) = (placer.chain, placer.room.events + 1);
        let region =
            if chain.options.until == Until::Seeds { Region::Output } else { Region::Device };
        Self {
            seeds: placer.view(region, placer.capacity(Capacity::Seeds)),
            offsets: placer.zeroed(chain.config.passes.len() * stride),
            stride: stride as u32,
            events: placer.get::<Batch>().events,
        }
    }
}

/// The points of one pass in their bins, and the ballots of its election.
#[derive(Clone, Copy)]
pub(super) struct Binned<S: Real> {
    bins: Bins<S>,
    places: View<[u32; 2]>,
    election: Election,
}

impl<S: Real> Data<S> for Binned<S> {
    const NAME: &'static str = "binned points";
    const IS_REMADE: bool = true;

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let (n, batch) = (placer.capacity(Capacity::Measurements), placer.get::<Batch>());
        let bins = placer.chain.tables.iter().map(|tables| tables.bins).max().unwrap_or(0);
        let (measurements, total) =
            (placer.get::<ModuleOffsets>().0.total, placer.get::<SeedCount>().0);
        Self {
            bins: Bins {
                offsets: placer.offsets(
                    Region::Device,
                    batch.events,
                    placer.room.events * bins as usize,
                ),
                points: placer.array(n),
                batch,
                uses_cluster_length: 0,
                max_points: placer.chain.config.seeding.max_points,
            },
            places: placer.array(n),
            election: Election {
                cost_and_bottom: placer.array(n),
                top: placer.array(n),
                claims: placer.array(n),
                ranks: Offsets { total, ..placer.offsets(Region::Device, measurements, n) },
                max_triplets: placer.chain.config.seeding.max_triplets,
            },
        }
    }
}

impl<S: Real> Binned<S> {
    fn bins_of(&self, chain: &Chain<S>, pass: usize) -> Bins<S> {
        let mut bins = self.bins;
        bins.offsets.len = bins.batch.events.times(chain.tables[pass].bins);
        bins.uses_cluster_length = chain.config.passes[pass].use_cluster_length.into();
        bins
    }
}

#[derive(Clone, Copy)]
pub(super) struct Combinations<S: Real> {
    doublets: View<Doublet>,
    triplets: View<Triplet<S>>,
    /// Of those two, for each pass.
    counts: [[View<u64>; 2]; MAX_PASSES],
}

impl<S: Real> Data<S> for Combinations<S> {
    const NAME: &'static str = "doublets and triplets";
    const IS_REMADE: bool = true;

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let passes = placer.chain.tables.len();
        Self {
            doublets: placer.array(placer.capacity(Capacity::Doublets)),
            triplets: placer.array(placer.capacity(Capacity::Triplets)),
            counts: std::array::from_fn(|pass| {
                [(); 2].map(|()| placer.zeroed((pass < passes).into()))
            }),
        }
    }
}

pub(super) fn strips<S: Real>(chain: &Chain<S>, measurements: Measurements<S>) -> Strips<S> {
    let Chain { surfaces, beam_spot, sides, .. } = *chain;
    Strips { surfaces, beam_spot, sides, measurements }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Place;

impl<S: Real> BuiltIn<S> for Place {
    const NAME: &'static str = "spacepoints";
    type Inputs = (Batch, Measurements<S>);
    type Outputs = (Spacepoints<S>,);

    fn launch<L: Scalar<Number = S>>(
        self,
        chain: &Chain<S>,
        (batch, measurements): Self::Inputs,
        (spacepoints,): Self::Outputs,
        executor: &mut impl Executor,
    ) {
        executor.items(MakeSpacepoints::<L> {
            length_slack: S::of(chain.config.seeding.cluster_length_slack),
            surfaces: chain.surfaces,
            beam_spot: chain.beam_spot,
            readout: chain.readout,
            layer_of_module: chain.layer_of_module,
            measurements,
            spacepoints,
        });
        if !chain.sides.is_empty() {
            let widest = |cut: fn(&Cuts<S>) -> S| {
                chain.tables.iter().map(|tables| cut(&tables.cuts)).fold(S::ZERO, S::greater)
            };
            executor.items(PlaceOthers {
                max_curvature: widest(|cuts| cuts.max_curvature),
                max_z0: widest(|cuts| cuts.max_z0),
                batch,
                strips: strips(chain, measurements),
                spacepoints,
            });
        }
    }
}

/// Of the pass with this number.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bin(pub usize);

impl<S: Real> BuiltIn<S> for Bin {
    const NAME: &'static str = "binning";
    type Inputs = (Measurements<S>, Spacepoints<S>);
    type Outputs = (Binned<S>,);

    fn launch<L: Scalar<Number = S>>(
        self,
        chain: &Chain<S>,
        (measurements, spacepoints): Self::Inputs,
        (binned,): Self::Outputs,
        executor: &mut impl Executor,
    ) {
        let (tables, bins) = (chain.tables[self.0], binned.bins_of(chain, self.0));
        let Binned { places, election, .. } = binned;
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
    }
}

/// Of the pass with this number.
#[derive(Clone, Copy, Debug)]
pub(super) struct Seed(pub usize);

impl<S: Real> BuiltIn<S> for Seed {
    const NAME: &'static str = "seeds";
    type Inputs = (Measurements<S>, Binned<S>);
    type Outputs = (Combinations<S>, Seeds, SeedCount);

    fn launch<L: Scalar<Number = S>>(
        self,
        chain: &Chain<S>,
        (measurements, binned): Self::Inputs,
        (combinations, seeds, _): Self::Outputs,
        executor: &mut impl Executor,
    ) {
        let (Self(pass), election) = (self, binned.election);
        let (tables, bins) = (chain.tables[pass], binned.bins_of(chain, pass));
        let [doublets, triplets] = combinations.counts[pass];
        let doublets = AppendView { requested: doublets, items: combinations.doublets };
        let triplets = AppendView { requested: triplets, items: combinations.triplets };
        let max_doublets = chain.config.seeding.max_doublets;
        executor.items(FindDoublets::<L> { tables, bins, doublets, election, max_doublets });
        executor.items(FindTriplets::<L> { tables, bins, doublets, triplets, election });
        executor.items(ConfirmTriplets::<L> { tables, bins, triplets, election });
        executor.items(ElectSeeds { bins, triplets, election });
        executor.items(KeepSeeds {
            max_shared: chain.config.passes[pass].max_shared_points,
            batch: bins.batch,
            events: measurements.events,
            election,
        });
        scan(executor, election.ranks);
        let modules = chain.readout.modules();
        executor.items(CollectSeeds { pass: pass as u32, modules, measurements, election, seeds });
    }
}
