//! Tables that hold many events, whose numbers are in a column.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Column, Contents, Fields, Row, Rows, Table, to_csv};
use crate::{Error, Source};

/// The name of the column of event numbers.
pub(crate) const EVENT_COLUMN: &str = "event";
/// The names under which that column is read, the preferred one first.
const EVENT_COLUMNS: [&str; 2] = [EVENT_COLUMN, "event_id"];
/// Typed columns are slow to enter at a given row. They are converted to text if their events' rows are
/// scattered over more than this many ranges each.
const MAX_RANGES_PER_EVENT: usize = 4;

/// The ranges of each event's rows, in the unit of [`Rows::len`].
type RangesByEvent = BTreeMap<u64, Vec<Range<usize>>>;

/// A table of many events, and where it is.
#[derive(Debug)]
struct SharedTable {
    path: PathBuf,
    table: Table,
    column: Column,
}

impl SharedTable {
    /// Opens the file at `path`. Fails unless it is a table with a column of events.
    fn open(path: &Path) -> Result<Self, Error> {
        let source = Source::from(path);
        let table = Table::parse(&source, source.contents_on_disk()?, &EVENT_COLUMNS)?;
        let column = table.event_column()?.map_or_else(|| table.column(EVENT_COLUMN), Ok)?;
        Ok(Self { path: path.into(), table, column })
    }

    /// Opens the file at `path` if it is regular, and a table with a column of events. A pipe is left unread.
    fn try_open(path: &Path) -> Option<Self> {
        path.is_file().then(|| Self::open(path).ok())?
    }
}

/// The rows of one event in a table of many.
#[derive(Clone, Debug)]
pub(crate) struct EventPart {
    shared: Arc<SharedTable>,
    pub event: u64,
    ranges: Vec<Range<usize>>,
}

impl EventPart {
    /// Returns whether `path` is a regular file that holds a table with a column of events.
    pub fn has_events(path: &Path) -> bool {
        SharedTable::try_open(path).is_some()
    }

    /// Divides the table at `path` into its events, by rising number. An event's rows need not be
    /// adjacent. The events in `also` get a part even if they have no rows.
    ///
    /// Fails if the table is malformed, or has no column of events.
    pub fn split(path: &Path, also: &[u64]) -> Result<Vec<Self>, Error> {
        Self::split_table(SharedTable::open(path)?, also)
    }

    /// Does what [`split`](Self::split) does if `path` [has events](Self::has_events), and otherwise returns
    /// no parts.
    pub fn split_if_it_has_events(path: &Path) -> Result<Vec<Self>, Error> {
        SharedTable::try_open(path).map_or(Ok(Vec::new()), |shared| Self::split_table(shared, &[]))
    }

    fn split_table(mut shared: SharedTable, also: &[u64]) -> Result<Vec<Self>, Error> {
        let mut events = shared.table.ranges_by_event(shared.column)?;
        if let Rows::Typed(columns) = &shared.table.rows
            && events.values().map(Vec::len).sum::<usize>() > MAX_RANGES_PER_EVENT * events.len()
        {
            let name = Source::from(format!("{} (as CSV)", shared.path.display()));
            let text = Contents::Text(to_csv(&name, &**columns)?);
            shared.table = Table::parse(&name, text, &EVENT_COLUMNS)?;
            events = shared.table.ranges_by_event(shared.column)?;
        }
        also.iter().for_each(|&event| _ = events.entry(event).or_default());
        Ok(Self::parts(shared, events))
    }

    /// Divides the Parquet table at `path` without reading its rows, given the number and the row count
    /// of each of its `events` in order. Returns `None` if the counts do not add up to the table's.
    #[cfg(feature = "parquet")]
    pub fn split_by_counts(
        path: &Path,
        events: impl Iterator<Item = (u64, u64)>,
    ) -> Result<Option<Vec<Self>>, Error> {
        let (shared, mut end) = (SharedTable::open(path)?, 0usize);
        let events = RangesByEvent::from_iter(events.map(|(event, rows)| {
            let start = end;
            end = end.saturating_add(rows as usize);
            (event, std::iter::once(start..end).collect())
        }));
        let fits = matches!(&shared.table.rows, Rows::Typed(columns) if columns.row_count() == end);
        Ok(fits.then(|| Self::parts(shared, events)))
    }

    fn parts(shared: SharedTable, events: RangesByEvent) -> Vec<Self> {
        let shared = Arc::new(shared);
        let part = |(event, ranges)| Self { shared: Arc::clone(&shared), event, ranges };
        events.into_iter().map(part).collect()
    }

    /// Returns a part of the same table with no rows, for `event`.
    pub fn empty(&self, event: u64) -> Self {
        Self { shared: Arc::clone(&self.shared), event, ranges: Vec::new() }
    }

    pub fn path(&self) -> &Path {
        &self.shared.path
    }

    /// Returns a table of only these rows.
    pub(super) fn table(&self) -> Table {
        let SharedTable { table, column, .. } = &*self.shared;
        let event = Some((*column, Some(self.event)));
        Table { ranges: self.ranges.clone(), event, ..table.clone() }
    }
}

impl Table {
    /// Does what [`read`](Self::read) does, for a table that must hold a single event. Visiting its rows
    /// fails if a column of event numbers says otherwise.
    pub(crate) fn read_one_event(source: &Source, expected: &[&str]) -> Result<Self, Error> {
        let mut table = Self::read(source, expected)?;
        let column = table.event_column().ok().flatten();
        table.event = table.event.or(column.map(|column| (column, None)));
        Ok(table)
    }

    fn event_column(&self) -> Result<Option<Column>, Error> {
        EVENT_COLUMNS.iter().find_map(|name| self.optional(name).transpose()).transpose()
    }

    fn ranges_by_event(&self, column: Column) -> Result<RangesByEvent, Error> {
        // Of typed columns only the one is decoded.
        let (table, column) = match &self.rows {
            Rows::Text(_) => (self.clone(), column),
            Rows::Typed(columns) => {
                let (names, rows) = (vec![self.names[column.0].clone()], columns.only(column.0));
                (Self::new(self.file.clone(), names, Rows::Typed(rows)), Column(0))
            }
        };
        // The event and the start of each run of rows that belong to one event.
        let mut runs = Vec::<(u64, usize)>::new();
        table.for_each_row(|row| {
            let event = row.get(column)?;
            if runs.last().is_none_or(|last| last.0 != event) {
                runs.push(match row.fields {
                    Fields::Text { offset, .. } => (event, offset),
                    Fields::Typed { index, rows_before, .. } => (event, rows_before + index),
                });
            }
            Ok(())
        })?;
        let ends = runs.iter().skip(1).map(|run| run.1).chain([self.rows.len()]);
        let mut events = RangesByEvent::new();
        for (&(event, start), end) in runs.iter().zip(ends) {
            events.entry(event).or_default().push(start..end);
        }
        Ok(events)
    }
}

/// Fails if `column` of `row` holds another event number than `expected`, which the first row sets if it
/// is `None`.
pub(super) fn check_event(
    row: &Row<'_>,
    column: Column,
    expected: &mut Option<u64>,
) -> Result<(), Error> {
    let Ok(event) = row.get(column) else { return Ok(()) };
    match *expected.get_or_insert(event) {
        expected if expected == event => Ok(()),
        expected => Err(row.error(format!(
            "the row is of event {event}, where event {expected} was expected. A table of several \
             events must be a file of its own, not a pipe or a folder's table of one event"
        ))),
    }
}
