//! The events that a command works on.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;
use traccc::io::{self, EventFile};
use traccc::{Detector, Event};

#[derive(clap::Args)]
pub struct Input {
    /// A folder of eventNNNNNNNNN-cells.csv (see --from), or one such file [default: the built-in event]
    input: Option<PathBuf>,
    /// Take at most this many events
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    events: Option<u64>,
    /// Leave out this many at the start
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip: usize,
}

impl Input {
    pub fn files(&self, of: traccc::Input) -> Result<Vec<EventFile>> {
        let all = match &self.input {
            Some(path) if of == traccc::Input::Cells => io::find_events(path, "cells")?,
            Some(path) => io::find_events(path, "measurements")?,
            None if of == traccc::Input::Cells => vec![EventFile::new(0, io::sample())],
            None => bail!("the built-in event is of cells; --from measurements needs an INPUT"),
        };
        ensure!(
            self.skip < all.len(),
            "--skip {} leaves none of the {} events",
            self.skip,
            all.len()
        );
        Ok(all
            .into_iter()
            .skip(self.skip)
            .take(self.events.map_or(usize::MAX, |n| n as usize))
            .collect())
    }
}

/// Reads `files` in parallel. The error is that of the first bad one.
pub fn read(files: &[EventFile], of: traccc::Input, detector: &Detector) -> Result<Vec<Event>> {
    let read = if of == traccc::Input::Cells { io::read_cells } else { io::read_measurements };
    let events: Vec<_> = files.par_iter().map(|file| read(&file.source, detector)).collect();
    Ok(events.into_iter().collect::<Result<_, _>>()?)
}
