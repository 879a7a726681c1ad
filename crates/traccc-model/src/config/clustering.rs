//! The settings of clustering.

use serde::{Deserialize, Serialize};

use super::{Algorithm, Error};

/// How the cells of a cluster are averaged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Centre {
    /// By their charges.
    #[default]
    Weighted,
    /// All alike.
    Digital,
}

section! {
    /// Which cells make a measurement.
    Clustering {
        /// How they are joined.
        algorithm: Algorithm = Algorithm::Forest,
        /// 8 if cells that share only a corner touch, or else 4.
        connectivity: u32 = 8,
        /// A cell with less is left out.
        min_charge: f64 = 0.0,
        /// If given, cells touch only if their times differ by this at most.
        #[serde(skip_serializing_if = "Option::is_none")]
        time_window: Option<f64> = None,
        /// How they are averaged.
        centre: Centre = Centre::Weighted,
        /// Unless all of the above are the defaults, a module with more cells is left out.
        max_module_cells: u32 = 16384,
    }
}

impl Clustering {
    /// Whether all cells count by their charge, and touch all eight neighbours.
    pub fn is_plain(&self) -> bool {
        let Self { algorithm, max_module_cells, .. } = *self;
        *self == Self { algorithm, max_module_cells, ..Self::default() }
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        let wrong = |key, allowed| Err(Error::Config { key: format!("clustering.{key}"), allowed });
        require! { self as "clustering.";
            min_charge in 0.0..=1e30,
            max_module_cells in 1..=268435456,
        }
        if ![4, 8].contains(&self.connectivity) {
            wrong("connectivity", "4 or 8")
        } else if self.time_window.is_some_and(|window| !(0.0..=1e30).contains(&window)) {
            wrong("time_window", "from 0.0 to 1e30")
        } else {
            Ok(())
        }
    }
}
