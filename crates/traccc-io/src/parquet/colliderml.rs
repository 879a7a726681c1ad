//! Reads the tracker hits of ColliderML, a public data set of simulated events. Its Parquet files
//! have a row for each event. A row holds the `event_id`, and lists with one value for each hit.

use std::collections::HashSet;
use std::fmt;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use parquet::errors::Result;
use traccc_model::{Conditions, Detector, Event};

use super::read::{ColumnChunk, ParquetFile, catch_errors, fail};
use crate::Error;
use crate::hits::Hit;
use crate::table::{Number, TypedField};

/// The columns that hold a list with one value for each hit.
const LISTS: [&str; 6] = ["x", "y", "z", "volume_id", "layer_id", "surface_id"];
/// The limit on the events in one file.
const MAX_EVENTS: usize = 1 << 24;

/// The open list columns of one row group, and the indices of the events that they have yet to
/// read.
type Cursor = (Vec<ColumnChunk>, Range<usize>);

/// A Parquet file of ColliderML's tracker hits. Its events are read fastest in their order.
pub struct ColliderMlHits {
    path: PathBuf,
    file: ParquetFile<File>,
    /// The index of each of the [`LISTS`] in the file's schema.
    lists: Vec<usize>,
    numbers: Vec<u64>,
    /// For each row group, the index after its last event.
    group_ends: Vec<usize>,
    cursor: Mutex<Option<Cursor>>,
}

impl fmt::Debug for ColliderMlHits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ColliderMlHits").field(&self.path).finish()
    }
}

/// Returns the index of the column called `name`, whose depth of nesting must be `lists`: 0 for
/// plain values, or 1 for lists of them.
fn find_column(file: &ParquetFile<File>, name: &str, lists: i16) -> Result<usize> {
    let all = file.columns().iter().enumerate();
    let mut named = all.filter(|(_, column)| column.path().parts()[0].eq_ignore_ascii_case(name));
    match (named.next(), named.next()) {
        (Some((index, column)), None) if column.max_rep_level() == lists => Ok(index),
        (None, _) => fail(format!("no column `{name}`, which ColliderML's tracker hits have")),
        _ => fail(format!(
            "`{name}` must be one column of {}",
            if lists == 0 { "numbers" } else { "lists of numbers" }
        )),
    }
}

fn as_identifier(field: &TypedField) -> Option<u64> {
    match *field {
        TypedField::Number(Number::Signed(number)) => number.try_into().ok(),
        TypedField::Number(Number::Unsigned(number)) => Some(number),
        _ => None,
    }
}

/// Returns the number in `field`, if it is finite. An `f32` is widened exactly, and not by way of
/// its decimal form as in other tables, since there is no CSV of these files to agree with.
fn as_coordinate(field: &TypedField) -> Option<f64> {
    let number = match *field {
        TypedField::Number(Number::Single(number)) => number.into(),
        TypedField::Number(number) => number.to_f64(),
        _ => return None,
    };
    Some(number).filter(|number: &f64| number.is_finite())
}

impl ColliderMlHits {
    /// Returns whether `path` is a Parquet file of many events, as opposed to a table of one event.
    pub fn is_meant(path: &Path) -> bool {
        let has_lists = || {
            let file = ParquetFile::open(File::open(path)?)?;
            find_column(&file, "event_id", 0)?;
            let columns = file.columns();
            Ok(columns.iter().any(|column| column.max_rep_level() > 0))
        };
        path.is_file() && catch_errors("", has_lists).unwrap_or(false)
    }

    /// Opens the file, and reads the numbers of its events.
    ///
    /// Fails if the file is damaged, lacks a column, or repeats an event number.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref().to_owned();
        let file = File::open(&path).map_err(|cause| Error::in_file(path.display(), cause))?;
        catch_errors(path.clone().display(), || {
            let file = ParquetFile::open(file)?;
            let lists =
                LISTS.iter().map(|name| find_column(&file, name, 1)).collect::<Result<_>>()?;
            let (id, mut seen) = (find_column(&file, "event_id", 0)?, HashSet::new());
            let (mut numbers, mut group_ends) = (Vec::new(), Vec::new());
            for (group, rows) in file.group_sizes(MAX_EVENTS)?.into_iter().enumerate() {
                for value in file.column_chunk(group, id)?.read(rows)? {
                    let row = numbers.len() + 1;
                    match as_identifier(&value) {
                        Some(number) if seen.insert(number) => numbers.push(number),
                        Some(number) => return fail(format!("row {row} repeats event {number}")),
                        None => {
                            return fail(format!(
                                "`event_id` is not a non-negative integer in row {row}"
                            ));
                        }
                    }
                }
                group_ends.push(numbers.len());
            }
            Ok(Self { path, file, lists, numbers, group_ends, cursor: Mutex::default() })
        })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Returns the event numbers, in the order of the file's rows.
    pub fn numbers(&self) -> &[u64] {
        &self.numbers
    }

    /// Reads the event at `index`, and converts its hits as [`read_hits`](crate::read_hits) does.
    ///
    /// Fails if the row is damaged, or if a hit is not on a module of `detector`. Panics if `index`
    /// is beyond the last event.
    pub fn event(
        &self,
        index: usize,
        detector: &Detector,
        conditions: &Conditions,
        error: f64,
    ) -> Result<Event, Error> {
        let number = self.numbers[index];
        let lists =
            catch_errors(format!("{}: event {number}", self.path.display()), || self.row(index))?;
        let mut event = Event::of_measurements(detector);
        let mut add = |i: usize| {
            let invalid = |list: usize, kind| format!("`{}` is not {kind}", LISTS[list]);
            let [x, y, z] = [0, 1, 2].map(|list| {
                as_coordinate(&lists[list][i]).ok_or_else(|| invalid(list, "a finite number"))
            });
            let [volume, layer, surface] = [3, 4, 5].map(|list| {
                as_identifier(&lists[list][i]).ok_or_else(|| invalid(list, "a whole number"))
            });
            let (position, levels) = ([x?, y?, z?].into(), [volume?, layer?, surface?]);
            let module = detector.module_at_levels(levels)?;
            Hit { id: i as u64, module, position }.add_to(&mut event, detector, conditions, error)
        };
        (0..lists[0].len()).try_for_each(|i| {
            let located = |cause| format!("event {number}, hit {i}: {cause}");
            add(i).map_err(|cause| Error::in_file(self.path.display(), located(cause)))
        })?;
        Ok(event.build().with_number(number))
    }

    /// Returns the [`LISTS`] of the event at `index`. Fails unless they are equally long.
    fn row(&self, index: usize) -> Result<Vec<Vec<TypedField>>> {
        // An error leaves no cursor, so the next event opens its row group again.
        let mut cursor = self.cursor.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut columns, remaining) =
            match cursor.take().filter(|cursor| cursor.1.contains(&index)) {
                Some(cursor) => cursor,
                None => {
                    let group = self.group_ends.partition_point(|&end| end <= index);
                    let columns =
                        self.lists.iter().map(|&list| self.file.column_chunk(group, list));
                    let first = group.checked_sub(1).map_or(0, |before| self.group_ends[before]);
                    (columns.collect::<Result<_>>()?, first..self.group_ends[group])
                }
            };
        let mut lists = Vec::new();
        for _ in remaining.start..=index {
            lists = columns.iter_mut().map(|column| column.read(1)).collect::<Result<_>>()?;
        }
        *cursor = Some((columns, index + 1..remaining.end));
        // An empty list is read as a single null.
        if lists.iter().all(|list| list == &[TypedField::Null]) {
            lists.iter_mut().for_each(Vec::clear);
        }
        match lists.iter().position(|list| list.len() != lists[0].len()) {
            Some(list) => fail(format!("`x` and `{}` are not equally long", LISTS[list])),
            None => Ok(lists),
        }
    }
}
