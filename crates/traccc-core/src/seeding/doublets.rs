//! Pairs of a middle and a top point.

use algebra::Real;
use bytemuck::AnyBitPattern;
use vecmem::AppendView;

use super::window::{Bundle, Span};
use super::{Bins, Tables, for_each_viable};
use crate::batch::Counter;
use crate::kernel::{ItemKernel, Memory};

/// Doublets that a thread keeps before it writes them.
const HELD: usize = 6;

/// Two binned points.
#[derive(Clone, Copy, Debug, AnyBitPattern)]
#[repr(C, align(8))]
pub(crate) struct Doublet {
    pub middle: u32,
    pub top: u32,
}

/// Pairs each middle point with the points further out that a wanted track could reach.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FindDoublets<S: Real> {
    pub(crate) tables: Tables<S>,
    pub(crate) bins: Bins<S>,
    pub(crate) doublets: AppendView<Doublet>,
}

impl<S: Real> ItemKernel for FindDoublets<S> {
    const NAME: &'static str = "find_doublets";
    const THREADS: u32 = 128;
    const GRAIN: u32 = 512;
    const SPREAD: u32 = 24;

    fn capacity(&self) -> u32 {
        self.bins.points.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.bins.offsets.total.get(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, middle: u32) {
        // A few doublets share an atomic operation.
        let (mut tops, mut held) = ([0; HELD], 0);
        let tested = self.tops(
            memory,
            middle,
            #[inline(always)]
            |top| {
                for i in 1..HELD {
                    tops[HELD - i] = tops[HELD - i - 1];
                }
                (tops[0], held) = (top, held + 1);
                if held == HELD {
                    self.append(memory, middle, tops, core::mem::take(&mut held));
                }
            },
        );
        if held > 0 {
            self.append(memory, middle, tops, held);
        }
        self.bins.count(memory, middle, tested);
    }
}

impl<S: Real> FindDoublets<S> {
    #[inline(always)]
    fn append(&self, memory: Memory<'_>, middle: u32, tops: [u32; HELD], count: usize) {
        self.bins.batch.work(
            memory,
            self.bins.event(memory.work, middle),
            Counter::Doublets,
            None,
            count as u32,
        );
        if let Some(first) = self.doublets.reserve(memory.work, count as u32) {
            for i in 0..HELD {
                if i < count {
                    self.doublets.items.set(
                        memory.work,
                        first + i as u32,
                        Doublet { middle, top: tops[i] },
                    );
                }
            }
        }
    }

    #[inline(always)]
    fn tops(&self, memory: Memory<'_>, middle: u32, mut found: impl FnMut(u32)) -> u32 {
        let (Memory { constants, work, .. }, Self { tables, bins, .. }) = (memory, self);
        let (point, tag, cuts) = (bins.point(work, middle), bins.tag(work, middle), &tables.cuts);
        let (m, first_bin) = (point.position, bins.event(work, middle) * tables.bins);
        let from_beam = [(m.z - cuts.max_z0) / point.r, (m.z + cuts.max_z0) / point.r];
        let links = tables.tops.row(constants, tables.region(constants, tag.layer(), point.r, m.z));

        let mut tested = 0;
        let phi = m.phi();
        // A cluster's length does not tell the sign of the slope, so each link is tried with both.
        let slopes = |attempt: u32| {
            let (link, rising) =
                (tables.tops.items.get(constants, attempt / 2), attempt.is_multiple_of(2));
            let of_cluster = if rising { tag.slopes } else { [-tag.slopes[1], -tag.slopes[0]] };
            let low = link.slopes[0].greater(from_beam[0]).greater(of_cluster[0]);
            let high = link.slopes[1].lesser(from_beam[1]).lesser(of_cluster[1]);
            (link, rising, low, high)
        };
        let is_viable = |attempt| {
            let (.., low, high) = slopes(attempt);
            low <= high
        };
        for_each_viable(
            2 * links.start..2 * links.end,
            is_viable,
            #[inline(always)]
            |attempt| {
                let (link, rising, low, high) = slopes(attempt);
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
                let Some(window) = bundle.window(&layer, S::ONE) else { return };
                tested += bins.search(
                    memory,
                    first_bin,
                    &layer,
                    &window,
                    #[inline(always)]
                    |top| {
                        let other = bins.point(work, top);
                        let (step, dr) = (other.position - m, other.r - point.r);
                        // The circle through both and the origin has curvature 2 (m × t)/(r_m r_t chord),
                        // and an impact parameter d changes that by 2 d/(r_m r_t).
                        let reach =
                            (cuts.max_curvature * S::HALF * point.r).mul_add(other.r, cuts.max_d0);
                        if (dr >= cuts.min_step)
                            & ((step.z >= S::ZERO) == rising)
                            & ((-window.slope.middle).mul_add(dr, step.z).abs()
                                <= window.slope.half * dr)
                            & (m.cross(step).z.squared() <= reach.squared() * step.dot_xy(step))
                            && bins.tag(work, top).admits(step.z, dr)
                        {
                            found(top);
                        }
                    },
                );
            },
        );
        tested
    }
}
