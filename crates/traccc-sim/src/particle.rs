//! Generated particles and their identifiers.

use crate::Species;

/// Upper limit on the magnitude of any length, time, momentum or mass, in mm or GeV.
pub(crate) const MAX_MAGNITUDE: f64 = 1e15;

/// ACTS's identifier of a particle within its event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Barcode {
    /// Number of the collision that the particle descends from, starting at 1.
    pub primary_vertex: u32,
    /// Number of the decay vertex within that collision, or 0 for a particle from the collision
    /// itself.
    pub secondary_vertex: u32,
    /// Number of the particle within the collision, starting at 1.
    pub particle: u32,
    /// Number of interactions with the detector's material that lie between the collision and this
    /// particle.
    pub generation: u32,
    /// Number that distinguishes the descendants of one generated particle that have the same
    /// `generation`.
    pub sub_particle: u32,
}

impl Barcode {
    /// The CSV column names of the five parts.
    pub(crate) const COLUMNS: [&str; 5] = [
        "particle_id_pv",
        "particle_id_sv",
        "particle_id_part",
        "particle_id_gen",
        "particle_id_subpart",
    ];

    /// Returns the barcode of a primary particle, which comes directly from a collision.
    pub fn primary(primary_vertex: u32, particle: u32) -> Self {
        Self { primary_vertex, particle, ..Self::default() }
    }

    /// Returns whether the particle comes directly from a collision.
    pub fn is_primary(&self) -> bool {
        self.secondary_vertex == 0 && self.generation == 0
    }
}

/// A particle at its production vertex.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Particle {
    /// The particle's identifier, which is unique within an event.
    pub barcode: Barcode,
    /// The particle's PDG code, mass and charge.
    pub species: Species,
    /// ACTS's code for the process that produced the particle, or 0 if it comes from the generator.
    pub process: u32,
    /// Position of the production vertex, in mm.
    pub vertex: [f64; 3],
    /// Production time, as c·t in mm.
    pub time: f64,
    /// Momentum at the production vertex, in GeV.
    pub momentum: [f64; 3],
}

impl Particle {
    /// Creates a particle produced at time 0, with `vertex` in mm and `momentum` in GeV.
    pub fn new(barcode: Barcode, species: Species, vertex: [f64; 3], momentum: [f64; 3]) -> Self {
        Self { barcode, species, process: 0, vertex, time: 0.0, momentum }
    }

    /// Returns the particle with its vertex shifted by (x, y, z, c·t), in mm.
    pub(crate) fn shifted_by(self, by: [f64; 4]) -> Self {
        Self { vertex: [0, 1, 2].map(|i| self.vertex[i] + by[i]), time: self.time + by[3], ..self }
    }

    /// Returns the reason why the particle is invalid, or `None` if it is valid.
    pub(crate) fn invalid_reason(&self) -> Option<&'static str> {
        let is_valid = |values: &[f64]| values.iter().all(|value| value.abs() <= MAX_MAGNITUDE);
        if !(is_valid(&self.vertex) && is_valid(&[self.time])) {
            Some("the vertex and the time must be within 1e15 mm of 0")
        } else if !is_valid(&self.momentum) {
            Some("the momentum must be below 1e15 GeV")
        } else {
            self.species.invalid_reason()
        }
    }
}
