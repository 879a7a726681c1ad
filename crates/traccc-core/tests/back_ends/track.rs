//! Random tracks with a module ahead of each, for the tests and benchmarks of the `algebra` back
//! ends.

use std::array::from_fn;

use algebra::{Scalar, Symmetric5, Transform3, Vector3};
use detray::stepper::{HelixStepper, Stepper, propagate_to_plane};
use detray::units::TESLA;
use detray::{Crossing, FreeState};
use fastrand::Rng;
use traccc_core::kalman::{LocalMeasurement, Prediction};
use vecmem::ConstArena;

/// The magnetic field along z, in GeV/(e mm).
pub const BZ: f64 = 2.0 * TESLA;

#[derive(Clone, Copy, Debug)]
pub struct Track<S: Scalar> {
    pub state: FreeState<S>,
    pub covariance: Symmetric5<S>,
    pub module: Transform3<S>,
    pub measurement: LocalMeasurement<S>,
}

impl<S: Scalar> Track<S> {
    /// Returns the tracks numbered from `first` on, one in each SIMD lane. Each has a pT of 0.4 to
    /// 4 GeV, and a tilted module 30 to 300 mm ahead.
    pub fn numbered(first: usize) -> Self {
        let mut rngs: Vec<_> =
            (first..first + S::LANES).map(|i| Rng::with_seed(i as u64)).collect();
        let mut between = |low: f64, high: f64| {
            S::from_lanes(|l| S::Lane::of(low + (high - low) * rngs[l].f64()))
        };

        let (sin, cos) = between(-3.0, 3.0).sin_cos();
        let momentum = Vector3::new(cos, sin, between(-2.0, 2.0)) * (S::ONE / between(0.25, 2.5));
        let position = from_fn(|_| between(-20.0, 20.0)).into();
        let state =
            FreeState::from_momentum(position, momentum, S::ONE.times_sign_of(between(-1.0, 1.0)));
        let (u, w) = (Vector3::new(-sin, cos, S::ZERO), state.direction);
        let translation = w.mul_add(between(30.0, 300.0), position);
        let facing = Transform3 { translation, u, v: w.cross(u), w };
        Self {
            state,
            covariance: Symmetric5::from_diagonal([1e-2, 1e-2, 1e-5, 1e-5, 1e-3].map(S::of)),
            module: Transform3::rotation(from_fn(|_| between(-0.3, 0.3)).into()).then(&facing),
            measurement: LocalMeasurement {
                local: from_fn(|_| between(-0.2, 0.2)),
                variance: [S::of(2.5e-3); 2],
            },
        }
    }

    /// Propagates the tracks to their modules, and adds each one's local position there to its
    /// measurement, which is until then only an offset.
    pub fn at_module(mut self, arena: ConstArena<'_>) -> Self {
        self.propagate(&HelixStepper::new(S::of(BZ)), arena);
        let local = self.module.point_to_local(self.state.position);
        self.measurement.local =
            [self.measurement.local[0] + local.x, self.measurement.local[1] + local.y];
        self
    }

    #[inline(always)]
    pub fn propagate(&mut self, stepper: &impl Stepper<S>, arena: ConstArena<'_>) -> S::Mask {
        propagate_to_plane(stepper, arena, &mut self.state, &mut self.covariance, &self.module)
    }

    /// Applies the Kalman update, and returns the χ² increment.
    #[inline(always)]
    pub fn update(&mut self) -> S {
        let crossing = Crossing::new(0, self.module, &self.state);
        let field = Vector3::new(S::ZERO, S::ZERO, S::of(BZ));
        Prediction::new(&self.state, &self.covariance, &crossing)
            .update(&mut self.state, &mut self.covariance, &crossing, field, &self.measurement)
            .chi2
    }
}
