//! Primary vertices, and secondary ones from pairs of tracks. `docs/trigger.md` has the methods.
//!
//! A track is its helix in the field at the beam spot. Each sum is one thread's, so it has one order.

mod adaptive;
mod approach;
mod beam;
mod finder;
mod line;
mod pair;
mod primary;
mod secondary;
mod spots;

use algebra::{Gap, Real, Symmetric, Vector3};
use finder::Site;
pub(crate) use pair::PairCuts;
pub use primary::FindPrimaryVertices;
pub(crate) use primary::{PrimaryCuts, PrimaryScratch};
pub use secondary::{CountPairs, FitPairs, ListDisplaced};
pub(crate) use secondary::{Displaced, Pairs};
use spots::Spot;
use vecmem::View;

use crate::batch::{Batch, Counter};
use crate::fitting::Tracks;
use crate::kernel::Memory;
use crate::scan::Offsets;

type Symmetric3<S> = Symmetric<S, 3, 6>;

/// The primary vertices that so many tracks can have. An event's begin at that of its first track.
#[inline(always)]
pub(crate) fn slots(tracks: u32) -> u32 {
    tracks / 2
}

/// A collision.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
#[non_exhaustive]
pub struct Primary<S: Real> {
    /// mm.
    pub position: Vector3<S>,
    /// mm².
    pub covariance: Symmetric3<S>,
    /// Of its tracks by their weights, and of the beam line.
    pub chi2: S,
    /// The sum of its tracks' weights.
    pub weight: S,
    /// That of their weights times pT², in GeV².
    pub sum_pt2: S,
    /// Those of a weight above one half.
    pub tracks: u32,
    /// 1 for the one with the greatest `sum_pt2`, and else 0.
    pub is_hard_scatter: u32,
    pub(crate) padding: [u32; 2],
}

algebra::pod!(Primary<S: Real> {
    position, covariance, chi2, weight, sum_pt2, tracks, is_hard_scatter, padding
});

/// What a track has to do with the primary vertices.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
#[non_exhaustive]
pub struct Association<S: Real> {
    /// The probability that it is from `vertex`; or 0, if it is in no vertex's fit.
    pub weight: S,
    /// Its least distance from any primary vertex, in standard deviations; with none, from the beam line.
    pub ip_significance: S,
    /// Among those of its event: the likeliest, or else the nearest, or else `u32::MAX`.
    pub vertex: u32,
    pub(crate) padding: u32,
    pub(crate) gap: Gap<S, 2>,
}

algebra::pod!(Association<S: Real> { weight, ip_significance, vertex, padding, gap });

/// The primary vertices of a batch.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PrimaryVertices<S: Real> {
    pub(crate) batch: Batch,
    pub(crate) track_offsets: Offsets,
    pub(crate) vertices: View<Primary<S>>,
    pub(crate) associations: View<Association<S>>,
}

impl<S: Real> PrimaryVertices<S> {
    /// How many `event` has.
    #[inline(always)]
    pub fn count(&self, memory: Memory<'_>, event: u32) -> u32 {
        self.batch.counted(memory, event, Counter::PrimaryVertices)
    }

    /// One of them, by rising z.
    #[inline(always)]
    pub fn get(&self, memory: Memory<'_>, event: u32, vertex: u32) -> Primary<S> {
        self.vertices.get(memory.work, slots(self.track_offsets.get(memory, event)) + vertex)
    }

    /// Of a track, by its place in the batch.
    #[inline(always)]
    pub fn association(&self, memory: Memory<'_>, track: u32) -> Association<S> {
        self.associations.get(memory.work, track)
    }
}

/// Where two tracks meet.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
#[non_exhaustive]
pub struct Secondary<S: Real> {
    /// mm.
    pub position: Vector3<S>,
    /// mm².
    pub covariance: Symmetric3<S>,
    /// Of the pair there, in GeV.
    pub momentum: Vector3<S>,
    /// It has one degree of freedom.
    pub chi2: S,
    /// GeV.
    pub mass: S,
    /// From its primary vertex, in mm.
    pub flight_distance: S,
    /// That, over its error.
    pub flight_significance: S,
    /// Of the angle between the momentum and the flight.
    pub cos_pointing: S,
    /// The lesser of its tracks'.
    pub ip_significance: S,
    /// Among those of its event.
    pub tracks: [u32; 2],
    /// The one that it points to best, or `u32::MAX` if the event has none.
    pub primary: u32,
    /// The sum of its tracks'.
    pub charge: i32,
    pub(crate) padding: [u32; 2],
    pub(crate) gap: Gap<S, 2>,
}

algebra::pod!(Secondary<S: Real> {
    position, covariance, momentum, chi2, mass, flight_distance, flight_significance, cos_pointing,
    ip_significance, tracks, primary, charge, padding, gap
});

/// The secondary vertices of a batch.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SecondaryVertices<S: Real> {
    pub(crate) tracks: Tracks<S>,
    /// For each place of a track, the first vertex of the displaced track that is listed there.
    pub(crate) offsets: Offsets,
    pub(crate) vertices: View<Secondary<S>>,
}

impl<S: Real> SecondaryVertices<S> {
    /// The places of those of `event`.
    #[inline(always)]
    pub fn of_event(&self, memory: Memory<'_>, event: u32) -> core::ops::Range<u32> {
        let tracks = self.tracks.of_event(memory, event);
        self.offsets.get(memory, tracks.start)..self.offsets.get(memory, tracks.end)
    }

    /// The one at a place.
    #[inline(always)]
    pub fn get(&self, memory: Memory<'_>, place: u32) -> Secondary<S> {
        self.vertices.get(memory.work, place)
    }
}
