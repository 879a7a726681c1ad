//! The files of an apparatus, identified by their contents.
//!
//! A *record* is a `simulation.json` or a `run.json`, which names the files that a run used.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::Error;

/// Returns the SHA-256 hash of `bytes` in hexadecimal.
pub(super) fn hex_digest(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes))
}

fn hex(digest: &[u8]) -> String {
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Returns the SHA-256 hash of a file in hexadecimal, as `sha256sum` prints it. Fails if the file
/// cannot be read.
pub fn sha256(path: &Path) -> Result<String, Error> {
    let hash = || {
        let (mut file, mut hasher, mut buffer) =
            (File::open(path)?, Sha256::new(), vec![0; 1 << 16]);
        loop {
            match file.read(&mut buffer)? {
                0 => return Ok(hex(&hasher.finalize())),
                count => hasher.update(&buffer[..count]),
            }
        }
    };
    hash().map_err(|cause: std::io::Error| Error::in_file(path.display(), cause))
}

/// Returns the files that `path` stands for: the detray JSON files if it is a folder, and else
/// `path` itself.
pub(super) fn members(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() { detray::json::files_in(path).unwrap_or_default() } else { vec![path.into()] }
}

/// Returns the hash of a file or of a folder of detray JSON. A pipe has none, since it can be read
/// only once.
fn hash_of(path: &Path) -> Option<String> {
    if path.is_dir() {
        let hashes = members(path).into_iter().map(|file| sha256(&file).ok());
        let mut hashes: Vec<_> = hashes.collect::<Option<_>>()?;
        hashes.sort();
        Some(hex_digest(hashes.concat()))
    } else {
        path.is_file().then(|| sha256(path).ok())?
    }
}

/// A file as `simulation.json` or `run.json` identifies it.
#[derive(Clone, Debug)]
pub(super) struct NamedFile {
    /// The path as the user gave it.
    pub name: String,
    /// The hash of the file's contents. Records of release 0.1.0 have none.
    pub sha256: Option<String>,
    /// The file's absolute path at the time that the record was written.
    pub location: Option<String>,
}

impl NamedFile {
    /// Describes the file that is now at `path`, and hashes its contents.
    pub fn at(path: &Path) -> Self {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let location = path.canonicalize().ok().as_deref().map(text);
        Self { name: text(path), sha256: hash_of(path), location }
    }

    /// Returns whether both files have the same contents or, if a hash is missing, the same name.
    pub fn matches(&self, other: &Self) -> bool {
        match (&self.sha256, &other.sha256) {
            (Some(own), Some(other)) => own == other,
            _ => self.name == other.name,
        }
    }

    /// Finds this file, which the record at the path `record` names. Fails if it is missing,
    /// changed or ambiguous.
    ///
    /// A relative name is tried from the record's folder and from each folder above it. The present
    /// working directory may differ from that of the run, so it is searched only if a hash can
    /// confirm the file. With a hash, the recorded absolute path is tried too, and so is the bare
    /// file name in the record's folder.
    pub fn find(&self, record: &Path) -> Result<Self, String> {
        let (name, record) = (Path::new(&self.name), record.canonicalize().unwrap_or_default());
        let mut candidates =
            Vec::from_iter(record.ancestors().skip(1).map(|folder| folder.join(name)));
        if self.sha256.is_some() {
            let beside = name.file_name().map(|name| record.with_file_name(name));
            let first = [name.into()].into_iter().chain(self.location.iter().map(PathBuf::from));
            candidates = first.chain(candidates).chain(beside).collect();
        }
        candidates.dedup();
        let mut found = candidates.iter().filter(|path| path.is_file()).map(|path| Self::at(path));
        let Some(first) = found.next() else { return Err(format!("{} is not found", self.name)) };
        if self.sha256.is_some() {
            let changed = format!("the contents of {} have changed since", first.name);
            [first].into_iter().chain(found).find(|file| file.matches(self)).ok_or(changed)
        } else if let Some(other) = found.find(|other| !other.matches(&first)) {
            Err(format!("{} may be {} or {}, which differ", self.name, first.name, other.name))
        } else {
            Ok(first)
        }
    }
}
