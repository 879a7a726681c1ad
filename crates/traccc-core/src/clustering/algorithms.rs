//! The connected-component labelling algorithms that `clustering.algorithm` selects. Each returns
//! the array that holds every cell's label, which is the index of the first cell of its cluster.
//!
//! Cells are sorted by row and column, and an *earlier* neighbour is one that comes first in that
//! order. The *nearest* earlier neighbour is the last of them. A cell *links* to a parent cell, and
//! the *root* of the resulting tree links to itself. An *approximate* algorithm may split a
//! cluster, for example one shaped like a V.

use simt::{Block, Words};

use super::configurable::Neighbours;
use super::label::{flatten, unite};

/// The number of rounds after which the iterative algorithm finishes with one serial pass, which
/// gives the same labels sooner. It affects only speed.
const MAX_ROUNDS: u32 = 128;

/// Returns the root of cell `i`. No thread may change the links meanwhile.
#[inline(always)]
fn root(parents: impl Words, mut i: u32) -> u32 {
    while parents.get(i) != i {
        i = parents.get(i);
    }
    i
}

impl<W: Words> Neighbours<'_, W> {
    /// Links each cell to its nearest earlier neighbour, or else to itself. All threads of the
    /// block must call it.
    #[inline(always)]
    fn link(&self, block: &impl Block, parents: W) {
        block.for_each(
            self.len(),
            #[inline(always)]
            |i| {
                let mut nearest = i;
                self.for_each_earlier(i, |j| {
                    nearest = j;
                    false
                });
                parents.set(i, nearest);
            },
        );
    }

    /// Returns the lowest of `i` and the `labels` of its earlier neighbours.
    #[inline(always)]
    fn lowest_label(&self, labels: W, i: u32) -> u32 {
        let mut lowest = i;
        self.for_each_earlier(
            i,
            #[inline(always)]
            |j| {
                lowest = lowest.min(labels.get(j));
                true
            },
        );
        lowest
    }

    /// Labels exactly, with one thread for each cell. Each cell links to its nearest earlier
    /// neighbour, its other earlier neighbours' trees are united with its own, and then each cell
    /// is linked directly to its root. Returns the labels, and whichever of `parents` and `spare`
    /// does not hold them.
    #[inline(always)]
    pub fn forest(&self, block: &impl Block, parents: W, spare: W) -> (W, W) {
        self.link(block, parents);
        block.for_each(
            self.len(),
            #[inline(always)]
            |i| {
                // The first neighbour visited is the one that `link` has already joined.
                let mut is_linked = true;
                self.for_each_earlier(i, |j| {
                    if !core::mem::take(&mut is_linked) {
                        unite(parents, i, j);
                    }
                    true
                });
            },
        );
        flatten(block, self.len(), parents, spare)
    }

    /// Labels exactly, with one thread for each module, by SparseCCL (Hennequin, Couturier,
    /// Gligorov and Lacassagne, DASIP 2019).
    #[inline(always)]
    pub fn sparse_ccl(&self, block: &impl Block, parents: W) -> W {
        self.for_each_module(
            block,
            #[inline(always)]
            |start, end| {
                // `window` is the first cell that is at most one row before cell `i`.
                let mut window = start;
                for i in start..end {
                    let mut own = i;
                    parents.set(i, i);
                    while self.rows_between(window, i) > 1 {
                        window += 1;
                    }
                    for j in if self.is_kept(i) { window } else { i }..i {
                        if self.touch(j, i) {
                            let other = root(parents, j);
                            parents.set(own.max(other), own.min(other));
                            own = own.min(other);
                        }
                    }
                }
                for i in start..end {
                    parents.set(i, parents.get(parents.get(i)));
                }
            },
        );
        parents
    }

    /// Labels approximately, with one thread for each module. Each cell takes the lowest label of
    /// its earlier neighbours, and labels are never merged.
    #[inline(always)]
    pub fn hoshen_kopelman(&self, block: &impl Block, labels: W) -> W {
        self.for_each_module(
            block,
            #[inline(always)]
            |start, end| {
                for i in start..end {
                    labels.set(i, self.lowest_label(labels, i));
                }
            },
        );
        labels
    }

    /// Gives the labels of [`hoshen_kopelman`](Self::hoshen_kopelman) with one thread for each
    /// cell. A label spreads by one cell in each round. Returns the labels, and the other of the
    /// two arrays for use as scratch.
    #[inline(always)]
    pub fn iterative_hoshen_kopelman(
        &self,
        block: &impl Block,
        mut labels: W,
        mut next: W,
    ) -> (W, W) {
        block.for_each(self.len(), |i| labels.set(i, i));
        for _ in 0..MAX_ROUNDS {
            let changes = block.sum(
                self.len(),
                #[inline(always)]
                |i| {
                    let lowest = self.lowest_label(labels, i);
                    next.set(i, lowest);
                    u32::from(lowest != labels.get(i))
                },
            );
            (labels, next) = (next, labels);
            if changes == 0 {
                return (labels, next);
            }
        }
        (self.hoshen_kopelman(block, labels), next)
    }

    /// Labels approximately by the FCONN algorithm of `docs/clustering.md`, with one thread for
    /// each cell. The label is found by stepping from each cell to its nearest earlier neighbour,
    /// until a cell has no earlier neighbour.
    #[inline(always)]
    pub fn fconn(&self, block: &impl Block, links: W, labels: W) -> W {
        self.link(block, links);
        block.for_each(self.len(), |i| labels.set(i, root(links, i)));
        labels
    }
}
