//! The kernel that finds an event's primary vertices in z, fits them in space, and associates tracks with them.

use algebra::{Real, Vector3};
use simt::{Block, Words};
use traccc_model::records::Counter;
use vecmem::View;

use super::adaptive::AdaptiveFit;
use super::beam::{self, BeamFit};
use super::beam_line::{self, SORT_ARRAYS};
use super::event_slice::EventSlice;
use super::finder::Finder;
use super::linearized::LinearizedTrack;
use super::{PrimaryVertices, TrackAtBeamLine, VertexCandidate, max_vertices};
use crate::fitting::Tracks;
use crate::kernel::{BlockKernel, Memory};

/// The beam spot, the field there, and the settings. [`traccc_model::config`] documents those under
/// `primary_vertices`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct PrimaryCuts<S: Real> {
    /// The centre of the beam spot, in mm.
    pub beam_spot: Vector3<S>,
    /// The field along z at the beam spot, in GeV/(e mm).
    pub bz: S,
    /// The distance in z from the beam spot within which most collisions lie, in mm. It sizes the buckets of
    /// the sort, and cuts nothing.
    pub half_length: S,
    pub beam_width: S,
    pub max_beam_offset: S,
    pub max_beam_chi2: S,
    pub max_z_error: S,
    pub seed_width: S,
    pub min_separation: S,
    pub min_tracks: S,
    pub background_density: S,
}

/// The working arrays of [`FindPrimaryVertices`]. For each track, `densities` and both `candidates` have two
/// elements, `words` has [`SORT_ARRAYS`], and the others have one.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct PrimaryScratch<S: Real> {
    linearized: View<LinearizedTrack<S>>,
    positions: View<TrackAtBeamLine<S>>,
    factors: View<S>,
    densities: View<S>,
    candidates: [View<VertexCandidate<S>>; 2],
    words: View<u32>,
}

#[cfg(feature = "std")]
impl<S: Real> PrimaryScratch<S> {
    pub fn place<P: vecmem::Placer>(placer: &mut P, tracks: usize) -> Result<Self, P::Error> {
        Ok(Self {
            linearized: placer.place(tracks)?,
            positions: placer.place(tracks)?,
            factors: placer.place(tracks)?,
            densities: placer.place(2 * tracks)?,
            candidates: [placer.place(2 * tracks)?, placer.place(2 * tracks)?],
            words: placer.place(SORT_ARRAYS as usize * tracks)?,
        })
    }
}

/// Finds and fits the primary vertices, with one block for each event.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FindPrimaryVertices<S: Real> {
    pub(crate) cuts: PrimaryCuts<S>,
    pub(crate) tracks: Tracks<S>,
    pub(crate) scratch: PrimaryScratch<S>,
    pub(crate) primaries: PrimaryVertices<S>,
}

impl<S: Real> BlockKernel for FindPrimaryVertices<S> {
    type Item = u32;
    const NAME: &'static str = "find_primary_vertices";
    const SHARED_WORDS: u32 = beam::SHARED_WORDS;

    fn capacity(&self) -> u32 {
        self.primaries.batch.capacity()
    }

    #[inline(always)]
    fn blocks(&self, memory: Memory<'_>) -> u32 {
        self.primaries.batch.events(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, block: &impl Block, event: u32) {
        let (work, scratch, own) =
            (memory.work, &self.scratch, self.tracks.of_event(memory, event));
        let (first, len) = (own.start, own.end - own.start);
        let linearized = EventSlice { work, view: scratch.linearized, first, len };
        self.linearize(memory, block, &self.cuts, linearized);
        let displaced = BeamFit { cuts: &self.cuts, linearized }.displaced_beam(block);
        let cuts = &displaced.unwrap_or(self.cuts);
        if displaced.is_some() {
            self.linearize(memory, block, cuts, linearized);
        }
        let mut positions = EventSlice { work, view: scratch.positions, first, len };
        positions.len = beam_line::sort(
            block,
            positions,
            work.words(scratch.words).part(SORT_ARRAYS * first, SORT_ARRAYS * len),
            [cuts.beam_spot.z - cuts.half_length, cuts.beam_spot.z + cuts.half_length],
            #[inline(always)]
            |track| linearized.get(track).at_beam_line(track),
        );
        let factors = EventSlice { work, view: scratch.factors, first, len };
        let mut finder = Finder {
            cuts,
            tracks: positions,
            factors,
            densities: EventSlice { work, view: scratch.densities, first: 2 * first, len },
            candidates: EventSlice { work, view: scratch.candidates[0], first: 2 * first, len: 0 },
            updated: EventSlice { work, view: scratch.candidates[1], first: 2 * first, len: 0 },
        };
        finder.find(block);

        // Each candidate has a weight of more than two tracks, so only rounding could make them too many.
        let len = finder.candidates.len.min(max_vertices(len));
        let vertices =
            EventSlice { work, view: self.primaries.vertices, first: max_vertices(first), len };
        let fit = AdaptiveFit { cuts, linearized, positions, factors, vertices };
        fit.run(block, finder.candidates);
        block.for_each(
            linearized.len,
            #[inline(always)]
            |i| self.primaries.associations.set(work, first + i, fit.associate(i)),
        );
        block.for_each(
            1,
            #[inline(always)]
            |_| self.primaries.batch.add(memory, event, Counter::PrimaryVertices, len),
        );
    }
}

impl<S: Real> FindPrimaryVertices<S> {
    /// Fills `linearized` with an event's tracks, at their closest approach to the beam line of `cuts`.
    #[inline(always)]
    fn linearize(
        &self,
        memory: Memory<'_>,
        block: &impl Block,
        cuts: &PrimaryCuts<S>,
        linearized: EventSlice<'_, LinearizedTrack<S>>,
    ) {
        block.for_each(
            linearized.len,
            #[inline(always)]
            |i| {
                linearized.set(
                    i,
                    LinearizedTrack::new(&self.tracks.get(memory, linearized.first + i), cuts),
                )
            },
        );
    }
}
