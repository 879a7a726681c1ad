//! Tracks on their way to a module, for the tests and the benchmarks of the back ends.

use std::array::from_fn;

use algebra::{Scalar, Symmetric5, Transform3, Vector3};
use detray::stepper::{HelixStepper, Stepper, propagate_to_plane};
use detray::units::TESLA;
use detray::{Crossing, FreeState};
use fastrand::Rng;
use traccc_core::kalman::{LocalMeasurement, Prediction};
use vecmem::ConstArena;

pub const BZ: f64 = 2.0 * TESLA;

#[derive(Clone, Copy, Debug)]
pub struct Track<S: Scalar> {
    pub state: FreeState<S>,
    pub covariance: Symmetric5<S>,
    pub module: Transform3<S>,
    pub point: LocalMeasurement<S>,
}

impl<S: Scalar> Track<S> {
    /// The tracks numbered from `first` on, one in each lane. Each has 0.4 to 4 GeV across the beam,
    /// and a tilted module 30 to 300 mm ahead.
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
            point: LocalMeasurement {
                local: from_fn(|_| between(-0.2, 0.2)),
                variance: [S::of(2.5e-3); 2],
            },
        }
    }

    /// These tracks on their modules, with the point as an offset from where each arrived.
    pub fn landed(mut self, arena: ConstArena<'_>) -> Self {
        self.propagate(&HelixStepper::new(S::of(BZ)), arena);
        let local = self.module.point_to_local(self.state.position);
        self.point.local = [self.point.local[0] + local.x, self.point.local[1] + local.y];
        self
    }

    #[inline(always)]
    pub fn propagate(&mut self, stepper: &impl Stepper<S>, arena: ConstArena<'_>) -> S::Mask {
        propagate_to_plane(stepper, arena, &mut self.state, &mut self.covariance, &self.module)
    }

    /// Returns the χ².
    #[inline(always)]
    pub fn update(&mut self) -> S {
        let crossing = Crossing::new(0, self.module, &self.state);
        let field = Vector3::new(S::ZERO, S::ZERO, S::of(BZ));
        Prediction::new(&self.state, &self.covariance, &crossing)
            .update(&mut self.state, &mut self.covariance, &crossing, field, &self.point)
            .chi2
    }
}
