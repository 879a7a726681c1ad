//! Temporary files. The process keeps a list of them, so that they can all be removed on a signal.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};

use tempfile::{TempDir, TempPath};

use super::Staged;
use super::target::parent;
use crate::Error;

/// The prefix of every temporary file's name.
const PREFIX: &str = ".traccc-unfinished-";

/// The paths of all temporary files and folders that the process has at present.
static PATHS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
/// Held for reading while files are made or moved into place, and for writing when the process
/// ends.
static SHUTDOWN: RwLock<()> = RwLock::new(());

fn paths() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A guard that keeps a path in [`PATHS`] until it is dropped.
#[derive(Debug)]
struct Registration(PathBuf);

impl Registration {
    fn new(path: &Path) -> Self {
        paths().insert(path.to_owned());
        Self(path.to_owned())
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        paths().remove(&self.0);
    }
}

/// A temporary file, which is removed when this is dropped.
#[derive(Debug)]
pub(super) struct TemporaryFile {
    path: TempPath,
    _registration: Registration,
}

impl TemporaryFile {
    /// Creates and opens a temporary file in the folder of `target`.
    pub fn beside(target: &Path) -> io::Result<(File, Self)> {
        // `File::create_new` gives the usual permissions, where `tempfile` would restrict them.
        Self::make(target, |path| File::create_new(path))
    }

    /// Gives the file at `target` a second, temporary name in its folder.
    pub fn linked_to(target: &Path) -> io::Result<Self> {
        Ok(Self::make(target, |path| fs::hard_link(target, path))?.1)
    }

    fn make<T>(target: &Path, create: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(T, Self)> {
        let name = target.file_name().unwrap_or_default().to_string_lossy();
        let _guard = SHUTDOWN.read();
        let (file, path) = tempfile::Builder::new()
            .prefix(&format!("{PREFIX}{name:.32}-"))
            .make_in(parent(target), create)?
            .into_parts();
        Ok((file, Self { _registration: Registration::new(&path), path }))
    }
}

/// Moves the `staged` files into place, and removes the `stale` ones. [`abandon_unfinished`] waits
/// for this to end.
pub(super) fn commit(
    staged: impl IntoIterator<Item = Staged>,
    stale: &[PathBuf],
) -> Result<(), Error> {
    let _guard = SHUTDOWN.read();
    for Staged { file, target } in staged {
        file.path
            .persist(&target)
            .map_err(|failure| Error::in_file(target.display(), failure.error))?;
    }
    let remove =
        |path: &PathBuf| fs::remove_file(path).map_err(|e| Error::in_file(path.display(), e));
    stale.iter().try_for_each(remove)
}

/// A temporary folder, which is removed when this is dropped or [`abandon_unfinished`] is called.
#[derive(Debug)]
pub struct ScratchFolder {
    folder: TempDir,
    _registration: Registration,
}

impl ScratchFolder {
    /// Creates a folder in the system's temporary directory. Fails if that is not writable.
    pub fn new() -> io::Result<Self> {
        let _guard = SHUTDOWN.read();
        let folder = tempfile::tempdir()?;
        Ok(Self { _registration: Registration::new(folder.path()), folder })
    }

    /// Returns the folder's path.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// Removes all temporary files of this process. The process must then exit, since any further write
/// blocks.
pub fn abandon_unfinished() {
    std::mem::forget(SHUTDOWN.write());
    for path in paths().iter() {
        _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
    }
}

/// Removes the temporary files that a killed process has left in `folder`, if `is_wanted` selects
/// them for removal. It is given the temporary name without its prefix, which starts with up to 32
/// characters of the final name. Fails if one cannot be removed.
pub fn remove_unfinished(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Result<(), Error> {
    let remove = || {
        folder.read_dir()?.try_for_each(|entry| {
            let entry = entry?;
            let name = entry.file_name();
            let is_ours = name.to_string_lossy().strip_prefix(PREFIX).is_some_and(&is_wanted);
            if is_ours { fs::remove_file(entry.path()) } else { Ok(()) }
        })
    };
    remove().map_err(|cause: io::Error| Error::in_file(folder.display(), cause))
}
