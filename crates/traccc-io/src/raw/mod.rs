//! Raw files: many events of one detector, with an index. `docs/formats.md` has the layout.

mod read;
mod write;

pub use read::RawFile;
pub use write::RawWriter;

const MAGIC: u64 = u64::from_le_bytes(*b"TRACCRAW");
const INDEX_MAGIC: u64 = u64::from_le_bytes(*b"TRACCIDX");
const VERSION: u64 = 1;
/// The magic, the version, the detector's hash, and their checksum.
const HEADER_WORDS: usize = 4;
/// The number of events, the checksum of the index, and its magic.
const FOOTER_WORDS: usize = 3;

// Records go to the kernels as they lie in the file.
const _: () = assert!(cfg!(target_endian = "little"));

/// Whether `path` is named as a raw file.
pub fn is_raw(path: &std::path::Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("raw"))
}

/// Returns whether `path` is named as a raw file, and is not a folder. It need not exist.
pub fn is_raw_file(path: &std::path::Path) -> bool {
    is_raw(path) && !path.is_dir()
}
