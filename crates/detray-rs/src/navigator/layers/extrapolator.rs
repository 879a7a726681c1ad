//! Extrapolation from module to module in a single step.

use algebra::{Integer, Lanewise, Mask, Scalar, Symmetric5, Vector3};

use super::modules::ModuleSearch;
use super::walk::{CrossedMaterial, MAX_TURN, RadialMotion, Walk};
use super::{Grid, LayerNavigator, Volume};
use crate::geometry::{Detector, Metadata, NONE};
use crate::material::Slab;
use crate::navigator::{BOUNDS_MARGIN, Target, Tolerance, is_ahead};
use crate::parameters::{ANGLE_U, ANGLE_V, LOC0, LOC1, QOP};
use crate::propagator::{MAX_NEWTON_STEP_LENGTH, MAX_PATH_CORRECTION};
use crate::stepper::{Stepper, step_in_mean_field};
use crate::{
    CovarianceTransport, Crossing, Destination, Extrapolation, Extrapolator, FreeState, Helix,
    Sense,
};

/// The longest step in a non-uniform field, in mm.
const MAX_STEP_IN_MAP: f64 = 600.0;
/// The factor on a [`Destination`]'s tolerance, which does not yet include the scattering on the way.
const TOLERANCE_FACTOR: f64 = 2.0;
/// The least cosine of the angle of incidence in x-y for which a barrel's whole depth is searched.
const MIN_INCIDENCE: f64 = 0.15;

/// An [`Extrapolator`] for the detectors of the [`LayerNavigator`], which reaches the next layer in one step.
///
/// Every call does about the same work, so the SIMD lanes of a CPU and the threads of a GPU stay together. It
/// differs from [`Propagator`](crate::Propagator) in ways that are small beside multiple scattering:
///
/// - The track does not stop at passive surfaces. Their material and that of the last module act as one
///   slab of silicon, which has their mean position and their spread along the track.
/// - In a non-uniform field, a step is a helix in the mean of the field at two points, with a correction for
///   their difference.
#[derive(Clone, Copy, Debug)]
pub struct LayerExtrapolator<S: Scalar> {
    state: FreeState<S>,
    /// B_z at the track's position, in GeV/(e mm).
    bz: S,
    /// The index of the volume that the track is in.
    volume: S::Integer,
    /// The index of the module that the track is on, or `NONE`.
    module: S::Integer,
    /// Whether the track has no more modules to cross in the layer of `volume`.
    is_past_layer: S::Mask,
    /// The radiation lengths and the Landau width ξ of `module` along the track, until the next step applies
    /// them.
    material: [S; 2],
    sense: Sense,
}

/// All lanes share one direction of propagation. `select` takes that direction from its argument `no`.
impl<S: Scalar> Lanewise for LayerExtrapolator<S> {
    type Mask = S::Mask;

    #[inline(always)]
    fn select(mask: S::Mask, yes: Self, no: Self) -> Self {
        Self {
            state: FreeState::select(mask, yes.state, no.state),
            bz: S::select(mask, yes.bz, no.bz),
            volume: S::Integer::select(mask, yes.volume, no.volume),
            module: S::Integer::select(mask, yes.module, no.module),
            is_past_layer: S::Mask::select(mask, yes.is_past_layer, no.is_past_layer),
            material: Lanewise::select(mask, yes.material, no.material),
            sense: no.sense,
        }
    }
}

impl<S, M> Extrapolator<S, M> for LayerExtrapolator<S>
where
    S: Scalar,
    M: Metadata<Scalar = S, Navigator = LayerNavigator<S>>,
{
    #[inline(always)]
    fn start(
        detector: Detector<'_, M>,
        stepper: &impl Stepper<S>,
        module: S::Integer,
        state: FreeState<S>,
        sense: Sense,
    ) -> Self {
        let (bz, volume) =
            (stepper.field(detector.arena, state.position).z, detector.volume_of(module));
        let (is_past_layer, material) = (S::Mask::NONE, [S::ZERO; 2]);
        Self { state, bz, volume, module, is_past_layer, material, sense }
    }

    #[inline(always)]
    fn state(&mut self) -> &mut FreeState<S> {
        &mut self.state
    }

    #[inline(always)]
    fn extrapolate(
        &mut self,
        mut lanes: S::Mask,
        detector: Detector<'_, M>,
        stepper: &impl Stepper<S>,
        destination: Destination<S>,
        actor: &mut impl CovarianceTransport<S>,
    ) -> Extrapolation<S> {
        let Destination { module: goal, searches_next, tolerance, sigmas } = destination;
        let tolerance = Tolerance {
            distance: tolerance.distance * S::of(TOLERANCE_FACTOR),
            angle: tolerance.angle * S::of(TOLERANCE_FACTOR),
        };
        let (has_goal, sign) = (!goal.equals(NONE), self.sense.sign::<S>());
        let stays_in_layer = !has_goal & !self.module.equals(NONE) & !self.is_past_layer;
        let moves = lanes & !stays_in_layer & !(has_goal & goal.equals(self.module));
        let [radiation_lengths, xi] = self.material;
        let mut walk = Walk {
            volume: self.volume,
            is_past_layer: self.is_past_layer,
            path: S::ZERO,
            material: CrossedMaterial { moments: [radiation_lengths, S::ZERO, S::ZERO], xi },
        };
        let mut result = Extrapolation {
            on_module: None,
            is_under_way: S::Mask::NONE,
            at_beam_line: S::Mask::NONE,
            has_failed: S::Mask::NONE,
            path: S::ZERO,
            field: Vector3::new(S::ZERO, S::ZERO, self.bz),
        };

        let mut searches = stays_in_layer | (has_goal & searches_next);
        if moves.any() {
            let helix = self.helix();
            let (motion, mut turns) = (RadialMotion::new(helix), moves & !has_goal);
            if turns.any() {
                let mut limit = S::of(MAX_TURN) / helix.turn_rate.abs();
                if !stepper.look_ahead_distance().equals(S::INFINITY).all() {
                    limit = limit.lesser(S::of(MAX_STEP_IN_MAP));
                }
                let mut turning_point = motion.to_turning_point();
                if self.sense == Sense::Forward {
                    // The track goes a little beyond, so that the next step finds its motion reversed.
                    turning_point = turning_point.mul_add(S::of(1.01), S::ONE);
                } else {
                    // A track that moves away from the beam line has passed it.
                    lanes &= !turns | motion.is_inward();
                }
                walk.path.set_if(turns, turning_point.lesser(limit));
                turns &= turning_point.is_below(limit);
            }
            if (moves & has_goal).any() {
                let plane = detector.transform(goal.masked(has_goal));
                walk.path.set_if(moves & has_goal, helix.path_to_plane(moves & has_goal, &plane));
            }
            let (at_layer, is_outside) =
                walk.run(lanes & moves, detector, &motion, !has_goal, &tolerance);
            lanes &= !is_outside | has_goal;
            result.has_failed = lanes & !walk.path.is_finite();
            lanes &= !result.has_failed;
            searches |= at_layer;
            turns &= lanes & !at_layer;
            if self.sense == Sense::Backward {
                result.at_beam_line = turns;
            }
            walk.is_past_layer &= !turns;
            if !lanes.any() {
                return result;
            }
        }
        walk.volume.set_if(has_goal, detector.volume_of(goal.masked(has_goal)));
        result.path = S::select(lanes, walk.path, S::ZERO);
        result.field = self.step(lanes, detector, stepper, result.path, &walk.material, actor);

        let mut target = Target { path: S::ZERO, surface: goal };
        let (helix, searches) = (self.helix(), lanes & searches);
        if searches.any() {
            let c = actor.covariance();
            // The larger error counts only once. Otherwise the error along a long strip would make the
            // search reach far across it.
            let variances = [c[(LOC0, LOC0)], c[(LOC1, LOC1)]];
            let variance = (sigmas.squared() * variances[0].lesser(variances[1]))
                .greater(variances[0].greater(variances[1]));
            let miss = variance.sqrt().lesser(tolerance.after(result.path));
            let current_surface = S::Integer::select(stays_in_layer, self.module, goal);
            let search = ModuleSearch { detector, helix, current_surface };
            let (next, has_second) = next_module(&search, searches, walk.volume, miss);
            target.set_if(searches & !has_goal, next);
            let has_more = S::Mask::select(has_goal, !next.surface.equals(NONE), has_second);
            walk.is_past_layer.set_if(searches, !has_more);
        }
        let mut arrives = lanes & !target.surface.equals(NONE);
        self.volume.set_if(lanes, walk.volume);
        self.is_past_layer.set_if(lanes, walk.is_past_layer);
        self.module.set_if(lanes, target.surface);
        result.is_under_way = lanes & !arrives & !result.at_beam_line;
        if !arrives.any() {
            return result;
        }

        // One step of Newton's method takes the track from the parabola's estimate to the plane.
        let module = target.surface.masked(arrives);
        let (plane, offset) =
            (detector.transform(module), S::select(arrives, target.path, S::ZERO));
        let Helix { position, direction, turn_rate } = helix.at(offset);
        let rest = (plane.translation - position).dot(plane.w) / direction.dot(plane.w);
        result.has_failed |= arrives & !rest.abs().is_at_most(S::of(MAX_NEWTON_STEP_LENGTH));
        arrives &= !result.has_failed;
        let bending = Vector3::new(-direction.y, direction.x, S::ZERO);
        self.state.position.set_if(arrives, direction.mul_add(rest, position));
        self.state.direction.set_if(arrives, bending.mul_add(turn_rate * rest, direction) * sign);
        let offset = S::select(arrives, offset + rest, S::ZERO);
        transport_straight(actor.covariance(), offset * sign);
        result.path += offset;
        if arrives.any() {
            result.on_module = Some((arrives, Crossing::new(module, plane, &self.state)));
        }
        result
    }

    #[inline(always)]
    fn pass_through(
        &mut self,
        lanes: S::Mask,
        detector: Detector<'_, M>,
        crossing: &Crossing<S>,
        _: &mut impl CovarianceTransport<S>,
    ) {
        let (slab, _) = detector.material(crossing.module, crossing.local);
        let secant = S::ONE / crossing.direction.z.abs().greater(S::of(1.0 / MAX_PATH_CORRECTION));
        self.material.set_if(lanes, [slab.radiation_lengths() * secant, slab.xi() * secant]);
    }
}

impl<S: Scalar> LayerExtrapolator<S> {
    /// Returns the track's helix about z, oriented in the direction of propagation.
    #[inline(always)]
    fn helix(&self) -> Helix<S> {
        let (FreeState { position, direction, qop }, sign) = (self.state, self.sense.sign::<S>());
        Helix { position, direction: direction * sign, turn_rate: -qop * sign * self.bz }
    }

    /// Moves the tracks in `lanes` by `path` mm through `material`, and returns the field at the end.
    #[inline(always)]
    fn step<M: Metadata<Scalar = S>>(
        &mut self,
        lanes: S::Mask,
        detector: Detector<'_, M>,
        stepper: &impl Stepper<S>,
        path: S,
        CrossedMaterial { moments, xi }: &CrossedMaterial<S>,
        actor: &mut impl CovarianceTransport<S>,
    ) -> Vector3<S> {
        let (sign, has_material) = (self.sense.sign::<S>(), lanes & S::ZERO.is_below(moments[0]));
        let mut moved = self.state;
        if has_material.any() {
            let before = actor.covariance()[(ANGLE_U, ANGLE_U)];
            let slab = Slab::silicon(moments[0], *xi);
            actor.material(has_material, &mut self.state, self.sense, &slab, S::ONE);
            // Seen from the start, a deflection θ after the path s is a deflection θ and an offset −s θ.
            let (c, inverse) = (actor.covariance(), S::ONE / moments[0]);
            let per_length = (c[(ANGLE_U, ANGLE_U)] - before) * inverse;
            for axis in 0..2 {
                let (offset, angle) = (LOC0 + axis, ANGLE_U + axis);
                let variance = per_length.mul_add(moments[2], c[(offset, offset)]);
                c[(offset, offset)].set_if(has_material, variance);
                let covariance = per_length.mul_add(-sign * moments[1], c[(angle, offset)]);
                c[(angle, offset)].set_if(has_material, covariance);
            }
            // The track bends with its mean q/p along the step.
            let share = moments[1] * inverse / path.greater(S::ONE);
            moved
                .qop
                .set_if(has_material, share.mul_add(moved.qop - self.state.qop, self.state.qop));
        }
        let (jacobian, field) =
            step_in_mean_field(stepper, detector.arena, &mut moved, self.bz, path * sign);
        actor.stepped(lanes, &jacobian);
        self.state.set_if(lanes, FreeState { qop: self.state.qop, ..moved });
        self.bz.set_if(lanes, field.z);
        self.material.set_if(lanes, [S::ZERO; 2]);
        field
    }
}

/// Returns the first module that the tracks in `lanes` cross, within `miss` mm, in the layer of `volume`, and
/// whether a second follows. A track that is on a module finds only those ahead of it. Any other track is
/// near the middle of the layer's depth, and finds those behind it too.
#[inline(always)]
fn next_module<S: Scalar, M: Metadata<Scalar = S, Navigator = LayerNavigator<S>>>(
    search: &ModuleSearch<'_, M>,
    lanes: S::Mask,
    volume: S::Integer,
    miss: S,
) -> (Target<S>, S::Mask) {
    let (Detector { view, arena }, helix) = (search.detector, &search.helix);
    let volume: Volume<S> = view.volumes.volumes.gather(arena, volume);
    let grid: Grid<S> = view.volumes.grids.gather(arena, volume.grid.masked(lanes));
    let (is_disc, r) = (grid.is_barrel.equals(0u32), helix.position.perp());
    // `rate` is the speed across the layer, times r.
    let [across, rate, min_rate] = Lanewise::select(
        is_disc,
        [helix.position.z, helix.direction.z * r, S::of(1e-3) * r],
        [r, helix.r_dr_ds(), S::of(MIN_INCIDENCE) * r * helix.direction.perp()],
    );
    let path_per_depth = r / rate.abs().greater(min_rate).times_sign_of(rate);
    let ends =
        [(grid.depth[0] - across) * path_per_depth, (grid.depth[1] - across) * path_per_depth];
    let is_entering = search.current_surface.equals(NONE);
    let enter = S::select(is_entering, ends[0].lesser(ends[1]), S::ZERO);
    let half = (S::HALF * (ends[0].greater(ends[1]) - enter)).greater(S::ZERO);

    let (mut first, mut has_second) = (Target::<S>::nowhere(), S::Mask::NONE);
    search.around(
        lanes,
        &grid,
        [S::select(lanes, enter + half, S::ZERO), half],
        miss + S::of(BOUNDS_MARGIN),
        #[inline(always)]
        |lanes, target| {
            let lanes = lanes
                & target.path.is_finite()
                & (is_entering | is_ahead(target.path, target.surface, search.current_surface));
            has_second |= lanes & !first.surface.equals(NONE);
            first.set_if(lanes & target.is_before(&first), target);
        },
    );
    (first, has_second)
}

/// Transports the covariance `c` along a straight line of `path` mm.
#[inline(always)]
fn transport_straight<S: Scalar>(c: &mut Symmetric5<S>, path: S) {
    let old = *c;
    // A loop would not be unrolled, and would put the covariance into a GPU's local memory.
    macro_rules! add_angles {
        ($($row:ident),+) => {$(
            c[($row, LOC0)] = path.mul_add(old[($row, ANGLE_U)], old[($row, LOC0)]);
            c[($row, LOC1)] = path.mul_add(old[($row, ANGLE_V)], old[($row, LOC1)]);
        )+};
    }
    add_angles!(ANGLE_U, ANGLE_V, QOP);
    c[(LOC0, LOC0)] = path.mul_add(c[(ANGLE_U, LOC0)] + old[(ANGLE_U, LOC0)], old[(LOC0, LOC0)]);
    c[(LOC1, LOC1)] = path.mul_add(c[(ANGLE_V, LOC1)] + old[(ANGLE_V, LOC1)], old[(LOC1, LOC1)]);
    c[(LOC1, LOC0)] = path.mul_add(c[(ANGLE_V, LOC0)] + old[(ANGLE_U, LOC1)], old[(LOC1, LOC0)]);
}
