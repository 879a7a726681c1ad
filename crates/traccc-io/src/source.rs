//! Where bytes come from.

use std::borrow::Cow;
use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::Error;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const XZ_MAGIC: [u8; 6] = *b"\xfd7zXZ\0";
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

#[derive(Clone, Debug)]
enum Origin {
    Path(PathBuf),
    BuiltIn(traccc_data::File),
}

/// A file to read. It may be compressed with Zstandard, gzip or xz.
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
        }
    }
}

impl Source {
    pub(crate) fn built_in(file: traccc_data::File) -> Self {
        Self(Origin::BuiltIn(file))
    }

    /// Where it is, unless it is built in.
    pub fn path(&self) -> Option<&Path> {
        if let Origin::Path(path) = &self.0 { Some(path) } else { None }
    }

    /// Its text, without a byte order mark, in lines that end in `\n`.
    /// Bytes that are not text become U+FFFD.
    pub fn text(&self) -> Result<String, Error> {
        // Most files are such text already, and need no copy.
        Ok(match String::from_utf8(self.bytes()?.into_owned()) {
            Ok(text) if text.contains('\n') && !text.starts_with('\u{feff}') => text,
            Ok(text) => Self::decode(text.as_bytes()),
            Err(other) => Self::decode(other.as_bytes()),
        })
    }

    /// The [`text`](Self::text) of `bytes`, for a reader that had to see them first.
    pub(crate) fn decode(bytes: &[u8]) -> String {
        let text = encoding_rs::UTF_8.decode(bytes).0;
        if text.contains('\n') { text.into_owned() } else { text.replace('\r', "\n") }
    }

    pub(crate) fn bytes(&self) -> Result<Cow<'static, [u8]>, Error> {
        let stored = match &self.0 {
            Origin::Path(path) => std::fs::read(path).map_err(|e| Error::in_file(self, e))?.into(),
            Origin::BuiltIn((_, bytes)) => Cow::Borrowed(*bytes),
        };
        let mut plain = Vec::new();
        let (format, outcome) = if stored.starts_with(&GZIP_MAGIC) {
            (
                "gzip",
                flate2::read::MultiGzDecoder::new(&stored[..]).read_to_end(&mut plain).map(drop),
            )
        } else if stored.starts_with(&XZ_MAGIC) {
            ("xz", lzma_rust2::XzReader::new(&stored[..], true).read_to_end(&mut plain).map(drop))
        } else if stored.starts_with(&ZSTD_MAGIC) {
            ("Zstandard", read_zstd(&stored, &mut plain))
        } else {
            return Ok(stored);
        };
        outcome.map_err(|e| {
            Error::in_file(self, format!("the {format} data are damaged or cut short ({e})"))
        })?;
        Ok(plain.into())
    }
}

fn read_zstd(mut rest: &[u8], plain: &mut Vec<u8>) -> std::io::Result<()> {
    // Files that were joined with `cat` have several frames.
    while !rest.is_empty() {
        let mut frame =
            ruzstd::decoding::StreamingDecoder::new(&mut rest).map_err(std::io::Error::other)?;
        frame.read_to_end(plain)?;
        let declared = frame.decoder.get_checksum_from_data();
        if declared.is_some() && declared != frame.decoder.get_calculated_checksum() {
            return Err(std::io::Error::other("the checksum differs"));
        }
    }
    Ok(())
}
