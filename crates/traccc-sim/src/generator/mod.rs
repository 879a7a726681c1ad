//! Sources of particles, and the overlay of signal and pile-up collisions into an event.

mod cosmic_rays;
mod gun;
mod hepmc;
mod recording;
mod table;

pub use cosmic_rays::CosmicRays;
pub use gun::Gun;
pub use recording::Recording;

use crate::error::require;
use crate::random::{Random, StreamKind, Streams};
use crate::{Error, Particle};

/// Maximum of the mean number of pile-up collisions.
const MAX_PILE_UP: f64 = 1e4;

/// A source of particles. A [`Gun`], a [`Recording`] and [`CosmicRays`] convert into it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Generator {
    /// Particles drawn at random by a particle gun.
    Gun(Gun),
    /// Particles read from the files of an event generator.
    Recording(Recording),
    /// Muons from above.
    CosmicRays(CosmicRays),
}

impl From<CosmicRays> for Generator {
    fn from(muons: CosmicRays) -> Self {
        Self::CosmicRays(muons)
    }
}

impl From<Gun> for Generator {
    fn from(gun: Gun) -> Self {
        Self::Gun(gun)
    }
}

impl From<Recording> for Generator {
    fn from(recording: Recording) -> Self {
        Self::Recording(recording)
    }
}

/// The signal and pile-up generators, and the luminous region in which their vertices are placed.
#[derive(Clone, Debug)]
pub(crate) struct Collisions {
    pub signal: Generator,
    /// The source of pile-up. A recording here holds one collision per event, at the origin.
    pub pile_up: Generator,
    pub mean_pile_up: f64,
    /// Mean vertex position, in mm.
    pub centre: [f64; 3],
    /// Standard deviations of the vertex in x, y, z and c·t, in mm.
    pub spread: [f64; 4],
    /// The slopes dx/dz and dy/dz of the beam line, which the vertices follow.
    pub beam_slope: [f64; 2],
    /// The z of the beam spot, about which the beam line is tilted, in mm.
    pub beam_z: f64,
}

impl Collisions {
    /// Fails if a setting is out of range.
    pub fn check(&self) -> Result<(), Error> {
        for generator in [&self.signal, &self.pile_up] {
            match generator {
                Generator::Gun(gun) => gun.check()?,
                Generator::CosmicRays(muons) => muons.check()?,
                Generator::Recording(_) => {}
            }
        }
        require(
            !matches!(self.pile_up, Generator::CosmicRays(_)),
            "pile-up",
            "from a gun or a recording",
        )?;
        let is_empty = matches!(&self.pile_up, Generator::Recording(r) if r.events.is_empty());
        require(!is_empty, "the input for pile-up", "a file with at least one particle")?;
        require((0.0..=MAX_PILE_UP).contains(&self.mean_pile_up), "pile-up", "from 0 to 10000")?;
        require(self.centre.iter().all(|x| x.abs() <= 1e8), "the vertex", "within 1e8 mm of 0")?;
        let is_valid = self.spread.iter().all(|sigma| (0.0..=1e8).contains(sigma));
        require(is_valid, "the vertex spread", "from 0 to 1e8 mm")
    }

    /// Generates the particles of an event: first the signal, then each pile-up collision.
    pub fn generate(&self, streams: Streams) -> Result<Vec<Particle>, Error> {
        let (mut particles, mut random) = (Vec::new(), streams.get(StreamKind::Signal, 0));
        match &self.signal {
            Generator::Gun(gun) => {
                for vertex in 1..=gun.vertices {
                    particles.extend(self.place(gun.generate(&mut random), vertex, &mut random));
                }
            }
            Generator::CosmicRays(muons) => particles = muons.generate(&mut random),
            Generator::Recording(recording) if recording.has_vertices() => {
                particles.extend(recording.event(streams.event)?);
            }
            Generator::Recording(recording) => {
                particles.extend(self.place(
                    recording.event(streams.event)?.to_vec(),
                    1,
                    &mut random,
                ));
            }
        }

        let last = particles.iter().map(|p| p.barcode.primary_vertex).max().unwrap_or(0);
        let mut random = streams.get(StreamKind::PileUp, 0);
        let end = last.checked_add(random.poisson(self.mean_pile_up) as u32);
        require(end.is_some(), "`particle_id_pv`", "low enough to number the pile-up after it")?;
        for before in last..end.unwrap_or(last) {
            let collision = match &self.pile_up {
                Generator::Gun(gun) => gun.generate(&mut random),
                Generator::CosmicRays(_) => unreachable!("`check` has refused them as pile-up"),
                Generator::Recording(pool) => {
                    pool.events[random.below(pool.events.len())].1.clone()
                }
            };
            particles.extend(self.place(collision, before + 1, &mut random));
        }
        Ok(particles)
    }

    /// Moves `collision` to a random vertex, and gives its particles the primary vertex `number`.
    fn place(
        &self,
        collision: Vec<Particle>,
        number: u32,
        random: &mut Random,
    ) -> impl Iterator<Item = Particle> + use<> {
        let mut vertex = self.spread.map(|sigma| random.gaussian(sigma));
        (0..3).for_each(|axis| vertex[axis] += self.centre[axis]);
        (0..2).for_each(|axis| vertex[axis] += self.beam_slope[axis] * (vertex[2] - self.beam_z));
        collision.into_iter().map(move |mut particle| {
            particle.barcode.primary_vertex = number;
            particle.shifted_by(vertex)
        })
    }
}
