//! The workspaces that compile kernels of their own.

use anyhow::{Result, ensure};
use ptx_builder::Builder;

pub const EXAMPLE: &str = "examples/own-kernel";
/// A member of ours, but not a default one.
const STAGE: &str = "examples/own-stage";
pub const BENCHMARKS: &str = "benches/libraries";

/// Clippy on the host does not see their entry points.
pub fn lint_kernels() -> Result<()> {
    for workspace in [EXAMPLE, STAGE, BENCHMARKS] {
        let mut clippy = Builder::new(format!("{workspace}/kernel")).cargo("clippy");
        let status = clippy.args(["--", "-D", "warnings"]).status()?;
        ensure!(status.success(), "clippy found fault with the kernels of {workspace}");
    }
    Ok(())
}
