//! The fit of the Bethe-Heitler mixture, and the stage of the Gaussian-sum filter.
#![allow(unsafe_code)]

use std::f64::consts::LN_2;

use algebra::{Real, Scalar};
use traccc_model::Error;
use traccc_model::config::{Config, Estimate, Fitter};

use super::bethe_heitler::{BetheHeitler, Loss, TERMS, THICKNESS_STEP, THICKNESSES};
use super::{FitElectrons, VARIANCE_PER_RADIATION_LENGTH};
use crate::ambiguity::ResolvedTracks;
use crate::batch::Batch;
use crate::candidates::Candidates;
use crate::clustering::Measurements;
use crate::fitting::{Refit, Tracks};
use crate::propagation::GeneralPropagation;
use crate::readout::Readout;
use crate::runtime::{Const, Constant, Constants, Launcher, Stage};

/// The electron's mass, in GeV.
pub(crate) const ELECTRON_MASS: f64 = 0.510_999e-3;
/// The losses 1 − z at which the first guess of the mixture passes from one Gaussian to the next.
const FIRST_EDGES: [f64; TERMS - 1] = [0.005, 0.03, 0.12, 0.33, 0.65];
/// The steps of expectation-maximisation that improve the guess.
const EM_STEPS: u32 = 20;
/// The width with which each sampled loss counts. It stands for the resolution, below which the distribution's pole
/// at no loss does not matter.
const LOSS_RESOLUTION: f64 = 0.001;

/// Returns samples of the loss 1 − z in `thickness` radiation lengths, each with its probability.
///
/// u = −ln z has a gamma distribution of the shape c = t/ln 2, so ln u has a density proportional to uᶜ exp(−u).
fn samples(thickness: f64) -> Vec<(f64, f64)> {
    let (shape, least, step) = (thickness / LN_2, 1e-5, 0.1);
    let mut samples = vec![(0.0, libm::pow(least, shape) / shape)];
    samples.extend((0..145).map(|i| {
        let u = least * libm::exp((f64::from(i) + 0.5) * step);
        (-libm::expm1(-u), libm::pow(u, shape) * libm::exp(-u) * step)
    }));
    let total: f64 = samples.iter().map(|sample| sample.1).sum();
    samples.into_iter().map(|(loss, probability)| (loss, probability / total)).collect()
}

/// Fits the mixture for `thickness` radiation lengths by expectation-maximisation, which lowers its Kullback-Leibler
/// distance from the Bethe-Heitler distribution, and keeps that distribution's mean and variance.
pub(super) fn fit_mixture(thickness: f64) -> [Loss<f64>; TERMS] {
    let samples = samples(thickness);
    let maximised = |shares_of: &dyn Fn(f64) -> [f64; TERMS]| {
        let mut moments = [[0.0; 3]; TERMS];
        for &(loss, probability) in &samples {
            for (sums, share) in moments.iter_mut().zip(shares_of(loss)) {
                let weight = share * probability;
                *sums = [sums[0] + weight, sums[1] + weight * loss, sums[2] + weight * loss * loss];
            }
        }
        moments.map(|[weight, first, second]| {
            let mean = first / weight;
            Loss {
                weight,
                mean,
                variance: second / weight - mean * mean + LOSS_RESOLUTION * LOSS_RESOLUTION,
            }
        })
    };
    let mut mixture = maximised(&|loss| {
        std::array::from_fn(|term| {
            f64::from(term == FIRST_EDGES.partition_point(|&edge| edge < loss))
        })
    });
    for _ in 0..EM_STEPS {
        mixture = maximised(&|loss| {
            let densities = mixture.map(|Loss { weight, mean, variance }| {
                weight * libm::exp(-0.5 * (loss - mean).squared() / variance) / variance.sqrt()
            });
            densities.map(|density| density / densities.iter().sum::<f64>())
        });
    }
    mixture
}

impl<S: Real> Constant for BetheHeitler<S> {
    fn derive(constants: &mut Constants<'_>) -> Result<Self, Error> {
        // The first row is the limit of no material.
        let thicknesses =
            (0..THICKNESSES).map(|row| (f64::from(row) * THICKNESS_STEP).greater(1e-7));
        let losses = thicknesses.flat_map(fit_mixture).map(|Loss { weight, mean, variance }| {
            Loss { weight: S::of(weight), mean: S::of(mean), variance: S::of(variance) }
        });
        constants.store(&Vec::from_iter(losses)).map(Self)
    }
}

/// Returns the relative variance of q/p that bremsstrahlung adds in a radiation length, which is 0 unless tracks are
/// taken for electrons.
pub(crate) fn radiation_variance(config: &Config) -> f64 {
    if config.fit.fitter == Fitter::Gsf { VARIANCE_PER_RADIATION_LENGTH } else { 0.0 }
}

/// The stage that fits the tracks again with a Gaussian-sum filter.
pub(crate) struct GaussianSumFit;

// SAFETY: an item writes only its own track.
unsafe impl<S: Real> Stage<S> for GaussianSumFit {
    const NAME: &'static str = "gsf";
    type Inputs = (
        Const<GeneralPropagation<S>>,
        Const<Readout<S>>,
        Const<BetheHeitler<S>>,
        Batch,
        Measurements<S>,
        Candidates<S>,
        ResolvedTracks,
        Tracks<S>,
    );
    type Outputs = (Tracks<S>,);

    fn launch<L: Scalar<Number = S>>(
        &self,
        inputs: Self::Inputs,
        _: Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let (
            propagation,
            readout,
            Const(bethe_heitler),
            batch,
            measurements,
            candidates,
            resolved,
            tracks,
        ) = inputs;
        let settings = &launcher.config().electrons;
        launcher.items(FitElectrons {
            refit: Refit::new(
                launcher.setup(),
                (propagation, readout),
                (measurements, candidates, resolved, tracks),
            ),
            bethe_heitler,
            batch,
            mass: S::of(ELECTRON_MASS),
            kink_momentum: S::of(launcher.config().propagation.kink_momentum),
            min_weight: S::of(settings.min_weight),
            components: settings.components,
            takes_mode: (settings.estimate == Estimate::Mode).into(),
        });
    }
}
