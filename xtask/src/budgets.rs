//! Checks each kernel's use of local memory against its budget, with `ptxas` and without a GPU.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::kernels::path;

const FILE: &str = "kernels/budgets.txt";
const HEADER: &str = "# Bytes of stack frame, spill stores and spill loads by ptxas 13.0. Other kernels have none.\n";
/// The oldest supported GPU architecture, and the one on which speed is measured.
const ARCHITECTURES: [&str; 2] = ["sm_75", "sm_90"];

/// Bytes of stack frame, spill stores and spill loads, keyed by `architecture module entry`. Kernels that use
/// none are left out.
type Figures = BTreeMap<String, Vec<u32>>;

fn numbers(text: &str) -> Vec<u32> {
    text.split_whitespace().filter_map(|word| word.parse().ok()).collect()
}

fn measure(modules: &[&str]) -> Result<Figures> {
    let mut figures = Figures::new();
    for (architecture, module) in
        ARCHITECTURES.into_iter().flat_map(|a| modules.iter().map(move |m| (a, m)))
    {
        let mut ptxas = Command::new("ptxas");
        let output = ptxas
            .args(["-arch", architecture, "-v", "-o", "target/budget.cubin", &path(module)])
            .output();
        let output = output.context("`ptxas` is needed; conda-forge has it in cuda-nvcc-tools")?;
        let report = String::from_utf8(output.stderr)?;
        let functions: Vec<_> = report.split("Function properties for ").skip(1).collect();
        ensure!(
            output.status.success() && !functions.is_empty(),
            "ptxas failed on {module}: {report}"
        );
        for function in functions {
            let (entry, rest) = function.split_once('\n').context("ptxas's report is cut short")?;
            let bytes = numbers(rest.lines().next().unwrap_or_default());
            ensure!(bytes.len() == 3, "ptxas's report has another form: {function}");
            if bytes != [0; 3] {
                figures.insert(format!("{architecture} {module} {entry}"), bytes);
            }
        }
    }
    Ok(figures)
}

/// Fails if a kernel of the `modules` exceeds its budget. With `record`, writes the current figures as the budgets instead.
pub fn check(modules: &[&str], record: bool) -> Result<()> {
    let figures = measure(modules)?;
    if record {
        let lines = figures
            .iter()
            .map(|(name, bytes)| format!("{name}: {} {} {}\n", bytes[0], bytes[1], bytes[2]));
        return Ok(fs::write(FILE, HEADER.to_owned() + &lines.collect::<String>())?);
    }
    let recorded = fs::read_to_string(FILE)?;
    let budgets: BTreeMap<_, _> =
        recorded.lines().filter_map(|line| line.split_once(':')).collect();
    for (name, bytes) in figures {
        let budget = budgets.get(&*name).map_or(vec![0; 3], |budget| numbers(budget));
        let is_kept = bytes.iter().zip(&budget).all(|(bytes, budget)| bytes <= budget);
        ensure!(
            is_kept,
            "{name} has {bytes:?} bytes of stack, spill stores and loads, over its {budget:?}"
        );
    }
    Ok(())
}
