//! The walk of a helix through the volumes, to the next layer that it meets.
//!
//! A walk is so short that the radius only grows or only shrinks, and that the track turns by at most
//! [`MAX_TURN`]. Every surface on the way is then crossed at most once, and series can stand in for the
//! trigonometric functions.

use algebra::{Integer, Lanewise, Mask, Scalar};

use super::{Grid, LayerNavigator, PassiveSheet, Volume};
use crate::Helix;
use crate::geometry::{Detector, Metadata, NONE};
use crate::navigator::Tolerance;

/// The greatest angle by which a track turns in one walk, in rad.
pub(super) const MAX_TURN: f64 = 1.0;

/// The material that a track has crossed in one step.
#[derive(Clone, Copy, Debug)]
pub(super) struct CrossedMaterial<S> {
    /// The sums of t, t s and t s² over the slabs. t is a slab's thickness along the track in radiation
    /// lengths, and s is the path length from the step's start to the slab, in mm.
    pub moments: [S; 3],
    /// The sum of the slabs' Landau widths ξ along the track, in GeV.
    pub xi: S,
}

/// A helix as the walk sees it: its radius and its z as functions of the path length s.
pub(super) struct RadialMotion<S: Scalar> {
    helix: Helix<S>,
    /// r² at s = 0, in mm².
    r2: S,
    /// r dr/ds at s = 0, in mm.
    rate: S,
    /// The derivative of `rate` with respect to s.
    acceleration: S,
    /// ds/dz, which is finite even for a track that keeps its z.
    path_per_z: S,
}

/// The crossing of a cylinder or a disc.
#[derive(Clone, Copy)]
struct SheetCrossing<S> {
    /// The path length in mm. It is negative for a surface behind the track, and may be infinite.
    path: S,
    /// z on a cylinder, and r² on a disc.
    along: S,
    /// 1 over the cosine of the angle of incidence.
    secant: S,
}

/// Returns (n/d) atan(x)/x for x = `rate` × n/d, by the Padé approximant (15 + 4x²)/(15 + 9x²). It is too
/// large by 0.03 % at x = tan ½, and grows without bound.
#[inline(always)]
fn arc_length<S: Scalar>(n: S, d: S, rate: S) -> S {
    let (constant, square) = (S::of(15.0) * d.squared(), (rate * n).squared());
    n * S::of(4.0).mul_add(square, constant) / (d * S::of(9.0).mul_add(square, constant))
}

impl<S: Scalar> RadialMotion<S> {
    #[inline(always)]
    pub fn new(helix: Helix<S>) -> Self {
        let dz = helix.direction.z;
        Self {
            helix,
            r2: helix.position.dot_xy(helix.position),
            rate: helix.r_dr_ds(),
            acceleration: helix.r_dr_ds_derivative(),
            path_per_z: S::ONE / dz.abs().greater(S::of(1e-12)).times_sign_of(dz),
        }
    }

    #[inline(always)]
    pub fn is_inward(&self) -> S::Mask {
        self.rate.is_below(S::ZERO)
    }

    /// Returns the path length to the point at which the radial motion reverses, or infinity if that is more
    /// than a quarter turn ahead.
    #[inline(always)]
    pub fn to_turning_point(&self) -> S {
        let turns = (self.rate * self.acceleration).is_below(S::ZERO);
        if !turns.any() {
            return S::INFINITY;
        }
        let path = arc_length(self.rate.abs(), self.acceleration.abs(), self.helix.turn_rate);
        S::select(turns & path.is_finite(), path, S::INFINITY)
    }

    /// Returns `value` with its sign changed if the track moves inwards.
    #[inline(always)]
    fn outwards(&self, value: S) -> S {
        S::select(self.is_inward(), -value, value)
    }

    /// Crosses the cylinder of `radius`. The equation is that of [`Helix::to_cylinder`].
    #[inline(always)]
    fn cylinder(&self, radius: S) -> SheetCrossing<S> {
        let (c, half_rate) = ((-radius).mul_add(radius, self.r2), self.helix.turn_rate * S::HALF);
        let a = c.mul_add(half_rate.squared(), self.acceleration);
        let discriminant = self.rate.mul_add(self.rate, -(a * c));
        // The root is |r dr/ds| at the crossing.
        let (root, ahead) = (discriminant.greater(S::of(1e-6)).sqrt(), self.outwards(-c));
        let mut path = arc_length(ahead, self.rate.abs() + root, half_rate);
        path.set_if(discriminant.is_below(S::ZERO) & S::ZERO.is_below(ahead), S::INFINITY);
        SheetCrossing { path, along: self.z_at(path), secant: radius / root }
    }

    /// Crosses the plane at `z`.
    #[inline(always)]
    fn disc(&self, z: S) -> SheetCrossing<S> {
        let path = (z - self.helix.position.z) * self.path_per_z;
        SheetCrossing { path, along: self.r2_at(path), secant: self.path_per_z.abs() }
    }

    #[inline(always)]
    fn z_at(&self, path: S) -> S {
        path.mul_add(self.helix.direction.z, self.helix.position.z)
    }

    /// Returns r² after `path`: r₀² + 2 `rate` sin(α)/ω + 2 `acceleration` (1 − cos α)/ω², with α = ω s.
    #[inline(always)]
    fn r2_at(&self, path: S) -> S {
        let x = (self.helix.turn_rate * path).squared();
        let sine = x.mul_add(S::of(1.0 / 60.0), S::of(-1.0 / 3.0)).mul_add(x, S::TWO);
        let cosine = x.mul_add(S::of(1.0 / 360.0), S::of(-1.0 / 12.0)).mul_add(x, S::ONE);
        (self.acceleration * cosine).mul_add(path, self.rate * sine).mul_add(path, self.r2)
    }

    /// Crosses the cylinder whose radius, or the disc whose z, is `position`.
    #[inline(always)]
    fn sheet(&self, lanes: S::Mask, is_cylinder: S::Mask, position: S) -> SheetCrossing<S> {
        let mut crossing = self.disc(position);
        if (lanes & is_cylinder).any() {
            let SheetCrossing { path, along, secant } = self.cylinder(position);
            crossing.path.set_if(is_cylinder, path);
            crossing.along.set_if(is_cylinder, along);
            crossing.secant.set_if(is_cylinder, secant);
        }
        crossing
    }

    /// Returns whether the track may meet a module of the layer of `grid`, and its path length to the
    /// middle of the layer's depth, or 0 if it is beyond that.
    #[inline(always)]
    fn layer(&self, lanes: S::Mask, grid: &Grid<S>, tolerance: &Tolerance<S>) -> (S::Mask, S) {
        let (is_barrel, [low, high]) = (!grid.is_barrel.equals(0u32), grid.depth);
        let Helix { position, direction, .. } = self.helix;
        let is_behind = S::Mask::select(
            is_barrel,
            S::Mask::select(
                self.is_inward(),
                self.r2.is_below(low.squared()),
                high.squared().is_below(self.r2),
            ),
            S::Mask::select(
                direction.z.is_below(S::ZERO),
                position.z.is_below(low),
                high.is_below(position.z),
            ),
        );
        let SheetCrossing { path, along, secant } =
            self.sheet(lanes & !is_behind, is_barrel, S::HALF * (low + high));
        let slope = secant * S::select(is_barrel, direction.z.abs(), direction.perp());
        let miss = tolerance.after(path);
        let margin = S::HALF.mul_add(high - low, miss).mul_add(slope, miss);
        let range = [grid.along.min - margin, grid.along.max + margin];
        let [min, max] = Lanewise::select(
            is_barrel,
            range,
            [range[0].greater(S::ZERO).squared(), range[1].squared()],
        );
        (!is_behind & min.is_at_most(along) & along.is_at_most(max), path.greater(S::ZERO))
    }
}

/// A walk from one volume, which ends at a layer, at a given path length or outside the detector.
pub(super) struct Walk<S: Scalar> {
    /// The index of the volume that the track is in.
    pub volume: S::Integer,
    /// Whether the track has no more modules to cross in the layer of `volume`.
    pub is_past_layer: S::Mask,
    /// The greatest path length before the walk, and its length after it, in mm.
    pub path: S,
    pub material: CrossedMaterial<S>,
}

impl<S: Scalar> Walk<S> {
    /// Walks the tracks in `lanes`. Those in `stops_at_layer` stop at the first layer that they meet within
    /// `tolerance`. Returns the lanes that have done so, and those that have left the detector.
    #[inline(always)]
    pub fn run<M: Metadata<Scalar = S, Navigator = LayerNavigator<S>>>(
        &mut self,
        mut lanes: S::Mask,
        Detector { view, arena }: Detector<'_, M>,
        motion: &RadialMotion<S>,
        stops_at_layer: S::Mask,
        tolerance: &Tolerance<S>,
    ) -> (S::Mask, S::Mask) {
        let (volumes, mut at_layer, mut is_outside) = (&view.volumes, S::Mask::NONE, S::Mask::NONE);
        // Neither r nor z reverses, so no volume is entered twice.
        for _ in 0..volumes.volumes.len() {
            let volume: Volume<S> = volumes.volumes.gather(arena, self.volume);
            let may_meet = lanes & stops_at_layer & !self.is_past_layer & !volume.grid.equals(NONE);
            if may_meet.any() {
                let grid = volumes.grids.gather(arena, volume.grid.masked(may_meet));
                let (meets, path) = motion.layer(may_meet, &grid, tolerance);
                let meets = may_meet & meets & path.is_at_most(self.path);
                self.path.set_if(meets, path);
                at_layer |= meets;
            }
            let (mut leaves, mut end) = (lanes & !at_layer, self.path);
            let (mut face, mut along) = (S::Integer::from(0), S::ZERO);
            if leaves.any() {
                let is_rising = !motion.helix.direction.z.is_below(S::ZERO);
                let disc = motion.disc(S::select(is_rising, volume.z[1], volume.z[0]));
                let radius = S::select(motion.is_inward(), volume.r[0], volume.r[1]);
                let cylinder = motion.cylinder(radius);
                let is_radial = cylinder.path.is_below(disc.path) & S::ZERO.is_below(radius);
                let exit = S::select(is_radial, cylinder.path, disc.path);
                leaves &= exit.is_below(end);
                end.set_if(leaves, exit);
                face = S::Integer::select(
                    is_radial,
                    S::Integer::count(!motion.is_inward()) + 2,
                    S::Integer::count(is_rising),
                );
                // A track that is already beyond the portal passes it where it is.
                let exit = exit.greater(S::ZERO);
                along = S::select(
                    is_radial,
                    motion.z_at(exit),
                    motion.r2_at(exit).greater(S::ZERO).sqrt(),
                );
            }

            let [mut surface, last] = volume.passives;
            while (lanes & surface.is_below(last)).any() {
                let has_one = lanes & surface.is_below(last);
                let index = (surface - view.modules()).masked(has_one);
                self.cross_passive(has_one, motion, &volumes.sheets.gather(arena, index), end);
                surface = surface + 1;
            }

            if !leaves.any() {
                break;
            }
            let behind = volumes.behind(arena, leaves, volume.portals + face, along);
            is_outside |= leaves & behind.equals(NONE);
            lanes = leaves & !is_outside;
            self.volume.set_if(lanes, behind);
            self.is_past_layer &= !lanes;
            if !lanes.any() {
                break;
            }
        }
        (at_layer, is_outside)
    }

    /// Adds the material of `sheet`, if the track crosses it before the path length `end`.
    #[inline(always)]
    fn cross_passive(
        &mut self,
        lanes: S::Mask,
        motion: &RadialMotion<S>,
        sheet: &PassiveSheet<S>,
        end: S,
    ) {
        let SheetCrossing { path, along, secant } =
            motion.sheet(lanes, sheet.is_cylinder.equals(S::ONE), sheet.position);
        let crosses = lanes
            & S::ZERO.is_below(path)
            & path.is_at_most(end)
            & sheet.along[0].is_at_most(along)
            & along.is_at_most(sheet.along[1]);
        let secant = secant.lesser(S::of(crate::propagator::MAX_PATH_CORRECTION));
        let mut term = sheet.radiation_lengths * secant;
        for moment in &mut self.material.moments {
            moment.set_if(crosses, *moment + term);
            term *= path;
        }
        self.material.xi.set_if(crosses, sheet.xi.mul_add(secant, self.material.xi));
    }
}
