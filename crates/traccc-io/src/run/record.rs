//! `run.json` and the journals that it is made of.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::ser::{Error as _, SerializeSeq};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use traccc_core::host::results::Counts;

use super::Digest;
use crate::field::FieldName;
use crate::{ApparatusRecord, Error, Source};

/// The name of a run's record in its folder.
pub const RECORD: &str = "run.json";
/// The version that is written. Version 1 has no checksums, and is still read.
pub const FORMAT_VERSION: u32 = 2;

/// What a run was asked to do: the first members of `run.json`, and the first line of a journal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Header {
    /// The version of the record's format. It is 0 if the file states none.
    pub format_version: u32,
    /// The version of the program.
    pub version: String,
    /// The apparatus and all settings that decide a result.
    pub setup: Value,
    /// The z component of the field at the beam spot, in tesla. Version 1 lacks it.
    pub bz: Option<f64>,
    /// The count and the checksum of the event numbers of all shards. Version 1 lacks it.
    pub event_numbers: Option<Digest>,
    /// `seeds` or `tracks`, if those were given and not searched for.
    pub given: Option<String>,
    /// The kinds of table that each kept event has.
    pub files: Vec<String>,
    /// The extension of those tables.
    pub format: String,
}

impl Header {
    /// Whether the input was cells, as opposed to measurements or hits.
    pub fn is_of_cells(&self) -> bool {
        self.setup["from"] == "cells"
    }

    /// Whether the input was measurements.
    pub fn is_of_measurements(&self) -> bool {
        self.setup["from"] == "measurements"
    }

    /// Whether every event has tables, as it has not after `--keep accepted` or `decisions`.
    pub fn keeps_all(&self) -> bool {
        self.setup["keep"].as_str().is_none_or(|keep| keep == "all")
    }

    /// Whether the run has written tables for the event of `entry`.
    pub fn has_tables(&self, entry: &Entry) -> bool {
        let is_accepted = entry.decision.as_ref().is_some_and(|decision| decision.accepted);
        entry.error.is_none() && !self.files.is_empty() && (self.keeps_all() || is_accepted)
    }

    /// The z component of the field at the beam spot in tesla, if the run had a field. For version 1
    /// it is that at the origin, and a map is looked for from the `run.json` at `path`.
    pub fn field(&self, path: &Path) -> Result<Option<f64>, Error> {
        if self.format_version != 1 {
            return Ok(self.bz);
        }
        let field = ApparatusRecord::from_json(&self.setup, path)?.field()?;
        Ok(field.map(|field| field.at([0.0; 3])[2]))
    }

    /// The first key of the job in which `other` differs, such as `setup.config.fit.max_outliers`.
    ///
    /// Files of the apparatus are compared by their contents, wherever they lie. If `self` is of
    /// version 1, only its own keys are compared, and files by their names.
    pub fn difference(&self, other: &Self) -> Option<String> {
        let is_old = self.format_version == 1;
        let job = |header: &Self| {
            let mut job = serde_json::json!({
                "setup": if is_old { header.setup.clone() } else { by_contents(&header.setup) },
                "given": header.given,
                "files": header.files,
                "format": header.format,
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

/// `setup` with the hash of each file in place of its name.
fn by_contents(setup: &Value) -> Value {
    let Some(mut setup) = setup.as_object().cloned() else { return setup.clone() };
    setup.remove("locations");
    if let Some(Value::String(field)) = setup.get_mut("field") {
        // `2T` and `2.0T` are one field.
        *field = FieldName::parse(field).map_or_else(|_| field.clone(), |name| name.to_string());
    }
    if let Some(Value::Object(hashes)) = setup.remove("sha256") {
        // Half a map that is mirrored is another field than the same file as it is.
        let is_mirrored =
            setup.get("field").and_then(Value::as_str).map(|own| own.starts_with("mirror:"));
        setup.insert("field_is_mirrored".into(), is_mirrored.into());
        setup.extend(hashes);
    }
    setup.into()
}

/// The path to the first value in `own` that `other` does not have.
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

/// What the selections decided about an event.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Decision {
    /// Whether any line accepted the event.
    pub accepted: bool,
    /// Whether the event passed the global event cut.
    pub passes_global_cut: bool,
    /// The names of the lines whose cuts it passed.
    pub fired: Vec<String>,
    /// The names of the fired lines whose prescale let it through.
    pub accepted_by: Vec<String>,
}

/// What became of one event.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    /// The event's number.
    pub event: u64,
    /// The digest of its cells or measurements. Version 1 lacks it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<Digest>,
    /// The digest of its given seeds or tracks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub given: Option<Digest>,
    /// How much each stage found, unless the event failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counts: Option<Counts>,
    /// The decision, if the chain went on to the selections.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    /// The digest of each table, in the order of [`Header::files`]. Version 1 lacks them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tables: Vec<Digest>,
    /// Why the event failed, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Entry {
    /// Whether it is of an event with this digest. Version 1 can only tell by the size.
    pub fn is_of(&self, input: Digest) -> bool {
        let has_size = |counts: Counts| {
            input.0 == if counts.cells > 0 { counts.cells } else { counts.measurements } as u64
        };
        self.input.map_or_else(|| self.counts.is_none_or(has_size), |own| own == input)
    }
}

/// How many events one line of the selections let through.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct LineRate {
    /// The line's name.
    pub name: String,
    /// It accepts one in so many of the events in which it fires.
    pub prescale: u64,
    /// The events that passed its cuts.
    pub fired: u64,
    /// The events that it accepted.
    pub accepted: u64,
    /// Those as a share of all events.
    pub rate: f64,
}

/// How many events the selections let through.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Rates {
    /// The events that have a decision.
    pub events: u64,
    /// The events that passed the global event cut.
    pub passed_global_cut: u64,
    /// The events that any line accepted.
    pub accepted: u64,
    /// Those as a share of all events.
    pub rate: f64,
    /// The same for each line.
    pub lines: Vec<LineRate>,
}

/// The shards that a folder has, while it lacks some.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shards {
    /// Their indices.
    pub listed: Vec<usize>,
    /// The number of all shards.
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
    /// What became of each event, in the order of the input.
    pub events: Vec<Entry>,
    /// The rates, if the chain went on to the selections.
    pub selections: Option<Rates>,
    /// What ended the run before its last event.
    pub error: Option<String>,
    /// Which shards are here, if not all are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shards: Option<Shards>,
}

/// Parses a record or a header, whose version is checked first: a later one may have another shape.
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
    /// Reads a `run.json` of this or an earlier version.
    pub fn read(path: &Path) -> Result<Self, Error> {
        parse(path, Source::from(path).text()?.as_bytes())
    }

    /// Writes the record as JSON, with `more_events` after its own events.
    ///
    /// Each event takes one line, and `more_events` are not kept in memory. Fails if `out` or an item of
    /// `more_events` does.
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

/// A journal or a shard's record, which yields its entries in the order of their lines.
///
/// Lines that a crash has cut or zeroed are passed over, so their events count as not done.
#[derive(Debug)]
pub struct JournalReader {
    /// Its first line.
    pub header: Header,
    lines: io::Split<BufReader<File>>,
}

impl JournalReader {
    /// Opens one of this or an earlier version.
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
