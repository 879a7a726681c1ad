//! Draws one plot as SVG.
#![allow(missing_docs, reason = "it is public only for the report of an alignment")]

use std::f64::consts::TAU;

use plotters::coord::Shift;
use plotters::prelude::*;

use super::axis::Axis;

/// Width and height of a plot, in pixels.
const SIZE: (u32, u32) = (420, 300);
const FONT: (&str, u32) = ("sans-serif", 15);
/// Blue and vermilion, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 2] = [RGBColor(0, 114, 178), RGBColor(213, 94, 0)];
const GREY: RGBColor = RGBColor(130, 130, 130);
/// Number of characters of a legend label that fit, with two ellipses, in half the width of a plot.
const LABEL_LENGTH: usize = 19;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// One bin of a plot.
pub struct Point {
    /// The lower and upper edges of the bin on the x axis.
    pub edges: [f64; 2],
    /// The lower end of the error bar, the value, and the upper end.
    pub values: [f64; 3],
}

/// The points of one run.
pub struct Series<'a> {
    pub label: &'a str,
    pub points: Vec<Point>,
}

/// A grey reference curve that shows the ideal result.
#[derive(Clone, Copy)]
pub enum Reference {
    None,
    /// A horizontal line at this value.
    Level(f64),
    /// The standard normal density.
    Gaussian,
}

pub struct Plot<'a> {
    /// The name of the plot's file, without its extension.
    pub name: String,
    pub x_title: String,
    pub y_title: String,
    pub is_log_x: bool,
    /// Whether the plot shows a resolution. Its y axis is then logarithmic if the values span more
    /// than a factor of 8, and otherwise starts at 0.
    pub is_resolution: bool,
    pub reference: Reference,
    pub series: Vec<Series<'a>>,
}

/// Returns a run's marker. The second run's is an open circle, so that it can be told apart in
/// black and white.
fn marker<At>(run: usize, at: At) -> Circle<At, u32> {
    Circle::new(at, 3, ShapeStyle { filled: run == 0, ..COLOURS[run].into() })
}

/// Shortens `label` to its end, or to the part where it begins to differ from the `other` run's if that is earlier.
fn shortened(label: &str, other: &str) -> String {
    /// The number of characters that are kept before the first difference.
    const CONTEXT: usize = 6;
    let (len, same) = (
        label.chars().count(),
        label.chars().zip(other.chars()).take_while(|(a, b)| a == b).count(),
    );
    let start = len.saturating_sub(LABEL_LENGTH).min(same.saturating_sub(CONTEXT));
    let ellipsis = |is_cut: bool| if is_cut { "…" } else { "" };
    let kept = String::from_iter(label.chars().skip(start).take(LABEL_LENGTH));
    format!("{}{kept}{}", ellipsis(start > 0), ellipsis(start + LABEL_LENGTH < len))
}

impl Plot<'_> {
    pub fn svg(&self) -> String {
        let mut text = String::new();
        let area = SVGBackend::with_string(&mut text, SIZE).into_drawing_area();
        self.draw(&area).and_then(|()| area.present()).expect("drawing into a string cannot fail");
        drop(area);
        // These attributes are SVG's defaults, so removing them only makes the file smaller.
        text.replace(" opacity=\"1\"", "").replace(" stroke-width=\"1\"", "")
    }

    fn points(&self) -> impl Iterator<Item = &Point> + Clone {
        self.series.iter().flat_map(|series| &series.points)
    }

    /// Returns the points of the reference curve.
    fn reference(&self, x: Axis) -> Vec<(f64, f64)> {
        match self.reference {
            Reference::None => Vec::new(),
            Reference::Level(y) => vec![(x.low, y), (x.high, y)],
            Reference::Gaussian => (-50..=50)
                .map(|i| f64::from(i) / 10.0)
                .map(|x| (x, (-x * x / 2.0).exp() / TAU.sqrt()))
                .collect(),
        }
    }

    fn y_axis(&self, reference: &[(f64, f64)]) -> Axis {
        let values =
            self.points().flat_map(|point| point.values).chain(reference.iter().map(|at| at.1));
        let tight = Axis::around(values.clone(), false, 0.0);
        let is_log = self.is_resolution && tight.low > 0.0 && tight.high > 8.0 * tight.low;
        let zero = (self.is_resolution && !is_log).then_some(0.0);
        Axis::around(values.chain(zero), is_log, 0.06)
    }

    fn draw(&self, area: &Area<'_>) -> Drawn {
        let x = Axis::around(self.points().flat_map(|point| point.edges), self.is_log_x, 0.0);
        let reference = self.reference(x);
        area.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(area)
            .margin(6)
            .margin_top(26)
            .margin_right(14)
            .x_label_area_size(38)
            .y_label_area_size(60)
            .build_cartesian_2d(x, self.y_axis(&reference))?;
        (chart.configure_mesh().x_labels(9).y_labels(8).max_light_lines(0))
            .bold_line_style(RGBColor(232, 232, 232))
            .label_style(FONT)
            .x_desc(&self.x_title)
            .y_desc(&self.y_title)
            .draw()?;
        chart.draw_series([PathElement::new(reference, GREY)])?;
        for (run, series) in self.series.iter().enumerate().filter(|(_, s)| !s.points.is_empty()) {
            // Two runs stand side by side in a bin, so that neither hides the other's error bar.
            let fraction = if self.series.len() == 1 { 0.5 } else { [0.33, 0.67][run] };
            for &Point { edges, values: [low, y, high] } in &series.points {
                let middle = x.inside(edges, fraction);
                // Draw both error bars as one path, which keeps the file small.
                let cross =
                    [(edges[0], y), (edges[1], y), (middle, y), (middle, low), (middle, high)];
                chart.draw_series([PathElement::new(cross, COLOURS[run])])?;
                chart.draw_series([marker(run, (middle, y))])?;
            }
            // The legend is above the frame, where it hides no point.
            let left = 72 + 175 * run as i32;
            area.draw(&marker(run, (left, 13)))?;
            let other = self.series[self.series.len() - 1 - run].label;
            area.draw(&Text::new(shortened(series.label, other), (left + 9, 8), FONT))?;
        }
        Ok(())
    }
}

#[test]
fn long_labels_keep_their_difference() {
    let [old, new] = ["old", "new"]
        .map(|age| format!("/data/tracking/2026/{age}/ttbar_mu200/calibrated/results"));
    assert_eq!(shortened(&old, &new), "…/2026/old/ttbar_mu2…");
    assert_eq!(shortened(&new, &new), "…/calibrated/results");
    assert_eq!(shortened("full", &old), "full");
}
