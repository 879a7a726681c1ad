//! Draws the manual's performance plots.

mod propagation;
mod throughput;

use anyhow::Result;
use plotters::prelude::*;
pub use propagation::propagation;
pub use throughput::throughput;

const FONT: (&str, u32) = ("sans-serif", 16);
/// The colour of this project's results. Colour-blind readers can tell it from [`VERMILION`].
const BLUE: RGBColor = RGBColor(0, 114, 178);
/// The colour of the C++ original's results.
const VERMILION: RGBColor = RGBColor(213, 94, 0);

/// One curve of a plot: its label, points and colour.
type Curve = (String, Vec<(f64, f64)>, RGBColor);

fn draw_lines<'a, Axes: CoordTranslate<From = (f64, f64)>>(
    chart: &mut ChartContext<'a, SVGBackend<'a>, Axes>,
    lines: impl IntoIterator<Item = Curve>,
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
