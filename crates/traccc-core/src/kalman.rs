//! The prediction and update of the Kalman filter, which track finding and the fit share.
//!
//! The symbols are those of R. Frühwirth, Nucl. Instrum. Meth. A 262 (1987) 444. A track has the
//! predicted parameters x with covariance C. A measurement m has the covariance V, and H projects
//! the parameters onto its two coordinates.
//!
//! | quantity | formula |
//! | --- | --- |
//! | residual | r = m − H x |
//! | its covariance | S = V + H C Hᵀ |
//! | gain | K = C Hᵀ S⁻¹ |
//! | filtered parameters | x + K r |
//! | filtered covariance | C − K S Kᵀ |
//! | χ² increment | rᵀ S⁻¹ r |
//!
//! The code runs on every back end of [`algebra`]. On [`Lanes`](algebra::Lanes), each SIMD lane has
//! its own track, module and measurement.
//!
//! ```
//! use algebra::{Symmetric, Transform3, Vector3};
//! use detray::stepper::{HelixStepper, Stepper, propagate_to_plane};
//! use detray::{Crossing, FreeState};
//! use traccc_core::kalman::{LocalMeasurement, Prediction};
//!
//! let (image, stepper) = (vecmem::Image::new()?, HelixStepper::new(2.0 * detray::units::TESLA));
//! let mut state = FreeState::from_momentum(Vector3::ZERO, Vector3::new(1.0, 0.0, 5.0), 1.0);
//! let mut covariance = Symmetric::from_diagonal([1.0, 1.0, 1e-4, 1e-4, 1e-2]);
//! let module = Transform3::translation(Vector3::new(20.0, 0.0, 100.0));
//! assert!(propagate_to_plane(&stepper, image.arena(), &mut state, &mut covariance, &module));
//!
//! let crossing = Crossing::new(0u32, module, &state);
//! let measurement = LocalMeasurement { local: [0.5, 0.0], variance: [1e-4; 2] };
//! let field = stepper.field(image.arena(), state.position);
//! let prediction = Prediction::new(&state, &covariance, &crossing);
//! let update = prediction.update(&mut state, &mut covariance, &crossing, field, &measurement);
//! assert!(update.chi2 < 1.0 && (state.position.x - 20.5f64).abs() < 1e-3);
//! # Ok::<(), vecmem::Error>(())
//! ```

use algebra::{Lanewise, Matrix, Scalar, Symmetric, Symmetric2, Symmetric5, Vector3};
use detray::material::Slab;
use detray::parameters::{ANGLE_U, ANGLE_V, LOC0, LOC1, QOP, SIZE};
use detray::{Actor, CovarianceTransport, Crossing, Curvilinear, FreeState, Jacobian, Sense};

pub use traccc_model::records::LocalMeasurement;

/// The number of standard deviations by which a track may miss a module and still have a hit on it, and by which it
/// must be inside for the lack of a hit to count. The finder for collisions has settings for these.
pub(crate) const EDGE_SIGMAS: f64 = 3.0;

/// A propagation actor that transports a track's covariance, and applies the effects of material.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CovarianceActor<S: Scalar> {
    /// The covariance C, in the [`Curvilinear`] frame.
    pub covariance: Symmetric5<S>,
    /// The particle's assumed mass, in GeV.
    pub mass: S,
    /// The q/p at which material effects are computed, in e/GeV. With `None`, it is the current
    /// estimate and its error added in quadrature, which overestimates the scattering of a track
    /// whose momentum is still poorly known.
    pub reference_qop: Option<S>,
    /// The factor on the variances of scattering and of energy loss. It is above 1 for a particle that
    /// seems slower than `mass` makes it.
    pub scattering_scale: S,
}

/// The relative error of the curvature around the point at which a looper turns back towards the beam. The
/// track runs along the layers there, so the material that it crosses is hardly known.
const TURNING_POINT_ERROR: f64 = 0.03;

impl<S: Scalar> CovarianceActor<S> {
    /// Adds the errors of a step in which the tracks in `lanes` have turned back towards the beam. The
    /// step has the length `path` in mm, and ends at `state` in the field `bz`, in GeV/(e mm).
    #[inline(always)]
    pub fn add_turning_point(&mut self, lanes: S::Mask, state: &FreeState<S>, bz: S, path: S) {
        let turn = (path * state.qop * bz).abs().lesser(S::ONE);
        let variance = S::select(lanes, (S::of(TURNING_POINT_ERROR) * turn).squared(), S::ZERO);
        self.covariance[(ANGLE_U, ANGLE_U)] += variance;
        self.covariance[(ANGLE_V, ANGLE_V)] += variance;
        self.covariance[(QOP, QOP)] += variance * state.qop.squared();
    }

    /// Lets the tracks in `lanes` turn by a transfer of `momentum`, in GeV, which is a standard
    /// deviation on each axis.
    #[inline(always)]
    pub fn add_kink(&mut self, lanes: S::Mask, momentum: S, state: &FreeState<S>) {
        for i in ANGLE_U..QOP {
            self.covariance[(i, i)] += S::select(lanes, (momentum * state.qop).squared(), S::ZERO);
        }
    }
}

impl<S: Scalar> Actor<S> for CovarianceActor<S> {
    #[inline(always)]
    fn stepped(&mut self, lanes: S::Mask, jacobian: &Jacobian<S>) {
        self.covariance.set_if(lanes, jacobian.transport(&self.covariance));
    }

    #[inline(always)]
    fn material(
        &mut self,
        lanes: S::Mask,
        state: &mut FreeState<S>,
        sense: Sense,
        slab: &Slab<S>,
        path_correction: S,
    ) {
        let qop = match self.reference_qop {
            Some(qop) => qop,
            None => state.qop.mul_add(state.qop, self.covariance[(QOP, QOP)]).sqrt(),
        };
        let mut interaction = slab.interact(self.mass, qop, path_correction);
        interaction.angle_variance *= self.scattering_scale;
        // The energy loss of a slower particle is greater by about the same factor, and its loss of
        // momentum by more. The excess is unknown, so it counts as an error.
        interaction.straggling += interaction.momentum_loss * (self.scattering_scale - S::ONE);
        interaction.apply(lanes, state, &mut self.covariance, qop, sense);
    }
}

impl<S: Scalar> CovarianceTransport<S> for CovarianceActor<S> {
    #[inline(always)]
    fn covariance(&mut self) -> &mut Symmetric5<S> {
        &mut self.covariance
    }
}

/// Returns the tracks that are moving towards the z axis.
#[inline(always)]
pub(crate) fn approaches_beam<S: Scalar>(state: &FreeState<S>) -> S::Mask {
    state.position.dot_xy(state.direction).is_below(S::ZERO)
}

/// Returns the matrix that takes components in the [`Curvilinear`] frame of the direction `from` to that of the
/// nearby direction `to`. Near the z axis, even a small deflection turns the frame by a large angle.
#[inline(always)]
pub(crate) fn frame_rotation<S: Scalar>(from: Vector3<S>, to: Vector3<S>) -> Matrix<S, 2, 2> {
    let (from, to) = (Curvilinear::new(from), Curvilinear::new(to));
    Matrix([[to.u.dot(from.u), to.u.dot(from.v)], [to.v.dot(from.u), to.v.dot(from.v)]])
}

/// Returns a curvilinear `covariance` after its two `offsets` and its two `angles` are rotated by those matrices.
#[inline(always)]
pub(crate) fn rotate_frame<S: Scalar>(
    covariance: &Symmetric5<S>,
    offsets: &Matrix<S, 2, 2>,
    angles: &Matrix<S, 2, 2>,
) -> Symmetric5<S> {
    let mut jacobian = Matrix::<S, SIZE, SIZE>::IDENTITY;
    for i in 0..2 {
        [jacobian[LOC0 + i][LOC0], jacobian[LOC0 + i][LOC1]] = offsets[i];
        [jacobian[ANGLE_U + i][ANGLE_U], jacobian[ANGLE_U + i][ANGLE_V]] = angles[i];
    }
    covariance.similarity(&jacobian)
}

/// A track's predicted position on a module, with its errors.
#[derive(Clone, Copy, Debug)]
pub struct Prediction<S: Scalar> {
    frame: Curvilinear<S>,
    local: [S; 2],
    /// The non-zero block of H: the Jacobian of the module's local coordinates with respect to the
    /// two curvilinear offsets.
    pub projection: Matrix<S, 2, 2>,
    /// The covariance H C Hᵀ of the predicted local position, in mm².
    pub covariance: Symmetric2<S>,
}

/// The part of a [`Prediction`] that measurements are compared with: H x and H C Hᵀ.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PredictedPosition<S: Scalar> {
    pub local: [S; 2],
    pub covariance: Symmetric2<S>,
}

algebra::wide!(PredictedPosition<S: Scalar> { local, covariance });

impl<S: Scalar> PredictedPosition<S> {
    /// Returns the variances of the two local coordinates, in mm².
    #[inline(always)]
    pub fn variances(&self) -> [S; 2] {
        self.covariance.diagonal()
    }

    /// Returns the residual r and its covariance S.
    #[inline(always)]
    fn residual(&self, measurement: &LocalMeasurement<S>) -> ([S; 2], Symmetric2<S>) {
        let residual = [measurement.local[0] - self.local[0], measurement.local[1] - self.local[1]];
        (residual, self.covariance + Symmetric::from_diagonal(measurement.variance))
    }

    /// Tests whether `measurement` is inside the bounding box of the ellipse χ² < `limit`. This is
    /// cheaper than computing the χ².
    #[inline(always)]
    pub fn is_near(&self, measurement: &LocalMeasurement<S>, limit: S) -> S::Mask {
        let (r, s) = self.residual(measurement);
        r[0].squared().is_below(limit * s.0[0]) & r[1].squared().is_below(limit * s.0[2])
    }

    /// Returns the χ² increment rᵀ S⁻¹ r of `measurement`.
    #[inline(always)]
    pub fn chi2(&self, measurement: &LocalMeasurement<S>) -> S {
        let (residual, residual_covariance) = self.residual(measurement);
        residual_covariance.inverse().quadratic_form(residual)
    }
}

/// The intermediate results of a Kalman update, which the smoother needs.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Update<S: Scalar> {
    /// The χ² increment rᵀ S⁻¹ r.
    pub chi2: S,
    /// The gain matrix K. Its two position rows are in the module's local coordinates.
    pub gain: Matrix<S, SIZE, 2>,
    /// The weight matrix S⁻¹ of the residual, in 1/mm².
    pub weight: Symmetric2<S>,
    /// The weighted residual S⁻¹ r, in 1/mm.
    pub weighted_residual: [S; 2],
    /// The Jacobian of the two curvilinear offsets of the filtered track with respect to the
    /// module's local coordinates.
    pub local_to_curvilinear: Matrix<S, 2, 2>,
}

impl<S: Scalar> Prediction<S> {
    /// Creates the prediction for a track that has been propagated to `crossing`. Its `covariance`
    /// is in the [`Curvilinear`] frame.
    #[inline(always)]
    pub fn new(state: &FreeState<S>, covariance: &Symmetric5<S>, crossing: &Crossing<S>) -> Self {
        let frame = Curvilinear::new(state.direction);
        let projection = crossing.local_to_curvilinear(&frame).inverse();
        let position: Symmetric2<S> = Symmetric([
            covariance[(LOC0, LOC0)],
            covariance[(LOC1, LOC0)],
            covariance[(LOC1, LOC1)],
        ]);
        Self {
            frame,
            local: crossing.local,
            projection,
            covariance: position.similarity(&projection),
        }
    }

    #[inline(always)]
    pub(crate) fn position(&self) -> PredictedPosition<S> {
        PredictedPosition { local: self.local, covariance: self.covariance }
    }

    /// Returns the χ² that an update with `measurement` would add.
    #[inline(always)]
    pub fn chi2(&self, measurement: &LocalMeasurement<S>) -> S {
        self.position().chi2(measurement)
    }

    /// Updates `state` and `covariance` with `measurement`. The state stays on the module. The
    /// first three arguments must be those given to [`new`](Self::new), and `field` is the magnetic
    /// field at the track, in GeV/(e mm).
    ///
    /// The update is done in the module's coordinates, where the measured rows of the filtered
    /// covariance are the product V S⁻¹ H C. The usual difference C − K S Kᵀ loses all its digits
    /// in single precision when a broad prediction meets a precise measurement.
    #[inline(always)]
    pub fn update(
        &self,
        state: &mut FreeState<S>,
        covariance: &mut Symmetric5<S>,
        crossing: &Crossing<S>,
        field: Vector3<S>,
        measurement: &LocalMeasurement<S>,
    ) -> Update<S> {
        let (residual, residual_covariance) = self.position().residual(measurement);
        let weight = residual_covariance.inverse();
        let weighted_residual = weight.corner::<2, 2>() * residual;

        // K = C Hᵀ S⁻¹ in two blocks: the rows of the position, and those of the other parameters
        // (the two angles and q/p). `cross_covariance` is C Hᵀ for the latter.
        let columns = covariance.corner::<SIZE, 2>();
        let cross_covariance = Matrix([columns[ANGLE_U], columns[ANGLE_V], columns[QOP]])
            * self.projection.transposed();
        let position_gain = self.covariance.corner::<2, 2>() * weight.corner::<2, 2>();
        let other_gain = cross_covariance * weight.corner::<2, 2>();

        let (position_change, other_change) = (position_gain * residual, other_gain * residual);
        // x ← x + K r. A shift within an inclined module is partly a shift along the track, over
        // which the field bends it.
        let path_shift = position_change[0]
            .mul_add(crossing.direction.x, position_change[1] * crossing.direction.y);
        let deflected = self
            .frame
            .v
            .mul_add(other_change[1], self.frame.u.mul_add(other_change[0], state.direction));
        state.direction = state.curvature_vector(field).mul_add(path_shift, deflected).normalized();
        state.position = crossing.plane.point_to_global([
            self.local[0] + position_change[0],
            self.local[1] + position_change[1],
        ]);
        state.qop += other_change[2];

        // The measured columns of the filtered covariance are K V. Only the block of the other
        // parameters needs the difference C − K S Kᵀ.
        let [v0, v1] = measurement.variance;
        let local_to_curvilinear =
            crossing.local_to_curvilinear(&Curvilinear::new(state.direction));
        let on_module: Symmetric2<S> = Symmetric([
            position_gain[0][0] * v0,
            position_gain[1][0] * v0,
            position_gain[1][1] * v1,
        ]);
        let position: Symmetric2<S> = on_module.similarity(&local_to_curvilinear);
        [covariance[(LOC0, LOC0)], covariance[(LOC1, LOC0)], covariance[(LOC1, LOC1)]] = position.0;
        let reduction = other_gain * cross_covariance.transposed();
        for i in 0..SIZE - ANGLE_U {
            [covariance[(ANGLE_U + i, LOC0)], covariance[(ANGLE_U + i, LOC1)]] =
                local_to_curvilinear * [other_gain[i][0] * v0, other_gain[i][1] * v1];
            for j in 0..SIZE - ANGLE_U {
                if j < i {
                    covariance[(ANGLE_U + i, ANGLE_U + j)] -= reduction[i][j];
                }
            }
            // A variance is kept above the rounding error of the subtraction.
            let predicted_variance = covariance[(ANGLE_U + i, ANGLE_U + i)];
            covariance[(ANGLE_U + i, ANGLE_U + i)] = (predicted_variance * S::EPSILON * S::of(4.0))
                .greater(predicted_variance - reduction[i][i]);
        }

        Update {
            chi2: S::ZERO.greater(
                weighted_residual[0].mul_add(residual[0], weighted_residual[1] * residual[1]),
            ),
            gain: Matrix([
                position_gain[0],
                position_gain[1],
                other_gain[0],
                other_gain[1],
                other_gain[2],
            ]),
            weight,
            weighted_residual,
            local_to_curvilinear,
        }
    }
}
