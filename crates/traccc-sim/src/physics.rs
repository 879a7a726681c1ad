//! What happens to a particle between and in the surfaces that it crosses.

use std::f64::consts::TAU;

use algebra::{Scalar, Vector3};
use detray::material::{Interaction, Slab};
use detray::{Actor, Curvilinear, FreeState, Sense};

use crate::random::Random;
use crate::species::ELECTRON_MASS;
use crate::{Fate, Particle, Species};

/// A particle with less kinetic energy has stopped, in GeV. Bethe's formula ends about here.
const MIN_KINETIC_ENERGY: f64 = 1e-3;

/// The effects that are simulated.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Physics {
    pub scattering: bool,
    pub energy_loss: bool,
    pub max_turns: f64,
}

/// A charged particle on its way. `F` gives the field at a point, in GeV/(e mm).
pub(crate) struct Flight<F> {
    physics: Physics,
    field: F,
    random: Random,
    species: Species,
    /// GeV.
    momentum: f64,
    turns: f64,
    /// c·t, in mm.
    pub time: f64,
    /// Set once it is to go no further.
    pub end: Option<Fate>,
}

impl<F> Flight<F> {
    pub fn new(particle: &Particle, physics: Physics, field: F, random: Random) -> Self {
        let Particle { species, time, momentum, .. } = *particle;
        let momentum = Vector3::from(momentum).norm();
        let mut flight =
            Self { physics, field, random, species, momentum, turns: 0.0, time, end: None };
        flight.end = (flight.kinetic_energy() < MIN_KINETIC_ENERGY).then_some(Fate::Stopped);
        flight
    }

    fn energy(&self) -> f64 {
        self.momentum.hypot(self.species.mass)
    }

    fn kinetic_energy(&self) -> f64 {
        self.energy() - self.species.mass
    }

    /// pₓ, p_y, p_z and E, in GeV.
    pub fn four_momentum(&self, state: &FreeState<f64>) -> [f64; 4] {
        let Vector3 { x, y, z } = state.direction * self.momentum;
        [x, y, z, self.energy()]
    }

    fn slow_down(&mut self, state: &mut FreeState<f64>, effect: &Interaction<f64>) {
        // The effect is in shares of the momentum, and ΔE = β Δp.
        let scale = self.momentum.powi(2) / self.energy();
        let (before, mean) = (self.kinetic_energy(), effect.momentum_loss * scale);
        let kinetic =
            before - (mean + self.random.gaussian(effect.straggling * scale)).greater(0.0);
        // No fluctuation carries a particle through a slab that is thicker than its range.
        if mean < before && kinetic >= MIN_KINETIC_ENERGY {
            self.momentum = (kinetic * (kinetic + 2.0 * self.species.mass)).sqrt();
            state.qop = self.species.charge / self.momentum;
        } else {
            (self.momentum, self.end) = (0.0, Some(Fate::Stopped));
        }
    }
}

impl<F: Fn(Vector3<f64>) -> Vector3<f64>> Actor<f64> for Flight<F> {
    const DEFLECTS: bool = true;

    fn arrived(&mut self, _: bool, state: &FreeState<f64>, path: f64) -> bool {
        if self.end.is_none() {
            self.time += path * self.energy() / self.momentum;
            // A helix turns by |q| B/p for each mm of path, whatever its pitch.
            self.turns += path * state.qop.abs() * (self.field)(state.position).norm() / TAU;
            self.end = (self.turns > self.physics.max_turns).then_some(Fate::Looper);
        }
        self.end.is_none()
    }

    fn material(
        &mut self,
        _: bool,
        state: &mut FreeState<f64>,
        _: Sense,
        slab: &Slab<f64>,
        stretch: f64,
    ) {
        if stretch == 0.0 || *slab == Slab::VACUUM {
            return;
        }
        // Highland's and Bethe's formulas have the charge only as z² times the path. The greatest
        // energy transfer needs a mass.
        let Species { mass, charge, .. } = self.species;
        let (mass, stretch) = (mass.greater(ELECTRON_MASS), stretch * charge * charge);
        let effect = slab.interact(mass, self.momentum.recip(), stretch);
        if self.physics.scattering {
            let [u, v] = [effect.angle_variance.sqrt(); 2].map(|sigma| self.random.gaussian(sigma));
            *state = state.shifted(&Curvilinear::new(state.direction), [0.0, 0.0, u, v, 0.0]);
        }
        if self.physics.energy_loss {
            self.slow_down(state, &effect);
        }
    }
}
