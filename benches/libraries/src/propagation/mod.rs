//! The benchmark of tracks per second against their number, on the CPU and for each variant of the
//! kernel.

mod set_up;

use std::iter::successors;
use std::path::Path;

use anyhow::{Result, ensure};
use library_kernels::entries::{PROPAGATE, PROPAGATE_IN_LOCKSTEP};
use library_kernels::{FinalState, Propagation};
use serde_json::json;
use vecmem::Image;

use crate::cpu;
use crate::gpu::{Gpu, Kernel};
use crate::report::Report;

const MIN_TRACKS: usize = 256;
/// The register limits to try, each with the number of warps that then fill a multiprocessor's
/// 65,536 registers.
const LIMITS: [(u32, u32); 5] = [(255, 8), (168, 12), (128, 16), (96, 20), (64, 32)];

/// One compilation of the kernel, and the block sizes, in warps, that it is tried with.
struct Variant {
    name: String,
    kernel: Kernel<Propagation>,
    blocks: [u32; 2],
}

fn variants(gpu: &Gpu, report: &mut Report) -> Result<Vec<Variant>> {
    let mut variants = Vec::new();
    for (limit, warps) in LIMITS {
        for (order, entry, blocks) in
            [("apart", PROPAGATE, [2, 8]), ("lockstep", PROPAGATE_IN_LOCKSTEP, [warps / 2, warps])]
        {
            let (name, kernel) =
                (format!("{order}, {limit} registers"), gpu.load(&entry, Some(limit))?);
            let [registers, local_bytes] = kernel.resources()?;
            report.note(&name, json!({ "registers": registers, "local_bytes": local_bytes }));
            variants.push(Variant { name, kernel, blocks });
        }
    }
    Ok(variants)
}

/// Fails unless every track left the detector with a finite covariance. A track that stopped early
/// would inflate the rate, and the bits of a NaN differ on a GPU.
fn check(ends: &[FinalState]) -> Result<()> {
    let is_sound =
        |end: &FinalState| end.has_left == 1 && end.covariance.iter().all(|x| x.is_finite());
    let failed = ends.iter().filter(|end| !is_sound(end)).count();
    ensure!(failed == 0, "{failed} of {} tracks did not get through the detector", ends.len());
    Ok(())
}

fn describe(ends: &[FinalState], report: &mut Report) {
    let mean =
        |of: fn(&FinalState) -> f64| json!(ends.iter().map(of).sum::<f64>() / ends.len() as f64);
    report.note("mean_path_mm", mean(|end| end.path.into()));
    report.note("mean_modules", mean(|end| end.modules.into()));
}

pub fn run(folder: &Path, max_tracks: u32, gpu: Option<&Gpu>, report: &mut Report) -> Result<()> {
    let mut image = Image::new()?;
    let task = set_up::task(folder, &mut image)?;
    let variants = gpu.map_or(Ok(Vec::new()), |gpu| variants(gpu, report))?;
    let fewer = |count: &usize| Some(count / 4).filter(|&count| count >= MIN_TRACKS);
    let counts: Vec<_> = successors(Some(max_tracks as usize), fewer).collect();

    // The largest comes last, where the end of a log shows it.
    for count in counts.into_iter().rev() {
        let tracks = set_up::tracks(count);
        let on_cpu = cpu::run(1, task, &image, &tracks)?;
        check(&on_cpu.outputs)?;
        report.rate("CPU", "1 thread", count, &on_cpu);
        if let threads @ 2.. = cpu::all_threads() {
            let run = cpu::run(threads, task, &image, &tracks)?;
            report.rate("CPU", &format!("{threads} threads"), count, &run);
        }
        if count == max_tracks as usize {
            describe(&on_cpu.outputs, report);
        }
        let Some(gpu) = gpu else { continue };
        for Variant { name, kernel, blocks } in &variants {
            for &warps in blocks {
                let name = format!("{name}, {warps} warps");
                let on_gpu = gpu.run(kernel, warps, task, &image, &tracks)?;
                report.compare(&name, &on_cpu, &on_gpu);
                report.rate("GPU", &name, count, &on_gpu);
            }
        }
    }
    Ok(())
}
