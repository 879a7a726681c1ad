//! The kernels that follow straight tracks through the magnet, as Allen's forward tracking does.
//!
//! Each hit of the last stations, an *anchor*, fixes a track's q/p and so its trajectory. [`TraceTracks`] makes the
//! trajectories, and [`FindAnchors`] lists the anchors that other hits confirm. [`FollowAnchors`] collects the hits of
//! each, and [`JoinExtensions`] settles which track gets them. The last three run in two rounds.

use algebra::{Real, Vector3};
use bytemuck::{Pod, Zeroable};
use traccc_model::propagation::AnyStepper;
use traccc_model::records::{Candidate, Counter, NONE};
use vecmem::{AppendView, View};

use super::anchors::{Anchor, Track};
use super::deviations::MAX_HITS;
use super::trajectories::{NODES, Stations, Trajectories};
use super::{PlaneBox, PlaneSearch};
use crate::candidates::{TrackEstimate, merit_of};
use crate::kernel::{ItemKernel, Memory};

/// The number of threads that share the anchors of one track. It affects only the speed.
const THREADS_PER_TRACK: u32 = 8;
/// The number of times that an anchor is followed again, each time with the second-best hit of another plane.
const SECOND_TRIES: u32 = 3;
/// The fewest hits with which an anchor is worth following again.
const MIN_HITS_TO_RETRY: u32 = 3;
/// The greatest χ² of an extension, for each of its hits. Strips that cross by chance fill the whole window.
const MAX_CHI2_PER_HIT: f64 = 3.0;
/// The least log odds of an extension.
const MIN_LOG_ODDS: f64 = 5.0;

/// The best continuation of one straight track. Its hits follow the track's own in the candidate's list.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Extension<S: Real> {
    /// The state at the last hit.
    pub end: TrackEstimate<S>,
    /// The number of hits, or 0 if there is no extension.
    pub hits: u32,
    pub holes: u32,
    /// The log odds, in the steps of [`Candidate::merit`].
    pub merit: u32,
    pub padding: u32,
}

algebra::pod!(Extension<S: Real> { end, hits, holes, merit, padding });

/// An anchor that other hits have confirmed.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct ListedAnchor {
    /// The index of the track in [`Extender::lines`].
    line: u32,
    /// The index of the anchor's plane.
    plane: u32,
    measurement: u32,
    /// The q/p that takes the track there, in e/GeV. It only centres the filter, so single precision will do.
    qop: f32,
}

/// What the kernels of one round share.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Extender<S: Real> {
    pub search: PlaneSearch<S>,
    pub stations: Stations<S>,
    /// The z of the magnet's centre in the beam's frame, in mm.
    pub magnet_centre: S,
    /// The magnet's change of a track's slope for a q/p of 1 e/GeV.
    pub bending: S,
    /// The [`scattering`](super::Plane::scattering) of the thickest front module, and of all passive planes between
    /// the front modules and the first station.
    pub scattering: S,
    /// The fewest hits of an extension.
    pub min_hits: u32,
    /// The most holes of an extension.
    pub max_holes: u32,
    /// 0 in the first round, whose anchors are in the last station. 1 in the second, which has those of the last two,
    /// but leaves out the tracks and the hits that the first has settled.
    pub round: u32,
    /// The candidates that are to be extended.
    pub lines: AppendView<u32>,
    /// The [`Trajectories`] of all `lines`.
    pub trajectories: View<[S; 4]>,
    pub anchors: AppendView<ListedAnchor>,
    /// For each line, the [key](FollowAnchors::key) of its best attempt in this round, or 0.
    pub best: View<u64>,
    /// The extension of each line.
    pub found: View<Extension<S>>,
}

impl<S: Real> Extender<S> {
    /// Returns the track that has the index `line`.
    #[inline(always)]
    fn track<'a>(&self, memory: Memory<'a>, line: u32) -> Track<'a, S> {
        let (candidates, index) =
            (&self.search.candidates, self.lines.items.get(memory.work, line));
        let first = line * self.stations.positions.len() * NODES.len() as u32;
        Track {
            memory,
            event: candidates.get(memory, index).event,
            front: candidates.ends.get(memory.work, index),
            trajectories: Trajectories { work: memory.work, values: self.trajectories, first },
        }
    }

    /// Returns the claim on its hits of an extension of `candidate`. It exceeds all claims of an earlier round.
    #[inline(always)]
    fn rank(&self, merit: u32, candidate: u32) -> u64 {
        Candidate::rank(self.round << 31 | merit, candidate)
    }
}

/// The part of space that a track must point to, if it is to reach the planes behind the magnet.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Aperture<S: Real> {
    /// The direction in which the magnet does not bend, in the beam's frame.
    pub unbent: Vector3<S>,
    /// The box around all planes behind the front ones.
    pub bounds: PlaneBox<S>,
}

/// Propagates each straight track through the magnet, at each node of q/p.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct TraceTracks<S: Real> {
    pub(crate) extender: Extender<S>,
    pub(crate) stepper: AnyStepper<S>,
}

impl<S: Real> ItemKernel for TraceTracks<S> {
    type Item = u32;
    const NAME: &'static str = "trace_tracks";
    const GRAIN: u32 = 64;

    fn capacity(&self) -> u32 {
        self.extender.lines.items.len() * NODES.len() as u32
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        memory.filled(self.extender.lines) * NODES.len() as u32
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: u32) {
        let (extender, line, node) =
            (&self.extender, item / NODES.len() as u32, item % NODES.len() as u32);
        let Track { front, trajectories, .. } = extender.track(memory, line);
        let stations = (&extender.search.planes.frame, &extender.stations);
        trajectories.trace(memory.constants, &self.stepper, stations, front.state, node as usize);
        if node == 0 {
            extender.best.set(memory.work, line, 0);
            extender.found.set(
                memory.work,
                line,
                Extension { end: front, hits: 0, holes: 0, merit: 0, padding: 0 },
            );
        }
    }
}

/// Lists the confirmed anchors of each track that has no extension yet.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FindAnchors<S: Real>(pub(crate) Extender<S>);

impl<S: Real> ItemKernel for FindAnchors<S> {
    type Item = u32;
    const NAME: &'static str = "find_anchors";
    const GRAIN: u32 = 64;

    fn capacity(&self) -> u32 {
        self.0.lines.items.len() * THREADS_PER_TRACK
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        memory.filled(self.0.lines) * THREADS_PER_TRACK
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: u32) {
        let (extender, planes, line) = (&self.0, &self.0.search.planes, item / THREADS_PER_TRACK);
        if extender.found.get(memory.work, line).hits > 0 {
            return;
        }
        let track = extender.track(memory, line);
        for index in (planes.front..planes.planes.len()).rev() {
            let plane = planes.planes.get(memory.constants, index);
            if plane.station + extender.round + 1 < extender.stations.positions.len() {
                break;
            }
            let Some(places) = extender.search.places(memory, track.event, &plane) else {
                continue;
            };
            let Some(solver) = extender.solver(&track, index, &plane, &places) else { continue };
            let mut place = places.start + item % THREADS_PER_TRACK;
            while place < places.end {
                if let Some(Anchor { measurement, qop, .. }) =
                    extender.anchor(&track, &plane, &solver, place)
                {
                    extender.anchors.push(
                        memory.work,
                        ListedAnchor { line, plane: index, measurement, qop: qop.to_f32() },
                    );
                }
                place += THREADS_PER_TRACK;
            }
        }
    }
}

/// Follows each anchor, and notes each track's best attempt. A second launch repeats only those attempts, stores
/// their hits and claims them.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FollowAnchors<S: Real> {
    pub(crate) extender: Extender<S>,
    /// 1 in the second launch, and 0 in the first.
    pub(crate) stores: u32,
}

impl<S: Real> FollowAnchors<S> {
    /// Returns a number that is greater for the better attempt, and tells which anchor and which try it is.
    #[inline(always)]
    fn key(log_odds: S, second_at: u32, measurement: u32) -> u64 {
        let merit = merit_of(log_odds) - merit_of(S::ZERO);
        u64::from(merit) << 40 | u64::from(SECOND_TRIES - second_at) << 32 | u64::from(measurement)
    }
}

impl<S: Real> ItemKernel for FollowAnchors<S> {
    type Item = u32;
    const NAME: &'static str = "follow_anchors";
    const THREADS: u32 = 128;
    const GRAIN: u32 = 64;

    fn capacity(&self) -> u32 {
        self.extender.anchors.items.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        memory.filled(self.extender.anchors)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: u32) {
        let (work, extender, candidates) =
            (memory.work, &self.extender, &self.extender.search.candidates);
        let ListedAnchor { line, plane, measurement, qop } = extender.anchors.items.get(work, item);
        let mut second_at = 0;
        if self.stores == 1 {
            let best = extender.best.get(work, line);
            if best == 0 || best as u32 != measurement {
                return;
            }
            second_at = SECOND_TRIES - u32::from((best >> 32) as u8);
        }
        let (track, index, qop) =
            (extender.track(memory, line), extender.lines.items.get(work, line), S::of_f32(qop));
        let anchor = Anchor { plane, measurement, qop, weights: extender.stations.weights(qop) };
        let (front_hits, mut hits, mut tries) =
            (candidates.get(memory, index).hits, [NONE; MAX_HITS], second_at);
        while second_at <= tries {
            let attempt = extender.follow(&track, &anchor, second_at, &mut hits);
            if self.stores == 1 {
                let found = extender.extension(&track, &anchor, &attempt, hits[0]);
                for i in 0..found.hits {
                    candidates.hits.set(
                        work,
                        index,
                        front_hits + found.hits - 1 - i,
                        hits[i as usize],
                    );
                    extender.search.claims.fetch_max(
                        work,
                        hits[i as usize],
                        extender.rank(found.merit, index),
                    );
                }
                return extender.found.set(work, line, found);
            }
            let is_good = attempt.hits >= extender.min_hits
                && attempt.holes <= extender.max_holes
                && attempt.chi2 <= S::of(MAX_CHI2_PER_HIT) * S::of_integer(attempt.hits)
                && attempt.log_odds > S::of(MIN_LOG_ODDS);
            if is_good && front_hits + attempt.hits > candidates.max_hits() {
                extender.search.batch.count(memory, track.event, Counter::HitLimited);
            } else if is_good {
                extender.best.fetch_max(
                    work,
                    line,
                    Self::key(attempt.log_odds, second_at, measurement),
                );
            }
            if second_at == 0 && attempt.hits >= MIN_HITS_TO_RETRY {
                tries = attempt.second_choices.min(SECOND_TRIES);
            }
            second_at += 1;
        }
    }
}

/// Adds each new extension to its candidate, unless better ones have a third of its hits.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct JoinExtensions<S: Real>(pub(crate) Extender<S>);

impl<S: Real> ItemKernel for JoinExtensions<S> {
    type Item = u32;
    const NAME: &'static str = "join_extensions";

    fn capacity(&self) -> u32 {
        self.0.lines.items.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        memory.filled(self.0.lines)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, line: u32) {
        let (work, extender, search @ PlaneSearch { claims, candidates, .. }) =
            (memory.work, &self.0, &self.0.search);
        if extender.best.get(work, line) == 0 {
            return;
        }
        extender.best.set(work, line, 0);
        let index = extender.lines.items.get(work, line);
        let (found, front) = (extender.found.get(work, line), candidates.get(memory, index));
        let (places, rank, mut lost) =
            (front.hits..front.hits + found.hits, extender.rank(found.merit, index), 0);
        for i in places.clone() {
            lost += u32::from(claims.get(work, candidates.hit(memory, index, i)) != rank);
        }
        if 3 * lost >= found.hits {
            return extender.found.set(work, line, Extension { hits: 0, ..found });
        }
        for i in places.clone() {
            search.take(memory, candidates.hit(memory, index, i), extender.round);
        }
        let joined = Candidate {
            hits: places.end,
            holes: front.holes + found.holes,
            merit: front.merit.saturating_add(found.merit),
            last_module: search
                .measurements
                .module(work, candidates.hit(memory, index, places.end - 1)),
            ..front
        };
        candidates.candidates.set(work, index, joined);
        candidates.ends.set(work, index, found.end);
    }
}
