//! The journal of a run: one line of JSON for each finished event. `run.json` is made from it, and
//! `--resume` continues from it. A run holds a lock on its journal until it ends.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::io::run::{Entry, Header};
use anyhow::{Context, Result, bail};

/// The time between flushes. If the process is killed, the events since the last flush are redone.
const FLUSH_PERIOD: Duration = Duration::from_millis(20);

/// The error message for a folder that another run has locked.
pub const IS_BUSY: &str = "another run is writing into the folder; wait for it, or give another";

/// Returns whether a run is writing the journal at `path`.
pub fn is_live(path: &Path) -> bool {
    File::open(path)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// An open, locked journal. Its first line is the header of `run.json`.
pub struct Journal {
    pub path: PathBuf,
    out: BufWriter<File>,
    flushed: Instant,
    /// The contents of the file before this run, for [`Self::restore`].
    before: Vec<u8>,
}

impl Journal {
    /// Opens or creates the journal at `path`, and locks it. Fails if another run has locked it.
    pub fn claim(path: PathBuf) -> Result<Self> {
        let (name, mut before) = (|| path.display().to_string(), Vec::new());
        let file = File::options().read(true).write(true).create(true).truncate(false).open(&path);
        let mut file = file.with_context(name)?;
        // Any other error means that the file system has no locks.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            bail!("{}: {IS_BUSY}", name());
        }
        file.read_to_end(&mut before).with_context(name)?;
        let out = BufWriter::with_capacity(1 << 16, file);
        Ok(Self { path, out, flushed: Instant::now(), before })
    }

    /// Calls `write`, and adds the journal's path to its error.
    fn with_path(&mut self, write: impl FnOnce(&mut Self) -> io::Result<()>) -> Result<()> {
        write(self).with_context(|| self.path.display().to_string())
    }

    fn clear(&mut self) -> io::Result<()> {
        self.out.rewind()?;
        self.out.get_ref().set_len(0)
    }

    fn write_line(&mut self, line: &impl serde::Serialize) -> io::Result<()> {
        serde_json::to_writer(&mut self.out, line)?;
        self.out.write_all(b"\n")
    }

    /// Replaces the contents of the journal, and waits until they are on the disk.
    pub fn restart<'a>(
        &mut self,
        header: &Header,
        mut entries: impl Iterator<Item = &'a Entry>,
    ) -> Result<()> {
        self.with_path(|journal| {
            journal.clear()?;
            journal.write_line(header)?;
            entries.try_for_each(|entry| journal.write_line(entry))
        })?;
        self.sync()
    }

    /// Appends `entry`, which overrides any earlier entry of the same event.
    pub fn add(&mut self, entry: &Entry) -> Result<()> {
        self.with_path(|journal| {
            journal.write_line(entry)?;
            if journal.flushed.elapsed() > FLUSH_PERIOD {
                journal.flushed = Instant::now();
                journal.out.flush()?;
            }
            Ok(())
        })
    }

    /// Passes all entries to the operating system, so that they outlast a kill.
    pub fn flush(&mut self) -> Result<()> {
        self.with_path(|journal| journal.out.flush())
    }

    /// Waits until all entries are on the disk.
    pub fn sync(&mut self) -> Result<()> {
        self.with_path(|journal| {
            journal.out.flush().and_then(|()| journal.out.get_ref().sync_data())
        })
    }

    /// Removes the file.
    pub fn remove(mut self) -> Result<()> {
        self.with_path(|journal| fs::remove_file(&journal.path))
    }

    /// Restores the file to its state before this run, or removes it if it was empty or absent.
    pub fn restore(mut self) -> Result<()> {
        if self.before.is_empty() {
            return self.remove();
        }
        self.with_path(|journal| {
            journal.clear().and_then(|()| journal.out.write_all(&journal.before))
        })?;
        self.sync()
    }
}
