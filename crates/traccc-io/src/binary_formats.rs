//! Recognises binary formats that no reader takes, so that an error can name the format and the
//! remedy.

const UNPACK: &str = "unpack it first";
const EXPORT: &str = "save the table as CSV or Parquet";

/// For each format: the offset of its signature, the signature, its name, and what the user can do.
const FORMATS: [(usize, &[u8], &str, &str); 11] = [
    (0, b"TRACCRAW", "a raw file of cells", "it must be unpacked, and its name must end in .raw"),
    (257, b"ustar\0", "a tar archive", UNPACK),
    (257, b"ustar  \0", "a tar archive", UNPACK),
    (0, b"7z\xbc\xaf\x27\x1c", "a 7-Zip archive", UNPACK),
    (0, b"Rar!\x1a\x07", "a RAR archive", UNPACK),
    (0, b"\x1f\x9d", "a file from `compress`", UNPACK),
    (0, b"root\0", "a ROOT file", EXPORT),
    (0, b"\x89HDF\r\n", "an HDF5 file", EXPORT),
    (0, b"ARROW1\0", "an Arrow or Feather file", EXPORT),
    (0, b"\x93NUMPY", "a NumPy array", EXPORT),
    (0, b"\xd0\xcf\x11\xe0", "a spreadsheet", EXPORT),
];

/// Returns the name of the binary format that `bytes` start with, and the remedy, if it is known.
pub(crate) fn describe(bytes: &[u8]) -> Option<String> {
    let (_, _, name, remedy) = FORMATS.iter().find(|(offset, signature, ..)| {
        bytes.get(*offset..).is_some_and(|rest| rest.starts_with(signature))
    })?;
    Some(format!("it is {name}: {remedy}"))
}
