//! Intersection of a helix with the modules of one layer.

use algebra::{Integer, Lanewise, Mask, Scalar, Transform3, Vector3, Wide};

use super::{CandidateFinder, Grid, LayerNavigator};
use crate::Helix;
use crate::geometry::{Detector, Metadata};
use crate::navigator::{
    BOUNDS_MARGIN, COINCIDENCE_TOLERANCE, Target, Tolerance, is_ahead, project_tolerance,
};

/// An upper bound in mm on the error of a path length that comes from approximating the track by a
/// parabola. Shorter path lengths could have the wrong sign, so `recompute_if_short` corrects them.
const SHORT_PATH: f64 = 2.0;

/// An iterator over the modules in a rectangular range of grid bins, which yields each module once.
struct BinCursor<S: Scalar> {
    /// The half-open range of rows.
    rows: [S::Integer; 2],
    /// The half-open range of columns, not wrapped in φ.
    columns: [S::Integer; 2],
    /// The row of the next bin to read.
    row: S::Integer,
    /// The column of the next bin to read.
    column: S::Integer,
    /// The half-open range of the entries that remain in the current bin.
    entries: [S::Integer; 2],
    /// The flags that identify an entry of the current bin whose module an earlier bin has listed.
    duplicate_flags: S::Integer,
}

impl<S: Scalar, M: Metadata<Scalar = S, Navigator = LayerNavigator<S>>> CandidateFinder<'_, M> {
    /// Adds to the candidates the modules of `grid` that the track crosses before the path length
    /// `end`. `may_turn` marks the tracks whose radial motion may reverse before then.
    #[inline(always)]
    pub fn find_modules(
        &mut self,
        mut lanes: S::Mask,
        grid: &Grid<S>,
        end: S,
        may_turn: S::Mask,
        tolerance: &Tolerance<S>,
    ) {
        let is_barrel = !grid.is_barrel.equals(0u32);
        let [enter, leave] = self.entry_and_exit(lanes, is_barrel, grid.depth);
        let leave = leave.lesser(end);
        lanes &= !leave.is_below(enter);
        let (is_beyond_look_ahead, is_in_range) =
            (lanes & self.look_ahead.is_below(enter), lanes & !self.look_ahead.is_below(enter));
        if is_in_range.any() {
            let middle = S::select(is_in_range, (enter + leave) * S::HALF, S::ZERO);
            let Self { detector, helix, current_surface, .. } = *self;
            ModuleSearch { detector, helix, current_surface }.around(
                is_in_range,
                grid,
                [middle, leave - middle],
                tolerance.after(leave) + S::of(BOUNDS_MARGIN),
                #[inline(always)]
                |lanes, target| {
                    let is_ahead = is_ahead(target.path, target.surface, current_surface);
                    self.found.insert(lanes & is_ahead, target);
                },
            );
        }
        // Queue a point at which the navigator is to search again. That point is the entry into the
        // layer, if the layer is beyond the look-ahead distance. It is just behind the layer, if
        // the look-ahead distance ends inside the layer or the track may curl back into the layer.
        let searches_again = is_in_range
            & (self.look_ahead.is_below(leave) | (may_turn & is_barrel & leave.is_below(end)));
        let path = S::select(is_beyond_look_ahead, enter, leave + S::of(2.0 * BOUNDS_MARGIN));
        self.found.insert(is_beyond_look_ahead | searches_again, Target::without_surface(path));
    }

    /// Returns the path lengths at which the track next enters and leaves the range from `low` to
    /// `high`, in r for a barrel and in z for a disc. If the track misses the range, the path
    /// length of the exit is less than that of the entry.
    #[inline(always)]
    fn entry_and_exit(&self, lanes: S::Mask, is_barrel: S::Mask, [low, high]: [S; 2]) -> [S; 2] {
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
        let outwards = below | (!above & S::ZERO.is_below(helix.r_dr_ds()));
        let [near, far, sign] =
            Lanewise::select(outwards, [low, high, S::ONE], [high, low, -S::ONE]);
        let mut enter = S::ZERO;
        if (barrels & (below | above)).any() {
            enter.set_if(below | above, helix.to_cylinder(near, sign));
        }
        let ahead = barrels & !enter.is_below(-S::of(BOUNDS_MARGIN));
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
}

/// A search for the modules of one layer that a helix crosses.
pub(super) struct ModuleSearch<'a, M: Metadata> {
    pub detector: Detector<'a, M>,
    pub helix: Helix<M::Scalar>,
    /// The index of the surface that the track is on, or `NONE`. The search leaves it out.
    pub current_surface: <M::Scalar as Wide>::Integer,
}

impl<S: Scalar, M: Metadata<Scalar = S, Navigator = LayerNavigator<S>>> ModuleSearch<'_, M> {
    /// Returns `path`, the path length to `plane`, recomputed from the track's own position if it
    /// is short. Otherwise the error of `path` could make a plane that the track is already on seem
    /// to lie ahead, and the track would cycle through the modules of that plane for ever.
    #[inline(always)]
    fn recompute_if_short(&self, lanes: S::Mask, mut path: S, plane: &Transform3<S>) -> S {
        let is_short = lanes & !S::of(SHORT_PATH).is_below(path.abs());
        if is_short.any() {
            let distance = (self.helix.position - plane.translation).dot(plane.w);
            let exact = -distance / self.helix.direction.dot(plane.w);
            path.set_if(
                is_short,
                S::select(distance.abs().is_below(S::of(COINCIDENCE_TOLERANCE)), S::ZERO, exact),
            );
        }
        path
    }

    /// Calls `found` with each module of `grid` that the track crosses, within `tolerance` mm, near the
    /// path lengths `middle ± half`.
    #[inline(always)]
    pub fn around(
        &self,
        mut lanes: S::Mask,
        grid: &Grid<S>,
        [middle, half]: [S; 2],
        tolerance: S,
        mut found: impl FnMut(S::Mask, Target<S>),
    ) {
        let near = self.helix.at(middle);
        let (position, direction) = (near.position, near.direction);
        let r = position.perp();
        let inverse_r = S::ONE / r;
        let (radial, azimuthal) =
            (near.r_dr_ds() * inverse_r, position.cross(direction).z * inverse_r);
        let [along, tangential, normal] = Lanewise::select(
            grid.is_barrel.equals(0u32),
            [r, radial, direction.z],
            [position.z, direction.z, radial],
        );
        // On each axis of the grid, the half width of the search window has three terms: the
        // distance that a straight track covers over the path length `half`, a bound on the effect
        // of the track's and the layer's curvature, and the tolerance.
        let curvature_margin =
            half.squared() * direction.dot_xy(direction).mul_add(inverse_r, near.turn_rate.abs());
        let margin = project_tolerance(tolerance, Vector3::new(azimuthal, tangential, normal));
        let half_arc = azimuthal.abs().mul_add(half, curvature_margin + margin[0]);
        let half_along = tangential.abs().mul_add(half, curvature_margin + margin[1]);
        lanes &= !((along + half_along).is_below(grid.along.min)
            | grid.along.max.is_below(along - half_along));
        if !lanes.any() {
            return;
        }

        let (column, columns) = grid.columns_around(position.phi(), half_arc * inverse_r);
        let row = grid.row(along - half_along);
        let mut cursor = BinCursor {
            rows: [row, grid.row(along + half_along) + 1],
            columns: [column, column + columns],
            row,
            column,
            entries: [0.into(); 2],
            duplicate_flags: 0.into(),
        };
        loop {
            let module = self.next_module(&mut lanes, grid, &mut cursor);
            if !lanes.any() {
                return;
            }
            let plane = self.detector.transform(module);
            let (offset, local) = near.parabolic_intersection(&plane);
            let tolerance = project_tolerance(tolerance, plane.vector_to_local(direction));
            let inside = self.detector.mask(module).contains(lanes, local, tolerance);
            if inside.any() {
                let path = self.recompute_if_short(inside, middle + offset, &plane);
                found(inside, Target { path, surface: module });
            }
        }
    }

    /// Returns the next module of `cursor`, other than the one that the track is on. Lanes that
    /// have no more modules are removed from `lanes`.
    #[inline(always)]
    fn next_module(
        &self,
        lanes: &mut S::Mask,
        grid: &Grid<S>,
        cursor: &mut BinCursor<S>,
    ) -> S::Integer {
        let (Detector { view, arena }, mut seeking, mut module) =
            (self.detector, *lanes, S::Integer::from(0));
        loop {
            let mut bin_is_exhausted = seeking & !cursor.entries[0].is_below(cursor.entries[1]);
            *lanes &= !bin_is_exhausted | cursor.row.is_below(cursor.rows[1]);
            (seeking, bin_is_exhausted) = (seeking & *lanes, bin_is_exhausted & *lanes);
            if !seeking.any() {
                return module;
            }
            if bin_is_exhausted.any() {
                let bin = grid.bin(cursor.row, cursor.column).masked(bin_is_exhausted);
                cursor.entries.set_if(bin_is_exhausted, view.volumes.bins.gather_row(arena, bin));
                let duplicate_flags = S::Integer::from(Grid::<S>::IN_PREVIOUS_ROW)
                    .masked(!cursor.row.equals(cursor.rows[0]))
                    | S::Integer::from(Grid::<S>::IN_PREVIOUS_COLUMN)
                        .masked(!cursor.column.equals(cursor.columns[0]));
                cursor.duplicate_flags.set_if(bin_is_exhausted, duplicate_flags);
                cursor.column = cursor.column + S::Integer::count(bin_is_exhausted);
                let wraps = cursor.column.equals(cursor.columns[1]);
                cursor.column.set_if(wraps, cursor.columns[0]);
                cursor.row = cursor.row + S::Integer::count(wraps);
            }
            let has_entry = seeking & cursor.entries[0].is_below(cursor.entries[1]);
            if has_entry.any() {
                let entry: S::Integer =
                    view.volumes.bins.items.gather(arena, cursor.entries[0].masked(has_entry));
                cursor.entries[0] = cursor.entries[0] + S::Integer::count(has_entry);
                let candidate = entry & Grid::<S>::MODULE;
                let is_new = has_entry
                    & (entry & cursor.duplicate_flags).equals(0u32)
                    & !candidate.equals(self.current_surface);
                module.set_if(is_new, candidate);
                seeking &= !is_new;
                if !seeking.any() {
                    return module;
                }
            }
        }
    }
}
