//! Finding the next surface of a track.
//!
//! The navigator looks along the track's local helix, through the portals of as many volumes as it
//! must, so the track is stepped only to surfaces that matter. It keeps no list of candidates: a
//! Kalman update moves the track anyway, and a branch of a search is then two words to save.

use algebra::{Real, Vector3};

use crate::geometry::{Detector, Grid, Metadata, NONE, Volume};
use crate::{Helix, Stop};

/// Surfaces closer than this along the track, in mm, are taken in the order of their indices.
const SAME_PLACE: f64 = 1e-3;
/// Widens masks, in mm, for the error of the parabola. The propagator tests again on arrival.
const MASK_SLACK: f64 = 0.05;

/// Where a track is headed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Goal {
    /// Out of the detector.
    Exit,
    /// The plane of this module, whether or not the track meets it within its edges.
    Module(u32),
    /// The closest approach to the z axis.
    BeamLine,
}

/// How far from a module's edge a track may pass, across its direction, and still stop there.
#[derive(Clone, Copy, Debug)]
pub struct Tolerance<S> {
    /// At the start, in mm.
    pub distance: S,
    /// Its growth with the path, in rad.
    pub angle: S,
}

impl<S: Real> Tolerance<S> {
    /// The edges as they are.
    pub const NONE: Self = Self { distance: S::ZERO, angle: S::ZERO };

    #[inline(always)]
    pub(crate) fn after(&self, path: S) -> S {
        self.angle.mul_add(path.abs(), self.distance)
    }
}

/// A tolerance across a track, as it falls on the two axes of a surface that is met in the local
/// `direction`.
#[inline(always)]
pub(crate) fn projected<S: Real>(tolerance: S, direction: Vector3<S>) -> [S; 2] {
    let per_slope = tolerance / direction.z.abs().greater(S::of(0.02));
    [
        direction.x.abs().mul_add(per_slope, tolerance),
        direction.y.abs().mul_add(per_slope, tolerance),
    ]
}

/// What a track should stop at.
#[derive(Clone, Copy, Debug)]
pub struct Search<S> {
    pub(crate) goal: Goal,
    pub(crate) modules: Option<Tolerance<S>>,
}

impl<S> Search<S> {
    /// At the goal only. Modules on the way are passed as if they were not there.
    #[inline(always)]
    pub fn straight_to(goal: Goal) -> Self {
        Self { goal, modules: None }
    }

    /// At the goal, and at each module on the way.
    #[inline(always)]
    pub fn for_modules(goal: Goal, tolerance: Tolerance<S>) -> Self {
        Self { goal, modules: Some(tolerance) }
    }
}

/// The end of the next step.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target<S> {
    pub path: S,
    /// A surface, or one of the two constants.
    pub surface: u32,
}

impl<S: Real> Target<S> {
    /// No surface: the track is to look again from there.
    pub const OPEN_SPACE: u32 = NONE;
    pub const BEAM_LINE: u32 = NONE - 1;

    #[inline(always)]
    fn yields_to(&self, path: S, surface: u32) -> bool {
        let slack = S::of(SAME_PLACE);
        path < self.path + if surface < self.surface { slack } else { -slack }
    }
}

/// Where in the detector a track is.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Navigator {
    pub volume: u32,
    /// The surface that it stands on, or `NONE`.
    pub surface: u32,
}

/// One look ahead.
struct Look<'a, M: Metadata> {
    detector: Detector<'a, M>,
    helix: Helix<M::Scalar>,
    standing_on: u32,
    sight: M::Scalar,
    nearest: Target<M::Scalar>,
}

impl Navigator {
    /// The next place to step to along `helix`, which is to be trusted for `sight` mm.
    #[inline(always)]
    pub fn next<S: Real, M: Metadata<Scalar = S>>(
        &mut self,
        detector: Detector<'_, M>,
        helix: Helix<S>,
        search: &Search<S>,
        sight: S,
    ) -> Result<Target<S>, Stop> {
        let nearest = match search.goal {
            Goal::Exit => Target { path: S::INFINITY, surface: Target::<S>::OPEN_SPACE },
            Goal::BeamLine => {
                Target { path: helix.to_beam_line(), surface: Target::<S>::BEAM_LINE }
            }
            Goal::Module(surface) => {
                Target { path: helix.to_plane(&detector.transform(surface)), surface }
            }
        };
        if search.goal != Goal::Exit && !nearest.path.is_finite() {
            return Err(Stop::Unreachable);
        }
        let mut look = Look { detector, helix, standing_on: self.surface, sight, nearest };
        // Crossings are found within half a turn, so none is missed within a quarter.
        let quarter_turn = S::HALF * S::PI / helix.turn_rate.abs();
        let (mut index, mut entry, mut outwardness) = (self.volume, S::ZERO, helix.outwardness());

        // Within a quarter turn r turns round once at most, so no volume is entered three times.
        for _ in 0..2 * detector.view.volumes.len() {
            let volume = detector.view.volumes.get(detector.arena, index);
            let (exit, face) = look.exit(&volume, entry, outwardness);
            let end = exit.lesser(quarter_turn);
            look.passives(&volume, end);
            if let Some(tolerance) = &search.modules
                && volume.grid != NONE
            {
                let grid = detector.view.grids.get(detector.arena, volume.grid);
                look.modules(&grid, end, face, tolerance);
            }

            let mut target = look.nearest;
            if target.path <= end || quarter_turn <= exit {
                if target.path > quarter_turn {
                    target = Target { path: quarter_turn, surface: Target::<S>::OPEN_SPACE };
                }
                if target.path > sight {
                    let short = (target.path * S::of(0.1)).greater(sight * S::HALF);
                    target = Target { path: target.path - short, surface: Target::<S>::OPEN_SPACE };
                }
                // Otherwise the portals that the step passes are crossed by the next look.
                if entry <= target.path {
                    self.volume = index;
                }
                return if target.path.is_finite() { Ok(target) } else { Err(Stop::Unreachable) };
            }

            let at_portal = helix.at(exit);
            let along = if face < 2 { at_portal.position.perp() } else { at_portal.position.z };
            index = look.behind(volume.portals + face, along);
            if index == NONE {
                return Err(Stop::LeftDetector);
            }
            (entry, outwardness) = (exit, at_portal.outwardness());
        }
        Err(Stop::StepLimit)
    }
}

impl<S: Real, M: Metadata<Scalar = S>> Look<'_, M> {
    /// The path to the portal that the track leaves by, and which of the four it is.
    ///
    /// A track that is past a portal already, and moving away from it, gets a negative path. So one
    /// that an update has pushed into the next volume needs no special care.
    #[inline(always)]
    fn exit(&self, volume: &Volume<S>, entry: S, outwardness: S) -> (S, u32) {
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
    fn behind(&self, portal: u32, along: S) -> u32 {
        let Detector { view, arena } = self.detector;
        let portal = view.portals.get(arena, portal);
        let (mut index, last) = (portal.neighbours, portal.neighbours + portal.neighbour_count - 1);
        while index < last && along > view.neighbours.get(arena, index).end {
            index += 1;
        }
        view.neighbours.get(arena, index).volume
    }

    #[inline(always)]
    fn is_next(&self, path: S, surface: u32) -> bool {
        // `NONE` wraps to 0, so a track on no surface has passed none.
        let passed = surface < self.standing_on.wrapping_add(1);
        let slack = S::of(SAME_PLACE);
        path > if passed { slack } else { -slack } && self.nearest.yields_to(path, surface)
    }

    #[inline(always)]
    fn passives(&mut self, volume: &Volume<S>, end: S) {
        for surface in volume.passives[0]..volume.passives[1] {
            if let Some(radius) = self.detector.radius(surface) {
                let outwards = self.helix.outwardness() > S::ZERO;
                let inside = if surface == self.standing_on {
                    !outwards
                } else {
                    self.helix.position.dot_xy(self.helix.position) < radius.squared()
                };
                let path = self.helix.to_cylinder(radius, if inside { S::ONE } else { -S::ONE });
                self.passive(surface, path, end);
            } else if surface != self.standing_on {
                self.passive(surface, self.helix.to_plane(&self.detector.transform(surface)), end);
            }
        }
    }

    #[inline(always)]
    fn passive(&mut self, surface: u32, path: S, end: S) {
        if path <= end && self.is_next(path, surface) {
            // Out of sight, it cannot be told yet whether the track is within the edges.
            let local =
                self.detector.transform(surface).point_to_local(self.helix.at(path).position);
            if path > self.sight || self.detector.contains(surface, local, [S::ZERO; 2]) {
                self.nearest = Target { path, surface };
            }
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

    /// Looks in a layer up to the path `end`, where the track leaves the volume by `face`.
    #[inline(always)]
    fn modules(&mut self, grid: &Grid<S>, end: S, face: u32, tolerance: &Tolerance<S>) {
        let (mut enter, mut leave) = self.passage(grid);
        // A track that turns round in r within the volume may pass through a barrel twice.
        let rising = self.helix.outwardness() > S::ZERO;
        let mut may_return = grid.is_barrel == 1 && face != if rising { 3 } else { 2 };
        loop {
            let until = leave.lesser(end).lesser(self.nearest.path + S::of(SAME_PLACE));
            if enter <= until {
                if enter > self.sight {
                    self.nearest = Target { path: enter, surface: Target::<S>::OPEN_SPACE };
                } else {
                    let middle = (enter + until) * S::HALF;
                    let tolerance = tolerance.after(until) + S::of(MASK_SLACK);
                    self.modules_around(grid, middle, until - middle, tolerance);
                }
            }
            if !may_return {
                break;
            }
            let [low, high] = grid.depth;
            let (near, far, sign) = if rising { (high, low, -S::ONE) } else { (low, high, S::ONE) };
            (enter, leave) =
                (self.helix.to_cylinder(near, sign), self.helix.to_cylinder(far, sign));
            may_return = false;
            if enter < S::ZERO {
                break;
            }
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
                for entry in view.grid_bins.row(arena, grid.bin(row, column)) {
                    let entry = view.grid_bins.items.get(arena, entry);
                    let module = entry & Grid::<S>::MODULE;
                    if entry & seen != 0 || module == self.standing_on {
                        continue;
                    }
                    let plane = self.detector.transform(module);
                    let (beyond, local) = near.near_crossing(&plane);
                    if self.is_next(middle + beyond, module) {
                        let tolerance = projected(tolerance, plane.vector_to_local(direction));
                        if self.detector.contains(module, local, tolerance) {
                            self.nearest = Target { path: middle + beyond, surface: module };
                        }
                    }
                }
            }
        }
    }
}
