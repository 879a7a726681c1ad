//! The stages that make spacepoints, sort them into bins, and find the seeds of one pass.
#![allow(unsafe_code)]

use std::sync::Arc;

use algebra::Vector3;
use algebra::{Real, Scalar};
use detray::geometry::{Frame, SurfacesView};
use detray::units::TESLA;
use traccc_model::config::MAX_PASSES;
use traccc_model::records::Counter;
use traccc_model::{Error, Given, Until};
use vecmem::{AppendView, View};

use super::geometry::SeedingGeometry;
use super::layers::{self, SeedingLayer};
use super::{
    CollectSeeds, ConfirmTriplets, CountSpacepoints, Doublet, FillBins, FilterTriplets,
    FindDoublets, FindTriplets, HardTracks, KeepSeeds, MakeSpacepoints, MakeStripSpacepoints,
    PHI_BINS, RemoveTaken, SeedCuts, SeedMarks, SeedSelection, SeedTiming, SeedingTables, Seeds,
    SelectTriplets, SpacepointGrid, Spacepoints, StereoSide, StripGeometry, TimeDoublets,
    TimeTriplets, Triplet, UnfilteredTriplet, stereo,
};
use crate::batch::Batch;
use crate::candidates::PassOffsets;
use crate::candidates::host::candidate_capacity;
use crate::clustering::Measurements;
use crate::clustering::host::MEASUREMENTS;
use crate::finder::{MIN_FIELD, is_field_off, unsuited};
use crate::input::host::modules;
use crate::kernel::DeviceCount;
use crate::propagation::Propagation;
use crate::readout::Readout;
use crate::runtime::{
    Const, Constant, Constants, Data, GrowingBuffer, Launcher, Placer, Region, Rows, Setup, Stage,
};
use crate::scan::{ClearCounts, Offsets};
use crate::timing::host::{MeasurementTimes, max_mass_of_pass};

const DOUBLETS: GrowingBuffer = GrowingBuffer { name: "doublets", per_cell: [0.7, 1.0] };
const UNFILTERED: GrowingBuffer =
    GrowingBuffer { name: "unfiltered triplets", per_cell: [0.1, 1.0] };
const TRIPLETS: GrowingBuffer = GrowingBuffer { name: "triplets", per_cell: [0.04, 0.6] };

/// The range of |B_z| at the beam spot, in tesla, in which a seed's curvature measures a momentum.
const FIELD_RANGE: std::ops::RangeInclusive<f64> = MIN_FIELD..=100.0;

/// Returns the B_z at the beam spot that seeding assumes, in GeV/(e mm). With the magnet off it is the weakest of
/// `FIELD_RANGE`, which leaves room for scattering. Fails if seeds are wanted in any other field outside that range.
fn seeding_field(setup: &Setup) -> Result<f64, Error> {
    let tesla = setup.field.at(setup.conditions.beam_spot)[2];
    let has_seeds =
        setup.options.until >= Until::Seeds && setup.options.given != Some(Given::Tracks);
    if FIELD_RANGE.contains(&tesla.abs()) {
        Ok(tesla * TESLA)
    } else if !has_seeds && tesla.abs() <= *FIELD_RANGE.end() {
        // No seed is made, and the fit takes a field of any direction, or none.
        Ok(TESLA)
    } else if is_field_off(setup) {
        Ok(MIN_FIELD * TESLA)
    } else {
        Err(Error::Field(
            "B_z at the beam spot must be between 0.01 and 100 T in magnitude, unless the field is off everywhere or \
             the detector is a row of planes",
        ))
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

impl<S: Real> PassTables<S> {
    /// Returns cuts whose limits on the curvature, the slope, d0 and z0 are the widest of any pass.
    pub(super) fn widest_cuts(&self) -> SeedCuts<S> {
        let widest = |cut: fn(&SeedCuts<S>) -> S| {
            self.0.iter().map(|tables| cut(&tables.cuts)).fold(S::ZERO, S::greater)
        };
        SeedCuts {
            max_curvature: widest(|cuts| cuts.max_curvature),
            max_slope: widest(|cuts| cuts.max_slope),
            max_d0: widest(|cuts| cuts.max_d0),
            max_z0: widest(|cuts| cuts.max_z0),
            ..self.0[0].cuts
        }
    }
}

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
        let tables = geometry.tables(&setup.config.passes, &mut constants.image)?;
        let modules = setup.detector.geometry().modules();
        if setup.options.until < Until::Seeds || setup.options.given.is_some() {
            Ok(Self(tables.into()))
        } else if modules.iter().all(|module| module.surface().mask.frame() == Frame::Line) {
            Err(unsuited("it has only wires, and seeds need pixels or stereo pairs of strips"))
        } else if tables[0].bins_per_event == 0 {
            Err(unsuited(
                "it is no row of planes outside a field, and no track from the beam line in the acceptance crosses three \
                 of its layers of pixels or stereo pairs",
            ))
        } else {
            Ok(Self(tables.into()))
        }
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
        (1..placer.setup().config.passes.len() as u32)
            .for_each(|pass| placer.more_rows(rows(pass)));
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

/// The grid of spacepoints, which all passes share.
#[derive(Clone, Copy)]
pub(crate) struct BinnedPoints<S: Real> {
    grid: SpacepointGrid<S>,
    /// For each measurement, its bin (or `NONE`) and its index within that bin.
    bin_slots: View<[u32; 2]>,
    marks: SeedMarks,
}

impl<S: Real> Data<S> for BinnedPoints<S> {
    const NAME: &'static str = "binned points";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let (n, batch) = (placer.capacity(&MEASUREMENTS), placer.get::<Batch>());
        let bins_per_event = placer.constant::<PassTables<S>>().0[0].bins_per_event;
        let (words, len) = (n.div_ceil(u32::BITS as usize), placer.count());
        Self {
            grid: SpacepointGrid {
                offsets: placer.offsets(
                    Region::Device,
                    batch.events.times(bins_per_event),
                    placer.room.events * bins_per_event as usize,
                ),
                points: placer.array(n),
                batch,
                uses_cluster_length: 0,
                max_points: placer.setup().config.seeding.max_points,
            },
            bin_slots: placer.array(n),
            marks: SeedMarks {
                bits: placer.array(words + 1),
                ranks: Offsets {
                    total: placer.get::<SeedCount>().0,
                    ..placer.offsets(Region::Device, len, words)
                },
            },
        }
    }
}

/// The lists of doublets and triplets, and the state of choosing among them, which all passes reuse.
#[derive(Clone, Copy)]
pub(crate) struct Combinations<S: Real> {
    doublets: View<Doublet>,
    unfiltered: View<UnfilteredTriplet>,
    triplets: View<Triplet<S>>,
    selection: SeedSelection,
    /// For each pass, the counters of the three lists.
    counts: [[View<u64>; 3]; MAX_PASSES],
    /// The doublets and the triplets that are in time. They are empty if the detector measures no time.
    timed_doublets: View<Doublet>,
    timed_triplets: View<Triplet<S>>,
    /// For each pass, the counters of those two lists.
    timed_counts: [[View<u64>; 2]; MAX_PASSES],
}

impl<S: Real> Data<S> for Combinations<S> {
    const NAME: &'static str = "doublets and triplets";
    const IS_REMADE: bool = true;

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let (passes, points) = (placer.setup().config.passes.len(), placer.capacity(&MEASUREMENTS));
        let has_time = usize::from(placer.setup().detector.has_time());
        Self {
            selection: SeedSelection {
                cost_and_bottom: placer.array(points),
                top: placer.array(points),
                claims: placer.array(points),
                unfiltered: placer.array(points),
                triplets: placer.array(points),
                max_triplets: placer.setup().config.seeding.max_triplets,
            },
            doublets: placer.array(placer.capacity(&DOUBLETS)),
            unfiltered: placer.array(placer.capacity(&UNFILTERED)),
            triplets: placer.array(placer.capacity(&TRIPLETS)),
            counts: std::array::from_fn(|pass| {
                let demand = |buffer| {
                    if pass < passes { placer.demand(buffer).needed } else { View::default() }
                };
                [&DOUBLETS, &UNFILTERED, &TRIPLETS].map(demand)
            }),
            timed_doublets: placer.array(has_time * placer.capacity(&DOUBLETS)),
            timed_triplets: placer.array(has_time * placer.capacity(&TRIPLETS)),
            timed_counts: std::array::from_fn(|pass| {
                [(); 2].map(|()| placer.zeroed(has_time * usize::from(pass < passes)))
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
            Const(passes),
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
            let SeedCuts { max_curvature, max_z0, .. } = passes.widest_cuts();
            launcher.items(MakeStripSpacepoints {
                max_curvature,
                max_z0,
                batch,
                strips: space.strips(measurements),
                spacepoints,
            });
        }
    }
}

/// The stage that sorts the spacepoints into the grid.
pub(crate) struct BinSpacepoints;

// SAFETY: atomic counts give each spacepoint a place of its own in its bin.
unsafe impl<S: Real> Stage<S> for BinSpacepoints {
    const NAME: &'static str = "binning";
    type Inputs = (Const<PassTables<S>>, Measurements<S>, Spacepoints<S>);
    type Outputs = (BinnedPoints<S>,);

    fn launch<L: Scalar<Number = S>>(
        &self,
        inputs: Self::Inputs,
        outputs: Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let (Const(passes), measurements, spacepoints) = inputs;
        let (BinnedPoints { grid, bin_slots, marks },) = outputs;
        let tables = SeedingTables { cuts: passes.widest_cuts(), ..passes.0[0] };
        launcher.items(ClearCounts(grid.offsets));
        launcher.items(CountSpacepoints::<L> {
            tables,
            measurements,
            spacepoints,
            grid,
            bin_slots,
        });
        launcher.scan(grid.offsets);
        launcher.items(FillBins { measurements, spacepoints, grid, bin_slots, marks });
    }
}

/// The stage that removes from the grid the spacepoints that track candidates have taken.
pub(crate) struct UpdateGrid;

// SAFETY: an item changes only its own spacepoint.
unsafe impl<S: Real> Stage<S> for UpdateGrid {
    const NAME: &'static str = "binning";
    type Inputs = (Measurements<S>, Spacepoints<S>, BinnedPoints<S>);
    type Outputs = (BinnedPoints<S>,);

    fn launch<L: Scalar<Number = S>>(
        &self,
        (measurements, spacepoints, _): Self::Inputs,
        (BinnedPoints { grid, bin_slots, marks },): Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        launcher.items(RemoveTaken(FillBins { measurements, spacepoints, grid, bin_slots, marks }));
    }
}

/// The stage that finds the seeds of the pass with this index.
pub(crate) struct FindSeeds(pub usize);

// SAFETY: doublets and triplets are appended atomically, and the batch halts before a list that has overflowed is read.
unsafe impl<S: Real> Stage<S> for FindSeeds {
    const NAME: &'static str = "seeds";
    type Inputs = (
        Const<PassTables<S>>,
        Measurements<S>,
        Spacepoints<S>,
        BinnedPoints<S>,
        Option<MeasurementTimes<S>>,
    );
    type Outputs = (Combinations<S>, Seeds, SeedCount);

    fn launch<L: Scalar<Number = S>>(
        &self,
        inputs: Self::Inputs,
        outputs: Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let (
            Const(PassTables(tables)),
            measurements,
            Spacepoints { hard_tracks, .. },
            binned,
            times,
        ) = inputs;
        let (combinations, seeds, _) = outputs;
        let (pass, selection) = (self.0, combinations.selection);
        let (tables, config) = (tables[pass], launcher.config());
        let uses_cluster_length = config.passes[pass].use_cluster_length.into();
        let (grid, marks) = (SpacepointGrid { uses_cluster_length, ..binned.grid }, binned.marks);
        let [doublets, unfiltered, triplets] = combinations.counts[pass];
        let unfiltered = AppendView { requested: unfiltered, items: combinations.unfiltered };
        let mut doublets = AppendView { requested: doublets, items: combinations.doublets };
        let mut triplets = AppendView { requested: triplets, items: combinations.triplets };
        let max_doublets = config.seeding.max_doublets;
        launcher.items(FindDoublets::<L> {
            tables,
            grid,
            doublets,
            selection,
            hard_tracks,
            max_doublets,
        });
        let Combinations { timed_doublets, timed_triplets, timed_counts, .. } = combinations;
        let timing = times.map(|MeasurementTimes(times)| {
            let bz = seeding_field(launcher.setup()).unwrap_or(TESLA).abs();
            SeedTiming {
                max_mass: S::of(max_mass_of_pass(config, pass) / bz),
                max_chi2: S::of(config.timing.max_seed_chi2),
                max_d0: tables.cuts.max_d0,
                grid,
                times,
            }
        });
        if let Some(timing) = timing {
            let kept = AppendView { requested: timed_counts[pass][0], items: timed_doublets };
            launcher.items(TimeDoublets::<L> {
                timing,
                all: std::mem::replace(&mut doublets, kept),
                kept,
            });
        }
        launcher.items(FindTriplets::<L> { tables, grid, doublets, unfiltered, selection });
        launcher.items(FilterTriplets::<L> { tables, grid, unfiltered, triplets, selection });
        if let Some(timing) = timing {
            let kept = AppendView { requested: timed_counts[pass][1], items: timed_triplets };
            launcher.items(TimeTriplets::<L> {
                timing,
                all: std::mem::replace(&mut triplets, kept),
                kept,
            });
        }
        launcher.items(ConfirmTriplets::<L> { tables, grid, triplets, selection });
        let chosen = SelectTriplets { grid, triplets, selection };
        launcher.items(chosen);
        launcher.items(KeepSeeds {
            max_shared: config.passes[pass].max_shared_points,
            chosen,
            marks,
        });
        launcher.scan(marks.ranks);
        let modules = modules(launcher.setup());
        launcher.items(CollectSeeds {
            pass: pass as u32,
            modules,
            measurements,
            chosen,
            marks,
            seeds,
        });
    }
}
