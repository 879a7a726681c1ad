//! The files of an apparatus, identified by their contents.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::Error;

pub(super) fn hex_digest(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes))
}

fn hex(digest: &[u8]) -> String {
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The SHA-256 hash of a file in hexadecimal, as `sha256sum` prints it.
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

/// The files that `path` stands for: those of a folder of detray JSON, or else itself.
pub(super) fn members(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() { detray::json::files_in(path).unwrap_or_default() } else { vec![path.into()] }
}

/// The hash of a file or of a folder of detray JSON. A pipe has none, since it can be read only once.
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

/// A file as a record names it.
#[derive(Clone, Debug)]
pub(super) struct NamedFile {
    /// The path as the user gave it.
    pub name: String,
    /// The hash of its contents. Records of release 0.1.0 have none.
    pub sha256: Option<String>,
    /// Its absolute path when the record was made.
    pub location: Option<String>,
}

impl NamedFile {
    pub fn at(path: &Path) -> Self {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let location = path.canonicalize().ok().as_deref().map(text);
        Self { name: text(path), sha256: hash_of(path), location }
    }

    /// Whether both have the same contents or, where those are not known, the same name.
    pub fn matches(&self, other: &Self) -> bool {
        match (&self.sha256, &other.sha256) {
            (Some(own), Some(other)) => own == other,
            _ => self.name == other.name,
        }
    }

    /// Finds the file again for the record at `record`, or says why that cannot be done.
    ///
    /// A relative name is tried from the record's folder and from each folder above it. The working
    /// directory of today says nothing about that of the run, so it counts only if a hash confirms it.
    pub fn find(&self, record: &Path) -> Result<Self, String> {
        let (name, record) = (Path::new(&self.name), record.canonicalize().unwrap_or_default());
        let mut places = Vec::from_iter(record.ancestors().skip(1).map(|folder| folder.join(name)));
        if self.sha256.is_some() {
            let beside = name.file_name().map(|name| record.with_file_name(name));
            let first = [name.into()].into_iter().chain(self.location.iter().map(PathBuf::from));
            places = first.chain(places).chain(beside).collect();
        }
        places.dedup();
        let mut found = places.iter().filter(|path| path.is_file()).map(|path| Self::at(path));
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
