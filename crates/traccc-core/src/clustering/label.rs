//! Labels the 8-connected components of sorted cells exactly, with one thread for each cell.
//!
//! Cells are sorted by row and column, so the *earlier* neighbours of a cell are the three in the
//! row above and the one to its left. A *repeat* is a further cell with the same module and
//! channels. A *run* is the cells of one module in one event, and a *partition* is the runs that
//! one block labels.

use core::marker::PhantomData;
use traccc_model::records::{Cell, NONE, unpack};

use algebra::{Integer, Mask};
use simt::{Block, Words};
use vecmem::View;

use super::partition::{Partition, SHARED_CELLS, read, write};
use super::{Partitions, SCRATCH_ARRAYS, Seams};
use crate::kernel::{BlockKernel, Memory};
use crate::scan::{Offsets, partition_point};

/// The number of parent links that a cell follows in one round of [`flatten`]. The depth of the
/// trees falls by this factor each round. It affects only speed.
const HOPS: u32 = 8;

/// The range of sorted cells that holds a cluster. Its cells are those among `first..=last` whose
/// label is `first`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct ClusterRange<I: Integer = u32> {
    pub first: I,
    pub last: I,
    /// The cluster's `event * modules + module`.
    pub slot: I,
}

algebra::pod!(ClusterRange<I: Integer> { first, last, slot });
algebra::wide!(ClusterRange<I: Integer> { first, last, slot });

/// The arrays that both labelling kernels read and write.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Labelling {
    pub partitions: Partitions,
    pub sorted: View<Cell>,
    pub labels: View<u32>,
    /// The range of each cluster. Cluster `k` of a partition is at the index `first_cell + k`.
    pub ranges: View<ClusterRange>,
    /// Receives the number of clusters in each slot, `event * modules + module`.
    pub counts: Offsets,
    pub seams: Seams,
    /// The number of threads in a block.
    pub threads: u32,
}

/// Labels each cell with the first cell of its cluster, and counts each module's clusters.
///
/// This is a union-find. Each cell first takes one earlier neighbour as its parent, which builds
/// trees without any two threads writing the same word. Only a cell that touches two trees then
/// needs a union. A union keeps the root with the lower index, so the result does not depend on the
/// order in which threads run.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct LabelClusters<I> {
    pub(crate) labelling: Labelling,
    pub(crate) lanes: PhantomData<I>,
}

impl<I: Integer> BlockKernel for LabelClusters<I> {
    type Item = I;
    const NAME: &'static str = "label_clusters";
    const SHARED_WORDS: u32 = SCRATCH_ARRAYS * SHARED_CELLS;

    fn threads(&self) -> u32 {
        self.labelling.threads
    }

    fn capacity(&self) -> u32 {
        self.labelling.partitions.capacity()
    }

    #[inline(always)]
    fn blocks(&self, memory: Memory<'_>) -> u32 {
        self.labelling.partitions.count(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, block: &impl Block, index: u32) {
        let partition = self.labelling.partitions.get(memory, index);
        if partition.fits_shared_memory::<I>() {
            self.label::<I, false, _>(memory, block, &partition, block.shared());
        } else {
            self.label::<u32, true, _>(
                memory,
                block,
                &partition,
                self.labelling.partitions.scratch(memory, &partition),
            );
        }
    }
}

impl<I> LabelClusters<I> {
    /// Labels one partition, using the SIMD type `L`. `IS_LARGE` says that the partition does not
    /// fit in shared memory, so that `scratch` is in the arena.
    #[inline(always)]
    fn label<L: Integer, const IS_LARGE: bool, B: Block>(
        &self,
        memory: Memory<'_>,
        block: &B,
        partition: &Partition,
        scratch: impl Words,
    ) {
        let (work, first, n) = (memory.work, partition.first_cell, partition.len);
        // `spare` holds the first cell of each cell's module, and later the second neighbour that
        // each cell must be united with.
        let [runs, channels, parents, spare] = partition.arrays::<L, _>(scratch);
        let (lanes, stride) = (L::Mask::LANES as u32, partition.stride::<L>());

        self.labelling.partitions.for_each_cell(
            memory,
            block,
            partition,
            #[inline(always)]
            |i, run, [start, _]| {
                channels.set(i, self.labelling.sorted.get(work, first + i).channels);
                runs.set(i, run);
                spare.set(i, start);
            },
        );
        block.for_each(
            n.div_ceil(lanes),
            #[inline(always)]
            |group| {
                if IS_LARGE {
                    let [parent, other] =
                        bisect_earlier_neighbours(channels, group, spare.get(group));
                    parents.set(group, parent);
                    return spare.set(group, other);
                }
                let (first, i) = (group * lanes, L::lane_numbers() + group * lanes);
                let starts = L::select(i.is_below(n), read(spare, first), i);
                // Lanes that reach the start of `channels` read on into the array before it, and
                // are masked.
                let [parent, other] = earlier_neighbours(scratch, stride + first, i, starts);
                write(parents, first, parent);
                write(spare, first, other);
            },
        );
        block.for_each(n, |i| {
            if spare.get(i) != NONE {
                unite(parents, i, spare.get(i));
            }
        });
        self.labelling.join_across_seams(
            memory,
            block,
            partition,
            channels,
            parents,
            #[inline(always)]
            |_, _, _| true,
        );
        let (parents, spare) = flatten(block, n, parents, spare);

        self.labelling.finish::<false, _, _>(
            memory,
            block,
            partition,
            [runs, parents, spare, channels],
        );
    }
}

impl Labelling {
    /// Unites the trees of cells that are neighbours across φ = ±π, on a module whose cells go all
    /// the way round. `touch` says whether to unite a pair, given the indices of both cells and
    /// whether they share only a corner.
    #[inline(always)]
    pub(super) fn join_across_seams<W: Words>(
        &self,
        memory: Memory<'_>,
        block: &impl Block,
        partition: &Partition,
        channels: W,
        parents: W,
        touch: impl Fn(u32, u32, bool) -> bool,
    ) {
        if self.seams.0.is_empty() {
            return;
        }
        self.partitions.for_each_cell(
            memory,
            block,
            partition,
            #[inline(always)]
            |i, run, cells| {
                let slot = self.partitions.cells.runs.get(memory.work, run).slot;
                self.seams.for_each_neighbour(
                    memory.constants,
                    slot,
                    channels,
                    cells,
                    i,
                    #[inline(always)]
                    |j, is_diagonal| {
                        if touch(i, j, is_diagonal) {
                            unite(parents, i, j);
                        }
                    },
                );
            },
        );
    }

    /// Stores the labels, and lists and counts the clusters.
    ///
    /// `runs` has each cell's run, and `parents` its root. If `MAY_DROP`, the root may be `NONE`,
    /// for a cell in no cluster. `last` and `ranks` are scratch.
    #[inline(always)]
    pub(super) fn finish<const MAY_DROP: bool, B: Block, W: Words>(
        &self,
        memory: Memory<'_>,
        block: &B,
        partition: &Partition,
        [runs, parents, last, ranks]: [W; 4],
    ) {
        let (work, first, n) = (memory.work, partition.first_cell, partition.len);
        // `last` receives the bitwise complement of the index of each root's last cell, because
        // scratch words have an atomic minimum but no atomic maximum.
        block.for_each(
            n,
            #[inline(always)]
            |i| last.set(i, NONE),
        );
        block.for_each(
            n,
            #[inline(always)]
            |i| {
                if MAY_DROP && parents.get(i) == NONE {
                    return self.labels.set(work, first + i, NONE);
                }
                self.labels.set(work, first + i, first + parents.get(i));
                if B::IS_SERIAL || i + 1 == n || parents.get(i + 1) != parents.get(i) {
                    last.fetch_min(parents.get(i), !i);
                }
            },
        );
        let clusters = block.scan(
            n,
            #[inline(always)]
            |i| u32::from(parents.get(i) == i),
            #[inline(always)]
            |i, rank, is_root| {
                ranks.set(i, rank);
                if is_root == 1 {
                    let slot = self.partitions.cells.runs.get(work, runs.get(i)).slot;
                    let range = ClusterRange { first: first + i, last: first + !last.get(i), slot };
                    self.ranges.set(work, first + rank, range);
                }
            },
        );
        block.for_each(
            partition.end_run - partition.first_run,
            #[inline(always)]
            |i| {
                let run = self.partitions.cells.runs.get(work, partition.first_run + i);
                let end = self.partitions.start(memory, partition.first_run + i + 1) - first;
                let after = if end == n { clusters } else { ranks.get(end) };
                self.counts.values.set(work, run.slot, after - ranks.get(run.start - first));
            },
        );
    }
}

/// Returns up to two neighbours among the cells `start..i` that cell `i` must be joined to. The
/// first becomes its parent, and is `i` itself if it has no earlier neighbour. The second is `NONE`
/// unless a neighbour may be in a different tree from the first.
///
/// The SIMD lanes hold consecutive cells, and word `own` of `channels` holds the packed channels of
/// the cell in lane 0.
#[inline(always)]
fn earlier_neighbours<I: Integer>(channels: impl Words, mut own: u32, i: I, start: I) -> [I; 2] {
    let [column, row] = unpack(read::<I>(channels, own));
    let (mut left, mut right, mut j) = (I::from(NONE), I::from(NONE), i);
    let mut seeking = start.is_below(j);
    while seeking.any() {
        (j, own) = (j - 1, own - 1);
        let [other_column, other_row] = unpack(read::<I>(channels, own));
        seeking &= !((other_row + 1).is_below(row)
            | (other_row.is_below(row) & (other_column + 1).is_below(column)));
        // A repeat of this cell, or the cell above it, already touches every other earlier
        // neighbour.
        let is_same_column = seeking & other_column.equals(column);
        left.set_if(is_same_column | (seeking & (other_column + 1).equals(column)), j);
        right.set_if(seeking & other_column.equals(column + 1), j);
        right.set_if(is_same_column, NONE.into());
        seeking &= !is_same_column & start.is_below(j);
    }
    algebra::Lanewise::select(left.equals(NONE), [right.lesser(i), left], [left, right])
}

/// Returns neighbours as [`earlier_neighbours`] does, for one cell. It finds the row above by
/// bisection, so the work does not grow with the length of a row.
#[inline(always)]
fn bisect_earlier_neighbours(channels: impl Words, i: u32, start: u32) -> [u32; 2] {
    let own = channels.get(i);
    let [column, row] = unpack(own);
    let holds = |j: u32, wanted: u32| (start..i).contains(&j) && channels.get(j) == wanted;
    let previous = i.wrapping_sub(1);
    if holds(previous, own) {
        return [previous, NONE];
    }
    let mut left = if column > 0 && holds(previous, own - 1) { previous } else { NONE };
    let mut right = NONE;
    if row > 0 {
        // Channels are packed as `row << 16 | column`.
        let above = own - (1 << 16);
        let j = start
            + partition_point(
                i - start,
                #[inline(always)]
                |j| channels.get(start + j) < above,
            );
        if holds(j, above) {
            return [j, NONE];
        }
        if column > 0 && holds(j.wrapping_sub(1), above - 1) {
            left = j - 1;
        }
        if column < 0xffff && holds(j, above + 1) {
            right = j;
        }
    }
    if left == NONE { [right.min(i), NONE] } else { [left, right] }
}

/// Links each of `n` cells directly to its root. Returns whichever of `parents` and `spare` holds
/// those links, and then the other for use as scratch.
#[inline(always)]
pub(super) fn flatten<B: Block, W: Words>(
    block: &B,
    n: u32,
    mut parents: W,
    mut spare: W,
) -> (W, W) {
    if B::IS_SERIAL {
        // A parent precedes its children, so it already points to its root.
        block.for_each(
            n,
            #[inline(always)]
            |i| parents.set(i, parents.get(parents.get(i))),
        );
        return (parents, spare);
    }
    loop {
        let unfinished = block.sum(
            n,
            #[inline(always)]
            |i| {
                let (mut root, mut hops) = (parents.get(i), 1);
                while hops < HOPS && parents.get(root) != root {
                    (root, hops) = (parents.get(root), hops + 1);
                }
                spare.set(i, root);
                u32::from(hops == HOPS)
            },
        );
        (parents, spare) = (spare, parents);
        if unfinished == 0 {
            return (parents, spare);
        }
    }
}

/// Joins the trees of `a` and `b` while other threads do the same. Every link leads to a lower
/// index, so each iteration lowers `a + b`, and the loop ends.
#[inline(always)]
pub(super) fn unite(parents: impl Words, mut a: u32, mut b: u32) {
    while a != b {
        let (high, low) = (a.max(b), a.min(b));
        let before = parents.fetch_min(high, low);
        if before == high {
            break;
        }
        // `high` already had the parent `before`. It now links to the lower of `before` and `low`,
        // and the trees of those two cells remain to be joined.
        (a, b) = (before, low);
    }
}
