//! The manual's plots of speed.

mod propagation;
mod throughput;

use anyhow::Result;
use plotters::prelude::*;
pub use propagation::propagation;
pub use throughput::throughput;

const FONT: (&str, u32) = ("sans-serif", 16);
/// For ours and for the C++ original. Colour-blind readers can tell them apart.
const BLUE: RGBColor = RGBColor(0, 114, 178);
const VERMILION: RGBColor = RGBColor(213, 94, 0);

/// A label, points and a colour.
type Line = (String, Vec<(f64, f64)>, RGBColor);

fn draw_lines<'a, Axes: CoordTranslate<From = (f64, f64)>>(
    chart: &mut ChartContext<'a, SVGBackend<'a>, Axes>,
    lines: impl IntoIterator<Item = Line>,
    legend: SeriesLabelPosition,
) -> Result<()> {
    for (label, points, colour) in lines {
        let line = LineSeries::new(points, colour.filled().stroke_width(2)).point_size(4);
        chart
            .draw_series(line)?
            .label(label)
            .legend(move |(x, y)| Circle::new((x + 10, y), 4, colour.filled()));
    }
    let mut labels = chart.configure_series_labels();
    Ok(labels.position(legend).label_font(FONT).background_style(WHITE).draw()?)
}
