//! A folder of simulated events.

use std::path::Path;

use rayon::prelude::*;
use traccc_io::{ApparatusRecord, Error, event_file_name};

use super::{Folder, Truth};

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

/// The events that ACTS wrote into a folder, with their truth.
#[derive(Clone, Debug)]
pub struct Events {
    pub(crate) folder: Folder,
    numbers: Vec<u64>,
    skipped: usize,
}

/// One of ACTS's measurements, and the one simulated hit that it was made from.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TrueMeasurement {
    /// ACTS's number for it, as in the event's cells.
    pub measurement_id: u64,
    /// Its module.
    pub geometry_id: u64,
    /// Where ACTS measured it on the module, in mm.
    pub local: [f64; 2],
    /// The hit's true global position, in mm.
    pub position: [f64; 3],
    /// The particle's true momentum as it entered, in GeV.
    pub momentum: [f64; 3],
}

impl Events {
    /// Lists the events: one for each `-particles_initial.csv`, or else `-particles_simulated.csv`, or
    /// else `-particles.csv`. No file is read yet.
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

    /// Leaves out the first `count`. It is an error if none remains.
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

    /// The field at the beam spot by the folder's `simulation.json`, in tesla.
    pub(crate) fn simulated_bz(&self) -> Result<Option<f64>, Error> {
        let record = ApparatusRecord::beside(&self.folder.path)?;
        let field = record.map(|record| record.field()).transpose()?.flatten();
        Ok(field.map(|field| field.at([0.0; 3])[2]))
    }

    /// Keeps only the first `count`.
    pub fn take(mut self, count: usize) -> Self {
        self.numbers.truncate(count);
        self
    }

    /// Their numbers, in rising order.
    pub fn numbers(&self) -> &[u64] {
        &self.numbers
    }

    /// The measurements of an event that have exactly one simulated hit, in the order of their file.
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

    /// Does `work` on each event's truth, in parallel. The error is that of the first bad event.
    pub(crate) fn map<T: Send>(
        &self,
        work: impl Fn(&Truth<'_>) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        let each = self.numbers.par_iter().map(|&event| work(&Truth::read(&self.folder, event)?));
        each.collect::<Vec<_>>().into_iter().collect()
    }
}
