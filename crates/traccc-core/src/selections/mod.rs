//! Deciding on each event.

#[cfg(feature = "std")]
pub(crate) mod host;

use algebra::Real;
use bytemuck::{Pod, Zeroable};
use simt::Block;
use vecmem::View;

use crate::fitting::Tracks;
use crate::kernel::{BlockKernel, Memory};
use crate::vertexing::{PrimaryVertices, SecondaryVertices};
use traccc_model::records::{DecisionRecord, SecondaryVertexRecord, mix};

/// The kind of a line that selects single tracks.
const ONE_TRACK: u32 = 0;
/// The kind of a line that selects secondary vertices.
const TWO_TRACKS: u32 = 1;
/// The kind of a line that a further stage fires.
const BY_STAGE: u32 = 2;

/// The lines of the kind `stage` that have fired in each event. A stage before `selections` that has this
/// among its outputs can so feed the decision.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct FiredLines {
    flags: View<u32>,
    lines: u32,
}

impl FiredLines {
    /// Fires a line in `event`. `line` is what `Selections::line_index` gives for its name. Any number of
    /// threads may do this at once.
    #[inline(always)]
    pub fn fire(&self, memory: Memory<'_>, event: u32, line: u32) {
        self.flags.fetch_max(memory.work, event * self.lines + line, 1);
    }

    #[inline(always)]
    fn has_fired(&self, memory: Memory<'_>, event: u32, line: u32) -> bool {
        self.flags.get(memory.work, event * self.lines + line) != 0
    }
}

/// The cuts of one line. `config::Line` says what each is.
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
    /// [`ONE_TRACK`], [`TWO_TRACKS`] or [`BY_STAGE`].
    pub kind: u32,
    pub prescale: u32,
    /// A hash of its name, so that the prescales of two lines are independent.
    pub salt: u32,
    pub padding: [u32; 3],
}

algebra::pod!(Line<S: Real> {
    min_pt, min_ip_significance, max_chi2_per_ndf, min_pair_pt, mass, min_flight_significance,
    min_cos_pointing, charge, kind, prescale, salt, padding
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

/// The decisions of a batch.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Decisions {
    pub(crate) tickets: View<Ticket>,
    pub(crate) verdicts: View<DecisionRecord>,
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
    /// Looked at only for a line that a stage fires.
    pub(crate) fired: FiredLines,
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
        let mut verdict = DecisionRecord {
            fired: 0,
            accepted: 0,
            passes_global_cut: ticket.passes_global_cut.into(),
        };
        for index in 0..self.lines.len() * ticket.passes_global_cut {
            let line = self.lines.get(memory.constants, index);
            let candidates = match line.kind {
                ONE_TRACK => tracks.clone(),
                TWO_TRACKS => self.secondaries.of_event(memory, event),
                _ => 0..0,
            };
            let passed = block.sum(
                candidates.end - candidates.start,
                #[inline(always)]
                |i| {
                    u32::from(if line.kind == ONE_TRACK {
                        self.takes_track(memory, &line, candidates.start + i)
                    } else {
                        let pair = self.secondaries.get(memory, candidates.start + i);
                        line.takes_pair(&pair)
                            && self.takes_track(memory, &line, tracks.start + pair.tracks[0])
                            && self.takes_track(memory, &line, tracks.start + pair.tracks[1])
                    })
                },
            );
            let fires =
                passed > 0 || (line.kind == BY_STAGE && self.fired.has_fired(memory, event, index));
            let is_drawn = mix(ticket.hash ^ line.salt).checked_rem(line.prescale) == Some(0);
            verdict.fired |= u64::from(fires) << index;
            verdict.accepted |= u64::from(fires && is_drawn) << index;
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
    fn takes_pair(&self, pair: &SecondaryVertexRecord<S>) -> bool {
        pair.momentum.perp() >= self.min_pair_pt
            && (self.mass[0]..=self.mass[1]).contains(&pair.mass)
            && pair.flight_significance >= self.min_flight_significance
            && pair.cos_pointing >= self.min_cos_pointing
            && (self.charge[0]..=self.charge[1]).contains(&pair.charge.unsigned_abs())
    }
}
