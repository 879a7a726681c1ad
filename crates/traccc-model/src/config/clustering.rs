//! The settings of clustering.

use serde::{Deserialize, Serialize};

use super::Algorithm;
use crate::Error;

/// How the position of a cluster is computed from its cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Centre {
    /// The position is the mean of the cells' positions, weighted by their charges.
    #[default]
    Weighted,
    /// The position is the unweighted mean of the cells' positions.
    Digital,
}

section! {
    /// The settings of clustering, which joins touching cells into measurements.
    Clustering {
        /// The algorithm that joins cells. "forest" and "sparse-ccl" are exact. "hoshen-kopelman",
        /// "iterative-hoshen-kopelman" and "fconn" are approximate: they split a cluster with two tops.
        algorithm: Algorithm = Algorithm::Forest,
        /// The number of neighbours that a cell touches: 8, or 4 to keep apart cells that share only a corner.
        connectivity: u32 = 8,
        /// The charge threshold, in the unit of the cells' `value`. A cell with less charge is left out.
        min_charge: f64 = 0.0 => 0.0..=1e30,
        /// The greatest difference in `timestamp` between cells that touch. If it is not set, times are ignored.
        #[serde(skip_serializing_if = "Option::is_none")]
        time_window: Option<f64> = None => 0.0..=1e30,
        /// How a cluster's position is computed: "weighted" weights its cells by charge, and "digital" equally.
        centre: Centre = Centre::Weighted,
        /// The most cells in one module. A module with more is left out, and `run.json` counts its cells.
        /// The limit does not apply while all other clustering settings have their defaults.
        max_module_cells: u32 = 16384 => 1..=268435456,
    }
}

impl Clustering {
    /// Returns whether all settings but `algorithm` and `max_module_cells` have their defaults.
    pub fn is_plain(&self) -> bool {
        let Self { algorithm, max_module_cells, .. } = *self;
        *self == Self { algorithm, max_module_cells, ..Self::default() }
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        self.check_ranges("clustering.")?;
        if ![4, 8].contains(&self.connectivity) {
            return Err(Error::Config { key: "clustering.connectivity".into(), allowed: "4 or 8" });
        }
        Ok(())
    }
}
