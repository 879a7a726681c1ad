//! Maintenance tasks for the workspace. `cargo xtask --help` lists them.

mod budgets;
mod bundle;
mod kernels;
mod opencl;
mod outside;
mod plot;

use std::path::{Path, PathBuf};

use clap::Parser;

#[derive(Parser)]
enum Task {
    /// Compile the kernels into crates/traccc-cuda/ptx and crates/traccc-opencl/modules
    Kernels {
        /// Compile only these modules, such as helix-f32. The device code then still counts as stale
        modules: Vec<String>,
    },
    /// Compile the kernels with bounds checks into a folder, which tests load if TRACCC_KERNELS names it
    CheckedKernels { folder: PathBuf },
    /// Fail unless the shipped PTX and OpenCL C were made from the present sources
    CheckKernels,
    /// Compile the kernels with the recorded compiler, and fail unless that gives the shipped text
    ReproduceKernels {
        /// Take only these modules, such as helix-f32,common-f32
        #[arg(long, value_delimiter = ',')]
        modules: Vec<String>,
    },
    /// Compile the shipped OpenCL C for GPUs of AMD, with clang, or of Intel, with ocloc
    CompileOpencl {
        /// Such as gfx90a and gfx942 for AMD, or pvc for Intel
        #[arg(required = true)]
        targets: Vec<String>,
        /// Take only these modules, such as helix-f32,common-f32
        #[arg(long, value_delimiter = ',')]
        modules: Vec<String>,
    },
    /// Run clippy on the kernels, and check that the compiler does not duplicate a barrier
    LintKernels,
    /// Fail if `ptxas -v` gives a kernel more local memory than kernels/budgets.txt allows, for sm_75 or sm_90
    CheckBudgets {
        /// Record the current figures as the budgets instead
        #[arg(long)]
        record: bool,
        /// Take only these modules, such as helix-f32,common-f32
        #[arg(long, value_delimiter = ',', conflicts_with = "record")]
        modules: Vec<String>,
    },
    /// Plot tracks per second against the number of tracks, from the figures of the propagation benchmark
    PlotPropagation {
        #[arg(default_value = "bundle/out/propagation.json")]
        figures: PathBuf,
        #[arg(short, long, default_value = "docs/plots/propagation.svg")]
        output: PathBuf,
    },
    /// Put the programs, their tests, the benchmarks and events into bundle/, for a machine with a GPU
    Bundle {
        /// Folders of events to time, by absolute path or from the workspace's root
        sets: Vec<PathBuf>,
        /// The folder of detray's toy detector, for the propagation benchmark
        #[arg(long)]
        toy: Option<PathBuf>,
    },
}

fn main() -> anyhow::Result<()> {
    std::env::set_current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."))?;
    match Task::parse() {
        Task::Kernels { modules } => kernels::write(&modules),
        Task::CheckedKernels { folder } => kernels::write_checked(&folder),
        Task::CheckKernels => kernels::check(),
        Task::ReproduceKernels { modules } => kernels::reproduce(&kernels::chosen(&modules)?),
        Task::CompileOpencl { targets, modules } => {
            opencl::compile(&kernels::chosen(&modules)?, &targets)
        }
        Task::LintKernels => kernels::lint().and_then(|()| outside::lint_kernels()),
        Task::CheckBudgets { record, modules } => {
            budgets::check(&kernels::chosen(&modules)?, record)
        }
        Task::PlotPropagation { figures, output } => plot::propagation(&figures, &output),
        Task::Bundle { sets, toy } => bundle::make(&sets, toy.as_deref()),
    }
}
