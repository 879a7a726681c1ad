//! Standard output for results, and standard error for messages and progress. Nothing here panics
//! if a stream is closed or full.

use std::fmt::Arguments;
use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};

/// Writes a line to standard error, with the arguments of `format!`.
macro_rules! note {
    ($($arguments:tt)+) => { $crate::cli::console::write_note(format_args!($($arguments)+)) };
}

/// Writes the line of a [`note!`]. A message that cannot be written is dropped.
pub fn write_note(message: Arguments<'_>) {
    _ = std::io::stderr().write_all(format!("{message}\n").as_bytes());
}

/// Writes to standard output. A closed pipe, as after `head`, is not an error; a full disk is.
pub fn print(text: &str) -> Result<()> {
    let mut out = std::io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("standard output"),
    }
}

/// Returns a progress bar for this number of `events`. It is drawn only on a terminal.
pub fn progress(events: usize) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} events, {eta} left")?;
    Ok(ProgressBar::new(events as u64).with_style(style))
}
