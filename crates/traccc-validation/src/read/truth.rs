//! An event's truth: which particles made which measurements.

use std::collections::{BTreeMap, HashMap, HashSet};

use traccc_io::table::{Column, Row, Table};
use traccc_io::{Error, HitIndex, Source};

use super::Folder;
use super::particles::{SimulatedHit, read_hits, read_particles};
use crate::particle::{Particle, ParticleHit};

/// A reconstructed hit matches a simulated measurement only if, on each axis, it is within this
/// many of the measurement's standard deviations plus a margin.
const MATCH_SIGMAS: f64 = 5.0;
/// The margin for matching, in mm. It allows for clusters that a tracker has split or merged.
const MATCH_MARGIN: f64 = 2.0;
/// A tighter margin, in mm, for checking that results belong to this event. Most hits of the right
/// event *coincide* with a measurement within this margin, and few hits of another event do.
const COINCIDENCE_MARGIN: f64 = 0.3;

/// The simulated measurement that corresponds to a reconstructed hit.
#[derive(Clone, Copy)]
pub struct Nearest {
    /// Index of the measurement in the event.
    pub measurement: usize,
    /// Distance from the hit along the measured axes, in mm.
    pub distance: f64,
    /// Whether the hit and the measurement are so close that a chance match is unlikely.
    pub coincides: bool,
}

/// A measurement made by the simulation, with its truth links.
pub struct Measurement {
    pub id: u64,
    pub module: u64,
    pub local: [f64; 2],
    /// The standard deviations, if the file has them. That of an unmeasured axis is infinite.
    sigmas: Option<[f64; 2]>,
    /// Indices of the contributing simulated hits: none for noise, and several for a merged
    /// cluster.
    pub hits: Vec<usize>,
    /// Indices of the contributing particles, without repeats.
    pub particles: Vec<usize>,
}

/// The particles, hits and measurements of one event, linked to each other.
pub struct Truth<'a> {
    folder: &'a Folder,
    pub event: u64,
    pub particles: Vec<Particle>,
    pub hits: Vec<SimulatedHit>,
    pub measurements: Vec<Measurement>,
    /// The index in `measurements` of each `measurement_id`.
    rows_by_id: HashMap<u64, usize>,
    /// The measurements' positions, arranged for finding the nearest one on a module.
    positions: HitIndex,
}

impl<'a> Truth<'a> {
    pub fn read(folder: &'a Folder, event: u64) -> Result<Self, Error> {
        let (particles, barcodes) = read_particles(folder.file(event, folder.particles())?)?;
        let hits = read_hits(folder.file(event, "hits")?, &barcodes)?;
        let (measurements, rows_by_id, positions) = Default::default();
        let mut truth =
            Self { folder, event, particles, hits, measurements, rows_by_id, positions };
        truth.read_measurements()?;
        truth.read_links()?;
        truth.link_hits_to_particles();
        Ok(truth)
    }

    /// Reads the event's file with the name suffix `kind`, and finds its columns `names`.
    fn table<const N: usize>(
        &self,
        kind: &str,
        names: [&str; N],
    ) -> Result<(Table, [Column; N]), Error> {
        let table = Table::read(self.folder.file(self.event, kind)?, &names)?;
        table.columns(names).map(|columns| (table, columns))
    }

    fn read_measurements(&mut self) -> Result<(), Error> {
        let (table, [id, module, local0, local1]) =
            self.table("measurements", ["measurement_id", "geometry_id", "local0", "local1"])?;
        let variances = table.optional("var_local0")?.zip(table.optional("var_local1")?);
        table.for_each_row(|row| {
            let ([id, module], local) =
                (row.get_all([id, module])?, row.get_all([local0, local1])?);
            if self.rows_by_id.insert(id, self.measurements.len()).is_some() {
                return Err(row.error(format!("measurement {id} is given twice")));
            }
            // ACTS writes a variance of 0 for an axis that is not measured.
            let sigma =
                |variance: f64| if variance > 0.0 { variance.sqrt() } else { f64::INFINITY };
            let variances = variances.and_then(|(u, v)| row.get_all([u, v]).ok());
            let sigmas = variances.filter(|pair| *pair != [0.0; 2]).map(|pair| pair.map(sigma));
            let (hits, particles) = Default::default();
            self.measurements.push(Measurement { id, module, local, sigmas, hits, particles });
            Ok(())
        })?;
        // An unmeasured axis has weight 0 in the distance to a measurement.
        let weights = |m: &Measurement| {
            m.sigmas.map_or([1.0; 2], |sigmas| sigmas.map(|sigma| sigma.is_finite().into()))
        };
        self.positions =
            HitIndex::new(self.measurements.iter().map(|m| (m.module, m.local, weights(m))));
        Ok(())
    }

    /// Reads which simulated hits contributed to each measurement.
    fn read_links(&mut self) -> Result<(), Error> {
        let (table, [id, hit]) =
            self.table("measurement-simhit-map", ["measurement_id", "hit_id"])?;
        let mut seen = HashSet::new();
        table.for_each_row(|row| {
            let (measurement, hit) = (self.measurement_in(row, id)?, row.get::<u32>(hit)? as usize);
            let is_new = seen.insert((measurement, hit));
            let measurement = &mut self.measurements[measurement];
            let Some(SimulatedHit { module, .. }) = self.hits.get(hit) else {
                let rows = self.hits.len();
                return Err(row.error(format!("`hit_id` is {hit}, but the hits have {rows} rows")));
            };
            if *module != measurement.module {
                return Err(row.error(format!(
                    "hit {hit} is on module {module} and its measurement on {}; `hit_id` counts \
                     the rows of the hits, so none may be moved or left out",
                    measurement.module
                )));
            }
            if is_new {
                measurement.hits.push(hit);
            }
            Ok(())
        })
    }

    /// Fills in the particles of each measurement, and the measurements of each particle in order
    /// along its trajectory.
    fn link_hits_to_particles(&mut self) {
        let mut links: Vec<_> = (self.measurements.iter().enumerate())
            .flat_map(|(row, m)| m.hits.iter().map(move |&hit| (row, hit)))
            .map(|(row, hit)| (row, &self.hits[hit]))
            .collect();
        links.sort_by(|(_, a), (_, b)| a.index.cmp(&b.index).then(a.time.total_cmp(&b.time)));
        let mut seen = HashSet::new();
        for (measurement, hit) in links {
            if let Some(particle) = hit.particle.filter(|&index| seen.insert((measurement, index)))
            {
                self.measurements[measurement].particles.push(particle);
                self.particles[particle]
                    .hits
                    .push(ParticleHit { measurement, position: hit.position });
            }
        }
    }

    /// Returns the index of the measurement whose identifier is in `column` of `row`.
    pub fn measurement_in(&self, row: &Row<'_>, column: Column) -> Result<usize, Error> {
        let id: u64 = row.get(column)?;
        let unknown = || row.error(format!("the simulated event has no measurement {id}"));
        self.rows_by_id.get(&id).copied().ok_or_else(unknown)
    }

    /// Returns the measurement on `module` nearest to `local`, or `None` if it is too far away to
    /// match.
    pub fn nearest(&self, module: u64, local: [f64; 2]) -> Option<Nearest> {
        let (measurement, distance) = self.positions.nearest(module, local, f64::INFINITY)?;
        let Measurement { local: found, sigmas, .. } = self.measurements[measurement];
        let is_within = |margin: f64| {
            let window = sigmas.unwrap_or_default().map(|sigma| MATCH_SIGMAS * sigma + margin);
            (0..2).all(|axis| (found[axis] - local[axis]).abs() <= window[axis])
        };
        let coincides = sigmas.is_none() || is_within(COINCIDENCE_MARGIN);
        is_within(MATCH_MARGIN).then_some(Nearest { measurement, distance, coincides })
    }

    /// Returns the event's `-cells.csv`, if it is a regular file. A pipe could not be read a second
    /// time.
    pub fn cells_file(&self) -> Option<&Source> {
        let file = self.folder.file(self.event, "cells").ok();
        file.filter(|file| file.path().is_some_and(|path| path.is_file()))
    }

    /// Reads the table of true vertices, if there is one. ACTS uses the same file name for
    /// reconstructed vertices, which have no `particle_id_pv` column.
    fn true_vertices(&self) -> Result<Option<Table>, Error> {
        if !self.folder.has("vertices") {
            return Ok(None);
        }
        let table =
            Table::read(self.folder.file(self.event, "vertices")?, &["particle_id_pv", "z"])?;
        Ok(table.optional("particle_id_pv")?.map(|_| table))
    }

    /// Returns the number and true z of each collision, sorted by number. Without a table of true
    /// vertices, z is that of the collision's first primary particle.
    pub fn collisions(&self) -> Result<Vec<(u64, f64)>, Error> {
        let mut collisions = BTreeMap::new();
        if let Some(table) = self.true_vertices()? {
            let [id, z] = table.columns(["particle_id_pv", "z"])?;
            table.for_each_row(|row| match collisions.insert(row.get(id)?, row.get(z)?) {
                Some(_) => Err(row.error(format!("collision {} is given twice", row.text(id)))),
                None => Ok(()),
            })?;
        } else {
            for particle in self.particles.iter().filter(|particle| particle.is_primary()) {
                collisions.entry(particle.collision()).or_insert(particle.vertex[2]);
            }
        }
        Ok(collisions.into_iter().collect())
    }

    /// Reads a map from each cell's module and channels to the index of its measurement.
    pub fn read_cells(&self) -> Result<HashMap<[u64; 3], usize>, Error> {
        let (table, [id, cell @ ..]) =
            self.table("cells", ["measurement_id", "geometry_id", "channel0", "channel1"])?;
        let mut cells = HashMap::new();
        table.for_each_row(|row| {
            cells.insert(row.get_all(cell)?, self.measurement_in(row, id)?);
            Ok(())
        })?;
        Ok(cells)
    }
}
