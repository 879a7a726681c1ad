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
        /// "iterative-hoshen-kopelman" and "fconn" are approximate: they split a cluster with two upper ends, such as a V.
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
        /// The limit does not apply while `connectivity`, `min_charge`, `time_window` and `centre` have their
        /// defaults, `algorithm` is "forest" and no channel is masked.
        max_module_cells: u32 = 16384 => 1..=268435456,
        /// The step to which the field at a module is rounded for the model of its cluster errors, in tesla.
        /// A smaller step follows the field more closely, but fewer modules then share a table of errors.
        field_step: f64 = 0.5 => 0.05..=10.0,
    }
}

impl Clustering {
    /// Returns whether all settings but `algorithm`, `max_module_cells` and `field_step` have their defaults.
    pub fn is_plain(&self) -> bool {
        let Self { algorithm, max_module_cells, field_step, .. } = *self;
        *self == Self { algorithm, max_module_cells, field_step, ..Self::default() }
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        self.check_ranges("clustering.")?;
        if ![4, 8].contains(&self.connectivity) {
            return Err(Error::Config { key: "clustering.connectivity".into(), allowed: "4 or 8" });
        }
        Ok(())
    }
}
