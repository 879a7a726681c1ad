//! Plots the propagation rate against the number of tracks.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use plotters::prelude::*;
use serde_json::Value;

/// The rates of C++ detray with covariance and material, as (tracks, million tracks/s).
/// `docs/libraries.md` describes the set-up.
const DETRAY: [(f64, f64); 3] = [(16_384.0, 12.7), (262_144.0, 34.0), (1_048_576.0, 42.8)];
const CPU_COLOURS: [RGBColor; 2] = [RGBColor(86, 180, 233), RGBColor(0, 158, 115)];
const FONT: (&str, u32) = ("sans-serif", 16);
/// The colour of this project's results. Colour-blind readers can tell it from [`VERMILION`].
const BLUE: RGBColor = RGBColor(0, 114, 178);
/// The colour of the C++ original's results.
const VERMILION: RGBColor = RGBColor(213, 94, 0);

/// One curve of a plot: its label, points and colour.
type Curve = (String, Vec<(f64, f64)>, RGBColor);

/// Returns the number of tracks and the rate in million tracks/s.
fn point(rate: &Value) -> Option<(f64, f64)> {
    Some((rate["count"].as_f64()?, 1e-6 * rate["per_second"].as_f64()?))
}

/// Returns a curve for the GPU variant that is fastest at the largest number of tracks, and one for
/// each CPU variant.
fn lines(figures: &Value) -> Option<Vec<Curve>> {
    let rates = figures["rates"].as_array()?;
    let most = &rates.last()?["count"];
    let last = |device| rates.iter().filter(move |r| r["device"] == device && r["count"] == *most);
    let line = |rate: &Value, hardware: &str, colour| {
        let (own, name) =
            (rates.iter().filter(|r| r["variant"] == rate["variant"]), &rate["variant"]);
        let label =
            format!("{}: {}", figures[hardware].as_str().unwrap_or(hardware), name.as_str()?);
        Some((label, own.map(point).collect::<Option<_>>()?, colour))
    };
    let fastest = last("GPU").max_by_key(|rate| rate["per_second"].as_f64().map(|x| x as u64));
    let gpu = fastest.map(|rate| line(rate, "gpu", BLUE));
    let cpu = last("CPU").zip(CPU_COLOURS).map(|(rate, colour)| line(rate, "cpu", colour));
    gpu.into_iter().chain(cpu).collect()
}

pub fn propagation(figures: &Path, output: &Path) -> Result<()> {
    let text = fs::read_to_string(figures).with_context(|| figures.display().to_string())?;
    let mut lines = lines(&serde_json::from_str(&text)?)
        .with_context(|| format!("{} has no rates of propagation", figures.display()))?;
    lines.push(("detray on an H100".into(), DETRAY.into(), VERMILION));
    let most = lines.iter().flat_map(|line| &line.1).map(|point| point.0 as u32).max();

    let area = SVGBackend::new(output, (720, 480)).into_drawing_area();
    area.fill(&WHITE)?;
    // The top decades leave room for the legend.
    let (tracks, rates) = (200.0..1.5 * f64::from(most.unwrap_or(0)), 0.03..3e4);
    let mut chart = ChartBuilder::on(&area)
        .margin(25)
        .x_label_area_size(45)
        .y_label_area_size(80)
        .build_cartesian_2d(tracks.log_scale(), rates.log_scale())?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .label_style(FONT)
        .x_label_formatter(&|x| format!("{x:.0}"))
        .y_label_formatter(&|y| format!("{y:.*}", usize::from(*y < 0.5)))
        .x_desc("tracks")
        .y_desc("million tracks/s")
        .draw()?;
    for (label, points, colour) in lines {
        let line = LineSeries::new(points, colour.filled().stroke_width(2)).point_size(4);
        chart
            .draw_series(line)?
            .label(label)
            .legend(move |(x, y)| Circle::new((x + 10, y), 4, colour.filled()));
    }
    let mut labels = chart.configure_series_labels();
    labels
        .position(SeriesLabelPosition::UpperLeft)
        .label_font(FONT)
        .background_style(WHITE)
        .draw()?;
    Ok(area.present()?)
}
