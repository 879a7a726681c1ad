//! Navigation from layer to layer.
//!
//! Volumes are boxes in r and z that fill a cylinder about the beam line. Each has any number of
//! passive surfaces, and at most one layer of modules, found by a grid. One look along the exact
//! helix finds all that the track meets in a volume, and these then wait in a short queue.

mod grid;
mod look;
mod queue;
mod volume;

use algebra::{Real, Vector3};
pub(crate) use grid::Grid;
use look::Look;
use queue::Queue;
pub(crate) use volume::{Volume, Volumes};
#[cfg(feature = "std")]
pub(crate) use {grid::Axis, volume::Neighbour, volume::Portal};

use super::{Navigator, OPEN_SPACE, Outlook, Target, Tolerance};
use crate::Stop;
use crate::geometry::{Detector, Metadata, NONE};

/// The faster navigator, for barrels and discs of flat modules in a field that is mostly along z.
///
/// `Geometry::fits_layer_navigator` tells whether a detector is of that kind.
#[derive(Clone, Copy, Debug)]
pub struct LayerNavigator<S> {
    volume: u32,
    queue: Queue<S>,
    /// Whether the look that filled the queue was for modules too.
    has_modules: bool,
}

impl<S: Real> Navigator<S> for LayerNavigator<S> {
    type Volumes = Volumes<S>;
    const IS_PLAIN: bool = true;

    #[cfg(feature = "std")]
    fn store<'a>(
        geometry: &'a crate::builder::Geometry,
        surfaces: &mut crate::builder::SurfaceTable<'a>,
        image: &mut vecmem::Image,
    ) -> Result<Volumes<S>, crate::builder::Error> {
        crate::builder::store_layers(geometry, surfaces, image)
    }

    #[inline(always)]
    fn volume_at<M: Metadata<Scalar = S, Navigator = Self>>(
        Detector { view, arena }: Detector<'_, M>,
        position: Vector3<S>,
    ) -> Option<u32> {
        let r = position.perp();
        (0..view.volumes.boxes.len()).find(|&index| {
            let Volume { r: [r_min, r_max], z: [z_min, z_max], .. } =
                view.volumes.boxes.get(arena, index);
            r >= r_min && r <= r_max && position.z >= z_min && position.z <= z_max
        })
    }

    #[inline(always)]
    fn in_volume(volume: u32) -> Self {
        Self { volume, queue: Queue::UNKNOWN, has_modules: false }
    }

    #[inline(always)]
    fn enter(&mut self, volume: u32) {
        if volume != self.volume {
            *self = Self::in_volume(volume);
        }
    }

    #[inline(always)]
    fn forget(&mut self) {
        self.queue = Queue::UNKNOWN;
    }

    #[inline(always)]
    fn next<M: Metadata<Scalar = S, Navigator = Self>>(
        &mut self,
        detector: Detector<'_, M>,
        Outlook { trajectory, sight, standing_on, modules, goal }: Outlook<S>,
    ) -> Result<Target<S>, Stop> {
        let helix = trajectory.about_z();
        if modules.is_some() != self.has_modules {
            (self.queue, self.has_modules) = (Queue::UNKNOWN, modules.is_some());
        }
        let is_here = goal.surface < detector.view.modules()
            && detector.volume_of(goal.surface) == self.volume;
        if self.queue.is_empty() && !(self.queue.is_whole && is_here) {
            self.look(
                Look { detector, helix, standing_on, sight, found: self.queue },
                modules,
                goal,
            )?;
        }
        let first = self.queue.first();
        let mut target = if goal.is_before(&first) { goal } else { first };
        if target.path > sight {
            target = Target { path: short_of(target.path, sight), surface: OPEN_SPACE };
        }
        self.queue.advance(target.path, target.surface == first.surface);
        if target.surface == OPEN_SPACE || target.path < -S::ONE {
            self.queue = Queue::UNKNOWN;
        }
        if target.path.is_finite() { Ok(target) } else { Err(Stop::Unreachable) }
    }
}

impl<S: Real> LayerNavigator<S> {
    /// Fills the queue from the first volume that holds anything, or the goal.
    #[inline(always)]
    fn look<M: Metadata<Scalar = S, Navigator = Self>>(
        &mut self,
        mut look: Look<'_, M>,
        modules: Option<Tolerance<S>>,
        goal: Target<S>,
    ) -> Result<(), Stop> {
        let (Detector { view, arena }, helix) = (look.detector, look.helix);
        // Crossings are found within half a turn, so none is missed within a quarter.
        let quarter_turn = S::HALF * S::PI / helix.turn_rate.abs();
        let (mut index, mut entry, mut outwardness) = (self.volume, S::ZERO, helix.outwardness());

        // Within a quarter turn r turns round once at most, so no volume is entered three times.
        for _ in 0..2 * view.volumes.boxes.len() {
            let volume = view.volumes.boxes.get(arena, index);
            let (exit, face) = look.exit(&volume, entry, outwardness);
            let end = exit.lesser(quarter_turn);
            if !look.found.is_whole {
                let may_turn = face != if helix.outwardness() > S::ZERO { 3 } else { 2 };
                look.found.is_whole = true;
                look.passives(&volume, end, may_turn);
                if let Some(tolerance) = &modules
                    && volume.grid != NONE
                {
                    look.modules(
                        &view.volumes.grids.get(arena, volume.grid),
                        end,
                        may_turn,
                        tolerance,
                    );
                }
            }
            if quarter_turn <= exit {
                look.found.insert(quarter_turn, OPEN_SPACE);
            }

            if !look.found.is_empty() || goal.path <= end {
                let path = look.found.first().path.lesser(goal.path);
                // Otherwise the step ends in an earlier volume, and the next look crosses the portals.
                if path <= look.sight || entry <= short_of(path, look.sight) {
                    self.volume = index;
                }
                self.queue = look.found;
                return Ok(());
            }
            let at_portal = helix.at(exit);
            let along = if face < 2 { at_portal.position.perp() } else { at_portal.position.z };
            index = look.behind(volume.portals + face, along);
            if index == NONE {
                return Err(Stop::LeftDetector);
            }
            (entry, outwardness, look.found.is_whole) = (exit, at_portal.outwardness(), false);
        }
        Err(Stop::StepLimit)
    }
}

/// How far to go towards something that is out of sight.
#[inline(always)]
fn short_of<S: Real>(path: S, sight: S) -> S {
    path - (path * S::of(0.1)).greater(sight * S::HALF)
}
