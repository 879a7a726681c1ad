//! The sizes at which a file is refused. `docs/limits.md` lists all limits.

use std::fmt;

use crate::Error;

/// The limit on the decompressed size of a file that is read whole. The cells of an event at
/// pile-up 2,000 take 0.2 GB.
pub(crate) const MAX_FILE_BYTES: u64 = 4 << 30;
const MAX_LINE_BYTES: usize = 1 << 20;

pub(crate) fn too_large() -> String {
    format!("a file may hold at most {} GiB, once it is unpacked", MAX_FILE_BYTES >> 30)
}

/// Fails if the `text` of `file` has a line of more than 1 MiB. Call it before splitting lines into
/// fields.
#[doc(hidden)]
pub fn check_lines(file: impl fmt::Display, text: &str) -> Result<(), Error> {
    let mut start = 0;
    while let Some(window) = text.as_bytes().get(start..=start + MAX_LINE_BYTES) {
        let Some(end) = window.iter().rposition(|&byte| byte == b'\n') else {
            let cause = format!("a line may have at most {MAX_LINE_BYTES} bytes");
            return Err(Error::at_offset(file, text, start, cause));
        };
        start += end + 1;
    }
    Ok(())
}
