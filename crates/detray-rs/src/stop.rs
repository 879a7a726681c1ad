//! How a propagation ends.

use core::fmt;

use algebra::{Integer, Lanewise, Scalar, Wide};

/// Why a track goes no further.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StopReason {
    /// It left the outermost volume.
    LeftDetector = 0,
    /// It does not meet the surface that it was sent to.
    Unreachable = 1,
    /// It took more steps than any sound track needs, or a step ended at no finite position.
    StepLimit = 2,
    /// An [`Actor`](crate::actors::Actor) ended it.
    Aborted = 3,
}

impl fmt::Display for StopReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::LeftDetector => "the track left the detector",
            Self::Unreachable => "the track does not meet its target",
            Self::StepLimit => "the track reached the step limit",
            Self::Aborted => "an actor ended the track",
        })
    }
}

impl core::error::Error for StopReason {}

/// A [`StopReason`] or none, for each lane.
#[derive(Clone, Copy, Debug)]
pub struct StopReasons<S: Scalar>(S::Integer);

impl<S: Scalar> StopReasons<S> {
    const NONE: u32 = u32::MAX;

    #[inline(always)]
    pub(crate) fn none() -> Self {
        Self(Self::NONE.into())
    }

    #[inline(always)]
    pub(crate) fn note(&mut self, lanes: S::Mask, stop: StopReason) {
        self.0.set_if(lanes, (stop as u32).into());
    }

    /// The lanes that have stopped.
    #[inline(always)]
    pub fn any(&self) -> S::Mask {
        !self.0.equals(Self::NONE)
    }

    /// The lanes that have stopped for this reason.
    #[inline(always)]
    pub fn by(&self, stop: StopReason) -> S::Mask {
        self.0.equals(stop as u32)
    }

    /// Why lane `index` has stopped, if it has.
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
