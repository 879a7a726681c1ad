//! The builder that configures a simulation.

use traccc_model::{Conditions, Detector, MagneticField};

use crate::error::require;
use crate::generator::Collisions;
use crate::physics::Physics;
use crate::readout::{Readout, Response};
use crate::transport::Transport;
use crate::{Error, Generator, Gun, Simulator};

/// Collects the settings of a [`Simulator`]. [`build`](Self::build) checks their ranges.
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
                beam_slope: [0.0; 2],
                beam_z: 0.0,
            },
            physics: Physics {
                scattering: true,
                energy_loss: true,
                bremsstrahlung: true,
                max_turns: 0.5,
            },
            response: Response { smearing: None, charge_spread: 0.01, noise: 0.0, efficiency: 1.0 },
        }
    }

    /// Sets the magnetic field, which may be zero. Default: a uniform 2 T along +z.
    pub fn field(self, field: MagneticField) -> Self {
        Self { field, ..self }
    }

    /// Sets the alignment, dead modules, Lorentz shifts and beam spot. Default: the nominal
    /// detector.
    pub fn conditions(self, conditions: Conditions) -> Self {
        Self { conditions, ..self }
    }

    /// Sets the seed from which all random numbers are derived. Default 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets the source of each event's signal particles. Default: [`Gun::default`].
    pub fn generator(mut self, generator: impl Into<Generator>) -> Self {
        self.collisions.signal = generator.into();
        self
    }

    /// Adds pile-up: a Poisson-distributed number of collisions with this `mean`, each at its own
    /// vertex. Default: no pile-up.
    ///
    /// If `generator` is a [`Recording`](crate::Recording), each collision is one of its primary
    /// vertices, drawn with replacement.
    pub fn pile_up(mut self, mean: f64, generator: impl Into<Generator>) -> Self {
        self.collisions.mean_pile_up = mean;
        self.collisions.pile_up = match generator.into() {
            Generator::Recording(recording) => recording.collisions().into(),
            gun => gun,
        };
        self
    }

    /// Sets the mean vertex position relative to the beam spot of the conditions, in mm. Default 0.
    pub fn vertex(mut self, position: [f64; 3]) -> Self {
        self.collisions.centre = position;
        self
    }

    /// Sets the standard deviations of the vertex position in x, y and z, in mm. Default 0.
    pub fn vertex_spread(mut self, sigmas: [f64; 3]) -> Self {
        self.collisions.spread[..3].copy_from_slice(&sigmas);
        self
    }

    /// Sets the standard deviation of the vertex time, as c·t in mm. Default 0.
    pub fn time_spread(mut self, sigma: f64) -> Self {
        self.collisions.spread[3] = sigma;
        self
    }

    /// Switches multiple scattering in material on or off. Default: on.
    pub fn scattering(mut self, is_on: bool) -> Self {
        self.physics.scattering = is_on;
        self
    }

    /// Switches energy loss in material on or off, by ionisation and by bremsstrahlung. Default: on.
    pub fn energy_loss(mut self, is_on: bool) -> Self {
        self.physics.energy_loss = is_on;
        self
    }

    /// Switches the bremsstrahlung of electrons on or off. The photons are not followed. Default: on.
    pub fn bremsstrahlung(mut self, is_on: bool) -> Self {
        self.physics.bremsstrahlung = is_on;
        self
    }

    /// Sets the number of helix turns after which a particle is dropped as a looper. Default 0.5,
    /// so that no particle curls back into the detector.
    pub fn max_turns(mut self, turns: f64) -> Self {
        self.physics.max_turns = turns;
        self
    }

    /// Replaces cells and clustering by Gaussian smearing: each hit gives one measurement with the
    /// standard deviations `sigmas`, in the units of the module's local coordinates.
    ///
    /// A coordinate with an infinite standard deviation is not measured. The detector then needs no
    /// segmentation.
    pub fn smear(mut self, sigmas: [f64; 2]) -> Self {
        self.response.smearing = Some(sigmas);
        self
    }

    /// Sets the standard deviation of a cell's charge, as an equivalent path length in mm. Default
    /// 0.01.
    pub fn charge_spread(mut self, sigma: f64) -> Self {
        self.response.charge_spread = sigma;
        self
    }

    /// Sets the mean number of noise cells per module and event, or of noise measurements if hits
    /// are smeared. Default 0.
    pub fn noise(mut self, per_module: f64) -> Self {
        self.response.noise = per_module;
        self
    }

    /// Sets the probability that a working module detects a hit. Default 1.
    pub fn efficiency(mut self, efficiency: f64) -> Self {
        self.response.efficiency = efficiency;
        self
    }

    /// Builds the simulator.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Setting`] if a setting is out of range, and [`Error::Apparatus`] if the
    /// detector, its conditions or the field cannot be used.
    pub fn build(&self) -> Result<Simulator, Error> {
        let Self { detector, field, conditions, seed, physics, response, .. } = self;
        let turns = physics.max_turns;
        require(
            turns > 0.0 && turns <= 1e3,
            "the maximum number of turns",
            "above 0 and at most 1000",
        )?;
        let mut collisions = self.collisions.clone();
        collisions.check()?;
        (0..3).for_each(|axis| collisions.centre[axis] += conditions.beam_spot[axis]);
        (collisions.beam_slope, collisions.beam_z) =
            (conditions.beam_slope, conditions.beam_spot[2]);
        let transport = Transport::new(detector, conditions, field, *physics)?;
        let readout = Readout::new(detector, &conditions.clone().in_field(field), *response)?;
        Ok(Simulator { seed: *seed, collisions, transport, readout })
    }
}
