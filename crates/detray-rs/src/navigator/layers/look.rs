//! Looking along a helix through one volume.

use algebra::{Real, Transform3, Vector3};

use super::{Grid, LayerNavigator, Queue, Volume};
use crate::Helix;
use crate::geometry::{Detector, Metadata};
use crate::navigator::{MASK_SLACK, OPEN_SPACE, SAME_PLACE, Tolerance, is_ahead, projected};

/// More than the error of a parabola can be along the track, in mm.
const NEAR: f64 = 2.0;

/// One look ahead.
pub(super) struct Look<'a, M: Metadata> {
    pub detector: Detector<'a, M>,
    pub helix: Helix<M::Scalar>,
    pub standing_on: u32,
    /// How far the helix is to be trusted.
    pub sight: M::Scalar,
    pub found: Queue<M::Scalar>,
}

impl<S: Real, M: Metadata<Scalar = S, Navigator = LayerNavigator<S>>> Look<'_, M> {
    /// The path to the portal that the track leaves by, and which of the four it is.
    ///
    /// A track that is past a portal already, and moving away from it, gets a negative path. So one
    /// that an update has pushed into the next volume needs no special care.
    #[inline(always)]
    pub fn exit(&self, volume: &Volume<S>, entry: S, outwardness: S) -> (S, u32) {
        let (position, direction) = (self.helix.position, self.helix.direction);
        let (mut exit, mut face) = (S::INFINITY, 0);
        if direction.z != S::ZERO {
            let (z, upper) =
                if direction.z > S::ZERO { (volume.z[1], 1) } else { (volume.z[0], 0) };
            (exit, face) = ((z - position.z) / direction.z, upper);
        }
        let outer = self.helix.to_cylinder(volume.r[1], S::ONE);
        if outer < exit && (outer > entry || outwardness > S::ZERO) {
            (exit, face) = (outer, 3);
        }
        // A track that rises all the way to the outer face cannot meet the inner one first.
        if volume.r[0] > S::ZERO && (outwardness < S::ZERO || face != 3) {
            let inner = self.helix.to_cylinder(volume.r[0], -S::ONE);
            if inner < exit && (inner > entry || outwardness < S::ZERO) {
                (exit, face) = (inner, 2);
            }
        }
        (exit, face)
    }

    /// The volume behind a portal at the coordinate `along` it.
    #[inline(always)]
    pub fn behind(&self, portal: u32, along: S) -> u32 {
        let Detector { view, arena } = self.detector;
        let portal = view.volumes.portals.get(arena, portal);
        let (mut index, last) = (portal.neighbours, portal.neighbours + portal.neighbour_count - 1);
        while index < last && along > view.volumes.neighbours.get(arena, index).end {
            index += 1;
        }
        view.volumes.neighbours.get(arena, index).volume
    }

    /// Finds the passive surfaces up to the path `end`. If the track `may_turn` round in r before
    /// that, it may cross a cylinder again.
    #[inline(always)]
    pub fn passives(&mut self, volume: &Volume<S>, end: S, may_turn: bool) {
        for surface in volume.passives[0]..volume.passives[1] {
            let (path, local);
            if let Some(radius) = self.detector.radius(surface) {
                let inside = if surface == self.standing_on {
                    self.helix.outwardness() <= S::ZERO
                } else {
                    self.helix.position.dot_xy(self.helix.position) < radius.squared()
                };
                path = self.helix.to_cylinder(radius, if inside { S::ONE } else { -S::ONE });
                local = Vector3::new(
                    radius,
                    S::ZERO,
                    path.mul_add(self.helix.direction.z, self.helix.position.z),
                );
                self.found.is_whole &= !(may_turn && path > S::ZERO && path <= end);
            } else {
                let plane = self.detector.transform(surface);
                path = (plane.translation.z - self.helix.position.z) / self.helix.direction.z;
                if surface == self.standing_on || !(path <= end && path > -S::of(SAME_PLACE)) {
                    continue;
                }
                local = self.helix.at(path).position;
            }
            // Out of sight, it cannot be told yet whether the track is within the edges.
            if path <= end
                && is_ahead(path, surface, self.standing_on)
                && (path > self.sight || self.detector.contains(surface, local, [S::ZERO; 2]))
            {
                self.found.insert(path, surface);
            }
        }
    }

    /// Finds the modules of a layer, up to the path `end`.
    #[inline(always)]
    pub fn modules(&mut self, grid: &Grid<S>, end: S, may_turn: bool, tolerance: &Tolerance<S>) {
        let (enter, leave) = self.passage(grid);
        let leave = leave.lesser(end);
        if enter > leave {
            return;
        } else if enter > self.sight {
            return self.found.insert(enter, OPEN_SPACE);
        }
        let middle = (enter + leave) * S::HALF;
        self.modules_around(
            grid,
            middle,
            leave - middle,
            tolerance.after(leave) + S::of(MASK_SLACK),
        );
        if leave > self.sight || (may_turn && grid.is_barrel == 1 && leave < end) {
            // The track is to look again when it is through: it may come back, or be off the helix.
            self.found.insert(leave + S::of(2.0 * MASK_SLACK), OPEN_SPACE);
        }
    }

    /// The paths between which the track is next within a layer's depth. They may be out of order.
    #[inline(always)]
    fn passage(&self, grid: &Grid<S>) -> (S, S) {
        let (helix, [low, high]) = (&self.helix, grid.depth);
        if grid.is_barrel == 0 {
            let inverse = S::ONE / helix.direction.z;
            let (a, b) = ((low - helix.position.z) * inverse, (high - helix.position.z) * inverse);
            return (S::ZERO.greater(a.lesser(b)), a.greater(b));
        }
        let r2 = helix.position.dot_xy(helix.position);
        let (below, above) = (r2 < low.squared(), r2 > high.squared());
        let rising = below || (!above && helix.outwardness() > S::ZERO);
        let (near, far, sign) = if rising { (low, high, S::ONE) } else { (high, low, -S::ONE) };
        let enter = if below || above { helix.to_cylinder(near, sign) } else { S::ZERO };
        if enter < -S::of(MASK_SLACK) {
            return (S::INFINITY, S::ZERO);
        }
        let mut leave = helix.to_cylinder(far, sign);
        if !leave.is_finite() {
            // The track turns round within the layer.
            leave = helix.to_cylinder(near, -sign);
            leave = if leave > enter { leave } else { S::INFINITY };
        }
        (enter, leave)
    }

    /// `path` to `plane`, taken anew from here if it is short. Its error could otherwise put a plane
    /// that the track is on ahead of it, and send the track round the modules of that plane for ever.
    #[inline(always)]
    fn made_exact(&self, path: S, plane: &Transform3<S>) -> S {
        if path.abs() > S::of(NEAR) {
            return path;
        }
        let height = (self.helix.position - plane.translation).dot(plane.w);
        if height.abs() < S::of(SAME_PLACE) {
            S::ZERO
        } else {
            -height / self.helix.direction.dot(plane.w)
        }
    }

    /// Tests the modules that the track passes within `half` of the path `middle`.
    #[inline(always)]
    fn modules_around(&mut self, grid: &Grid<S>, middle: S, half: S, tolerance: S) {
        let Detector { view, arena } = self.detector;
        let near = self.helix.at(middle);
        let (position, direction) = (near.position, near.direction);
        let r = position.perp();
        let inverse_r = S::ONE / r;
        let (radial, sideways) =
            (near.outwardness() * inverse_r, position.cross(direction).z * inverse_r);
        let (along, on_layer) = if grid.is_barrel == 0 {
            (r, Vector3::new(sideways, radial, direction.z))
        } else {
            (position.z, Vector3::new(sideways, direction.z, radial))
        };
        // The straight passage, what the track's and the layer's curvature add, and the tolerance.
        let bent =
            half.squared() * direction.dot_xy(direction).mul_add(inverse_r, near.turn_rate.abs());
        let margin = projected(tolerance, on_layer);
        let half_arc = on_layer.x.abs().mul_add(half, bent + margin[0]);
        let half_along = on_layer.y.abs().mul_add(half, bent + margin[1]);
        if along + half_along < grid.along.min || along - half_along > grid.along.max {
            return;
        }

        let (first_column, columns) = grid.columns_around(position.phi(), half_arc * inverse_r);
        let first_row = grid.row(along - half_along);
        for row in first_row..grid.row(along + half_along) + 1 {
            for column in first_column..first_column + columns {
                let seen = if row > first_row { Grid::<S>::IN_PREVIOUS_ROW } else { 0 }
                    | if column > first_column { Grid::<S>::IN_PREVIOUS_COLUMN } else { 0 };
                for entry in view.volumes.bins.row(arena, grid.bin(row, column)) {
                    let entry = view.volumes.bins.items.get(arena, entry);
                    let module = entry & Grid::<S>::MODULE;
                    if entry & seen != 0 || module == self.standing_on {
                        continue;
                    }
                    let plane = self.detector.transform(module);
                    let (beyond, local) = near.near_crossing(&plane);
                    let tolerance = projected(tolerance, plane.vector_to_local(direction));
                    if self.detector.contains(module, local, tolerance) {
                        let path = self.made_exact(middle + beyond, &plane);
                        if is_ahead(path, module, self.standing_on) {
                            self.found.insert(path, module);
                        }
                    }
                }
            }
        }
    }
}
