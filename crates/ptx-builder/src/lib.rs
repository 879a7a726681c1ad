//! Compiles a crate of Rust kernels to PTX, NVIDIA's portable assembly, with rustc's own code
//! generator. [`Builder`] describes and runs one compilation.
//!
//! A stable toolchain is enough, but the build turns on unstable features of its compiler with
//! `RUSTC_BOOTSTRAP=1`. Those features may change with any release, so test the kernels on a GPU
//! after changing the compiler.
//!
//! The kernel crate is any `no_std` library that, when compiled for `nvptx64`, has a panic handler
//! and *entry points*, the functions that the host can launch. Since it is a library, host code can
//! depend on it too. It is built in its own `target` folder. The standard library's source must be
//! installed: `rustup component add rust-src`.
//!
//! ```no_run
//! let ptx = ptx_builder::Builder::new("kernels").feature("f32").build()?;
//! # Ok::<(), ptx_builder::Error>(())
//! ```
//!
//! A build script calls [`Builder::embed`] instead.

mod script;
mod symbols;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The flags that kernels are compiled with. `sm_75` is compute capability 7.5 (Turing), the oldest
/// that can run the PTX.
///
/// The flags that turn off `JumpThreading` and force `convergent` keep the compiler from copying a
/// barrier into both arms of a branch. The threads of a block would then wait at different
/// barriers.
pub const RUSTFLAGS: &str = "-Ctarget-cpu=sm_75 -Zunstable-options -Cpanic=immediate-abort \
    -Zmir-enable-passes=-JumpThreading -Cllvm-args=-force-attribute=convergent";

/// The flags that [`Builder::portable`] adds. LLVM's vector types gain nothing on a GPU, and would have to be
/// translated. The translator also needs every function to be inlined into its kernel.
const PORTABLE_FLAGS: &str = " --cfg simt_portable -Cno-vectorize-slp -Cno-vectorize-loops \
    -Cllvm-args=-inline-threshold=1000000";

const TARGET: &str = "nvptx64-nvidia-cuda";

/// The reason why no PTX was produced.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Cargo could not be started, or a file could not be read or written.
    #[error("could not run cargo or read its output: {0}")]
    Io(#[from] std::io::Error),
    /// The compilation failed. Cargo has printed the compiler's messages.
    #[error("the kernels did not compile (is `rust-src` installed?)")]
    Compilation,
    /// A register limit names an entry point that the PTX does not have.
    #[error("the crate has no entry point `{0}`")]
    NoEntry(String),
    /// [`Builder::embed`] was called outside a build script.
    #[error("OUT_DIR is not set, so this is not a build script")]
    NoBuildScript,
}

/// The options for one compilation of a kernel crate.
#[derive(Clone, Debug)]
pub struct Builder {
    folder: PathBuf,
    features: Vec<String>,
    register_limits: Vec<(String, u32)>,
    bounds_checks: bool,
    is_portable: bool,
}

impl Builder {
    /// Creates a builder for the crate in `folder`, with its default features.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        Self {
            folder: folder.as_ref().to_owned(),
            features: Vec::new(),
            register_limits: Vec::new(),
            bounds_checks: false,
            is_portable: false,
        }
    }

    /// Turns on a cargo feature of the crate.
    pub fn feature(mut self, name: &str) -> Self {
        self.features.push(name.to_owned());
        self
    }

    /// Limits the number of registers for each thread of the entry point `entry`, as CUDA's
    /// `__launch_bounds__` would. More threads then fit on a multiprocessor, but each may have to
    /// keep more of its variables in memory (register spilling).
    pub fn max_registers(mut self, entry: &str, registers: u32) -> Self {
        self.register_limits.push((entry.to_owned(), registers));
        self
    }

    /// Chooses whether the array views of the `vecmem` crate check their indices on the GPU. The
    /// default is `false`.
    ///
    /// With checks, an index beyond the length of its view aborts the kernel, which fails the
    /// launch and destroys the CUDA context. The kernels are slower, so this is meant for tests.
    pub fn bounds_checks(mut self, enabled: bool) -> Self {
        self.bounds_checks = enabled;
        self
    }

    /// Compiles for a GPU of any vendor, with the portable parts of the `simt` crate. [`build`](Self::build)
    /// then returns LLVM IR in place of PTX, for the crate `opencl-builder` to translate. Register limits do
    /// not apply.
    pub fn portable(self) -> Self {
        Self { is_portable: true, ..self }
    }

    /// Returns the folder of the build, within the crate's. Cargo keeps one build for each folder, so the
    /// portable one has its own.
    fn target_folder(&self) -> &'static str {
        if self.is_portable { "target/portable" } else { "target" }
    }

    /// Returns the command that runs `cargo <subcommand>`, such as `clippy`, for the GPU target.
    pub fn cargo(&self, subcommand: &str) -> Command {
        let checks = if self.bounds_checks { " --cfg vecmem_bounds_checks" } else { "" };
        let portable = if self.is_portable { PORTABLE_FLAGS } else { "" };
        let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo
            .current_dir(&self.folder)
            .args([subcommand, "--release", "--target", TARGET, "-Zbuild-std=core"])
            // A separate folder is needed: the cargo that runs a build script locks its own.
            .args(["--target-dir", self.target_folder(), "--features", &self.features.join(",")])
            // There is no linker, so all code must end up in one compilation unit.
            .env("CARGO_PROFILE_RELEASE_LTO", "fat")
            .env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "1")
            .env("CARGO_PROFILE_RELEASE_PANIC", "abort")
            // A build script inherits the host's flags and, under clippy, its compiler wrapper.
            .env_remove("CARGO_ENCODED_RUSTFLAGS")
            .env_remove("RUSTC_WORKSPACE_WRAPPER")
            .env("RUSTFLAGS", format!("{RUSTFLAGS}{checks}{portable}"))
            .env("RUSTC_BOOTSTRAP", "1");
        cargo
    }

    /// Compiles the crate, and returns PTX whose symbol names do not depend on the crate's path.
    ///
    /// # Errors
    ///
    /// Fails if cargo cannot be run, if the crate does not compile, or if a register limit names an
    /// unknown entry point.
    pub fn build(&self) -> Result<String, Error> {
        let scratch = std::path::absolute(self.folder.join("target/ptx"))?;
        std::fs::create_dir_all(&scratch)?;
        // Cargo does not rewrite the PTX file if the build is up to date, so each combination of
        // features and bounds checks has a file of its own.
        let variant = if self.bounds_checks { "checked" } else { "with" };
        let (emit, extension) = if self.is_portable { ("llvm-ir", "ll") } else { ("asm", "ptx") };
        let path = scratch.join(format!("{variant}-{}.{extension}", self.features.join("-")));
        let mut cargo = self.cargo("rustc");
        cargo
            .args(["--crate-type=staticlib", "--"])
            .arg(format!("--emit={emit}={}", path.display()));
        if !cargo.stdin(Stdio::null()).status()?.success() {
            return Err(Error::Compilation);
        }
        let text = std::fs::read_to_string(path)?;
        if self.is_portable {
            return Ok(text);
        }
        let ptx = symbols::renamed(&text);
        let mut limits = self.register_limits.iter();
        limits.try_fold(ptx, |ptx, (entry, registers)| with_max_registers(ptx, entry, *registers))
    }
}

/// Applies [`Builder::max_registers`] to PTX that is already compiled, for trying several limits on
/// a GPU.
///
/// # Errors
///
/// Returns [`Error::NoEntry`] if the PTX has no entry point named `entry`.
///
/// # Examples
///
/// ```
/// let ptx = ptx_builder::with_max_registers(".entry idle()\n{ ret; }".into(), "idle", 64)?;
/// assert_eq!(ptx, ".entry idle()\n.maxnreg 64\n{ ret; }");
/// # Ok::<(), ptx_builder::Error>(())
/// ```
pub fn with_max_registers(mut ptx: String, entry: &str, registers: u32) -> Result<String, Error> {
    let body = ptx.find(&format!(".entry {entry}(")).and_then(|at| Some(at + ptx[at..].find('{')?));
    let body = body.ok_or_else(|| Error::NoEntry(entry.to_owned()))?;
    ptx.insert_str(body, &format!(".maxnreg {registers}\n"));
    Ok(ptx)
}
