//! Making the shipped PTX, and telling when it is stale.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use ptx_builder::{Builder, RUSTFLAGS};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

pub const MODULES: [&str; 10] = [
    "common-f32",
    "trigger-f32",
    "helix-f32",
    "rkn-f32",
    "general-f32",
    "common-f64",
    "trigger-f64",
    "helix-f64",
    "rkn-f64",
    "general-f64",
];
/// The hash of the sources, and that of the PTX made from them. Compiling again proves no more: the
/// order of independent instructions varies with the path of the checkout.
const STAMP: &str = "crates/traccc-cuda/ptx/stamp.txt";
const SOURCES: [&str; 11] = [
    "kernels/Cargo.lock",
    "kernels/Cargo.toml",
    "kernels/src",
    "xtask/src/kernels.rs",
    "crates/algebra/src",
    "crates/covfie-rs/src",
    "crates/detray-rs/src",
    "crates/ptx-builder/src",
    "crates/simt/src",
    "crates/traccc-core/src",
    "crates/vecmem-rs/src",
];
/// Paths among those that no kernel is compiled from.
const HOST_ONLY: [&str; 6] = [
    "crates/covfie-rs/src/host",
    "crates/detray-rs/src/builder",
    "crates/detray-rs/src/check",
    "crates/detray-rs/src/draw.rs",
    "crates/detray-rs/src/json",
    "crates/traccc-core/src/host",
];

pub fn path(module: &str) -> String {
    format!("crates/traccc-cuda/ptx/{module}.ptx")
}

fn builder(module: &str) -> Builder {
    let builder = module
        .split('-')
        .filter(|&part| part != "f32")
        .fold(Builder::new("kernels"), Builder::feature);
    if module == "helix-f32" {
        // Twelve warps then fit a multiprocessor, not eight. The other modules would spill too much.
        builder.max_registers("follow_tracks", 168).max_registers("fit_tracks", 168)
    } else if module.starts_with("common") {
        // A block that labels may have 1,024 threads.
        builder.max_registers("label_clusters", 64)
    } else if module.starts_with("trigger") {
        builder.max_registers("label_by_rule", 64)
    } else {
        builder
    }
}

fn hash(files: impl Iterator<Item = PathBuf>) -> Result<String> {
    let mut hash = Sha256::new_with_prefix(RUSTFLAGS);
    for path in files {
        hash.update(fs::read_to_string(path)?.replace("\r\n", "\n"));
    }
    Ok(hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

fn source_hash() -> Result<String> {
    let entries = SOURCES.iter().flat_map(|root| WalkDir::new(root).sort_by_file_name());
    let paths: Vec<_> = entries.map(|entry| Ok(entry?.into_path())).collect::<Result<_>>()?;
    let is_compiled = |path: &PathBuf| !HOST_ONLY.iter().any(|folder| path.starts_with(folder));
    hash(paths.into_iter().filter(|path| path.is_file()).filter(is_compiled))
}

fn stamp() -> Result<String> {
    let ptx = hash(MODULES.iter().map(|module| path(module).into()))?;
    Ok(format!("{}\n{ptx}\n", source_hash()?))
}

pub fn write(only: &[String]) -> Result<()> {
    for name in only {
        ensure!(MODULES.contains(&&**name), "the modules are {}", MODULES.join(", "));
    }
    for module in MODULES.iter().filter(|&m| only.is_empty() || only.iter().any(|o| o == m)) {
        fs::write(path(module), builder(module).build()?)?;
    }
    if only.is_empty() {
        fs::write(STAMP, stamp()?)?;
    }
    Ok(())
}

pub fn check() -> Result<()> {
    let (recorded, advice) = (fs::read_to_string(STAMP)?, "run `cargo xtask kernels`");
    ensure!(recorded.starts_with(&source_hash()?), "the kernels' sources have changed: {advice}");
    ensure!(recorded.lines().eq(stamp()?.lines()), "the PTX has been changed: {advice}");
    Ok(())
}

pub fn lint() -> Result<()> {
    let probe = Builder::new("kernels").feature("barrier-probe");
    for builder in [
        builder("common-trigger-helix-f32"),
        builder("rkn-f64"),
        builder("general-f32"),
        probe.clone(),
    ] {
        let status = builder.cargo("clippy").args(["--", "-D", "warnings"]).status()?;
        ensure!(status.success(), "clippy found fault with the kernels");
    }
    let barriers = probe.build()?.matches("bar.sync").count();
    ensure!(barriers == 1, "the compiler made {barriers} barriers of one");
    Ok(())
}
