//! Where each array of a batch lies in its arena.
//!
//! First come the arrays that the host reads, then those that it writes, then those that stay on
//! the device. Of the last, the scratch of clustering, of track finding and of the fit share memory.

use algebra::Real;
use vecmem::{AppendView, Error, Layout, View};

use super::{Chain, Until};
use crate::ambiguity::{Entry, Survivor};
use crate::batch::{Batch, Cell, Cells, Counter};
use crate::clustering::{Measurements, Members, PARTITION_CELLS, Partitions, SCRATCH_ARRAYS};
use crate::finding::{Candidates, HitLists, Legs, Start};
use crate::fitting::{Ending, Halves, State, Step, Tracks};
use crate::given::{GivenPoint, List};
use crate::kernel::{Capacity, Count};
use crate::scan::{Offsets, TILE};
use crate::seeding::{Bins, Doublet, Election, Seeds, Spacepoints, Triplet};

/// How much an arena holds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Room {
    pub events: usize,
    pub runs: usize,
    pub cells: usize,
    /// Given measurements.
    pub points: usize,
    /// Given hit lists, and their hits.
    pub lists: [usize; 2],
    /// By [`Capacity`].
    pub capacities: [usize; Capacity::COUNT],
}

impl Room {
    fn of(&self, capacity: Capacity) -> usize {
        self.capacities[capacity as usize]
    }
}

#[derive(Debug)]
pub(super) struct ClusteringScratch {
    pub partitions: Partitions,
    pub cells_per_row: View<f32>,
    pub sorted: View<Cell>,
    pub labels: View<u32>,
    pub members: View<Members>,
}

#[derive(Debug)]
pub(super) struct SeedingScratch<S: Real> {
    pub bins: Bins<S>,
    pub places: View<[u32; 2]>,
    pub doublets: View<Doublet>,
    pub triplets: View<Triplet<S>>,
    /// Of those two, for each pass.
    pub counts: Vec<[View<u64>; 2]>,
    pub election: Election,
}

#[derive(Debug)]
pub(super) struct FindingScratch<S: Real> {
    pub starts: View<Start<S>>,
    pub order: View<u32>,
    pub saved: Legs<S>,
    pub outward: Legs<S>,
    pub inward: Legs<S>,
}

#[derive(Debug)]
pub(super) struct AmbiguityScratch {
    pub entries: View<Entry>,
    pub verdicts: View<u32>,
}

#[derive(Debug)]
pub(super) struct FitScratch<S: Real> {
    /// The tracks of each round, and of one more that is never run.
    pub rounds: Vec<AppendView<u32>>,
    pub steps: View<Step<S>>,
    pub halves: View<Halves<S>>,
    pub endings: View<Ending<S>>,
}

/// The views of one arena.
#[derive(Debug)]
pub(super) struct Plan<S: Real> {
    pub shortage: View<u64>,
    pub batch: Batch,
    pub cells: Cells,
    pub point_count: Count,
    pub points: View<GivenPoint<S>>,
    pub list_count: Count,
    pub lists: View<List>,
    pub list_hits: View<u32>,
    pub measurements: Measurements<S>,
    pub spacepoints: Spacepoints<S>,
    pub seeds: Seeds,
    pub candidates: Candidates<S>,
    pub survivors: View<Survivor>,
    /// Of the seeds of a pass; and then of the tracks.
    pub ways: View<u32>,
    pub tracks: Tracks<S>,
    pub states: View<State<S>>,
    pub clustering: ClusteringScratch,
    pub seeding: SeedingScratch<S>,
    pub finding: FindingScratch<S>,
    pub ambiguity: AmbiguityScratch,
    pub fit: FitScratch<S>,
    /// The host zeroes the bytes before this for each batch, apart from the counts that it gives.
    pub header_end: usize,
    pub output_end: usize,
    pub shared_end: usize,
    pub bytes: usize,
}

fn count(layout: &mut Layout) -> Result<Count, Error> {
    Ok(Count { word: layout.view(1)?, factor: 1 })
}

fn offsets(layout: &mut Layout, len: Count, capacity: usize) -> Result<Offsets, Error> {
    let tiles = capacity / TILE as usize + 1;
    Ok(Offsets {
        values: layout.view(capacity + 1)?,
        len,
        total: count(layout)?,
        tiles: layout.view(if tiles > 1 { tiles } else { 0 })?,
    })
}

/// Places an array now if the host is to read it.
fn early<T>(layout: &mut Layout, wanted: bool, len: usize) -> Result<Option<View<T>>, Error> {
    wanted.then(|| layout.view(len)).transpose()
}

/// Places an array that [`early`] left.
fn late<T>(layout: &mut Layout, placed: Option<View<T>>, len: usize) -> Result<View<T>, Error> {
    placed.map_or_else(|| layout.view(len), Ok)
}

impl<S: Real> Plan<S> {
    pub fn new(chain: &Chain<S>, room: &Room) -> Result<Self, Error> {
        let (layout, options, config) = (&mut Layout::new(), chain.options, &chain.config);
        let (measurement_room, seed_room) =
            (room.of(Capacity::Measurements), room.of(Capacity::Seeds));
        let (track_room, hit_room) = (room.of(Capacity::Tracks), room.of(Capacity::TrackHits));
        let (modules, state_room) =
            (chain.readout.modules(), if options.states { hit_room } else { 0 });

        let shortage = layout.view(Capacity::COUNT + 2)?;
        let (events, run_count, cell_count) = (count(layout)?, count(layout)?, count(layout)?);
        let (point_count, list_count) = (count(layout)?, count(layout)?);
        let batch = Batch {
            events,
            counters: layout.view(room.events * Counter::COUNT as usize)?,
            counts_work: options.counts_work.into(),
        };
        let seed_offsets = layout.view(config.passes.len() * (room.events + 1))?;
        let seeding_counts = config.passes.iter().map(|_| Ok([layout.view(1)?, layout.view(1)?]));
        let seeding_counts = seeding_counts.collect::<Result<_, Error>>()?;
        let round_counts: Vec<_> =
            (0..config.fit.max_outliers + 2).map(|_| layout.view(1)).collect::<Result<_, _>>()?;
        let (track_offsets, hit_offsets) =
            (offsets(layout, events, room.events)?, offsets(layout, events, room.events)?);
        let header_end = layout.bytes();

        let tracks = Tracks {
            track_offsets,
            hit_offsets,
            tracks: layout.view(track_room)?,
            hits: layout.view(hit_room)?,
        };
        let states = layout.view(state_room)?;
        let points = early(layout, options.measurements, measurement_room)?;
        let clusters = early(layout, options.measurements, measurement_room)?;
        let sizes = layout.view(if options.measurements { measurement_room } else { 0 })?;
        let positions = early(layout, options.until == Until::Spacepoints, measurement_room)?;
        let seeds = early(layout, options.until == Until::Seeds, seed_room)?;
        let output_end = layout.bytes();

        let given_points = layout.view(room.points)?;
        let (lists, list_hits) = (layout.view(room.lists[0])?, layout.view(room.lists[1])?);
        let cells = Cells {
            runs: layout.view(room.runs + 1)?,
            cells: layout.view(room.cells)?,
            cell_count,
            run_count,
        };
        let shared_end = layout.bytes();

        let measurements = Measurements {
            offsets: offsets(layout, events.times(modules), room.events * modules as usize)?,
            points: late(layout, points, measurement_room)?,
            clusters: late(layout, clusters, measurement_room)?,
            events: layout.view(measurement_room)?,
            sizes,
        };
        let clustering = layout.scoped(|layout| ClusteringScratch::new(layout, room, cells))?;

        let spacepoints = Spacepoints {
            points: late(layout, positions, measurement_room)?,
            tags: layout.view(measurement_room)?,
            bids: layout.view(measurement_room)?,
            owners: layout.view(measurement_room)?,
        };
        let seeds = Seeds {
            seeds: late(layout, seeds, seed_room)?,
            offsets: seed_offsets,
            stride: room.events as u32 + 1,
            events,
        };
        let candidates = Candidates {
            candidates: layout.view(seed_room)?,
            hits: hit_lists(layout, seed_room, config.finding.max_hits)?,
            ends: layout.view(seed_room)?,
        };
        let (survivors, ways) = (layout.view(track_room)?, layout.view(seed_room)?);

        let most_bins = chain.tables.iter().map(|tables| tables.bins).max().unwrap_or(0);
        let (seeding, finding) = layout.scoped(|layout| -> Result<_, Error> {
            let seeding =
                SeedingScratch::new(layout, room, most_bins, seeding_counts, &measurements, batch)?;
            Ok((seeding, FindingScratch::new(layout, seed_room, &candidates)?))
        })?;
        let ambiguity = layout.scoped(|layout| -> Result<_, Error> {
            Ok(AmbiguityScratch {
                entries: layout.view(seed_room)?,
                verdicts: layout.view(seed_room)?,
            })
        })?;
        let rounds = round_counts
            .into_iter()
            .map(|requested| Ok(AppendView { requested, items: layout.view(track_room)? }));
        let rounds = rounds.collect::<Result<_, Error>>()?;
        let fit = FitScratch {
            rounds,
            steps: layout.view(hit_room)?,
            halves: layout.view(state_room)?,
            endings: layout.view(track_room)?,
        };

        Ok(Self {
            shortage,
            batch,
            cells,
            point_count,
            points: given_points,
            list_count,
            lists,
            list_hits,
            measurements,
            spacepoints,
            seeds,
            candidates,
            survivors,
            ways,
            tracks,
            states,
            clustering,
            seeding,
            finding,
            ambiguity,
            fit,
            header_end,
            output_end,
            shared_end,
            bytes: layout.bytes(),
        })
    }
}

fn hit_lists(layout: &mut Layout, seeds: usize, stride: u32) -> Result<HitLists, Error> {
    Ok(HitLists { slots: layout.view(seeds * stride as usize)?, stride })
}

impl ClusteringScratch {
    fn new(layout: &mut Layout, room: &Room, cells: Cells) -> Result<Self, Error> {
        let partitions = Partitions {
            cells,
            first_runs: layout.view(room.cells.div_ceil(PARTITION_CELLS as usize) + 1)?,
            scratch: layout.view(room.cells * SCRATCH_ARRAYS as usize)?,
        };
        Ok(Self {
            partitions,
            cells_per_row: layout.view(room.runs)?,
            sorted: layout.view(room.cells)?,
            labels: layout.view(room.cells)?,
            members: layout.view(room.cells)?,
        })
    }
}

impl<S: Real> SeedingScratch<S> {
    fn new(
        layout: &mut Layout,
        room: &Room,
        bins: u32,
        counts: Vec<[View<u64>; 2]>,
        measurements: &Measurements<S>,
        batch: Batch,
    ) -> Result<Self, Error> {
        let (n, total) = (room.of(Capacity::Measurements), measurements.offsets.total);
        Ok(Self {
            bins: Bins {
                // Each pass sets its own length.
                offsets: offsets(layout, batch.events, room.events * bins as usize)?,
                points: layout.view(n)?,
                batch,
                uses_cluster_length: 0,
            },
            counts,
            places: layout.view(n)?,
            doublets: layout.view(room.of(Capacity::Doublets))?,
            triplets: layout.view(room.of(Capacity::Triplets))?,
            election: Election {
                cost_and_bottom: layout.view(n)?,
                top: layout.view(n)?,
                claims: layout.view(n)?,
                ranks: offsets(layout, total, n)?,
            },
        })
    }
}

impl<S: Real> FindingScratch<S> {
    fn new(layout: &mut Layout, seeds: usize, candidates: &Candidates<S>) -> Result<Self, Error> {
        let mut legs = |ends: Option<_>| -> Result<_, Error> {
            let hits = hit_lists(layout, seeds, candidates.hits.stride)?;
            Ok(Legs { tallies: layout.view(seeds)?, ends: late(layout, ends, seeds)?, hits })
        };
        let (saved, outward, inward) = (legs(None)?, legs(Some(candidates.ends))?, legs(None)?);
        Ok(Self { starts: layout.view(seeds)?, order: layout.view(seeds)?, saved, outward, inward })
    }
}
