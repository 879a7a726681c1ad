//! A reader for CSV files of particles.

use std::collections::HashSet;

use traccc_io::table::{Column, Contents, Row, Table};
use traccc_io::{Error, Source};

use crate::species::{self, PION_MASS};
use crate::{Barcode, Particle, Species, charge};

/// How a file identifies its particles.
enum Identifiers {
    /// The five parts of an ACTS barcode, each in its own column.
    Parts([Column; 5]),
    /// An ACTS barcode packed into one number, as ACTS wrote it before September 2025.
    Packed(Column),
    /// The packed identifier of the Kaggle TrackML data, which has a different bit layout.
    Kaggle(Column),
    /// No identifier: the rows are numbered as primaries of one collision.
    Rows,
}

impl Identifiers {
    /// Chooses the kind of identifier from the table's columns. A column `nhits` marks Kaggle data.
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

    /// Returns the barcode of `row`, which has this `index` in the table.
    fn get(&self, row: &Row<'_>, index: usize) -> Result<Barcode, Error> {
        // Each field of a packed identifier is given as (lowest bit, number of bits).
        let unpack = |id: u64, fields: [(u32, u32); 5]| {
            fields.map(|(lowest, bits)| (id >> lowest & ((1 << bits) - 1)) as u32)
        };
        let [primary_vertex, secondary_vertex, particle, generation, sub_particle] = match *self {
            Self::Parts(columns) => row.get_all(columns)?,
            Self::Packed(id) => {
                unpack(row.get(id)?, [(52, 12), (40, 12), (24, 16), (16, 8), (0, 16)])
            }
            Self::Kaggle(id) => {
                unpack(row.get(id)?, [(52, 12), (0, 0), (36, 16), (24, 12), (0, 24)])
            }
            Self::Rows => [1, 0, index as u32 + 1, 0, 0],
        };
        Ok(Barcode { primary_vertex, secondary_vertex, particle, generation, sub_particle })
    }
}

/// Reads a row's species. A missing mass or charge is taken from the PDG code. A particle with
/// neither a code nor a mass gets the pion's mass.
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
        if let Some(reason) = particle.invalid_reason() {
            return Err(row.error(reason));
        } else if !seen.insert(particle.barcode) {
            return Err(row.error("an earlier particle has this id; a file holds one event"));
        }
        particles.push(particle);
        Ok(())
    })?;
    Ok(particles)
}
