//! Smoothed states on the modules, for those who ask.

use algebra::{Matrix, Real, Symmetric5};
use detray::geometry::SurfacesView;
use detray::stepper::Stepper;
use detray::{Curvilinear, FreeState};
use traccc_model::records::State;
use traccc_model::records::{Candidate, Hit, LocalMeasurement};
use vecmem::View;

use super::Tracks;
use super::smoother::{Adjoint, Agreement};
use crate::ambiguity::ResolvedTrack;
use crate::kernel::{ItemKernel, Memory};

/// Along the z axis φ has no meaning. This keeps its variance finite.
const MIN_SIN_THETA: f64 = 1e-6;

/// The two halves of a smoothed state: the filter's, and the smoother's.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Halves<S: Real> {
    pub(super) filtered: FreeState<S>,
    pub(super) covariance: Symmetric5<S>,
    /// Of the measurement, as the fit took it.
    pub(super) variance: [S; 2],
    /// From the module's coordinates to those of `covariance`.
    pub(super) embedding: Matrix<S, 2, 2>,
    pub(super) adjoint: Adjoint<S>,
    pub(super) agreement: Agreement<S>,
}

algebra::pod!(Halves<S: Real> { filtered, covariance, variance, embedding, adjoint, agreement });

/// Joins the halves of each hit's state, in its module's coordinates.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MakeStates<S: Real, P> {
    pub(crate) stepper: P,
    pub(crate) surfaces: SurfacesView<S>,
    pub(crate) resolved_tracks: View<ResolvedTrack>,
    pub(crate) candidates: View<Candidate>,
    pub(crate) tracks: Tracks<S>,
    pub(crate) halves: View<Halves<S>>,
    pub(crate) states: View<State<S>>,
}

impl<S: Real, P: Stepper<S> + Sync> ItemKernel for MakeStates<S, P> {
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

impl<S: Real, P: Stepper<S>> MakeStates<S, P> {
    #[inline(always)]
    fn state(&self, memory: Memory<'_>, hit: u32) -> State<S> {
        let Halves { filtered, covariance, variance, embedding, adjoint, agreement } =
            self.halves.get(memory.work, hit);
        let Hit { module, local: measured, .. } = self.tracks.hits.get(memory.work, hit);
        let (local, plane) = self.surfaces.frame(memory.constants, module).local_and_tangent_plane(
            &self.surfaces.transform(memory.constants, module),
            filtered.position,
            filtered.direction,
        );
        // At φ = ±π, the state is given on the same side as its hit.
        let periods = Some(self.surfaces.periods(memory.constants, module));
        let local = LocalMeasurement { local, variance }.wrapped_towards(measured, periods).local;
        let (projection, mut to_module) = (embedding.inverse(), Matrix::<S, 5, 5>::IDENTITY);
        for i in 0..2 {
            [to_module[i][0], to_module[i][1]] = projection[i];
        }
        let dense = covariance.corner::<5, 5>() * to_module.transposed();
        let smoothed = covariance - adjoint.covariance.similarity(&dense);
        let (field, rate) = (
            self.stepper.field(memory.constants, filtered.position),
            plane.w.dot(filtered.direction),
        );

        // A displacement moves the crossing along the track, which turns on the way.
        let (frame, bending) =
            (Curvilinear::new(filtered.direction), filtered.curvature_vector(field));
        let mut jacobian = Matrix::<S, 5, 5>::IDENTITY;
        let (axes, sin_theta) = ([frame.u, frame.v], frame.sin_theta.greater(S::of(MIN_SIN_THETA)));
        for k in 0..2 {
            let lead = -plane.w.dot(axes[k]) / rate;
            (jacobian[0][k], jacobian[1][k]) = (projection[0][k], projection[1][k]);
            jacobian[2][k] = lead * bending.dot(frame.u) / sin_theta;
            jacobian[3][k] = lead * bending.dot(frame.v);
        }
        jacobian[2][2] = S::ONE / sin_theta;
        let before: Symmetric5<S> = covariance.similarity(&jacobian);
        let mut covariance: Symmetric5<S> = smoothed.similarity(&jacobian);
        // Where the filter had seen few hits, the subtraction above keeps few digits.
        for i in 0..5 {
            covariance[(i, i)] = (before[(i, i)].abs() * S::EPSILON).greater(covariance[(i, i)]);
        }

        let (mut variance, weight) = (variance, agreement.weight.diagonal());
        for axis in 0..2 {
            if !(LocalMeasurement { local, variance }).is_measured(axis) {
                variance[axis] = S::ZERO;
            }
        }
        let change = jacobian * (dense * adjoint.vector);
        // Near the z axis the change in φ is not small, and θ could leave [0, π].
        let direction =
            frame.v.mul_add(change[3], frame.u.mul_add(change[2] * sin_theta, filtered.direction));
        State {
            parameters: [
                local[0] + change[0],
                local[1] + change[1],
                direction.phi(),
                direction.theta(),
                filtered.qop + change[4],
            ],
            covariance,
            residual: [variance[0] * agreement.pull[0], variance[1] * agreement.pull[1]],
            residual_variance: [
                variance[0].squared() * weight[0],
                variance[1].squared() * weight[1],
            ],
            chi2: agreement.chi2(),
        }
    }
}
