//! Builds the shipped PTX and OpenCL C, and detects when they are stale.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use ptx_builder::{Builder, RUSTFLAGS};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::opencl;

pub const MODULES: [&str; 24] = [
    "common-f32",
    "trigger-f32",
    "planes-f32",
    "through-f32",
    "helix-f32",
    "rkn-f32",
    "general-f32",
    "common-f64",
    "trigger-f64",
    "planes-f64",
    "through-f64",
    "helix-f64",
    "rkn-f64",
    "general-f64",
    "timing-f32",
    "analysis-f32",
    "helix-extended-f32",
    "rkn-extended-f32",
    "general-extended-f32",
    "timing-f64",
    "analysis-f64",
    "helix-extended-f64",
    "rkn-extended-f64",
    "general-extended-f64",
];
/// The file with two hashes: one of the sources and the compiler's version, and one of the device code made
/// from them.
const STAMP: &str = "kernels/stamp.txt";
/// The file with the `rustc --version` that the shipped PTX is made with. The build uses unstable features of
/// the compiler, so the checks on a GPU must be repeated with any other version.
const COMPILER: &str = "kernels/compiler.txt";
const SOURCES: [&str; 18] = [
    COMPILER,
    "kernels/Cargo.lock",
    "kernels/Cargo.toml",
    "kernels/rustc-wrapper",
    "kernels/src",
    "xtask/src/kernels.rs",
    "crates/algebra/src",
    "crates/covfie-rs/src",
    "crates/detray-rs/src",
    "crates/opencl-builder/src",
    "crates/ptx-builder/src",
    "crates/simt/src",
    "crates/traccc-core/src",
    "crates/traccc-model/src/field.rs",
    "crates/traccc-model/src/propagation.rs",
    "crates/traccc-model/src/records",
    "crates/traccc-ptx/src",
    "crates/vecmem-rs/src",
];
/// The paths under `SOURCES` that no kernel is compiled from. Files called `tests.rs`, and those called
/// `host.rs` in `traccc-core`, are left out too.
const HOST_ONLY: [&str; 12] = [
    "crates/covfie-rs/src/host",
    "crates/detray-rs/src/builder",
    "crates/detray-rs/src/check",
    "crates/detray-rs/src/draw.rs",
    "crates/detray-rs/src/json",
    "crates/traccc-core/src/finder.rs",
    "crates/traccc-core/src/fitting/inputs.rs",
    "crates/traccc-core/src/planes/layout.rs",
    "crates/traccc-core/src/planes/tables.rs",
    "crates/traccc-core/src/runtime",
    "crates/vecmem-rs/src/cuda",
    "crates/vecmem-rs/src/opencl",
];

/// Returns the modules that are named in `only`, or all if it is empty.
pub fn chosen(only: &[String]) -> Result<Vec<&'static str>> {
    for name in only {
        ensure!(MODULES.contains(&&**name), "the modules are {}", MODULES.join(", "));
    }
    Ok(MODULES
        .into_iter()
        .filter(|module| only.is_empty() || only.iter().any(|name| name == module))
        .collect())
}

pub fn path(module: &str) -> String {
    format!("crates/traccc-cuda/ptx/{module}.ptx")
}

pub fn builder(module: &str) -> Builder {
    let builder = module
        .split('-')
        .filter(|&part| part != "f32")
        .fold(Builder::new("kernels"), Builder::feature);
    if module == "helix-f32" {
        // Twelve warps then fit a multiprocessor, not eight. The other modules would spill too much.
        builder.max_registers("follow_tracks", 168).max_registers("fit_tracks", 168)
    } else if module == "helix-extended-f32" {
        builder.max_registers("follow_tracks_extended", 168)
    } else if module.starts_with("timing") {
        builder.max_registers("find_timed_vertices", 128)
    } else if module.starts_with("common") {
        // A block has 65,536 registers, and these kernels may have 1,024 threads.
        ["label_clusters", "sort_tracks", "resolve_ambiguities", "scan_tile_sums"]
            .into_iter()
            .fold(builder, |builder, entry| builder.max_registers(entry, 64))
    } else if module.starts_with("trigger") {
        builder.max_registers("label_with_settings", 64).max_registers("find_primary_vertices", 128)
    } else if module == "planes-f32" {
        // These kernels wait for memory, so twice the warps pay for a few spills.
        builder.max_registers("find_lines", 128).max_registers("follow_anchors", 128)
    } else {
        builder
    }
}

fn hash(texts: impl Iterator<Item = std::io::Result<String>>) -> Result<String> {
    let mut hash = Sha256::new_with_prefix(RUSTFLAGS);
    for text in texts {
        hash.update(text?.replace("\r\n", "\n"));
    }
    Ok(hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

fn source_hash() -> Result<String> {
    let entries = SOURCES.iter().flat_map(|root| WalkDir::new(root).sort_by_file_name());
    let paths: Vec<_> = entries.map(|entry| Ok(entry?.into_path())).collect::<Result<_>>()?;
    let is_compiled = |path: &PathBuf| {
        let is_host_half = path.starts_with("crates/traccc-core") && path.ends_with("host.rs");
        !(is_host_half
            || path.ends_with("tests.rs")
            || HOST_ONLY.iter().any(|folder| path.starts_with(folder)))
    };
    hash(
        paths.into_iter().filter(|path| path.is_file()).filter(is_compiled).map(fs::read_to_string),
    )
}

fn stamp() -> Result<String> {
    let code = hash(
        MODULES.iter().flat_map(|module| [fs::read_to_string(path(module)), opencl::read(module)]),
    )?;
    Ok(format!("{}\n{code}\n", source_hash()?))
}

/// Returns the version of the recorded compiler, and that of the compiler in use.
fn compilers() -> Result<(String, String)> {
    let present = Command::new("rustc").arg("--version").current_dir("kernels").output()?.stdout;
    Ok((fs::read_to_string(COMPILER)?.trim().into(), String::from_utf8(present)?.trim().into()))
}

/// Compiles the modules named in `only`. If it is empty, compiles all and updates the stamp.
pub fn write(only: &[String]) -> Result<()> {
    let (recorded, present) = compilers()?;
    ensure!(
        recorded == present,
        "the kernels are made with {recorded}, and this is {present}. Use that version, or change \
         {COMPILER} and compare the GPU with the CPU again"
    );
    for module in chosen(only)? {
        // The two builds have separate folders, and each uses one core.
        std::thread::scope(|scope| {
            let portable = scope.spawn(|| opencl::write(module));
            fs::write(path(module), builder(module).build()?)?;
            portable.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })?;
    }
    if only.is_empty() {
        fs::write(STAMP, stamp()?)?;
    }
    Ok(())
}

/// Compiles every module into `folder`, with a trap on any index beyond its view.
pub fn write_checked(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    for module in MODULES {
        let ptx = builder(module).bounds_checks(true).build()?;
        fs::write(folder.join(module).with_extension("ptx"), ptx)?;
    }
    Ok(())
}

/// Fails if the sources or the shipped device code differ from the hashes in the stamp, or if that code has an
/// instruction that NVIDIA's assembler may get wrong.
pub fn check() -> Result<()> {
    let (recorded, advice) = (fs::read_to_string(STAMP)?, "run `cargo xtask kernels`");
    ensure!(recorded.starts_with(&source_hash()?), "the kernels' sources have changed: {advice}");
    ensure!(recorded.lines().eq(stamp()?.lines()), "the device code has been changed: {advice}");
    for module in MODULES {
        let ptx = fs::read_to_string(path(module))?;
        let is_risky = ["min.u16", "min.s16", "max.u16", "max.s16"].iter().any(|i| ptx.contains(i));
        ensure!(!is_risky, "{module} has a minimum or maximum of 16 bits; see docs/kernels.md");
    }
    Ok(())
}

/// Fails if the `shipped` and the `built` text of `module` differ, and names the first line in which they do.
fn compare(module: &str, shipped: &str, built: &str) -> Result<()> {
    let same = shipped.lines().zip(built.lines()).take_while(|(a, b)| a == b).count();
    ensure!(shipped.lines().eq(built.lines()), "{module} compiles to another line {}", same + 1);
    Ok(())
}

/// Compiles the `modules`, and compares each with the shipped one.
pub fn reproduce(modules: &[&str]) -> Result<()> {
    let (recorded, present) = compilers()?;
    if recorded != present {
        println!("SKIPPED: compiling the kernels again, which needs {recorded}, not {present}");
        return Ok(());
    }
    for module in modules {
        compare(&path(module), &fs::read_to_string(path(module))?, &builder(module).build()?)?;
        let portable = opencl_builder::build(&builder(module))?;
        compare(&format!("the OpenCL C of {module}"), &opencl::read(module)?, &portable)?;
    }
    Ok(())
}

/// Runs clippy on the kernels, and checks that the compiler does not duplicate a barrier.
pub fn lint() -> Result<()> {
    let probe = Builder::new("kernels").feature("barrier-probe");
    for builder in [
        builder("common-trigger-helix-f32"),
        builder("timing-analysis-rkn-extended-f64"),
        builder("general-f32"),
        builder("common-f32").portable(),
        probe.clone(),
    ] {
        let status = builder.cargo("clippy").args(["--", "-D", "warnings"]).status()?;
        ensure!(status.success(), "clippy found fault with the kernels");
    }
    let barriers = probe.build()?.matches("bar.sync").count();
    ensure!(barriers == 1, "the compiler made {barriers} barriers of one");
    Ok(())
}
