//! Random numbers that do not depend on the order in which work is done.

use std::ops::RangeInclusive;

use rand::{RngExt, SeedableRng};
use rand_distr::{Poisson, StandardNormal};
use rand_pcg::Pcg64Mcg;

/// What a stream of random numbers is used for. Each purpose has its own stream, so changing the
/// settings of one does not change the numbers drawn for the others.
#[derive(Clone, Copy)]
pub(crate) enum StreamKind {
    Signal,
    PileUp,
    Transport,
    Readout,
    Noise,
    Efficiency,
    Time,
}

/// The key from which all random streams of one event are derived.
#[derive(Clone, Copy)]
pub(crate) struct Streams {
    pub seed: u64,
    pub event: u64,
}

impl Streams {
    /// Returns the stream for one `item`, which is a particle index or a module identifier, or 0
    /// where the event has only one stream of this `kind`.
    pub fn get(self, kind: StreamKind, item: u64) -> Random {
        // `seed_from_u64` scrambles its argument, so similar keys give unrelated streams.
        let absorb = |mut stream: Pcg64Mcg, word: u64| {
            Pcg64Mcg::seed_from_u64(stream.random::<u64>() ^ word)
        };
        let key = [self.event, kind as u64, item];
        Random(key.into_iter().fold(Pcg64Mcg::seed_from_u64(self.seed), absorb))
    }
}

/// One stream of random numbers.
pub(crate) struct Random(Pcg64Mcg);

impl Random {
    pub fn uniform(&mut self, range: &RangeInclusive<f64>) -> f64 {
        range.start() + (range.end() - range.start()) * self.0.random::<f64>()
    }

    /// Draws an integer uniformly from `0..count`.
    pub fn below(&mut self, count: usize) -> usize {
        self.0.random_range(0..count as u64) as usize
    }

    pub fn gaussian(&mut self, sigma: f64) -> f64 {
        sigma * self.0.sample::<f64, _>(StandardNormal)
    }

    pub fn exponential(&mut self, mean: f64) -> f64 {
        mean * self.0.sample::<f64, _>(rand_distr::Exp1)
    }

    /// Draws from the gamma distribution with this `shape` and a scale of 1. A shape of 0 gives 0.
    pub fn gamma(&mut self, shape: f64) -> f64 {
        rand_distr::Gamma::new(shape, 1.0).map_or(0.0, |gamma| self.0.sample(gamma))
    }

    pub fn poisson(&mut self, mean: f64) -> usize {
        // `Poisson::new` rejects a mean of 0, and accepts every other that the settings allow.
        Poisson::new(mean).map_or(0, |poisson| self.0.sample(poisson) as usize)
    }
}
