//! Finding the next surface of a track.
//!
//! The navigator looks along the track's local helix, through the portals of as many volumes as it
//! must, so the track is stepped only to surfaces that matter. One look finds all that the track
//! meets in a volume, and these then wait in a short queue.

mod look;
mod queue;
mod search;

use algebra::Real;
use look::Look;
pub(crate) use queue::{Queue, Target};
pub(crate) use search::projected;
pub use search::{Goal, Search, Tolerance};

use crate::geometry::{Detector, Metadata, NONE};
use crate::{Helix, Stop};

/// Where in the detector a track is, and what lies just ahead.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Navigator<S> {
    volume: u32,
    /// The surface that it stands on, or `NONE`.
    pub surface: u32,
    queue: Queue<S>,
    /// Whether the look that filled the queue was for modules too.
    has_modules: bool,
}

impl Goal {
    /// Where `helix` reaches the goal.
    #[inline(always)]
    pub(crate) fn along<S: Real, M: Metadata<Scalar = S>>(
        self,
        detector: Detector<'_, M>,
        helix: &Helix<S>,
    ) -> Result<Target<S>, Stop> {
        let target = match self {
            Self::Exit => return Ok(Target::NOWHERE),
            Self::BeamLine => Target { path: helix.to_beam_line(), surface: Queue::<S>::BEAM_LINE },
            Self::Module(surface) => {
                Target { path: helix.to_plane(&detector.transform(surface)), surface }
            }
        };
        if target.path.is_finite() { Ok(target) } else { Err(Stop::Unreachable) }
    }
}

impl<S: Real> Navigator<S> {
    #[inline(always)]
    pub fn new(volume: u32, surface: u32) -> Self {
        Self { volume, surface, queue: Queue::UNKNOWN, has_modules: false }
    }

    /// The track is on a module of `volume`, which a goal off its edges need not have led it into.
    #[inline(always)]
    pub fn enter(&mut self, volume: u32) {
        if volume != self.volume {
            *self = Self::new(volume, self.surface);
        }
    }

    /// The next place to step to along `helix`, which is to be trusted for `sight` mm.
    #[inline(always)]
    pub fn next<M: Metadata<Scalar = S>>(
        &mut self,
        detector: Detector<'_, M>,
        helix: Helix<S>,
        modules: Option<Tolerance<S>>,
        goal: Target<S>,
        sight: S,
    ) -> Result<Target<S>, Stop> {
        if modules.is_some() != self.has_modules {
            (self.queue, self.has_modules) = (Queue::UNKNOWN, modules.is_some());
        }
        let is_here =
            goal.surface < detector.view.modules && detector.volume_of(goal.surface) == self.volume;
        if self.queue.is_empty() && !(self.queue.is_whole && is_here) {
            self.look(
                Look { detector, helix, standing_on: self.surface, sight, found: self.queue },
                modules,
                goal,
            )?;
        }
        let first = self.queue.first();
        let mut target = if goal.is_before(&first) { goal } else { first };
        if target.path > sight {
            target = Target { path: short_of(target.path, sight), surface: Queue::<S>::OPEN_SPACE };
        }
        self.queue.advance(target.path, target.surface == first.surface);
        if target.surface == Queue::<S>::OPEN_SPACE || target.path < -S::ONE {
            self.queue = Queue::UNKNOWN;
        }
        self.surface = target.surface;
        if target.path.is_finite() { Ok(target) } else { Err(Stop::Unreachable) }
    }

    /// Fills the queue from the first volume that holds anything, or the goal.
    #[inline(always)]
    fn look<M: Metadata<Scalar = S>>(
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
        for _ in 0..2 * view.volumes.len() {
            let volume = view.volumes.get(arena, index);
            let (exit, face) = look.exit(&volume, entry, outwardness);
            let end = exit.lesser(quarter_turn);
            if !look.found.is_whole {
                let may_turn = face != if helix.outwardness() > S::ZERO { 3 } else { 2 };
                look.found.is_whole = true;
                look.passives(&volume, end, may_turn);
                if let Some(tolerance) = &modules
                    && volume.grid != NONE
                {
                    look.modules(&view.grids.get(arena, volume.grid), end, may_turn, tolerance);
                }
            }
            if quarter_turn <= exit {
                look.found.insert(quarter_turn, Queue::<S>::OPEN_SPACE);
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
