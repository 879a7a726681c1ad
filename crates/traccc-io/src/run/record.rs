//! The contents of `run.json`, and of the journals from which it is assembled.
//!
//! `run.json` is the *record* of a run. A *journal* is the file that a run writes while it is under
//! way: a line for the [`Header`], and then a line for the [`Entry`] of each finished event.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::ser::{Error as _, SerializeSeq};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use traccc_model::results::Counts;

use super::Digest;
use traccc_model::TrackLayout;

use crate::field::FieldName;
use crate::{ApparatusRecord, Error, Source};

/// The file name of a run's record in its folder.
pub const RECORD: &str = "run.json";
/// The format version of the records that this release writes. Version 1 has no checksums, and is
/// still read.
pub const FORMAT_VERSION: u32 = 2;

/// How the results of a run are divided into files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Layout {
    /// Each event has its own file for each kind of table.
    #[default]
    Event,
    /// The run, or each of its shards, has one file for each kind of table, with a column `event`.
    Run,
}

/// What a run was asked to do: the first members of `run.json`, and the first line of a journal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Header {
    /// The version of the record's format. It is 0 if the file states none.
    pub format_version: u32,
    /// The version of the program that wrote the record.
    pub version: String,
    /// The apparatus, and all settings that affect the results.
    pub setup: Value,
    /// The z component of the magnetic field at the beam spot, in tesla. Format version 1 lacks it.
    pub bz: Option<f64>,
    /// The finder, and where the parameters of tracks are given. It is left out for a collider's tracks.
    #[serde(skip_serializing_if = "TrackLayout::is_default")]
    pub tracks: TrackLayout,
    /// The digest of the event numbers of all shards. Format version 1 lacks it.
    pub event_numbers: Option<Digest>,
    /// `seeds` or `tracks`, if the run read those from files instead of searching for them.
    pub given: Option<String>,
    /// The kinds of table that are written, such as `tracks`. `--keep` decides for which events.
    pub files: Vec<String>,
    /// The file extension of the tables: `csv` or `parquet`.
    pub format: String,
    /// How the tables are divided into files.
    pub layout: Layout,
}

impl Header {
    /// Returns whether the run's input was cells, as opposed to measurements or hits.
    pub fn input_is_cells(&self) -> bool {
        self.setup["from"] == "cells"
    }

    /// Returns whether the run's input was measurements.
    pub fn input_is_measurements(&self) -> bool {
        self.setup["from"] == "measurements"
    }

    /// Returns whether the run keeps tables for every event. With `--keep accepted` or
    /// `--keep decisions` it does not.
    pub fn keeps_all(&self) -> bool {
        self.setup["keep"].as_str().is_none_or(|keep| keep == "all")
    }

    /// Returns whether the run wrote tables for the event of `entry`.
    pub fn has_tables(&self, entry: &Entry) -> bool {
        let is_accepted = entry.decision.as_ref().is_some_and(|decision| decision.accepted);
        entry.error.is_none() && !self.files.is_empty() && (self.keeps_all() || is_accepted)
    }

    /// Returns the z component of the magnetic field at the beam spot in tesla, if the run had a
    /// field.
    ///
    /// For format version 1 it is the value at the origin. If the field is a map, its file is then
    /// looked for relative to the `run.json` at `path`, and this fails if the file cannot be found
    /// or read.
    pub fn field(&self, path: &Path) -> Result<Option<f64>, Error> {
        if self.format_version != 1 {
            return Ok(self.bz);
        }
        let field = ApparatusRecord::from_json(&self.setup, path)?.field()?;
        Ok(field.map(|field| field.at([0.0; 3])[2]))
    }

    /// Returns the first key whose value differs between this header and `other`, such as
    /// `setup.config.fit.max_outliers`. The event numbers are not compared.
    ///
    /// Files of the apparatus are compared by their contents, wherever they are. If `self` has
    /// format version 1, only its own keys are compared, and files are compared by name.
    pub fn difference(&self, other: &Self) -> Option<String> {
        let is_old = self.format_version == 1;
        let job = |header: &Self| {
            let mut job = serde_json::json!({
                "setup": if is_old { header.setup.clone() } else { by_contents(&header.setup) },
                "given": header.given,
                "files": header.files,
                "format": header.format,
                "layout": header.layout,
            });
            if !is_old {
                job["bz"] = header.bz.into();
                job["version"] = header.version.clone().into();
                job["format_version"] = header.format_version.into();
            }
            job
        };
        let (own, other) = (job(self), job(other));
        let path = first_difference(&own, &other);
        let path = path.or_else(|| first_difference(&other, &own).filter(|_| !is_old))?;
        Some(path.trim_start_matches('.').to_owned())
    }
}

/// Returns `setup` with the hash of each file in place of its name.
fn by_contents(setup: &Value) -> Value {
    let Some(mut setup) = setup.as_object().cloned() else { return setup.clone() };
    setup.remove("locations");
    if let Some(Value::String(field)) = setup.get_mut("field") {
        // `2T` and `2.0T` are one field.
        *field = FieldName::parse(field).map_or_else(|_| field.clone(), |name| name.to_string());
    }
    if let Some(Value::Object(hashes)) = setup.remove("sha256") {
        // The same file gives a different field when it is mirrored, or has other units.
        if let Some(Ok(FieldName::Map { reading, .. })) =
            setup.get("field").and_then(Value::as_str).map(FieldName::parse)
        {
            setup.insert("field_is_mirrored".into(), reading.is_mirrored.into());
            setup.insert(
                "field_units".into(),
                reading.units.map(|units| units.map(|unit| unit.0).join(",")).into(),
            );
        }
        setup.extend(hashes);
    }
    setup.into()
}

/// Returns the dotted path to the first value in `own` that is missing or different in `other`.
fn first_difference(own: &Value, other: &Value) -> Option<String> {
    let within = |key: &dyn std::fmt::Display, own, other| {
        first_difference(own, other).map(|rest| format!(".{key}{rest}"))
    };
    match (own, other) {
        (Value::Object(own), Value::Object(_)) => {
            own.iter().find_map(|(key, value)| within(key, value, &other[key]))
        }
        (Value::Array(own), Value::Array(other)) if own.len() == other.len() => {
            own.iter().zip(other).enumerate().find_map(|(i, (own, other))| within(&i, own, other))
        }
        _ => (own != other).then(String::new),
    }
}

/// The trigger decision for one event.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Decision {
    /// Whether any trigger line accepted the event.
    pub accepted: bool,
    /// Whether the event passed the global event cut, `selections.max_cells`.
    pub passes_global_cut: bool,
    /// The names of the trigger lines whose cuts the event passed.
    pub fired: Vec<String>,
    /// The names of the fired lines that also accepted the event after their prescale.
    pub accepted_by: Vec<String>,
}

/// The outcome of one event.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    /// The event's number.
    pub event: u64,
    /// The digest of the event's cells or measurements. Format version 1 lacks it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<Digest>,
    /// The digest of the seeds or tracks that were read with the event, if any were.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub given: Option<Digest>,
    /// The number of objects that each stage found. It is `None` if the event failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counts: Option<Counts>,
    /// The trigger decision, if the selections were run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    /// The digest of each of the event's tables, in the order of [`Header::files`]. Format version
    /// 1 lacks them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tables: Vec<Digest>,
    /// Why the event failed, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Entry {
    /// Returns whether the entry was made from an event with the digest `input`. Format version 1
    /// has no digest, so only the number of cells or measurements is compared.
    pub fn matches_input(&self, input: Digest) -> bool {
        let has_size = |counts: Counts| {
            input.0 == if counts.cells > 0 { counts.cells } else { counts.measurements } as u64
        };
        self.input.map_or_else(|| self.counts.is_none_or(has_size), |own| own == input)
    }
}

/// The number of events that one trigger line selected.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct LineRate {
    /// The line's name.
    pub name: String,
    /// The line accepts one in this many of the events for which it fires.
    pub prescale: u64,
    /// The number of events that passed the line's cuts.
    pub fired: u64,
    /// The number of events that the line accepted after its prescale.
    pub accepted: u64,
    /// The fraction of all events that the line accepted.
    pub rate: f64,
}

/// The number of events that the trigger selected.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Rates {
    /// The number of events that have a decision.
    pub events: u64,
    /// The number of events that passed the global event cut, `selections.max_cells`.
    pub passed_global_cut: u64,
    /// The number of events that any line accepted.
    pub accepted: u64,
    /// The fraction of all events that any line accepted.
    pub rate: f64,
    /// The counts of each trigger line.
    pub lines: Vec<LineRate>,
}

/// The shards whose results are in a folder that does not yet have them all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shards {
    /// The indices of the shards that are in the folder, counted from 0.
    pub listed: Vec<usize>,
    /// The total number of shards.
    pub of: usize,
}

/// The contents of `run.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Record {
    /// What the run was asked to do.
    #[serde(flatten)]
    pub header: Header,
    /// The outcome of each event, in the order of the input.
    pub events: Vec<Entry>,
    /// The trigger rates, if the selections were run.
    pub selections: Option<Rates>,
    /// The error that ended the run before its last event, if one did.
    pub error: Option<String>,
    /// The shards that are in the folder, if some are missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shards: Option<Shards>,
}

/// Parses a record or a header. The version is checked first, since a later one may have another
/// structure.
fn parse<T: DeserializeOwned>(path: &Path, text: &[u8]) -> Result<T, Error> {
    #[derive(Deserialize)]
    struct Version {
        #[serde(default)]
        format_version: u32,
    }
    let located = |e: serde_json::Error| Error::on_line(path.display(), e.line() as u64, e);
    let Version { format_version } = serde_json::from_slice(text).map_err(located)?;
    if format_version > FORMAT_VERSION {
        let cause = format!(
            "its format has version {format_version}, and this release reads up to {FORMAT_VERSION}"
        );
        return Err(Error::in_file(path.display(), cause));
    }
    serde_json::from_slice(text).map_err(located)
}

impl Record {
    /// Reads a `run.json` of this or an earlier format version. Fails if it is unreadable,
    /// malformed or newer.
    pub fn read(path: &Path) -> Result<Self, Error> {
        parse(path, Source::from(path).text()?.as_bytes())
    }

    /// Writes the record as JSON, with `more_events` after its own events.
    ///
    /// Each event takes one line, and `more_events` are not kept in memory. Fails if writing to
    /// `out` fails, or if an item of `more_events` is an error.
    pub fn write(
        self,
        out: &mut dyn Write,
        more_events: impl Iterator<Item = io::Result<Entry>>,
    ) -> io::Result<()> {
        let Self { header, events, selections, error, shards } = self;
        let events = StreamedEntries(RefCell::new(events.into_iter().map(Ok).chain(more_events)));
        let record = StreamedRecord { header, events, selections, error, shards };
        serde_json::to_writer_pretty(&mut *out, &record)?;
        writeln!(out)
    }
}

/// A [`Record`] whose events are any serialisable sequence, so that they need not be in memory.
#[derive(Serialize)]
struct StreamedRecord<Events> {
    #[serde(flatten)]
    header: Header,
    events: Events,
    selections: Option<Rates>,
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    shards: Option<Shards>,
}

/// An iterator of entries that is consumed as it is serialised.
struct StreamedEntries<I>(RefCell<I>);

impl<I: Iterator<Item = io::Result<Entry>>> Serialize for StreamedEntries<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut sequence = serializer.serialize_seq(None)?;
        for entry in &mut *self.0.borrow_mut() {
            // A raw value is not indented, so the entry stays on one line.
            let line = serde_json::value::to_raw_value(&entry.map_err(S::Error::custom)?);
            sequence.serialize_element(&line.map_err(S::Error::custom)?)?;
        }
        sequence.end()
    }
}

/// An iterator over the entries of a journal or of a shard's record, in the order of their lines.
///
/// Lines that a crash has truncated or zeroed are skipped, so their events count as not done.
#[derive(Debug)]
pub struct JournalReader {
    /// What the run was asked to do, from the journal's first line.
    pub header: Header,
    lines: io::Split<BufReader<File>>,
}

impl JournalReader {
    /// Opens a journal of this or an earlier format version. Fails if its first line is unreadable,
    /// malformed or newer.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let failed = |cause| Error::in_file(path.display(), cause);
        let mut lines = BufReader::new(File::open(path).map_err(failed)?).split(b'\n');
        let first = lines.next().transpose().map_err(failed)?.unwrap_or_default();
        Ok(Self { header: parse(path, &first)?, lines })
    }
}

impl Iterator for JournalReader {
    type Item = io::Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        self.lines.find_map(|line| line.map(|line| serde_json::from_slice(&line).ok()).transpose())
    }
}
