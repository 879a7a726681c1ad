//! The output folder of a simulation.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::{Value, json};
use traccc_io::output::{OutputFolder, check_writable};
use traccc_io::run::RECORD as RUN_RECORD;
use traccc_io::{Error, event_file_name, write_whole};

use crate::write::FILES;
use crate::{Counts, SimulatedEvent};

/// Name of the file that records the settings and marks a folder as the output of a simulation.
const RECORD: &str = "simulation.json";
/// Version of the format of `simulation.json`.
const FORMAT_VERSION: u32 = 1;

/// The output folder of one simulation: CSV files for each event, and the settings in
/// `simulation.json`.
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
    /// The settings that `simulation.json` records.
    setup: Value,
    files: OutputFolder,
}

/// Parses the event number in a file name such as `event000000007-hits.csv`.
fn event_number(name: &str) -> Option<u64> {
    name.strip_prefix("event")?.split_once('-')?.0.parse().ok()
}

/// Returns `setup` without the hashes and locations of its input files. These need no comparison:
/// an input file with other contents gives other events, and each event file is compared with the
/// earlier one when it is written.
fn settings(setup: &Value) -> Value {
    let mut setup = setup.clone();
    if let Some(Value::Object(apparatus)) = setup.get_mut("apparatus") {
        apparatus.retain(|key, _| !["sha256", "locations", "readout"].contains(&key.as_str()));
    }
    setup
}

impl EventFolder {
    /// Creates the folder, and records `setup` in its `simulation.json`.
    ///
    /// The files of an earlier simulation stay intact until [`finish`](Self::finish) replaces them.
    ///
    /// # Errors
    ///
    /// Fails if the folder cannot be written, if it holds reconstruction results or events from
    /// another program, or if it holds a simulation with other settings and `overwrite` is not set.
    pub fn create(path: impl AsRef<Path>, setup: Value, overwrite: bool) -> Result<Self, Error> {
        let path = path.as_ref().to_owned();
        let failed = |cause: &dyn std::fmt::Display| Err(Error::in_file(path.display(), cause));
        let name =
            |file: &Path| file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let files =
            OutputFolder::open(&path, overwrite, |file| event_number(&name(file)).is_some())?;
        let record = fs::read(path.join(RECORD)).ok();
        let record = record.and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
        let earlier = record.as_ref().and_then(|record| record.get("setup"));

        let is_ours = |name: &str| {
            let is_kind = |number| FILES.iter().any(|file| name == event_file_name(number, file.0));
            earlier.is_some() && event_number(name).is_some_and(is_kind)
        };
        let is_unknown = |name: &String| name == RUN_RECORD || name == RECORD && earlier.is_none();
        let unknown = files.others().map(name).find(is_unknown);
        let is_new = files.earlier().next().is_none();
        if let Some(name) = files.earlier().map(name).find(|name| !is_ours(name)).or(unknown) {
            return failed(&format!(
                "the folder holds {name}, which is not a simulation's own; use another"
            ));
        } else if !(is_new || overwrite || earlier.map(settings) == Some(settings(&setup))) {
            return failed(
                &"the folder holds events of other settings; use another, or --overwrite",
            );
        }
        check_writable(&path.join(RECORD))?;
        if is_new {
            write_record(&path, &setup, Value::Null)?;
        }
        Ok(Self { path, setup, files })
    }

    /// Writes the files of `event`, each atomically. Several threads may call this at once.
    ///
    /// # Errors
    ///
    /// Fails if a file cannot be written, or if it would differ from an earlier one and `overwrite`
    /// is not set.
    pub fn write(&self, event: &SimulatedEvent) -> Result<(), Error> {
        let files = FILES.par_iter().filter(|file| file.0 != "cells" || event.cells.is_some());
        files.try_for_each(|(kind, writer)| {
            self.files.write(&event_file_name(event.number, kind), |out| writer(out, event))
        })
    }

    /// Replaces any earlier simulation, and marks this one as complete by adding each event's
    /// number and counts to `simulation.json`.
    ///
    /// # Errors
    ///
    /// Fails if a file cannot be written, or if earlier events would be lost and `overwrite` is not
    /// set.
    pub fn finish(self, events: &[(u64, Counts)]) -> Result<(), Error> {
        let entry = |(number, counts): &(u64, Counts)| json!({ "event": number, "counts": counts });
        self.files.finish()?;
        write_record(&self.path, &self.setup, events.iter().map(entry).collect())
    }
}

/// Writes `simulation.json`. `events` is null until the simulation is complete.
fn write_record(folder: &Path, setup: &Value, events: Value) -> Result<(), Error> {
    let record = json!({
        "format_version": FORMAT_VERSION,
        "version": env!("CARGO_PKG_VERSION"),
        "setup": setup,
        "events": events,
    });
    write_whole(&folder.join(RECORD), |out| writeln!(out, "{record:#}"))
}
