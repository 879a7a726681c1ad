//! Chooses the plots of a report, and computes their points.

use std::path::Path;

use traccc_io::{Error, write_whole};

use super::distinct;
use super::svg::{Plot, Point, Reference, Series};
use crate::Estimate;
use crate::binning::{LEAST_ENTRIES, Variable};
use crate::report::{Figure, Histogram, Report, Section, Unit, find};

/// Plots that are shown side by side, under a title.
pub type Row<'a> = (&'a str, Vec<Plot<'a>>);

/// Returns the point of one bin, with its values multiplied by `scale`, or `None` if the bin is not
/// to be drawn.
fn point(edges: [f64; 2], estimate: Estimate, scale: f64) -> Option<Point> {
    let [below, above] = estimate.error.filter(|_| estimate.entries >= LEAST_ENTRIES)?;
    let values = [-below, 0.0, above].map(|error| (estimate.value + error) * scale);
    // A diverged fit can give values too large to place ticks for.
    values.iter().all(|value| value.abs() < 1e12).then_some(Point { edges, values })
}

impl Report {
    /// Returns a series for each run, with the points that `of` extracts from that run's `section`.
    fn series(&self, section: &str, of: impl Fn(&Section) -> Vec<Point>) -> Vec<Series<'_>> {
        let series = self.runs().map(|run| Series {
            label: &run.label,
            points: run.section(section).map(&of).unwrap_or_default(),
        });
        series.collect()
    }

    /// Returns the plot of `figure` against `variable`.
    fn profile(&self, section: &str, figure: &Figure, variable: Variable) -> Plot<'_> {
        let (scale, symbol) = figure.unit.display_scale();
        let prefix = if section == "seeds" { "seed " } else { "" };
        let has_no_fit = section != "tracks"
            && ["fake_rate", "duplicate_rate", "purity"].contains(&&*figure.key);
        let whose = if has_no_fit { ", of the leading particle" } else { "" };
        let per_unit = if symbol.is_empty() { String::new() } else { format!(" / {symbol}") };
        Plot {
            name: format!("{section}-{}-{}", figure.key.replace('/', "-"), variable.key()),
            x_title: format!("{}{whose}", variable.title()),
            y_title: format!("{prefix}{}{per_unit}", figure.title),
            is_log_x: variable == Variable::Pt,
            is_resolution: matches!(figure.unit, Unit::Length | Unit::Angle | Unit::Relative),
            reference: if let Unit::Near(ideal) = figure.unit {
                Reference::Level(ideal)
            } else {
                Reference::None
            },
            series: self.series(section, |section| {
                let bins =
                    section.bins.iter().filter(|bin| bin.variable == variable && bin.is_plotted);
                bins.filter_map(|b| point(b.edges, find(&b.figures, &figure.key)?, scale)).collect()
            }),
        }
    }

    /// Returns the plot of a pull `histogram`, normalised as a probability density.
    fn distribution(&self, section: &str, histogram: &Histogram) -> Plot<'_> {
        Plot {
            name: format!("{section}-{}-pull", histogram.key),
            x_title: histogram.title.clone(),
            y_title: "fraction of tracks per unit".to_owned(),
            is_log_x: false,
            is_resolution: false,
            reference: Reference::Gaussian,
            series: self.series(section, |section| {
                let bins =
                    section.pulls.iter().filter(|h| h.key == histogram.key).flat_map(|h| &h.bins);
                bins.filter_map(|&(edges, fraction)| {
                    point(edges, fraction, 1.0 / (edges[1] - edges[0]))
                })
                .collect()
            }),
        }
    }

    /// Returns the plots of a section, grouped in rows, without those that have no points.
    pub(super) fn rows(&self, section: &Section) -> Vec<Row<'_>> {
        let pulls = section.pulls.iter().map(|h| self.distribution(section.key, h)).collect();
        let mut rows = vec![("pulls, beside a Gaussian of width 1", pulls)];
        let bins = self.runs().filter_map(|run| run.section(section.key)).flat_map(|s| &s.bins);
        for figure in distinct(bins.flat_map(|bin| &bin.figures)) {
            // A matched seed is pure by definition.
            let is_constant = section.key == "seeds" && figure.key == "purity";
            if !is_constant && !matches!(figure.unit, Unit::Count | Unit::Number) {
                let plot = |&variable: &Variable| self.profile(section.key, figure, variable);
                rows.push((&figure.title, section.variables().iter().map(plot).collect()));
            }
        }
        rows.retain_mut(|(_, plots): &mut Row<'_>| {
            plots.retain(|plot| plot.series.iter().any(|series| !series.points.is_empty()));
            !plots.is_empty()
        });
        rows
    }

    /// Returns the file name, such as `tracks-double-eta.svg`, and the SVG text of each plot.
    pub fn plots(&self) -> Vec<(String, String)> {
        let rows = self.binned_sections().flat_map(|section| self.rows(section));
        rows.flat_map(|row| row.1).map(|plot| (format!("{}.svg", plot.name), plot.svg())).collect()
    }

    /// Writes each of the [`plots`](Self::plots) to `folder`, which is created if necessary.
    ///
    /// # Errors
    ///
    /// Fails if the folder or a file cannot be written.
    pub fn write_plots(&self, folder: &Path) -> Result<(), Error> {
        std::fs::create_dir_all(folder).map_err(|cause| Error::in_file(folder.display(), cause))?;
        self.plots().iter().try_for_each(|(name, svg)| {
            write_whole(&folder.join(name), |out| out.write_all(svg.as_bytes()))
        })
    }
}
