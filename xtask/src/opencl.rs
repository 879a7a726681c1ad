//! Writes the shipped OpenCL C, and checks that it compiles for the GPUs of AMD and Intel.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use crate::kernels::builder;

/// The options that `traccc-opencl` builds the modules with, on any device.
const OPTIONS: [&str; 3] = ["-cl-std=CL1.2", "-cl-fp32-correctly-rounded-divide-sqrt", "-w"];

fn path(module: &str) -> String {
    format!("crates/traccc-opencl/modules/{module}.cl.gz")
}

/// Returns the shipped text of `module`.
pub fn read(module: &str) -> io::Result<String> {
    io::read_to_string(GzDecoder::new(File::open(path(module))?))
}

/// Compiles `module`, and replaces the shipped one.
pub fn write(module: &str) -> Result<()> {
    let text = opencl_builder::build(&builder(module))?;
    let mut file = GzEncoder::new(File::create(path(module))?, Compression::best());
    file.write_all(text.as_bytes())?;
    Ok(file.try_finish()?)
}

/// Returns the command that compiles the file `source` for `target`, with its output in `folder`.
fn compiler(target: &str, source: &Path, folder: &Path) -> Result<Command> {
    if !target.starts_with("gfx") {
        let mut ocloc = Command::new("ocloc");
        ocloc.args(["compile", "-q", "-device", target, "-options", &OPTIONS.join(" "), "-file"]);
        ocloc.arg(source).arg("-out_dir").arg(folder);
        return Ok(ocloc);
    }
    let tools = PathBuf::from(
        std::env::var_os("AMD_TOOLS").context("AMD_TOOLS is not set; .ci/tools sets it")?,
    );
    let mut clang = Command::new(tools.join("bin/clang-19"));
    clang
        .args(["-x", "cl", "-target", "amdgcn-amd-amdhsa", "-O3", &format!("-mcpu={target}")])
        .args(OPTIONS);
    clang.arg(format!("--rocm-device-lib-path={}/lib/amdgcn/bitcode", tools.display()));
    clang.arg(source).arg("-o").arg(source.with_extension(format!("{target}.hsaco")));
    Ok(clang)
}

/// Compiles the shipped `modules` for each of the `targets`, into `target/opencl`.
pub fn compile(modules: &[&str], targets: &[String]) -> Result<()> {
    let folder = Path::new("target/opencl");
    fs::create_dir_all(folder)?;
    for module in modules {
        let source = folder.join(module).with_extension("cl");
        fs::write(&source, read(module)?)?;
        for target in targets {
            let mut compiler = compiler(target, &source, folder)?;
            let status =
                compiler.status().with_context(|| compiler.get_program().display().to_string())?;
            ensure!(status.success(), "{module} does not compile for {target}");
            println!("{module} compiles for {target}");
        }
    }
    Ok(())
}
