//! Identifying each event as it is read, so that two inputs are never mixed in one folder.

use std::ops::Range;

use anyhow::Result;
use traccc::Event;
use traccc::io::run::{Digest, Entry};

use super::given::Lists;
use crate::flags::Prepared;
use crate::input::pageable;

/// The events of other shards that a shard reads, to see that all have the same input.
const SAMPLES: usize = 6;

/// The folder holds results of an input that differs from the present one in this event.
#[derive(Clone, Copy, Debug)]
pub struct OtherInput(pub u64);

impl std::fmt::Display for OtherInput {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "it holds results of another input, whose event {} differs from this one's",
            self.0
        )
    }
}

impl std::error::Error for OtherInput {}

/// What is noted of an event between its reading and its results.
#[derive(Default)]
pub struct Noted {
    pub input: Option<Digest>,
    pub given: Option<Digest>,
    /// The identifiers of its given tracks.
    pub track_ids: Vec<u64>,
}

impl Noted {
    /// Fails unless `entry` is of the same event.
    pub fn check(&self, entry: &Entry) -> Result<(), OtherInput> {
        let is_same = self.input.is_none_or(|input| entry.matches_input(input))
            && entry.given.is_none_or(|given| Some(given) == self.given);
        if is_same { Ok(()) } else { Err(OtherInput(entry.event)) }
    }
}

/// The events of a run, and the seeds or tracks that are given with them.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub prepared: &'a Prepared,
    pub lists: Option<&'a Lists>,
    /// Whether a record is written. Without one, events need no digest.
    pub is_recorded: bool,
}

impl Inputs<'_> {
    /// Gives `event` its hit lists, if any, and identifies it.
    pub fn complete(&self, event: Event) -> Result<(Event, Noted)> {
        let detector = &self.prepared.apparatus.detector;
        let input = self.is_recorded.then(|| Digest::of_event(&event, detector));
        match self.lists {
            Some(lists) => {
                let (event, noted) = lists.attach(event, self.prepared.config.finding.max_hits)?;
                Ok((event, Noted { input, ..noted }))
            }
            None => Ok((event, Noted { input, ..Noted::default() })),
        }
    }

    /// Reads the events at `places`, and fails unless each is the one that its `entry` was made of.
    pub fn verify<'e>(
        &self,
        places: Range<usize>,
        entry: impl Fn(u64) -> Option<&'e Entry> + Sync,
    ) -> Result<()> {
        let check = |event: Event| {
            let (event, noted) = self.complete(event)?;
            entry(event.number()).map_or(Ok(()), |entry| noted.check(entry))?;
            Ok(event)
        };
        self.prepared.events.stream(places, &pageable, &check, |events| events.count()).1
    }

    /// Compares a few events that other shards have done with the same events of this input.
    pub fn sample(&self, entries: &[Entry]) -> Result<(), OtherInput> {
        let has_data = |entry: &&Entry| entry.input.is_some_and(|input| input.0 > 0);
        let entries = Vec::from_iter(entries.iter().filter(has_data));
        entries.iter().step_by(entries.len().div_ceil(SAMPLES).max(1)).try_for_each(|entry| {
            // An event that cannot be read here tells nothing, and is not this shard's to report.
            let event = self.prepared.events.peek(entry.event);
            let completed = event.and_then(|event| self.complete(event).ok());
            completed.map_or(Ok(()), |(_, noted)| noted.check(entry))
        })
    }
}

/// The runs of consecutive places among `0..count` for which `is_wanted` holds.
pub fn ranges(count: usize, is_wanted: impl Fn(usize) -> bool) -> Vec<Range<usize>> {
    let mut ranges = Vec::<Range<usize>>::new();
    for place in (0..count).filter(|&place| is_wanted(place)) {
        match ranges.last_mut() {
            Some(last) if last.end == place => last.end += 1,
            _ => ranges.push(place..place + 1),
        }
    }
    ranges
}
