//! Everything that a machine with a GPU and no toolchain needs, in one folder.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

const FOLDER: &str = "bundle";
/// The columns that reconstruction reads.
const COLUMNS: [&str; 4] = ["geometry_id", "channel0", "channel1", "value"];

/// Builds the program and the tests of the chain, and copies them into the bundle.
fn executables() -> Result<()> {
    let output = Command::new(env!("CARGO"))
        .args([
            "test",
            "--release",
            "--no-run",
            "--test=chain",
            "--message-format=json-render-diagnostics",
        ])
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "the build failed");
    for line in String::from_utf8(output.stdout)?.lines() {
        let message: serde_json::Value = serde_json::from_str(line)?;
        if let (Some(path), Some(name)) =
            (message["executable"].as_str(), message["target"]["name"].as_str())
        {
            let stripped =
                Command::new("strip").args([path, "-o", &format!("{FOLDER}/{name}")]).status();
            ensure!(stripped.context("`strip` is needed")?.success(), "strip failed");
        }
    }
    Ok(())
}

/// Compresses the cells of the events in `folder`, unless the bundle has them already.
fn pack(folder: &Path) -> Result<()> {
    let set =
        Path::new(FOLDER).join("events").join(folder.file_name().context("a set needs a name")?);
    fs::create_dir_all(&set)?;
    for entry in fs::read_dir(folder).with_context(|| folder.display().to_string())? {
        let (entry, mut kept) = (entry?, None::<Vec<bool>>);
        let packed = set.join(entry.file_name()).with_extension("csv.zst");
        if !entry.file_name().to_string_lossy().ends_with("-cells.csv") || packed.exists() {
            continue;
        }
        let mut zstd = Command::new("zstd");
        let mut zstd = zstd
            .args(["-q", "-15", "-o"])
            .arg(packed)
            .stdin(Stdio::piped())
            .spawn()
            .context("`zstd` is needed")?;
        let mut input = std::io::BufWriter::new(zstd.stdin.take().context("zstd takes no input")?);
        for line in fs::read_to_string(entry.path())?.lines() {
            let kept = kept.get_or_insert_with(|| {
                line.split(',').map(|name| COLUMNS.contains(&name)).collect()
            });
            let fields: Vec<_> =
                line.split(',').zip(kept).filter(|field| *field.1).map(|field| field.0).collect();
            writeln!(input, "{}", fields.join(","))?;
        }
        drop(input.into_inner()?);
        ensure!(zstd.wait()?.success(), "zstd failed");
    }
    Ok(())
}

pub fn make(sets: &[PathBuf]) -> Result<()> {
    crate::kernels::check(false)?;
    fs::create_dir_all(FOLDER)?;
    executables()?;
    sets.iter().try_for_each(|folder| pack(folder))?;
    eprintln!("on the GPU's machine, in a checkout with {FOLDER}/, run xtask/on-gpu");
    Ok(())
}
