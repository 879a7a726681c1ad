//! The Kalman filter's steps, shared by track finding and the fit.
//!
//! They run on every back end of [`algebra`]. On [`Lanes`](algebra::Lanes), each lane has its own
//! track, module and measurement.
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
//! let point = LocalMeasurement { local: [0.5, 0.0], variance: [1e-4; 2] };
//! let field = stepper.field(image.arena(), state.position);
//! let prediction = Prediction::new(&state, &covariance, &crossing);
//! let update = prediction.update(&mut state, &mut covariance, &crossing, field, &point);
//! assert!(update.chi2 < 1.0 && (state.position.x - 20.5f64).abs() < 1e-3);
//! # Ok::<(), vecmem::Error>(())
//! ```

use algebra::{Lanewise, Matrix, Scalar, Symmetric, Symmetric2, Symmetric5, Vector3};
use detray::material::Slab;
use detray::{Actor, Crossing, Curvilinear, FreeState, Jacobian, Sense};

pub use traccc_model::records::LocalMeasurement;

/// The covariance of a track in its curvilinear frame, kept up as it is propagated.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Filter<S: Scalar> {
    pub covariance: Symmetric5<S>,
    /// GeV.
    pub mass: S,
    /// The q/p to take the effects of material at. With `None` it is the estimate so far, softened
    /// by its error.
    pub reference_qop: Option<S>,
}

impl<S: Scalar> Actor<S> for Filter<S> {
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
        stretch: S,
    ) {
        let qop = match self.reference_qop {
            Some(qop) => qop,
            None => state.qop.mul_add(state.qop, self.covariance[(4, 4)]).sqrt(),
        };
        slab.interact(self.mass, qop, stretch).apply(
            lanes,
            state,
            &mut self.covariance,
            qop,
            sense,
        );
    }
}

/// Where a track is expected on a module.
#[derive(Clone, Copy, Debug)]
pub struct Prediction<S: Scalar> {
    frame: Curvilinear<S>,
    local: [S; 2],
    /// From the two curvilinear displacements to the module's coordinates.
    pub projection: Matrix<S, 2, 2>,
    /// Of the position on the module.
    pub covariance: Symmetric2<S>,
}

/// The part of a [`Prediction`] that measurements are compared with.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Expectation<S: Scalar> {
    pub local: [S; 2],
    covariance: Symmetric2<S>,
}

algebra::wide!(Expectation<S: Scalar> { local, covariance });

impl<S: Scalar> Expectation<S> {
    #[inline(always)]
    fn residual(&self, point: &LocalMeasurement<S>) -> ([S; 2], Symmetric2<S>) {
        let residual = [point.local[0] - self.local[0], point.local[1] - self.local[1]];
        (residual, self.covariance + Symmetric::from_diagonal(point.variance))
    }

    /// Whether `point` is in the box around those whose χ² is below `limit`.
    #[inline(always)]
    pub fn is_near(&self, point: &LocalMeasurement<S>, limit: S) -> S::Mask {
        let (r, s) = self.residual(point);
        r[0].squared().is_below(limit * s.0[0]) & r[1].squared().is_below(limit * s.0[2])
    }

    #[inline(always)]
    pub fn chi2(&self, point: &LocalMeasurement<S>) -> S {
        let (residual, spread) = self.residual(point);
        spread.inverse().quadratic_form(residual)
    }
}

/// What an update did, for the smoother.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Update<S: Scalar> {
    /// Of the measurement against the prediction.
    pub chi2: S,
    /// With the position in the module's coordinates.
    pub gain: Matrix<S, 5, 2>,
    /// The inverse covariance of the residual.
    pub weight: Symmetric2<S>,
    /// That times the residual.
    pub pull: [S; 2],
    /// From the module's coordinates to the displacements across the new direction.
    pub embedding: Matrix<S, 2, 2>,
}

impl<S: Scalar> Prediction<S> {
    /// For a track that stands at `crossing`, with its `covariance` in the [`Curvilinear`] frame.
    #[inline(always)]
    pub fn new(state: &FreeState<S>, covariance: &Symmetric5<S>, crossing: &Crossing<S>) -> Self {
        let frame = Curvilinear::new(state.direction);
        let projection = crossing.local_to_curvilinear(&frame).inverse();
        let position: Symmetric2<S> =
            Symmetric([covariance[(0, 0)], covariance[(1, 0)], covariance[(1, 1)]]);
        Self {
            frame,
            local: crossing.local,
            projection,
            covariance: position.similarity(&projection),
        }
    }

    #[inline(always)]
    pub(crate) fn expectation(&self) -> Expectation<S> {
        Expectation { local: self.local, covariance: self.covariance }
    }

    /// The χ² that an update with `point` would add.
    #[inline(always)]
    pub fn chi2(&self, point: &LocalMeasurement<S>) -> S {
        self.expectation().chi2(point)
    }

    /// Takes `point` into the state and its covariance. The state stays on the module. The first
    /// three arguments are those of [`new`](Self::new), and `field` is that at the track.
    ///
    /// The work is done in the module's coordinates, where the measured rows of the new covariance
    /// are products, V S⁻¹ C. The usual difference C − K S Kᵀ loses all its digits in single
    /// precision when a broad prediction meets a sharp measurement.
    #[inline(always)]
    pub fn update(
        &self,
        state: &mut FreeState<S>,
        covariance: &mut Symmetric5<S>,
        crossing: &Crossing<S>,
        field: Vector3<S>,
        point: &LocalMeasurement<S>,
    ) -> Update<S> {
        let (residual, spread) = self.expectation().residual(point);
        let weight = spread.inverse();
        let pull = weight.corner::<2, 2>() * residual;

        // The other three parameters against the two on the module.
        let columns = covariance.corner::<5, 2>();
        let cross = Matrix([columns[2], columns[3], columns[4]]) * self.projection.transposed();
        let position_gain = self.covariance.corner::<2, 2>() * weight.corner::<2, 2>();
        let other_gain = cross * weight.corner::<2, 2>();

        let (moved, change) = (position_gain * residual, other_gain * residual);
        // On the module the track has moved along itself too, and has turned on the way.
        let lead = moved[0].mul_add(crossing.direction.x, moved[1] * crossing.direction.y);
        let turned =
            self.frame.v.mul_add(change[1], self.frame.u.mul_add(change[0], state.direction));
        state.direction = state.curvature_vector(field).mul_add(lead, turned).normalized();
        state.position =
            crossing.plane.point_to_global([self.local[0] + moved[0], self.local[1] + moved[1]]);
        state.qop += change[2];

        let [v0, v1] = point.variance;
        let embedding = crossing.local_to_curvilinear(&Curvilinear::new(state.direction));
        let on_module: Symmetric2<S> = Symmetric([
            position_gain[0][0] * v0,
            position_gain[1][0] * v0,
            position_gain[1][1] * v1,
        ]);
        let position: Symmetric2<S> = on_module.similarity(&embedding);
        [covariance[(0, 0)], covariance[(1, 0)], covariance[(1, 1)]] = position.0;
        let learnt = other_gain * cross.transposed();
        for i in 0..3 {
            [covariance[(i + 2, 0)], covariance[(i + 2, 1)]] =
                embedding * [other_gain[i][0] * v0, other_gain[i][1] * v1];
            for j in 0..3 {
                if j < i {
                    covariance[(i + 2, j + 2)] -= learnt[i][j];
                }
            }
            // What is left of a variance cannot be told from less than its rounding.
            let before = covariance[(i + 2, i + 2)];
            covariance[(i + 2, i + 2)] =
                (before * S::EPSILON * S::of(4.0)).greater(before - learnt[i][i]);
        }

        let top = position_gain;
        Update {
            chi2: S::ZERO.greater(pull[0].mul_add(residual[0], pull[1] * residual[1])),
            gain: Matrix([top[0], top[1], other_gain[0], other_gain[1], other_gain[2]]),
            weight,
            pull,
            embedding,
        }
    }
}
