//! Turns the hits of the last stations into anchors, and rejects most wrong ones before any filter runs.

use core::ops::Range;

use algebra::{Real, Transform3, Vector3};
use detray::FreeState;
use traccc_model::records::NONE;

use super::Plane;
use super::extend::{Aperture, Extender};
use super::filter::ray;
use super::hits::SortedHit;
use super::trajectories::{Polynomial, Trajectories, Weights};
use crate::candidates::TrackEstimate;
use crate::kernel::Memory;
use crate::scan::partition_point;

/// The number of Newton's steps that find the q/p of an anchor.
const NEWTON_STEPS: u32 = 3;
/// The number of standard deviations within which a hit confirms an anchor.
const CONFIRMATION_SIGMAS: f64 = 4.0;
/// The factor by which a track may seem to miss the stations where the magnet does not bend, and still be followed.
/// A dipole's fringe field focuses it.
const FOCUSING_MARGIN: f64 = 1.2;

/// A straight track that is being extended.
pub(super) struct Track<'a, S: Real> {
    pub memory: Memory<'a>,
    pub event: u32,
    /// Its state at its last front hit.
    pub front: TrackEstimate<S>,
    pub trajectories: Trajectories<'a, S>,
}

/// A hit of one of the last stations, with the q/p that takes the track there.
pub(super) struct Anchor<S: Real> {
    pub plane: u32,
    pub measurement: u32,
    pub qop: S,
    pub weights: Weights<S>,
}

/// What finds the q/p of one track for each hit of one plane.
pub(super) struct Solver<S: Real> {
    plane: u32,
    /// The coordinate that the plane's hits are sorted by, as a function of q/p.
    key: Polynomial<S>,
}

impl<S: Real> Aperture<S> {
    /// Returns whether a track in this `state` can reach the stations. `frame` is the beam's.
    #[inline(always)]
    pub(super) fn admits(&self, frame: &Transform3<S>, state: &FreeState<S>) -> bool {
        let Self { unbent, bounds } = *self;
        let (point, direction) =
            (frame.point_to_local(state.position), frame.vector_to_local(state.direction));
        let arrival =
            direction.mul_add((bounds.centre.z - bounds.half.z - point.z) / direction.z, point);
        let reach = unbent.x.abs().mul_add(bounds.half.x, unbent.y.abs() * bounds.half.y);
        direction.z > S::ZERO
            && (arrival - bounds.centre).dot(unbent).abs() < S::of(FOCUSING_MARGIN) * reach
    }
}

impl<S: Real> Extender<S> {
    /// Returns the coordinate `axis` at which `line` meets `plane`.
    #[inline(always)]
    fn coordinate(
        &self,
        memory: Memory<'_>,
        plane: &Plane<S>,
        line: [Vector3<S>; 2],
        axis: u32,
    ) -> S {
        let surfaces = self.search.planes.detector.surfaces();
        let [u, v] = surfaces
            .local_and_tangent_plane(
                memory.constants,
                plane.module,
                &plane.placement,
                plane.intersection(line),
                line[1],
            )
            .0;
        if axis == 0 { u } else { v }
    }

    /// Returns the solver for the hits at these `places` of `plane`, which has this `index`; or `None` if the track
    /// cannot have one of them.
    #[inline(always)]
    pub(super) fn solver(
        &self,
        track: &Track<'_, S>,
        index: u32,
        plane: &Plane<S>,
        places: &Range<u32>,
    ) -> Option<Solver<S>> {
        if places.is_empty() {
            return None;
        }
        let (memory, constants) = (track.memory, track.memory.constants);
        let (axis, z) = (
            self.search.sorted.get(memory.work, places.start).axis,
            self.stations.positions.get(constants, plane.station),
        );
        let key = track.trajectories.polynomial(
            plane.station,
            #[inline(always)]
            |line| self.coordinate(memory, plane, ray(z, line), axis),
        );
        Some(Solver { plane: index, key })
    }

    /// Returns the hit at `place` in the sorted list of `plane` as an anchor; or `None` if no q/p takes the track
    /// there, or if the planes that could confirm it do not.
    #[inline(always)]
    pub(super) fn anchor(
        &self,
        track: &Track<'_, S>,
        plane: &Plane<S>,
        solver: &Solver<S>,
        place: u32,
    ) -> Option<Anchor<S>> {
        let (memory, search, round) = (track.memory, &self.search, self.round);
        let SortedHit { key, measurement, max_variance, .. } =
            search.sorted.get(memory.work, place);
        let mut fraction = S::ZERO;
        for _ in 0..NEWTON_STEPS {
            let (value, slope) = solver.key.at(fraction);
            fraction += (key - value) / slope;
        }
        // A strip along the bending gives no q/p.
        if !fraction.is_finite()
            || fraction.abs() > S::ONE
            || search.is_taken(memory, measurement, round)
        {
            return None;
        }
        let qop = fraction * self.stations.max_qop;
        let (weights, z) = (
            self.stations.weights(qop),
            self.stations.positions.get(memory.constants, plane.station),
        );
        let variance = self.spread(track, qop, z);
        let line = ray(z, track.trajectories.at(plane.station, &weights).0);
        if !search.planes.boxes.get(memory.constants, solver.plane).is_near(line, [variance; 2]) {
            return None;
        }
        // The anchor pins the track, so its error elsewhere grows with the distance, as a turn about the magnet.
        let angle = variance / (z - self.magnet_centre).squared();
        let mut misses = 0;
        for first in plane.confirming {
            if first != NONE && !self.confirms(track, first, &weights, (z, angle, max_variance)) {
                misses += 1;
                if misses > round {
                    return None;
                }
            }
        }
        Some(Anchor { plane: solver.plane, measurement, qop, weights })
    }

    /// Returns whether the station that begins with the plane `first` has a hit on the trajectory of `weights`, or
    /// could have none. That trajectory is known to the variance `pinned` at `z`, and to the variance `angle` of its
    /// slope.
    #[inline(always)]
    fn confirms(
        &self,
        track: &Track<'_, S>,
        first: u32,
        weights: &Weights<S>,
        (z, angle, pinned): (S, S, S),
    ) -> bool {
        let (memory, constants, search) = (track.memory, track.memory.constants, &self.search);
        let station = search.planes.planes.get(constants, first).station;
        let station_z = self.stations.positions.get(constants, station);
        let line = ray(station_z, track.trajectories.at(station, weights).0);
        let (variance, mut is_crossed) = (angle.mul_add((z - station_z).squared(), pinned), false);
        for index in first..search.planes.planes.len() {
            let plane = search.planes.planes.get(constants, index);
            if plane.station != station {
                break;
            } else if plane.is_working == 0
                || !search.planes.boxes.get(constants, index).is_near(line, [S::ZERO; 2])
            {
                continue;
            }
            let Some(places) = search.places(memory, track.event, &plane) else { continue };
            is_crossed = true;
            if places.is_empty() {
                continue;
            }
            let SortedHit { axis, max_variance, .. } = search.sorted.get(memory.work, places.start);
            let key = self.coordinate(memory, &plane, line, axis);
            let reach = S::of(CONFIRMATION_SIGMAS) * (variance + max_variance).sqrt();
            let key_at = |i| search.sorted.get(memory.work, places.start + i).key;
            let nearest = partition_point(
                places.end - places.start,
                #[inline(always)]
                |i| key_at(i) < key - reach,
            );
            if nearest < places.end - places.start && key_at(nearest) < key + reach {
                return true;
            }
        }
        !is_crossed
    }
}
