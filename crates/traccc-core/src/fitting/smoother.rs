//! The modified Bryson-Frazier smoother (Bierman, 1973).
//!
//! It carries an adjoint vector λ and its covariance Λ back along the filter's steps, and so needs
//! neither a second propagation nor a 5 × 5 inverse. Positions are in each module's coordinates,
//! which an update leaves as they are; the curvilinear frame turns with the track.

use algebra::{Matrix, Real, Scalar, Symmetric, Symmetric2, Symmetric5};

/// What the filter did at one hit.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct Step<S: Scalar> {
    /// The Jacobian from the hit before; its last row is the identity's.
    pub transport: Matrix<S, 4, 5>,
    pub gain: Matrix<S, 5, 2>,
    /// The inverse covariance of the predicted residual.
    pub weight: Symmetric2<S>,
    /// That times the residual.
    pub pull: [S; 2],
    pub padding: S,
}

algebra::pod!(Step<S: Scalar> { transport, gain, weight, pull, padding });
algebra::wide!(Step<S: Scalar> { transport, gain, weight, pull, padding });

/// What the hits that the filter took later say about a state: the smoothed one is `x + C λ`, with
/// covariance `C − C Λ C`, for the filtered `x` and `C`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Adjoint<S: Real> {
    pub vector: [S; 5],
    pub covariance: Symmetric5<S>,
}

algebra::pod!(Adjoint<S: Real> { vector, covariance });

/// A hit against all the others. With `V` its own covariance, its smoothed residual is `V pull`,
/// with covariance `V weight V` (de Jong, 1989).
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Agreement<S: Real> {
    pub pull: [S; 2],
    pub weight: Symmetric2<S>,
}

algebra::pod!(Agreement<S: Real> { pull, weight });

impl<S: Real> Agreement<S> {
    /// What the track's χ² would fall by without the hit.
    #[inline(always)]
    pub fn chi2(&self) -> S {
        let chi2 = self.weight.inverse().quadratic_form(self.pull);
        if chi2.is_finite() { S::ZERO.greater(chi2) } else { S::ZERO }
    }
}

impl<S: Real> Adjoint<S> {
    /// At the last hit that the filter took.
    pub const LAST: Self = Self { vector: [S::ZERO; 5], covariance: Symmetric::ZERO };

    /// Goes back over `step`, to just after the hit before it.
    #[inline(always)]
    pub fn back(&mut self, step: &Step<S>) -> Agreement<S> {
        let gain = step.gain.transposed();
        let known = gain * self.vector;
        let pull = [step.pull[0] - known[0], step.pull[1] - known[1]];
        let weight = step.weight + self.covariance.similarity(&gain);

        // λ += Hᵀ u, and Λ += Hᵀ D H − Hᵀ Kᵀ Λ − Λ K H, where H picks the first two parameters.
        let mixed = gain * self.covariance.corner::<5, 5>();
        for i in 0..2 {
            self.vector[i] += pull[i];
            for j in 0..5 {
                if j >= 2 {
                    self.covariance[(i, j)] -= mixed[i][j];
                } else if j <= i {
                    self.covariance[(i, j)] += weight[(i, j)] - mixed[i][j] - mixed[j][i];
                }
            }
        }

        let (t, last) = (&step.transport, Matrix::<S, 5, 5>::IDENTITY[4]);
        let backward = Matrix([t[0], t[1], t[2], t[3], last]).transposed();
        *self = Self {
            vector: backward * self.vector,
            covariance: self.covariance.similarity(&backward),
        };
        Agreement { pull, weight }
    }
}
