//! Reading and writing of detray's JSON files. Both the present format and the older one, in which
//! a surface has a single `mask`, are read.
//!
//! Geometry, homogeneous material and material maps are read. Files of surface grids are accepted
//! but not used, since this crate builds its own grids. Such files are written so that the C++
//! detray library can navigate an exported detector.
//!
//! A module's identifier is its `source` in the file, or its detray `identifier` if it has no
//! source.
//!
//! ```
//! use detray::builder::{Mask, Telescope};
//! use detray::geometry::Ring;
//!
//! let geometry = Telescope::new(Mask::of::<Ring>(&[5.0, 40.0]), [100.0, 200.0]).build()?;
//! let files = detray::json::write(&geometry)?;
//! assert_eq!(files[0].0, "telescope_geometry.json");
//! assert_eq!(detray::json::read(&files)?.modules().len(), 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod grids;
mod material;
mod payload;
mod read;
mod shapes;
mod write;

use std::fmt;
use std::path::{Path, PathBuf};

pub use read::read;
pub use write::write;

use crate::builder::Geometry;

/// A file that could not be read, or a detector that the format cannot hold.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub struct Error {
    /// The name of the file, or that of the detector if the error arose in writing.
    pub file: String,
    /// The line of the fault, counted from 1, if it is known.
    pub line: Option<u64>,
    /// A description of the fault.
    pub cause: String,
}

impl Error {
    fn new(file: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self { file: file.to_string(), line: None, cause: cause.to_string() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}, line {line}: {}", self.file, self.cause),
            None => write!(f, "{}: {}", self.file, self.cause),
        }
    }
}

/// The extensions of compressed files.
const COMPRESSED: [&str; 9] = ["zst", "zstd", "gz", "gzip", "xz", "bz2", "lz4", "zip", "7z"];

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|extension| extensions.iter().any(|end| extension.eq_ignore_ascii_case(end)))
}

/// Returns the `.json` files of `folder`, sorted by name. If it has none and exactly one subfolder,
/// as an unpacked archive has, returns those of the subfolder.
///
/// A compressed file such as `x.json.gz` is listed too, unless `x.json` is beside it.
///
/// # Errors
///
/// Fails if the folder cannot be read, or has no such files.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let list = |folder: &Path| -> Result<(Vec<_>, Vec<_>), Error> {
        let paths = folder.read_dir().and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> = paths.map_err(|e| Error::new(folder.display(), e))?;
        paths.retain(|path| path.file_name().is_none_or(|name| name.as_encoded_bytes()[0] != b'.'));
        paths.sort();
        let (folders, mut files): (Vec<_>, Vec<_>) =
            paths.into_iter().partition(|path| path.is_dir());
        files.retain(|path| {
            let unpacked = path.with_extension("");
            has_extension(path, &["json"])
                || (has_extension(path, &COMPRESSED)
                    && has_extension(&unpacked, &["json"])
                    && !unpacked.exists())
        });
        Ok((files, folders))
    };
    let (mut files, folders) = list(folder)?;
    if let ([], [only]) = (&files[..], &folders[..]) {
        files = list(only)?.0;
    }
    if files.is_empty() {
        return Err(Error::new(folder.display(), "the folder has no .json files"));
    }
    Ok(files)
}

/// Reads the detector from the [files in](files_in) `folder`.
///
/// # Errors
///
/// Fails as [`files_in`] and [`read()`] do, and if a file cannot be read or is compressed.
pub fn read_folder(folder: impl AsRef<Path>) -> Result<Geometry, Error> {
    let files = files_in(folder.as_ref())?.into_iter().map(|path| {
        let text = std::fs::read_to_string(&path).map_err(|e| Error::new(path.display(), e))?;
        Ok((path.display().to_string(), text))
    });
    read(&files.collect::<Result<Vec<_>, _>>()?)
}
