//! Writes a set of files, such as simulated events, in place of an earlier set.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::{Staged, check_writable, compare, remove_unfinished, stage, unfinished};
use crate::Error;

/// Creates `folder` if necessary, and locks it until the returned file is dropped.
///
/// If another process holds the lock, this blocks if `waits` is set, and fails otherwise. It
/// returns `None` on a file system without locks.
pub fn lock_folder(folder: &Path, waits: bool) -> Result<Option<File>, Error> {
    let failed = |cause: &dyn std::fmt::Display| Error::in_file(folder.display(), cause);
    if folder.exists() && !folder.is_dir() {
        return Err(failed(&"it is not a folder"));
    }
    fs::create_dir_all(folder).map_err(|cause| failed(&cause))?;
    let Ok(handle) = File::open(folder) else { return Ok(None) };
    match if waits { handle.lock().map_err(TryLockError::Error) } else { handle.try_lock() } {
        Ok(()) => Ok(Some(handle)),
        Err(TryLockError::Error(_)) => Ok(None),
        Err(TryLockError::WouldBlock) => {
            Err(failed(&"another run is writing into the folder; wait for it, or give another"))
        }
    }
}

/// A locked folder into which one job writes a set of files.
///
/// If the folder holds no earlier set, each file appears as soon as it is written. Otherwise
/// nothing changes until [`finish`](Self::finish), so a job that fails leaves the earlier set
/// intact.
#[derive(Debug)]
pub struct OutputFolder {
    path: PathBuf,
    overwrite: bool,
    /// The files of the earlier set.
    earlier: BTreeSet<PathBuf>,
    /// Everything else that was in the folder.
    others: Vec<PathBuf>,
    /// The path of each new file, with the temporary file that waits to be moved there. A device or
    /// a pipe has no temporary file.
    staged: Mutex<Vec<(PathBuf, Option<Staged>)>>,
    _lock: Option<File>,
}

impl OutputFolder {
    /// Creates and locks the folder. The files in it for which `belongs_to_set` holds are the
    /// earlier set.
    ///
    /// Without `overwrite`, the new set must reproduce all of the earlier one, as a repeated job
    /// does. Fails if the folder cannot be created or listed, or if another job holds its lock.
    pub fn open(
        path: &Path,
        overwrite: bool,
        belongs_to_set: impl Fn(&Path) -> bool,
    ) -> Result<Self, Error> {
        let _lock = lock_folder(path, false)?;
        let list = || path.read_dir()?.map(|entry| Ok(entry?.path())).collect();
        let all: io::Result<BTreeSet<_>> = list();
        let all = all.map_err(|cause| Error::in_file(path.display(), cause))?;
        let (earlier, others): (Vec<_>, _) = all.into_iter().partition(|file| belongs_to_set(file));
        let (path, earlier) = (path.to_owned(), BTreeSet::from_iter(earlier));
        Ok(Self { path, overwrite, earlier, others, staged: Mutex::default(), _lock })
    }

    /// Returns the files of the earlier set.
    pub fn earlier(&self) -> impl Iterator<Item = &Path> {
        self.earlier.iter().map(PathBuf::as_path)
    }

    /// Returns everything else in the folder, sorted by name. None of it is changed.
    pub fn others(&self) -> impl Iterator<Item = &Path> {
        self.others.iter().map(PathBuf::as_path)
    }

    /// Lets `contents` write the file `name` of the set. Several threads may write at the same
    /// time.
    ///
    /// Fails if the writing does, or if the file differs from the earlier one and `overwrite` was
    /// not set.
    pub fn write(
        &self,
        name: &str,
        contents: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
    ) -> Result<(), Error> {
        let path = self.path.join(name);
        // Without `overwrite`, the new contents must start with the old. They may be longer, so
        // that a file that a crash has cut short can be completed.
        let must_repeat = !self.overwrite && self.earlier.contains(&path) && path.is_file();
        let staged = stage(&path, |out| {
            if must_repeat { compare(&path, out, true, contents) } else { contents(out) }
        });
        let staged = staged.map_err(|cause| Error::in_file(path.display(), cause))?;
        if self.earlier.is_empty() {
            return unfinished::commit(staged, &[]);
        }
        self.staged.lock().unwrap_or_else(PoisonError::into_inner).push((path, staged));
        Ok(())
    }

    /// Replaces the earlier set with the new one. Earlier files that were not written again are
    /// removed. Fails if one of those is read-only, or if there is one and `overwrite` was not set.
    pub fn finish(mut self) -> Result<(), Error> {
        let staged = self.staged.into_inner().unwrap_or_else(PoisonError::into_inner);
        staged.iter().for_each(|(path, _)| _ = self.earlier.remove(path));
        let stale = Vec::from_iter(self.earlier);
        if let Some(other) = stale.first().filter(|_| !self.overwrite) {
            let cause =
                "the file belongs to another job; give --overwrite to remove it, or another folder";
            return Err(Error::in_file(other.display(), cause));
        }
        stale.iter().try_for_each(|path| check_writable(path))?;
        unfinished::commit(staged.into_iter().filter_map(|file| file.1), &stale)?;
        remove_unfinished(&self.path, |name| name.starts_with("event"))
    }
}
