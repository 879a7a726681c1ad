//! The next few surfaces of a track, in order.

use algebra::Real;

use crate::geometry::NONE;

/// Surfaces closer than this along the track, in mm, are taken in the order of their indices.
pub(super) const SAME_PLACE: f64 = 1e-3;
/// A layer's support and the modules that overlap at a corner nearly always fit.
const LENGTH: usize = 4;

/// The end of a step.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target<S> {
    pub path: S,
    /// A surface, or one of the two constants of [`Queue`].
    pub surface: u32,
}

impl<S: Real> Target<S> {
    pub const NOWHERE: Self = Self { path: S::INFINITY, surface: Queue::<S>::OPEN_SPACE };

    #[inline(always)]
    pub fn is_before(&self, other: &Self) -> bool {
        let slack = S::of(SAME_PLACE);
        self.path < other.path + if self.surface < other.surface { slack } else { -slack }
    }
}

/// Targets within one volume. Indices are constant throughout, so it stays in registers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Queue<S> {
    targets: [Target<S>; LENGTH],
    /// Whether the volume holds nothing more for the track.
    pub is_whole: bool,
}

impl<S: Real> Queue<S> {
    /// No surface: the track is to look again from there.
    pub const OPEN_SPACE: u32 = NONE;
    pub const BEAM_LINE: u32 = NONE - 1;
    /// Before a look.
    pub const UNKNOWN: Self = Self { targets: [Target::NOWHERE; LENGTH], is_whole: false };

    #[inline(always)]
    pub fn first(&self) -> Target<S> {
        self.targets[0]
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.targets[0].path == S::INFINITY
    }

    #[inline(always)]
    pub fn insert(&mut self, path: S, surface: u32) {
        let mut carried = Target { path, surface };
        for i in 0..LENGTH {
            let held = self.targets[i];
            (self.targets[i], carried) =
                if carried.is_before(&held) { (carried, held) } else { (held, carried) };
        }
        self.is_whole &= carried.path == S::INFINITY;
    }

    /// Takes the track on by `path`, and past the first target if it `arrives` there.
    #[inline(always)]
    pub fn advance(&mut self, path: S, arrives: bool) {
        for i in 0..LENGTH {
            if arrives {
                self.targets[i] =
                    if i + 1 < LENGTH { self.targets[i + 1] } else { Target::NOWHERE };
            }
            self.targets[i].path -= path;
        }
    }
}
