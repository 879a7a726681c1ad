//! The events that a run has finished, a line each. `run.json` is made of it, and `--resume` goes on
//! from it. A run holds a lock on its journal for as long as it lives.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use traccc::io::run::{Entry, Header};

/// A kill loses the lines of so long, whose events are then done again.
const FLUSH_PERIOD: Duration = Duration::from_millis(200);

pub const IS_BUSY: &str = "another run is writing into the folder; wait for it, or give another";

/// Whether a run is writing the journal at `path`.
pub fn is_live(path: &Path) -> bool {
    File::open(path)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Its first line is the header of `run.json`.
pub struct Journal {
    pub path: PathBuf,
    out: BufWriter<File>,
    flushed: Instant,
    /// What the file held before this run.
    before: Vec<u8>,
}

impl Journal {
    /// Opens or makes the file, and locks it.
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

    fn with_name(&mut self, write: impl FnOnce(&mut Self) -> io::Result<()>) -> Result<()> {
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

    /// Replaces its contents, and waits until they are on the disk.
    pub fn restart<'a>(
        &mut self,
        header: &Header,
        mut entries: impl Iterator<Item = &'a Entry>,
    ) -> Result<()> {
        self.with_name(|journal| {
            journal.clear()?;
            journal.write_line(header)?;
            entries.try_for_each(|entry| journal.write_line(entry))
        })?;
        self.sync()
    }

    /// Adds a line, which overrides any earlier one of the same event.
    pub fn add(&mut self, entry: &Entry) -> Result<()> {
        self.with_name(|journal| {
            journal.write_line(entry)?;
            if journal.flushed.elapsed() > FLUSH_PERIOD {
                journal.flushed = Instant::now();
                journal.out.flush()?;
            }
            Ok(())
        })
    }

    /// Waits until all that it has is on the disk.
    pub fn sync(&mut self) -> Result<()> {
        self.with_name(|journal| {
            journal.out.flush().and_then(|()| journal.out.get_ref().sync_data())
        })
    }

    /// Removes the file.
    pub fn remove(mut self) -> Result<()> {
        self.with_name(|journal| fs::remove_file(&journal.path))
    }

    /// Leaves things as they were before this run.
    pub fn restore(mut self) -> Result<()> {
        if self.before.is_empty() {
            return self.remove();
        }
        self.with_name(|journal| {
            journal.clear().and_then(|()| journal.out.write_all(&journal.before))
        })?;
        self.sync()
    }
}
