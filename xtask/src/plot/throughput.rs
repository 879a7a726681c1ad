//! Plots the throughput against pile-up.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use plotters::prelude::*;

use super::{BLUE, Curve, FONT, VERMILION, draw_lines};

const FILE: &str = "docs/plots/throughput.svg";
/// The rates of traccc 1.6.0 with its default cuts on 8 streams, as (pile-up, events/s).
/// `docs/performance.md` describes the method.
const TRACCC: [(f64, f64); 5] =
    [(20.0, 555.0), (60.0, 421.0), (140.0, 191.0), (200.0, 114.0), (300.0, 65.0)];
/// The colours of the CPU curves.
const CPU_COLOURS: [RGBColor; 2] = [RGBColor(0, 158, 115), RGBColor(204, 121, 167)];

/// Returns the pile-up in the name of a result file of `bundle/run`, if it is for the default chain
/// in single precision.
fn pile_up(path: &Path) -> Option<u32> {
    let name = path.file_stem()?.to_str()?.strip_prefix("ttbar_mu")?;
    let (number, flags) = name.split_once('-').unwrap_or((name, ""));
    number.parse().ok().filter(|_| flags.is_empty() || flags.ends_with("precision-f32"))
}

/// Returns a curve for each processor in `folder`, the fastest first.
fn lines(folder: &Path) -> Result<Vec<Curve>> {
    let mut rates: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for entry in fs::read_dir(folder).with_context(|| folder.display().to_string())? {
        let path = entry?.path();
        if let Some(pile_up) = pile_up(&path) {
            let figures: serde_json::Value = serde_json::from_str(&fs::read_to_string(&path)?)?;
            let processor = figures["hardware"]["runs_on"].as_str().context("no hardware")?;
            let rate = figures["events_per_second"].as_f64().context("no rate")?;
            rates.entry(processor.into()).or_default().push((f64::from(pile_up), rate));
        }
    }
    let mut rates: Vec<_> = rates.into_iter().collect();
    rates.iter_mut().for_each(|(_, points)| points.sort_by(|a, b| a.0.total_cmp(&b.0)));
    rates.sort_by(|a, b| b.1[0].1.total_cmp(&a.1[0].1));
    let colours = [BLUE].into_iter().chain(CPU_COLOURS.into_iter().cycle());
    Ok(rates
        .into_iter()
        .zip(colours)
        .map(|((label, points), colour)| (label, points, colour))
        .collect())
}

pub fn throughput(folder: &Path) -> Result<()> {
    let area = SVGBackend::new(FILE, (640, 460)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .margin(15)
        .x_label_area_size(45)
        .y_label_area_size(80)
        .build_cartesian_2d(0.0..310.0, (3.0..1e6).log_scale())?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .label_style(FONT)
        .x_label_formatter(&|x| format!("{x:.0}"))
        .y_label_formatter(&|y| format!("{y:.0}"))
        .x_desc("pile-up μ")
        .y_desc("events/s")
        .draw()?;
    let mut series = lines(folder)?;
    series.push(("traccc 1.6.0 on an H100, default cuts".into(), TRACCC.into(), VERMILION));
    draw_lines(&mut chart, series, SeriesLabelPosition::UpperRight)?;
    Ok(area.present()?)
}
