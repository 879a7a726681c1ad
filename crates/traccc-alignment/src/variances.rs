//! Estimates factors on the variances of a track model, by restricted maximum likelihood.
//!
//! A *component* is a set of variances that share one factor, such as the scattering angles in a layer. A variance v of
//! a quantity with the derivatives g adds ½ v ((gᵀ W r)² − gᵀ W g) to the score of its factor. Two of them add
//! ½ v₁ v₂ (g₁ᵀ W g₂)² to the Fisher information (D. A. Harville, J. Am. Stat. Assoc. 72 (1977) 320).

use nalgebra::{DMatrix, DVector};

use crate::Error;
use crate::linear_track::{LinearTrack, dot};

/// The greatest square of a pull that counts. Tails beyond it are left to the rejection of outliers.
const MAX_SQUARED_PULL: f64 = 9.0;
/// The number of standard deviations of χ² beyond which a track gets less weight. The fit takes such a track for one of
/// a heavier particle, and raises its errors.
const HEAVY_TRACK: f64 = 1.0;

/// A variance of a track: that of a row, or of a local parameter.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Variance {
    Row(usize),
    Local(usize),
}

/// What one track says of some of its variances.
pub(crate) struct TrackScores {
    scores: Vec<f64>,
    /// The information for each pair of them, row by row, below and on the diagonal.
    information: Vec<f64>,
}

impl TrackScores {
    pub fn new(track: &LinearTrack, variances: impl Iterator<Item = Variance>) -> Self {
        let variances = Vec::from_iter(variances);
        let times = |variance: Variance, vector: &[f64]| match variance {
            Variance::Row(i) => vector[i] * track.rows[i].variance.sqrt(),
            Variance::Local(k) => {
                dot(track.derivatives(k), vector) * track.locals[k].variance.sqrt()
            }
        };
        let (mut scores, mut information) = (Vec::new(), Vec::new());
        for (place, &variance) in variances.iter().enumerate() {
            let (weighted, own) = match variance {
                Variance::Row(i) => (track.weights_of(i).to_vec(), track.rows[i].variance),
                Variance::Local(k) => {
                    (track.times_weights(track.derivatives(k)), track.locals[k].variance)
                }
            };
            information.extend(
                variances[..=place]
                    .iter()
                    .map(|&other| 0.5 * own * times(other, &weighted).powi(2)),
            );
            let expected = own.sqrt() * times(variance, &weighted);
            let seen = track.robust_weight(HEAVY_TRACK) * times(variance, &track.weighted).powi(2);
            scores.push(0.5 * (seen.min(MAX_SQUARED_PULL * expected) - expected));
        }
        Self { scores, information }
    }
}

/// The score and the Fisher information of all components.
#[derive(Default)]
pub(crate) struct Scores {
    scores: Vec<f64>,
    /// The rows of the information, below and on the diagonal.
    information: Vec<Vec<f64>>,
}

/// What is known of a component before a step.
pub(crate) struct Component {
    /// The logarithm of its present variances over those at the start.
    pub log_factor: f64,
    pub family: Family,
}

/// Components that are expected to have similar factors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Family {
    pub id: usize,
    /// The prior standard deviation of the logarithm of a factor about the family's mean.
    pub own: f64,
    /// That of the mean about 0.
    pub common: f64,
}

impl Scores {
    fn grow(&mut self, components: usize) {
        while self.scores.len() < components {
            self.scores.push(0.0);
            self.information.push(vec![0.0; self.scores.len()]);
        }
    }

    /// Adds a `track`, whose variances belong to these `components`.
    pub fn add(&mut self, track: &TrackScores, components: &[usize]) {
        self.grow(components.iter().max().map_or(0, |last| last + 1));
        let mut information = track.information.iter();
        for (place, &a) in components.iter().enumerate() {
            self.scores[a] += track.scores[place];
            for ((other, &b), term) in
                components[..=place].iter().enumerate().zip(information.by_ref())
            {
                self.information[a.max(b)][a.min(b)] +=
                    if a == b && other != place { 2.0 * term } else { *term };
            }
        }
    }

    /// Makes a step of Fisher scoring. Returns the relative change of each of the `components`, and its error.
    pub fn step(mut self, components: &[Component]) -> Result<Vec<(f64, f64)>, Error> {
        let size = components.len();
        self.grow(size);
        let members = Vec::from_iter(
            components
                .iter()
                .map(|own| components.iter().filter(|other| other.family == own.family).count()),
        );
        // Within a family, the priors' covariance is common² everywhere, plus own² on the diagonal. This is its inverse.
        let prior = DMatrix::from_fn(size, size, |a, b| {
            let family @ Family { own, common, .. } = components[a].family;
            let shared = f64::from(family == components[b].family) * common.powi(2)
                / (members[a] as f64 * common.powi(2) + own.powi(2));
            (f64::from(a == b) - shared) / own.powi(2)
        });
        let logs =
            DVector::from_iterator(size, components.iter().map(|component| component.log_factor));
        let gradient = DVector::from_column_slice(&self.scores) - &prior * logs;
        let information =
            prior.map_with_location(|a, b, prior| prior + self.information[a.max(b)][a.min(b)]);
        // A score shrinks with its variance. Without that term, one that tends to 0 would swing about its prior.
        let information = information
            + DMatrix::from_diagonal(
                &DVector::from_vec(self.scores).map(|score| (-score).max(0.0)),
            );
        let factor = information
            .cholesky()
            .ok_or_else(|| Error::NotConverged("its equations are singular".into()))?;
        let (step, covariance) = (factor.solve(&gradient), factor.inverse());
        Ok((0..size).map(|i| (step[i], covariance[(i, i)].sqrt())).collect())
    }
}
