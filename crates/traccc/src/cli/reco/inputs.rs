//! Computes a digest of each event as it is read, so that results of two different inputs are never
//! mixed in one folder.

use std::ops::Range;

use crate::Event;
use crate::io::run::{Digest, Entry};
use anyhow::Result;

use super::given::GivenLists;
use crate::cli::flags::PreparedRun;
use crate::cli::input::pageable;

/// The number of events of other shards that a shard reads, to check that all have the same input.
const SAMPLED_EVENTS: usize = 6;

/// The error that the folder holds results of a different input. It has the number of an event that
/// differs.
#[derive(Clone, Copy, Debug)]
pub struct InputMismatch(pub u64);

impl std::fmt::Display for InputMismatch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "it holds results of another input, whose event {} differs from this one's",
            self.0
        )
    }
}

impl std::error::Error for InputMismatch {}

/// The digests and identifiers of an event, kept from its reading until its results are recorded.
#[derive(Default)]
pub struct EventDigests {
    /// The digest of the event's cells or measurements, if a record is written.
    pub input: Option<Digest>,
    /// The digest of the event's given seeds or tracks, if it has any.
    pub given: Option<Digest>,
    /// The identifiers of the event's given tracks.
    pub track_ids: Vec<u64>,
}

impl EventDigests {
    /// Fails unless `entry` was recorded for an event with the same digests.
    pub fn check(&self, entry: &Entry) -> Result<(), InputMismatch> {
        let is_same = self.input.is_none_or(|input| entry.matches_input(input))
            && entry.given.is_none_or(|given| Some(given) == self.given);
        if is_same { Ok(()) } else { Err(InputMismatch(entry.event)) }
    }
}

/// The events of a run, and the seeds or tracks that are given with them.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub prepared: &'a PreparedRun,
    pub lists: Option<&'a GivenLists>,
    /// Whether the run writes a record. Without one, events need no digest.
    pub is_recorded: bool,
}

impl Inputs<'_> {
    /// Attaches the given hit lists to `event`, if there are any, and computes its digests.
    pub fn complete(&self, event: Event) -> Result<(Event, EventDigests)> {
        let detector = &self.prepared.apparatus.detector;
        let input = self.is_recorded.then(|| Digest::of_event(&event, detector));
        match self.lists {
            Some(lists) => {
                let (event, digests) =
                    lists.attach(event, self.prepared.config.finding.max_hits)?;
                Ok((event, EventDigests { input, ..digests }))
            }
            None => Ok((event, EventDigests { input, ..EventDigests::default() })),
        }
    }

    /// Reads the events at `indices`, and fails unless each matches its `entry`, if it has one.
    pub fn verify<'e>(
        &self,
        indices: Range<usize>,
        entry: impl Fn(u64) -> Option<&'e Entry> + Sync,
    ) -> Result<()> {
        let check = |event: Event| {
            let (event, digests) = self.complete(event)?;
            entry(event.number()).map_or(Ok(()), |entry| digests.check(entry))?;
            Ok(event)
        };
        self.prepared.events.stream(indices, &pageable, &check, |events| events.count()).1
    }

    /// Fails if a few of the `entries` of other shards do not match the same events of this input.
    pub fn sample(&self, entries: &[Entry]) -> Result<(), InputMismatch> {
        let has_data = |entry: &&Entry| entry.input.is_some_and(|input| input.0 > 0);
        let entries = Vec::from_iter(entries.iter().filter(has_data));
        entries.iter().step_by(entries.len().div_ceil(SAMPLED_EVENTS).max(1)).try_for_each(
            |entry| {
                // An unreadable event proves nothing, and is reported by the shard that owns it.
                let event = self.prepared.events.peek(entry.event);
                let completed = event.and_then(|event| self.complete(event).ok());
                completed.map_or(Ok(()), |(_, digests)| digests.check(entry))
            },
        )
    }
}

/// Returns the ranges of consecutive indices in `0..count` for which `is_wanted` holds.
pub fn ranges(count: usize, is_wanted: impl Fn(usize) -> bool) -> Vec<Range<usize>> {
    let mut ranges = Vec::<Range<usize>>::new();
    for index in (0..count).filter(|&index| is_wanted(index)) {
        match ranges.last_mut() {
            Some(last) if last.end == index => last.end += 1,
            _ => ranges.push(index..index + 1),
        }
    }
    ranges
}
