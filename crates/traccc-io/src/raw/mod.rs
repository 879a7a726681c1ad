//! Raw files, which hold the cells of many events and an index. `docs/formats.md` describes the
//! layout.
//!
//! A file is a sequence of 64-bit words: a header, one *record* for each event, an index with the
//! number and the offset of each record, and a footer.

mod read;
mod write;

pub use read::RawFile;
pub use write::RawWriter;

const MAGIC: u64 = u64::from_le_bytes(*b"TRACCRAW");
const INDEX_MAGIC: u64 = u64::from_le_bytes(*b"TRACCIDX");
const VERSION: u64 = 1;
/// The length of the header in 64-bit words: the magic number, the version, the detector's hash,
/// and their checksum.
const HEADER_WORDS: usize = 4;
/// The length of the footer in 64-bit words: the number of events, the index's checksum, and the
/// index's magic number.
const FOOTER_WORDS: usize = 3;

// Records go to the kernels exactly as they are stored in the file.
const _: () = assert!(cfg!(target_endian = "little"));

/// Returns whether `path` has the extension `.raw`, in any letter case.
pub fn is_raw(path: &std::path::Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("raw"))
}

/// Returns whether `path` is named as a raw file, and is not a folder. It need not exist.
pub fn is_raw_file(path: &std::path::Path) -> bool {
    is_raw(path) && !path.is_dir()
}
