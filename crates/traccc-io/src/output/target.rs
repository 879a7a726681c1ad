//! Resolves the path of an output, and checks that it may be written.

use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::Error;

/// The longest chain of symbolic links that is followed, as in Linux.
const MAX_LINKS: usize = 40;

/// What a path names once its symbolic links are followed.
pub(super) enum Target {
    /// A path at which nothing exists yet.
    New(PathBuf),
    /// A regular file.
    Existing(PathBuf, Metadata),
    /// A device, a pipe, or an open descriptor such as `/dev/stdout`.
    Stream,
}

/// Returns the folder that holds `path`.
pub(super) fn parent(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref())
}

impl Target {
    pub fn of(path: &Path) -> io::Result<Self> {
        let mut path = path.to_owned();
        for _ in 0..MAX_LINKS {
            let found = match path.symlink_metadata() {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    return Ok(Self::New(path));
                }
                found => found?,
            };
            // `/dev/stdout` and its like lead to links under `/proc`, which stand for open
            // descriptors.
            if found.is_file() {
                return Ok(Self::Existing(path, found));
            } else if !found.is_symlink() || parent(&path).canonicalize()?.starts_with("/proc") {
                return Ok(Self::Stream);
            }
            path = parent(&path).join(path.read_link()?);
        }
        Err(io::Error::other("its symbolic links form a loop"))
    }
}

/// Opens a [`Target::Stream`]. The standard streams are not opened again: if they are redirected to
/// a file, a second descriptor would overwrite what the first has written.
pub(super) fn open_stream(path: &Path) -> io::Result<Box<dyn Write + Send>> {
    let is = |name: &str| FileId::of(path).is_some_and(|id| FileId::of(name.as_ref()) == Some(id));
    Ok(if is("/dev/stdout") {
        Box::new(io::stdout())
    } else if is("/dev/stderr") {
        Box::new(io::stderr())
    } else {
        Box::new(File::options().append(true).open(path)?)
    })
}

/// Fails if the file is read-only. The rename that replaces a file needs no permission on that
/// file, and would succeed without this check.
pub(super) fn ensure_writable(path: &Path, metadata: &Metadata) -> io::Result<()> {
    if metadata.permissions().readonly() {
        let cause = "the file is read-only; make it writable, or give another output";
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, cause));
    }
    File::options().write(true).open(path).map(drop)
}

/// Gives `file` the permissions of the one that it will replace, and its owner if that is allowed.
pub(super) fn inherit(file: &File, old: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        _ = fchown(file, None, Some(old.gid()));
        _ = fchown(file, Some(old.uid()), None);
    }
    // Some file systems have one mode for all files, and refuse to set any.
    let is_same = file.metadata()?.permissions() == old.permissions();
    if is_same { Ok(()) } else { file.set_permissions(old.permissions()) }
}

/// Returns whether writing to `path` would replace a file. It would not for a new name or a stream.
pub fn would_replace(path: &Path) -> bool {
    matches!(Target::of(path), Ok(Target::Existing(..)))
}

/// Fails if `path` leads to a file that may not be replaced, such as a read-only one.
pub fn check_writable(path: &Path) -> Result<(), Error> {
    let checked = Target::of(path).and_then(|target| match target {
        Target::Existing(path, metadata) => ensure_writable(&path, &metadata),
        _ => Ok(()),
    });
    checked.map_err(|cause| Error::in_file(path.display(), cause))
}

/// The identity of a file, which all its names and links share.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileId(#[cfg(unix)] [u64; 2], #[cfg(not(unix))] PathBuf);

impl FileId {
    /// Returns the identity of the file at `path`, if there is one. The file is not opened, so it
    /// may be a pipe.
    pub fn of(path: &Path) -> Option<Self> {
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            path.metadata().ok().map(|found| Self([found.dev(), found.ino()]))
        }
        #[cfg(not(unix))]
        path.canonicalize().ok().map(Self)
    }
}
