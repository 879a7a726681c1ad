//! The graph of particles and vertices in one HepMC3 event, from which production vertices are
//! found.

use std::collections::HashMap;

use algebra::Scalar;

use crate::{Barcode, Particle, Species, charge};

/// A particle produced within this distance of the collision is a primary, in mm.
const PRIMARY_DISTANCE: f64 = 1e-3;

/// A line number in the file, and an error message for it.
type LineError = (u64, String);

/// A particle of the event record, in the file's units.
pub(super) struct GenParticle {
    /// Number of the line in the file that describes the particle.
    pub line: u64,
    /// The particle's origin: a vertex id if negative, a particle id if positive, and the event's
    /// position if 0.
    pub parent: i64,
    pub pdg: i32,
    pub momentum: [f64; 3],
    pub mass: f64,
    /// Whether the particle is in the final state, which HepMC3 marks by status 1.
    pub is_final: bool,
}

/// A vertex of the event record.
pub(super) struct Vertex {
    /// The position (x, y, z, c·t) in the file's unit, if the file gives one.
    pub position: Option<[f64; 4]>,
    /// Id of the first incoming particle. A vertex without a position inherits that particle's
    /// production vertex.
    pub incoming: Option<i64>,
}

/// The final state of one event.
pub(crate) struct Collision {
    pub particles: Vec<Particle>,
    /// Whether the file puts the collision anywhere but at the origin.
    pub is_placed: bool,
}

/// The particles and vertices of one event, as they are read.
pub(super) struct EventGraph {
    /// Number of the event's `E` line in the file.
    line: u64,
    /// Number of particles that the event's `E` line announces.
    declared: usize,
    /// The position (x, y, z, c·t) on the `E` line, in the file's unit, or 0 if there is none.
    position: [f64; 4],
    particles: Vec<GenParticle>,
    vertices: HashMap<i64, Vertex>,
    /// The file's unit of momentum, in GeV.
    pub gev: f64,
    /// The file's unit of length, in mm.
    pub mm: f64,
}

impl EventGraph {
    pub fn new(line: u64, declared: usize, position: [f64; 4]) -> Self {
        let (particles, vertices) = Default::default();
        Self { line, declared, position, particles, vertices, gev: 1.0, mm: 1.0 }
    }

    pub fn add_particle(&mut self, id: usize, node: GenParticle) -> Result<(), String> {
        self.particles.push(node);
        let next = self.particles.len();
        if id == next { Ok(()) } else { Err(format!("particle {id} comes where {next} should")) }
    }

    pub fn add_vertex(&mut self, id: i64, vertex: Vertex) -> Result<(), String> {
        if id >= 0 {
            Err(format!("the vertex's id is {id}, and must be negative"))
        } else if self.vertices.insert(id, vertex).is_some() {
            Err(format!("vertex {id} is given twice"))
        } else {
            Ok(())
        }
    }

    /// Returns the production vertex (x, y, z, c·t) of `node` in mm: the first position found by
    /// going up through its ancestors. A *link* is a vertex or particle id, encoded as in
    /// [`GenParticle::parent`]. `known` caches the position that each link leads to, so that no
    /// link is followed twice.
    fn production_vertex(
        &self,
        node: &GenParticle,
        known: &mut HashMap<i64, [f64; 4]>,
    ) -> Result<[f64; 4], LineError> {
        let (mut line, mut link, mut path) = (node.line, node.parent, Vec::new());
        let position = loop {
            if let Some(&position) = known.get(&link) {
                break position;
            }
            // Some generators write cycles. A cycle without any position gets the event's position.
            known.insert(link, self.position);
            path.push(link);
            let missing = |what| (line, format!("the event has no {what} {link}"));
            if link > 0 {
                let parent = self.particles.get(link as usize - 1);
                let parent = parent.ok_or_else(|| missing("particle"))?;
                (line, link) = (parent.line, parent.parent);
            } else if link < 0 {
                let vertex = self.vertices.get(&link).ok_or_else(|| missing("vertex"))?;
                match vertex.position {
                    Some(position) => break position,
                    None => link = vertex.incoming.unwrap_or(0),
                }
            }
        };
        known.extend(path.into_iter().map(|link| (link, position)));
        Ok(position.map(|x| x * self.mm))
    }

    /// Returns the final-state particles, with barcodes of primary vertex 1. Particles produced at
    /// the same point away from the collision share a secondary vertex number.
    pub fn final_state(self) -> Result<Collision, LineError> {
        let (declared, found) = (self.declared, self.particles.len());
        if declared != found {
            return Err((
                self.line,
                format!("the event declares {declared} particles, and has {found}"),
            ));
        }
        // Beam particles have no parent, so the first other particle marks the collision point.
        let first = self.particles.iter().find(|node| node.parent != 0 || node.is_final);
        let known = &mut HashMap::new();
        let collision = first.map_or(Ok([0.0; 4]), |node| self.production_vertex(node, known))?;

        let (mut particles, mut decays) = (Vec::new(), HashMap::new());
        for (number, node) in (1..).zip(self.particles.iter().filter(|node| node.is_final)) {
            let charge = charge::charge(node.pdg).ok_or_else(|| {
                let remedy = "give the particle a known code of the same charge, such as 1000022 \
                    if it is neutral, or give the particles as CSV with a column `q`";
                (node.line, format!("the PDG code {} has no known charge: {remedy}", node.pdg))
            })?;
            // Rounding gives some massless particles a slightly negative mass.
            let species = Species::new(node.pdg, (node.mass * self.gev).greater(0.0), charge);
            let production_vertex @ [x, y, z, time] = self.production_vertex(node, known)?;
            let mut barcode = Barcode::primary(1, number);
            if (x - collision[0]).hypot(y - collision[1]).hypot(z - collision[2]) > PRIMARY_DISTANCE
            {
                let next = decays.len() as u32 + 1;
                barcode.secondary_vertex =
                    *decays.entry(production_vertex.map(f64::to_bits)).or_insert(next);
            }
            let momentum = node.momentum.map(|p| p * self.gev);
            let particle =
                Particle { time, ..Particle::new(barcode, species, [x, y, z], momentum) };
            particle
                .invalid_reason()
                .map_or(Ok(()), |reason| Err((node.line, reason.to_owned())))?;
            particles.push(particle);
        }
        Ok(Collision { particles, is_placed: collision[..3] != [0.0; 3] })
    }
}
