//! Writing a file whole or not at all.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::Error;

/// Lets `contents` write a temporary file beside `path`, and then gives it that name.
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
        // Made as any file is, so that it gets the usual permissions.
        let file =
            tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
        let mut buffered = BufWriter::with_capacity(1 << 16, file);
        contents(&mut buffered)?;
        buffered.into_inner()?.persist(path)?;
        Ok(())
    };
    write().map_err(|cause: io::Error| Error::in_file(path.display(), cause))
}
