//! The delay of a particle that slows down in the detector's material.

use algebra::Real;
use detray::material::Slab;
use detray::{Actor, FreeState, Sense};
use traccc_model::records::MASS_HYPOTHESES;

use super::inverse_beta;
use super::tracks::TimedHit;

/// A particle of one mass on its way through the material.
#[derive(Clone, Copy)]
struct Hypothesis<S: Real> {
    mass: S,
    qop: S,
    /// The rate at which the delay grows, which is the growth of 1/β since the start.
    delay_per_mm: S,
    /// The time by which the particle is behind one that has kept its speed, in mm.
    delay: S,
}

/// An actor that sets the delays of a track's timed hits as it passes them, and stops after the last.
pub(super) struct Slowing<'a, S: Real> {
    hits: &'a mut [TimedHit<S>],
    /// The number of hits that have been passed.
    passed: usize,
    /// The path length from the beam line, in mm.
    path: S,
    hypotheses: [Hypothesis<S>; MASS_HYPOTHESES],
}

impl<'a, S: Real> Slowing<'a, S> {
    /// Creates the actor for a track that has `qop` at the length `path` from the beam line.
    #[inline(always)]
    pub fn new(hits: &'a mut [TimedHit<S>], masses: [S; MASS_HYPOTHESES], qop: S, path: S) -> Self {
        let mut hypotheses =
            [Hypothesis { mass: S::ZERO, qop, delay_per_mm: S::ZERO, delay: S::ZERO };
                MASS_HYPOTHESES];
        for i in 0..MASS_HYPOTHESES {
            hypotheses[i].mass = masses[i];
        }
        Self { hits, passed: 0, path, hypotheses }
    }

    /// Sets the delays of the hits before the path length `end`, with no further material.
    #[inline(always)]
    pub fn pass_hits(&mut self, end: S) {
        while self.passed < self.hits.len() && self.hits[self.passed].path < end {
            let hit = &mut self.hits[self.passed];
            for i in 0..MASS_HYPOTHESES {
                let Hypothesis { delay_per_mm, delay, .. } = self.hypotheses[i];
                hit.delays[i] = delay_per_mm.mul_add(hit.path - self.path, delay);
            }
            self.passed += 1;
        }
    }
}

impl<S: Real> Actor<S> for Slowing<'_, S> {
    #[inline(always)]
    fn arrived(&mut self, _: bool, _: &FreeState<S>, path: S) -> bool {
        self.pass_hits(self.path + path);
        self.path += path;
        for i in 0..MASS_HYPOTHESES {
            let own = &mut self.hypotheses[i];
            own.delay = own.delay_per_mm.mul_add(path, own.delay);
        }
        self.passed < self.hits.len()
    }

    #[inline(always)]
    fn material(&mut self, _: bool, _: &mut FreeState<S>, _: Sense, slab: &Slab<S>, correction: S) {
        for i in 0..MASS_HYPOTHESES {
            let own = &mut self.hypotheses[i];
            let (loss, before) = (
                slab.interact(own.mass, own.qop, correction).momentum_loss,
                inverse_beta(own.mass * own.qop),
            );
            own.qop = S::HALF.lesser(loss).mul_add(own.qop, own.qop);
            own.delay_per_mm += inverse_beta(own.mass * own.qop) - before;
        }
    }
}
