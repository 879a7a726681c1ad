//! The path of a fitted track from hit to hit, in arcs and without material. It is accurate enough for times of
//! flight and angles of incidence, and far cheaper than a propagation.

use algebra::{Real, Transform3, Vector3};
use detray::geometry::SurfacesView;
use detray::stepper::Stepper;
use detray::{FreeState, Trajectory};
use traccc_model::propagation::AnyStepper;
use traccc_model::records::{Hit, Track};

use super::Tracks;
use crate::batch::Batch;
use crate::clustering::Measurements;
use crate::kernel::Memory;
use crate::scan::partition_point;

/// The steps of Newton's method that find the path to a hit.
const NEWTON_STEPS: u32 = 3;

/// Returns the state of a fitted `track` at its perigee.
#[inline(always)]
pub(crate) fn perigee_state<S: Real>(track: &Track<S>) -> FreeState<S> {
    let [d0, z0, phi, theta, qop] = track.parameters;
    let ((sin_phi, cos_phi), (sin, cos)) = (phi.sin_cos(), theta.sin_cos());
    FreeState {
        position: Vector3::new(-d0 * sin_phi, d0 * cos_phi, z0),
        direction: Vector3::new(sin * cos_phi, sin * sin_phi, cos),
        qop,
    }
}

/// The surface that the parameters of tracks are given on.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct ReferenceSurface<S: Real> {
    /// 1 if it is `plane`, and 0 if it is the perigee.
    pub is_plane: u32,
    pub plane: Transform3<S>,
}

impl<S: Real> ReferenceSurface<S> {
    /// Returns the state of a fitted `track` on the surface.
    #[inline(always)]
    pub fn state_of(&self, track: &Track<S>) -> FreeState<S> {
        let mut state = perigee_state(track);
        if self.is_plane == 1 {
            state.position = self.plane.point_to_global([track.parameters[0], track.parameters[1]]);
        }
        state
    }
}

/// The passage of a track through the module of one of its hits.
pub(crate) struct Passage<S: Real> {
    /// The index of the measurement in the batch.
    pub measurement: u32,
    pub module: u32,
    /// The path length from the reference surface, in mm.
    pub path: S,
    /// The cosine of the angle between the track and the module's normal.
    pub cosine: S,
}

/// The fitted tracks of a batch, with what is needed to follow their paths.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Paths<S: Real> {
    /// The stepper, which only looks up the field here.
    pub stepper: AnyStepper<S>,
    pub reference: ReferenceSurface<S>,
    pub surfaces: SurfacesView<S>,
    pub batch: Batch,
    pub measurements: Measurements<S>,
    pub tracks: Tracks<S>,
}

impl<S: Real> Paths<S> {
    /// Calls `visit` for the hits of the track with this `index` whose module `is_wanted`, from the inside out.
    /// A track that is not fitted has none.
    #[inline(always)]
    pub fn follow(
        &self,
        memory: Memory<'_>,
        index: u32,
        is_wanted: impl Fn(u32) -> bool,
        mut visit: impl FnMut(Passage<S>),
    ) {
        let (constants, tracks, track) =
            (memory.constants, &self.tracks, self.tracks.get(memory, index));
        let event = partition_point(
            self.batch.events(memory),
            #[inline(always)]
            |event| tracks.of_event(memory, event).end <= index,
        );
        let first = self.measurements.of_event(memory, self.surfaces.modules(), event).start;
        let mut end = if track.is_fitted() { track.hits } else { 0 };
        while end > 0 && !is_wanted(tracks.hit(memory, event, &track, end - 1).module) {
            end -= 1;
        }
        let (mut state, mut path) = (self.reference.state_of(&track), S::ZERO);
        for place in 0..end {
            let Hit { module, local, measurement, .. } = tracks.hit(memory, event, &track, place);
            let (frame, placement) = (
                self.surfaces.frame(constants, module),
                self.surfaces.transform(constants, module),
            );
            let point = self.surfaces.position(constants, module, local, state.direction);
            let field = self.stepper.field(constants, (state.position + point) * S::HALF);
            let helix = Trajectory::helix(&state, field);
            // A strip's position along itself is not known, so the track goes to its plane. It goes to the closest
            // approach of any other hit, which is safe at grazing incidence too.
            let to_plane =
                frame.is_flat() && self.measurements.get(memory, first + measurement).is_strip();
            let (mut step, mut end) = (S::ZERO, helix);
            for _ in 0..NEWTON_STEPS {
                let normal = if to_plane { placement.w } else { end.direction };
                step += (point - end.position).dot(normal) / end.direction.dot(normal);
                end = helix.at(step);
            }
            if !step.is_finite() {
                return;
            }
            (state.position, state.direction, path) = (end.position, end.direction, path + step);
            if is_wanted(module) {
                let normal = self
                    .surfaces
                    .local_and_tangent_plane(constants, module, &placement, point, state.direction)
                    .1
                    .w;
                visit(Passage {
                    measurement: first + measurement,
                    module,
                    path,
                    cosine: normal.dot(state.direction),
                });
            }
        }
    }
}
