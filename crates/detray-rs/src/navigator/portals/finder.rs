//! Intersection of one segment of a track with the portals and surfaces of one volume.
//!
//! A segment is a part of the track that is short enough to be approximated by a parabola. A face
//! is a plane or cylinder that bounds a volume, and holds one or more portals. Path lengths are
//! measured from the start of the segment, unless stated otherwise.

use algebra::Real;

use super::grid::Grid;
use super::volume::{Face, FacePortal, Volume};
use crate::geometry::{Detector, Metadata, NONE};
use crate::navigator::{BOUNDS_MARGIN, PortalNavigator, Target, Tolerance, is_ahead};
use crate::trajectory::{Parabola, UnboundedSurface};

/// A segment is searched this far beyond each end, in mm, so that the parabola's error loses no
/// intersection between two segments.
pub(super) const OVERLAP: f64 = 1.0;
/// The minimum path length after which a track can cross its current surface again, in mm.
const MIN_RETURN_PATH: f64 = 2.0;

/// The state of the search for the next surface along one segment of a track.
pub(super) struct CandidateFinder<'a, M: Metadata<Scalar: Real>> {
    detector: Detector<'a, M>,
    parabola: Parabola<M::Scalar>,
    /// The path length from the track's position to the start of the segment, in mm.
    start: M::Scalar,
    /// The index of the surface that the track is on, or `NONE`.
    current_surface: u32,
    /// The nearest surface found so far, with its path length from the track's position.
    pub next: Target<M::Scalar>,
}

impl<'a, S: Real, M: Metadata<Scalar = S, Navigator = PortalNavigator>> CandidateFinder<'a, M> {
    #[inline(always)]
    pub fn new(
        detector: Detector<'a, M>,
        parabola: Parabola<S>,
        start: S,
        current_surface: u32,
    ) -> Self {
        Self { detector, parabola, start, current_surface, next: Target::nowhere() }
    }

    #[inline(always)]
    fn face(&self, index: u32) -> Face<S> {
        self.detector.view.volumes.faces.get(self.detector.arena, index)
    }

    /// Returns the path length to the face through which the track leaves `volume`, and that face's
    /// index. Returns `reach` and `NONE` if the track does not leave within `reach` mm.
    ///
    /// A track that is already beyond a face, and moving away from it, gets a negative path length.
    /// So a track that a Kalman update has moved into the next volume needs no special treatment.
    #[inline(always)]
    pub fn exit(&self, volume: &Volume<S>, reach: S) -> (S, u32) {
        let (mut exit, mut nearest) = (reach, NONE);
        for index in volume.faces[0]..volume.faces[1] {
            let face = self.face(index);
            let equation = self.parabola.surface_equation(&face.surface());
            let mut path = equation.root_with_slope(face.outward);
            let is_past =
                equation.0[0] * face.outward >= S::ZERO && equation.0[1] * face.outward > S::ZERO;
            if is_past && path > S::ZERO {
                path = S::ZERO;
            }
            if path < exit && (is_past || path > S::ZERO) {
                let is_near = path > -S::of(OVERLAP);
                if is_near {
                    path = self.parabola.refined(&face.surface(), path);
                }
                if volume.is_simple == 1 || (is_near && self.hits_portal(&face, path)) {
                    (exit, nearest) = (path, index);
                }
            }
        }
        (exit, nearest)
    }

    /// Returns the index of the first portal of `face` whose bounds, widened by `tolerance` mm,
    /// contain the point at `path`, or `NONE`.
    #[inline(always)]
    fn portal_within(&self, face: &Face<S>, path: S, tolerance: S) -> u32 {
        let (Detector { view, arena }, point) = (self.detector, self.parabola.point(path));
        for index in face.portals[0]..face.portals[1] {
            let surface = view.volumes.portals.get(arena, index).surface;
            let local = self.detector.transform(surface).point_to_local(point);
            if self.detector.contains(surface, local, [tolerance; 2]) {
                return index;
            }
        }
        NONE
    }

    /// Returns whether the point at `path` is on one of the portals of `face`.
    #[inline(always)]
    fn hits_portal(&self, face: &Face<S>, path: S) -> bool {
        self.portal_within(face, path, S::of(BOUNDS_MARGIN)) != NONE
    }

    /// Returns the portal of `face` that is nearest to the point at `path`.
    #[inline(always)]
    pub fn nearest_portal(&self, face: u32, path: S) -> FacePortal {
        let (face, mut tolerance) = (self.face(face), S::ZERO);
        let mut index = if face.portals[1] - face.portals[0] == 1 { face.portals[0] } else { NONE };
        // Widen the bounds until a portal contains the point: by 0, by 1 µm, and then by about
        // eight times more in each round. Beyond 100 m, give up and take the face's last portal.
        while index == NONE && tolerance < S::of(1e5) {
            index = self.portal_within(&face, path, tolerance);
            tolerance = tolerance.mul_add(S::of(8.0), S::of(1e-3));
        }
        self.detector.view.volumes.portals.get(self.detector.arena, index.min(face.portals[1] - 1))
    }

    /// Returns whether the segment, which must be straight, starts inside `volume`.
    #[inline(always)]
    pub fn starts_in(&self, volume: &Volume<S>) -> bool {
        // A simple volume, such as a box or a tube, contains a point that is on the inner side of
        // every face. Any other volume contains a point if a ray from the point is heading out of
        // the volume at the first portal that it crosses.
        let (mut is_inside, mut nearest) = (volume.is_simple == 1, S::INFINITY);
        for index in volume.faces[0]..volume.faces[1] {
            let face = self.face(index);
            let equation = self.parabola.surface_equation(&face.surface());
            if volume.is_simple == 1 {
                is_inside &= equation.0[0] * face.outward <= S::ZERO;
                continue;
            }
            for side in 0..2 {
                let slope_sign = if side == 0 { S::ONE } else { -S::ONE };
                let path = equation.root_with_slope(slope_sign);
                if path >= S::ZERO && path < nearest && self.hits_portal(&face, path) {
                    (is_inside, nearest) = (slope_sign == face.outward, path);
                }
            }
        }
        is_inside
    }

    /// Updates `self.next` with the nearest passive surface of `volume` that the segment crosses
    /// before the path length `end`. If `modules` holds a tolerance, the volume's modules are
    /// considered too, with their bounds widened by that tolerance.
    #[inline(always)]
    pub fn find_surfaces(&mut self, volume: &Volume<S>, end: S, modules: Option<Tolerance<S>>) {
        let Detector { view, arena } = self.detector;
        let paths = [(-self.start).greater(-S::of(OVERLAP) - volume.envelope), end];
        for surface in volume.passives[0]..volume.passives[1] {
            self.try_surface(surface, paths, S::ZERO);
        }
        let Some(tolerance) = modules.filter(|_| volume.grid != NONE) else { return };
        let tolerance = tolerance.after(self.start + end) + S::of(BOUNDS_MARGIN);
        let grid = view.volumes.grids.get(arena, volume.grid);
        let sagitta = self.parabola.quadratic.norm() * ((paths[1] - paths[0]) * S::HALF).squared();
        let (from, to) = (self.parabola.point(paths[0]), self.parabola.point(paths[1]));
        let Some(ranges) = grid.around(from, to, tolerance.mul_add(S::TWO, sagitta)) else {
            return;
        };

        let spans = grid.spans(&ranges);
        // One loop runs over the entries of all bins. With nested loops, GPU threads that run in
        // lockstep would wait for each other at the end of every bin.
        let (mut bin, mut entries, mut duplicate_flags) =
            ([spans[0][0], spans[1][0], spans[2][0]], 0..0, 0);
        loop {
            if let Some(entry) = entries.next() {
                let entry = view.volumes.bins.items.get(arena, entry);
                if entry & duplicate_flags == 0 {
                    self.try_surface(entry & Grid::<S>::MODULE, paths, tolerance);
                }
            } else if bin[0] < spans[0][1] {
                (entries, duplicate_flags) = (view.volumes.bins.row(arena, grid.bin(bin)), 0);
                let mut carry = 1;
                // Advance `bin` like an odometer, last axis first. The loop is over a range,
                // because one over an array of the axes would move `bin` from a GPU's registers to
                // its slower local memory.
                for axis in (0..3).rev() {
                    if bin[axis] > spans[axis][0] {
                        duplicate_flags |= Grid::<S>::in_previous_bin(axis);
                    }
                    bin[axis] += carry;
                    carry = u32::from(axis > 0 && bin[axis] >= spans[axis][1]);
                    if carry == 1 {
                        bin[axis] = spans[axis][0];
                    }
                }
            } else {
                return;
            }
        }
    }

    /// Makes the surface `index` the next target if the segment crosses it within its bounds,
    /// between the path lengths `from` and `to`, and before the present target.
    #[inline(always)]
    fn try_surface(&mut self, index: u32, [from, to]: [S; 2], tolerance: S) {
        let surface = self.detector.unbounded(index);
        let UnboundedSurface { frame, placement, .. } = surface;
        let (mut estimate, mut next_estimate) =
            self.parabola.surface_equation(&surface).crossings(frame);
        if estimate < from - S::of(OVERLAP) {
            (estimate, next_estimate) = (next_estimate, S::INFINITY);
        }
        while estimate <= to && estimate >= from - S::of(OVERLAP) {
            let path = self.parabola.refined(&surface, estimate);
            let target = Target { path: self.start + path, surface: index };
            let is_new = if index == self.current_surface {
                target.path > S::of(MIN_RETURN_PATH)
            } else {
                is_ahead(target.path, index, self.current_surface)
            };
            if is_new && target.is_before(&self.next) {
                let local = placement.point_to_local(self.parabola.point(path));
                let direction = placement.vector_to_local(self.parabola.direction);
                if self.detector.contains(index, local, frame.local_tolerance(tolerance, direction))
                {
                    self.next = target;
                }
            }
            (estimate, next_estimate) = (next_estimate, S::INFINITY);
        }
    }
}
