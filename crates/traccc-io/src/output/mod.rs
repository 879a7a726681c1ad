//! Writes files atomically: each appears complete or not at all.

mod folder;
mod growing;
mod target;
mod unfinished;

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

pub use self::folder::{OutputFolder, lock_folder};
pub(crate) use self::growing::GrowingFile;
use self::target::Target;
pub use self::target::{FileId, check_writable, would_replace};
use self::unfinished::TemporaryFile;
pub use self::unfinished::{ScratchFolder, abandon_unfinished, remove_unfinished};
use crate::Error;

/// The writer that receives the contents of a file.
type Out<'a> = &'a mut (dyn Write + Send);

const BUFFER_BYTES: usize = 1 << 16;

/// A complete temporary file, which is removed unless it is moved into place.
#[derive(Debug)]
struct Staged {
    file: TemporaryFile,
    target: PathBuf,
}

/// Writes `contents` to a temporary file beside the file that `path` leads to. A device or a pipe
/// is written directly, and gives `None`.
fn stage(
    path: &Path,
    contents: impl FnOnce(Out<'_>) -> io::Result<()>,
) -> io::Result<Option<Staged>> {
    let (out, staged): (Box<dyn Write + Send>, _) = match Target::of(path)? {
        Target::Stream => (target::open_stream(path)?, None),
        Target::New(target) => {
            let (out, file) = TemporaryFile::beside(&target)?;
            (Box::new(out), Some(Staged { file, target }))
        }
        Target::Existing(target, old) => {
            target::ensure_writable(&target, &old)?;
            let (out, file) = TemporaryFile::beside(&target)?;
            target::inherit(&out, &old)?;
            (Box::new(out), Some(Staged { file, target }))
        }
    };
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, out);
    contents(&mut out)?;
    out.flush()?;
    Ok(staged)
}

/// Lets `contents` write a file, which replaces any file at `path` only once it is complete.
///
/// A symbolic link is followed, and the new file inherits the permissions of the one that it
/// replaces. A device or a pipe is written directly. Fails if the writing does, or if the existing
/// file is read-only.
pub fn write_whole(
    path: &Path,
    contents: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> Result<(), Error> {
    let staged = stage(path, contents).map_err(|cause| Error::in_file(path.display(), cause))?;
    unfinished::commit(staged, &[])
}

/// Does what [`write_whole`] does, but fails if `path` already holds different contents.
///
/// The comparison stops `contents` at the first byte that differs.
pub fn write_new(
    path: &Path,
    contents: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> Result<(), Error> {
    if !would_replace(path) || path.metadata().is_ok_and(|old| old.len() == 0) {
        return write_whole(path, contents);
    }
    let compared = compare(path, &mut io::sink(), false, contents);
    compared.map_err(|cause| Error::in_file(path.display(), cause))
}

/// A writer that passes bytes on as long as they equal those of an older file.
struct Comparison<'a> {
    out: Out<'a>,
    old: BufReader<File>,
    /// Whether the new contents may go on beyond the end of the old.
    may_extend: bool,
    /// A buffer for the old file's bytes that the current write is compared with.
    expected: Vec<u8>,
}

fn differs() -> io::Error {
    let cause =
        "the file exists, with other contents; give --overwrite to replace it, or another output";
    io::Error::new(io::ErrorKind::AlreadyExists, cause)
}

impl Write for Comparison<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.expected.clear();
        (&mut self.old).take(bytes.len() as u64).read_to_end(&mut self.expected)?;
        if *bytes != *self.expected && !(self.may_extend && bytes.starts_with(&self.expected)) {
            return Err(differs());
        }
        self.out.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Lets `contents` write to `out`, and fails unless it writes exactly the bytes of the file `old`.
/// With `may_extend`, it may write further bytes after those.
fn compare(
    old: &Path,
    out: Out<'_>,
    may_extend: bool,
    contents: impl FnOnce(Out<'_>) -> io::Result<()>,
) -> io::Result<()> {
    let old = BufReader::with_capacity(BUFFER_BYTES, File::open(old)?);
    let mut comparison = Comparison { out, old, may_extend, expected: Vec::new() };
    contents(&mut comparison)?;
    if comparison.old.read(&mut [0])? == 0 { Ok(()) } else { Err(differs()) }
}
