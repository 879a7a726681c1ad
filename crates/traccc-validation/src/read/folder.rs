//! Files by kind and event.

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

    /// The same, with the files of another shard's folder.
    pub fn join(mut self, path: &Path) -> Result<Self, Error> {
        for (kind, files) in &mut self.files {
            files.extend(list_events(path, kind)?);
            files.sort_by_key(|file| file.number);
        }
        let pairs = self.files.values().flat_map(|files| files.windows(2));
        let repeats = pairs.filter(|pair| pair[0].number == pair[1].number);
        match repeats.min_by_key(|pair| pair[1].source.to_string()) {
            Some([one, other]) => {
                let cause = format!("{} holds event {} too", one.source, one.number);
                Err(Error::in_file(&other.source, cause))
            }
            _ => Ok(self),
        }
    }

    /// By number.
    pub fn files(&self, kind: &str) -> &[EventFile] {
        self.files.get(kind).map_or(&[], Vec::as_slice)
    }

    pub fn has(&self, kind: &str) -> bool {
        !self.files(kind).is_empty()
    }

    /// The kind of file that has the particles. ACTS's writer has gone by two names.
    pub fn particles(&self) -> &'static str {
        if self.has("particles_initial") { "particles_initial" } else { "particles" }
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
