//! A file that grows in steps, each of which appears complete or not at all.
//!
//! A kill can cut a write short, so nothing is written to the file under its own name. A hidden copy
//! gets the new bytes and takes the name. The former file becomes the hidden copy, and catches up.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use super::Staged;
use super::target::{self, Target};
use super::unfinished::{self, TemporaryFile};

/// A file that takes twice its size on the disk from the first [`append`](Self::append) until it is dropped.
#[derive(Debug)]
pub(crate) struct GrowingFile {
    /// The file's path, with symbolic links followed.
    path: PathBuf,
    visible: File,
    /// A hidden file with the same contents.
    copy: Option<(File, TemporaryFile)>,
}

impl GrowingFile {
    /// Opens the regular file at `path`, and cuts it to `len` bytes.
    pub fn open(path: &Path, len: u64) -> io::Result<Self> {
        let Target::Existing(path, metadata) = Target::of(path)? else {
            return Err(io::Error::other("a table of a whole run must be a regular file"));
        };
        let visible = File::options().append(true).open(&path)?;
        if metadata.len() != len {
            visible.set_len(len)?;
        }
        Ok(Self { path, visible, copy: None })
    }

    /// Appends all `pieces`, or none.
    pub fn append(&mut self, pieces: &[&[u8]]) -> io::Result<()> {
        let write = |file: &mut File| pieces.iter().try_for_each(|piece| file.write_all(piece));
        let (mut copy, name) = match self.copy.take() {
            Some(copy) => copy,
            None => {
                let (mut copy, name) = TemporaryFile::beside(&self.path)?;
                let metadata = self.visible.metadata()?;
                target::inherit(&copy, &metadata)?;
                io::copy(&mut File::open(&self.path)?.take(metadata.len()), &mut copy)?;
                (copy, name)
            }
        };
        write(&mut copy)?;
        let former_name = TemporaryFile::linked_to(&self.path)?;
        unfinished::commit([Staged { file: name, target: self.path.clone() }], &[])
            .map_err(|error| io::Error::other(error.cause))?;
        let mut former = std::mem::replace(&mut self.visible, copy);
        write(&mut former)?;
        self.copy = Some((former, former_name));
        Ok(())
    }
}
