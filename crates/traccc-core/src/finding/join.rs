//! The kernel that joins the inward and outward searches (legs) of a seed into a track candidate.

use algebra::Real;
use detray::parameters::SIZE;
use traccc_model::records::{Counter, NONE};
use vecmem::View;

use super::{LegResults, Legs};
use crate::batch::Batch;
use crate::candidates::{Candidates, merit_of};
use crate::clustering::Measurements;
use crate::kernel::{ItemKernel, Memory};
use crate::seeding::{HardTracks, Seeds, Spacepoints};
use traccc_model::records::Candidate;

/// The fewest degrees of freedom that the cut on χ²/ndf assumes. With fewer, it would be too tight.
const MIN_NDF: u32 = 5;

/// The fewest measured coordinates of a candidate that has strips, unless it has both coordinates on every
/// layer that it crosses. Fewer strips often leave a parameter undetermined.
const MIN_COORDINATES_WITH_STRIPS: u32 = 8;

/// The cuts on a track candidate.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct CandidateCuts<S: Real> {
    pub max_chi2_per_ndf: S,
    /// The score that a hit adds, before its χ² is subtracted.
    pub hit_score: S,
    pub hole_cost: S,
    pub min_score: S,
    pub min_log_odds: S,
    /// The fewest hits of a candidate that has a hole, or has ended early.
    pub min_hits: u32,
    /// The most holes between the innermost and the outermost hit.
    pub max_holes: u32,
    /// The most holes between the innermost hit and the beam line.
    pub max_inner_holes: u32,
}

/// Makes each seed's candidate. If it passes the cuts, its hits are removed from the seeding of
/// later passes.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct JoinLegs<S: Real> {
    pub(crate) cuts: CandidateCuts<S>,
    pub(crate) pass: u32,
    /// 0 if every measurement has two coordinates, and 1 otherwise.
    pub(crate) may_have_strips: u32,
    /// The least entry of [`HardTracks`] that any pass looks at.
    pub(crate) min_hard_pt: u32,
    pub(crate) batch: Batch,
    pub(crate) seeds: Seeds,
    pub(crate) measurements: Measurements<S>,
    pub(crate) spacepoints: Spacepoints<S>,
    pub(crate) legs: Legs<S>,
    /// The number of initial hits of each inward leg.
    pub(crate) inward_initial_hits: View<u32>,
    pub(crate) candidates: Candidates<S>,
}

impl<S: Real> ItemKernel for JoinLegs<S> {
    type Item = u32;
    const NAME: &'static str = "join_legs";
    const THREADS: u32 = 128;
    const GRAIN: u32 = 128;
    const SPREAD: u32 = 8;

    fn capacity(&self) -> u32 {
        self.candidates.candidates.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.seeds.offsets.len(memory, self.pass)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: u32) {
        let seed = self.seeds.offsets.first(memory, self.pass, 0) + item;
        let event = self.seeds.seeds.get(memory.work, seed).event;
        let candidate = self.join(memory, seed, event).unwrap_or(bytemuck::Zeroable::zeroed());
        self.candidates.candidates.set(memory.work, seed, candidate);
    }
}

impl<S: Real> JoinLegs<S> {
    /// Counts the `hits` of a leg, after its first three, that measure only one coordinate.
    #[inline(always)]
    fn strips_found(&self, memory: Memory<'_>, legs: &LegResults<S>, seed: u32, hits: u32) -> u32 {
        let mut strips = 0;
        for i in 3..hits * self.may_have_strips {
            let hit = legs.hits.get(memory.work, seed, i);
            strips += u32::from(self.measurements.points.get(memory.work, hit).is_strip());
        }
        strips
    }

    /// Writes the candidate's hits from the inside out, and returns it if it passes the cuts.
    #[inline(always)]
    fn join(&self, memory: Memory<'_>, seed: u32, event: u32) -> Option<Candidate> {
        let (work, cuts, Legs { outward, inward }) = (memory.work, &self.cuts, &self.legs);
        let (outer, inner) = (outward.qualities.get(work, seed), inward.qualities.get(work, seed));
        if inner.hits == 0 {
            return None;
        }
        // The legs overlap. The outward leg's hits are used from the inward leg's last initial hit on,
        // which is the seed's top hit unless the inward leg started where the outward one ended.
        let inward_initial_hits = self.inward_initial_hits.get(work, seed);
        let (junction, mut first_outward) =
            (inward.hits.get(work, seed, inward_initial_hits - 1), 2);
        while first_outward + 1 < outer.hits
            && outward.hits.get(work, seed, first_outward) != junction
        {
            first_outward += 1;
        }
        let inner_hits = inner.hits - inward_initial_hits;
        let found = inner_hits + outer.hits - first_outward;
        let (list, mut hits) = (&self.candidates.hits, 0u32);
        let (mut kinks, mut coordinates, mut layers, mut last_layer) = (0, 0, 0, NONE);
        for i in 0..found {
            let (measurement, place, kink) = if i < inner_hits {
                let place = inner.hits - 1 - i;
                (inward.hits.get(work, seed, place), place, inner.kink)
            } else {
                let place = i - inner_hits + first_outward;
                (outward.hits.get(work, seed, place), place, outer.kink)
            };
            if kink > 0 && place == kink {
                // The kink is between this hit and the one before it in its leg.
                let lower = if i < inner_hits { hits } else { hits.max(1) - 1 };
                kinks |= 3u32.checked_shl(lower).unwrap_or(0);
            }
            // A leg may take a hit twice: an update can move a track back behind a module that it has just
            // crossed, and a looper can meet its own hits on a later turn.
            let mut is_new = true;
            for k in 0..hits.min(list.stride) {
                is_new &= list.get(work, seed, k) != measurement;
            }
            if is_new && hits < list.stride {
                list.set(work, seed, hits, measurement);
            }
            let is_strip = self.may_have_strips == 1
                && self.measurements.points.get(work, measurement).is_strip();
            let layer = self.spacepoints.attributes.get(work, measurement).layer();
            (layers, last_layer) = (layers + u32::from(layer != last_layer), layer);
            hits += u32::from(is_new);
            coordinates += u32::from(is_new) * (2 - u32::from(is_strip));
        }
        // An inward leg that starts at the last hit crosses the outward leg's holes again.
        let holes = inner.holes + if inward_initial_hits == 1 { 0 } else { outer.holes };
        let chi2 = inner.chi2 + outer.chi2;
        let missing = holes + inner.trailing_holes + outer.trailing_holes;
        let score =
            S::of_integer(hits) * cuts.hit_score - S::of_integer(missing) * cuts.hole_cost - chi2;
        // Each leg's first three hits count as two coordinates each. Every other hit counts the
        // coordinates that it measures. Five degrees of freedom are subtracted for each leg, since each
        // fits the five track parameters.
        let strips = self.strips_found(memory, inward, seed, inner.hits)
            + self.strips_found(memory, outward, seed, outer.hits);
        let ndf = (2 * (inner.hits + outer.hits)).saturating_sub(2 * SIZE as u32 + strips);
        let log_odds = self.legs.log_odds(work, seed);
        let is_whole = missing == 0 && coordinates >= 2 * layers;
        let is_accepted = (hits >= cuts.min_hits || missing == 0)
            && coordinates > SIZE as u32
            && (coordinates >= MIN_COORDINATES_WITH_STRIPS.min(2 * hits) || is_whole)
            && holes <= cuts.max_holes
            && inner.trailing_holes <= cuts.max_inner_holes
            && score >= cuts.min_score
            && log_odds >= cuts.min_log_odds
            && chi2 <= cuts.max_chi2_per_ndf * S::of_integer(ndf.max(MIN_NDF));
        if !is_accepted {
            return None;
        }

        let kept = hits.min(self.candidates.hits.stride);
        if kept < hits {
            self.batch.count(memory, event, Counter::HitLimited);
        }
        for i in 0..kept {
            self.spacepoints.is_taken.fetch_max(work, list.get(work, seed, i), 1);
        }
        let end = outward.ends.get(work, seed).state;
        let pt = HardTracks::entry(end.direction.perp() / end.qop.abs());
        if pt >= self.min_hard_pt {
            let first = self.spacepoints.points.get(work, list.get(work, seed, 0));
            self.spacepoints.hard_tracks.add(work, event, first.position, pt);
        }
        self.batch.count(memory, event, Counter::Candidates);
        let last = outward.last_hit(work, seed);
        let last_module = self.measurements.clusters.get(work, last).module;
        Some(Candidate {
            hits: kept,
            holes,
            outliers: 0,
            kinks,
            merit: merit_of(log_odds),
            event,
            last_module,
        })
    }
}
