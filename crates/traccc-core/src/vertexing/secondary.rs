//! The kernels that try every pair of an event's displaced tracks.
//!
//! [`ListDisplaced`] lists the tracks, and [`CountPairs`] counts the vertices of each. A prefix sum turns the
//! counts into offsets, at which [`FitPairs`] stores the vertices. Their order thus does not depend on the
//! threads.

use algebra::{Real, Symmetric, Vector3};
use bytemuck::{Pod, Zeroable};
use detray::parameters::QOP;
use simt::{Block, Words};
use traccc_model::records::{Counter, NONE, SecondaryVertexRecord, Track};
use vecmem::View;

use super::approach::Helix;
use super::pair::{PairVertex, crossing, fit_vertex};
use super::{PairCuts, PrimaryVertices, SecondaryVertices, Symmetric3};
use crate::kernel::{BlockKernel, Capacity, Memory};

/// The number of partners that a block tests at one time. It affects only speed.
const CHUNK: u32 = 512;

/// An entry of an event's list of tracks, in which the displaced ones come first. The list begins at the index
/// of the event's first track.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub(crate) struct DisplacedTrack {
    /// The index of the track in the batch.
    track: u32,
    event: u32,
    /// The number of following entries that this one is paired with. It is 0 for a track that is not displaced.
    partners: u32,
    padding: u32,
}

/// The arguments that the three kernels of secondary vertexing share.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Pairs<S: Real> {
    pub cuts: PairCuts<S>,
    pub min_ip_significance: S,
    /// The most displaced tracks of an event that are paired. Later ones are counted as left out.
    pub max_displaced: u32,
    pub primaries: PrimaryVertices<S>,
    pub displaced: View<DisplacedTrack>,
    /// The number of vertices in the batch. The total of the offsets has only 32 bits, and could wrap.
    pub total: View<u64>,
    pub capacity: Capacity,
    pub secondaries: SecondaryVertices<S>,
}

impl<S: Real> Pairs<S> {
    /// Lists in shared memory the partners that come near the entry `first`, at `index`, one chunk at a time,
    /// and calls `fit` with their number. Few partners come near, so compacting them keeps the threads busy in
    /// the fit.
    #[inline(always)]
    fn for_each_chunk(
        &self,
        memory: Memory<'_>,
        block: &impl Block,
        index: u32,
        first: &DisplacedTrack,
        mut fit: impl FnMut(u32),
    ) {
        let (mut next, end) = (index + 1, index + 1 + first.partners);
        while next < end {
            let (own, partner) = (self.helix(memory, first.track), |i| {
                self.displaced.get(memory.work, next + i).track
            });
            fit(block.scan(
                CHUNK.min(end - next),
                #[inline(always)]
                |i| crossing(&[own, self.helix(memory, partner(i))], &self.cuts).is_some().into(),
                #[inline(always)]
                |i, rank, is_near| {
                    if is_near == 1 {
                        block.shared().set(rank, partner(i));
                    }
                },
            ));
            next += CHUNK;
        }
    }

    #[inline(always)]
    fn helix(&self, memory: Memory<'_>, track: u32) -> Helix<S> {
        Helix::new(self.secondaries.tracks.get(memory, track).parameters, self.cuts.bz)
    }

    /// Returns the vertex of the entry `first` and the track with the index `partner`, if it passes the cuts.
    #[inline(always)]
    fn vertex(
        &self,
        memory: Memory<'_>,
        first: &DisplacedTrack,
        partner: u32,
    ) -> Option<SecondaryVertexRecord<S>> {
        let (all, cuts) = (&self.secondaries.tracks, &self.cuts);
        let indices = [first.track, partner];
        let tracks = [all.get(memory, indices[0]), all.get(memory, indices[1])];
        let helices =
            [Helix::new(tracks[0].parameters, cuts.bz), Helix::new(tracks[1].parameters, cuts.bz)];
        let vertex = fit_vertex(&tracks, &helices, crossing(&helices, cuts)?, cuts)?;
        self.record(memory, first.event, indices, &tracks, vertex)
    }

    /// Returns the record of the `vertex` of two `tracks` of `event`, which have these `indices` in the batch, if it
    /// points back well enough.
    #[inline(always)]
    pub(super) fn record(
        &self,
        memory: Memory<'_>,
        event: u32,
        indices: [u32; 2],
        tracks: &[Track<S>; 2],
        PairVertex { position, covariance, chi2, momentum, mass }: PairVertex<S>,
    ) -> Option<SecondaryVertexRecord<S>> {
        let (all, cuts) = (&self.secondaries.tracks, &self.cuts);
        let direction = momentum.normalized();
        let (primary, origin, origin_covariance) = self.origin(memory, event, position, direction);
        let flight_distance = (position - origin).norm();
        let flight = (position - origin) * (S::ONE / flight_distance);
        let flight_significance =
            flight_distance / (covariance + origin_covariance).quadratic_form(flight.into()).sqrt();
        let (cos_pointing, first_track) =
            (flight.dot(direction), all.of_event(memory, event).start);
        let charge = |track: usize| if tracks[track].parameters[QOP] < S::ZERO { -1 } else { 1 };
        let significance =
            |track: usize| self.primaries.association(memory, indices[track]).ip_significance;
        (cos_pointing >= cuts.min_cos_pointing && flight_significance.is_finite()).then_some(
            SecondaryVertexRecord {
                position,
                covariance,
                momentum,
                chi2,
                mass,
                flight_distance,
                flight_significance,
                cos_pointing,
                ip_significance: significance(0).lesser(significance(1)),
                tracks: [indices[0] - first_track, indices[1] - first_track],
                primary,
                charge: charge(0) + charge(1),
                padding: [0; 2],
                gap: Default::default(),
            },
        )
    }

    /// Returns the index, position and covariance of the primary vertex that is closest to the straight line
    /// through `end` along `direction`. If the event has none, it returns `NONE` and the closest point of the
    /// beam line.
    #[inline(always)]
    fn origin(
        &self,
        memory: Memory<'_>,
        event: u32,
        end: Vector3<S>,
        direction: Vector3<S>,
    ) -> (u32, Vector3<S>, Symmetric3<S>) {
        let (mut best, mut least) = (NONE, S::INFINITY);
        for v in 0..self.primaries.count(memory, event) {
            let residual = (end - self.primaries.get(memory, event, v).position).cross(direction);
            if residual.dot(residual) < least {
                (best, least) = (v, residual.dot(residual));
            }
        }
        if best == NONE {
            return (NONE, self.cuts.beam.closest_to(end, direction), Symmetric::ZERO);
        }
        let primary = self.primaries.get(memory, event, best);
        (best, primary.position, primary.covariance)
    }
}

/// Lists the displaced tracks, with one block for each event.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ListDisplaced<S: Real>(pub(crate) Pairs<S>);

impl<S: Real> BlockKernel for ListDisplaced<S> {
    type Item = u32;
    const NAME: &'static str = "list_displaced";

    fn capacity(&self) -> u32 {
        self.0.primaries.batch.capacity()
    }

    #[inline(always)]
    fn blocks(&self, memory: Memory<'_>) -> u32 {
        self.0.primaries.batch.events(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, block: &impl Block, event: u32) {
        let Pairs { primaries, displaced, secondaries, min_ip_significance, .. } = &self.0;
        let (work, own) = (memory.work, secondaries.tracks.of_event(memory, event));
        let (first, n) = (own.start, own.end - own.start);
        // A track with no parameters has a significance of 0.
        let is_displaced = |i| {
            u32::from(
                primaries.association(memory, first + i).ip_significance > *min_ip_significance,
            )
        };
        let len = block.sum(n, is_displaced);
        let paired = len.min(self.0.max_displaced);
        block.for_each((paired < len).into(), |_| {
            primaries.batch.add(memory, event, Counter::TracksLeftOut, len - paired);
        });
        block.scan(n, is_displaced, |i, rank, is_displaced| {
            let (index, partners) = if is_displaced == 1 {
                (rank, paired.saturating_sub(rank + 1))
            } else {
                (len + i - rank, 0)
            };
            displaced.set(
                work,
                first + index,
                DisplacedTrack { track: first + i, event, partners, padding: 0 },
            );
            secondaries.offsets.values.set(work, first + index, 0);
        });
    }
}

/// Counts the secondary vertices, with one block for each displaced track and one thread for each of its
/// partners.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CountPairs<S: Real>(pub(crate) Pairs<S>);

impl<S: Real> BlockKernel for CountPairs<S> {
    type Item = u32;
    const NAME: &'static str = "count_pairs";
    const THREADS: u32 = 32;
    const SHARED_WORDS: u32 = CHUNK;

    fn capacity(&self) -> u32 {
        self.0.displaced.len()
    }

    #[inline(always)]
    fn blocks(&self, memory: Memory<'_>) -> u32 {
        self.0.secondaries.tracks.count(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, block: &impl Block, index: u32) {
        let first = self.0.displaced.get(memory.work, index);
        if first.partners > 0 {
            let mut count = 0;
            self.0.for_each_chunk(
                memory,
                block,
                index,
                &first,
                #[inline(always)]
                |near| {
                    count += block.sum(
                        near,
                        #[inline(always)]
                        |i| self.0.vertex(memory, &first, block.shared().get(i)).is_some().into(),
                    );
                },
            );
            block.for_each(1, |_| {
                self.0.secondaries.offsets.values.set(memory.work, index, count);
                self.0.total.fetch_add(memory.work, 0, count.into());
                self.0.primaries.batch.add(memory, first.event, Counter::SecondaryVertices, count);
            });
        }
    }
}

/// Fits and stores the secondary vertices, with one block for each displaced track that has any.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FitPairs<S: Real>(pub(crate) Pairs<S>);

impl<S: Real> BlockKernel for FitPairs<S> {
    type Item = u32;
    const NAME: &'static str = "fit_pairs";
    const THREADS: u32 = 32;
    const SHARED_WORDS: u32 = CHUNK;

    fn capacity(&self) -> u32 {
        self.0.displaced.len()
    }

    #[inline(always)]
    fn blocks(&self, memory: Memory<'_>) -> u32 {
        let SecondaryVertices { tracks, vertices, .. } = &self.0.secondaries;
        let fits = memory.fits(self.0.capacity, self.0.total.get(memory.work, 0), vertices.len());
        if fits { tracks.count(memory) } else { 0 }
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, block: &impl Block, index: u32) {
        let SecondaryVertices { offsets, vertices, .. } = &self.0.secondaries;
        let (first, mut start) =
            (self.0.displaced.get(memory.work, index), offsets.get(memory, index));
        if start < offsets.get(memory, index + 1) {
            // `scan` has each thread store one value before it computes its next, so one cell is enough.
            let found = core::cell::Cell::new(None);
            self.0.for_each_chunk(
                memory,
                block,
                index,
                &first,
                #[inline(always)]
                |near| {
                    start += block.scan(
                        near,
                        #[inline(always)]
                        |i| {
                            found.set(self.0.vertex(memory, &first, block.shared().get(i)));
                            found.get().is_some().into()
                        },
                        #[inline(always)]
                        |_, rank, _| {
                            if let Some(vertex) = found.get() {
                                vertices.set(memory.work, start + rank, vertex);
                            }
                        },
                    );
                },
            );
        }
    }
}
