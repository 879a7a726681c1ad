//! Readers for an event's particles and simulated hits.

use std::collections::HashMap;

use traccc_io::table::{Column, Row, Table};
use traccc_io::{Error, Source};

use crate::particle::{Barcode, Particle};

/// The columns that hold a barcode. ACTS packed it into one number until September 2025.
enum BarcodeColumns {
    Parts([Column; 5]),
    Packed(Column),
}

impl BarcodeColumns {
    fn find(table: &Table) -> Result<Self, Error> {
        if let (None, Some(packed)) =
            (table.optional("particle_id_pv")?, table.optional("particle_id")?)
        {
            return Ok(Self::Packed(packed));
        }
        let names =
            ["pv", "sv", "part", "gen", "subpart"].map(|part| format!("particle_id_{part}"));
        table.columns(names.each_ref().map(String::as_str)).map(Self::Parts)
    }

    fn get(&self, row: &Row<'_>) -> Result<Barcode, Error> {
        match *self {
            Self::Parts(columns) => row.get_all(columns),
            Self::Packed(column) => row.get(column).map(|id: u64| {
                [id >> 52, (id >> 40) & 0xfff, (id >> 24) & 0xffff, (id >> 16) & 0xff, id & 0xffff]
            }),
        }
    }
}

/// The true crossing of a module by a particle, with its global position in mm and its momentum in
/// GeV.
pub struct SimulatedHit {
    /// Index of the particle, or `None` if the particle file omits it.
    pub particle: Option<usize>,
    pub module: u64,
    pub position: [f64; 3],
    pub momentum: [f64; 3],
    /// Index of the hit along the particle's trajectory, or −1 if the simulation did not record it.
    pub index: i32,
    pub time: f64,
}

/// Reads the particles, still without their hits, and a map from barcode to particle index.
pub fn read_particles(source: &Source) -> Result<(Vec<Particle>, HashMap<Barcode, usize>), Error> {
    let names = ["vx", "vy", "vz", "px", "py", "pz", "q"];
    let table = Table::read(source, &names)?;
    let (barcode, columns) = (BarcodeColumns::find(&table)?, table.columns(names)?);
    let (pdg, time) = (table.optional("particle_type")?, table.optional("vt")?);
    let (mut particles, mut rows) = (Vec::new(), HashMap::new());
    table.for_each_row(|row| {
        let barcode = barcode.get(row)?;
        if rows.insert(barcode, particles.len()).is_some() {
            return Err(row.error(format!("the particle {barcode:?} is given twice")));
        }
        let [vx, vy, vz, px, py, pz, charge] = row.get_all(columns)?;
        let pdg = pdg.map_or(Ok(0), |pdg| row.get(pdg))?;
        particles.push(Particle {
            barcode,
            pdg,
            is_pseudo: pdg == 0,
            vertex: [vx, vy, vz],
            time: time.map(|column| row.get(column)).transpose()?,
            momentum: [px, py, pz],
            charge,
            hits: Vec::new(),
        });
        Ok(())
    })?;
    if particles.iter().all(|particle| particle.is_pseudo) {
        // The file has no PDG codes at all, so a code of 0 does not mark a row as the generator's
        // bookkeeping rather than a real particle.
        particles.iter_mut().for_each(|particle| particle.is_pseudo = false);
    }
    Ok((particles, rows))
}

/// Reads the simulated hits. `particles` maps each barcode to its particle's index.
pub fn read_hits(
    source: &Source,
    particles: &HashMap<Barcode, usize>,
) -> Result<Vec<SimulatedHit>, Error> {
    let names = ["geometry_id", "tx", "ty", "tz", "tt", "tpx", "tpy", "tpz", "index"];
    let table = Table::read(source, &names)?;
    let barcode = BarcodeColumns::find(&table)?;
    let [module, x, y, z, time, px, py, pz, index] = table.columns(names)?;
    let mut hits = Vec::new();
    table.for_each_row(|row| {
        hits.push(SimulatedHit {
            particle: particles.get(&barcode.get(row)?).copied(),
            module: row.get(module)?,
            position: row.get_all([x, y, z])?,
            momentum: row.get_all([px, py, pz])?,
            index: row.get(index)?,
            time: row.get(time)?,
        });
        Ok(())
    })?;
    if !hits.is_empty() && hits.iter().all(|hit| hit.particle.is_none()) {
        return Err(Error::in_file(
            source,
            "no hit is of a particle in the event's table of particles",
        ));
    }
    Ok(hits)
}
