//! The tables of a whole run (`--layout run`): appends events to them in groups, and finds where an
//! interrupted run can continue.

use std::collections::HashMap;

use crate::io::run::{Digest, Entry};
use crate::io::{EventRows, RunTable};
use anyhow::Result;
use rayon::prelude::*;

use super::folder::Job;

/// The least and the greatest number of events in a full group. A group is appended at once, and becomes one
/// row group in Parquet.
const GROUP_EVENTS: [usize; 2] = [16, 256];
/// Between those limits, a group is full at the number of events before it, divided by this.
const GROUP_DIVISOR: usize = 16;
/// A group is also full once its rows take this many bytes.
const GROUP_BYTES: usize = 128 << 20;

/// Returns the digests of the rows that `entries` have in the table at `index` of their job.
fn digests(entries: &[&Entry], index: usize) -> Vec<Digest> {
    entries.iter().filter_map(|entry| entry.tables.get(index).copied()).collect()
}

/// Returns the entries of the first events of `job`, as far as they are all among `entries`.
fn leading<'e>(job: &Job<'_>, entries: &'e HashMap<u64, Entry>) -> Vec<&'e Entry> {
    let events = &job.inputs.prepared.events;
    (0..events.len()).map_while(|index| entries.get(&events.number(index)?)).collect()
}

/// Returns the numbers of the first events of `job` that are among `entries`, and intact in every table. Rows
/// are in the order of the input, so all later events must be written again.
pub fn intact(job: &Job<'_>, entries: &HashMap<u64, Entry>) -> Vec<u64> {
    let mut entries = leading(job, entries);
    let check = |(index, &table)| {
        RunTable::intact_lengths(&job.run_table(table), job.format, &digests(&entries, index))
    };
    let tables: Vec<_> = job.tables.par_iter().enumerate().map(check).collect();
    let mut with_rows = entries.iter().filter(|entry| !entry.tables.is_empty()).count();
    while !tables.iter().all(|is_intact| is_intact.get(with_rows) == Some(&true))
        && let Some(last) = entries.pop()
    {
        with_rows -= usize::from(!last.tables.is_empty());
    }
    entries.iter().map(|entry| entry.event).collect()
}

/// The tables of a run, and the events that wait to be appended to them.
pub struct RunTables<'a> {
    job: &'a Job<'a>,
    /// The events of an earlier run that stay in the tables.
    kept: Vec<&'a Entry>,
    /// The open tables. Opening cuts them after the `kept` events, so it waits for the first group.
    tables: Option<Vec<RunTable>>,
    /// The waiting events, each with its rows for every table or for none.
    group: Vec<(Entry, Vec<EventRows>)>,
    group_bytes: usize,
    /// The number of events before the group.
    appended: usize,
}

impl<'a> RunTables<'a> {
    /// Prepares to continue the tables of `job` after the events of `kept`, which must be [`intact`].
    pub fn new(job: &'a Job<'a>, kept: &'a HashMap<u64, Entry>) -> Self {
        let kept = leading(job, kept);
        Self { job, appended: kept.len(), kept, tables: None, group: Vec::new(), group_bytes: 0 }
    }

    fn open(&self) -> Result<Vec<RunTable>, crate::io::Error> {
        let open = |(index, &table)| {
            RunTable::open(self.job.run_table(table), self.job.format, &digests(&self.kept, index))
        };
        self.job.tables.iter().enumerate().map(open).collect()
    }

    /// Adds the next event to the group, and returns whether that is now full.
    pub fn add(&mut self, entry: Entry, rows: Vec<EventRows>) -> bool {
        self.group_bytes += rows.iter().map(EventRows::bytes).sum::<usize>();
        self.group.push((entry, rows));
        let events = (self.appended / GROUP_DIVISOR).clamp(GROUP_EVENTS[0], GROUP_EVENTS[1]);
        self.group.len() >= events || self.group_bytes >= GROUP_BYTES
    }

    /// Appends the group to every table, and returns its entries.
    pub fn append_group(&mut self) -> Result<Vec<Entry>> {
        let group = std::mem::take(&mut self.group);
        if group.is_empty() && self.appended < self.job.inputs.prepared.events.len() {
            return Ok(Vec::new());
        }
        if self.tables.is_none() {
            self.tables = Some(self.open()?);
        }
        (self.appended, self.group_bytes) = (self.appended + group.len(), 0);
        let tables = self.tables.as_deref_mut().unwrap_or_default();
        tables.par_iter_mut().enumerate().try_for_each(|(index, table)| {
            table.append(&Vec::from_iter(group.iter().filter_map(|event| event.1.get(index))))
        })?;
        Ok(group.into_iter().map(|event| event.0).collect())
    }
}
