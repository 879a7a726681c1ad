//! The stages that sort cells, label their clusters, and make a measurement of each cluster.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use algebra::{Real, Scalar};
use detray::geometry::Frame;
use traccc_model::config::Centre;
use traccc_model::records::{Algorithm, Cell, ClusterSize, Counter};
use traccc_model::{Error, Input, coordinate_ranges};
use vecmem::View;

use super::{
    ChannelMasks, ClusterCells, ClusterRange, CountMeasurements, LabelClusters, LabelSettings,
    LabelWithSettings, Labelling, MakeMeasurements, Measurements, PARTITION_CELLS, PartitionCells,
    Partitions, PlaceSeamClusters, RegroupCells, SCRATCH_ARRAYS, Seams, SortCells,
    WidenMeasurements,
};
use crate::batch::Batch;
use crate::input::Cells;
use crate::input::host::modules;
use crate::readout::Readout;
use crate::runtime::{
    Const, Constant, Constants, Data, GrowingBuffer, Launcher, Placer, Region, Rows, Stage,
};
use crate::scan::{ClearCounts, Offsets};

/// The buffer of measurements. Its initial capacity for each input cell suits the built-in
/// detector, and it grows if a batch needs more.
pub(crate) const MEASUREMENTS: GrowingBuffer =
    GrowingBuffer { name: "measurements", per_cell: [0.29, 0.29] };

impl Constant for Seams {
    /// Lists the cylinders and rings whose cells go all the way round, to within half a cell.
    fn derive(constants: &mut Constants<'_>) -> Result<Self, Error> {
        let detector = constants.detector();
        let closed_bins = (0..).zip(detector.geometry().modules()).map(|(index, module)| {
            let Some(cells) = detector.segmentation_at(index) else { return [0; 2] };
            let is_closed = cells.closed_axes(module);
            [0, 1].map(|axis| if is_closed[axis] { cells.bins[axis] } else { 0 })
        });
        let closed_bins: Vec<_> = closed_bins.collect();
        let has_seams = closed_bins.iter().any(|&bins| bins != [0; 2]);
        Ok(Seams(constants.store(if has_seams { &closed_bins } else { &[] })?))
    }
}

impl Constant for ChannelMasks {
    fn derive(constants: &mut Constants<'_>) -> Result<Self, Error> {
        let (mut starts, mut channels) = (vec![0], Vec::new());
        for module in constants.detector().geometry().modules() {
            let first = channels.len();
            let masked = constants.conditions().masked_channels(module.id());
            channels.extend(masked.map(|[column, row]| u32::from(row) << 16 | u32::from(column)));
            channels[first..].sort_unstable();
            starts.push(channels.len() as u32);
        }
        let starts = constants.store(if channels.is_empty() { &[] } else { &starts })?;
        Ok(Self { starts, channels: constants.store(&channels)? })
    }
}

/// The cells of a batch, sorted row by row within each module.
#[derive(Clone, Copy)]
pub(crate) struct SortedCells {
    partitions: Partitions,
    /// For each module with cells in each event, the mean number of cells in a row.
    cells_per_row: View<f32>,
    sorted: View<Cell>,
    /// The time of each sorted cell. It is empty unless `clustering.time_window` is set, or modules measure time.
    pub times: View<f32>,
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
            cells_per_row: placer.array(room.active_modules),
            sorted: placer.array(room.cells),
            times: placer.array(cells.times.len() as usize),
        }
    }
}

/// The label of each sorted cell, which is the index of its cluster's first cell, and the range of
/// cells of each cluster.
#[derive(Clone, Copy)]
pub(crate) struct Labels {
    labels: View<u32>,
    ranges: View<ClusterRange>,
}

impl<S: Real> Data<S> for Labels {
    const NAME: &'static str = "cluster labels";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        Self { labels: placer.array(placer.room.cells), ranges: placer.array(placer.room.cells) }
    }
}

/// The index of the first measurement of each module in each event. It is indexed by the slot,
/// `event * modules + module`.
#[derive(Clone, Copy)]
pub(crate) struct ModuleOffsets(pub Offsets);

impl<S: Real> Data<S> for ModuleOffsets {
    const NAME: &'static str = "module offsets";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let modules = modules(placer.setup());
        let len = placer.get::<Batch>().events.times(modules);
        Self(placer.offsets(Region::Device, len, placer.room.events * modules as usize))
    }
}

impl<S: Real> Data<S> for Measurements<S> {
    const NAME: &'static str = "measurements";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let (n, wanted) = (placer.capacity(&MEASUREMENTS), placer.setup().options.measurements);
        let are_given = placer.setup().options.input == Input::Measurements;
        Self {
            capacity: placer.demand(&MEASUREMENTS),
            offsets: placer.get::<ModuleOffsets>().0,
            by_position: placer.array(if are_given { n } else { 0 }),
            points: placer.output(wanted, Rows::Counted(Counter::Measurements), n),
            clusters: placer.output(wanted, Rows::Counted(Counter::Measurements), n),
            events: placer.array(n),
            sizes: placer
                .output::<ClusterSize>(
                    wanted,
                    Rows::Counted(Counter::Measurements),
                    if wanted { n } else { 0 },
                )
                .cast(),
        }
    }
}

/// Sorts each module's cells row by row.
pub(crate) struct Sort;

// SAFETY: a block works only on the cells of its own partition.
unsafe impl<S: Real> Stage<S> for Sort {
    const NAME: &'static str = "sort";
    type Inputs = (Const<Readout<S>>, Cells);
    type Outputs = (SortedCells,);

    fn launch<L: Scalar<Number = S>>(
        &self,
        inputs: Self::Inputs,
        outputs: Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let (Const(readout), _) = inputs;
        let (SortedCells { partitions, cells_per_row, sorted, times },) = outputs;
        let lanes = PhantomData::<L::Integer>;
        launcher.items(PartitionCells { readout, partitions, cells_per_row });
        launcher.blocks(SortCells {
            partitions,
            cells_per_row,
            sorted,
            sorted_times: times,
            lanes,
        });
    }
}

/// Labels each cell with its cluster, and counts each module's clusters.
pub(crate) struct Label;

// SAFETY: a block works only on the cells and the modules of its own partition.
unsafe impl<S: Real> Stage<S> for Label {
    const NAME: &'static str = "clusters";
    type Inputs = (Const<Readout<S>>, Const<Seams>, Const<ChannelMasks>, Batch, SortedCells);
    type Outputs = (Labels, ModuleOffsets);

    fn launch<L: Scalar<Number = S>>(
        &self,
        inputs: Self::Inputs,
        outputs: Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let (
            Const(readout),
            Const(seams),
            Const(masks),
            batch,
            SortedCells { partitions, sorted, times, .. },
        ) = inputs;
        let (Labels { labels, ranges }, ModuleOffsets(counts)) = outputs;
        let (config, threads) =
            (&launcher.config().clustering, launcher.setup().options.cluster_threads);
        let labelling = Labelling { partitions, sorted, labels, ranges, counts, seams, threads };
        launcher.items(ClearCounts(counts));
        if config.is_plain() && config.algorithm == Algorithm::Forest && masks.starts.is_empty() {
            launcher.blocks(LabelClusters { labelling, lanes: PhantomData::<L::Integer> });
        } else {
            let settings = LabelSettings {
                algorithm: config.algorithm,
                max_distance: config.connectivity / 4,
                min_charge: config.min_charge as f32,
                time_window: config.time_window.unwrap_or(0.0) as f32,
                is_digital: (config.centre == Centre::Digital).into(),
                max_module_cells: config.max_module_cells,
            };
            let modules = readout.modules();
            launcher.blocks(LabelWithSettings {
                settings,
                labelling,
                masks,
                times: config.time_window.map_or(View::default(), |_| times),
                batch,
                modules,
            });
        }
        launcher.scan(counts);
    }
}

/// Returns the labelled cells as the kernels that measure clusters take them.
pub(crate) fn cluster_cells(
    SortedCells { partitions, sorted, .. }: SortedCells,
    Labels { labels, ranges }: Labels,
    ModuleOffsets(offsets): ModuleOffsets,
) -> ClusterCells {
    ClusterCells { partitions, sorted, labels, ranges, offsets }
}

/// Makes a measurement of each cluster.
pub(crate) struct Measure;

// SAFETY: the offsets give each cluster a measurement of its own, and the batch halts if they do
// not fit.
unsafe impl<S: Real> Stage<S> for Measure {
    const NAME: &'static str = "measurements";
    type Inputs = (Const<Readout<S>>, Const<Seams>, Batch, SortedCells, Labels, ModuleOffsets);
    type Outputs = (Measurements<S>,);

    fn launch<L: Scalar<Number = S>>(
        &self,
        inputs: Self::Inputs,
        outputs: Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let (Const(readout), Const(seams), batch, sorted, labels, offsets) = inputs;
        let (measurements,) = outputs;
        let cells = cluster_cells(sorted, labels, offsets);
        launcher.blocks(RegroupCells(cells));
        launcher.blocks(MakeMeasurements::<L> { readout, cells, measurements });
        if !seams.0.is_empty() {
            launcher.blocks(PlaceSeamClusters { seams, readout, cells, measurements });
        }
        launcher.items(CountMeasurements {
            modules: readout.modules(),
            batch,
            offsets: cells.offsets,
        });
    }
}

/// The variance of each module's two local coordinates that the setting `fit.alignment_error` stands for.
#[derive(Clone, Copy)]
pub(crate) struct AlignmentVariances<S: Real>(View<[S; 2]>);

impl<S: Real> Constant for AlignmentVariances<S> {
    fn derive(constants: &mut Constants<'_>) -> Result<Self, Error> {
        let error = constants.config().fit.alignment_error;
        let variances = constants.detector().geometry().modules().iter().map(|module| {
            // The second coordinate of a disc is an angle.
            let is_polar = module.surface().mask.frame() == Frame::Polar;
            let radius = if is_polar { coordinate_ranges(module).0[0] } else { 1.0 };
            [error, error / radius].map(|error| S::of(error * error))
        });
        constants.store(&Vec::from_iter(variances)).map(Self)
    }
}

/// Adds the error of the alignment to that of each measurement.
pub(crate) struct Widen;

// SAFETY: an item writes only its own measurement.
unsafe impl<S: Real> Stage<S> for Widen {
    const NAME: &'static str = "measurements";
    type Inputs = (Const<AlignmentVariances<S>>, Measurements<S>);
    type Outputs = (Measurements<S>,);

    fn launch<L: Scalar<Number = S>>(
        &self,
        (Const(AlignmentVariances(variances)), measurements): Self::Inputs,
        _: Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        launcher.items(WidenMeasurements { variances, measurements });
    }
}
