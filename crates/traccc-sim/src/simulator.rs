//! Running a simulation.

use rayon::prelude::*;
use traccc_core::host::Detector;

use crate::generator::Collisions;
use crate::random::{Purpose, Streams};
use crate::readout::Readout;
use crate::transport::Transport;
use crate::{Error, Particle, SimulatedEvent, SimulatorBuilder};

/// Makes events. Threads may share one.
#[derive(Debug)]
pub struct Simulator {
    pub(crate) seed: u64,
    pub(crate) collisions: Collisions,
    pub(crate) transport: Transport,
    pub(crate) readout: Readout,
}

impl Simulator {
    /// Starts from the default gun in `detector`, in 2 T along z, with all effects and no noise.
    pub fn builder(detector: &Detector) -> SimulatorBuilder {
        SimulatorBuilder::new(detector)
    }

    /// Generates and simulates the event of this `number`. A gun has every number; a
    /// [`Recording`](crate::Recording) has those that it lists.
    pub fn event(&self, number: u64) -> Result<SimulatedEvent, Error> {
        Ok(self.run(number, self.collisions.generate(self.streams(number))?))
    }

    /// Simulates just these `particles`, where they are: with no pile-up and no beam spot. `number`
    /// picks the random numbers.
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
    pub fn simulate(&self, number: u64, particles: Vec<Particle>) -> Result<SimulatedEvent, Error> {
        let mut seen = std::collections::HashSet::new();
        for (index, particle) in particles.iter().enumerate() {
            let twice =
                (!seen.insert(particle.barcode)).then_some("an earlier one has its barcode");
            if let Some(cause) = particle.flaw().or(twice) {
                return Err(Error::Particle { index, cause });
            }
        }
        Ok(self.run(number, particles))
    }

    fn streams(&self, event: u64) -> Streams {
        Streams { seed: self.seed, event }
    }

    fn run(&self, number: u64, particles: Vec<Particle>) -> SimulatedEvent {
        let streams = self.streams(number);
        let follow = |(index, particle)| {
            self.transport.follow(index, particle, streams.get(Purpose::Transport, index as u64))
        };
        let (hits, fates): (Vec<_>, _) = particles.par_iter().enumerate().map(follow).unzip();
        let hits = hits.concat();
        let mut event = SimulatedEvent { number, particles, fates, hits, ..Default::default() };
        self.readout.read(&mut event, streams);
        event
    }
}
