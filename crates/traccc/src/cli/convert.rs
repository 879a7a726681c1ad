//! `traccc convert`: converts events between folders and raw files, and field maps between formats.

use std::collections::HashSet;
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::io::output::{OutputFolder, ScratchFolder, check_writable, would_replace};
use crate::io::{self, ApparatusRecord, EventKind, EventSource, RawWriter};
use crate::{Detector, Event};
use anyhow::{Context, Result, anyhow, ensure};

use crate::cli::flags::DetectorArgs;
use crate::cli::input::{self, Window};
use crate::cli::outputs::{Outputs, Overwrite, SIMULATION, is_input_table, is_record};

/// The extensions that mark the output as a field map.
const FIELD_EXTENSIONS: [&str; 3] = ["cvf", "txt", "csv"];

#[derive(clap::Args)]
pub struct Args {
    /// Events to convert: folders of eventNNNNNNNNN-cells.csv, such files, or .raw files; or one
    /// field map
    #[arg(required = true)]
    input: Vec<PathBuf>,
    /// Output: a .raw file or a folder for events; a .cvf, .txt or .csv file for a field map
    output: PathBuf,
    #[command(flatten)]
    window: Window,
    /// Renumber the events from 0, which is necessary if the inputs share event numbers
    #[arg(long)]
    renumber: bool,
    #[command(flatten)]
    overwrite: Overwrite,
    #[command(flatten)]
    detector: DetectorArgs,
}

/// Why an event was not written.
enum Failure {
    /// The event is bad. The output can still be finished with the events before it.
    Input(anyhow::Error),
    /// Writing has failed, so the output cannot be finished.
    Output(std::io::Error),
}

impl Args {
    /// Calls `write` on the selected events up to the first bad one. Returns the number of events
    /// written, and the failure if there was one.
    fn for_each(
        &self,
        inputs: &[EventSource],
        mut write: impl FnMut(&EventSource, Event) -> Result<(), Failure>,
    ) -> (u64, Result<(), Failure>) {
        let mut written = 0;
        let outcome = inputs.iter().try_for_each(|input| {
            let (writing, reading) =
                input.stream(0..input.len(), &input::pageable, &Ok, |events| {
                    for event in events {
                        write(
                            input,
                            if self.renumber { event.with_number(written) } else { event },
                        )?;
                        written += 1;
                    }
                    Ok(())
                });
            writing.and(reading.and_then(|()| Ok(input.check_end()?)).map_err(Failure::Input))
        });
        (written, outcome)
    }

    /// Opens the inputs, and applies `--skip` and `--events` to their combined list of events.
    fn open(&self, detector: &Detector) -> Result<Vec<EventSource>> {
        let (mut wanted, mut inputs) = (self.window.skip..self.window.end(), Vec::new());
        for path in &self.input {
            let mut events = EventSource::open(path, &EventKind::Cells, detector)?;
            let all = events.len();
            events.narrow(wanted.clone());
            wanted = wanted.start.saturating_sub(all)..wanted.end.saturating_sub(all);
            inputs.push(events);
        }
        ensure!(
            self.window.skip == 0 || inputs.iter().any(|input| !input.is_empty()),
            "--skip {} leaves no event",
            self.window.skip
        );
        Ok(inputs)
    }

    /// Writes a raw file. Returns the number of events in it, and the error of a bad event if there
    /// was one.
    fn to_raw(
        &self,
        inputs: &[EventSource],
        detector: &Detector,
        outputs: &Outputs,
    ) -> Result<(u64, Result<()>)> {
        outputs.check_raw(&self.output)?;
        let (mut outcome, is_new) = ((0, Ok(())), !would_replace(&self.output));
        let written = outputs.write_data(&self.output, |out| {
            let mut raw = RawWriter::new(out, detector)?;
            let (events, failure) = self.for_each(inputs, |input, event| {
                raw.write(&event).map_err(|error| match error.downcast::<crate::Error>() {
                    Ok(error) => Failure::Input(input.blame(error)),
                    Err(error) if error.kind() == ErrorKind::InvalidInput => {
                        Failure::Input(anyhow!("{error}; see --renumber"))
                    }
                    Err(error) => Failure::Output(error),
                })
            });
            match failure {
                Err(Failure::Output(error)) => return Err(error),
                Err(Failure::Input(error)) => outcome = (events, Err(error)),
                Ok(()) => outcome.0 = events,
            }
            // Keep the events before a bad one in a new file, but never replace an existing file
            // with them.
            if outcome.1.is_err() && !(events > 0 && is_new) {
                outcome.0 = 0;
                Err(ErrorKind::Interrupted.into())
            } else {
                raw.finish()
            }
        });
        match (written, outcome) {
            (Err(_), (0, Err(error))) => Err(error),
            (written, outcome) => Ok(written.map(|()| outcome)?),
        }
    }

    /// Writes a folder of cell tables. Returns the number of events in it, and the error of a bad
    /// event if there was one.
    fn to_folder(
        &self,
        inputs: &[EventSource],
        detector: &Detector,
        outputs: &Outputs,
    ) -> Result<(u64, Result<()>)> {
        let is_cells = |path: &Path| io::parse_name(path).is_some_and(|name| name.1 == "cells");
        outputs
            .check_no_input_in(&self.output, |path| is_cells(path) || path.ends_with(SIMULATION))?;
        let folder = OutputFolder::open(&self.output, outputs.overwrite, is_cells)?;
        let (is_new, record) = (folder.earlier().next().is_none(), self.output.join(SIMULATION));
        ensure!(
            !folder.others().any(|path| is_input_table(path) || is_record(path)),
            "{}: the folder holds truth or results, which these cells would not match; give another",
            self.output.display()
        );
        ensure!(
            outputs.overwrite || !is_new || !record.exists(),
            "{}: the file exists; give --overwrite to replace it, or another folder",
            record.display()
        );
        check_writable(&record)?;
        let mut seen = HashSet::new();
        let (events, failure) = self.for_each(inputs, |input, event| {
            let cells =
                event.cells(detector).map_err(|error| Failure::Input(input.blame(error)))?;
            if !seen.insert(event.number()) {
                return Err(Failure::Input(anyhow!(
                    "two events have the number {}; see --renumber",
                    event.number()
                )));
            }
            let name = io::event_file_name(event.number(), "cells");
            let written = folder.write(&name, |out| io::write_cells(out, &cells));
            written.map_err(|error| Failure::Output(std::io::Error::other(error)))
        });
        match failure {
            Err(Failure::Output(error)) => Err(error.into()),
            Err(Failure::Input(error)) => Ok((if is_new { events } else { 0 }, Err(error))),
            Ok(()) => Ok(folder.finish().map(|()| (events, Ok(())))?),
        }
    }
}

fn has_field_extension(path: &Path) -> bool {
    path.extension()
        .is_some_and(|found| FIELD_EXTENSIONS.iter().any(|field| found.eq_ignore_ascii_case(field)))
}

pub fn run(args: &Args) -> Result<()> {
    let outputs =
        args.overwrite.protecting(args.input.iter().cloned().chain(args.detector.paths()));
    let output = args.output.display();
    outputs.check_data(&args.output)?;
    if has_field_extension(&args.output) {
        let hint =
            || format!("{output} is named as a field map; events go to a .raw file or a folder");
        ensure!(
            args.input.len() == 1 && !args.input[0].is_dir() && !io::is_raw(&args.input[0]),
            hint()
        );
        let field = io::read_field(&(&args.input[0]).into()).with_context(hint)?;
        // Write the map to a scratch file first, so that it can be compared with an existing output.
        let scratch = ScratchFolder::new()?;
        let map = scratch.path().join(args.output.file_name().unwrap_or_default());
        io::write_field(&map, &field).map_err(|error| anyhow!("{output}: {}", error.cause))?;
        return outputs
            .write_data(&args.output, |out| std::io::copy(&mut File::open(map)?, out).map(drop));
    }
    let detector = args.detector.detector_with_cells()?;
    let inputs = args.open(&detector)?;
    let record = ApparatusRecord::shared_by(&args.input)?;
    // Without --overwrite, an existing output keeps its events, and so also its `simulation.json`.
    let earlier = ApparatusRecord::beside(&args.output).ok().flatten();
    let earlier = earlier.filter(|_| !outputs.overwrite);
    ensure!(
        record.as_ref().zip(earlier.as_ref()).is_none_or(|(new, old)| new.agrees_with(old)),
        "{output}: it is recorded with another field or material; give --overwrite to replace it, \
         or another output"
    );
    let convert = if io::is_raw_file(&args.output) { Args::to_raw } else { Args::to_folder };
    let (events, outcome) = convert(args, &inputs, &detector, &outputs)?;
    if outcome.is_ok() || events > 0 {
        if record.is_some() || earlier.is_none() {
            ApparatusRecord::write_beside(&args.output, record.map(|record| record.to_json()))?;
        }
        crate::cli::print(&format!(
            "{output} has {events} event{}\n",
            if events == 1 { "" } else { "s" }
        ))?;
    }
    outcome
}
