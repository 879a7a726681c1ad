//! Random numbers that do not depend on the order in which work is done.

use std::ops::RangeInclusive;

use rand::{RngExt, SeedableRng};
use rand_distr::{Poisson, StandardNormal};
use rand_pcg::Pcg64Mcg;

/// What numbers are drawn for. A change to the settings of one leaves the numbers of the others.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Signal,
    PileUp,
    Transport,
    Readout,
    Noise,
}

/// The random numbers of one event.
#[derive(Clone, Copy)]
pub(crate) struct Streams {
    pub seed: u64,
    pub event: u64,
}

impl Streams {
    /// Those for one `item`: a particle, or a module.
    pub fn get(self, purpose: Purpose, item: u64) -> Random {
        // `seed_from_u64` scrambles its argument, so near keys give unrelated streams.
        let absorb = |mut stream: Pcg64Mcg, word: u64| {
            Pcg64Mcg::seed_from_u64(stream.random::<u64>() ^ word)
        };
        let key = [self.event, purpose as u64, item];
        Random(key.into_iter().fold(Pcg64Mcg::seed_from_u64(self.seed), absorb))
    }
}

pub(crate) struct Random(Pcg64Mcg);

impl Random {
    pub fn uniform(&mut self, range: &RangeInclusive<f64>) -> f64 {
        range.start() + (range.end() - range.start()) * self.0.random::<f64>()
    }

    /// From 0 to `count` − 1.
    pub fn below(&mut self, count: usize) -> usize {
        self.0.random_range(0..count as u64) as usize
    }

    pub fn gaussian(&mut self, sigma: f64) -> f64 {
        sigma * self.0.sample::<f64, _>(StandardNormal)
    }

    pub fn exponential(&mut self, mean: f64) -> f64 {
        mean * self.0.sample::<f64, _>(rand_distr::Exp1)
    }

    pub fn poisson(&mut self, mean: f64) -> usize {
        // Of the means that the settings allow, only 0 is refused.
        Poisson::new(mean).map_or(0, |poisson| self.0.sample(poisson) as usize)
    }
}
