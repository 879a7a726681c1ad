//! The stages that make spacepoints, sort them into bins, and find the seeds of one pass.
#![allow(unsafe_code)]

use std::sync::Arc;

use algebra::Vector3;
use algebra::{Real, Scalar};
use detray::geometry::SurfacesView;
use detray::units::TESLA;
use traccc_model::config::{MAX_PASSES, Pass};
use traccc_model::records::Counter;
use traccc_model::{Error, Given, Until};
use vecmem::{AppendView, View};

use super::geometry::SeedingGeometry;
use super::layers::{self, SeedingLayer};
use super::{
    CollectSeeds, ConfirmTriplets, CountSpacepoints, Doublet, FillBins, FilterTriplets, HardTracks, PHI_BINS, UnfilteredTriplet, FindDoublets, FindTriplets,
    KeepSeeds, MakeSpacepoints, MakeStripSpacepoints, SeedCuts, SeedSelection, SeedingTables,
    Seeds, SelectTriplets, SpacepointGrid, Spacepoints, StereoSide, StripGeometry, Triplet, stereo,
};
use crate::batch::Batch;
use crate::candidates::PassOffsets;
use crate::candidates::host::candidate_capacity;
use crate::clustering::Measurements;
use crate::clustering::host::{MEASUREMENTS, ModuleOffsets};
use crate::input::host::modules;
use crate::kernel::DeviceCount;
use crate::propagation::Propagation;
use crate::readout::Readout;
use crate::runtime::{
    Const, Constant, Constants, Data, GrowingBuffer, Launcher, Placer, Region, Rows, Setup, Stage,
};
use crate::scan::{ClearCounts, Offsets};

const DOUBLETS: GrowingBuffer = GrowingBuffer { name: "doublets", per_cell: 0.7 };
const UNFILTERED: GrowingBuffer = GrowingBuffer { name: "unfiltered triplets", per_cell: 0.1 };
const TRIPLETS: GrowingBuffer = GrowingBuffer { name: "triplets", per_cell: 0.04 };

/// The range of |B_z| at the beam spot, in tesla, in which a seed's curvature measures a momentum.
const FIELD_RANGE: std::ops::RangeInclusive<f64> = 0.01..=100.0;

/// Returns the B_z at the beam spot that seeding assumes, in GeV/(e mm). Fails if |B_z| is above
/// `FIELD_RANGE`, or if it is below and seeds are wanted. If none are, a weaker field is replaced by 1 T.
fn seeding_field(setup: &Setup) -> Result<f64, Error> {
    let tesla = setup.field.at(setup.conditions.beam_spot)[2];
    let has_seeds =
        setup.options.until >= Until::Seeds && setup.options.given != Some(Given::Tracks);
    if FIELD_RANGE.contains(&tesla.abs()) {
        Ok(tesla * TESLA)
    } else if !has_seeds && tesla.abs() <= *FIELD_RANGE.end() {
        // No seed is made, and the fit takes a field of any direction, or none.
        Ok(TESLA)
    } else {
        Err(Error::Field("B_z at the beam spot must be between 0.01 and 100 T in magnitude"))
    }
}

/// The constant tables that turn a measurement of any kind into a global position.
#[derive(Clone)]
pub(crate) struct SpacepointGeometry<S: Real> {
    pub surfaces: SurfacesView<S>,
    /// The position of the beam spot, in mm.
    pub beam_spot: Vector3<S>,
    /// For each module, its strip geometry and its partner in a stereo pair. It is empty if all
    /// measurements are of pixels on planes.
    pub sides: View<StereoSide<S>>,
    /// A copy of `sides` in host memory, in double precision.
    host_sides: Arc<[StereoSide<f64>]>,
}

impl<S: Real> Constant for SpacepointGeometry<S> {
    fn derive(constants: &mut Constants<'_>) -> Result<Self, Error> {
        let max_gap = constants.config().seeding.max_stereo_gap;
        let host_sides =
            stereo::sides(constants.detector(), constants.setup.options.input, max_gap);
        let sides = host_sides.iter().map(
            |&StereoSide { half, variance_coefficients, partner, is_back }| StereoSide {
                half: half.map(S::of),
                variance_coefficients: variance_coefficients.map(S::of),
                partner,
                is_back,
            },
        );
        Ok(Self {
            surfaces: constants.get()?,
            beam_spot: constants.conditions().beam_spot.map(S::of).into(),
            sides: constants.store(&Vec::from_iter(sides))?,
            host_sides: host_sides.into(),
        })
    }
}

impl<S: Real> SpacepointGeometry<S> {
    /// Returns these tables together with `measurements`, as the kernels that handle strips take them.
    pub fn strips(&self, measurements: Measurements<S>) -> StripGeometry<S> {
        let Self { surfaces, beam_spot, sides, .. } = *self;
        StripGeometry { surfaces, beam_spot, sides, measurements }
    }
}

/// The layers of seeding, and the index of each module's layer.
#[derive(Clone)]
pub(crate) struct SeedingLayers {
    of_module: View<u16>,
    layers: Arc<[SeedingLayer]>,
}

impl Constant for SeedingLayers {
    fn derive(constants: &mut Constants<'_>) -> Result<Self, Error> {
        let geometry = constants.detector().geometry();
        let layers = layers::group(geometry, constants.config().seeding.min_step);
        if layers.len() > usize::from(u16::MAX) {
            return Err(Error::Limit("a detector may have at most 65,535 layers"));
        }
        let mut of_module = vec![0; geometry.modules().len()];
        for (index, layer) in (0..u16::MAX).zip(&layers) {
            layer.modules.iter().for_each(|&module| of_module[module as usize] = index);
        }
        Ok(Self { of_module: constants.store(&of_module)?, layers: layers.into() })
    }
}

/// The seeding tables of each pass.
#[derive(Clone)]
pub(crate) struct PassTables<S: Real>(Arc<[SeedingTables<S>]>);

impl<S: Real> Constant for PassTables<S> {
    fn derive(constants: &mut Constants<'_>) -> Result<Self, Error> {
        let (setup, bz) = (constants.setup, seeding_field(constants.setup)?);
        let sides = constants.get::<SpacepointGeometry<S>>()?.host_sides;
        let geometry = SeedingGeometry::new(
            setup,
            &constants.get::<SeedingLayers>()?.layers,
            &sides,
            constants.get::<Propagation<S>>()?.max_displacement,
            bz,
        );
        geometry
            .tables(&setup.config.passes, &mut constants.image)
            .map(|tables| Self(tables.into()))
    }
}

impl<S: Real> Data<S> for Spacepoints<S> {
    const NAME: &'static str = "spacepoints";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let (len, is_wanted) =
            (placer.capacity(&MEASUREMENTS), placer.setup().options.until == Until::Spacepoints);
        Self {
            points: placer.output(is_wanted, Rows::Counted(Counter::Measurements), len),
            attributes: placer.array(len),
            is_taken: placer.array(len),
            hard_tracks: HardTracks(placer.array(placer.events() * PHI_BINS as usize)),
        }
    }
}

impl<S: Real> Data<S> for Seeds {
    const NAME: &'static str = "seeds";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let offsets: PassOffsets = placer.get();
        let rows = |pass: u32| Rows::Between {
            offsets: offsets.values,
            first: (pass * offsets.stride) as usize,
        };
        let is_wanted = placer.setup().options.until == Until::Seeds;
        let seeds = placer.output(is_wanted, rows(0), candidate_capacity(placer));
        (1..offsets.passes()).for_each(|pass| placer.more_rows(rows(pass)));
        Self { seeds, offsets }
    }
}

/// The number of seeds in the latest pass.
#[derive(Clone, Copy)]
pub(crate) struct SeedCount(pub DeviceCount);

impl<S: Real> Data<S> for SeedCount {
    const NAME: &'static str = "seed count";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        Self(placer.count())
    }
}

/// The spacepoint grid of one pass, and scratch for choosing the best triplet of each middle point.
#[derive(Clone, Copy)]
pub(crate) struct PassGrid<S: Real> {
    grid: SpacepointGrid<S>,
    /// For each measurement, its bin (or `NONE`) and its index within that bin.
    bin_slots: View<[u32; 2]>,
    selection: SeedSelection,
}

impl<S: Real> Data<S> for PassGrid<S> {
    const NAME: &'static str = "binned points";
    const IS_REMADE: bool = true;

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let (n, batch) = (placer.capacity(&MEASUREMENTS), placer.get::<Batch>());
        let bins_per_event = placer
            .constant::<PassTables<S>>()
            .0
            .iter()
            .map(|tables| tables.bins_per_event)
            .max()
            .unwrap_or(0);
        let (measurements, total) =
            (placer.get::<ModuleOffsets>().0.total, placer.get::<SeedCount>().0);
        Self {
            grid: SpacepointGrid {
                offsets: placer.offsets(
                    Region::Device,
                    batch.events,
                    placer.room.events * bins_per_event as usize,
                ),
                points: placer.array(n),
                batch,
                uses_cluster_length: 0,
                max_points: placer.setup().config.seeding.max_points,
            },
            bin_slots: placer.array(n),
            selection: SeedSelection {
                cost_and_bottom: placer.array(n),
                top: placer.array(n),
                claims: placer.array(n),
                ranks: Offsets { total, ..placer.offsets(Region::Device, measurements, n) },
                max_triplets: placer.setup().config.seeding.max_triplets,
            },
        }
    }
}

impl<S: Real> PassGrid<S> {
    /// Returns the grid as `pass` uses it: with its number of bins, and its `use_cluster_length` setting.
    fn grid_of(&self, tables: &SeedingTables<S>, pass: &Pass) -> SpacepointGrid<S> {
        let mut grid = self.grid;
        grid.offsets.len = grid.batch.events.times(tables.bins_per_event);
        grid.uses_cluster_length = pass.use_cluster_length.into();
        grid
    }
}

/// The lists of doublets and triplets, which all passes reuse.
#[derive(Clone, Copy)]
pub(crate) struct Combinations<S: Real> {
    doublets: View<Doublet>,
    unfiltered: View<UnfilteredTriplet>,
    triplets: View<Triplet<S>>,
    /// For each pass, the counters of the three lists.
    counts: [[View<u64>; 3]; MAX_PASSES],
}

impl<S: Real> Data<S> for Combinations<S> {
    const NAME: &'static str = "doublets and triplets";
    const IS_REMADE: bool = true;

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let passes = placer.setup().config.passes.len();
        Self {
            doublets: placer.array(placer.capacity(&DOUBLETS)),
            unfiltered: placer.array(placer.capacity(&UNFILTERED)),
            triplets: placer.array(placer.capacity(&TRIPLETS)),
            counts: std::array::from_fn(|pass| {
                let demand = |buffer| {
                    if pass < passes { placer.demand(buffer).needed } else { View::default() }
                };
                [&DOUBLETS, &UNFILTERED, &TRIPLETS].map(demand)
            }),
        }
    }
}

/// The stage that makes a spacepoint of each measurement.
pub(crate) struct FormSpacepoints;

// SAFETY: an item writes only the spacepoint of its own measurement.
unsafe impl<S: Real> Stage<S> for FormSpacepoints {
    const NAME: &'static str = "spacepoints";
    type Inputs = (
        Const<Readout<S>>,
        Const<SeedingLayers>,
        Const<SpacepointGeometry<S>>,
        Const<PassTables<S>>,
        Batch,
        Measurements<S>,
    );
    type Outputs = (Spacepoints<S>,);

    fn launch<L: Scalar<Number = S>>(
        &self,
        inputs: Self::Inputs,
        outputs: Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let (
            Const(readout),
            Const(SeedingLayers { of_module: layer_of_module, .. }),
            Const(space),
            Const(PassTables(tables)),
            batch,
            measurements,
        ) = inputs;
        let (spacepoints,) = outputs;
        let (values, len) = (spacepoints.hard_tracks.0, batch.events.times(PHI_BINS));
        launcher.items(ClearCounts(Offsets { values, len, ..measurements.offsets }));
        launcher.items(MakeSpacepoints::<L> {
            length_slack: S::of(launcher.config().seeding.cluster_length_slack),
            angle_slack: S::of(launcher.config().seeding.cluster_angle_slack),
            slope_slack: S::of(launcher.config().seeding.cluster_slope_slack),
            surfaces: space.surfaces,
            beam_spot: space.beam_spot,
            readout,
            layer_of_module,
            measurements,
            spacepoints,
        });
        if !space.sides.is_empty() {
            let widest = |cut: fn(&SeedCuts<S>) -> S| {
                tables.iter().map(|tables| cut(&tables.cuts)).fold(S::ZERO, S::greater)
            };
            launcher.items(MakeStripSpacepoints {
                max_curvature: widest(|cuts| cuts.max_curvature),
                max_z0: widest(|cuts| cuts.max_z0),
                batch,
                strips: space.strips(measurements),
                spacepoints,
            });
        }
    }
}

/// The stage that sorts the unused spacepoints into the grid of the pass with this index.
pub(crate) struct BinSpacepoints(pub usize);

// SAFETY: atomic counts give each spacepoint a place of its own in its bin.
unsafe impl<S: Real> Stage<S> for BinSpacepoints {
    const NAME: &'static str = "binning";
    type Inputs = (Const<PassTables<S>>, Measurements<S>, Spacepoints<S>);
    type Outputs = (PassGrid<S>,);

    fn launch<L: Scalar<Number = S>>(
        &self,
        inputs: Self::Inputs,
        outputs: Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let (Const(PassTables(tables)), measurements, spacepoints) = inputs;
        let (pass_grid,) = outputs;
        let tables = tables[self.0];
        let grid = pass_grid.grid_of(&tables, &launcher.config().passes[self.0]);
        let PassGrid { bin_slots, selection, .. } = pass_grid;
        launcher.items(ClearCounts(grid.offsets));
        launcher.items(CountSpacepoints::<L> {
            tables,
            measurements,
            spacepoints,
            grid,
            bin_slots,
            selection,
        });
        launcher.scan(grid.offsets);
        launcher.items(FillBins { measurements, spacepoints, grid, bin_slots });
    }
}

/// The stage that finds the seeds of the pass with this index.
pub(crate) struct FindSeeds(pub usize);

// SAFETY: doublets and triplets are appended atomically, and the batch halts before a list that has overflowed is read.
unsafe impl<S: Real> Stage<S> for FindSeeds {
    const NAME: &'static str = "seeds";
    type Inputs = (Const<PassTables<S>>, Measurements<S>, PassGrid<S>);
    type Outputs = (Combinations<S>, Seeds, SeedCount);

    fn launch<L: Scalar<Number = S>>(
        &self,
        inputs: Self::Inputs,
        outputs: Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let (Const(PassTables(tables)), measurements, pass_grid) = inputs;
        let (combinations, seeds, _) = outputs;
        let (pass, selection) = (self.0, pass_grid.selection);
        let (tables, config) = (tables[pass], launcher.config());
        let grid = pass_grid.grid_of(&tables, &config.passes[pass]);
        let [doublets, unfiltered, triplets] = combinations.counts[pass];
        let unfiltered = AppendView { requested: unfiltered, items: combinations.unfiltered };
        let doublets = AppendView { requested: doublets, items: combinations.doublets };
        let triplets = AppendView { requested: triplets, items: combinations.triplets };
        let max_doublets = config.seeding.max_doublets;
        launcher.items(FindDoublets::<L> { tables, grid, doublets, selection, max_doublets });
        launcher.items(FindTriplets::<L> { tables, grid, doublets, unfiltered, selection });
        launcher.items(FilterTriplets::<L> { tables, grid, unfiltered, triplets });
        launcher.items(ConfirmTriplets::<L> { tables, grid, triplets, selection });
        launcher.items(SelectTriplets { grid, triplets, selection });
        launcher.items(KeepSeeds {
            max_shared: config.passes[pass].max_shared_points,
            batch: grid.batch,
            events: measurements.events,
            selection,
        });
        launcher.scan(selection.ranks);
        let modules = modules(launcher.setup());
        launcher.items(CollectSeeds { pass: pass as u32, modules, measurements, selection, seeds });
    }
}
