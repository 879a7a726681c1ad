//! Builds the bundle: one folder with everything needed to test and benchmark on a machine that has a GPU but
//! no toolchain.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::outside::{BENCHMARKS, EXAMPLE};

const FOLDER: &str = "bundle";
const STAGING: &str = "target/bundle";
const TOY_GEOMETRY: &str = "toy_detector_geometry.json";
/// The builds that go into the bundle. Each is a workspace, cargo's arguments, and the file name for the
/// tests or the benchmark that it makes.
const BUILDS: [(&str, &str, &str); 12] = [
    (
        ".",
        "build --workspace --exclude=traccc-python --bin=traccc --bin=own-stage --test=chain \
         --example=03_cpu_against_gpu --example=06_on_the_device",
        "tests",
    ),
    (".", "bench --no-run --bench=chain", "criterion"),
    (".", "bench --no-run --bench=control", "control"),
    (".", "bench --no-run --bench=clustering", "clustering"),
    (".", "bench --no-run --bench=soak", "soak"),
    (".", "test --no-run -p algebra-plugins-rs --test=suite", "algebra-tests"),
    (".", "test --no-run -p vecmem-rs --features=cuda --test=gpu", "vecmem-tests"),
    (".", "bench --no-run -p vecmem-rs --features=cuda --bench=memory", "memory"),
    (".", "test --no-run -p covfie-rs --features=cuda --test=gpu", "covfie-tests"),
    (BENCHMARKS, "test --no-run", "texture-tests"),
    (BENCHMARKS, "build", ""),
    (EXAMPLE, "build", ""),
];
/// The columns that reconstruction reads.
const COLUMNS: [&str; 4] = ["geometry_id", "channel0", "channel1", "value"];

/// Runs `cargo {task}`, and strips its executables into the staging folder: programs under their own
/// names, and the tests or the benchmark as `name`.
fn executables(workspace: &str, task: &str, name: &str) -> Result<()> {
    let output = Command::new(env!("CARGO"))
        .args(task.split(' '))
        .args(["--manifest-path", &format!("{workspace}/Cargo.toml"), "--target-dir=target"])
        .args(["--profile=release", "--message-format=json-render-diagnostics"])
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "`cargo {task}` failed");
    for line in String::from_utf8(output.stdout)?.lines() {
        let message: serde_json::Value = serde_json::from_str(line)?;
        let (Some(path), target) = (message["executable"].as_str(), &message["target"]) else {
            continue;
        };
        let is_program = ["bin", "example"].iter().any(|kind| target["kind"][0] == *kind)
            && message["profile"]["test"] == false;
        let name = target["name"].as_str().filter(|_| is_program).unwrap_or(name);
        let stripped =
            Command::new("strip").args([path, "-o", &format!("{STAGING}/{name}")]).status();
        ensure!(stripped.context("`strip` is needed")?.success(), "strip failed");
    }
    Ok(())
}

/// Copies the toy detector's geometry, which is the only one of its files that the propagation benchmark
/// reads.
fn toy_geometry(folder: &Path) -> Result<()> {
    let (file, copy) = (folder.join(TOY_GEOMETRY), Path::new(STAGING).join("toy"));
    fs::create_dir(&copy)?;
    fs::copy(&file, copy.join(TOY_GEOMETRY)).with_context(|| file.display().to_string())?;
    Ok(())
}

/// Makes one archive of all executables, and of the data that the tests read.
fn programs(toy: Option<&Path>) -> Result<()> {
    if fs::exists(STAGING)? {
        fs::remove_dir_all(STAGING)?;
    }
    fs::create_dir_all(STAGING)?;
    toy.map(toy_geometry).transpose()?;
    for (workspace, task, name) in BUILDS {
        executables(workspace, task, name)?;
    }
    crate::kernels::write_checked(&Path::new(STAGING).join("checked"))?;
    let archive = format!("{FOLDER}/programs.tar.xz");
    let mut tar = Command::new("tar");
    // Three executables embed the same event, which a dictionary of this size stores once.
    tar.env("XZ_OPT", "--threads=1 --lzma2=preset=4,dict=64MiB");
    let tar = tar.args(["-cJf", &archive, "data", "examples/forward", "-C", STAGING, "."]).status();
    ensure!(tar.context("`tar` is needed")?.success(), "tar failed");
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

pub fn make(sets: &[PathBuf], toy: Option<&Path>) -> Result<()> {
    crate::kernels::check()?;
    fs::create_dir_all(FOLDER)?;
    programs(toy)?;
    fs::copy("xtask/on-gpu", Path::new(FOLDER).join("run"))?;
    sets.iter().try_for_each(|folder| pack(folder))?;
    eprintln!("copy {FOLDER}/ to the GPU's machine, and start {FOLDER}/run there");
    Ok(())
}
