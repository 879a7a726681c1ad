//! Renders a report as text, JSON, CSV, HTML and SVG.

mod axis;
mod html;
mod json;
mod lost;
mod plots;
pub mod svg;
mod table;

use crate::report::{Figure, Report, Run, Section};

/// The style sheet of a report's page.
pub const STYLE: &str = include_str!("report.css");

impl Report {
    /// Returns the main results, followed by the compared ones if there are any.
    fn runs(&self) -> impl Iterator<Item = &Run> {
        std::iter::once(&self.results).chain(&self.compared)
    }

    /// Returns one section of each kind that either run has, in the order of the reconstruction
    /// chain.
    fn sections(&self) -> impl Iterator<Item = &Section> {
        let keys = [
            "seeds",
            "ckf",
            "tracks",
            "spectrometer",
            "jets",
            "losses",
            "track_params",
            "electrons",
            "times",
            "vertices",
            "selections",
        ];
        keys.into_iter().filter_map(|key| self.runs().find_map(|run| run.section(key)))
    }

    /// Returns the sections that have plots.
    fn binned_sections(&self) -> impl Iterator<Item = &Section> {
        self.sections().filter(|section| !section.variables().is_empty())
    }

    /// Describes the events and the cuts in sentences.
    fn selection(&self) -> String {
        let cuts = &self.cuts;
        let origin = match (cuts.secondaries, cuts.max_d0) {
            (None, _) => "primaries with".to_owned(),
            (Some(r), None) => format!("decay products born at r < {r} mm, with"),
            (Some(r), Some(d0)) => {
                format!("decay products born at r < {r} mm, with |d0| < {d0} mm,")
            }
        };
        let mut text = format!(
            "{} event{}. Targets: charged {origin} pT > {} GeV, |η| < {} and at least {} measurements.",
            self.events,
            if self.events == 1 { "" } else { "s" },
            cuts.lowest_pt(),
            cuts.eta,
            cuts.min_measurements
        );
        if self.sections().any(|section| section.key == "jets") {
            text += &format!("\nJets: cones of ΔR = 0.4 with pT > {} GeV.", cuts.jet_pt);
        }
        if !self.common.is_empty() {
            text += &format!(
                "\nFits: only of targets that are found in {}.",
                self.common.join(" and ")
            );
        }
        text
    }
}

/// Keeps the first figure with each key.
fn distinct<'a>(figures: impl Iterator<Item = &'a Figure>) -> Vec<&'a Figure> {
    let mut seen = std::collections::HashSet::new();
    figures.filter(|figure| seen.insert(&figure.key)).collect()
}
