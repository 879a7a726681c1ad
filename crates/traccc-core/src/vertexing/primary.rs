//! The kernel that finds an event's primary vertices in z, fits them in space, and associates tracks with them.

use algebra::Real;
use simt::{Block, Words};
use traccc_model::records::{Counter, PrimaryVertexRecord, Time, TrackTime};
use vecmem::View;

use super::adaptive::AdaptiveFit;
use super::beam::{self, BeamFit};
use super::beam_line::{self, SORT_ARRAYS};
use super::event_slice::EventSlice;
use super::finder::{self, Finder};
use super::linearized::LinearizedTrack;
use super::times::Times;
use super::{BeamLine, PrimaryVertices, TrackAtBeamLine, VertexCandidate, max_vertices};
use crate::fitting::Tracks;
use crate::kernel::{BlockKernel, Memory};

/// The beam line, the field at the beam spot, and the settings. [`traccc_model::config`] documents those under
/// `primary_vertices`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct PrimaryCuts<S: Real> {
    pub beam: BeamLine<S>,
    /// The field along z at the beam spot, in GeV/(e mm).
    pub bz: S,
    /// The distance in z from the beam spot within which most collisions lie, in mm. It sizes the buckets of
    /// the sort, and cuts nothing.
    pub half_length: S,
    pub beam_width: S,
    pub max_beam_offset: S,
    pub max_beam_chi2: S,
    pub max_z_error: S,
    pub trusted_chi2_per_ndf: S,
    pub seed_width: S,
    pub min_separation: S,
    pub min_evidence: S,
    pub min_tracks: S,
    pub background_density: S,
    pub outlier_fraction: S,
}

impl<S: Real> PrimaryCuts<S> {
    /// Returns the greatest distance in z between a vertex and any of its tracks, in mm.
    #[inline(always)]
    pub(super) fn reach(&self) -> S {
        S::of(3.0) * self.max_z_error
    }

    /// Returns the greatest distance in z between `track` and a vertex in which it has a weight, in mm.
    #[inline(always)]
    pub(super) fn reach_of(&self, track: &TrackAtBeamLine<S>) -> S {
        self.reach().lesser(S::of(finder::MAX_SIGMAS) / track.weight.sqrt())
    }
}

/// The working arrays of [`FindPrimaryVertices`]. For each track, `densities` and both `candidates` have two
/// elements, `words` has [`SORT_ARRAYS`], `vertices` has a half, and the others have one.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct PrimaryScratch<S: Real> {
    linearized: View<LinearizedTrack<S>>,
    positions: View<TrackAtBeamLine<S>>,
    factors: View<S>,
    densities: View<S>,
    candidates: [View<VertexCandidate<S>>; 2],
    vertices: View<PrimaryVertexRecord<S>>,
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
            vertices: placer.place(tracks / 2)?,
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

    fn threads(&self) -> u32 {
        // An event with many tracks keeps a larger block busy.
        let tracks_per_event = self.scratch.linearized.len() / self.capacity().max(1);
        if tracks_per_event > 4 * Self::THREADS { 2 * Self::THREADS } else { Self::THREADS }
    }

    fn capacity(&self) -> u32 {
        self.primaries.batch.capacity()
    }

    #[inline(always)]
    fn blocks(&self, memory: Memory<'_>) -> u32 {
        self.primaries.batch.events(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, block: &impl Block, event: u32) {
        self.find(memory, block, event, None);
    }
}

/// The times of a batch's tracks and vertices.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct TimeArrays<S: Real> {
    /// The standard deviation of the collisions' times, in mm.
    pub spread: S,
    pub tracks: View<TrackTime<S>>,
    /// The tracks' likeliest times, with the indices of the sorted positions.
    pub sorted: View<Time<S>>,
    /// The times of both arrays of candidates, with the same indices.
    pub candidates: [View<Time<S>>; 2],
    /// The times of the vertices, with the same indices.
    pub vertices: View<Time<S>>,
}

/// Does what [`FindPrimaryVertices`] does, in z and time.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FindTimedVertices<S: Real> {
    pub(crate) kernel: FindPrimaryVertices<S>,
    pub(crate) times: TimeArrays<S>,
}

impl<S: Real> BlockKernel for FindTimedVertices<S> {
    type Item = u32;
    const NAME: &'static str = "find_timed_vertices";
    const SHARED_WORDS: u32 = beam::SHARED_WORDS;

    fn threads(&self) -> u32 {
        self.kernel.threads()
    }

    fn capacity(&self) -> u32 {
        self.kernel.capacity()
    }

    #[inline(always)]
    fn blocks(&self, memory: Memory<'_>) -> u32 {
        self.kernel.blocks(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, block: &impl Block, event: u32) {
        self.kernel.find(memory, block, event, Some(&self.times));
    }
}

impl<S: Real> FindPrimaryVertices<S> {
    /// Finds and fits the vertices of `event`, with any times in `arrays`.
    #[inline(always)]
    fn find(
        &self,
        memory: Memory<'_>,
        block: &impl Block,
        event: u32,
        arrays: Option<&TimeArrays<S>>,
    ) {
        let (work, scratch, own) =
            (memory.work, &self.scratch, self.tracks.of_event(memory, event));
        let (first, len) = (own.start, own.end - own.start);
        let linearized = EventSlice { work, view: scratch.linearized, first, len };
        self.linearize(memory, block, &self.cuts, linearized);
        let measured = BeamFit { cuts: &self.cuts, linearized }.measured_beam(block);
        let cuts = &measured.unwrap_or(self.cuts);
        if measured.is_some() {
            self.linearize(memory, block, cuts, linearized);
        }
        let mut positions = EventSlice { work, view: scratch.positions, first, len };
        positions.len = beam_line::sort(
            block,
            positions,
            work.words(scratch.words).part(SORT_ARRAYS * first, SORT_ARRAYS * len),
            [cuts.beam.spot.z - cuts.half_length, cuts.beam.spot.z + cuts.half_length],
            #[inline(always)]
            |track| linearized.get(track).at_beam_line(track),
        );
        let factors = EventSlice { work, view: scratch.factors, first, len };
        let mut times = arrays.map(
            #[inline(always)]
            |arrays| Times {
                spread: arrays.spread,
                tracks: EventSlice { work, view: arrays.tracks, first, len },
                sorted: EventSlice { work, view: arrays.sorted, first, len },
                current: EventSlice { work, view: arrays.candidates[0], first: 2 * first, len: 0 },
                updated: EventSlice { work, view: arrays.candidates[1], first: 2 * first, len: 0 },
            },
        );
        finder::add_background(block, cuts, linearized, positions, factors, &times);
        let mut finder = Finder {
            cuts,
            tracks: positions,
            factors,
            densities: EventSlice { work, view: scratch.densities, first: 2 * first, len },
            candidates: EventSlice { work, view: scratch.candidates[0], first: 2 * first, len: 0 },
            updated: EventSlice { work, view: scratch.candidates[1], first: 2 * first, len: 0 },
            times,
        };
        finder.find(block);

        // Each candidate is the likeliest source of two tracks, so only ties could make them too many.
        let (first_vertex, len) =
            (max_vertices(first), finder.candidates.len.min(max_vertices(len)));
        let vertices = EventSlice { work, view: scratch.vertices, first: first_vertex, len };
        if let (Some(times), Some(arrays)) = (&mut times, arrays) {
            times.updated = EventSlice { work, view: arrays.vertices, first: first_vertex, len };
        }
        let mut fit = AdaptiveFit {
            cuts,
            linearized,
            positions,
            factors,
            vertices,
            widening: S::ZERO,
            times,
        };
        fit.run(block, finder.candidates, self.primaries.vertices);
        block.for_each(
            linearized.len,
            #[inline(always)]
            |i| self.primaries.associations.set(work, first + i, fit.associate(i)),
        );
        let (vertices, len) = (fit.vertices, fit.vertices.len);
        block.for_each(
            if cuts.beam.is_tilted() { len } else { 0 },
            #[inline(always)]
            |v| vertices.set(v, cuts.beam.vertex_to_global(vertices.get(v))),
        );
        block.for_each(
            1,
            #[inline(always)]
            |_| self.primaries.batch.add(memory, event, Counter::PrimaryVertices, len),
        );
    }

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
