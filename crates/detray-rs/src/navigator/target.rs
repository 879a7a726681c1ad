//! What a navigator is asked, and what it answers.

use algebra::Real;

use super::{Goal, Tolerance};
use crate::geometry::{Detector, Frame, Metadata, NONE};
use crate::{Stop, Trajectory};

/// Surfaces closer than this along the track, in mm, are taken in the order of their indices.
pub(crate) const SAME_PLACE: f64 = 1e-3;
/// Widens masks, in mm, for the error of a parabola. The propagator tests again on arrival.
pub(crate) const MASK_SLACK: f64 = 0.05;

/// As a target, no surface: the track is to look again from there.
pub(crate) const OPEN_SPACE: u32 = NONE;
pub(crate) const BEAM_LINE: u32 = NONE - 1;

#[derive(Clone, Copy, Debug)]
pub struct Outlook<S: Real> {
    pub(crate) trajectory: Trajectory<S>,
    /// How far that is to be trusted.
    pub(crate) sight: S,
    /// The surface that the track stands on, or `NONE`.
    pub(crate) standing_on: u32,
    /// `None` to pass modules by.
    pub(crate) modules: Option<Tolerance<S>>,
    pub(crate) goal: Target<S>,
}

/// The end of a step.
#[derive(Clone, Copy, Debug)]
pub struct Target<S> {
    pub(crate) path: S,
    /// A surface, `OPEN_SPACE` or `BEAM_LINE`.
    pub(crate) surface: u32,
}

impl<S: Real> Target<S> {
    pub(crate) const NOWHERE: Self = Self { path: S::INFINITY, surface: OPEN_SPACE };

    #[inline(always)]
    pub(crate) fn is_before(&self, other: &Self) -> bool {
        let slack = S::of(SAME_PLACE);
        self.path < other.path + if self.surface < other.surface { slack } else { -slack }
    }
}

/// Whether a track that is `standing_on` one surface has yet to cross another, at `path`.
#[inline(always)]
pub(crate) fn is_ahead<S: Real>(path: S, surface: u32, standing_on: u32) -> bool {
    // `NONE` wraps to 0, so a track on no surface has passed none.
    let passed = surface < standing_on.wrapping_add(1);
    path > if passed { S::of(SAME_PLACE) } else { -S::of(SAME_PLACE) }
}

impl Goal {
    /// Where `trajectory` reaches the goal.
    #[inline(always)]
    pub(crate) fn along<S: Real, M: Metadata<Scalar = S>>(
        self,
        detector: Detector<'_, M>,
        trajectory: &Trajectory<S>,
    ) -> Result<Target<S>, Stop> {
        let (path, surface) = match self {
            Self::Exit => return Ok(Target::NOWHERE),
            Self::BeamLine => (trajectory.about_z().to_beam_line(), BEAM_LINE),
            Self::Module(module) if Detector::<M>::IS_PLAIN => {
                (trajectory.about_z().to_plane(&detector.transform(module)), module)
            }
            Self::Module(module) => {
                let surface = detector.unbounded(module);
                let guess = match surface.frame {
                    // Of two crossings of a plane, that near the module is meant.
                    Frame::Plane => (surface.placement.translation - trajectory.position)
                        .dot(trajectory.direction),
                    // Of a cylinder's, the first ahead.
                    Frame::Cylinder => {
                        let (first, second) =
                            trajectory.parabola().height(&surface).crossings(surface.frame);
                        let ahead = if first > -S::ONE { first } else { second };
                        if ahead.is_finite() { ahead } else { S::ZERO }
                    }
                    _ => S::ZERO,
                };
                (trajectory.settle(&surface, guess), module)
            }
        };
        if path.is_finite() { Ok(Target { path, surface }) } else { Err(Stop::Unreachable) }
    }
}
