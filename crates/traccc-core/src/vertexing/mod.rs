//! Finds and fits primary vertices, and secondary vertices of two tracks. `docs/vertexing.md` has the
//! equations.
//!
//! For primary vertices, `primary` runs these steps on each event: `linearized` takes the tracks to the beam
//! line, `beam` and `tilt` check the beam's position and slope, `beam_line` sorts the tracks in z, `finder`
//! finds the vertices in z, `evidence` tests them, and `adaptive` fits them in space. All of these work in the
//! coordinates of `beam_frame`. For secondary vertices, `secondary` lists the pairs of displaced tracks, and
//! `pair` fits each. `times` adds time to the first, and `at_vertex` refits the tracks of the second.
//!
//! A track is modelled as its helix in the field at the beam spot. Every floating-point sum has a fixed order,
//! so all back ends give the same bits.

mod adaptive;
mod approach;
mod at_vertex;
mod beam;
mod beam_frame;
mod beam_line;
mod event_slice;
mod evidence;
mod finder;
#[cfg(feature = "std")]
pub(crate) mod host;
mod linearized;
mod pair;
mod primary;
mod secondary;
#[cfg(feature = "std")]
mod standalone;
#[cfg(test)]
pub(crate) mod tests;
mod tilt;
mod times;

use algebra::{Real, Symmetric};
pub use at_vertex::RefitPairs;
pub(crate) use beam_frame::BeamLine;
use beam_line::TrackAtBeamLine;
use finder::VertexCandidate;
pub(crate) use pair::PairCuts;
pub use primary::{FindPrimaryVertices, FindTimedVertices};
pub(crate) use primary::{PrimaryCuts, PrimaryScratch, TimeArrays};
pub use secondary::{CountPairs, FitPairs, ListDisplaced};
pub(crate) use secondary::{DisplacedTrack, Pairs};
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

/// Returns the most primary vertices that a number of `tracks` can make. Applied to the index of an event's
/// first track, it gives the index of the event's first vertex.
#[inline(always)]
pub(crate) fn max_vertices(tracks: u32) -> u32 {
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
    /// Returns the number of primary vertices in `event`.
    #[inline(always)]
    pub fn count(&self, memory: Memory<'_>, event: u32) -> u32 {
        self.batch.counted(memory, event, Counter::PrimaryVertices)
    }

    /// Returns the primary vertex with the index `vertex` in `event`. An event's vertices are ordered by rising
    /// z.
    #[inline(always)]
    pub fn get(&self, memory: Memory<'_>, event: u32, vertex: u32) -> PrimaryVertexRecord<S> {
        self.vertices.get(memory.work, max_vertices(self.track_offsets.get(memory, event)) + vertex)
    }

    /// Returns the vertex, the weight and the impact parameter significance of the track with this index in the
    /// batch.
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
    /// The index of the first vertex of each entry in the list of displaced tracks. That list has an entry for
    /// every track, so an event's entries have the same indices as its tracks.
    pub(crate) offsets: Offsets,
    pub(crate) vertices: View<SecondaryVertexRecord<S>>,
}

impl<S: Real> SecondaryVertices<S> {
    /// Returns the indices in the batch of the secondary vertices of `event`.
    #[inline(always)]
    pub fn of_event(&self, memory: Memory<'_>, event: u32) -> core::ops::Range<u32> {
        let tracks = self.tracks.of_event(memory, event);
        self.offsets.get(memory, tracks.start)..self.offsets.get(memory, tracks.end)
    }

    /// Returns the secondary vertex with this index in the batch.
    #[inline(always)]
    pub fn get(&self, memory: Memory<'_>, index: u32) -> SecondaryVertexRecord<S> {
        self.vertices.get(memory.work, index)
    }
}
