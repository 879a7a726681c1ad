//! Compiles a crate of Rust kernels to PTX, with rustc's own back end and a stable toolchain.
//!
//! The crate must be a `no_std` `staticlib` whose release profile has `lto = "fat"`,
//! `codegen-units = 1` and `panic = "abort"`. The standard library's source must be installed:
//! `rustup component add rust-src`.
//!
//! ```no_run
//! let ptx = ptx_builder::Builder::new("kernels").feature("f32").build()?;
//! # Ok::<(), ptx_builder::Error>(())
//! ```

mod symbols;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The compiler's flags. Without the last two, it copies a barrier into both arms of a branch, and
/// the threads of a block wait at different ones.
pub const RUSTFLAGS: &str = "-Ctarget-cpu=sm_75 -Zunstable-options -Cpanic=immediate-abort \
    -Zmir-enable-passes=-JumpThreading -Cllvm-args=-force-attribute=convergent";

/// No PTX was made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Cargo could not be started, or its output not read.
    #[error("could not run cargo or read its output: {0}")]
    Io(#[from] std::io::Error),
    /// Cargo has printed why.
    #[error("the kernels did not compile (is `rust-src` installed?)")]
    Compilation,
    /// A limit names something that is not there.
    #[error("the crate has no entry point `{0}`")]
    NoEntry(String),
}

/// One compilation of a kernel crate.
#[derive(Clone, Debug)]
pub struct Builder {
    folder: PathBuf,
    features: Vec<String>,
    register_limits: Vec<(String, u32)>,
}

impl Builder {
    /// For the crate in `folder`.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        Self {
            folder: folder.as_ref().to_owned(),
            features: Vec::new(),
            register_limits: Vec::new(),
        }
    }

    /// Turns a feature of the crate on.
    pub fn feature(mut self, name: &str) -> Self {
        self.features.push(name.to_owned());
        self
    }

    /// Limits the registers of each thread of an entry point, as `__launch_bounds__` would.
    pub fn max_registers(mut self, entry: &str, registers: u32) -> Self {
        self.register_limits.push((entry.to_owned(), registers));
        self
    }

    /// `cargo <subcommand>` for the GPU, such as `clippy`.
    pub fn cargo(&self, subcommand: &str) -> Command {
        let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo
            .current_dir(&self.folder)
            .args([subcommand, "--release", "--target=nvptx64-nvidia-cuda", "-Zbuild-std=core"])
            .args(["--features", &self.features.join(",")])
            .env_remove("CARGO_ENCODED_RUSTFLAGS")
            .env("RUSTFLAGS", RUSTFLAGS)
            .env("RUSTC_BOOTSTRAP", "1");
        cargo
    }

    /// Compiles, and returns PTX whose symbols do not depend on where the crate lies.
    pub fn build(&self) -> Result<String, Error> {
        let scratch = std::path::absolute(self.folder.join("target/ptx"))?;
        std::fs::create_dir_all(&scratch)?;
        let path = scratch.join(format!("with-{}.ptx", self.features.join("-")));
        let mut cargo = self.cargo("rustc");
        cargo.arg("--").arg(format!("--emit=asm={}", path.display()));
        if !cargo.stdin(Stdio::null()).status()?.success() {
            return Err(Error::Compilation);
        }
        let mut ptx = symbols::renamed(&std::fs::read_to_string(path)?);
        for (entry, registers) in &self.register_limits {
            let body = ptx
                .find(&format!(".entry {entry}("))
                .and_then(|at| Some(at + ptx[at..].find('{')?));
            ptx.insert_str(
                body.ok_or_else(|| Error::NoEntry(entry.clone()))?,
                &format!(".maxnreg {registers}\n"),
            );
        }
        Ok(ptx)
    }
}
