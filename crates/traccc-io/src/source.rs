//! A file to read, on disk or built into the program, and its decoding.

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::Error;
use crate::compression::{compression_name, decompress};
use crate::limits::{MAX_FILE_BYTES, too_large};
use crate::run::RecordedRows;
use crate::table::{Contents, EventPart};

/// The bytes with which a Parquet file begins and ends.
pub(crate) const PARQUET_MAGIC: &[u8] = b"PAR1";

#[derive(Clone, Debug)]
enum Origin {
    Path(PathBuf),
    BuiltIn(traccc_data::File),
    /// One event of a table that has been opened, which only `Table::read` can read.
    Part(EventPart),
    /// One event of a CSV table of results that stays on the disk.
    Recorded(RecordedRows),
}

/// A file to read, or the rows of one event in a table of many. Any path converts into it.
///
/// The file may be compressed with Zstandard, gzip, xz, bzip2 or LZ4, or be the only file in a zip
/// archive. The format is recognised by its contents, not by its name.
#[derive(Clone, Debug)]
pub struct Source(Origin);

impl<P: AsRef<Path>> From<P> for Source {
    fn from(path: P) -> Self {
        Self(Origin::Path(path.as_ref().to_owned()))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Origin::Path(path) => path.display().fmt(f),
            Origin::BuiltIn((name, _)) => f.write_str(name),
            Origin::Part(part) => write!(f, "{}, event {}", part.path().display(), part.event),
            Origin::Recorded(rows) => write!(f, "{}, event {}", rows.path.display(), rows.event),
        }
    }
}

impl Source {
    pub(crate) fn built_in(file: traccc_data::File) -> Self {
        Self(Origin::BuiltIn(file))
    }

    /// Returns the file's path, or `None` if the file is built in.
    pub fn path(&self) -> Option<&Path> {
        match &self.0 {
            Origin::Path(path) => Some(path),
            Origin::BuiltIn(_) => None,
            Origin::Part(part) => Some(part.path()),
            Origin::Recorded(rows) => Some(&rows.path),
        }
    }

    pub(crate) fn of_part(part: EventPart) -> Self {
        Self(Origin::Part(part))
    }

    pub(crate) fn of_recorded(rows: RecordedRows) -> Self {
        Self(Origin::Recorded(rows))
    }

    pub(crate) fn event_part(&self) -> Option<&EventPart> {
        if let Origin::Part(part) = &self.0 { Some(part) } else { None }
    }

    /// Does what [`contents`](Self::contents) does for a regular file, but leaves the rows of a plain Parquet
    /// file on the disk.
    pub(crate) fn contents_on_disk(&self) -> Result<Contents, Error> {
        #[cfg(feature = "parquet")]
        if let Some(path) = self.path() {
            let mut start = [0; PARQUET_MAGIC.len()];
            let is_read = File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok();
            if is_read && start == PARQUET_MAGIC {
                return Ok(Contents::Columns(Box::new(crate::parquet::FlatColumns::on_disk(
                    path,
                )?)));
            }
        }
        self.contents()
    }

    /// Returns the file's text without a byte order mark, in lines that end in `\n`.
    ///
    /// Bytes that are not valid text become U+FFFD. A Parquet table is rendered as CSV. Fails if
    /// the file cannot be read or decompressed, or is in a format that no reader takes.
    pub fn text(&self) -> Result<String, Error> {
        self.text_of(self.bytes()?.into_owned())
    }

    /// Returns the [`text`](Self::text) of this file's `bytes`, for a caller that has already read
    /// the bytes to recognise their format.
    pub(crate) fn text_of(&self, bytes: Vec<u8>) -> Result<String, Error> {
        match self.contents_of(bytes)? {
            Contents::Text(text) => Ok(text),
            Contents::Columns(columns) => crate::table::to_csv(self, &*columns),
        }
    }

    /// Returns the typed columns of a Parquet file, or the [`text`](Self::text) of any other.
    #[doc(hidden)]
    pub fn contents(&self) -> Result<Contents, Error> {
        self.contents_of(self.bytes()?.into_owned())
    }

    fn contents_of(&self, bytes: Vec<u8>) -> Result<Contents, Error> {
        if let Some(cause) = crate::foreign_formats::describe(&bytes) {
            return Err(Error::in_file(self, cause));
        } else if let Some(name) = compression_name(&bytes) {
            let cause = format!("it is compressed twice, the first time with {name}: unpack it");
            return Err(Error::in_file(self, cause));
        } else if bytes.starts_with(PARQUET_MAGIC) {
            #[cfg(feature = "parquet")]
            return Ok(Contents::Columns(Box::new(crate::parquet::FlatColumns::open(
                self, bytes,
            )?)));
            #[cfg(not(feature = "parquet"))]
            return Err(Error::in_file(
                self,
                "this build reads no Parquet: save the table as CSV, or build with the feature `parquet`",
            ));
        }
        // Most files are UTF-8 with `\n` already, and need no copy.
        Ok(Contents::Text(match String::from_utf8(bytes) {
            Ok(text) if text.contains('\n') && !text.starts_with('\u{feff}') => text,
            Ok(text) => Self::decode(text.as_bytes()),
            Err(other) => Self::decode(other.as_bytes()),
        }))
    }

    /// Decodes UTF-8, or UTF-16 if a byte order mark says so. In a text with no `\n`, each `\r`
    /// becomes one.
    fn decode(bytes: &[u8]) -> String {
        let text = encoding_rs::UTF_8.decode(bytes).0;
        if text.contains('\n') { text.into_owned() } else { text.replace('\r', "\n") }
    }

    /// Returns the file's decompressed bytes.
    pub(crate) fn bytes(&self) -> Result<Cow<'static, [u8]>, Error> {
        let stored = match &self.0 {
            Origin::Path(path) => read(path).map_err(|e| Error::in_file(self, e))?.into(),
            Origin::BuiltIn((_, bytes)) => Cow::Borrowed(*bytes),
            Origin::Part(_) => return Err(Error::in_file(self, "it can be read only as a table")),
            Origin::Recorded(rows) => rows.read().map_err(|e| Error::in_file(self, e))?.into(),
        };
        let plain = decompress(&stored).map_err(|cause| Error::in_file(self, cause))?;
        Ok(plain.map_or(stored, Cow::Owned))
    }
}

/// Reads a whole file or pipe. Fails if it is longer than [`MAX_FILE_BYTES`].
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    let check =
        |len| if len > MAX_FILE_BYTES { Err(io::Error::other(too_large())) } else { Ok(()) };
    let declared = file.metadata()?.len();
    check(declared)?;
    bytes.try_reserve_exact(declared as usize)?;
    // A pipe declares no length.
    check(file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64)?;
    Ok(bytes)
}
