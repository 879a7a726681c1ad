//! The folder that results go into.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use traccc::io::{self, EventFile};

/// Files that mark a folder of events. Its `-measurements.csv` are not ours to replace.
const INPUT_KINDS: [&str; 5] =
    ["cells", "hits", "particles", "particles_initial", "measurement-simhit-map"];

/// Makes `folder`, unless it holds events or one of `inputs`.
pub fn prepare<'a>(folder: &Path, inputs: impl Iterator<Item = &'a EventFile>) -> Result<()> {
    ensure!(folder.is_dir() || !folder.exists(), "{}: it is not a folder", folder.display());
    fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
    let real = folder.canonicalize()?;
    let mut inputs = inputs.filter_map(|file| file.source.path()?.canonicalize().ok());
    let mut holds_input = inputs.any(|path| path.parent() == Some(&real));
    for kind in INPUT_KINDS {
        holds_input |= !io::list_events(folder, kind)?.is_empty();
    }
    ensure!(
        !holds_input,
        "{}: the folder holds input, which could be overwritten; give another for the output",
        folder.display()
    );
    Ok(())
}

/// An event with a table in two formats could not be read.
pub fn refuse_other_format(folder: &Path, format: io::Format) -> Result<()> {
    let files = io::list_events(folder, io::ResultTable::Measurements.kind())?;
    let mut paths = files.iter().filter_map(|file| file.source.path());
    if let Some(other) = paths.find(|path| path.extension() != Some(format.extension().as_ref())) {
        bail!("{} is in another format; give another folder for the output", other.display());
    }
    Ok(())
}

/// Says so if `folder` holds results that another `setup` has made. Those not written anew will stay.
pub fn warn_of_other_run(folder: &Path, setup: &Value) {
    let run = fs::read(folder.join("run.json"))
        .ok()
        .and_then(|text| serde_json::from_slice::<Value>(&text).ok());
    if let (Some(run), Some(setup)) = (run, setup.as_object())
        && setup.iter().any(|(key, value)| key != "until" && run["setup"][key] != *value)
    {
        note!(
            "warning: {} holds results of other settings; any that this run does not replace will stay",
            folder.display()
        );
    }
}
