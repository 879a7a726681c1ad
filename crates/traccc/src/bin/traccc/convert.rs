//! `traccc convert`.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use traccc::io::{self, ApparatusRecord, RawWriter};
use traccc::{Detector, Event};

use crate::flags::DetectorArgs;
use crate::folder;
use crate::input::{self, Events, Form, Window};

/// Those of an output that is a field map.
const FIELD_EXTENSIONS: [&str; 3] = ["cvf", "txt", "csv"];

#[derive(clap::Args)]
pub struct Args {
    /// Folders of eventNNNNNNNNN-cells.csv, such files, or .raw files; or one field map
    #[arg(required = true)]
    input: Vec<PathBuf>,
    /// A .raw file, or else a folder, for events; a .cvf, .txt or .csv file for a field map
    output: PathBuf,
    #[command(flatten)]
    window: Window,
    /// Number the events anew from 0, as inputs with the same numbers need
    #[arg(long)]
    renumber: bool,
    #[command(flatten)]
    detector: DetectorArgs,
}

/// Why an event was not written.
enum Fault {
    /// The output can still be finished.
    Input(anyhow::Error),
    Output(std::io::Error),
}

impl Args {
    /// Hands `write` the wanted events up to the first bad one, and returns how many it has taken.
    fn for_each(
        &self,
        inputs: &[Events],
        mut write: impl FnMut(&Events, Event) -> Result<(), Fault>,
    ) -> (u64, Result<(), Fault>) {
        let mut written = 0;
        let outcome = inputs.iter().try_for_each(|input| {
            let (writing, reading) = input.stream(0, &input::pageable, &Ok, |events| {
                for event in events {
                    write(input, if self.renumber { event.with_number(written) } else { event })?;
                    written += 1;
                }
                Ok(())
            });
            writing.and(reading.map_err(Fault::Input))
        });
        (written, outcome)
    }

    fn open(&self, detector: &Detector) -> Result<Vec<Events>> {
        let (mut wanted, mut inputs) = (self.window.skip..self.window.end(), Vec::new());
        for path in &self.input {
            let mut events = Events::open(path, &Form::Cells, detector)?;
            let all = events.len();
            events.narrow(wanted.clone());
            wanted = wanted.start.saturating_sub(all)..wanted.end.saturating_sub(all);
            inputs.push(events);
        }
        ensure!(
            self.window.skip == 0 || inputs.iter().any(|input| input.len() > 0),
            "--skip {} leaves no event",
            self.window.skip
        );
        Ok(inputs)
    }

    fn to_raw(&self, inputs: &[Events], detector: &Detector) -> Result<(u64, Result<()>)> {
        let mut outcome = (0, Ok(()));
        let written = io::write_whole(&self.output, |out| {
            let mut raw = RawWriter::new(out, detector)?;
            let (events, fault) = self.for_each(inputs, |input, event| {
                raw.write(&event).map_err(|error| match error.downcast::<traccc::Error>() {
                    Ok(error) => Fault::Input(input.blame(error)),
                    Err(error) if error.kind() == ErrorKind::InvalidInput => {
                        Fault::Input(anyhow!("{error}; see --renumber"))
                    }
                    Err(error) => Fault::Output(error),
                })
            });
            match fault {
                Err(Fault::Output(error)) => return Err(error),
                Err(Fault::Input(error)) => outcome = (events, Err(error)),
                Ok(()) => outcome.0 = events,
            }
            // With no event to keep, a file of that name stays as it was.
            if events == 0 && outcome.1.is_err() {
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

    fn to_folder(&self, inputs: &[Events], detector: &Detector) -> Result<(u64, Result<()>)> {
        folder::prepare(&self.output, inputs.iter().flat_map(Events::files))?;
        let (events, fault) = self.for_each(inputs, |input, event| {
            let cells = event.cells(detector).map_err(|error| Fault::Input(input.blame(error)))?;
            let path = self.output.join(io::event_file_name(event.number(), "cells"));
            if path.exists() {
                return Err(Fault::Input(anyhow!(
                    "two events have the number {}; see --renumber",
                    event.number()
                )));
            }
            io::write_whole(&path, |out| io::write_cells(out, &cells))
                .map_err(|error| Fault::Output(std::io::Error::other(error)))
        });
        match fault {
            Err(Fault::Output(error)) => Err(error.into()),
            Err(Fault::Input(error)) => Ok((events, Err(error))),
            Ok(()) => Ok((events, Ok(()))),
        }
    }
}

fn has_field_extension(path: &Path) -> bool {
    path.extension()
        .is_some_and(|own| FIELD_EXTENSIONS.iter().any(|field| own.eq_ignore_ascii_case(field)))
}

pub fn run(args: &Args) -> Result<()> {
    let (output, real) = (args.output.display(), args.output.canonicalize().ok());
    let is_input = |path: &PathBuf| real.is_some() && path.canonicalize().ok() == real;
    ensure!(!args.input.iter().any(is_input), "{output}: it is an input too; give another output");
    if has_field_extension(&args.output) {
        let about =
            || format!("{output} is named as a field map; events go to a .raw file or a folder");
        ensure!(
            args.input.len() == 1 && !args.input[0].is_dir() && !io::is_raw(&args.input[0]),
            about()
        );
        let field = io::read_field(&(&args.input[0]).into()).with_context(about)?;
        return Ok(io::write_field(&args.output, &field)?);
    }
    let detector = args.detector.detector_with_cells()?;
    let inputs = args.open(&detector)?;
    let record = ApparatusRecord::shared_by(&args.input)?;
    let convert = if input::is_raw_file(&args.output) { Args::to_raw } else { Args::to_folder };
    let (events, outcome) = convert(args, &inputs, &detector)?;
    if outcome.is_ok() || events > 0 {
        ApparatusRecord::write_beside(&args.output, record.map(|record| record.to_json()))?;
        crate::print(&format!(
            "{output} has {events} event{}\n",
            if events == 1 { "" } else { "s" }
        ))?;
    }
    outcome
}
