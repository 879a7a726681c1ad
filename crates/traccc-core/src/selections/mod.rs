//! The trigger decision: applies the global event cut, every trigger line and its prescale to each
//! event.
//!
//! The *global event cut* rejects an event that has more than `selections.max_cells` cells. A line
//! *fires* if a track or a secondary vertex passes all its cuts, or if a user's stage says so. It
//! *accepts* the event if it fires and passes its prescale. `docs/trigger.md` describes the
//! settings.

#[cfg(feature = "std")]
pub(crate) mod host;
#[cfg(test)]
mod tests;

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
/// The kind of a line that a user's stage fires.
const BY_STAGE: u32 = 2;

/// The trigger lines of the kind `stage` that have fired in each event. A stage that runs before
/// `selections` takes part in the decision by listing this type among its outputs.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct FiredLines {
    /// Non-zero for a line that has fired, at the index `event * lines + line`.
    flags: View<u32>,
    /// The number of trigger lines.
    lines: u32,
}

impl FiredLines {
    /// Fires a trigger line in `event`. `line` is what `Selections::line_index` returns for the
    /// line's name. Any number of threads may call this at once.
    #[inline(always)]
    pub fn fire(&self, memory: Memory<'_>, event: u32, line: u32) {
        self.flags.fetch_max(memory.work, event * self.lines + line, 1);
    }

    #[inline(always)]
    fn has_fired(&self, memory: Memory<'_>, event: u32, line: u32) -> bool {
        self.flags.get(memory.work, event * self.lines + line) != 0
    }
}

/// The cuts of one trigger line, in the kernels' precision. [`traccc_model::config`] documents each
/// cut under `Line`.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct LineCuts<S: Real> {
    pub min_pt: S,
    pub min_ip_significance: S,
    pub max_chi2_per_ndf: S,
    pub min_pair_pt: S,
    pub mass: [S; 2],
    pub min_flight_significance: S,
    pub min_cos_pointing: S,
    /// The least and the greatest magnitude of a pair's total charge, in e.
    pub charge: [u32; 2],
    /// What the line selects on: [`ONE_TRACK`], [`TWO_TRACKS`] or [`BY_STAGE`].
    pub kind: u32,
    pub prescale: u32,
    /// A hash of the line's name, which makes the prescales of two lines independent.
    pub name_hash: u32,
    pub padding: [u32; 3],
}

algebra::pod!(LineCuts<S: Real> {
    min_pt, min_ip_significance, max_chi2_per_ndf, min_pair_pt, mass, min_flight_significance,
    min_cos_pointing, charge, kind, prescale, name_hash, padding
});

/// What the host computes of an event for its trigger decision.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(8))]
pub(crate) struct EventSummary {
    /// A pseudo-random number for the event. Mixed with a line's `name_hash`, it decides whether
    /// the event passes that line's prescale.
    hash: u32,
    /// 1 if the event passes the global event cut, and 0 otherwise.
    passes_global_cut: u32,
}

impl EventSummary {
    /// Summarises the event with this `number` and count of `cells`. The hash includes the count,
    /// so that unnumbered events do not all get the same prescale decision.
    pub fn new(number: u64, cells: u64, max_cells: u64) -> Self {
        let hash = [(number >> 32) as u32, cells as u32]
            .into_iter()
            .fold(mix(number as u32), |hash, word| mix(hash ^ word));
        Self { hash, passes_global_cut: (cells <= max_cells).into() }
    }
}

/// The trigger decisions of a batch, and the host's input to them.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Decisions {
    pub(crate) summaries: View<EventSummary>,
    pub(crate) records: View<DecisionRecord>,
}

/// Makes the trigger decisions, with one block for each event.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Decide<S: Real> {
    pub(crate) lines: View<LineCuts<S>>,
    pub(crate) tracks: Tracks<S>,
    pub(crate) primaries: PrimaryVertices<S>,
    /// The secondary vertices. Only two-track lines read them.
    pub(crate) secondaries: SecondaryVertices<S>,
    /// The lines that users' stages have fired. Only lines of the kind `stage` read them.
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
        let (summary, tracks) =
            (self.decisions.summaries.get(memory.work, event), self.tracks.of_event(memory, event));
        let mut decision = DecisionRecord {
            fired: 0,
            accepted: 0,
            passes_global_cut: summary.passes_global_cut.into(),
        };
        // No line is evaluated for an event that fails the global event cut.
        for index in 0..self.lines.len() * summary.passes_global_cut {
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
                        self.passes_track_cuts(memory, &line, candidates.start + i)
                    } else {
                        let pair = self.secondaries.get(memory, candidates.start + i);
                        line.passes_pair_cuts(&pair)
                            && self.passes_track_cuts(memory, &line, tracks.start + pair.tracks[0])
                            && self.passes_track_cuts(memory, &line, tracks.start + pair.tracks[1])
                    })
                },
            );
            let fires =
                passed > 0 || (line.kind == BY_STAGE && self.fired.has_fired(memory, event, index));
            // A prescale of 0 accepts no event.
            let passes_prescale =
                mix(summary.hash ^ line.name_hash).checked_rem(line.prescale) == Some(0);
            decision.fired |= u64::from(fires) << index;
            decision.accepted |= u64::from(fires && passes_prescale) << index;
        }
        block.for_each(1, |_| self.decisions.records.set(memory.work, event, decision));
    }
}

impl<S: Real> Decide<S> {
    /// Returns whether the track with this `index` in the batch passes the track cuts of `line`.
    #[inline(always)]
    fn passes_track_cuts(&self, memory: Memory<'_>, line: &LineCuts<S>, index: u32) -> bool {
        let track = self.tracks.get(memory, index);
        track.is_fitted()
            && track.pt() >= line.min_pt
            && track.chi2 <= line.max_chi2_per_ndf * S::of_integer(track.ndf)
            && self.primaries.association(memory, index).ip_significance >= line.min_ip_significance
    }
}

impl<S: Real> LineCuts<S> {
    /// Returns whether `pair` passes the line's cuts on a secondary vertex, apart from those on its
    /// tracks.
    #[inline(always)]
    fn passes_pair_cuts(&self, pair: &SecondaryVertexRecord<S>) -> bool {
        pair.momentum.perp() >= self.min_pair_pt
            && (self.mass[0]..=self.mass[1]).contains(&pair.mass)
            && pair.flight_significance >= self.min_flight_significance
            && pair.cos_pointing >= self.min_cos_pointing
            && (self.charge[0]..=self.charge[1]).contains(&pair.charge.unsigned_abs())
    }
}
