//! Track finding in a row of planes: a telescope, or a forward spectrometer. `docs/planes.md` describes the
//! method.
//!
//! All kernels work in the *beam's frame*, whose z axis is the beam's direction. The *front* planes are those
//! before any magnet. [`FindLines`] finds straight tracks in them, with a candidate for each measurement, and
//! [`PruneLines`] drops those that are parts of others. The kernels of `extend` follow the rest through the
//! magnet.

mod anchors;
mod deviations;
mod extend;
mod filter;
mod ghosts;
mod hits;
#[cfg(feature = "std")]
pub(crate) mod host;
#[cfg(feature = "std")]
pub(crate) mod layout;
mod lines;
mod prune;
#[cfg(feature = "std")]
pub(crate) mod tables;
mod trajectories;

use algebra::{Gap, Real, Transform3, Vector3};
use detray::geometry::{DetectorView, General};
pub use extend::{FindAnchors, FollowAnchors, JoinExtensions, TraceTracks};
pub use ghosts::MarkAmbiguous;
pub use hits::SortHits;
pub use lines::FindLines;
pub use prune::{ListStarts, PruneLines};
use vecmem::View;

use crate::batch::Batch;
use crate::candidates::Candidates;
use crate::clustering::Measurements;
use crate::kalman::EDGE_SIGMAS;
use crate::kernel::Memory;

/// The most holes that may follow each other.
const MAX_HOLES_IN_A_ROW: u32 = 2;

/// The most passes that can precede another.
const MARKED_PASSES: u32 = 3;
/// The marks of each measurement: one for each of those passes, and one for being [contested](ghosts).
const MARKS: u32 = MARKED_PASSES + 1;

/// The box around a plane in the beam's frame, in mm. Most planes are passed over by this alone.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct PlaneBox<S: Real> {
    pub centre: Vector3<S>,
    pub half: Vector3<S>,
}

algebra::pod!(PlaneBox<S: Real> { centre, half });

/// A flat module or passive surface.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Plane<S: Real> {
    /// Its aligned placement in the beam's frame.
    pub placement: Transform3<S>,
    /// 1 over the range of each local coordinate.
    pub inverse_size: [S; 2],
    /// The variance of its scattering angle for a fast particle of 1 GeV at normal incidence, in rad².
    pub scattering: S,
    /// The index of its module, or `NONE` if it is passive or under test.
    pub module: u32,
    /// 1 if a track that crosses it should leave a hit, and otherwise 0.
    pub is_working: u32,
    /// For a plane behind the front ones, its index in [`Stations::positions`](trajectories::Stations).
    pub station: u32,
    /// The first planes of the two nearest stations upstream that measure what this one does, or `NONE`.
    pub confirming: [u32; 2],
    pub gap: Gap<S, 1>,
}

algebra::pod!(Plane<S: Real> { placement, inverse_size, scattering, module, is_working, station, confirming, gap });

/// The planes of a detector, by rising z in the beam's frame.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Planes<S: Real> {
    /// The placement of the beam's frame.
    pub frame: Transform3<S>,
    pub detector: DetectorView<General<S>>,
    pub boxes: View<PlaneBox<S>>,
    pub planes: View<Plane<S>>,
    /// The index in `planes` of each module, or `NONE` if it is under test.
    pub of_module: View<u32>,
    /// The box around all front planes.
    pub front_box: PlaneBox<S>,
    /// The number of front planes.
    pub front: u32,
    /// The particle's assumed mass, in GeV.
    pub mass: S,
    /// The greatest χ² of a hit.
    pub max_chi2: S,
    /// The log odds that a hole costs.
    pub hole_cost: S,
}

/// What the kernels of this finder share: the planes, a batch's hits, and the candidates that are made of them.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct PlaneSearch<S: Real> {
    pub planes: Planes<S>,
    pub batch: Batch,
    pub measurements: Measurements<S>,
    pub sorted: View<hits::SortedHit<S>>,
    /// The [`MARKS`] of each measurement. That of a pass is 1 if a track of the pass has it, and otherwise 0.
    pub marks: View<u32>,
    /// For each measurement, the rank of the best candidate that has it, or 0.
    pub claims: View<u64>,
    /// The candidates, of which each has the index of the measurement that its search began at.
    pub candidates: Candidates<S>,
}

impl<S: Real> PlaneSearch<S> {
    /// Marks `measurement` as taken in `pass`, unless no later pass could ask.
    #[inline(always)]
    fn take(&self, memory: Memory<'_>, measurement: u32, pass: u32) {
        if pass < MARKED_PASSES {
            self.marks.fetch_max(memory.work, MARKS * measurement + pass, 1);
        }
    }

    /// Returns whether a pass before `pass` has taken `measurement`.
    #[inline(always)]
    fn is_taken(&self, memory: Memory<'_>, measurement: u32, pass: u32) -> bool {
        let mut marks = 0;
        for earlier in 0..pass {
            marks |= self.marks.get(memory.work, MARKS * measurement + earlier);
        }
        marks != 0
    }
}
