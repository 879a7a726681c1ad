//! The results, which are printed as they come and written as JSON at the end.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use bytemuck::{Pod, bytes_of};
use serde_json::{Value, json};

/// The outputs of a task, and the time of each repetition in seconds.
pub struct Run<O> {
    pub outputs: Vec<O>,
    pub seconds: Vec<f64>,
}

pub struct Report {
    notes: Value,
    rates: Vec<Value>,
    differences: Vec<String>,
}

impl Report {
    pub fn new(gpu: Option<String>) -> Self {
        let processors = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let model = processors.lines().find_map(|line| line.strip_prefix("model name\t: "));
        let mut report = Self { notes: json!({}), rates: Vec::new(), differences: Vec::new() };
        report.note("cpu", json!(model));
        report.note("gpu", json!(gpu));
        report
    }

    pub fn note(&mut self, name: &str, value: Value) {
        println!("{name}: {value}");
        self.notes[name] = value;
    }

    /// Records the median rate of a run that did `count` tracks or look-ups in each repetition.
    pub fn rate<O>(&mut self, device: &str, variant: &str, count: usize, run: &Run<O>) {
        let mut rates: Vec<_> = run.seconds.iter().map(|time| count as f64 / time).collect();
        rates.sort_by(f64::total_cmp);
        let [min, median, max] = [0, rates.len() / 2, rates.len() - 1].map(|i| rates[i]);
        println!("{device} {variant:<36} {count:>9} {:>11.3} M/s", 1e-6 * median);
        self.rates.push(json!({
            "device": device, "variant": variant, "count": count,
            "per_second": median, "min": min, "max": max, "repetitions": rates.len(),
        }));
    }

    /// Records a failure unless both runs gave the same bytes. The remaining variants still run.
    pub fn compare<O: Pod>(&mut self, variant: &str, cpu: &Run<O>, gpu: &Run<O>) {
        let all = cpu.outputs.len();
        let mut wrong =
            (0..all).filter(|&i| bytes_of(&cpu.outputs[i]) != bytes_of(&gpu.outputs[i]));
        if let Some(first) = wrong.next() {
            let count = 1 + wrong.count();
            self.differences
                .push(format!("{variant}: {count} of {all} outputs, from number {first} on"));
        }
    }

    pub fn finish(mut self, file: Option<&Path>) -> Result<()> {
        self.notes["rates"] = self.rates.into();
        self.notes["differences"] = json!(self.differences);
        if let Some(file) = file {
            let text = format!("{:#}\n", self.notes);
            fs::write(file, text).with_context(|| file.display().to_string())?;
        }
        ensure!(
            self.differences.is_empty(),
            "the GPU differs from the CPU:\n{}",
            self.differences.join("\n")
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn even_the_sign_of_a_zero_is_a_difference() {
        let run = |last: f32| Run { outputs: vec![1.0, last], seconds: vec![1.0] };
        let mut report = Report::new(None);
        report.compare("same", &run(0.0), &run(0.0));
        report.compare("other", &run(0.0), &run(-0.0));
        let error = report.finish(None).unwrap_err().to_string();
        assert!(error.ends_with("CPU:\nother: 1 of 2 outputs, from number 1 on"), "{error}");
    }
}
