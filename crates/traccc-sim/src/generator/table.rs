//! Particles as CSV.

use std::collections::HashSet;

use traccc_io::table::{Column, Contents, Row, Table};
use traccc_io::{Error, Source};

use crate::species::{self, PION_MASS};
use crate::{Barcode, Particle, Species, charge};

/// How a file identifies its particles.
enum Identifiers {
    Parts([Column; 5]),
    /// ACTS's five parts in one number, as before September 2025.
    Packed(Column),
    /// Kaggle's, which have other parts.
    Kaggle(Column),
    /// It does not: all are primaries of one collision.
    Rows,
}

impl Identifiers {
    fn find(table: &Table) -> Result<Self, Error> {
        if Barcode::COLUMNS.iter().any(|name| !matches!(table.optional(name), Ok(None))) {
            return table.columns(Barcode::COLUMNS).map(Self::Parts);
        }
        Ok(match (table.optional("particle_id")?, table.optional("nhits")?) {
            (Some(column), None) => Self::Packed(column),
            (Some(column), Some(_)) => Self::Kaggle(column),
            (None, _) => Self::Rows,
        })
    }

    fn get(&self, row: &Row<'_>, index: usize) -> Result<Barcode, Error> {
        let cut = |id: u64, fields: [(u32, u32); 5]| {
            fields.map(|(lowest, bits)| (id >> lowest & ((1 << bits) - 1)) as u32)
        };
        let [primary_vertex, secondary_vertex, particle, generation, sub_particle] = match *self {
            Self::Parts(columns) => row.get_all(columns)?,
            Self::Packed(id) => cut(row.get(id)?, [(52, 12), (40, 12), (24, 16), (16, 8), (0, 16)]),
            Self::Kaggle(id) => cut(row.get(id)?, [(52, 12), (0, 0), (36, 16), (24, 12), (0, 24)]),
            Self::Rows => [1, 0, index as u32 + 1, 0, 0],
        };
        Ok(Barcode { primary_vertex, secondary_vertex, particle, generation, sub_particle })
    }
}

/// The mass and the charge that a row gives, or else those of its PDG code.
fn species(row: &Row<'_>, [pdg, mass, charge]: [Option<Column>; 3]) -> Result<Species, Error> {
    let pdg = pdg.map_or(Ok(0), |column| row.get(column))?;
    let value = |column: Option<Column>, known: Option<f64>, name| match column {
        Some(column) => row.get(column),
        None => known.ok_or_else(|| {
            row.error(format!(
                "`particle_type` is {pdg}, which is not known: add a column `{name}`"
            ))
        }),
    };
    let known_mass = if pdg == 0 { Some(PION_MASS) } else { species::mass(pdg) };
    Ok(Species::new(pdg, value(mass, known_mass, "m")?, value(charge, charge::charge(pdg), "q")?))
}

/// Reads the particles of one event.
pub(super) fn read(source: &Source, contents: Contents) -> Result<Vec<Particle>, Error> {
    let names = ["px", "py", "pz", "vx", "vy", "vz"];
    let table = Table::parse(source, contents, &names)?;
    let ([px, py, pz, vx, vy, vz], ids) = (table.columns(names)?, Identifiers::find(&table)?);
    let pdg = table.optional("particle_type")?;
    let charge = if pdg.is_some() { table.optional("q")? } else { Some(table.column("q")?) };
    let kind = [pdg, table.optional("m")?, charge];
    let (time, process) = (table.optional("vt")?, table.optional("process")?);

    let (mut particles, mut seen) = (Vec::new(), HashSet::new());
    table.for_each_row(|row| {
        let particle = Particle {
            barcode: ids.get(row, particles.len())?,
            species: species(row, kind)?,
            process: process.map_or(Ok(0), |column| row.get(column))?,
            vertex: row.get_all([vx, vy, vz])?,
            time: time.map_or(Ok(0.0), |column| row.get(column))?,
            momentum: row.get_all([px, py, pz])?,
        };
        if let Some(flaw) = particle.flaw() {
            return Err(row.error(flaw));
        } else if !seen.insert(particle.barcode) {
            return Err(row.error("an earlier particle has this id; a file holds one event"));
        }
        particles.push(particle);
        Ok(())
    })?;
    Ok(particles)
}
