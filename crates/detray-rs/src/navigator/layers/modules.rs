//! Looking along a helix through one layer of modules.

use algebra::{Integer, Lanewise, Mask, Scalar, Transform3, Vector3};

use super::{Grid, LayerNavigator, Look};
use crate::geometry::{Detector, Metadata};
use crate::navigator::{MASK_SLACK, SAME_PLACE, Target, Tolerance, is_ahead, projected};

/// More than the error of a parabola can be along the track, in mm.
const NEAR: f64 = 2.0;

/// Goes through the modules of a rectangle of bins, each once.
struct Sweep<S: Scalar> {
    /// The first and the one after the last.
    rows: [S::Integer; 2],
    columns: [S::Integer; 2],
    /// The next bin.
    row: S::Integer,
    column: S::Integer,
    /// Those that are left of the bin at hand.
    entries: [S::Integer; 2],
    /// The marks of an entry there that has been met before.
    seen: S::Integer,
}

impl<S: Scalar, M: Metadata<Scalar = S, Navigator = LayerNavigator<S>>> Look<'_, M> {
    /// Finds the modules of a layer, up to the path `end`.
    #[inline(always)]
    pub fn modules(
        &mut self,
        mut lanes: S::Mask,
        grid: &Grid<S>,
        end: S,
        may_turn: S::Mask,
        tolerance: &Tolerance<S>,
    ) {
        let is_barrel = !grid.is_barrel.equals(0u32);
        let [enter, leave] = self.passage(lanes, is_barrel, grid.depth);
        let leave = leave.lesser(end);
        lanes &= !leave.is_below(enter);
        let (is_unseen, is_seen) =
            (lanes & self.sight.is_below(enter), lanes & !self.sight.is_below(enter));
        if is_seen.any() {
            let middle = S::select(is_seen, (enter + leave) * S::HALF, S::ZERO);
            self.modules_around(
                is_seen,
                grid,
                middle,
                leave - middle,
                tolerance.after(leave) + S::of(MASK_SLACK),
            );
        }
        // The track is to look again when it is through: it may come back, or be off the helix.
        let looks_again =
            is_seen & (self.sight.is_below(leave) | (may_turn & is_barrel & leave.is_below(end)));
        let path = S::select(is_unseen, enter, leave + S::of(2.0 * MASK_SLACK));
        self.found.insert(is_unseen | looks_again, Target::in_open_space(path));
    }

    /// The paths between which the track is next within a layer's depth. They may be out of order.
    #[inline(always)]
    fn passage(&self, lanes: S::Mask, is_barrel: S::Mask, [low, high]: [S; 2]) -> [S; 2] {
        let (helix, barrels, mut paths) = (&self.helix, lanes & is_barrel, [S::INFINITY, S::ZERO]);
        if (lanes & !is_barrel).any() {
            let inverse = S::ONE / helix.direction.z;
            let (a, b) = ((low - helix.position.z) * inverse, (high - helix.position.z) * inverse);
            paths.set_if(!is_barrel, [S::ZERO.greater(a.lesser(b)), a.greater(b)]);
        }
        if !barrels.any() {
            return paths;
        }
        let r2 = helix.position.dot_xy(helix.position);
        let (below, above) = (r2.is_below(low.squared()), high.squared().is_below(r2));
        let rising = below | (!above & S::ZERO.is_below(helix.outwardness()));
        let [near, far, sign] = Lanewise::select(rising, [low, high, S::ONE], [high, low, -S::ONE]);
        let mut enter = S::ZERO;
        if (barrels & (below | above)).any() {
            enter.set_if(below | above, helix.to_cylinder(near, sign));
        }
        let ahead = barrels & !enter.is_below(-S::of(MASK_SLACK));
        if ahead.any() {
            let mut leave = helix.to_cylinder(far, sign);
            let turns_within = ahead & !leave.is_finite();
            if turns_within.any() {
                let back = helix.to_cylinder(near, -sign);
                leave.set_if(turns_within, S::select(enter.is_below(back), back, S::INFINITY));
            }
            paths.set_if(ahead, [enter, leave]);
        }
        paths
    }

    /// `path` to `plane`, taken anew from here if it is short. Its error could otherwise put a plane
    /// that the track is on ahead of it, and send the track round the modules of that plane for ever.
    #[inline(always)]
    fn made_exact(&self, lanes: S::Mask, mut path: S, plane: &Transform3<S>) -> S {
        let is_short = lanes & !S::of(NEAR).is_below(path.abs());
        if is_short.any() {
            let height = (self.helix.position - plane.translation).dot(plane.w);
            let exact = -height / self.helix.direction.dot(plane.w);
            path.set_if(
                is_short,
                S::select(height.abs().is_below(S::of(SAME_PLACE)), S::ZERO, exact),
            );
        }
        path
    }

    /// Tests the modules that the track passes within `half` of the path `middle`.
    #[inline(always)]
    fn modules_around(
        &mut self,
        mut lanes: S::Mask,
        grid: &Grid<S>,
        middle: S,
        half: S,
        tolerance: S,
    ) {
        let near = self.helix.at(middle);
        let (position, direction) = (near.position, near.direction);
        let r = position.perp();
        let inverse_r = S::ONE / r;
        let (radial, sideways) =
            (near.outwardness() * inverse_r, position.cross(direction).z * inverse_r);
        let [along, lengthways, through] = Lanewise::select(
            grid.is_barrel.equals(0u32),
            [r, radial, direction.z],
            [position.z, direction.z, radial],
        );
        // The straight passage, what the track's and the layer's curvature add, and the tolerance.
        let bent =
            half.squared() * direction.dot_xy(direction).mul_add(inverse_r, near.turn_rate.abs());
        let margin = projected(tolerance, Vector3::new(sideways, lengthways, through));
        let half_arc = sideways.abs().mul_add(half, bent + margin[0]);
        let half_along = lengthways.abs().mul_add(half, bent + margin[1]);
        lanes &= !((along + half_along).is_below(grid.along.min)
            | grid.along.max.is_below(along - half_along));
        if !lanes.any() {
            return;
        }

        let (column, columns) = grid.columns_around(position.phi(), half_arc * inverse_r);
        let row = grid.row(along - half_along);
        let mut sweep = Sweep {
            rows: [row, grid.row(along + half_along) + 1],
            columns: [column, column + columns],
            row,
            column,
            entries: [0.into(); 2],
            seen: 0.into(),
        };
        loop {
            let module = self.next_module(&mut lanes, grid, &mut sweep);
            if !lanes.any() {
                return;
            }
            let plane = self.detector.transform(module);
            let (beyond, local) = near.near_crossing(&plane);
            let tolerance = projected(tolerance, plane.vector_to_local(direction));
            let inside = self.detector.outline(module).contains(lanes, local, tolerance);
            if inside.any() {
                let path = self.made_exact(inside, middle + beyond, &plane);
                self.found.insert(
                    inside & is_ahead(path, module, self.standing_on),
                    Target { path, surface: module },
                );
            }
        }
    }

    /// The next module of `sweep` that the track does not stand on. Lanes that have none leave `lanes`.
    #[inline(always)]
    fn next_module(&self, lanes: &mut S::Mask, grid: &Grid<S>, sweep: &mut Sweep<S>) -> S::Integer {
        let (Detector { view, arena }, mut seeking, mut module) =
            (self.detector, *lanes, S::Integer::from(0));
        loop {
            let mut is_spent = seeking & !sweep.entries[0].is_below(sweep.entries[1]);
            *lanes &= !is_spent | sweep.row.is_below(sweep.rows[1]);
            (seeking, is_spent) = (seeking & *lanes, is_spent & *lanes);
            if !seeking.any() {
                return module;
            }
            if is_spent.any() {
                let bin = grid.bin(sweep.row, sweep.column).masked(is_spent);
                sweep.entries.set_if(is_spent, view.volumes.bins.gather_row(arena, bin));
                let seen = S::Integer::from(Grid::<S>::IN_PREVIOUS_ROW)
                    .masked(!sweep.row.equals(sweep.rows[0]))
                    | S::Integer::from(Grid::<S>::IN_PREVIOUS_COLUMN)
                        .masked(!sweep.column.equals(sweep.columns[0]));
                sweep.seen.set_if(is_spent, seen);
                sweep.column = sweep.column + S::Integer::count(is_spent);
                let wraps = sweep.column.equals(sweep.columns[1]);
                sweep.column.set_if(wraps, sweep.columns[0]);
                sweep.row = sweep.row + S::Integer::count(wraps);
            }
            let has_entry = seeking & sweep.entries[0].is_below(sweep.entries[1]);
            if has_entry.any() {
                let entry: S::Integer =
                    view.volumes.bins.items.gather(arena, sweep.entries[0].masked(has_entry));
                sweep.entries[0] = sweep.entries[0] + S::Integer::count(has_entry);
                let candidate = entry & Grid::<S>::MODULE;
                let is_new = has_entry
                    & (entry & sweep.seen).equals(0u32)
                    & !candidate.equals(self.standing_on);
                module.set_if(is_new, candidate);
                seeking &= !is_new;
                if !seeking.any() {
                    return module;
                }
            }
        }
    }
}
