//! Looking along one piece of a track, in one volume.

use algebra::Real;

use super::grid::Grid;
use super::volume::{Face, Volume, Window};
use crate::geometry::{Detector, Metadata, NONE};
use crate::navigator::{MASK_SLACK, PortalNavigator, Target, Tolerance, is_ahead};
use crate::trajectory::{Parabola, Unbounded};

/// A piece is searched this far beyond each end, in mm, so that its error loses nothing between two.
pub(super) const OVERLAP: f64 = 1.0;
/// The least path on which a track comes back to the surface that it stands on, in mm.
const RETURN: f64 = 2.0;

pub(super) struct Look<'a, M: Metadata<Scalar: Real>> {
    detector: Detector<'a, M>,
    parabola: Parabola<M::Scalar>,
    /// The path from the track to the start of the piece.
    start: M::Scalar,
    standing_on: u32,
    /// The nearest surface so far, by its path from the track.
    pub next: Target<M::Scalar>,
}

impl<'a, S: Real, M: Metadata<Scalar = S, Navigator = PortalNavigator>> Look<'a, M> {
    #[inline(always)]
    pub fn new(
        detector: Detector<'a, M>,
        parabola: Parabola<S>,
        start: S,
        standing_on: u32,
    ) -> Self {
        Self { detector, parabola, start, standing_on, next: Target::nowhere() }
    }

    #[inline(always)]
    fn face(&self, index: u32) -> Face<S> {
        self.detector.view.volumes.faces.get(self.detector.arena, index)
    }

    /// The path to the face that the track leaves by, and its index; or `reach` and `NONE`.
    ///
    /// A track that is past a face already, and moving away from it, gets a negative path. So one
    /// that an update has pushed into the next volume needs no special care.
    #[inline(always)]
    pub fn exit(&self, volume: &Volume<S>, reach: S) -> (S, u32) {
        let (mut exit, mut nearest) = (reach, NONE);
        for index in volume.faces[0]..volume.faces[1] {
            let face = self.face(index);
            let height = self.parabola.height(&face.surface());
            let mut path = height.crossing(face.outward);
            let is_past =
                height.0[0] * face.outward >= S::ZERO && height.0[1] * face.outward > S::ZERO;
            if is_past && path > S::ZERO {
                path = S::ZERO;
            }
            if path < exit && (is_past || path > S::ZERO) {
                let is_near = path > -S::of(OVERLAP);
                if is_near {
                    path = self.parabola.refined(&face.surface(), path);
                }
                if volume.is_simple == 1 || (is_near && self.is_open(&face, path)) {
                    (exit, nearest) = (path, index);
                }
            }
        }
        (exit, nearest)
    }

    /// The first window of `face` that holds the point at `path`, or `NONE`.
    #[inline(always)]
    fn window_within(&self, face: &Face<S>, path: S, tolerance: S) -> u32 {
        let (Detector { view, arena }, point) = (self.detector, self.parabola.point(path));
        for index in face.windows[0]..face.windows[1] {
            let surface = view.volumes.windows.get(arena, index).surface;
            let local = self.detector.transform(surface).point_to_local(point);
            if self.detector.contains(surface, local, [tolerance; 2]) {
                return index;
            }
        }
        NONE
    }

    #[inline(always)]
    fn is_open(&self, face: &Face<S>, path: S) -> bool {
        self.window_within(face, path, S::of(MASK_SLACK)) != NONE
    }

    /// The window of a face that is nearest to the point at `path`.
    #[inline(always)]
    pub fn window(&self, face: u32, path: S) -> Window {
        let (face, mut tolerance) = (self.face(face), S::ZERO);
        let mut index = if face.windows[1] - face.windows[0] == 1 { face.windows[0] } else { NONE };
        while index == NONE && tolerance < S::of(1e5) {
            index = self.window_within(&face, path, tolerance);
            tolerance = tolerance.mul_add(S::of(8.0), S::of(1e-3));
        }
        self.detector.view.volumes.windows.get(self.detector.arena, index.min(face.windows[1] - 1))
    }

    /// Whether the piece, which must be straight, starts in `volume`.
    #[inline(always)]
    pub fn starts_in(&self, volume: &Volume<S>) -> bool {
        // Of a simple volume no face is passed. Of any other, the next one met leads out.
        let (mut is_inside, mut nearest) = (volume.is_simple == 1, S::INFINITY);
        for index in volume.faces[0]..volume.faces[1] {
            let face = self.face(index);
            let height = self.parabola.height(&face.surface());
            if volume.is_simple == 1 {
                is_inside &= height.0[0] * face.outward <= S::ZERO;
                continue;
            }
            for side in 0..2 {
                let sense = if side == 0 { S::ONE } else { -S::ONE };
                let path = height.crossing(sense);
                if path >= S::ZERO && path < nearest && self.is_open(&face, path) {
                    (is_inside, nearest) = (sense == face.outward, path);
                }
            }
        }
        is_inside
    }

    /// Tries the passive surfaces up to the path `end`, and the modules if there is a tolerance.
    #[inline(always)]
    pub fn surfaces(&mut self, volume: &Volume<S>, end: S, modules: Option<Tolerance<S>>) {
        let Detector { view, arena } = self.detector;
        let paths = [(-self.start).greater(-S::of(OVERLAP) - volume.play), end];
        for surface in volume.passives[0]..volume.passives[1] {
            self.try_surface(surface, paths, S::ZERO);
        }
        let Some(tolerance) = modules.filter(|_| volume.grid != NONE) else { return };
        let tolerance = tolerance.after(self.start + end) + S::of(MASK_SLACK);
        let grid = view.volumes.grids.get(arena, volume.grid);
        let sagitta = self.parabola.bend.norm() * ((paths[1] - paths[0]) * S::HALF).squared();
        let (from, to) = (self.parabola.point(paths[0]), self.parabola.point(paths[1]));
        let Some(ranges) = grid.around(from, to, tolerance.mul_add(S::TWO, sagitta)) else {
            return;
        };

        let spans = grid.spans(&ranges);
        // One loop over all bins' entries: on a GPU, nested loops would idle in turn.
        let (mut bin, mut entries, mut seen) = ([spans[0][0], spans[1][0], spans[2][0]], 0..0, 0);
        loop {
            if let Some(entry) = entries.next() {
                let entry = view.volumes.bins.items.get(arena, entry);
                if entry & seen == 0 {
                    self.try_surface(entry & Grid::<S>::MODULE, paths, tolerance);
                }
            } else if bin[0] < spans[0][1] {
                (entries, seen) = (view.volumes.bins.row(arena, grid.bin(bin)), 0);
                let mut carry = 1;
                // A loop over an array of the axes would keep `bin` in a GPU's local memory.
                for axis in (0..3).rev() {
                    if bin[axis] > spans[axis][0] {
                        seen |= Grid::<S>::in_previous_bin(axis);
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

    #[inline(always)]
    fn try_surface(&mut self, index: u32, [from, to]: [S; 2], tolerance: S) {
        let surface = self.detector.unbounded(index);
        let Unbounded { frame, placement, .. } = surface;
        let (mut rough, mut later) = self.parabola.height(&surface).crossings(frame);
        if rough < from - S::of(OVERLAP) {
            (rough, later) = (later, S::INFINITY);
        }
        while rough <= to && rough >= from - S::of(OVERLAP) {
            let path = self.parabola.refined(&surface, rough);
            let target = Target { path: self.start + path, surface: index };
            let is_new = if index == self.standing_on {
                target.path > S::of(RETURN)
            } else {
                is_ahead(target.path, index, self.standing_on)
            };
            if is_new && target.is_before(&self.next) {
                let local = placement.point_to_local(self.parabola.point(path));
                let direction = placement.vector_to_local(self.parabola.direction);
                if self.detector.contains(index, local, frame.spread(tolerance, direction)) {
                    self.next = target;
                }
            }
            (rough, later) = (later, S::INFINITY);
        }
    }
}
