//! The magic numbers and tags that mark the layers of a file.

/// The magic number before the tag at the start of a layer.
pub const HEADER: u32 = 0xC04F_1EAB;
/// The magic number before the [`closing`] tag at the end of a layer.
pub const FOOTER: u32 = 0xC04F_1E70;

// The tags, with which covfie identifies each kind of layer. `FIELD` encloses the whole file.
pub const FIELD: u32 = 0xAB00_0000;
pub const ARRAY: u32 = 0xAB01_0000;
pub const CONSTANT: u32 = 0xAB01_0001;
pub const AFFINE: u32 = 0xAB02_0000;
pub const BACKUP: u32 = 0xAB02_0001;
pub const CLAMP: u32 = 0xAB02_0002;
pub const LINEAR: u32 = 0xAB02_0005;
pub const MORTON: u32 = 0xAB02_0006;
pub const NEAREST: u32 = 0xAB02_0007;
pub const STRIDED: u32 = 0xAB02_0010;

/// Returns the tag in the footer of the layer whose header has `tag`.
pub fn closing(tag: u32) -> u32 {
    tag + 0x2000_0000
}

/// Returns the tag's number and name, for error messages.
pub fn describe(tag: u32) -> String {
    let name = match tag {
        FIELD => "field",
        ARRAY => "array",
        CONSTANT => "constant",
        0xAB01_0002 => "identity",
        AFFINE => "affine",
        BACKUP => "backup",
        CLAMP => "clamp",
        0xAB02_0003 => "dereference",
        0xAB02_0004 => "Hilbert",
        LINEAR => "linear",
        MORTON => "Morton",
        NEAREST => "nearest neighbour",
        0xAB02_0008 => "cast",
        0xAB02_0009 => "shuffle",
        STRIDED => "strided",
        0xAB02_0011 => "select",
        _ => "unknown",
    };
    format!("tag {tag:#010X} ({name})")
}
