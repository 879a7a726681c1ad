//! The settings that decide the physics. `default.toml` explains each.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Error;

/// The default configuration as commented TOML.
pub const DEFAULT_TOML: &str = include_str!("default.toml");

macro_rules! section {
    ($(#[$doc:meta])+ $name:ident { $($(#[$about:meta])+ $field:ident: $type:ty = $default:expr,)+ }) => {
        $(#[$doc])+
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$about])+ pub $field: $type,)+
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)+ }
            }
        }
    };
}

/// Returns an error from the function around it unless each setting is in its range.
macro_rules! require {
    ($owner:ident as $prefix:expr; $($($key:ident).+ in $low:literal..=$high:literal,)+) => {$(
        if !($low..=$high).contains(&$owner.$($key).+) {
            let key = format!("{}{}", $prefix, stringify!($($key).+));
            return Err(Error::Config { key, allowed: concat!("from ", $low, " to ", $high) });
        }
    )+};
}

mod clustering;
mod trigger;

pub use clustering::{Centre, Clustering};
pub use trigger::{Line, LineKind, PrimaryVertices, SecondaryVertices, Selections};

pub use crate::records::Algorithm;

/// The most entries of [`Config::passes`].
pub const MAX_PASSES: usize = 16;
/// The greatest value of [`Fit::max_outliers`].
pub const MAX_OUTLIERS: usize = 8;

section! {
    /// All settings.
    Config {
        /// The version of this format.
        version: u32 = 1,
        /// Which cells make a measurement.
        clustering: Clustering = Clustering::default(),
        /// The particles to look for.
        acceptance: Acceptance = Acceptance::default(),
        /// How they are carried through the detector.
        propagation: Propagation = Propagation::default(),
        /// What makes a seed.
        seeding: Seeding = Seeding::default(),
        /// How seeds are followed.
        finding: Finding = Finding::default(),
        /// Which candidates survive.
        ambiguity: Ambiguity = Ambiguity::default(),
        /// The final fit.
        fit: Fit = Fit::default(),
        /// The collisions.
        primary_vertices: PrimaryVertices = PrimaryVertices::default(),
        /// Decays into two tracks.
        secondary_vertices: SecondaryVertices = SecondaryVertices::default(),
        /// Which events are accepted.
        selections: Selections = Selections::default(),
        /// Rounds of seeding and finding, each on the hits that those before have left.
        passes: Vec<Pass> = vec![
            Pass { middle_layers: [3, 3], max_shared_points: 0, min_score: 150.0, ..Pass::default() },
            Pass { middle_layers: [2, 5], ..Pass::default() },
        ],
        /// The settings of further stages, in a table under each stage's name. See [`Config::stage_settings`].
        #[serde(skip_serializing_if = "toml::Table::is_empty")]
        stages: toml::Table = toml::Table::new(),
    }
}

section! {
    /// The particles that seeds are made for. Tracks a little beyond are found too, and kept.
    Acceptance {
        /// GeV.
        min_pt: f64 = 0.5,
        /// The greatest |η|.
        max_eta: f64 = 3.0,
        /// mm.
        max_d0: f64 = 2.0,
        /// mm.
        max_z0: f64 = 200.0,
    }
}

section! {
    /// How tracks are carried through the detector.
    Propagation {
        /// The mass assumed for the effects of material, in GeV.
        mass: f64 = 0.13957,
        /// The Runge-Kutta stepper's bound on each step's error estimate, in mm.
        rkn_tolerance: f64 = 0.01,
    }
}

section! {
    /// What makes a seed.
    Seeding {
        /// Of the bottom point against the line through the other two, in z.
        max_triplet_chi2: f64 = 12.0,
        /// Of the fourth point against the helix of the triplet.
        max_confirmation_chi2: f64 = 16.0,
        /// The least step in r between two points of a seed, in mm.
        min_step: f64 = 5.0,
        /// Cells by which a cluster may be longer or shorter than its track's path in the sensor.
        cluster_length_slack: f64 = 0.5,
        /// The error of a spacepoint where no cells tell it, in mm.
        point_error: f64 = 0.1,
        /// A middle point or a triplet is given up if one of its searches has more points to try.
        max_points: u32 = 4096,
        /// A middle point with more top points is given up.
        max_doublets: u32 = 1024,
        /// So is one with more triplets.
        max_triplets: u32 = 1024,
    }
}

section! {
    /// How seeds are followed.
    Finding {
        /// Of a hit against the prediction.
        max_chi2: f64 = 25.0,
        /// When a second way through a module is tried.
        branch_chi2: f64 = 10.0,
        /// Ways that are tried for a seed, in each direction.
        max_branches: u32 = 3,
        /// What a hit adds to the score, less its χ².
        hit_score: f64 = 25.0,
        /// What a hole takes from the score.
        hole_cost: f64 = 10.0,
        /// What a cluster of the wrong length adds to the χ².
        size_cost: f64 = 6.0,
        /// Modules crossed without a hit.
        max_holes: u32 = 3,
        /// The same, one after another.
        max_holes_in_a_row: u32 = 2,
        /// Hits on a track.
        max_hits: u32 = 32,
        /// Of a candidate.
        max_chi2_per_ndf: f64 = 5.0,
    }
}

section! {
    /// Which candidates survive.
    Ambiguity {
        /// Hits that a track may have in common with better ones.
        max_shared_hits: u32 = 2,
    }
}

section! {
    /// The final fit.
    Fit {
        /// The χ² against all other hits that makes a hit an outlier.
        outlier_chi2: f64 = 30.0,
        /// Outliers that may be dropped from a track.
        max_outliers: u32 = 1,
        /// In GeV, for a given track that nothing bends.
        assumed_momentum: f64 = 1.0,
    }
}

section! {
    /// One round of seeding and finding.
    Pass {
        /// The first and last layer of a track, counted from 1, that a middle point may be on.
        middle_layers: [u32; 2] = [2, 4],
        /// Layers that may lie between the bottom and the middle point.
        skip_below: u32 = 0,
        /// Between the middle and the top point.
        skip_above: u32 = 0,
        /// Whether a seed needs a fourth point.
        needs_confirmation: bool = true,
        /// Whether a cluster's length limits the slope of its track.
        use_cluster_length: bool = true,
        /// Points that a seed may have in common with better ones.
        max_shared_points: u32 = 1,
        /// Of a candidate.
        min_hits: u32 = 6,
        /// Of a candidate.
        min_score: f64 = 135.0,
        /// Holes between a candidate's first hit and the beam line.
        max_inner_holes: u32 = 2,
        /// In place of the acceptance's.
        #[serde(skip_serializing_if = "Option::is_none")]
        min_pt: Option<f64> = None,
        /// In place of the acceptance's.
        #[serde(skip_serializing_if = "Option::is_none")]
        max_d0: Option<f64> = None,
        /// In place of the acceptance's.
        #[serde(skip_serializing_if = "Option::is_none")]
        max_z0: Option<f64> = None,
    }
}

impl Pass {
    /// The particles that this pass makes seeds for.
    pub fn acceptance(&self, general: &Acceptance) -> Acceptance {
        Acceptance {
            min_pt: self.min_pt.unwrap_or(general.min_pt),
            max_eta: general.max_eta,
            max_d0: self.max_d0.unwrap_or(general.max_d0),
            max_z0: self.max_z0.unwrap_or(general.max_z0),
        }
    }
}

impl Config {
    /// Reads the table `[stages.NAME]` of the stage called `name`. With no such table, it reads an empty one.
    ///
    /// # Errors
    ///
    /// [`Error::Sequence`], if the table does not deserialize into a `T`.
    pub fn stage_settings<T: DeserializeOwned>(&self, name: &'static str) -> Result<T, Error> {
        let table = self.stages.get(name).cloned().unwrap_or_else(|| toml::Table::new().into());
        table.try_into().map_err(|error: toml::de::Error| Error::Sequence {
            stage: name,
            cause: format!("its settings are wrong: {}", error.message()),
        })
    }

    /// Checks that every setting is in its range.
    pub fn check(&self) -> Result<(), Error> {
        let wrong = |key: String, allowed| Err(Error::Config { key, allowed });
        if self.version != 1 {
            return wrong("version".into(), "1: the file is from a later release");
        }
        require! { self as "";
            acceptance.min_pt in 0.05..=10000.0,
            acceptance.max_eta in 0.01..=6.0,
            acceptance.max_d0 in 0.0..=1000.0,
            acceptance.max_z0 in 0.1..=10000.0,
            propagation.mass in 0.0005..=1000.0,
            propagation.rkn_tolerance in 0.000001..=10.0,
            seeding.max_triplet_chi2 in 0.1..=1000.0,
            seeding.max_confirmation_chi2 in 0.1..=1000.0,
            seeding.min_step in 0.1..=1000.0,
            seeding.cluster_length_slack in 0.0..=1000.0,
            seeding.point_error in 1e-4..=100.0,
            seeding.max_points in 1..=32768,
            seeding.max_doublets in 1..=32768,
            seeding.max_triplets in 1..=1000000,
            finding.max_chi2 in 0.1..=1000.0,
            finding.branch_chi2 in 0.0..=1000.0,
            finding.max_branches in 1..=1000,
            finding.hit_score in 0.1..=1000.0,
            finding.hole_cost in 0.0..=1000.0,
            finding.size_cost in 0.0..=1000.0,
            finding.max_holes in 0..=100,
            finding.max_holes_in_a_row in 0..=100,
            finding.max_hits in 4..=256,
            finding.max_chi2_per_ndf in 0.1..=1000.0,
            ambiguity.max_shared_hits in 0..=256,
            fit.outlier_chi2 in 1.0..=1000000.0,
            fit.assumed_momentum in 0.001..=1000000.0,
            fit.max_outliers in 0..=8,
        }
        self.clustering.check()?;
        self.primary_vertices.check()?;
        self.secondary_vertices.check()?;
        self.selections.check()?;
        if !(1..=MAX_PASSES).contains(&self.passes.len()) {
            return wrong("passes".into(), "a list of 1 to 16 passes");
        }
        for (index, pass) in self.passes.iter().enumerate() {
            let (prefix, acceptance) =
                (format!("passes.{index}."), pass.acceptance(&self.acceptance));
            require! { pass as prefix;
                skip_below in 0..=8,
                skip_above in 0..=8,
                max_shared_points in 0..=3,
                min_hits in 4..=256,
                min_score in -10000.0..=10000.0,
                max_inner_holes in 0..=100,
            }
            require! { acceptance as prefix;
                min_pt in 0.05..=10000.0,
                max_d0 in 0.0..=1000.0,
                max_z0 in 0.1..=10000.0,
            }
            if pass.min_hits > self.finding.max_hits {
                return wrong(prefix + "min_hits", "at most `finding.max_hits`");
            }
            let [first, last] = pass.middle_layers;
            if first < 2 || last < first || last > 100 {
                return wrong(
                    prefix + "middle_layers",
                    "two numbers from 2 to 100, the lesser first",
                );
            }
        }
        Ok(())
    }
}
