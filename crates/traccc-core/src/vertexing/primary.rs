//! An event's primary vertices: found in z, fitted in space, and given their tracks.

use algebra::{Real, Vector3};
use simt::{Block, Words};
use traccc_model::records::Counter;
use vecmem::View;

use super::adaptive::Fit;
use super::beam::{self, BeamFit};
use super::finder::Finder;
use super::line::Line;
use super::spots::{self, Part, SORT_ARRAYS};
use super::{PrimaryVertices, Site, Spot, slots};
use crate::fitting::Tracks;
use crate::kernel::{BlockKernel, Memory};

/// The settings, with the beam and its field.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct PrimaryCuts<S: Real> {
    pub beam_spot: Vector3<S>,
    /// GeV/(e mm).
    pub bz: S,
    /// Most collisions are within this of the beam spot.
    pub half_length: S,
    pub beam_width: S,
    pub max_beam_offset: S,
    pub max_beam_chi2: S,
    pub max_z_error: S,
    pub seed_width: S,
    pub min_separation: S,
    pub min_tracks: S,
}

/// An element for each track; two, of the sites and the densities; and [`SORT_ARRAYS`] of the words.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct PrimaryScratch<S: Real> {
    lines: View<Line<S>>,
    spots: View<Spot<S>>,
    factors: View<S>,
    densities: View<S>,
    sites: [View<Site<S>>; 2],
    words: View<u32>,
}

#[cfg(feature = "std")]
impl<S: Real> PrimaryScratch<S> {
    pub fn place<P: vecmem::Placer>(placer: &mut P, tracks: usize) -> Result<Self, P::Error> {
        Ok(Self {
            lines: placer.place(tracks)?,
            spots: placer.place(tracks)?,
            factors: placer.place(tracks)?,
            densities: placer.place(2 * tracks)?,
            sites: [placer.place(2 * tracks)?, placer.place(2 * tracks)?],
            words: placer.place(SORT_ARRAYS as usize * tracks)?,
        })
    }
}

/// A block for each event.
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
        let lines = Part { work, view: scratch.lines, first, len };
        self.take_to_beam_line(memory, block, &self.cuts, lines);
        let displaced = BeamFit { cuts: &self.cuts, lines }.displaced_beam(block);
        let cuts = &displaced.unwrap_or(self.cuts);
        if displaced.is_some() {
            self.take_to_beam_line(memory, block, cuts, lines);
        }
        let mut spots = Part { work, view: scratch.spots, first, len };
        spots.len = spots::sort(
            block,
            spots,
            work.words(scratch.words).part(SORT_ARRAYS * first, SORT_ARRAYS * len),
            [cuts.beam_spot.z - cuts.half_length, cuts.beam_spot.z + cuts.half_length],
            #[inline(always)]
            |track| lines.get(track).spot(track),
        );
        let factors = Part { work, view: scratch.factors, first, len };
        let mut finder = Finder {
            cuts,
            spots,
            factors,
            densities: Part { work, view: scratch.densities, first: 2 * first, len },
            sites: Part { work, view: scratch.sites[0], first: 2 * first, len: 0 },
            moved: Part { work, view: scratch.sites[1], first: 2 * first, len: 0 },
        };
        finder.find(block);

        // Each has shares in more than two tracks, so only rounding could make them too many.
        let len = finder.sites.len.min(slots(len));
        let vertices = Part { work, view: self.primaries.vertices, first: slots(first), len };
        let fit = Fit { cuts, lines, spots, factors, vertices };
        fit.run(block, finder.sites);
        block.for_each(
            lines.len,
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
    /// Fills `lines` with an event's tracks, at their closest approach to the beam line of `cuts`.
    #[inline(always)]
    fn take_to_beam_line(
        &self,
        memory: Memory<'_>,
        block: &impl Block,
        cuts: &PrimaryCuts<S>,
        lines: Part<'_, Line<S>>,
    ) {
        block.for_each(
            lines.len,
            #[inline(always)]
            |i| lines.set(i, Line::new(&self.tracks.get(memory, lines.first + i), cuts)),
        );
    }
}
