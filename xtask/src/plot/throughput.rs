//! The manual's plot of throughput against pile-up.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use plotters::prelude::*;

use super::{BLUE, FONT, VERMILION, draw_lines};

const FILE: &str = "docs/plots/throughput.svg";
/// traccc 1.6.0 with its default cuts on 8 streams; `docs/performance.md` has the method.
const TRACCC: [(f64, f64); 5] =
    [(20.0, 555.0), (60.0, 421.0), (140.0, 191.0), (200.0, 114.0), (300.0, 65.0)];

/// The pile-up and the rate of each `ttbar_muN.json` in `folder`.
fn rates(folder: &Path) -> Result<Vec<(f64, f64)>> {
    let mut rates = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| folder.display().to_string())? {
        let path = entry?.path();
        if let Some(pile_up) = path
            .file_stem()
            .and_then(|stem| stem.to_str()?.strip_prefix("ttbar_mu")?.parse::<u32>().ok())
        {
            let figures: serde_json::Value = serde_json::from_str(&fs::read_to_string(&path)?)?;
            rates.push((
                f64::from(pile_up),
                figures["events_per_second"].as_f64().context("no rate")?,
            ));
        }
    }
    rates.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(rates)
}

pub fn throughput(folder: &Path) -> Result<()> {
    let area = SVGBackend::new(FILE, (640, 400)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .margin(15)
        .x_label_area_size(45)
        .y_label_area_size(80)
        .build_cartesian_2d(0.0..310.0, (30.0..2e5).log_scale())?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .label_style(FONT)
        .x_label_formatter(&|x| format!("{x:.0}"))
        .y_label_formatter(&|y| format!("{y:.0}"))
        .x_desc("other collisions with the top pair")
        .y_desc("events/s on an H100")
        .draw()?;
    let series = [
        ("traccc in Rust".into(), rates(folder)?, BLUE),
        ("traccc 1.6.0, default cuts".into(), TRACCC.into(), VERMILION),
    ];
    draw_lines(&mut chart, series, SeriesLabelPosition::UpperRight)?;
    Ok(area.present()?)
}
