//! The folder that simulated events go into.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::{Value, json};
use traccc_io::{Error, event_file_name, write_whole};

use crate::write::FILES;
use crate::{Counts, SimulatedEvent};

/// The file that holds the settings, and marks a folder as a simulation's.
const RECORD: &str = "simulation.json";
/// The version of its format.
const FORMAT_VERSION: u32 = 1;

/// A folder for the events of one simulation, with a record of its settings.
///
/// ```
/// use traccc_sim::{EventFolder, Simulator};
///
/// # let scratch = tempfile::tempdir()?;
/// # let path = scratch.path();
/// let simulator = Simulator::builder(&traccc_io::DetectorFiles::trackml().read()?).build()?;
/// let folder = EventFolder::create(path, serde_json::json!({ "gun": "default" }), false)?;
/// let event = simulator.event(0)?;
/// folder.write(&event)?;
/// folder.finish(&[(event.number, event.counts())])?;
/// assert!(path.join("event000000000-cells.csv").exists());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct EventFolder {
    path: PathBuf,
    setup: Value,
}

/// The number in a name like `event000000007-…`.
fn event_number(name: &str) -> Option<u64> {
    name.strip_prefix("event")?.split_once('-')?.0.parse().ok()
}

impl EventFolder {
    /// Makes the folder, and records `setup` in its `simulation.json`.
    ///
    /// The events of an earlier simulation there are removed if it had the same `setup`, or if
    /// `overwrite` is set, and refused if not. Any other events or results are always refused.
    pub fn create(path: impl AsRef<Path>, setup: Value, overwrite: bool) -> Result<Self, Error> {
        let folder = Self { path: path.as_ref().to_owned(), setup };
        let failed = |cause: &dyn std::fmt::Display| Error::in_file(folder.path.display(), cause);
        if folder.path.exists() && !folder.path.is_dir() {
            return Err(failed(&"it is not a folder"));
        }
        fs::create_dir_all(&folder.path).map_err(|cause| failed(&cause))?;
        let record = fs::read(folder.path.join(RECORD)).ok();
        let record = record.and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
        let earlier = record.as_ref().and_then(|record| record.get("setup"));

        let mut names = Vec::new();
        for entry in folder.path.read_dir().map_err(|cause| failed(&cause))? {
            let name = entry.map_err(|cause| failed(&cause))?.file_name();
            names.extend(name.into_string().ok().filter(|name| event_number(name).is_some()));
        }
        let is_ours = |name: &str| {
            let is_kind = |number| FILES.iter().any(|file| name == event_file_name(number, file.0));
            earlier.is_some() && event_number(name).is_some_and(is_kind)
        };
        let unknown = (earlier.is_none() && folder.path.join(RECORD).exists()).then_some(RECORD);
        if let Some(name) =
            names.iter().map(|name| &**name).filter(|n| !is_ours(n)).min().or(unknown)
        {
            let cause =
                format!("the folder holds {name}, which is not a simulation's own; use another");
            return Err(failed(&cause));
        } else if !(names.is_empty() || overwrite || earlier == Some(&folder.setup)) {
            let cause = "the folder holds events of other settings; use another, or --overwrite";
            return Err(failed(&cause));
        }
        for file in names.iter().map(|name| folder.path.join(name)) {
            fs::remove_file(&file).map_err(|cause| Error::in_file(file.display(), cause))?;
        }
        folder.record(Value::Null)?;
        Ok(folder)
    }

    /// Writes the files of `event`, each whole or not at all. Threads may write at the same time.
    pub fn write(&self, event: &SimulatedEvent) -> Result<(), Error> {
        let files = FILES.par_iter().filter(|file| file.0 != "cells" || event.cells.is_some());
        files.try_for_each(|(kind, writer)| {
            let path = self.path.join(event_file_name(event.number, kind));
            write_whole(&path, |out| writer(out, event))
        })
    }

    /// Adds the number and the counts of each event to the record, which marks it as complete.
    pub fn finish(self, events: &[(u64, Counts)]) -> Result<(), Error> {
        let entry = |(number, counts): &(u64, Counts)| json!({ "event": number, "counts": counts });
        self.record(events.iter().map(entry).collect())
    }

    fn record(&self, events: Value) -> Result<(), Error> {
        let record = json!({
            "format_version": FORMAT_VERSION,
            "version": env!("CARGO_PKG_VERSION"),
            "setup": self.setup,
            "events": events,
        });
        write_whole(&self.path.join(RECORD), |out| writeln!(out, "{record:#}"))
    }
}
