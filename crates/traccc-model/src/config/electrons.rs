//! The settings for electrons, which lose energy by bremsstrahlung.

use serde::{Deserialize, Serialize};

/// The point of a mixture of Gaussians that stands for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Estimate {
    /// The likeliest q/p, and the other parameters that go with it.
    #[default]
    Mode,
    /// The mean.
    Mean,
}

section! {
    /// The settings for electrons. They apply if `fit.fitter` is "gsf".
    Electrons {
        /// The most Gaussian components that the fit keeps from one hit to the next. Its time grows with the square.
        components: u32 = 4 => 1..=12,
        /// The parameters that a track gets: the mixture's "mode", which is closer for most electrons, or its
        /// "mean", which is right on average. The covariance is that of the whole mixture.
        estimate: Estimate,
        /// The weight, relative to the greatest, below which a component is dropped before any are merged.
        min_weight: f64 = 0.0001 => 0.0..=0.5,
        /// The variance of q/p that track finding allows for bremsstrahlung, as a multiple of that of the
        /// Bethe-Heitler distribution, whose tail is long. Raising it follows harder losses, and admits more wrong hits.
        finding_variance: f64 = 3.0 => 0.0..=100.0,
    }
}
