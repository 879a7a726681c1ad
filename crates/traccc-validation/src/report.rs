//! What a validation found.

use crate::binning::Variable;
use crate::{Cuts, Estimate};

/// The figures of one run or two. It prints as a table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// How many events were judged.
    pub events: usize,
    /// What made a target.
    pub cuts: Cuts,
    /// The figures of the results.
    pub results: Run,
    /// Those of the results that they are compared with.
    pub compared: Option<Run>,
    /// The folders whose tracks limit the particles that fits are judged on.
    pub(crate) common: Vec<String>,
}

/// The figures of one folder of results.
#[derive(Clone, Debug)]
pub struct Run {
    pub(crate) label: String,
    pub(crate) sections: Vec<Section>,
}

impl Run {
    /// An overall figure by its keys in the JSON, such as `tracks/double_pt1` or
    /// `track_params/d0/resolution`.
    pub fn figure(&self, path: &str) -> Option<Estimate> {
        let (section, key) = path.split_once('/')?;
        find(&self.section(section)?.figures, key)
    }

    pub(crate) fn section(&self, key: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.key == key)
    }
}

/// The figures of one kind of file.
#[derive(Clone, Debug)]
pub struct Section {
    pub key: &'static str,
    pub title: &'static str,
    pub figures: Vec<Figure>,
    /// The bins that are not empty.
    pub bins: Vec<Bin>,
    /// The distributions of the pulls, as bins of each.
    pub pulls: Vec<Histogram>,
}

impl Section {
    /// Whether it is of tracks, whose figures are also given in bins.
    pub fn is_binned(&self) -> bool {
        !["vertices", "selections"].contains(&self.key)
    }
}

#[derive(Clone, Debug)]
pub struct Bin {
    pub variable: Variable,
    pub edges: [f64; 2],
    pub figures: Vec<Figure>,
}

#[derive(Clone, Debug)]
pub struct Histogram {
    pub key: &'static str,
    pub title: String,
    /// Each bin's edges, and its share of all entries.
    pub bins: Vec<([f64; 2], Estimate)>,
}

#[derive(Clone, Debug)]
pub struct Figure {
    /// A `/` nests it in the JSON.
    pub key: String,
    pub title: String,
    pub unit: Unit,
    pub estimate: Estimate,
}

pub fn find(figures: &[Figure], key: &str) -> Option<Estimate> {
    figures.iter().find(|figure| figure.key == key).map(|figure| figure.estimate)
}

/// What a figure is, which says how it is shown. The JSON has mm, rad and fractions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Count,
    /// From 0 to 1.
    Share,
    Length,
    Angle,
    Relative,
    Number,
    /// A number that would ideally be this.
    Near(f64),
}

impl Unit {
    /// The factor from the JSON's value to the one shown, and the symbol.
    pub fn shown(self) -> (f64, &'static str) {
        match self {
            Self::Share | Self::Relative => (100.0, "%"),
            Self::Length => (1e3, "µm"),
            Self::Angle => (1e3, "mrad"),
            Self::Count | Self::Number | Self::Near(_) => (1.0, ""),
        }
    }
}
