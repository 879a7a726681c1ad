//! The result of a validation. A *figure* is one number in it, with its error.

use crate::binning::Variable;
use crate::losses::LostParticle;
use crate::{Cuts, Estimate};

/// The performance figures of one run, or of two that are compared. `Display` prints them as a
/// table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// Number of events that were evaluated.
    pub events: usize,
    /// The cuts that selected the target particles.
    pub cuts: Cuts,
    /// The figures of the main results.
    pub results: Run,
    /// The figures of the results given to [`Validation::compare`](crate::Validation::compare), if
    /// any.
    pub compared: Option<Run>,
    /// The folders given to [`Validation::common`](crate::Validation::common).
    pub(crate) common: Vec<String>,
}

/// The performance figures of one set of results.
#[derive(Clone, Debug)]
pub struct Run {
    pub(crate) label: String,
    pub(crate) sections: Vec<Section>,
    /// The targets that the tracks have lost, by event and then in the order of the particle file.
    pub(crate) lost: Vec<LostParticle>,
}

impl Run {
    /// Looks up an overall figure by its path in the JSON report, such as `tracks/double_pt1` or
    /// `track_params/d0/resolution`.
    pub fn figure(&self, path: &str) -> Option<Estimate> {
        let (section, key) = path.split_once('/')?;
        find(&self.section(section)?.figures, key)
    }

    pub(crate) fn section(&self, key: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.key == key)
    }
}

/// The figures for one kind of result, such as seeds, tracks or vertices.
#[derive(Clone, Debug)]
pub struct Section {
    pub key: &'static str,
    pub title: &'static str,
    pub figures: Vec<Figure>,
    /// The bins that are not empty.
    pub bins: Vec<Bin>,
    /// The pull distribution of each track parameter.
    pub pulls: Vec<Histogram>,
}

impl Section {
    /// Returns the variables in whose bins the section's figures are also given.
    pub fn variables(&self) -> &'static [Variable] {
        match self.key {
            "losses" | "electrons" | "times" | "vertices" | "selections" => &[],
            "jets" => &[Variable::JetDistance],
            _ => &Variable::KINEMATIC,
        }
    }
}

/// The figures in one bin of a variable.
#[derive(Clone, Debug)]
pub struct Bin {
    pub variable: Variable,
    pub edges: [f64; 2],
    pub figures: Vec<Figure>,
    /// Whether it is one of the bins of the plots, which are widened to suit the sample. The others have fixed edges.
    pub is_plotted: bool,
}

/// The distribution of the pulls of one track parameter.
#[derive(Clone, Debug)]
pub struct Histogram {
    pub key: &'static str,
    pub title: String,
    /// Each bin's edges, and its fraction of all entries.
    pub bins: Vec<([f64; 2], Estimate)>,
}

/// One named quantity of a report, such as an efficiency or a resolution.
#[derive(Clone, Debug)]
pub struct Figure {
    /// The JSON key. A `/` in it makes a nested object.
    pub key: String,
    pub title: String,
    pub unit: Unit,
    pub estimate: Estimate,
}

/// Returns the estimate of the figure with this `key`.
pub fn find(figures: &[Figure], key: &str) -> Option<Estimate> {
    figures.iter().find(|figure| figure.key == key).map(|figure| figure.estimate)
}

/// The kind of quantity, which decides how a figure is displayed. The JSON always uses mm, rad and
/// fractions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    /// A number of objects, which has no error.
    Count,
    /// A fraction from 0 to 1, displayed in percent.
    Fraction,
    /// A length in mm, displayed in µm.
    Length,
    /// A time as c·t in mm, displayed in ps.
    Time,
    /// An angle in rad, displayed in mrad.
    Angle,
    /// A relative residual, displayed in percent.
    Relative,
    /// A dimensionless number, displayed as it is.
    Number,
    /// A dimensionless number whose ideal value is the one given.
    Near(f64),
}

impl Unit {
    /// Returns the factor from the JSON value to the displayed value, and the displayed unit.
    pub fn display_scale(self) -> (f64, &'static str) {
        match self {
            Self::Fraction | Self::Relative => (100.0, "%"),
            Self::Length => (1e3, "µm"),
            Self::Time => (1.0 / 0.299_792_458, "ps"),
            Self::Angle => (1e3, "mrad"),
            Self::Count | Self::Number | Self::Near(_) => (1.0, ""),
        }
    }
}
