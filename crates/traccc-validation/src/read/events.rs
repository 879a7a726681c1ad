//! A folder of simulated events.

use std::path::Path;

use rayon::prelude::*;
use traccc_io::{ApparatusRecord, Error, event_file_name};

use super::{Folder, Truth};

/// The name suffixes of the files that an event may have.
const KINDS: [&str; 8] = [
    "particles_initial",
    "particles_simulated",
    "particles",
    "vertices",
    "hits",
    "measurements",
    "measurement-simhit-map",
    "cells",
];

/// A folder of simulated events with their truth, as ACTS or `traccc simulate` writes it.
#[derive(Clone, Debug)]
pub struct Events {
    pub(crate) folder: Folder,
    numbers: Vec<u64>,
    /// Number of events that [`skip`](Self::skip) has dropped.
    skipped: usize,
}

/// A simulated measurement with exactly one hit, and that hit's truth.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TrueMeasurement {
    /// The simulation's identifier of the measurement, which the event's cells refer to.
    pub measurement_id: u64,
    /// Geometry identifier of the module.
    pub geometry_id: u64,
    /// The measured local position, in mm.
    pub local: [f64; 2],
    /// The hit's true global position, in mm.
    pub position: [f64; 3],
    /// The particle's true momentum on entering the module, in GeV.
    pub momentum: [f64; 3],
}

impl Events {
    /// Lists the events in `folder`, without reading them. There is one for each file of particles:
    /// `-particles_initial.csv`, `-particles_simulated.csv` or `-particles.csv`, in that order of
    /// preference.
    ///
    /// # Errors
    ///
    /// Fails if the folder cannot be listed or has no such file.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let folder = Folder::open(folder.as_ref(), &KINDS)?;
        let numbers: Vec<_> =
            folder.files(folder.particles()).iter().map(|file| file.number).collect();
        if numbers.is_empty() {
            let name = event_file_name(0, KINDS[0]);
            return Err(folder.error(format!("the folder has no truth: no file named like {name}")));
        }
        Ok(Self { folder, numbers, skipped: 0 })
    }

    /// Drops the first `count` events.
    ///
    /// # Errors
    ///
    /// Fails if no event would remain.
    pub fn skip(mut self, count: usize) -> Result<Self, Error> {
        let all = self.numbers.len();
        if count >= all {
            return Err(self
                .folder
                .error(format!("--skip {count} leaves none of the {all} events")));
        }
        self.numbers.drain(..count);
        self.skipped += count;
        Ok(self)
    }

    pub(crate) fn skipped(&self) -> usize {
        self.skipped
    }

    /// Returns the z component of the field at the origin in tesla, if the folder's
    /// `simulation.json` records a field.
    pub(crate) fn simulated_bz(&self) -> Result<Option<f64>, Error> {
        let record = ApparatusRecord::beside(&self.folder.path)?;
        let field = record.map(|record| record.field()).transpose()?.flatten();
        Ok(field.map(|field| field.at([0.0; 3])[2]))
    }

    /// Keeps only the first `count` events.
    pub fn take(mut self, count: usize) -> Self {
        self.numbers.truncate(count);
        self
    }

    /// Returns the event numbers, in ascending order.
    pub fn numbers(&self) -> &[u64] {
        &self.numbers
    }

    /// Returns the measurements of an event that have exactly one simulated hit, in file order.
    ///
    /// # Errors
    ///
    /// Fails if the event's truth files are missing, malformed or inconsistent.
    pub fn true_measurements(&self, event: u64) -> Result<Vec<TrueMeasurement>, Error> {
        let truth = Truth::read(&self.folder, event)?;
        let single = truth.measurements.iter().filter_map(|measurement| {
            let &[hit] = &measurement.hits[..] else { return None };
            Some(TrueMeasurement {
                measurement_id: measurement.id,
                geometry_id: measurement.module,
                local: measurement.local,
                position: truth.hits[hit].position,
                momentum: truth.hits[hit].momentum,
            })
        });
        Ok(single.collect())
    }

    /// Calls `work` on each event's truth, in parallel. If several events fail, it returns the
    /// error of the first.
    pub(crate) fn map<T: Send>(
        &self,
        work: impl Fn(&Truth<'_>) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        let each = self.numbers.par_iter().map(|&event| work(&Truth::read(&self.folder, event)?));
        each.collect::<Vec<_>>().into_iter().collect()
    }
}
