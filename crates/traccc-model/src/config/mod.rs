//! The settings that decide the physics, in one section for each stage. [`Config`] holds them all, and
//! [`DEFAULT_TOML`] lists them as a commented file.

use serde::de::DeserializeOwned;

use crate::Error;

#[macro_use]
mod section;

mod acceptance;
mod ambiguity;
mod analysis;
mod clustering;
mod cosmics;
#[cfg(test)]
mod default_toml;
mod electrons;
mod finding;
mod fit;
mod planes;
mod propagation;
mod seeding;
mod selections;
#[cfg(test)]
mod tests;
mod timing;
mod vertexing;

pub use acceptance::Acceptance;
pub use ambiguity::Ambiguity;
pub use analysis::{Dedx, Extrapolation, Surface};
pub use clustering::{Centre, Clustering};
pub use cosmics::Cosmics;
pub use electrons::{Electrons, Estimate};
pub use finding::{Finder, Finding};
pub use fit::{Fit, Fitter, MAX_OUTLIERS};
pub use planes::Planes;
pub use propagation::Propagation;
pub use seeding::{MAX_PASSES, Pass, Seeding};
pub use selections::{Line, LineKind, Selections};
pub use timing::Timing;
pub use vertexing::{PrimaryVertices, SecondaryVertices};

pub use crate::records::Algorithm;

/// The default configuration as TOML, with a comment on every setting.
pub const DEFAULT_TOML: &str = include_str!("default.toml");

section! {
    /// All the settings of reconstruction. Lengths are in mm, momenta and masses in GeV, and angles in rad.
    Config {
        /// The version of the configuration format, which must be 1.
        version: u32 = 1,
        /// The track finder: "collisions", "telescope", "forward" or "cosmics". With "auto", it follows from the
        /// geometry and the field, and is one of the first three.
        finder: Finder,
        /// The settings of clustering.
        clustering: Clustering,
        /// The range of particles that seeds are made for.
        acceptance: Acceptance,
        /// The settings of propagation through the field and the material.
        propagation: Propagation,
        /// The settings of seeding that all passes share.
        seeding: Seeding,
        /// The settings of track finding that all passes share.
        finding: Finding,
        /// The settings of the finders for a telescope and a forward spectrometer.
        planes: Planes,
        /// The settings of the search for cosmic rays.
        cosmics: Cosmics,
        /// The settings of ambiguity resolution.
        ambiguity: Ambiguity,
        /// The settings of the final track fit.
        fit: Fit,
        /// The settings for electrons.
        electrons: Electrons,
        /// The settings for detectors that measure time.
        timing: Timing,
        /// The settings of the specific energy loss.
        dedx: Dedx,
        /// The surfaces that tracks are extrapolated to.
        extrapolation: Extrapolation,
        /// The settings of primary vertexing.
        primary_vertices: PrimaryVertices,
        /// The settings of secondary vertexing.
        secondary_vertices: SecondaryVertices,
        /// The trigger selections.
        selections: Selections,
        /// The rounds of seeding and track finding, from 1 to 16. Each seeds only on the hits that no track
        /// of an earlier pass has taken. A file that has any passes replaces them all.
        passes: Vec<Pass> = vec![
            Pass {
                middle_layers: [3, 3],
                skip_to_fourth: 0,
                max_shared_points: 0,
                min_hits: 8,
                min_log_odds: 15.0,
                max_inner_holes: 0,
                follow_kinks: false,
                ..Pass::default()
            },
            Pass { middle_layers: [2, 5], max_shared_points: 2, min_hits: 5, max_inner_holes: 3, ..Pass::default() },
            // The cores of jets, whose inner clusters are merged.
            Pass {
                middle_layers: [3, 9],
                near_hard_tracks: true,
                needs_confirmation: false,
                use_cluster_length: false,
                max_shared_points: 2,
                min_hits: 5,
                follow_kinks: false,
                max_inner_holes: 4,
                min_pt: Some(8.0),
                max_d0: Some(0.5),
                ..Pass::default()
            },
            // Slow protons and nuclei.
            Pass {
                middle_layers: [2, 3],
                skip_to_fourth: 0,
                scattering_factor: 3.5,
                min_hits: 5,
                min_log_odds: 10.0,
                follow_kinks: false,
                max_eta: Some(1.3),
                max_d0: Some(0.3),
                ..Pass::default()
            },
        ],
        /// The settings of stages of your own, in a table `[stages.NAME]` for each. A stage defines its own
        /// keys, and reads them with [`Config::stage_settings`].
        #[serde(skip_serializing_if = "toml::Table::is_empty")]
        stages: toml::Table,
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

    /// Checks that every setting has an allowed value.
    ///
    /// # Errors
    ///
    /// [`Error::Config`], with the key of the first setting that does not, and what it must be.
    pub fn check(&self) -> Result<(), Error> {
        let invalid = |key: &str, allowed| Err(Error::Config { key: key.into(), allowed });
        if self.version != 1 {
            return invalid("version", "1: the file is from a later release");
        }
        self.check_ranges("")?;
        self.acceptance.check_ranges("acceptance.")?;
        self.propagation.check_ranges("propagation.")?;
        self.seeding.check_ranges("seeding.")?;
        self.finding.check_ranges("finding.")?;
        self.planes.check_ranges("planes.")?;
        self.planes
            .direction
            .map_or(Ok(()), |beam| planes::check_direction("planes.direction", beam))?;
        self.cosmics.check_ranges("cosmics.")?;
        planes::check_direction("cosmics.down", self.cosmics.down)?;
        self.ambiguity.check_ranges("ambiguity.")?;
        self.fit.check_ranges("fit.")?;
        self.electrons.check_ranges("electrons.")?;
        self.timing.check_ranges("timing.")?;
        self.dedx.check_ranges("dedx.")?;
        self.extrapolation.check()?;
        self.clustering.check()?;
        self.primary_vertices.check_ranges("primary_vertices.")?;
        self.secondary_vertices.check_ranges("secondary_vertices.")?;
        self.selections.check()?;
        if !(1..=MAX_PASSES).contains(&self.passes.len()) {
            return invalid("passes", "a list of 1 to 16 passes");
        }
        for (index, pass) in self.passes.iter().enumerate() {
            pass.check(&format!("passes.{index}."), &self.finding)?;
        }
        Ok(())
    }
}
