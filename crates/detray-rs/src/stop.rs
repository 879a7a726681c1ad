//! The reasons for which a propagation ends.

use core::fmt;

use algebra::{Integer, Lanewise, Scalar, Wide};

/// The reason why a track cannot be propagated further.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StopReason {
    /// The track left the outermost volume.
    LeftDetector = 0,
    /// The track does not intersect its target surface.
    Unreachable = 1,
    /// The track exceeded the limit on the number of steps, or a step gave a position that is not
    /// finite.
    StepLimit = 2,
    /// An [`Actor`](crate::actors::Actor) aborted the propagation.
    Aborted = 3,
}

impl fmt::Display for StopReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::LeftDetector => "the track left the detector",
            Self::Unreachable => "the track does not intersect its target surface",
            Self::StepLimit => "the track reached the step limit",
            Self::Aborted => "an actor aborted the propagation",
        })
    }
}

impl core::error::Error for StopReason {}

/// An optional [`StopReason`] for each SIMD lane.
#[derive(Clone, Copy, Debug)]
pub struct StopReasons<S: Scalar>(S::Integer);

impl<S: Scalar> StopReasons<S> {
    /// The value of a lane that has not stopped. Any other lane holds its reason's discriminant.
    const NONE: u32 = u32::MAX;

    #[inline(always)]
    pub(crate) fn none() -> Self {
        Self(Self::NONE.into())
    }

    /// Records `stop` as the reason of each of `lanes`.
    #[inline(always)]
    pub(crate) fn record(&mut self, lanes: S::Mask, stop: StopReason) {
        self.0.set_if(lanes, (stop as u32).into());
    }

    /// Returns the mask of the lanes that have stopped, for any reason.
    #[inline(always)]
    pub fn any(&self) -> S::Mask {
        !self.0.equals(Self::NONE)
    }

    /// Returns the mask of the lanes that have stopped for the reason `stop`.
    #[inline(always)]
    pub fn by(&self, stop: StopReason) -> S::Mask {
        self.0.equals(stop as u32)
    }

    /// Returns why the lane `index` has stopped, or `None` if it has not.
    #[inline(always)]
    pub fn lane(&self, index: usize) -> Option<StopReason> {
        match self.0.lane(index) {
            0 => Some(StopReason::LeftDetector),
            1 => Some(StopReason::Unreachable),
            2 => Some(StopReason::StepLimit),
            3 => Some(StopReason::Aborted),
            _ => None,
        }
    }
}
