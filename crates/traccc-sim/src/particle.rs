//! A particle as it is made.

use crate::Species;

/// No length, time, momentum or mass is greater, in mm or GeV.
pub(crate) const HUGE: f64 = 1e15;

/// ACTS's identifier of a particle within its event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Barcode {
    /// The collision, from 1.
    pub primary_vertex: u32,
    /// The decay within it, or 0.
    pub secondary_vertex: u32,
    /// The particle within the collision, from 1.
    pub particle: u32,
    /// The interactions with the detector that led to it.
    pub generation: u32,
    /// Tells the products of those apart.
    pub sub_particle: u32,
}

impl Barcode {
    /// The names of its parts in a CSV file.
    pub(crate) const COLUMNS: [&str; 5] = [
        "particle_id_pv",
        "particle_id_sv",
        "particle_id_part",
        "particle_id_gen",
        "particle_id_subpart",
    ];

    /// Of a particle that comes straight from a collision.
    pub fn primary(primary_vertex: u32, particle: u32) -> Self {
        Self { primary_vertex, particle, ..Self::default() }
    }

    /// Whether the particle comes straight from a collision.
    pub fn is_primary(&self) -> bool {
        self.secondary_vertex == 0 && self.generation == 0
    }
}

/// A particle at its start.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Particle {
    /// Unique within an event.
    pub barcode: Barcode,
    /// Its mass and charge.
    pub species: Species,
    /// ACTS's number for the process that made it; 0 for a generator.
    pub process: u32,
    /// mm.
    pub vertex: [f64; 3],
    /// c·t, in mm.
    pub time: f64,
    /// GeV.
    pub momentum: [f64; 3],
}

impl Particle {
    /// A particle that starts at time 0; the fields give the units.
    pub fn new(barcode: Barcode, species: Species, vertex: [f64; 3], momentum: [f64; 3]) -> Self {
        Self { barcode, species, process: 0, vertex, time: 0.0, momentum }
    }

    /// The same, moved by x, y, z and c·t.
    pub(crate) fn moved(self, by: [f64; 4]) -> Self {
        Self { vertex: [0, 1, 2].map(|i| self.vertex[i] + by[i]), time: self.time + by[3], ..self }
    }

    /// What is wrong with it, if anything.
    pub(crate) fn flaw(&self) -> Option<&'static str> {
        let is_sound = |values: &[f64]| values.iter().all(|value| value.abs() <= HUGE);
        if !(is_sound(&self.vertex) && is_sound(&[self.time])) {
            Some("the vertex and the time must be within 1e15 mm of 0")
        } else if !is_sound(&self.momentum) {
            Some("the momentum must be below 1e15 GeV")
        } else {
            self.species.flaw()
        }
    }
}
