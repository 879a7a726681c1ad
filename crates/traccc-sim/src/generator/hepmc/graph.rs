//! One event of HepMC3, and where its particles start.

use std::collections::HashMap;

use algebra::Scalar;

use crate::{Barcode, Particle, Species, charge};

/// A particle that starts within this of the collision is a primary, in mm.
const PRIMARY_DISTANCE: f64 = 1e-3;

/// A line of the file, and what is wrong with it.
type Fault = (u64, String);

pub(super) struct Node {
    pub line: u64,
    /// A vertex if negative, a particle if positive, and the event's own position if 0.
    pub parent: i64,
    pub pdg: i32,
    pub momentum: [f64; 3],
    pub mass: f64,
    pub is_final: bool,
}

pub(super) struct Vertex {
    pub position: Option<[f64; 4]>,
    /// The first particle that goes in. A vertex with no position is where that one starts.
    pub incoming: Option<i64>,
}

/// The final state of one event.
pub(crate) struct Collision {
    pub particles: Vec<Particle>,
    /// Whether the file puts the collision anywhere but at the origin.
    pub is_placed: bool,
}

pub(super) struct Graph {
    line: u64,
    declared: usize,
    position: [f64; 4],
    particles: Vec<Node>,
    vertices: HashMap<i64, Vertex>,
    /// The file's unit of momentum, in GeV.
    pub gev: f64,
    /// The file's unit of length, in mm.
    pub mm: f64,
}

impl Graph {
    pub fn new(line: u64, declared: usize, position: [f64; 4]) -> Self {
        let (particles, vertices) = Default::default();
        Self { line, declared, position, particles, vertices, gev: 1.0, mm: 1.0 }
    }

    pub fn add_particle(&mut self, id: usize, node: Node) -> Result<(), String> {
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

    /// Where `node` starts, in mm: at the nearest vertex among its ancestors that has a position.
    /// `known` has the links that earlier calls have followed, so that each is followed once.
    fn start(&self, node: &Node, known: &mut HashMap<i64, [f64; 4]>) -> Result<[f64; 4], Fault> {
        let (mut line, mut link, mut path) = (node.line, node.parent, Vec::new());
        let position = loop {
            if let Some(&position) = known.get(&link) {
                break position;
            }
            // Some generators write loops. One with no position in it is at the event's.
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
                    Some(own) => break own,
                    None => link = vertex.incoming.unwrap_or(0),
                }
            }
        };
        known.extend(path.into_iter().map(|link| (link, position)));
        Ok(position.map(|x| x * self.mm))
    }

    /// The particles of status 1, numbered as one collision.
    pub fn final_state(self) -> Result<Collision, Fault> {
        let (declared, found) = (self.declared, self.particles.len());
        if declared != found {
            return Err((
                self.line,
                format!("the event declares {declared} particles, and has {found}"),
            ));
        }
        // Beams come from nowhere, so the first particle that does not marks the collision.
        let first = self.particles.iter().find(|node| node.parent != 0 || node.is_final);
        let known = &mut HashMap::new();
        let collision = first.map_or(Ok([0.0; 4]), |node| self.start(node, known))?;

        let (mut particles, mut decays) = (Vec::new(), HashMap::new());
        for (number, node) in (1..).zip(self.particles.iter().filter(|node| node.is_final)) {
            let charge = charge::charge(node.pdg).ok_or_else(|| {
                let remedy = "give the particle a known code of the same charge, such as 1000022 \
                    if it is neutral, or give the particles as CSV with a column `q`";
                (node.line, format!("the PDG code {} tells no charge: {remedy}", node.pdg))
            })?;
            // Rounding leaves some massless particles a little below 0.
            let species = Species::new(node.pdg, (node.mass * self.gev).greater(0.0), charge);
            let start @ [x, y, z, time] = self.start(node, known)?;
            let mut barcode = Barcode::primary(1, number);
            if (x - collision[0]).hypot(y - collision[1]).hypot(z - collision[2]) > PRIMARY_DISTANCE
            {
                let next = decays.len() as u32 + 1;
                barcode.secondary_vertex = *decays.entry(start.map(f64::to_bits)).or_insert(next);
            }
            let momentum = node.momentum.map(|p| p * self.gev);
            let particle =
                Particle { time, ..Particle::new(barcode, species, [x, y, z], momentum) };
            particle.flaw().map_or(Ok(()), |flaw| Err((node.line, flaw.to_owned())))?;
            particles.push(particle);
        }
        Ok(Collision { particles, is_placed: collision[..3] != [0.0; 3] })
    }
}
