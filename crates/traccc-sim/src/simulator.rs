//! The simulator, which runs generation, transport and digitization.

use rayon::prelude::*;
use traccc_model::Detector;

use crate::generator::Collisions;
use crate::random::{StreamKind, Streams};
use crate::readout::Readout;
use crate::transport::Transport;
use crate::{Error, Particle, SimulatedEvent, SimulatorBuilder};

/// Generates and simulates events. Several threads may share one simulator.
#[derive(Debug)]
pub struct Simulator {
    pub(crate) seed: u64,
    pub(crate) collisions: Collisions,
    pub(crate) transport: Transport,
    pub(crate) readout: Readout,
}

impl Simulator {
    /// Returns a builder for `detector` with the defaults: [`Gun::default`](crate::Gun::default), 2
    /// T along z, scattering and energy loss, and no noise or pile-up.
    pub fn builder(detector: &Detector) -> SimulatorBuilder {
        SimulatorBuilder::new(detector)
    }

    /// Generates and simulates the event with this `number`. With a gun as the generator, every
    /// event number is valid.
    ///
    /// # Errors
    ///
    /// Fails if the generator is a [`Recording`](crate::Recording) that lacks this event, or whose
    /// primary vertex numbers are too large for pile-up to be numbered after them.
    pub fn event(&self, number: u64) -> Result<SimulatedEvent, Error> {
        Ok(self.run(number, self.collisions.generate(self.streams(number))?))
    }

    /// Simulates exactly these `particles`, without adding pile-up or moving them to the beam spot.
    /// `number` is the event's number, which together with the seed decides the random numbers.
    ///
    /// ```
    /// use traccc_sim::{Barcode, Fate, Particle, Simulator, Species};
    ///
    /// let simulator = Simulator::builder(&traccc_io::DetectorFiles::trackml().read()?).build()?;
    /// let muon = Species::from_pdg(13).unwrap();
    /// let muon = Particle::new(Barcode::primary(1, 1), muon, [0.0; 3], [3.0, 4.0, 1.0]);
    /// assert_eq!(simulator.simulate(0, vec![muon])?.fates, [Fate::Escaped]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Returns [`Error::Particle`] if a particle has a value out of range or repeats a barcode.
    pub fn simulate(&self, number: u64, particles: Vec<Particle>) -> Result<SimulatedEvent, Error> {
        let mut seen = std::collections::HashSet::new();
        for (index, particle) in particles.iter().enumerate() {
            let twice = (!seen.insert(particle.barcode))
                .then_some("an earlier particle has the same barcode");
            if let Some(cause) = particle.invalid_reason().or(twice) {
                return Err(Error::Particle { index, cause });
            }
        }
        Ok(self.run(number, particles))
    }

    fn streams(&self, event: u64) -> Streams {
        Streams { seed: self.seed, event }
    }

    /// Propagates `particles` through the detector, and digitizes their hits.
    fn run(&self, number: u64, particles: Vec<Particle>) -> SimulatedEvent {
        let streams = self.streams(number);
        let propagate = |(index, particle)| {
            self.transport.propagate(
                index,
                particle,
                streams.get(StreamKind::Transport, index as u64),
            )
        };
        let (hits, fates): (Vec<_>, _) = particles.par_iter().enumerate().map(propagate).unzip();
        let hits = hits.concat();
        let mut event = SimulatedEvent { number, particles, fates, hits, ..Default::default() };
        self.readout.read(&mut event, streams);
        event
    }
}
