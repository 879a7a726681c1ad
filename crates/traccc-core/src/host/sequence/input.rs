//! What the host gives, and the stages that turn it into what the chain starts from.

use super::clustering::{ModuleOffsets, count_measurements};
use super::seeding::strips;
use super::{BuiltIn, scan};
use crate::batch::{Batch, Cells, Counter};
use crate::clustering::Measurements;
use crate::finding::Candidates;
use crate::given::{AdoptLists, AdoptMeasurements, GivenPoint, List};
use crate::host::plan::{Data, Placer, Region};
use crate::host::{COPY_IN, Chain, Executor, Input};
use crate::kernel::Count;
use crate::raw::{CheckChannels, DecodeRecords, Records};
use crate::scan::ClearCounts;
use crate::seeding::Seeds;
use algebra::{Real, Scalar};
use vecmem::View;

impl<S: Real> Data<S> for Batch {
    const NAME: &'static str = "batch";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        Self {
            events: placer.count(),
            counters: placer.zeroed(placer.room.events * Counter::COUNT as usize),
            counts_work: placer.chain.options.counts_work.into(),
        }
    }
}

impl<S: Real> Data<S> for Cells {
    const NAME: &'static str = "cells";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let (room, chain) = (placer.room, placer.chain);
        let [small, bulk] = if chain.options.input == Input::Raw {
            [Region::Device; 2]
        } else {
            [Region::Input, Region::Staged]
        };
        Self {
            cells: placer.view(bulk, room.cells),
            times: placer
                .view(small, chain.config.clustering.time_window.map_or(0, |_| room.cells)),
            runs: placer.view(small, room.runs + 1),
            cell_count: placer.count(),
            run_count: placer.count(),
        }
    }
}

impl<S: Real> Data<S> for Records {
    const NAME: &'static str = "raw records";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        Self {
            words: placer.view(Region::Fetched, placer.room.words),
            records: placer.view(Region::Input, placer.room.events),
            tiles: placer.count(),
            is_flawed: placer.count(),
        }
    }
}

#[derive(Clone, Copy)]
pub(in crate::host) struct GivenPoints<S: Real> {
    pub points: View<GivenPoint<S>>,
    pub len: Count,
}

impl<S: Real> Data<S> for GivenPoints<S> {
    const NAME: &'static str = "given measurements";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        Self { points: placer.view(Region::Input, placer.room.points), len: placer.count() }
    }
}

#[derive(Clone, Copy)]
pub(in crate::host) struct GivenLists {
    pub lists: View<List>,
    pub hits: View<u32>,
}

impl<S: Real> Data<S> for GivenLists {
    const NAME: &'static str = "given hit lists";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let [lists, hits] = placer.room.lists;
        Self { lists: placer.view(Region::Input, lists), hits: placer.view(Region::Input, hits) }
    }
}

/// Of the latest pass.
#[derive(Clone, Copy)]
pub(in crate::host) struct SeedCount(pub Count);

impl<S: Real> Data<S> for SeedCount {
    const NAME: &'static str = "seed count";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        Self(placer.count())
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct CopyCells;

impl<S: Real> BuiltIn<S> for CopyCells {
    const NAME: &'static str = COPY_IN;
    type Inputs = ();
    type Outputs = (Batch, Cells);
}

#[derive(Clone, Copy, Debug)]
pub(super) struct CopyRecords;

impl<S: Real> BuiltIn<S> for CopyRecords {
    const NAME: &'static str = COPY_IN;
    type Inputs = ();
    type Outputs = (Batch, Records);
}

#[derive(Clone, Copy, Debug)]
pub(super) struct CopyPoints;

impl<S: Real> BuiltIn<S> for CopyPoints {
    const NAME: &'static str = COPY_IN;
    type Inputs = ();
    type Outputs = (Batch, GivenPoints<S>);
}

#[derive(Clone, Copy, Debug)]
pub(super) struct CopyLists;

impl<S: Real> BuiltIn<S> for CopyLists {
    const NAME: &'static str = COPY_IN;
    type Inputs = ();
    type Outputs = (GivenLists, SeedCount);
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Decode;

impl<S: Real> BuiltIn<S> for Decode {
    const NAME: &'static str = "decode";
    type Inputs = (Batch, Records);
    type Outputs = (Cells,);

    fn launch<L: Scalar<Number = S>>(
        self,
        chain: &Chain<S>,
        (batch, records): Self::Inputs,
        (cells,): Self::Outputs,
        executor: &mut impl Executor,
    ) {
        let readout = chain.readout;
        executor.blocks(DecodeRecords { modules: readout.modules(), batch, records, cells });
        executor.items(CheckChannels { readout, batch, records, cells });
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct AdoptPoints;

impl<S: Real> BuiltIn<S> for AdoptPoints {
    const NAME: &'static str = "measurements";
    type Inputs = (Batch, GivenPoints<S>);
    type Outputs = (ModuleOffsets, Measurements<S>);

    fn launch<L: Scalar<Number = S>>(
        self,
        chain: &Chain<S>,
        (batch, GivenPoints { points: given, len }): Self::Inputs,
        (ModuleOffsets(offsets), measurements): Self::Outputs,
        executor: &mut impl Executor,
    ) {
        executor.items(ClearCounts(offsets));
        executor.items(AdoptMeasurements {
            modules: chain.readout.modules(),
            given,
            len,
            measurements,
        });
        scan(executor, offsets);
        count_measurements(chain, batch, offsets, executor);
    }
}

/// Takes given lists as seeds or candidates.
#[derive(Clone, Copy, Debug)]
pub(super) struct Adopt;

impl<S: Real> BuiltIn<S> for Adopt {
    const NAME: &'static str = "seeds";
    type Inputs = (Batch, GivenLists, Measurements<S>);
    type Outputs = (Seeds, Candidates<S>);

    fn launch<L: Scalar<Number = S>>(
        self,
        chain: &Chain<S>,
        (batch, GivenLists { lists, hits }, measurements): Self::Inputs,
        (seeds, candidates): Self::Outputs,
        executor: &mut impl Executor,
    ) {
        let strips = strips(chain, measurements);
        executor.items(AdoptLists { batch, lists, hits, strips, seeds, candidates });
    }
}
