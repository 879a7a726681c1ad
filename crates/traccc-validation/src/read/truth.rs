//! An event's truth: which particles made which measurements.

use std::collections::{BTreeMap, HashMap};

use traccc_io::Error;
use traccc_io::table::{Column, Row, Table};

use super::Folder;
use super::particles::{SimulatedHit, read_hits, read_particles};
use crate::particle::{Particle, ParticleHit};

/// One of ACTS's.
pub struct Measurement {
    pub id: u64,
    pub module: u64,
    pub local: [f64; 2],
    /// Rows of the hits: none for noise, and several for a merged cluster.
    pub hits: Vec<usize>,
    /// Rows of the particles, each once.
    pub particles: Vec<usize>,
}

pub struct Truth<'a> {
    folder: &'a Folder,
    pub event: u64,
    pub particles: Vec<Particle>,
    pub hits: Vec<SimulatedHit>,
    pub measurements: Vec<Measurement>,
    rows_by_id: HashMap<u64, usize>,
    rows_by_module: HashMap<u64, Vec<usize>>,
}

impl<'a> Truth<'a> {
    pub fn read(folder: &'a Folder, event: u64) -> Result<Self, Error> {
        let (particles, barcodes) = read_particles(folder.file(event, folder.particles())?)?;
        let hits = read_hits(folder.file(event, "hits")?, &barcodes)?;
        let (measurements, rows_by_id, rows_by_module) = Default::default();
        let mut truth =
            Self { folder, event, particles, hits, measurements, rows_by_id, rows_by_module };
        truth.read_measurements()?;
        truth.read_links()?;
        truth.give_particles_their_hits();
        Ok(truth)
    }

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
        table.for_each_row(|row| {
            let ([id, module], local) =
                (row.get_all([id, module])?, row.get_all([local0, local1])?);
            if self.rows_by_id.insert(id, self.measurements.len()).is_some() {
                return Err(row.error(format!("measurement {id} is given twice")));
            }
            self.rows_by_module.entry(module).or_default().push(self.measurements.len());
            self.measurements.push(Measurement {
                id,
                module,
                local,
                hits: vec![],
                particles: vec![],
            });
            Ok(())
        })
    }

    fn read_links(&mut self) -> Result<(), Error> {
        let (table, [id, hit]) =
            self.table("measurement-simhit-map", ["measurement_id", "hit_id"])?;
        table.for_each_row(|row| {
            let (measurement, hit) = (self.measurement_in(row, id)?, row.get::<u32>(hit)? as usize);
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
            if !measurement.hits.contains(&hit) {
                measurement.hits.push(hit);
            }
            Ok(())
        })
    }

    fn give_particles_their_hits(&mut self) {
        let mut links: Vec<_> = (self.measurements.iter().enumerate())
            .flat_map(|(row, m)| m.hits.iter().map(move |&hit| (row, hit)))
            .map(|(row, hit)| (row, &self.hits[hit]))
            .collect();
        links.sort_by(|(_, a), (_, b)| a.index.cmp(&b.index).then(a.time.total_cmp(&b.time)));
        for (measurement, hit) in links {
            let owners = &mut self.measurements[measurement].particles;
            if let Some(particle) = hit.particle.filter(|particle| !owners.contains(particle)) {
                owners.push(particle);
                self.particles[particle]
                    .hits
                    .push(ParticleHit { measurement, position: hit.position });
            }
        }
    }

    /// The row of the measurement whose id is in `column`.
    pub fn measurement_in(&self, row: &Row<'_>, column: Column) -> Result<usize, Error> {
        let id: u64 = row.get(column)?;
        let unknown = || row.error(format!("the simulated event has no measurement {id}"));
        self.rows_by_id.get(&id).copied().ok_or_else(unknown)
    }

    /// The row of the measurement on `module` that is nearest to `local`, and how far it is.
    pub fn nearest(&self, module: u64, local: [f64; 2]) -> Option<(usize, f64)> {
        let distances = self.rows_by_module.get(&module)?.iter().map(|&row| {
            let other = self.measurements[row].local;
            (row, (other[0] - local[0]).hypot(other[1] - local[1]))
        });
        distances.min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// The number and the z of each collision, by number. With no `-vertices.csv`, each is where its
    /// first primary starts.
    pub fn collisions(&self) -> Result<Vec<(u64, f64)>, Error> {
        let mut collisions = BTreeMap::new();
        if self.folder.has("vertices") {
            let (table, [id, z]) = self.table("vertices", ["particle_id_pv", "z"])?;
            table.for_each_row(|row| match collisions.insert(row.get(id)?, row.get(z)?) {
                Some(_) => Err(row.error(format!("collision {} is given twice", row.text(id)))),
                None => Ok(()),
            })?;
        } else {
            for particle in self.particles.iter().filter(|particle| particle.is_primary) {
                collisions.entry(particle.collision).or_insert(particle.vertex[2]);
            }
        }
        Ok(collisions.into_iter().collect())
    }

    /// The row of the measurement that each cell went into, by module and channels.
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
