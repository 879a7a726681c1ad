//! The summary of an alignment, as text and as an HTML page.

use std::fmt;

use traccc_validation::svg::{Plot, Point, Reference, Series};
use traccc_validation::{Estimate, STYLE};

use crate::{Alignment, Iteration, LayerSummary, LorentzShifts, Residuals};

/// The most layers that the text lists.
const LISTED_LAYERS: usize = 20;
/// The number of bins of a plot, and the fraction of the residuals that may lie beyond each of its ends.
const BINS: usize = 30;
const TAIL: f64 = 0.01;
const COLUMNS: [&str; 7] =
    ["layer", "hits", "u before", "u after", "v before", "v after", "efficiency, %"];

impl fmt::Display for Iteration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { added_error, events, tracks, chi2_per_ndf, parameters, step, .. } = self;
        write!(
            f,
            "{tracks} tracks of {events} events, with {:.0} µm added to the hits: χ²/ndf {chi2_per_ndf:.2}; {parameters} \
             parameters moved by {step:.1}σ",
            1e3 * added_error
        )
    }
}

impl LayerSummary {
    /// Returns the layer's entry for each of the [`COLUMNS`].
    fn cells(&self) -> [String; 7] {
        let moments = |residuals: &Residuals| match residuals.mean().zip(residuals.width()) {
            Some((mean, width)) => format!("{:.1} ± {:.1}", 1e3 * mean, 1e3 * width),
            None => String::new(),
        };
        let efficiency =
            match self.efficiency.map(|[matched, crossing]| Estimate::rate(matched, crossing)) {
                Some(Estimate { value, error: Some([below, above]), .. }) => {
                    format!("{:.2} +{:.2} −{:.2}", 100.0 * value, 100.0 * above, 100.0 * below)
                }
                _ => String::new(),
            };
        let (name, hits) = (
            format!("{}:{}", self.id[0], self.id[1]),
            self.after[0].count().max(self.after[1].count()),
        );
        [
            name,
            hits.to_string(),
            moments(&self.before[0]),
            moments(&self.after[0]),
            moments(&self.before[1]),
            moments(&self.after[1]),
            efficiency,
        ]
    }
}

/// Returns the histogram of `residuals` as SVG, or nothing if there are too few. `run` chooses the colour.
fn plot(residuals: &Residuals, title: String, label: &str, run: usize) -> String {
    let mut values = Vec::from_iter(residuals.kept.iter().map(|&value| 1e3 * f64::from(value)));
    if values.len() < BINS {
        return String::new();
    }
    values.sort_by(f64::total_cmp);
    let tail = (TAIL * values.len() as f64) as usize;
    let (low, width) =
        (values[tail], (values[values.len() - 1 - tail] - values[tail]).max(1e-3) / BINS as f64);
    let point = |bin: usize| {
        let edges = [bin, bin + 1].map(|edge| low + width * edge as f64);
        let [from, to] = edges.map(|edge| values.partition_point(|&value| value < edge) as f64);
        Point { edges, values: [-1.0, 0.0, 1.0].map(|sign| to - from + sign * (to - from).sqrt()) }
    };
    let mut series = Vec::from_iter((0..run).map(|_| Series { label: "", points: Vec::new() }));
    series.push(Series { label, points: (0..BINS).map(point).collect() });
    let (name, y_title) = (String::new(), "hits".to_owned());
    Plot {
        name,
        x_title: title,
        y_title,
        is_log_x: false,
        is_resolution: false,
        reference: Reference::Level(0.0),
        series,
    }
    .svg()
}

impl Alignment {
    /// Returns a name and a statement for each finding.
    fn findings(&self) -> Vec<(&'static str, String)> {
        let (conditions, count) = (&self.conditions, |of: fn(&LayerSummary) -> usize| {
            self.layers.iter().map(of).sum::<usize>()
        });
        let (modules, seen) = (count(|layer| layer.modules), count(|layer| layer.seen_modules));
        let mut findings = vec![
            ("tracks", self.iterations.last().map_or(0, |last| last.tracks).to_string()),
            ("noisy channels", self.noisy_channels.to_string()),
            ("dead modules", self.dead_modules.to_string()),
            (
                "modules",
                format!(
                    "{seen} of {modules} have hits on tracks, and {} are aligned within their layers",
                    self.aligned_modules
                ),
            ),
            (
                "weak modes",
                format!(
                    "{} combinations of the layers' movements are not determined, and are held at 0",
                    self.weak_modes
                ),
            ),
        ];
        if !self.lost_modules.is_empty() {
            let (count, first) =
                (self.lost_modules.len(), &self.lost_modules[..self.lost_modules.len().min(5)]);
            let text = format!(
                "{count} fire, but not where tracks cross them. Try a larger start error. The first are {first:?}"
            );
            findings.push(("lost modules", text));
        }
        let list = |values: &[f64], errors: &[f64], unit: f64| {
            let of_axes = ["x", "y", "z"].iter().zip(values.iter().zip(errors)).map(
                |(axis, (value, &error))| match error > 0.0 {
                    true => format!("{axis} = {:.4} ± {:.4}", value * unit, error * unit),
                    false => format!("{axis} = {:.4} (not measured)", value * unit),
                },
            );
            Vec::from_iter(of_axes).join(", ")
        };
        if conditions.beam_spot_error != [0.0; 3] {
            findings.push((
                "beam spot, mm",
                list(&conditions.beam_spot, &conditions.beam_spot_error, 1.0),
            ));
            findings.push((
                "beam slope, mrad",
                list(&conditions.beam_slope, &conditions.beam_slope_error, 1e3),
            ));
            let width = conditions
                .beam_width
                .map(|width| format!("{width:.4} ± {:.4}", conditions.beam_width_error));
            findings.push((
                "beam width, mm",
                width.unwrap_or("not measured: too few collisions have two tracks".into()),
            ));
        }
        findings.extend(match self.lorentz_shifts {
            LorentzShifts::Absent => None,
            LorentzShifts::Measured(layers) => Some(("Lorentz shifts", format!("measured in {layers} layers"))),
            LorentzShifts::InAlignment => Some((
                "Lorentz shifts",
                "not told from the alignment, which therefore holds only in this field. Add a run with the magnet off".into(),
            )),
        });
        findings
    }

    /// Returns the findings and each layer's residuals before and after, as an HTML page with no scripts or external
    /// resources.
    pub fn html(&self) -> String {
        let findings: String =
            self.findings().iter().map(|(name, text)| format!("<dt>{name}<dd>{text}\n")).collect();
        let iterations: String =
            self.iterations.iter().map(|iteration| format!("<li>{iteration}\n")).collect();
        let header: String =
            COLUMNS.iter().map(|name| format!("<th class=\"section value\">{name}")).collect();
        let (mut rows, mut plots) = (String::new(), String::new());
        for layer in &self.layers {
            rows += "<tr>";
            rows.extend(layer.cells().map(|cell| format!("<td class=\"value\">{cell}")));
            let of_axes = ["u", "v"].iter().enumerate().flat_map(|(axis, name)| {
                let title = format!("unbiased residual in {name}, µm");
                [
                    plot(&layer.before[axis], title.clone(), "before", 0),
                    plot(&layer.after[axis], title, "after", 1),
                ]
            });
            let (of_axes, [volume, number]) = (String::from_iter(of_axes), layer.id);
            if !of_axes.is_empty() {
                plots += &format!(
                    "<h3>Layer {number} of volume {volume}</h3>\n<div class=\"plots\">\n{of_axes}</div>\n"
                );
            }
        }
        format!(
            include_str!("report.html"),
            style = STYLE,
            findings = findings,
            iterations = iterations,
            header = header,
            rows = rows,
            plots = plots
        )
    }
}

impl fmt::Display for Alignment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.findings().iter().try_for_each(|(name, text)| writeln!(f, "{name:<18}{text}"))?;
        if self.layers.len() > LISTED_LAYERS {
            return Ok(());
        }
        writeln!(f, "\nUnbiased residuals, as mean ± standard deviation in µm:")?;
        for [layer, hits, rest @ ..] in std::iter::once(COLUMNS.map(String::from))
            .chain(self.layers.iter().map(LayerSummary::cells))
        {
            writeln!(
                f,
                "{}",
                format!("{layer:<7}{hits:>8}{}", rest.map(|cell| format!("{cell:>20}")).concat())
                    .trim_end()
            )?;
        }
        Ok(())
    }
}
