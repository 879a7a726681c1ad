//! Writing a file whole or not at all.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::Error;

/// What the name of a temporary file begins with.
const UNFINISHED: &str = ".traccc-unfinished-";

/// Removes the temporary files that a killed [`write_whole`] has left in `folder`, if `is_wanted` holds for how
/// their final names begin.
#[doc(hidden)]
pub fn remove_unfinished(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Result<(), Error> {
    let remove = || {
        folder.read_dir()?.try_for_each(|entry| {
            let entry = entry?;
            let is_ours = entry
                .file_name()
                .to_string_lossy()
                .strip_prefix(UNFINISHED)
                .is_some_and(&is_wanted);
            if is_ours { std::fs::remove_file(entry.path()) } else { Ok(()) }
        })
    };
    remove().map_err(|cause: io::Error| Error::in_file(folder.display(), cause))
}

/// Lets `contents` write a temporary file beside `path`, and then gives it that name.
#[doc(hidden)]
pub fn write_whole(
    path: &Path,
    contents: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> Result<(), Error> {
    let write = || {
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            // A device or a pipe must not be replaced.
            return contents(&mut std::fs::File::create(path)?);
        }
        let folder = path.parent().filter(|p| !p.as_os_str().is_empty()).unwrap_or(".".as_ref());
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let prefix = format!("{UNFINISHED}{name:.32}-");
        // Made as any file is, so that it gets the usual permissions.
        let file = tempfile::Builder::new()
            .prefix(&prefix)
            .make_in(folder, |path| std::fs::File::create_new(path))?;
        let mut buffered = BufWriter::with_capacity(1 << 16, file);
        contents(&mut buffered)?;
        buffered.into_inner()?.persist(path)?;
        Ok(())
    };
    write().map_err(|cause: io::Error| Error::in_file(path.display(), cause))
}
