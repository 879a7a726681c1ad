//! The settings of the trigger selections.

use serde::{Deserialize, Serialize};

use crate::Error;

/// The most trigger lines. A decision has one bit for each.
const MAX_LINES: usize = u64::BITS as usize;

/// What a [`Line`] applies its cuts to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum LineKind {
    /// The line fires if a fitted track passes its cuts.
    #[default]
    OneTrack,
    /// The line fires if a secondary vertex and both its tracks pass its cuts.
    TwoTrack,
    /// The line fires when a stage of your own says so. Its cuts are not used.
    Stage,
}

section! {
    /// A trigger line: a named set of cuts that can accept an event.
    Line {
        /// The line's name, in letters, digits, `_` and `-`. Each line needs a name of its own.
        name: String = String::new(),
        /// What makes the line fire. "one-track": a track passes all its cuts. "two-track": a secondary
        /// vertex and both its tracks do. "stage": a stage of your own says so, and the cuts are not used.
        kind: LineKind = LineKind::OneTrack,
        /// The prescale factor N: the line accepts one in N of the events in which it fires, or none if N is 0.
        prescale: u32 = 1,
        /// The least transverse momentum of each track, in GeV.
        min_pt: f64 = 0.0 => 0.0..=1e6,
        /// The least impact parameter significance of each track, against the nearest primary vertex.
        min_ip_significance: f64 = 0.0 => 0.0..=1e6,
        /// The greatest χ² per degree of freedom of each track.
        max_chi2_per_ndf: f64 = 3.0 => 0.0..=1e6,
        /// The least transverse momentum of the pair, in GeV. Only a two-track line may set it.
        #[serde(skip_serializing_if = "Option::is_none")]
        min_pair_pt: Option<f64> = None => 0.0..=1e6,
        /// The least and the greatest invariant mass of the pair, in GeV. Only a two-track line may set them.
        #[serde(skip_serializing_if = "Option::is_none")]
        mass: Option<[f64; 2]> = None,
        /// The least flight distance of the pair, in standard deviations. Only a two-track line may set it.
        #[serde(skip_serializing_if = "Option::is_none")]
        min_flight_significance: Option<f64> = None => 0.0..=1e6,
        /// The least cosine of the pair's pointing angle. Only a two-track line may set it.
        #[serde(skip_serializing_if = "Option::is_none")]
        min_cos_pointing: Option<f64> = None => -1.0..=1.0,
        /// The magnitude of the pair's total charge: 0 or 2. Only a two-track line may set it.
        #[serde(skip_serializing_if = "Option::is_none")]
        charge: Option<u32> = None,
    }
}

section! {
    /// The settings of the trigger selections, which accept or reject each event.
    Selections {
        /// The global event cut: an event is rejected if it has more than this many cells (or measurements,
        /// where those are the input). The default is the most that an event can hold, so it rejects none.
        max_cells: u64 = 268435456,
        /// The trigger lines, up to 64. An event is accepted if any line accepts it. If a configuration
        /// file defines any line, the default lines are dropped.
        lines: Vec<Line> = vec![
            Line { name: "hard_track".into(), min_pt: 10.0, ..Line::default() },
            Line {
                name: "displaced_track".into(),
                min_pt: 5.0,
                min_ip_significance: 5.0,
                ..Line::default()
            },
            Line {
                name: "displaced_pair".into(),
                kind: LineKind::TwoTrack,
                min_pt: 1.5,
                min_pair_pt: Some(5.0),
                mass: Some([0.6, 7.0]),
                min_flight_significance: Some(5.0),
                ..Line::default()
            },
        ],
    }
}

impl Selections {
    /// Returns the index of the line called `name`, which is its bit in a decision.
    pub fn line_index(&self, name: &str) -> Option<u32> {
        self.lines.iter().position(|line| line.name == name).map(|index| index as u32)
    }

    /// Returns whether any line selects secondary vertices.
    pub fn has_pair_lines(&self) -> bool {
        self.lines.iter().any(|line| line.kind == LineKind::TwoTrack)
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        self.check_ranges("selections.")?;
        if self.lines.len() > MAX_LINES {
            return Err(Error::Config {
                key: "selections.lines".into(),
                allowed: "64 lines at most",
            });
        }
        for (index, line) in self.lines.iter().enumerate() {
            let prefix = format!("selections.lines.{index}.");
            line.check(&prefix, &self.lines[..index])?;
        }
        Ok(())
    }
}

impl Line {
    fn check(&self, prefix: &str, earlier_lines: &[Self]) -> Result<(), Error> {
        let invalid = |key, allowed| Err(Error::Config { key: format!("{prefix}{key}"), allowed });
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        if self.name.is_empty() || !self.name.chars().all(is_allowed) {
            return invalid("name", "given, in letters, digits, `_` and `-`");
        } else if earlier_lines.iter().any(|other| other.name == self.name) {
            return invalid("name", "that of no other line");
        }
        match (self.kind, self.first_pair_cut()) {
            (LineKind::OneTrack, Some(key)) => return invalid(key, "left out of a one-track line"),
            (LineKind::Stage, Some(key)) => {
                return invalid(key, "left out of a line that a stage fires");
            }
            _ => self.check_ranges(prefix)?,
        }
        if !self.mass.is_none_or(|[low, high]| low >= 0.0 && low <= high && high <= 1e6) {
            return invalid("mass", "two masses, the lesser first");
        }
        if self.charge.is_some_and(|charge| charge != 0 && charge != 2) {
            return invalid("charge", "0 or 2");
        }
        Ok(())
    }

    /// Returns the key of the first cut that is set and that only a two-track line may have.
    fn first_pair_cut(&self) -> Option<&'static str> {
        let cuts = [
            ("min_pair_pt", self.min_pair_pt.is_some()),
            ("min_flight_significance", self.min_flight_significance.is_some()),
            ("mass", self.mass.is_some()),
            ("min_cos_pointing", self.min_cos_pointing.is_some()),
            ("charge", self.charge.is_some()),
        ];
        cuts.into_iter().find_map(|(key, is_set)| is_set.then_some(key))
    }
}
