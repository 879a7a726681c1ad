//! Multiple scattering, energy loss, bremsstrahlung and time of flight, applied during propagation.

use std::f64::consts::{LN_2, TAU};

use algebra::{Scalar, Vector3};
use detray::material::{Interaction, Slab};
use detray::{Actor, Curvilinear, FreeState, Sense};

use crate::random::Random;
use crate::species::ELECTRON_MASS;
use crate::{Fate, Particle, Species};

/// Kinetic energy below which a particle counts as stopped, in GeV. The Bethe formula is not valid
/// much below it.
const MIN_KINETIC_ENERGY: f64 = 1e-3;

/// Which material effects are simulated, and the number of helix turns after which a particle is
/// dropped as a *looper*.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Physics {
    pub scattering: bool,
    pub energy_loss: bool,
    pub bremsstrahlung: bool,
    pub max_turns: f64,
}

/// The propagation actor that applies material effects to one charged particle, and keeps its
/// momentum and time. The function `field` returns the field at a point, in GeV/(e mm).
pub(crate) struct ParticleActor<F> {
    physics: Physics,
    field: F,
    random: Random,
    species: Species,
    /// Magnitude of the momentum, in GeV.
    momentum: f64,
    /// Number of helix turns so far.
    turns: f64,
    /// Current time, as c·t in mm.
    pub time: f64,
    /// The particle's fate, once it has stopped or become a looper.
    pub fate: Option<Fate>,
}

impl<F> ParticleActor<F> {
    pub fn new(particle: &Particle, physics: Physics, field: F, random: Random) -> Self {
        let Particle { species, time, momentum, .. } = *particle;
        let momentum = Vector3::from(momentum).norm();
        let mut actor =
            Self { physics, field, random, species, momentum, turns: 0.0, time, fate: None };
        actor.fate = (actor.kinetic_energy() < MIN_KINETIC_ENERGY).then_some(Fate::Stopped);
        actor
    }

    fn energy(&self) -> f64 {
        self.momentum.hypot(self.species.mass)
    }

    fn kinetic_energy(&self) -> f64 {
        self.energy() - self.species.mass
    }

    /// Returns (px, py, pz, E), in GeV.
    pub fn four_momentum(&self, state: &FreeState<f64>) -> [f64; 4] {
        let Vector3 { x, y, z } = state.direction * self.momentum;
        [x, y, z, self.energy()]
    }

    /// Subtracts the mean energy loss of `effect` with a Gaussian fluctuation, and stops the
    /// particle if too little kinetic energy remains.
    fn apply_energy_loss(&mut self, state: &mut FreeState<f64>, effect: &Interaction<f64>) {
        // `effect` gives the loss as a fraction of p, and ΔE = β Δp = (p²/E) Δp/p.
        let scale = self.momentum.powi(2) / self.energy();
        let (before, mean) = (self.kinetic_energy(), effect.momentum_loss * scale);
        let kinetic =
            before - (mean + self.random.gaussian(effect.straggling * scale)).greater(0.0);
        // A particle stops if the mean loss exceeds its kinetic energy, whatever the fluctuation.
        if mean < before && kinetic >= MIN_KINETIC_ENERGY {
            self.momentum = (kinetic * (kinetic + 2.0 * self.species.mass)).sqrt();
            state.qop = self.species.charge / self.momentum;
        } else {
            (self.momentum, self.fate) = (0.0, Some(Fate::Stopped));
        }
    }

    /// Lets an electron radiate in `thickness` radiation lengths. By Bethe and Heitler (Proc. R. Soc. A 146, 1934), it
    /// keeps the fraction z of its energy, where −ln z has a gamma distribution of the shape `thickness`/ln 2.
    fn radiate(&mut self, state: &mut FreeState<f64>, thickness: f64) {
        self.momentum *= (-self.random.gamma(thickness / LN_2)).exp();
        if self.kinetic_energy() >= MIN_KINETIC_ENERGY {
            state.qop = self.species.charge / self.momentum;
        } else {
            (self.momentum, self.fate) = (0.0, Some(Fate::Stopped));
        }
    }
}

impl<F: Fn(Vector3<f64>) -> Vector3<f64>> Actor<f64> for ParticleActor<F> {
    const DEFLECTS: bool = true;

    fn arrived(&mut self, _: bool, state: &FreeState<f64>, path: f64) -> bool {
        if self.fate.is_none() {
            self.time += path * self.energy() / self.momentum;
            // A helix turns by |q| B/p rad per mm of path, whatever its pitch.
            self.turns += path * state.qop.abs() * (self.field)(state.position).norm() / TAU;
            self.fate = (self.turns > self.physics.max_turns).then_some(Fate::Looper);
        }
        self.fate.is_none()
    }

    fn material(
        &mut self,
        _: bool,
        state: &mut FreeState<f64>,
        _: Sense,
        slab: &Slab<f64>,
        path_correction: f64,
    ) {
        if path_correction == 0.0 || *slab == Slab::VACUUM {
            return;
        }
        // The Highland and Bethe formulas depend on the charge z only through z² times the path
        // length. Bethe's maximum energy transfer needs a mass above zero, so a lighter particle is
        // given the electron's.
        let Species { mass, charge, .. } = self.species;
        let (mass, path_correction) =
            (mass.greater(ELECTRON_MASS), path_correction * charge * charge);
        let effect = slab.interact(mass, self.momentum.recip(), path_correction);
        if self.physics.scattering {
            let [u, v] = [effect.angle_variance.sqrt(); 2].map(|sigma| self.random.gaussian(sigma));
            *state = state.shifted(&Curvilinear::new(state.direction), [0.0, 0.0, u, v, 0.0]);
        }
        if self.physics.energy_loss {
            self.apply_energy_loss(state, &effect);
            if self.physics.bremsstrahlung
                && self.species.pdg.unsigned_abs() == 11
                && self.fate.is_none()
            {
                self.radiate(state, slab.radiation_lengths() * path_correction);
            }
        }
    }
}
