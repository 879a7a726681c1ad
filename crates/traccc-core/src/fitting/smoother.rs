//! The modified Bryson-Frazier smoother (G. J. Bierman, "Fixed interval smoothing with discrete
//! measurements", Int. J. Control 18, 1973).
//!
//! It carries an adjoint vector λ and its covariance Λ back through the filter's steps, so it needs
//! neither a second propagation nor a 5 × 5 inverse. With the symbols of [`crate::kalman`], and the
//! transport Jacobian F from the previous hit, a step is
//!
//! ```text
//! u = S⁻¹ r − Kᵀ λ          λ ← Fᵀ ((1 − K H)ᵀ λ + Hᵀ S⁻¹ r)
//! D = S⁻¹ + Kᵀ Λ K          Λ ← Fᵀ ((1 − K H)ᵀ Λ (1 − K H) + Hᵀ S⁻¹ H) F
//! ```
//!
//! Positions are in each module's local coordinates, which an update leaves unchanged, whereas the
//! curvilinear frame turns with the track. H then selects the first two parameters.

use algebra::{Matrix, Real, Scalar, Symmetric, Symmetric2, Symmetric5};
use detray::parameters::{ANGLE_U, ANGLE_V, LOC0, LOC1, QOP, SIZE};

/// The Kalman filter's record of one hit.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct FilterStep<S: Scalar> {
    /// The transport Jacobian F from the previous hit. Its row for q/p is that of the identity, and
    /// is not stored.
    pub transport: Matrix<S, { SIZE - 1 }, SIZE>,
    /// The gain matrix K.
    pub gain: Matrix<S, SIZE, 2>,
    /// The weight matrix S⁻¹ of the predicted residual, in 1/mm².
    pub weight: Symmetric2<S>,
    /// The weighted residual S⁻¹ r, in 1/mm.
    pub weighted_residual: [S; 2],
    pub padding: S,
}

algebra::pod!(FilterStep<S: Scalar> { transport, gain, weight, weighted_residual, padding });
algebra::wide!(FilterStep<S: Scalar> { transport, gain, weight, weighted_residual, padding });

impl<S: Scalar> FilterStep<S> {
    /// Returns the [`transport`](Self::transport) to a module, from the `curvilinear` one and the `projection` of
    /// the two offsets onto the module's coordinates.
    #[inline(always)]
    pub fn bound_transport(
        projection: &Matrix<S, 2, 2>,
        curvilinear: &Matrix<S, SIZE, SIZE>,
    ) -> Matrix<S, { SIZE - 1 }, SIZE> {
        let local = *projection * Matrix([curvilinear[LOC0], curvilinear[LOC1]]);
        Matrix([local[0], local[1], curvilinear[ANGLE_U], curvilinear[ANGLE_V]])
    }

    /// Applies `rotation` to the rows of the two angles in `matrix`.
    #[inline(always)]
    pub fn rotate_angles<const R: usize, const C: usize>(
        matrix: &mut Matrix<S, R, C>,
        rotation: &Matrix<S, 2, 2>,
    ) {
        [matrix[ANGLE_U], matrix[ANGLE_V]] =
            (*rotation * Matrix([matrix[ANGLE_U], matrix[ANGLE_V]])).0;
    }
}

/// The information on a state from the hits that the filter took after it. For the filtered
/// parameters x and covariance C, the smoothed ones are x + C λ and C − C Λ C.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Adjoint<S: Real> {
    /// The adjoint vector λ.
    pub vector: [S; SIZE],
    /// The covariance Λ of the adjoint vector.
    pub covariance: Symmetric5<S>,
}

algebra::pod!(Adjoint<S: Real> { vector, covariance });

/// A hit's residual with respect to the smoothed track, in weighted form.
///
/// For a measurement with covariance V, the smoothed residual is V u, and its covariance is V D V
/// (de Jong, 1989).
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct SmoothedResidual<S: Real> {
    /// The weighted smoothed residual u, in 1/mm.
    pub weighted_residual: [S; 2],
    /// The covariance D of u, in 1/mm².
    pub weight: Symmetric2<S>,
}

algebra::pod!(SmoothedResidual<S: Real> { weighted_residual, weight });

impl<S: Real> SmoothedResidual<S> {
    /// Returns the residual D⁻¹ u against the track that is fitted without this hit, in mm, and the diagonal of its
    /// covariance D⁻¹. Both are 0 for a coordinate in which the other hits give no finite prediction.
    #[inline(always)]
    pub fn unbiased(&self) -> ([S; 2], [S; 2]) {
        let covariance = self.weight.inverse();
        let (mut residual, mut variance) =
            (covariance.corner::<2, 2>() * self.weighted_residual, covariance.diagonal());
        for axis in 0..2 {
            if !((residual[axis] + variance[axis]).is_finite() && variance[axis] > S::ZERO) {
                (residual[axis], variance[axis]) = (S::ZERO, S::ZERO);
            }
        }
        (residual, variance)
    }

    /// Returns uᵀ D⁻¹ u, by which the track's χ² would fall without this hit.
    #[inline(always)]
    pub fn chi2(&self) -> S {
        let chi2 = self.weight.inverse().quadratic_form(self.weighted_residual);
        if chi2.is_finite() { S::ZERO.greater(chi2) } else { S::ZERO }
    }
}

impl<S: Real> Adjoint<S> {
    /// The adjoint at the last hit that the filter took, where the smoother starts.
    pub const ZERO: Self = Self { vector: [S::ZERO; SIZE], covariance: Symmetric::ZERO };

    /// Moves the adjoint back through `step`, to the filtered state of the previous hit. Returns
    /// the smoothed residual of the step's own hit.
    #[inline(always)]
    pub fn step_back(&mut self, step: &FilterStep<S>) -> SmoothedResidual<S> {
        let gain = step.gain.transposed();
        let correction = gain * self.vector;
        let weighted_residual =
            [step.weighted_residual[0] - correction[0], step.weighted_residual[1] - correction[1]];
        let weight = step.weight + self.covariance.similarity(&gain);

        // `kept` is the rows of (1 − K H)ᵀ for the position; its other rows are those of the identity. Forming it
        // first keeps the digits where a broad prediction meets a precise hit, as behind a magnet.
        let mut kept = gain;
        for i in 0..2 {
            for j in 0..SIZE {
                kept[i][j] = if i == j { S::ONE - gain[i][j] } else { -gain[i][j] };
            }
        }
        let (vector, rows) = (kept * self.vector, kept * self.covariance.corner::<SIZE, SIZE>());
        let corner = rows * kept.transposed();
        for i in 0..2 {
            self.vector[i] = vector[i] + step.weighted_residual[i];
            for j in 0..SIZE {
                if j >= ANGLE_U {
                    self.covariance[(i, j)] = rows[i][j];
                } else if j <= i {
                    self.covariance[(i, j)] = corner[i][j] + step.weight[(i, j)];
                }
            }
        }

        let (t, last) = (&step.transport, Matrix::<S, SIZE, SIZE>::IDENTITY[QOP]);
        let backward = Matrix([t[LOC0], t[LOC1], t[ANGLE_U], t[ANGLE_V], last]).transposed();
        *self = Self {
            vector: backward * self.vector,
            covariance: self.covariance.similarity(&backward),
        };
        SmoothedResidual { weighted_residual, weight }
    }
}
