//! Everything that a machine with a GPU and no toolchain needs, in one folder.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

const FOLDER: &str = "bundle";
/// The columns that reconstruction reads.
const COLUMNS: [&str; 4] = ["geometry_id", "channel0", "channel1", "value"];

/// Has cargo build `target`, and copies its executables into the bundle: the program under its own
/// name, and the other as `name`.
fn executables(target: [&str; 2], name: &str) -> Result<()> {
    let output = Command::new(env!("CARGO"))
        .args(target)
        .args(["--profile=release", "--no-run", "--message-format=json-render-diagnostics"])
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "the build failed");
    for line in String::from_utf8(output.stdout)?.lines() {
        let message: serde_json::Value = serde_json::from_str(line)?;
        if let Some(path) = message["executable"].as_str() {
            let name = if message["target"]["name"] == "traccc" { "traccc" } else { name };
            let stripped =
                Command::new("strip").args([path, "-o", &format!("{FOLDER}/{name}")]).status();
            ensure!(stripped.context("`strip` is needed")?.success(), "strip failed");
        }
    }
    Ok(())
}

/// Copies the script, and the data that the tests read.
fn script_and_data() -> Result<()> {
    fs::copy("xtask/on-gpu", Path::new(FOLDER).join("run"))?;
    for entry in WalkDir::new("data") {
        let path = entry?.into_path();
        let copy = Path::new(FOLDER).join(&path);
        if path.is_dir() {
            fs::create_dir_all(copy)?;
        } else {
            fs::copy(path, copy)?;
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
    crate::kernels::check()?;
    fs::create_dir_all(FOLDER)?;
    executables(["test", "--test=chain"], "tests")?;
    executables(["bench", "--bench=chain"], "criterion")?;
    script_and_data()?;
    sets.iter().try_for_each(|folder| pack(folder))?;
    eprintln!("copy {FOLDER}/ to the GPU's machine, and start {FOLDER}/run there");
    Ok(())
}
