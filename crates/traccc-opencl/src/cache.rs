//! Keeps compiled programs on disk, since a driver takes up to a minute to compile one.
//!
//! A file is the SHA-256 of the driver's binary, and then that binary. Drivers do not check what they are given,
//! so a damaged file is ignored. Its name is a hash of all that the binary depends on.

use std::io::{self, Write};
use std::path::PathBuf;

use sha2::{Digest, Sha256};

/// The folder within the user's cache folder. It ends in the version of the files' format.
const FOLDER: &str = "traccc/opencl-1";

/// The file for one compiled program.
pub(crate) struct CacheFile(PathBuf);

impl CacheFile {
    /// Returns the file for the program that depends on `inputs`, or `None` if the user has no cache folder.
    pub fn new(inputs: &[&str]) -> Option<Self> {
        let hash = Sha256::digest(inputs.join("\0"));
        let name = String::from_iter(hash.iter().map(|byte| format!("{byte:02x}")));
        Some(Self(dirs::cache_dir()?.join(FOLDER).join(name)))
    }

    /// Returns the binary, if the file is there and intact.
    pub fn read(&self) -> Option<Vec<u8>> {
        let contents = std::fs::read(&self.0).ok()?;
        let (hash, binary) = contents.split_at_checked(Sha256::output_size())?;
        (*hash == *Sha256::digest(binary)).then(|| binary.to_vec())
    }

    /// Stores the binary that `binary` returns, which is asked for only if the folder can be written. Other
    /// processes see the whole file or none of it.
    pub fn write(&self, binary: impl FnOnce() -> io::Result<Vec<u8>>) -> io::Result<()> {
        let folder = self.0.parent().expect("the file is in a folder");
        std::fs::create_dir_all(folder)?;
        let (mut file, binary) = (tempfile::NamedTempFile::new_in(folder)?, binary()?);
        file.write_all(&[&Sha256::digest(&binary)[..], &binary].concat())?;
        file.persist(&self.0)?;
        Ok(())
    }
}

#[test]
fn a_damaged_file_is_ignored() {
    let folder = tempfile::tempdir().unwrap();
    let file = CacheFile(folder.path().join("new/program"));
    assert_eq!(file.read(), None);
    file.write(|| Ok(vec![1, 2, 3])).unwrap();
    assert_eq!(file.read(), Some(vec![1, 2, 3]));
    let whole = std::fs::read(&file.0).unwrap();
    for len in [0, 31, whole.len() - 1] {
        std::fs::write(&file.0, &whole[..len]).unwrap();
        assert_eq!(file.read(), None);
    }
}
