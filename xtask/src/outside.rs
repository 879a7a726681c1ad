//! The workspaces that compile kernels of their own.

use anyhow::{Result, ensure};
use ptx_builder::Builder;

pub const EXAMPLE: &str = "examples/own-kernel";
/// The example of a user's stage. It is a member of the main workspace, but not a default one.
const STAGE: &str = "examples/own-stage";
pub const BENCHMARKS: &str = "benches/libraries";

/// Runs clippy on the kernels of these workspaces, whose entry points clippy on the host does not see.
pub fn lint_kernels() -> Result<()> {
    for workspace in [EXAMPLE, STAGE, BENCHMARKS] {
        let mut clippy = Builder::new(format!("{workspace}/kernel")).cargo("clippy");
        let status = clippy.args(["--", "-D", "warnings"]).status()?;
        ensure!(status.success(), "clippy found fault with the kernels of {workspace}");
    }
    Ok(())
}
