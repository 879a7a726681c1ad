//! Compiling from a build script.

use std::path::Path;
use std::{env, fs};

use crate::{Builder, Error, TARGET};

impl Builder {
    /// Compiles the crate from a build script, writes the PTX to `file` in `OUT_DIR`, and tells
    /// cargo to rerun the script when a source of the kernels changes.
    ///
    /// The program can then use `include_str!(concat!(env!("OUT_DIR"), "/", file))`.
    ///
    /// # Errors
    ///
    /// Fails as [`build`](Self::build) does, or with [`Error::NoBuildScript`] outside a build
    /// script.
    pub fn embed(&self, file: &str) -> Result<(), Error> {
        let out = env::var_os("OUT_DIR").ok_or(Error::NoBuildScript)?;
        fs::write(Path::new(&out).join(file), self.build()?)?;
        println!("cargo::rerun-if-changed={}", self.folder.join("Cargo.toml").display());
        for entry in
            fs::read_dir(self.folder.join(self.target_folder()).join(TARGET).join("release"))?
        {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "d") {
                for source in prerequisites(&fs::read_to_string(path)?) {
                    println!("cargo::rerun-if-changed={source}");
                }
            }
        }
        Ok(())
    }
}

/// Returns the source files that a library depends on. `rule` is the text of the `.d` file that
/// cargo writes beside the library: a makefile rule, `library: source source ...`.
fn prerequisites(rule: &str) -> Vec<String> {
    // A NUL stands in for each escaped space in a path while the rule is split at spaces.
    let unescaped = rule.replace("\\ ", "\0");
    unescaped.split_whitespace().skip(1).map(|path| path.replace('\0', " ")).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_path_may_have_spaces() {
        let rule = "/my\\ work/libk.a: /my\\ work/lib.rs /other/lib.rs\n";
        assert_eq!(super::prerequisites(rule), ["/my work/lib.rs", "/other/lib.rs"]);
    }
}
