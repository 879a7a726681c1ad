//! Where particles come from, and how collisions are put together into an event.

mod gun;
mod hepmc;
mod recording;
mod table;

pub use gun::Gun;
pub use recording::Recording;

use crate::error::require;
use crate::random::{Purpose, Random, Streams};
use crate::{Error, Particle};

/// The most collisions of pile-up, on average.
const MAX_PILE_UP: f64 = 1e4;

/// A source of particles. A [`Gun`] and a [`Recording`] convert into it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Generator {
    /// Random particles.
    Gun(Gun),
    /// Events from files.
    Recording(Recording),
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

/// The collisions that make up each event.
#[derive(Clone, Debug)]
pub(crate) struct Collisions {
    pub signal: Generator,
    /// A recording here has one collision in each event, at the origin.
    pub pile_up: Generator,
    pub mean_pile_up: f64,
    /// The mean of the vertices, in mm.
    pub centre: [f64; 3],
    /// Their standard deviation in x, y, z and c·t, in mm.
    pub spread: [f64; 4],
}

impl Collisions {
    pub fn check(&self) -> Result<(), Error> {
        for generator in [&self.signal, &self.pile_up] {
            if let Generator::Gun(gun) = generator {
                gun.check()?;
            }
        }
        let is_empty = matches!(&self.pile_up, Generator::Recording(r) if r.events.is_empty());
        require(!is_empty, "the input for pile-up", "one with particles")?;
        require((0.0..=MAX_PILE_UP).contains(&self.mean_pile_up), "pile-up", "from 0 to 10000")?;
        require(self.centre.iter().all(|x| x.abs() <= 1e8), "the vertex", "within 1e8 mm of 0")?;
        let is_sound = self.spread.iter().all(|sigma| (0.0..=1e8).contains(sigma));
        require(is_sound, "the vertex spread", "from 0 to 1e8 mm")
    }

    /// The particles of an event: the signal's first, then those of each collision of pile-up.
    pub fn generate(&self, streams: Streams) -> Result<Vec<Particle>, Error> {
        let (mut particles, mut random) = (Vec::new(), streams.get(Purpose::Signal, 0));
        match &self.signal {
            Generator::Gun(gun) => {
                for vertex in 1..=gun.vertices {
                    particles.extend(self.place(gun.shoot(&mut random), vertex, &mut random));
                }
            }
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
        let mut random = streams.get(Purpose::PileUp, 0);
        let end = last.checked_add(random.poisson(self.mean_pile_up) as u32);
        require(end.is_some(), "`particle_id_pv`", "low enough to number the pile-up after it")?;
        for before in last..end.unwrap_or(last) {
            let collision = match &self.pile_up {
                Generator::Gun(gun) => gun.shoot(&mut random),
                Generator::Recording(pool) => {
                    pool.events[random.below(pool.events.len())].1.clone()
                }
            };
            particles.extend(self.place(collision, before + 1, &mut random));
        }
        Ok(particles)
    }

    /// Moves a `collision` to a vertex of its own, and gives that its `number`.
    fn place(
        &self,
        collision: Vec<Particle>,
        number: u32,
        random: &mut Random,
    ) -> impl Iterator<Item = Particle> + use<> {
        let mut vertex = self.spread.map(|sigma| random.gaussian(sigma));
        (0..3).for_each(|axis| vertex[axis] += self.centre[axis]);
        collision.into_iter().map(move |mut particle| {
            particle.barcode.primary_vertex = number;
            particle.moved(vertex)
        })
    }
}
