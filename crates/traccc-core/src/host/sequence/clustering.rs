//! From cells to measurements.

use std::marker::PhantomData;

use super::{BuiltIn, scan};
use crate::batch::{Batch, Cell, Cells};
use crate::clustering::{
    Algorithm, ClusterCells, CountMeasurements, LabelByRule, LabelClusters, Labelling,
    MakeMeasurements, Measurements, Members, PARTITION_CELLS, PartitionCells, Partitions,
    PlaceSeamClusters, RegroupCells, Rule, SCRATCH_ARRAYS, SortCells,
};
use crate::host::config::Centre;
use crate::host::plan::{Data, Per, Placer, Region};
use crate::host::{Chain, Executor, Input};
use crate::kernel::Capacity;
use crate::scan::{ClearCounts, Offsets};
use algebra::{Real, Scalar};
use vecmem::View;

#[derive(Clone, Copy)]
pub(super) struct SortedCells {
    partitions: Partitions,
    cells_per_row: View<f32>,
    sorted: View<Cell>,
    times: View<f32>,
}

impl<S: Real> Data<S> for SortedCells {
    const NAME: &'static str = "sorted cells";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let (room, cells) = (placer.room, placer.get::<Cells>());
        Self {
            partitions: Partitions {
                cells,
                first_runs: placer.array(room.cells.div_ceil(PARTITION_CELLS as usize) + 1),
                scratch: placer.array(room.cells * SCRATCH_ARRAYS as usize),
            },
            cells_per_row: placer.array(room.runs),
            sorted: placer.array(room.cells),
            times: placer.array(cells.times.len() as usize),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Labels {
    labels: View<u32>,
    members: View<Members>,
}

impl<S: Real> Data<S> for Labels {
    const NAME: &'static str = "cluster labels";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        Self { labels: placer.array(placer.room.cells), members: placer.array(placer.room.cells) }
    }
}

#[derive(Clone, Copy)]
pub(super) struct ModuleOffsets(pub Offsets);

impl<S: Real> Data<S> for ModuleOffsets {
    const NAME: &'static str = "module offsets";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let modules = placer.chain.readout.modules();
        let len = placer.get::<Batch>().events.times(modules);
        Self(placer.offsets(Region::Device, len, placer.room.events * modules as usize))
    }
}

impl<S: Real> Data<S> for Measurements<S> {
    const NAME: &'static str = "measurements";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let (n, wanted) =
            (placer.capacity(Capacity::Measurements), placer.chain.options.measurements);
        let are_given = placer.chain.options.input == Input::Measurements;
        Self {
            offsets: placer.get::<ModuleOffsets>().0,
            by_position: placer.array(if are_given { n } else { 0 }),
            points: placer.output(wanted, Per::Measurement, n),
            clusters: placer.output(wanted, Per::Measurement, n),
            events: placer.array(n),
            sizes: placer.output(wanted, Per::Measurement, if wanted { n } else { 0 }),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Sort;

impl<S: Real> BuiltIn<S> for Sort {
    const NAME: &'static str = "sort";
    type Inputs = (Cells,);
    type Outputs = (SortedCells,);

    fn launch<L: Scalar<Number = S>>(
        self,
        chain: &Chain<S>,
        (_,): Self::Inputs,
        (SortedCells { partitions, cells_per_row, sorted, times },): Self::Outputs,
        executor: &mut impl Executor,
    ) {
        let lanes = PhantomData::<L::Integer>;
        executor.items(PartitionCells { readout: chain.readout, partitions, cells_per_row });
        executor.blocks(SortCells {
            partitions,
            cells_per_row,
            sorted,
            sorted_times: times,
            lanes,
        });
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Label;

impl<S: Real> BuiltIn<S> for Label {
    const NAME: &'static str = "clusters";
    type Inputs = (Batch, SortedCells);
    type Outputs = (Labels, ModuleOffsets);

    fn launch<L: Scalar<Number = S>>(
        self,
        chain: &Chain<S>,
        (batch, SortedCells { partitions, sorted, times, .. }): Self::Inputs,
        (Labels { labels, members }, ModuleOffsets(counts)): Self::Outputs,
        executor: &mut impl Executor,
    ) {
        let (config, threads) = (&chain.config.clustering, chain.options.cluster_threads);
        let labelling =
            Labelling { partitions, sorted, labels, members, counts, seams: chain.seams, threads };
        executor.items(ClearCounts(counts));
        if config.is_plain() && config.algorithm == Algorithm::Forest {
            executor.blocks(LabelClusters { labelling, lanes: PhantomData::<L::Integer> });
        } else {
            let rule = Rule {
                algorithm: config.algorithm,
                reach: config.connectivity / 4,
                min_charge: config.min_charge as f32,
                time_window: config.time_window.unwrap_or(0.0) as f32,
                is_digital: (config.centre == Centre::Digital).into(),
                max_module_cells: config.max_module_cells,
            };
            let modules = chain.readout.modules();
            executor.blocks(LabelByRule { rule, labelling, times, batch, modules });
        }
        scan(executor, counts);
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Measure;

impl<S: Real> BuiltIn<S> for Measure {
    const NAME: &'static str = "measurements";
    type Inputs = (Batch, SortedCells, Labels, ModuleOffsets);
    type Outputs = (Measurements<S>,);

    fn launch<L: Scalar<Number = S>>(
        self,
        chain: &Chain<S>,
        (
            batch,
            SortedCells { partitions, sorted, .. },
            Labels { labels, members },
            ModuleOffsets(offsets),
        ): Self::Inputs,
        (measurements,): Self::Outputs,
        executor: &mut impl Executor,
    ) {
        let (readout, seams) = (chain.readout, chain.seams);
        let cells = ClusterCells { partitions, sorted, labels, members, offsets };
        executor.blocks(RegroupCells(cells));
        executor.blocks(MakeMeasurements::<L> { readout, cells, measurements });
        if !seams.0.is_empty() {
            executor.blocks(PlaceSeamClusters { seams, readout, cells, measurements });
        }
        count_measurements(chain, batch, offsets, executor);
    }
}

pub(super) fn count_measurements<S: Real>(
    chain: &Chain<S>,
    batch: Batch,
    offsets: Offsets,
    executor: &mut impl Executor,
) {
    executor.items(CountMeasurements { modules: chain.readout.modules(), batch, offsets });
}
