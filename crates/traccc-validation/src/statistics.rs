//! Estimates and their statistical errors.

/// The fraction of a Gaussian within one σ of its mean.
const ONE_SIGMA: f64 = 0.68269;

/// A measured value with its statistical error.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The estimated value, or 0 if there are no entries.
    pub value: f64,
    /// The distances from the value to the lower and upper ends of its 68 % confidence interval.
    /// `None` for a count, or if the sample is too small.
    pub error: Option<[f64; 2]>,
    /// Number of particles, tracks or events that the value was computed from.
    pub entries: usize,
}

impl Estimate {
    /// Creates an estimate from its value and the ends of its confidence interval.
    fn within(value: f64, [low, high]: [f64; 2], entries: usize) -> Self {
        Self { value, error: Some([(value - low).max(0.0), (high - value).max(0.0)]), entries }
    }

    /// Creates an estimate as [`within`](Self::within) does, but with no error if there is only one
    /// entry.
    fn from_sample(value: f64, interval: [f64; 2], entries: usize) -> Self {
        let estimate = Self::within(value, interval, entries);
        Self { error: estimate.error.filter(|_| entries > 1), ..estimate }
    }

    pub(crate) fn count(entries: usize) -> Self {
        Self { value: entries as f64, error: None, entries }
    }

    /// Returns the rate k/n, for k `passed` of n `entries`, with the Wilson (1927) score interval
    /// at z = 1: (k + ½ ± √(k (n − k)/n + ¼))/(n + 1). The interval has a non-zero width even at a
    /// rate of 0 or 1.
    pub fn rate(passed: usize, entries: usize) -> Self {
        if entries == 0 {
            return Self::default();
        }
        let (k, n) = (passed as f64, entries as f64);
        let half_width = (k * (n - k) / n + 0.25).sqrt();
        Self::within(
            k / n,
            [-half_width, half_width].map(|offset| (k + 0.5 + offset) / (n + 1.0)),
            entries,
        )
    }
}

/// A sample of values, sorted in ascending order.
pub struct Sample(Vec<f64>);

impl FromIterator<f64> for Sample {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut values: Vec<_> = values.into_iter().collect();
        values.sort_by(f64::total_cmp);
        Self(values)
    }
}

impl Sample {
    fn len(&self) -> f64 {
        self.0.len() as f64
    }

    fn average(&self) -> f64 {
        self.0.iter().sum::<f64>() / self.len()
    }

    fn central_moment(&self, order: i32) -> f64 {
        let mean = self.average();
        self.0.iter().map(|x| (x - mean).powi(order)).sum::<f64>() / self.len()
    }

    /// Returns a quantile, interpolated linearly between order statistics (Hyndman and Fan's
    /// definition 7).
    fn quantile(&self, fraction: f64) -> f64 {
        let at = fraction.clamp(0.0, 1.0) * (self.len() - 1.0);
        let (below, above) = (self.0[at.floor() as usize], self.0[at.ceil() as usize]);
        if below == above { below } else { below + at.fract() * (above - below) }
    }

    /// Estimates a quantity that is computed from quantiles. Its value is `figure`(c), where c is
    /// `fraction`, and its interval is `figure` at c ± √(c (1 − c)/n) for n values. This holds for
    /// any distribution, since the number of values between two true quantiles is binomial.
    fn by_quantiles(&self, fraction: f64, figure: impl Fn(f64) -> f64) -> Estimate {
        if self.0.is_empty() {
            return Estimate::default();
        }
        let sigma = (fraction * (1.0 - fraction) / self.len()).sqrt();
        Estimate::from_sample(
            figure(fraction),
            [fraction - sigma, fraction + sigma].map(&figure),
            self.0.len(),
        )
    }

    pub fn median(&self) -> Estimate {
        self.by_quantiles(0.5, |fraction| self.quantile(fraction))
    }

    /// Returns half the width of the central interval that holds 68.27 % of the values. For a
    /// Gaussian this is σ.
    pub fn width(&self) -> Estimate {
        self.by_quantiles(ONE_SIGMA, |fraction| {
            (self.quantile(0.5 + fraction / 2.0) - self.quantile(0.5 - fraction / 2.0)) / 2.0
        })
    }

    /// Returns the fraction of the values whose magnitude exceeds `limit`.
    pub fn share_beyond(&self, limit: f64) -> Estimate {
        Estimate::rate(self.0.iter().filter(|value| value.abs() > limit).count(), self.0.len())
    }

    pub fn mean(&self) -> Estimate {
        if self.0.is_empty() {
            return Estimate::default();
        }
        let (mean, error) = (self.average(), (self.central_moment(2) / (self.len() - 1.0)).sqrt());
        Estimate::from_sample(mean, [mean - error, mean + error], self.0.len())
    }

    /// Returns the standard deviation s, with the divisor n − 1. Pulls are not Gaussian, so the
    /// error comes from var(s²) ≈ (m₄ − m₂²)/n, where m₂ and m₄ are the central moments.
    pub fn standard_deviation(&self) -> Estimate {
        if self.0.len() < 2 {
            return Estimate::default();
        }
        let (n, m2, m4) = (self.len(), self.central_moment(2), self.central_moment(4));
        let (variance, error) = (m2 * n / (n - 1.0), ((m4 - m2 * m2).max(0.0) / n).sqrt());
        let interval = [(variance - error).max(0.0), variance + error].map(f64::sqrt);
        Estimate::from_sample(variance.sqrt(), interval, self.0.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_near(found: Estimate, expected: [f64; 3]) {
        let [below, above] = found.error.unwrap();
        let mut pairs = [found.value, below, above].into_iter().zip(expected);
        assert!(pairs.all(|(a, b)| (a - b).abs() < 1e-4), "{found:?}");
    }

    #[test]
    fn a_rate_has_an_error_at_both_ends() {
        assert_near(Estimate::rate(9, 9), [1.0, 0.1, 0.0]);
        assert_near(Estimate::rate(0, 9), [0.0, 0.0, 0.1]);
        assert_near(Estimate::rate(12, 24), [0.5, 0.1, 0.1]);
    }

    #[test]
    fn an_even_sample_has_the_figures_of_its_formulas() {
        let sample: Sample = (0..100).rev().map(|i| f64::from(i) / 99.0).collect();
        assert_near(sample.median(), [0.5, 0.05, 0.05]);
        assert_near(sample.width(), [0.34134, 0.02327, 0.02327]);
        assert_near(sample.mean(), [0.5, 0.0293, 0.0293]);
        assert_near(sample.standard_deviation(), [0.29305, 0.01327, 0.0127]);
    }

    #[test]
    fn one_entry_has_no_error() {
        let sample = Sample::from_iter([2.0]);
        assert_eq!(
            [sample.mean(), sample.median()],
            [Estimate { value: 2.0, error: None, entries: 1 }; 2]
        );
    }
}
