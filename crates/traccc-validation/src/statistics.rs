//! Estimates and their statistical errors.

/// The share of a Gaussian within one σ of its mean.
const ONE_SIGMA: f64 = 0.68269;

/// A figure, and how well it is known.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// 0 if there are no entries.
    pub value: f64,
    /// How far its 68 % interval reaches below and above it. A count has none, nor has too small a
    /// sample.
    pub error: Option<[f64; 2]>,
    /// The particles, tracks or events that it was taken from.
    pub entries: usize,
}

impl Estimate {
    fn within(value: f64, [low, high]: [f64; 2], entries: usize) -> Self {
        Self { value, error: Some([(value - low).max(0.0), (high - value).max(0.0)]), entries }
    }

    fn of_sample(value: f64, interval: [f64; 2], entries: usize) -> Self {
        let estimate = Self::within(value, interval, entries);
        Self { error: estimate.error.filter(|_| entries > 1), ..estimate }
    }

    pub(crate) fn count(entries: usize) -> Self {
        Self { value: entries as f64, error: None, entries }
    }

    /// With the score interval at z = 1 (Wilson, 1927), which has a length at 0 and at 1 too.
    pub(crate) fn rate(passed: usize, entries: usize) -> Self {
        if entries == 0 {
            return Self::default();
        }
        let (k, n) = (passed as f64, entries as f64);
        let reach = (k * (n - k) / n + 0.25).sqrt();
        Self::within(k / n, [-reach, reach].map(|reach| (k + 0.5 + reach) / (n + 1.0)), entries)
    }
}

/// Values in rising order.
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

    /// Linear between the order statistics (Hyndman and Fan's definition 7).
    fn quantile(&self, share: f64) -> f64 {
        let at = share.clamp(0.0, 1.0) * (self.len() - 1.0);
        let (below, above) = (self.0[at.floor() as usize], self.0[at.ceil() as usize]);
        if below == above { below } else { below + at.fract() * (above - below) }
    }

    /// The share of a sample within true quantiles is binomial, whatever the distribution.
    fn by_quantiles(&self, share: f64, figure: impl Fn(f64) -> f64) -> Estimate {
        if self.0.is_empty() {
            return Estimate::default();
        }
        let sigma = (share * (1.0 - share) / self.len()).sqrt();
        Estimate::of_sample(
            figure(share),
            [share - sigma, share + sigma].map(&figure),
            self.0.len(),
        )
    }

    pub fn median(&self) -> Estimate {
        self.by_quantiles(0.5, |share| self.quantile(share))
    }

    /// Half the central interval that holds 68.27 %.
    pub fn width(&self) -> Estimate {
        self.by_quantiles(ONE_SIGMA, |share| {
            (self.quantile(0.5 + share / 2.0) - self.quantile(0.5 - share / 2.0)) / 2.0
        })
    }

    pub fn mean(&self) -> Estimate {
        if self.0.is_empty() {
            return Estimate::default();
        }
        let (mean, error) = (self.average(), (self.central_moment(2) / (self.len() - 1.0)).sqrt());
        Estimate::of_sample(mean, [mean - error, mean + error], self.0.len())
    }

    /// With n − 1. Its error is from var(s²) ≈ (m₄ − m₂²)/n, since pulls are not Gaussian.
    pub fn standard_deviation(&self) -> Estimate {
        if self.0.len() < 2 {
            return Estimate::default();
        }
        let (n, m2, m4) = (self.len(), self.central_moment(2), self.central_moment(4));
        let (variance, error) = (m2 * n / (n - 1.0), ((m4 - m2 * m2).max(0.0) / n).sqrt());
        let interval = [(variance - error).max(0.0), variance + error].map(f64::sqrt);
        Estimate::of_sample(variance.sqrt(), interval, self.0.len())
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
