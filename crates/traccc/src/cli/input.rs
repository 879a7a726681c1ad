//! The command-line arguments that choose the events to work on.

use std::path::{Path, PathBuf};

use crate::Detector;
use crate::io::{EventKind, EventSource};
use anyhow::{Result, bail, ensure};
pub use traccc_model::pageable_memory as pageable;

use crate::cli::flags::Shard;

/// Where the events are, and which of them to take.
#[derive(clap::Args)]
pub struct Input {
    /// A folder of eventNNNNNNNNN-cells.csv files (see --from), one such file, a table with a column `event`, a .raw file, or a ColliderML file of tracker hits [default: the built-in event]
    input: Option<PathBuf>,
    #[command(flatten)]
    window: Window,
    /// Divide the selected events into N equal parts, and take part I, counted from 0
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
}

/// The range of consecutive events that `--skip` and `--events` select.
#[derive(clap::Args, Clone, Copy)]
pub struct Window {
    /// Take at most N events [default: all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub events: Option<u64>,
    /// Skip the first N events
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub skip: usize,
}

impl Window {
    /// Returns the index after the last selected event.
    pub fn end(self) -> usize {
        self.skip.saturating_add(self.events.map_or(usize::MAX, |n| n as usize))
    }
}

impl Input {
    /// Selects all events at `path`.
    pub fn at(path: &Path) -> Self {
        Self::within(path, Window { events: None, skip: 0 })
    }

    /// Selects the events of `window` at `path`.
    pub fn within(path: &Path, window: Window) -> Self {
        Self { input: Some(path.into()), window, shard: None }
    }

    /// Returns the INPUT argument, or `None` for the built-in event.
    pub fn path(&self) -> Option<&Path> {
        self.input.as_deref()
    }

    /// Returns the input that the reconstructor needs, where `from` is the value of `--from`.
    pub fn kind(&self, from: &EventKind) -> Result<crate::Input> {
        match self.path() {
            Some(path) => Ok(from.input_at(path)?),
            None if matches!(from, EventKind::Cells) => Ok(crate::Input::Cells),
            None => Ok(crate::Input::Measurements),
        }
    }

    /// Lists the events, and applies `--skip`, `--events` and `--shard`.
    pub fn open(&self, from: &EventKind, detector: &Detector) -> Result<EventSource> {
        let mut events = match self.path() {
            Some(path) => EventSource::open(path, from, detector)?,
            None if matches!(from, EventKind::Cells) => EventSource::sample(detector),
            None => {
                bail!("the built-in event has only cells; --from {} needs an INPUT", from.name())
            }
        };
        let (skip, count) = (self.window.skip, events.len());
        events.narrow(skip..self.window.end());
        if skip >= count {
            events.check_end()?;
            ensure!(count == 0, "--skip {skip} leaves none of the {count} events");
        }
        if let Some(shard) = self.shard {
            events.keep_shard(shard.of(&(0..events.len())));
        }
        Ok(events)
    }
}
