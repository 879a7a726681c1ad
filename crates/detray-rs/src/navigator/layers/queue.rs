//! The next few surfaces of a track, in order.

use algebra::Real;

use crate::navigator::Target;

/// A layer's support and the modules that overlap at a corner nearly always fit.
const LENGTH: usize = 4;

/// Targets within one volume. Indices are constant throughout, so it stays in registers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Queue<S> {
    targets: [Target<S>; LENGTH],
    /// Whether the volume holds nothing more for the track.
    pub is_whole: bool,
}

impl<S: Real> Queue<S> {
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
