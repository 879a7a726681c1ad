//! The kernel that computes the smoothed track state at each hit. It runs only if states are
//! requested.

use algebra::{Matrix, Real, Symmetric5, Vector3};
use detray::geometry::SurfacesView;
use detray::parameters::{ANGLE_U, LOC0, LOC1, PHI, QOP, SIZE, THETA};
use detray::stepper::Stepper;
use detray::{Curvilinear, FreeState};
use traccc_model::propagation::AnyStepper;
use traccc_model::records::State;
use traccc_model::records::{Candidate, Hit, LocalMeasurement};
use vecmem::View;

use super::Tracks;
use super::smoother::{Adjoint, SmoothedResidual};
use crate::ambiguity::ResolvedTrack;
use crate::kernel::{ItemKernel, Memory};

/// The lower limit on sin θ. It is a numerical safeguard that keeps the variance of φ finite for a
/// track along the z axis.
const MIN_SIN_THETA: f64 = 1e-6;

/// What the filter and the smoother leave at one hit for computing its smoothed state.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct SmootherInput<S: Real> {
    pub(super) filtered: FreeState<S>,
    /// The filtered covariance, in the curvilinear frame.
    pub(super) covariance: Symmetric5<S>,
    /// The variances of the measurement as the fit used them, in mm².
    pub(super) variance: [S; 2],
    /// The Jacobian from the module's local coordinates to the curvilinear offsets of `covariance`.
    pub(super) local_to_curvilinear: Matrix<S, 2, 2>,
    pub(super) adjoint: Adjoint<S>,
    pub(super) smoothed_residual: SmoothedResidual<S>,
}

algebra::pod!(SmootherInput<S: Real> {
    filtered, covariance, variance, local_to_curvilinear, adjoint, smoothed_residual
});

impl<S: Real> SmootherInput<S> {
    /// Returns the covariance of the filtered curvilinear parameters with those that the adjoint refers to, whose
    /// position is in the module's coordinates.
    #[inline(always)]
    pub(super) fn cross_covariance(&self) -> Matrix<S, SIZE, SIZE> {
        let (projection, mut to_module) =
            (self.local_to_curvilinear.inverse(), Matrix::<S, SIZE, SIZE>::IDENTITY);
        for i in 0..2 {
            [to_module[i][LOC0], to_module[i][LOC1]] = projection[i];
        }
        self.covariance.corner::<SIZE, SIZE>() * to_module.transposed()
    }
}

/// Returns the Jacobian from the curvilinear parameters of `state` to those bound to a surface with this `normal`.
/// `projection` is its block for the position. An offset also moves the intersection with the surface along the
/// track, over which the `field` bends it.
#[inline(always)]
pub(crate) fn bound_jacobian<S: Real>(
    state: &FreeState<S>,
    field: Vector3<S>,
    normal: Vector3<S>,
    projection: &Matrix<S, 2, 2>,
) -> Matrix<S, SIZE, SIZE> {
    let (frame, bending) = (Curvilinear::new(state.direction), state.curvature_vector(field));
    let mut jacobian = Matrix::<S, SIZE, SIZE>::IDENTITY;
    let (axes, sin_theta) = ([frame.u, frame.v], frame.sin_theta.greater(S::of(MIN_SIN_THETA)));
    for k in 0..2 {
        let path_shift = -normal.dot(axes[k]) / normal.dot(state.direction);
        (jacobian[LOC0][k], jacobian[LOC1][k]) = (projection[0][k], projection[1][k]);
        jacobian[PHI][k] = path_shift * bending.dot(frame.u) / sin_theta;
        jacobian[THETA][k] = path_shift * bending.dot(frame.v);
    }
    jacobian[PHI][ANGLE_U] = S::ONE / sin_theta;
    jacobian
}

/// Computes the smoothed state at each hit, as parameters bound to its module.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MakeStates<S: Real> {
    /// The stepper, which only looks up the field here.
    pub(crate) stepper: AnyStepper<S>,
    pub(crate) surfaces: SurfacesView<S>,
    pub(crate) resolved_tracks: View<ResolvedTrack>,
    pub(crate) candidates: View<Candidate>,
    pub(crate) tracks: Tracks<S>,
    pub(crate) smoother_inputs: View<SmootherInput<S>>,
    pub(crate) states: View<State<S>>,
}

impl<S: Real> ItemKernel for MakeStates<S> {
    type Item = u32;
    const NAME: &'static str = "make_states";
    const THREADS: u32 = 64;
    const GRAIN: u32 = 128;

    fn capacity(&self) -> u32 {
        self.resolved_tracks.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.tracks.track_offsets.total.get(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let track = self.tracks.tracks.get(memory.work, index);
        let ResolvedTrack { seed, first_hit: first, .. } =
            self.resolved_tracks.get(memory.work, index);
        for hit in first..first + self.candidates.get(memory.work, seed).hits {
            let fitted = track.has_states() && hit < first + track.hits;
            let state = if fitted { self.state(memory, hit) } else { bytemuck::Zeroable::zeroed() };
            self.states.set(memory.work, hit, state);
        }
    }
}

impl<S: Real> MakeStates<S> {
    /// Returns the smoothed state at the hit with this index in the batch.
    #[inline(always)]
    fn state(&self, memory: Memory<'_>, hit: u32) -> State<S> {
        let input @ SmootherInput {
            filtered,
            covariance,
            variance,
            local_to_curvilinear,
            adjoint,
            smoothed_residual,
        } = self.smoother_inputs.get(memory.work, hit);
        let Hit { module, local: measured, .. } = self.tracks.hits.get(memory.work, hit);
        let (local, plane) = self.surfaces.local_and_tangent_plane(
            memory.constants,
            module,
            &self.surfaces.transform(memory.constants, module),
            filtered.position,
            filtered.direction,
        );
        // At φ = ±π, the state is given on the same side as its hit.
        let periods = Some(self.surfaces.periods(memory.constants, module));
        let local = LocalMeasurement { local, variance }.wrapped_towards(measured, periods).local;
        let cross_covariance = input.cross_covariance();
        let smoothed = covariance - adjoint.covariance.similarity(&cross_covariance);
        let (field, frame) = (
            self.stepper.field(memory.constants, filtered.position),
            Curvilinear::new(filtered.direction),
        );
        let jacobian = bound_jacobian(&filtered, field, plane.w, &local_to_curvilinear.inverse());
        let sin_theta = frame.sin_theta.greater(S::of(MIN_SIN_THETA));
        let filtered_covariance: Symmetric5<S> = covariance.similarity(&jacobian);
        let mut covariance: Symmetric5<S> = smoothed.similarity(&jacobian);
        // Where the filter had seen few hits, C − C Λ C keeps few digits, so each variance is kept
        // above its rounding error.
        for i in 0..SIZE {
            covariance[(i, i)] =
                (filtered_covariance[(i, i)].abs() * S::EPSILON).greater(covariance[(i, i)]);
        }

        let SmoothedResidual { weighted_residual, weight } = smoothed_residual;
        let (mut variance, weight) = (variance, weight.diagonal());
        let (mut unbiased_residual, mut unbiased_variance) = smoothed_residual.unbiased();
        for axis in 0..2 {
            if !(LocalMeasurement { local, variance }).is_measured(axis) {
                (variance[axis], unbiased_residual[axis], unbiased_variance[axis]) =
                    (S::ZERO, S::ZERO, S::ZERO);
            }
        }
        let change = jacobian * (cross_covariance * adjoint.vector);
        // The angles are corrected through the direction vector. Near the z axis the change in φ is
        // not small, and adding to θ could take it out of [0, π].
        let direction = frame
            .v
            .mul_add(change[THETA], frame.u.mul_add(change[PHI] * sin_theta, filtered.direction));
        State {
            parameters: [
                local[0] + change[LOC0],
                local[1] + change[LOC1],
                direction.phi(),
                direction.theta(),
                filtered.qop + change[QOP],
            ],
            covariance,
            residual: [variance[0] * weighted_residual[0], variance[1] * weighted_residual[1]],
            residual_variance: [
                variance[0].squared() * weight[0],
                variance[1].squared() * weight[1],
            ],
            unbiased_residual,
            unbiased_variance,
            measurement_variance: variance,
            chi2: smoothed_residual.chi2(),
        }
    }
}
