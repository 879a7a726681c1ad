//! The settings of vertexing and of the selections.

use serde::{Deserialize, Serialize};

use super::Error;

/// A decision has a bit for each.
const MAX_LINES: usize = u64::BITS as usize;

section! {
    /// How collisions are found.
    PrimaryVertices {
        /// The standard deviation of the collisions across the beam, in mm.
        beam_width: f64 = 0.0125,
        /// How far from its assumed position the beam is looked for in each event, in mm. With 0 it is
        /// not looked for. Default 5.
        max_beam_offset: f64 = 5.0,
        /// Of a track against the beam line, across it.
        max_beam_chi2: f64 = 12.0,
        /// The greatest error of a track's z on the beam line, in mm, for it to be in a vertex.
        max_z_error: f64 = 0.5,
        /// What each track is widened by in the search for peaks, in mm: about a vertex's error in z.
        seed_width: f64 = 0.03,
        /// Vertices within this many standard deviations of each other in z are one.
        min_separation: f64 = 3.0,
        /// The least sum of the shares that a vertex has in tracks.
        min_tracks: f64 = 2.0,
    }
}

section! {
    /// Which pairs of tracks make a secondary vertex.
    SecondaryVertices {
        /// Of each track, against the nearest primary vertex.
        min_ip_significance: f64 = 4.0,
        /// Of the fit, which has one degree of freedom.
        max_chi2: f64 = 9.0,
        /// From the z axis, in mm.
        max_radius: f64 = 300.0,
        /// Of the angle between the pair's momentum and its flight from its primary vertex.
        min_cos_pointing: f64 = 0.9,
        /// Of each track, in GeV.
        mass: f64 = 0.13957,
        /// The displaced tracks of an event beyond so many are in no pair.
        max_displaced: u32 = 4096,
    }
}

/// What a [`Line`] looks at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum LineKind {
    /// Each fitted track.
    #[default]
    OneTrack,
    /// Each secondary vertex.
    TwoTrack,
    /// Nothing by itself: the line fires when a stage of your own says so, and its cuts are not used.
    Stage,
}

section! {
    /// A selection. It fires if a track, or both tracks of a secondary vertex, pass all its cuts.
    Line {
        /// Letters, digits, `_` and `-`.
        name: String = String::new(),
        /// What it looks at.
        kind: LineKind = LineKind::OneTrack,
        /// It accepts one in so many of the events in which it fires; none, if this is 0.
        prescale: u32 = 1,
        /// Of each track, in GeV.
        min_pt: f64 = 0.0,
        /// Of each track, against the nearest primary vertex.
        min_ip_significance: f64 = 0.0,
        /// Of each track.
        max_chi2_per_ndf: f64 = 3.0,
        /// Of a pair, in GeV.
        #[serde(skip_serializing_if = "Option::is_none")]
        min_pair_pt: Option<f64> = None,
        /// The least and the greatest of a pair, in GeV.
        #[serde(skip_serializing_if = "Option::is_none")]
        mass: Option<[f64; 2]> = None,
        /// Of a pair.
        #[serde(skip_serializing_if = "Option::is_none")]
        min_flight_significance: Option<f64> = None,
        /// Of a pair.
        #[serde(skip_serializing_if = "Option::is_none")]
        min_cos_pointing: Option<f64> = None,
        /// The sum of a pair's charges, in magnitude: 0 or 2.
        #[serde(skip_serializing_if = "Option::is_none")]
        charge: Option<u32> = None,
    }
}

section! {
    /// Which events are accepted.
    Selections {
        /// The global event cut: an event with more cells, or given measurements, is rejected. The
        /// default is the most that an event can have, so none is.
        max_cells: u64 = crate::event::MAX_CELLS as u64,
        /// An event is accepted if one of these accepts it.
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

impl PrimaryVertices {
    pub(crate) fn check(&self) -> Result<(), Error> {
        require! { self as "primary_vertices.";
            beam_width in 0.0001..=100.0,
            max_beam_offset in 0.0..=10.0,
            max_beam_chi2 in 0.1..=1000.0,
            max_z_error in 0.001..=100.0,
            seed_width in 0.0001..=100.0,
            min_separation in 0.0..=100.0,
            min_tracks in 2.0..=1000.0,
        }
        Ok(())
    }
}

impl SecondaryVertices {
    pub(super) fn check(&self) -> Result<(), Error> {
        require! { self as "secondary_vertices.";
            min_ip_significance in 0.0..=1000.0,
            max_chi2 in 0.0..=1000.0,
            max_radius in 0.0..=10000.0,
            min_cos_pointing in -1.0..=1.0,
            mass in 0.0..=1000.0,
            max_displaced in 2..=16384,
        }
        Ok(())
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
        if self.lines.len() > MAX_LINES {
            return Err(Error::Config {
                key: "selections.lines".into(),
                allowed: "64 lines at most",
            });
        }
        for (index, line) in self.lines.iter().enumerate() {
            let prefix = format!("selections.lines.{index}.");
            require! { line as prefix;
                min_pt in 0.0..=1e6,
                min_ip_significance in 0.0..=1e6,
                max_chi2_per_ndf in 0.0..=1e6,
            }
            if let Some((key, allowed)) = line.flaw(&self.lines[..index]) {
                return Err(Error::Config { key: prefix + key, allowed });
            }
        }
        Ok(())
    }
}

impl Line {
    /// A wrong setting, and what it must be.
    fn flaw(&self, before: &[Self]) -> Option<(&'static str, &'static str)> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        if self.name.is_empty() || !self.name.chars().all(is_plain) {
            return Some(("name", "given, in letters, digits, `_` and `-`"));
        } else if before.iter().any(|other| other.name == self.name) {
            return Some(("name", "that of no other line"));
        }
        let size = |cut: Option<f64>| cut.map(|cut| (0.0..=1e6).contains(&cut));
        let of_pairs = [
            ("min_pair_pt", size(self.min_pair_pt), "from 0.0 to 1e6"),
            ("min_flight_significance", size(self.min_flight_significance), "from 0.0 to 1e6"),
            (
                "mass",
                self.mass.map(|[low, high]| low <= high && high <= 1e6 && low >= 0.0),
                "two masses, the lesser first",
            ),
            (
                "min_cos_pointing",
                self.min_cos_pointing.map(|cos| cos.abs() <= 1.0),
                "from -1.0 to 1.0",
            ),
            ("charge", self.charge.map(|charge| charge == 0 || charge == 2), "0 or 2"),
        ];
        of_pairs.into_iter().find_map(|(key, is_valid, allowed)| match (self.kind, is_valid?) {
            (LineKind::OneTrack, _) => Some((key, "left out of a one-track line")),
            (LineKind::Stage, _) => Some((key, "left out of a line that a stage fires")),
            (_, is_valid) => (!is_valid).then_some((key, allowed)),
        })
    }
}
