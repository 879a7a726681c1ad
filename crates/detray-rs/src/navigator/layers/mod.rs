//! Navigation from layer to layer.
//!
//! Volumes are boxes in r and z that fill a cylinder about the beam line. Each has any number of
//! passive surfaces, and at most one layer of modules, found by a grid. One look along the exact
//! helix finds all that the track meets in a volume, and these then wait in a short queue.

mod grid;
mod look;
mod modules;
mod queue;
mod volume;

use algebra::{Integer, Lanewise, Mask, Scalar, Vector3};
pub(crate) use grid::Grid;
use look::Look;
use queue::Queue;
pub(crate) use volume::{Volume, Volumes};
#[cfg(feature = "std")]
pub(crate) use {grid::Axis, volume::Neighbour, volume::Portal};

use super::{NavigationQuery, Navigator, OPEN_SPACE, Search, Target};
use crate::StopReason;
use crate::geometry::{Detector, Metadata, NONE};
use crate::stop::StopReasons;

/// The faster navigator, for barrels and discs of flat modules in a field that is mostly along z.
///
/// `Geometry::fits_layer_navigator` tells whether a detector is of that kind. It can take a track
/// in each SIMD lane.
#[derive(Clone, Copy, Debug)]
pub struct LayerNavigator<S: Scalar> {
    volume: S::Integer,
    queue: Queue<S>,
    /// Whether the look that filled the queue was for modules too.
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
        (0..view.volumes.boxes.len()).find(|&index| {
            let Volume { r: [r_min, r_max], z: [z_min, z_max], .. } =
                view.volumes.boxes.get(arena, index);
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
    fn forget(&mut self, lanes: S::Mask) {
        self.queue.forget(lanes);
    }

    #[inline(always)]
    fn next<M: Metadata<Scalar = S, Navigator = Self>>(
        &mut self,
        mut lanes: S::Mask,
        detector: Detector<'_, M>,
        NavigationQuery { trajectory, sight, standing_on, search, goal }: NavigationQuery<S>,
        stops: &mut StopReasons<S>,
    ) -> Target<S> {
        self.queue.forget(lanes & (search.seeks_modules ^ self.has_modules));
        self.has_modules.set_if(lanes, search.seeks_modules);
        let mut looks = lanes & self.queue.is_empty();
        let may_be_here =
            looks & self.queue.is_whole & goal.surface.is_below(detector.view.modules());
        if may_be_here.any() {
            looks &= !(may_be_here
                & detector.volume_of(goal.surface.masked(may_be_here)).equals(self.volume));
        }
        if looks.any() {
            let look = Look {
                detector,
                helix: trajectory.about_z(),
                standing_on,
                sight,
                found: self.queue,
            };
            self.look(looks, look, &search, goal, stops);
            lanes &= !stops.any();
        }

        let first = self.queue.first();
        let mut target = Target::select(goal.is_before(&first), goal, first);
        let is_far = sight.is_below(target.path);
        if is_far.any() {
            target.set_if(is_far, Target::in_open_space(short_of(target.path, sight)));
        }
        self.queue.advance(
            S::select(lanes, target.path, S::ZERO),
            lanes & target.surface.equals(first.surface),
        );
        self.queue
            .forget(lanes & (target.surface.equals(OPEN_SPACE) | target.path.is_below(-S::ONE)));
        stops.note(lanes & !target.path.is_finite(), StopReason::Unreachable);
        target
    }
}

impl<S: Scalar> LayerNavigator<S> {
    /// Fills the queue from the first volume that holds anything, or the goal.
    #[inline(always)]
    fn look<M: Metadata<Scalar = S, Navigator = Self>>(
        &mut self,
        mut lanes: S::Mask,
        mut look: Look<'_, M>,
        search: &Search<S>,
        goal: Target<S>,
        stops: &mut StopReasons<S>,
    ) {
        let (Detector { view, arena }, helix) = (look.detector, look.helix);
        // Crossings are found within half a turn, so none is missed within a quarter.
        let quarter_turn = S::HALF * S::PI / helix.turn_rate.abs();
        let (mut index, mut entry, mut outwardness) = (self.volume, S::ZERO, helix.outwardness());

        // Within a quarter turn r turns round once at most, so no volume is entered three times.
        for _ in 0..2 * view.volumes.boxes.len() {
            let volume: Volume<S> = view.volumes.boxes.gather(arena, index.masked(lanes));
            let (exit, face) = look.exit(lanes, &volume, entry, outwardness);
            let (end, unseen) = (exit.lesser(quarter_turn), lanes & !look.found.is_whole);
            if unseen.any() {
                let ahead = S::Integer::count(S::ZERO.is_below(helix.outwardness())) + 2;
                let may_turn = !face.equals(ahead);
                look.found.is_whole |= unseen;
                look.passives(unseen, &volume, end, may_turn);
                let has_layer = unseen & search.seeks_modules & !volume.grid.equals(NONE);
                if has_layer.any() {
                    let grid = view.volumes.grids.gather(arena, volume.grid.masked(has_layer));
                    look.modules(has_layer, &grid, end, may_turn, &search.tolerance);
                }
            }
            look.found
                .insert(lanes & quarter_turn.is_at_most(exit), Target::in_open_space(quarter_turn));

            let has_found = lanes & (!look.found.is_empty() | goal.path.is_at_most(end));
            if has_found.any() {
                let path = look.found.first().path.lesser(goal.path);
                // Otherwise the step ends in an earlier volume, and the next look crosses the portals.
                let gets_here =
                    path.is_at_most(look.sight) | entry.is_at_most(short_of(path, look.sight));
                self.volume.set_if(has_found & gets_here, index);
                self.queue.set_if(has_found, look.found);
                lanes &= !has_found;
                if !lanes.any() {
                    return;
                }
            }
            let at_portal = helix.at(S::select(lanes, exit, S::ZERO));
            let along =
                S::select(face.is_below(2u32), at_portal.position.perp(), at_portal.position.z);
            index = look.behind(lanes, volume.portals + face, along);
            let is_outside = lanes & index.equals(NONE);
            stops.note(is_outside, StopReason::LeftDetector);
            lanes &= !is_outside;
            if !lanes.any() {
                return;
            }
            (entry, outwardness, look.found.is_whole) =
                (exit, at_portal.outwardness(), S::Mask::NONE);
        }
        stops.note(lanes, StopReason::StepLimit);
    }
}

/// How far to go towards something that is out of sight.
#[inline(always)]
fn short_of<S: Scalar>(path: S, sight: S) -> S {
    path - (path * S::of(0.1)).greater(sight * S::HALF)
}
