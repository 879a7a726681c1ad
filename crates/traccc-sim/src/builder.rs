//! Setting up a simulation.

use traccc_core::host::{Conditions, Detector, MagneticField};

use crate::error::require;
use crate::generator::Collisions;
use crate::physics::Physics;
use crate::readout::{Readout, Response};
use crate::transport::Transport;
use crate::{Error, Generator, Gun, Simulator};

/// The settings of a [`Simulator`]. [`build`](Self::build) checks them.
///
/// ```
/// use traccc_sim::{Gun, Simulator};
///
/// let simulator = Simulator::builder(&traccc_io::DetectorFiles::trackml().read()?)
///     .pile_up(5.0, Gun::minimum_bias())
///     .vertex_spread([0.0125, 0.0125, 55.5])
///     .smear([0.015, 0.05])
///     .noise(0.01)
///     .build()?;
/// assert!(simulator.event(0)?.counts().noise > 100);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct SimulatorBuilder {
    detector: Detector,
    field: MagneticField,
    conditions: Conditions,
    seed: u64,
    collisions: Collisions,
    physics: Physics,
    response: Response,
}

impl SimulatorBuilder {
    pub(crate) fn new(detector: &Detector) -> Self {
        Self {
            detector: detector.clone(),
            field: MagneticField::uniform(2.0),
            conditions: Conditions::default(),
            seed: 0,
            collisions: Collisions {
                signal: Gun::default().into(),
                pile_up: Gun::minimum_bias().into(),
                mean_pile_up: 0.0,
                centre: [0.0; 3],
                spread: [0.0; 4],
            },
            physics: Physics { scattering: true, energy_loss: true, max_turns: 0.5 },
            response: Response { smearing: None, charge_spread: 0.01, noise: 0.0 },
        }
    }

    /// By default 2 T along +z. It may be 0.
    pub fn field(self, field: MagneticField) -> Self {
        Self { field, ..self }
    }

    /// Alignment, dead modules, Lorentz shifts and the beam spot. By default the nominal detector.
    pub fn conditions(self, conditions: Conditions) -> Self {
        Self { conditions, ..self }
    }

    /// Of all random numbers. By default 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Where the particles of each event come from. By default [`Gun::default`].
    pub fn generator(mut self, generator: impl Into<Generator>) -> Self {
        self.collisions.signal = generator.into();
        self
    }

    /// Adds a Poisson number of collisions, of this `mean`, each at a vertex of its own. From a
    /// recording, each is one of its primary vertices, drawn with replacement. By default none.
    pub fn pile_up(mut self, mean: f64, generator: impl Into<Generator>) -> Self {
        self.collisions.mean_pile_up = mean;
        self.collisions.pile_up = match generator.into() {
            Generator::Recording(recording) => recording.collisions().into(),
            gun => gun,
        };
        self
    }

    /// The mean vertex, in mm from the beam spot of the conditions. By default 0.
    pub fn vertex(mut self, position: [f64; 3]) -> Self {
        self.collisions.centre = position;
        self
    }

    /// The standard deviation of vertices in x, y and z, in mm. By default 0.
    pub fn vertex_spread(mut self, sigmas: [f64; 3]) -> Self {
        self.collisions.spread[..3].copy_from_slice(&sigmas);
        self
    }

    /// The standard deviation of their times, as c·t in mm. By default 0.
    pub fn time_spread(mut self, sigma: f64) -> Self {
        self.collisions.spread[3] = sigma;
        self
    }

    /// Whether material scatters particles. By default it does.
    pub fn scattering(mut self, is_on: bool) -> Self {
        self.physics.scattering = is_on;
        self
    }

    /// Whether material slows them. By default it does.
    pub fn energy_loss(mut self, is_on: bool) -> Self {
        self.physics.energy_loss = is_on;
        self
    }

    /// Ends a particle after this many turns in the field. By default 0.5, so that none comes back.
    pub fn max_turns(mut self, turns: f64) -> Self {
        self.physics.max_turns = turns;
        self
    }

    /// Makes no cells, but a measurement of each hit with these Gaussian errors, in the units of the
    /// module's coordinates. One that is infinite is not measured. No segmentation is needed.
    pub fn smear(mut self, sigmas: [f64; 2]) -> Self {
        self.response.smearing = Some(sigmas);
        self
    }

    /// The standard deviation of a cell's charge, as a path in mm. By default 0.01.
    pub fn charge_spread(mut self, sigma: f64) -> Self {
        self.response.charge_spread = sigma;
        self
    }

    /// The mean number of random cells in each module and event; of measurements, if hits are
    /// smeared. By default 0.
    pub fn noise(mut self, per_module: f64) -> Self {
        self.response.noise = per_module;
        self
    }

    /// The simulator.
    pub fn build(&self) -> Result<Simulator, Error> {
        let Self { detector, field, conditions, seed, physics, response, .. } = self;
        let turns = physics.max_turns;
        require(turns > 0.0 && turns <= 1e3, "the limit of turns", "above 0 and 1000 at most")?;
        let mut collisions = self.collisions.clone();
        collisions.check()?;
        (0..3).for_each(|axis| collisions.centre[axis] += conditions.beam_spot[axis]);
        let transport = Transport::new(detector, conditions, field, *physics)?;
        let readout = Readout::new(detector, conditions, *response)?;
        Ok(Simulator { seed: *seed, collisions, transport, readout })
    }
}
