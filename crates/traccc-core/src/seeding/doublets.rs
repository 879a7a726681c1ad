//! Pairs of a middle and a top point.

use algebra::{Integer, Lanewise, Mask, Scalar, Wide};
use traccc_model::records::Counter;
use vecmem::AppendView;

use super::window::{Bundle, Span};
use super::{Bins, Cuts, Election, Link, Tables, Tag, for_each_viable};
use crate::kernel::{ItemKernel, Memory, in_use};

/// Doublets that a thread keeps before it writes them.
const HELD: usize = 6;

/// Two binned points.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(8))]
pub(crate) struct Doublet<I: Integer = u32> {
    pub middle: I,
    pub top: I,
}

algebra::pod!(Doublet<I: Integer> { middle, top });
algebra::wide!(Doublet<I: Integer> { middle, top });

/// Pairs each middle point with the points further out that a wanted track could reach.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FindDoublets<S: Scalar> {
    pub(crate) tables: Tables<S::Number>,
    pub(crate) bins: Bins<S::Number>,
    pub(crate) doublets: AppendView<Doublet>,
    pub(crate) election: Election,
    /// A middle point with more is given up: each would be a search for bottom points.
    pub(crate) max_doublets: u32,
}

impl<S: Scalar> ItemKernel for FindDoublets<S> {
    type Item = S::Integer;
    const NAME: &'static str = "find_doublets";
    const THREADS: u32 = 128;
    const GRAIN: u32 = 256;
    const SPREAD: u32 = 24;

    fn capacity(&self) -> u32 {
        self.bins.points.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.bins.offsets.total.get(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: S::Integer) {
        let lanes = in_use(item);
        let middle = item.confined(lanes);
        let tag: Tag<S> = self.bins.tag(memory.work, middle);
        // A few doublets share an atomic operation.
        let (mut tops, mut held) = ([S::Integer::from(0); HELD], S::Integer::from(0));
        let mut found = S::Integer::from(0);
        let tested = self.tops(
            memory,
            lanes,
            middle,
            &tag,
            #[inline(always)]
            |mut lanes, top| {
                found = found + S::Integer::count(lanes);
                lanes &= found.is_at_most(self.max_doublets);
                for i in 1..HELD {
                    let newer = tops[HELD - i - 1];
                    tops[HELD - i].set_if(lanes, newer);
                }
                tops[0].set_if(lanes, top);
                held = held + S::Integer::count(lanes);
                if held.equals(HELD as u32).any() {
                    self.append(memory, middle, tag.event(), &tops, held);
                    held = 0.into();
                }
            },
        );
        if !held.equals(0u32).all() {
            self.append(memory, middle, tag.event(), &tops, held);
        }
        let is_crowded = self.bins.is_cut_short(tested) | !found.is_at_most(self.max_doublets);
        self.election.give_up(memory.work, is_crowded, tag.measurement);
        self.bins.count(memory, lanes, tag.event(), tested);
    }
}

impl<S: Scalar> FindDoublets<S> {
    #[inline(always)]
    fn append(
        &self,
        memory: Memory<'_>,
        middle: S::Integer,
        event: S::Integer,
        tops: &[S::Integer; HELD],
        held: S::Integer,
    ) {
        let (lanes, mut count) = (!held.equals(0u32), 0);
        self.bins.batch.work(memory, lanes, event, Counter::Doublets, None, held);
        for lane in 0..S::LANES {
            count += held.lane(lane);
        }
        let Some(mut place) = self.doublets.reserve(memory.work, count) else { return };
        for i in 0..HELD {
            (!held.is_at_most(i as u32)).for_each(
                #[inline(always)]
                |lane| {
                    self.doublets.items.set(
                        memory.work,
                        place,
                        Doublet { middle, top: tops[i] }.lane(lane),
                    );
                    place += 1;
                },
            );
        }
    }

    /// The link of `attempt`, whether it rises, and the slopes that are left for it. A cluster's length
    /// does not tell the sign of the slope, so each link is tried with both.
    #[inline(always)]
    fn attempted(
        &self,
        memory: Memory<'_>,
        attempt: S::Integer,
        tag: &Tag<S>,
        from_beam: [S; 2],
    ) -> (Link<S>, S::Mask, S, S) {
        let link: Link<S> = self.tables.tops.items.gather(memory.constants, attempt >> 1);
        let rising = (attempt & 1).equals(0u32);
        let of_cluster = Lanewise::select(rising, tag.slopes, [-tag.slopes[1], -tag.slopes[0]]);
        let low = link.slopes[0].greater(from_beam[0]).greater(of_cluster[0]);
        let high = link.slopes[1].lesser(from_beam[1]).lesser(of_cluster[1]);
        (link, rising, low, high)
    }

    #[inline(always)]
    fn tops(
        &self,
        memory: Memory<'_>,
        lanes: S::Mask,
        middle: S::Integer,
        tag: &Tag<S>,
        mut found: impl FnMut(S::Mask, S::Integer),
    ) -> S::Integer {
        let (Memory { constants, work, .. }, Self { tables, bins, .. }) = (memory, self);
        let (point, cuts) = (bins.point::<S>(work, middle), Cuts::<S>::splat(tables.cuts));
        let (m, first_bin, mut tested) =
            (point.position, tag.event() * tables.bins, S::Integer::from(0));
        let region = tables.layer::<S>(constants, tag.layer()).region(tag.layer(), point.r, m.z);
        let [first, end] = tables.tops.gather_row(constants, region);
        if first.equals(end).all() {
            return tested;
        }

        let (phi, from_beam) =
            (m.phi(), [(m.z - cuts.max_z0) / point.r, (m.z + cuts.max_z0) / point.r]);
        for_each_viable(
            lanes,
            [first + first, end + end],
            #[inline(always)]
            |attempt| {
                let (.., low, high) = self.attempted(memory, attempt, tag, from_beam);
                low.is_at_most(high)
            },
            #[inline(always)]
            |lanes, attempt| {
                let (link, rising, low, high) = self.attempted(memory, attempt, tag, from_beam);
                let bundle = Bundle {
                    point,
                    phi,
                    slope: Span::between(low, high),
                    half_curvature: Span { middle: S::ZERO, half: cuts.max_curvature * S::HALF },
                    d0: Span { middle: S::ZERO, half: cuts.max_d0 },
                    coupling: S::ZERO,
                    blur: [S::ZERO; 2],
                };
                let layer = tables.layer(constants, link.layer);
                let Some((lanes, window)) = bundle.window(lanes, &layer, true) else { return };
                bins.search(
                    memory,
                    lanes,
                    first_bin,
                    (&layer, &window),
                    &mut tested,
                    #[inline(always)]
                    |mut lanes, top| {
                        let other = bins.point::<S>(work, top);
                        let (step, dr) = (other.position - m, other.r - point.r);
                        // The circle through both and the origin has curvature 2 (m × t)/(r_m r_t chord),
                        // and an impact parameter d changes that by 2 d/(r_m r_t).
                        let reach =
                            (cuts.max_curvature * S::HALF * point.r).mul_add(other.r, cuts.max_d0);
                        lanes &= cuts.min_step.is_at_most(dr)
                            & !(S::ZERO.is_at_most(step.z) ^ rising)
                            & (-window.slope.middle)
                                .mul_add(dr, step.z)
                                .abs()
                                .is_at_most(window.slope.half * dr)
                            & m.cross(step)
                                .z
                                .squared()
                                .is_at_most(reach.squared() * step.dot_xy(step));
                        if lanes.any() {
                            lanes &= bins.tag::<S>(work, top).admits(step.z, dr);
                        }
                        if lanes.any() {
                            found(lanes, top);
                        }
                    },
                );
            },
        );
        tested
    }
}
