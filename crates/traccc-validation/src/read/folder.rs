//! An index of the per-event files in a folder. A file's *kind* is its name suffix, such as `hits`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use traccc_io::{Error, EventFile, Source, event_file_name, list_events};

#[derive(Clone, Debug)]
pub struct Folder {
    pub path: PathBuf,
    files: HashMap<&'static str, Vec<EventFile>>,
}

impl Folder {
    pub fn open(path: &Path, kinds: &[&'static str]) -> Result<Self, Error> {
        let files = kinds.iter().map(|&kind| Ok((kind, list_events(path, kind)?)));
        Ok(Self { path: path.to_owned(), files: files.collect::<Result<_, Error>>()? })
    }

    /// Returns the files of one kind, sorted by event number.
    pub fn files(&self, kind: &str) -> &[EventFile] {
        self.files.get(kind).map_or(&[], Vec::as_slice)
    }

    pub fn has(&self, kind: &str) -> bool {
        !self.files(kind).is_empty()
    }

    /// Returns the kind of file that lists the particles. ACTS's writers have used several names.
    /// If there are `particles_simulated` files, the `particles` files lack the particles produced
    /// in the detector.
    pub fn particles(&self) -> &'static str {
        let complete = ["particles_initial", "particles_simulated"];
        complete.into_iter().find(|kind| self.has(kind)).unwrap_or("particles")
    }

    pub fn file(&self, event: u64, kind: &str) -> Result<&Source, Error> {
        let files = self.files(kind);
        let found = files.binary_search_by_key(&event, |file| file.number);
        found.map(|i| &files[i].source).map_err(|_| {
            let path = self.path.join(event_file_name(event, kind));
            Error::in_file(path.display(), "the file is missing, and every event needs one")
        })
    }

    pub fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::in_file(self.path.display(), cause)
    }
}
