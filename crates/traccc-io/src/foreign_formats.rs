//! Recognises formats that no reader takes, so that an error can name the format and the
//! remedy.

const UNPACK: &str = "unpack it first";
const EXPORT: &str = "save the table as CSV or Parquet";
const FROM_ROOT: &str = "save a tree as CSV or Parquet, for instance with uproot. For a TGeo geometry or a material map, \
                         load it in ACTS and export tracking-geometry.json or material-map.json, as docs/from-acts.md shows";
const THROUGH_ACTS: &str = "load it in ACTS, and export tracking-geometry.json, or detectors.csv and material-map.json, \
                            as docs/from-acts.md shows";
/// The number of bytes at the start of an XML file in which its root element is looked for.
const XML_PROLOGUE: usize = 1 << 14;

/// For each kind of XML: the start of its root element, and its name.
const XML_FORMATS: [(&str, &str); 2] =
    [("<lccdd", "a DD4hep description"), ("<gdml", "a GDML geometry")];

/// For each binary format: the offset of its signature, the signature, its name, and what the user can do.
const FORMATS: [(usize, &[u8], &str, &str); 11] = [
    (0, b"TRACCRAW", "a raw file of cells", "it must be unpacked, and its name must end in .raw"),
    (257, b"ustar\0", "a tar archive", UNPACK),
    (257, b"ustar  \0", "a tar archive", UNPACK),
    (0, b"7z\xbc\xaf\x27\x1c", "a 7-Zip archive", UNPACK),
    (0, b"Rar!\x1a\x07", "a RAR archive", UNPACK),
    (0, b"\x1f\x9d", "a file from `compress`", UNPACK),
    (0, b"root\0", "a ROOT file", FROM_ROOT),
    (0, b"\x89HDF\r\n", "an HDF5 file", EXPORT),
    (0, b"ARROW1\0", "an Arrow or Feather file", EXPORT),
    (0, b"\x93NUMPY", "a NumPy array", EXPORT),
    (0, b"\xd0\xcf\x11\xe0", "a spreadsheet", EXPORT),
];

/// Returns the name of the format that `bytes` start with, and the remedy, if it is known.
pub(crate) fn describe(bytes: &[u8]) -> Option<String> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(XML_PROLOGUE)]);
    let start = start.trim_start_matches(['\u{feff}', ' ', '\t', '\r', '\n']);
    if let Some((_, name)) =
        XML_FORMATS.iter().find(|(root, _)| start.starts_with('<') && start.contains(root))
    {
        return Some(format!("it is {name}: {THROUGH_ACTS}"));
    }
    let (_, _, name, remedy) = FORMATS.iter().find(|(offset, signature, ..)| {
        bytes.get(*offset..).is_some_and(|rest| rest.starts_with(signature))
    })?;
    Some(format!("it is {name}: {remedy}"))
}
