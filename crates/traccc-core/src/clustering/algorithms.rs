//! The members of the clustering family. Each returns the array that has every cell's label, which is
//! the first cell of its cluster.

use simt::{Block, Words};

use super::family::Neighbours;
use super::label::{flatten, unite};

/// After so many rounds, one pass gives the same labels sooner.
const MAX_ROUNDS: u32 = 128;

/// The root of `i`, where no thread changes the links on the way.
#[inline(always)]
fn root(parents: impl Words, mut i: u32) -> u32 {
    while parents.get(i) != i {
        i = parents.get(i);
    }
    i
}

impl<W: Words> Neighbours<'_, W> {
    /// A phase that links each cell to its nearest earlier neighbour, or else to itself.
    #[inline(always)]
    fn link(&self, block: &impl Block, parents: W) {
        block.for_each(
            self.len(),
            #[inline(always)]
            |i| {
                let mut nearest = i;
                self.earlier(i, |j| {
                    nearest = j;
                    false
                });
                parents.set(i, nearest);
            },
        );
    }

    /// The lowest of `i` and the `labels` of its earlier neighbours.
    #[inline(always)]
    fn lowest_label(&self, labels: W, i: u32) -> u32 {
        let mut lowest = i;
        self.earlier(i, |j| {
            lowest = lowest.min(labels.get(j));
            true
        });
        lowest
    }

    /// Also returns the other array.
    #[inline(always)]
    pub fn forest(&self, block: &impl Block, parents: W, spare: W) -> (W, W) {
        self.link(block, parents);
        block.for_each(
            self.len(),
            #[inline(always)]
            |i| {
                let mut is_linked = true;
                self.earlier(i, |j| {
                    if !core::mem::take(&mut is_linked) {
                        unite(parents, i, j);
                    }
                    true
                });
            },
        );
        flatten(block, self.len(), parents, spare)
    }

    #[inline(always)]
    pub fn sparse_ccl(&self, block: &impl Block, parents: W) -> W {
        self.for_each_module(
            block,
            #[inline(always)]
            |start, end| {
                let mut window = start;
                for i in start..end {
                    let mut own = i;
                    parents.set(i, i);
                    while self.rows_between(window, i) > 1 {
                        window += 1;
                    }
                    for j in if self.counts(i) { window } else { i }..i {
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

    #[inline(always)]
    pub fn one_pass(&self, block: &impl Block, labels: W) -> W {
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

    /// Also returns the other array. A label moves a cell each round.
    #[inline(always)]
    pub fn in_rounds(&self, block: &impl Block, mut labels: W, mut next: W) -> (W, W) {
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
        (self.one_pass(block, labels), next)
    }

    #[inline(always)]
    pub fn fconn(&self, block: &impl Block, links: W, labels: W) -> W {
        self.link(block, links);
        block.for_each(self.len(), |i| labels.set(i, root(links, i)));
        labels
    }
}
