//! Navigation from layer to layer.
//!
//! The volumes are rectangles in r and z that together fill a cylinder about the beam line. Each
//! has any number of passive surfaces, and at most one layer of modules with a surface grid. One
//! search along the exact helix finds the *candidates*: the surfaces that the track will cross in a
//! volume. They are kept in a short queue, and become the targets of the following steps. The next
//! search takes place when the queue is empty.

mod extrapolator;
mod finder;
mod grid;
mod modules;
mod queue;
mod volume;
mod walk;

use algebra::{Integer, Lanewise, Mask, Scalar, Vector3};
pub use extrapolator::LayerExtrapolator;
use finder::CandidateFinder;
pub(crate) use grid::Grid;
use queue::Queue;
pub(crate) use volume::{PassiveSheet, Volume, Volumes};
#[cfg(feature = "std")]
pub(crate) use {grid::Axis, volume::Neighbour, volume::Portal};

use super::{NO_SURFACE, NavigationQuery, Navigator, Search, Target};
use crate::StopReason;
use crate::geometry::{Detector, Metadata, NONE};
use crate::stop::StopReasons;

/// The faster navigator, for barrels and discs of flat modules in a field that is mostly along z.
///
/// `Geometry::fits_layer_navigator` tells whether a detector is of that kind. This navigator can
/// follow one track in each SIMD lane.
#[derive(Clone, Copy, Debug)]
pub struct LayerNavigator<S: Scalar> {
    /// The index of the volume that the track is in, or that the queued targets are in.
    volume: S::Integer,
    queue: Queue<S>,
    /// Whether the search that filled the queue included modules.
    has_modules: S::Mask,
}

algebra::lanewise!(LayerNavigator<S: Scalar> { volume, queue, has_modules });

impl<S: Scalar> Navigator<S> for LayerNavigator<S> {
    type Volumes = Volumes<S::Number>;
    const IS_LAYERED: bool = true;

    #[cfg(feature = "std")]
    fn store<'a>(
        geometry: &'a crate::builder::Geometry,
        surfaces: &mut crate::builder::SurfaceTable<'a>,
        image: &mut vecmem::Image,
    ) -> Result<Volumes<S::Number>, crate::builder::Error> {
        crate::builder::store_layers(geometry, surfaces, image)
    }

    #[inline(always)]
    fn volume_at<M: Metadata<Scalar = S, Navigator = Self>>(
        Detector { view, arena }: Detector<'_, M>,
        position: Vector3<S::Number>,
    ) -> Option<u32> {
        let r = position.perp();
        (0..view.volumes.volumes.len()).find(|&index| {
            let Volume { r: [r_min, r_max], z: [z_min, z_max], .. } =
                view.volumes.volumes.get(arena, index);
            r >= r_min && r <= r_max && position.z >= z_min && position.z <= z_max
        })
    }

    #[inline(always)]
    fn in_volume(volume: S::Integer) -> Self {
        Self { volume, queue: Queue::unknown(), has_modules: S::Mask::NONE }
    }

    #[inline(always)]
    fn enter(&mut self, lanes: S::Mask, volume: S::Integer) {
        let elsewhere = lanes & !volume.equals(self.volume);
        if elsewhere.any() {
            self.set_if(elsewhere, Self::in_volume(volume));
        }
    }

    #[inline(always)]
    fn invalidate(&mut self, lanes: S::Mask) {
        self.queue.invalidate(lanes);
    }

    #[inline(always)]
    fn next<M: Metadata<Scalar = S, Navigator = Self>>(
        &mut self,
        mut lanes: S::Mask,
        detector: Detector<'_, M>,
        query: NavigationQuery<S>,
        stops: &mut StopReasons<S>,
    ) -> Target<S> {
        let NavigationQuery { trajectory, look_ahead, current_surface, search, goal } = query;
        // The queue is stale if the caller has switched between stopping at modules and ignoring
        // them.
        self.queue.invalidate(lanes & (search.seeks_modules ^ self.has_modules));
        self.has_modules.set_if(lanes, search.seeks_modules);
        let mut needs_search = lanes & self.queue.is_empty();
        // If the goal is a module of this volume, and no candidates remain in the volume, the track
        // can step to the goal without a search.
        let goal_may_be_here =
            needs_search & self.queue.is_complete & goal.surface.is_below(detector.view.modules());
        if goal_may_be_here.any() {
            needs_search &= !(goal_may_be_here
                & detector.volume_of(goal.surface.masked(goal_may_be_here)).equals(self.volume));
        }
        if needs_search.any() {
            let finder = CandidateFinder {
                detector,
                helix: trajectory.about_z(),
                current_surface,
                look_ahead,
                found: self.queue,
            };
            self.find_candidates(needs_search, finder, &search, goal, stops);
            lanes &= !stops.any();
        }

        let first = self.queue.first();
        let mut target = Target::select(goal.is_before(&first), goal, first);
        let is_far = look_ahead.is_below(target.path);
        if is_far.any() {
            target
                .set_if(is_far, Target::without_surface(approach_length(target.path, look_ahead)));
        }
        self.queue.advance(
            S::select(lanes, target.path, S::ZERO),
            lanes & target.surface.equals(first.surface),
        );
        // Search again after a step that ends on no surface, or that goes back by more than 1 mm.
        self.queue.invalidate(
            lanes & (target.surface.equals(NO_SURFACE) | target.path.is_below(-S::ONE)),
        );
        stops.record(lanes & !target.path.is_finite(), StopReason::Unreachable);
        target
    }
}

impl<S: Scalar> LayerNavigator<S> {
    /// Follows the helix from volume to volume, and fills the queue from the first volume that
    /// contains a candidate or the goal.
    #[inline(always)]
    fn find_candidates<M: Metadata<Scalar = S, Navigator = Self>>(
        &mut self,
        mut lanes: S::Mask,
        mut finder: CandidateFinder<'_, M>,
        search: &Search<S>,
        goal: Target<S>,
        stops: &mut StopReasons<S>,
    ) {
        let (Detector { view, arena }, helix) = (finder.detector, finder.helix);
        // `Helix` finds intersections only within half a turn forward or backward. A search stops
        // after a quarter turn, which is safely inside that range.
        let quarter_turn = S::HALF * S::PI / helix.turn_rate.abs();
        let (mut index, mut entry, mut r_dr_ds) = (self.volume, S::ZERO, helix.r_dr_ds());

        // The radial motion reverses at most once in a quarter turn, so no volume is entered more
        // than twice.
        for _ in 0..2 * view.volumes.volumes.len() {
            let volume: Volume<S> = view.volumes.volumes.gather(arena, index.masked(lanes));
            let (exit, face) = finder.exit(lanes, &volume, entry, r_dr_ds);
            let (end, unsearched) = (exit.lesser(quarter_turn), lanes & !finder.found.is_complete);
            if unsearched.any() {
                // The portals 2 and 3 are the inner and the outer cylinder. Unless the track leaves
                // through the one that it is now moving towards, its radial motion may reverse.
                let radial_face = S::Integer::count(S::ZERO.is_below(helix.r_dr_ds())) + 2;
                let may_turn = !face.equals(radial_face);
                finder.found.is_complete |= unsearched;
                finder.find_passives(unsearched, &volume, end, may_turn);
                let has_layer = unsearched & search.seeks_modules & !volume.grid.equals(NONE);
                if has_layer.any() {
                    let grid = view.volumes.grids.gather(arena, volume.grid.masked(has_layer));
                    finder.find_modules(has_layer, &grid, end, may_turn, &search.tolerance);
                }
            }
            finder.found.insert(
                lanes & quarter_turn.is_at_most(exit),
                Target::without_surface(quarter_turn),
            );

            let has_found = lanes & (!finder.found.is_empty() | goal.path.is_at_most(end));
            if has_found.any() {
                let path = finder.found.first().path.lesser(goal.path);
                // A step towards a distant target stops short, possibly before this volume. The
                // current volume then stays as it is, and the next search starts from there.
                let reaches_volume = path.is_at_most(finder.look_ahead)
                    | entry.is_at_most(approach_length(path, finder.look_ahead));
                self.volume.set_if(has_found & reaches_volume, index);
                self.queue.set_if(has_found, finder.found);
                lanes &= !has_found;
                if !lanes.any() {
                    return;
                }
            }
            let at_portal = helix.at(S::select(lanes, exit, S::ZERO));
            let along =
                S::select(face.is_below(2u32), at_portal.position.perp(), at_portal.position.z);
            index = view.volumes.behind(arena, lanes, volume.portals + face, along);
            let is_outside = lanes & index.equals(NONE);
            stops.record(is_outside, StopReason::LeftDetector);
            lanes &= !is_outside;
            if !lanes.any() {
                return;
            }
            (entry, r_dr_ds, finder.found.is_complete) = (exit, at_portal.r_dr_ds(), S::Mask::NONE);
        }
        stops.record(lanes, StopReason::StepLimit);
    }
}

/// Returns the length of a step towards a target beyond the look-ahead distance. The step ends
/// short of the target, by a tenth of `path` or by half of `look_ahead`, whichever is more, so that
/// the navigator can search again from nearby.
#[inline(always)]
fn approach_length<S: Scalar>(path: S, look_ahead: S) -> S {
    path - (path * S::of(0.1)).greater(look_ahead * S::HALF)
}
