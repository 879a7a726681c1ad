//! A weighted sum of Gaussians in the five track parameters, and its reduction to fewer.

use algebra::{Real, Symmetric, Symmetric2, Symmetric5};
use detray::parameters::{ANGLE_U, LOC0, LOC1, QOP, SIZE};

/// The most components of a mixture.
pub(super) const MAX_COMPONENTS: usize = 12;

/// Returns exp(−`x`) for `x` ≥ 0, as the 64th power of its series. The relative error is below 10⁻⁴ up to 10.
#[inline(always)]
pub(crate) fn exp_of_minus<S: Real>(x: S) -> S {
    let y = x * S::of(1.0 / 64.0);
    let series =
        y.mul_add(S::of(1.0 / 24.0), S::of(1.0 / 6.0)).mul_add(y, S::HALF).mul_add(y, S::ONE);
    (S::ONE / series.mul_add(y, S::ONE)).squared().squared().squared().squared().squared().squared()
}

/// Returns `matrix` + `factor` v vᵀ.
#[inline(always)]
pub(super) fn plus_outer_product<S: Real>(
    mut matrix: Symmetric5<S>,
    factor: S,
    v: &[S; SIZE],
) -> Symmetric5<S> {
    macro_rules! add {
        ($($i:literal: $($j:literal)+;)+) => {$($(matrix[($i, $j)] = (factor * v[$i]).mul_add(v[$j], matrix[($i, $j)]);)+)+};
    }
    // A loop would not be unrolled, and would put the matrix into a GPU's local memory.
    add!(0: 0; 1: 0 1; 2: 0 1 2; 3: 0 1 2 3; 4: 0 1 2 3 4;);
    matrix
}

/// One Gaussian of a mixture.
#[derive(Clone, Copy)]
pub(super) struct Component<S: Real> {
    pub weight: S,
    /// The mean, as its difference from the parameters of a reference track.
    pub mean: [S; SIZE],
    pub covariance: Symmetric5<S>,
}

impl<S: Real> Component<S> {
    pub const ZERO: Self =
        Self { weight: S::ZERO, mean: [S::ZERO; SIZE], covariance: Symmetric::ZERO };

    /// Returns the Gaussian with the weight, the mean and the covariance of the sum of two.
    #[inline(always)]
    pub fn merged(&self, other: &Self) -> Self {
        let weight = self.weight + other.weight;
        let (own, share) = (self.weight / weight, other.weight / weight);
        let (mut mean, mut difference) = (self.mean, other.mean);
        for i in 0..SIZE {
            difference[i] -= self.mean[i];
            mean[i] = share.mul_add(difference[i], mean[i]);
        }
        let within = self.covariance * own + other.covariance * share;
        Self { weight, mean, covariance: plus_outer_product(within, own * share, &difference) }
    }

    /// Returns the residual of a `measured` value of the first two parameters, and its covariance.
    #[inline(always)]
    pub fn residual(&self, measured: [S; 2], [v0, v1]: [S; 2]) -> ([S; 2], Symmetric2<S>) {
        let c = &self.covariance;
        (
            [measured[0] - self.mean[LOC0], measured[1] - self.mean[LOC1]],
            Symmetric([c[(LOC0, LOC0)] + v0, c[(LOC1, LOC0)], c[(LOC1, LOC1)] + v1]),
        )
    }

    /// Applies the Kalman update for that measurement, in the form of
    /// [`Prediction::update`](crate::kalman::Prediction::update), which keeps its digits.
    #[inline(always)]
    pub fn update(&mut self, measured: [S; 2], variance: [S; 2]) {
        let (residual, residual_covariance) = self.residual(measured, variance);
        let columns = self.covariance.corner::<SIZE, 2>();
        let gain = columns * residual_covariance.inverse().corner::<2, 2>();
        let (change, reduction, c) =
            (gain * residual, gain * columns.transposed(), &mut self.covariance);
        for i in 0..SIZE {
            self.mean[i] += change[i];
        }
        c[(LOC0, LOC0)] = gain[LOC0][0] * variance[0];
        for i in LOC1..SIZE {
            (c[(i, LOC0)], c[(i, LOC1)]) = (gain[i][0] * variance[0], gain[i][1] * variance[1]);
        }
        for i in ANGLE_U..SIZE {
            for j in ANGLE_U..SIZE {
                if j < i {
                    c[(i, j)] -= reduction[i][j];
                }
            }
            c[(i, i)] = (c[(i, i)] * S::EPSILON * S::of(4.0)).greater(c[(i, i)] - reduction[i][i]);
        }
    }
}

/// A mixture that merges components as they are added, to stay within a limit.
///
/// It merges the pair that loses the least information on q/p, by the bound of A. R. Runnalls (IEEE Trans. Aerosp.
/// Electron. Syst. 43 (2007) 989): (w₁ + w₂) ln v − w₁ ln v₁ − w₂ ln v₂, for the weights w and the variances v.
pub(super) struct Mixture<S: Real> {
    pub components: [Component<S>; MAX_COMPONENTS + 1],
    /// On the diagonal w ln v of each component, and elsewhere the cost of merging two.
    costs: [[S; MAX_COMPONENTS + 1]; MAX_COMPONENTS + 1],
}

impl<S: Real> Mixture<S> {
    pub const EMPTY: Self = Self {
        components: [Component::ZERO; MAX_COMPONENTS + 1],
        costs: [[S::ZERO; MAX_COMPONENTS + 1]; MAX_COMPONENTS + 1],
    };

    /// Adds `component` to the `len` that there are, and returns their new number, which is at most `limit`.
    #[inline(always)]
    pub fn add(&mut self, component: Component<S>, len: usize, limit: usize) -> usize {
        self.put(component, len, len + 1);
        if len < limit {
            return len + 1;
        }
        let (mut pair, mut least) = ((0, len), S::INFINITY);
        for second in 1..len + 1 {
            for first in 0..second {
                if self.costs[second][first] < least {
                    (pair, least) = ((first, second), self.costs[second][first]);
                }
            }
        }
        let (first, second) = pair;
        let merged = self.components[first].merged(&self.components[second]);
        // The last component fills the gap.
        self.components[second] = self.components[len];
        let own = self.costs[len][len];
        for i in 0..len {
            let cost = self.costs[len][i];
            (self.costs[second][i], self.costs[i][second]) = (cost, cost);
        }
        self.costs[second][second] = own;
        self.put(merged, first, len);
        len
    }

    /// Stores `component` at `index`, with its costs against the first `len`.
    #[inline(always)]
    fn put(&mut self, component: Component<S>, index: usize, len: usize) {
        let (weight, mean, variance) =
            (component.weight, component.mean[QOP], component.covariance[(QOP, QOP)]);
        let own = weight * variance.ln();
        self.components[index] = component;
        for i in 0..len {
            let other = &self.components[i];
            let sum = weight + other.weight;
            let (share, rest) = (weight / sum, other.weight / sum);
            let between = share * rest * (other.mean[QOP] - mean).squared();
            let merged =
                share.mul_add(variance, rest.mul_add(other.covariance[(QOP, QOP)], between));
            let cost = sum.mul_add(merged.ln(), -own - self.costs[i][i]);
            (self.costs[index][i], self.costs[i][index]) = (cost, cost);
        }
        self.costs[index][index] = own;
    }

    /// Returns the Gaussian with the mean and the covariance of the first `len` components.
    #[inline(always)]
    pub fn collapsed(&self, len: usize) -> Component<S> {
        let mut sum = self.components[0];
        for i in 1..len {
            sum = sum.merged(&self.components[i]);
        }
        sum
    }

    /// Returns the mean of the first `len` components, each weighted by its density at the likeliest q/p.
    #[inline(always)]
    pub fn mode(&self, len: usize) -> [S; SIZE] {
        let (mut mode, mut greatest) = (self.components[0].mean, S::ZERO);
        for peak in 0..len {
            let (at, mut sum, mut mean) =
                (self.components[peak].mean[QOP], S::ZERO, [S::ZERO; SIZE]);
            for i in 0..len {
                let other = &self.components[i];
                let precision = S::ONE / other.covariance[(QOP, QOP)];
                let exponent = S::HALF * (other.mean[QOP] - at).squared() * precision;
                let density = other.weight * precision.sqrt() * exp_of_minus(exponent);
                sum += density;
                for k in 0..SIZE {
                    mean[k] = density.mul_add(other.mean[k], mean[k]);
                }
            }
            if sum > greatest {
                greatest = sum;
                for k in 0..SIZE {
                    mode[k] = mean[k] / sum;
                }
            }
        }
        mode
    }
}
