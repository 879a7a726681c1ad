//! Primary vertices, and secondary ones from pairs of tracks. `docs/trigger.md` has the methods.
//!
//! A track is its helix in the field at the beam spot. Each sum is one thread's, so it has one order.

mod adaptive;
mod approach;
mod beam;
mod finder;
#[cfg(feature = "std")]
pub(crate) mod host;
mod line;
mod pair;
mod primary;
mod secondary;
mod spots;
#[cfg(feature = "std")]
mod standalone;

use algebra::{Real, Symmetric};
use finder::Site;
pub(crate) use pair::PairCuts;
pub use primary::FindPrimaryVertices;
pub(crate) use primary::{PrimaryCuts, PrimaryScratch};
pub use secondary::{CountPairs, FitPairs, ListDisplaced};
pub(crate) use secondary::{Displaced, Pairs};
use spots::Spot;
#[cfg(feature = "std")]
pub use standalone::{PerigeeTrack, find_primary_vertices};
use traccc_model::records::Counter;
use traccc_model::records::{PrimaryVertexRecord, SecondaryVertexRecord, VertexAssociation};
use vecmem::View;

use crate::batch::Batch;
use crate::fitting::Tracks;
use crate::kernel::Memory;
use crate::scan::Offsets;

type Symmetric3<S> = Symmetric<S, 3, 6>;

/// The primary vertices that so many tracks can have. An event's begin at that of its first track.
#[inline(always)]
pub(crate) fn slots(tracks: u32) -> u32 {
    tracks / 2
}

/// The primary vertices of a batch.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PrimaryVertices<S: Real> {
    pub(crate) batch: Batch,
    pub(crate) track_offsets: Offsets,
    pub(crate) vertices: View<PrimaryVertexRecord<S>>,
    pub(crate) associations: View<VertexAssociation<S>>,
}

impl<S: Real> PrimaryVertices<S> {
    /// How many `event` has.
    #[inline(always)]
    pub fn count(&self, memory: Memory<'_>, event: u32) -> u32 {
        self.batch.counted(memory, event, Counter::PrimaryVertices)
    }

    /// One of them, by rising z.
    #[inline(always)]
    pub fn get(&self, memory: Memory<'_>, event: u32, vertex: u32) -> PrimaryVertexRecord<S> {
        self.vertices.get(memory.work, slots(self.track_offsets.get(memory, event)) + vertex)
    }

    /// Of a track, by its place in the batch.
    #[inline(always)]
    pub fn association(&self, memory: Memory<'_>, track: u32) -> VertexAssociation<S> {
        self.associations.get(memory.work, track)
    }
}

/// The secondary vertices of a batch.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SecondaryVertices<S: Real> {
    pub(crate) tracks: Tracks<S>,
    /// For each place of a track, the first vertex of the displaced track that is listed there.
    pub(crate) offsets: Offsets,
    pub(crate) vertices: View<SecondaryVertexRecord<S>>,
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
    pub fn get(&self, memory: Memory<'_>, place: u32) -> SecondaryVertexRecord<S> {
        self.vertices.get(memory.work, place)
    }
}
