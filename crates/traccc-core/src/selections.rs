//! Deciding on each event.

use algebra::Real;
use bytemuck::{Pod, Zeroable};
use simt::Block;
use vecmem::View;

use crate::fitting::Tracks;
use crate::kernel::{BlockKernel, Memory};
use crate::raw::mix;
use crate::vertexing::{PrimaryVertices, Secondary, SecondaryVertices};

/// The cuts of one line. `host::config::Line` says what each is.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct Line<S: Real> {
    pub min_pt: S,
    pub min_ip_significance: S,
    pub max_chi2_per_ndf: S,
    pub min_pair_pt: S,
    pub mass: [S; 2],
    pub min_flight_significance: S,
    pub min_cos_pointing: S,
    /// The least and the greatest magnitude.
    pub charge: [u32; 2],
    pub is_of_pairs: u32,
    pub prescale: u32,
    /// A hash of its name, so that the prescales of two lines are independent.
    pub salt: u32,
    pub padding: [u32; 3],
}

algebra::pod!(Line<S: Real> {
    min_pt, min_ip_significance, max_chi2_per_ndf, min_pair_pt, mass, min_flight_significance,
    min_cos_pointing, charge, is_of_pairs, prescale, salt, padding
});

/// What the host tells of an event.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(8))]
pub(crate) struct Ticket {
    /// What prescales draw on.
    hash: u32,
    passes_global_cut: u32,
}

impl Ticket {
    /// The cells are in the hash too, so that events with no numbers do not all draw alike.
    pub fn new(number: u64, cells: u64, max_cells: u64) -> Self {
        let hash = [(number >> 32) as u32, cells as u32]
            .into_iter()
            .fold(mix(number as u32), |hash, word| mix(hash ^ word));
        Self { hash, passes_global_cut: (cells <= max_cells).into() }
    }
}

/// A bit for each line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Verdict {
    pub fired: u64,
    pub accepted: u64,
    pub passes_global_cut: u64,
}

/// The decisions of a batch.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Decisions {
    pub(crate) tickets: View<Ticket>,
    pub(crate) verdicts: View<Verdict>,
}

/// A block for each event.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Decide<S: Real> {
    pub(crate) lines: View<Line<S>>,
    pub(crate) tracks: Tracks<S>,
    pub(crate) primaries: PrimaryVertices<S>,
    /// Looked at only for a line of pairs.
    pub(crate) secondaries: SecondaryVertices<S>,
    pub(crate) decisions: Decisions,
}

impl<S: Real> BlockKernel for Decide<S> {
    type Item = u32;
    const NAME: &'static str = "decide";

    fn capacity(&self) -> u32 {
        self.primaries.batch.capacity()
    }

    #[inline(always)]
    fn blocks(&self, memory: Memory<'_>) -> u32 {
        self.primaries.batch.events(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, block: &impl Block, event: u32) {
        let (ticket, tracks) =
            (self.decisions.tickets.get(memory.work, event), self.tracks.of_event(memory, event));
        let mut verdict =
            Verdict { fired: 0, accepted: 0, passes_global_cut: ticket.passes_global_cut.into() };
        for index in 0..self.lines.len() * ticket.passes_global_cut {
            let line = self.lines.get(memory.constants, index);
            let candidates = if line.is_of_pairs == 0 {
                tracks.clone()
            } else {
                self.secondaries.of_event(memory, event)
            };
            let passed = block.sum(
                candidates.end - candidates.start,
                #[inline(always)]
                |i| {
                    u32::from(if line.is_of_pairs == 0 {
                        self.takes_track(memory, &line, candidates.start + i)
                    } else {
                        let pair = self.secondaries.get(memory, candidates.start + i);
                        line.takes_pair(&pair)
                            && self.takes_track(memory, &line, tracks.start + pair.tracks[0])
                            && self.takes_track(memory, &line, tracks.start + pair.tracks[1])
                    })
                },
            );
            let is_drawn = mix(ticket.hash ^ line.salt).checked_rem(line.prescale) == Some(0);
            verdict.fired |= u64::from(passed > 0) << index;
            verdict.accepted |= u64::from(passed > 0 && is_drawn) << index;
        }
        block.for_each(1, |_| self.decisions.verdicts.set(memory.work, event, verdict));
    }
}

impl<S: Real> Decide<S> {
    #[inline(always)]
    fn takes_track(&self, memory: Memory<'_>, line: &Line<S>, place: u32) -> bool {
        let track = self.tracks.get(memory, place);
        track.is_fitted()
            && track.pt() >= line.min_pt
            && track.chi2 <= line.max_chi2_per_ndf * S::of_integer(track.ndf)
            && self.primaries.association(memory, place).ip_significance >= line.min_ip_significance
    }
}

impl<S: Real> Line<S> {
    #[inline(always)]
    fn takes_pair(&self, pair: &Secondary<S>) -> bool {
        pair.momentum.perp() >= self.min_pair_pt
            && (self.mass[0]..=self.mass[1]).contains(&pair.mass)
            && pair.flight_significance >= self.min_flight_significance
            && pair.cos_pointing >= self.min_cos_pointing
            && (self.charge[0]..=self.charge[1]).contains(&pair.charge.unsigned_abs())
    }
}
