//! Trying every pair of an event's displaced tracks: count, scan, fill.

use algebra::{Real, Symmetric, Vector3};
use bytemuck::{Pod, Zeroable};
use simt::{Block, Words};
use traccc_model::records::{Counter, NONE, SecondaryVertexRecord};
use vecmem::View;

use super::approach::Helix;
use super::pair::{Meeting, crossing, meet};
use super::{PairCuts, PrimaryVertices, SecondaryVertices, Symmetric3};
use crate::kernel::{BlockKernel, Capacity, Memory};

/// The partners that are looked through at one time.
const CHUNK: u32 = 512;

/// An entry of an event's list of displaced tracks, which begins at the place of its first track.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub(crate) struct Displaced {
    track: u32,
    event: u32,
    /// The entries after it. Places beyond the list have none.
    partners: u32,
    padding: u32,
}

/// What the three kernels share.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Pairs<S: Real> {
    pub cuts: PairCuts<S>,
    pub min_ip_significance: S,
    /// The first so many displaced tracks of an event are paired.
    pub max_displaced: u32,
    pub primaries: PrimaryVertices<S>,
    pub displaced: View<Displaced>,
    /// The number of vertices in the batch. The total of the offsets has only 32 bits, and could wrap.
    pub total: View<u64>,
    pub capacity: Capacity,
    pub secondaries: SecondaryVertices<S>,
}

impl<S: Real> Pairs<S> {
    /// Lists in shared memory those partners of the entry at `place` that come near it, a chunk at a
    /// time, and calls `fit` with their number. Few do, and the threads then fit those side by side.
    #[inline(always)]
    fn for_each_chunk(
        &self,
        memory: Memory<'_>,
        block: &impl Block,
        place: u32,
        first: &Displaced,
        mut fit: impl FnMut(u32),
    ) {
        let (mut next, end) = (place + 1, place + 1 + first.partners);
        while next < end {
            let (own, partner) = (self.helix(memory, first.track), |i| {
                self.displaced.get(memory.work, next + i).track
            });
            fit(block.scan(
                CHUNK.min(end - next),
                #[inline(always)]
                |i| {
                    crossing(&[own, self.helix(memory, partner(i))], self.cuts.max_radius)
                        .is_some()
                        .into()
                },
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

    /// The vertex of the entry `first` with the track at the place `partner`, if they make one.
    #[inline(always)]
    fn vertex(
        &self,
        memory: Memory<'_>,
        first: &Displaced,
        partner: u32,
    ) -> Option<SecondaryVertexRecord<S>> {
        let (all, cuts) = (&self.secondaries.tracks, &self.cuts);
        let places = [first.track, partner];
        let tracks = [all.get(memory, places[0]), all.get(memory, places[1])];
        let helices =
            [Helix::new(tracks[0].parameters, cuts.bz), Helix::new(tracks[1].parameters, cuts.bz)];
        let Meeting { position, covariance, chi2, momentum, mass } =
            meet(&tracks, &helices, crossing(&helices, cuts.max_radius)?, cuts)?;
        let direction = momentum.normalized();
        let (primary, origin, origin_covariance) =
            self.origin(memory, first.event, position, direction);
        let flight_distance = (position - origin).norm();
        let flight = (position - origin) * (S::ONE / flight_distance);
        let flight_significance =
            flight_distance / (covariance + origin_covariance).quadratic_form(flight.into()).sqrt();
        let (cos_pointing, first_track) =
            (flight.dot(direction), all.of_event(memory, first.event).start);
        let charge = |track: usize| if tracks[track].parameters[4] < S::ZERO { -1 } else { 1 };
        let significance =
            |track: usize| self.primaries.association(memory, places[track]).ip_significance;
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
                tracks: [places[0] - first_track, places[1] - first_track],
                primary,
                charge: charge(0) + charge(1),
                padding: [0; 2],
                gap: Default::default(),
            },
        )
    }

    /// The primary vertex that is nearest to a straight flight; with none, that point of the beam line.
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
            let miss = (end - self.primaries.get(memory, event, v).position).cross(direction);
            if miss.dot(miss) < least {
                (best, least) = (v, miss.dot(miss));
            }
        }
        if best == NONE {
            let path = (end - self.cuts.beam_spot).dot_xy(direction) / direction.dot_xy(direction);
            return (
                NONE,
                Vector3 { z: (-path).mul_add(direction.z, end.z), ..self.cuts.beam_spot },
                Symmetric::ZERO,
            );
        }
        let primary = self.primaries.get(memory, event, best);
        (best, primary.position, primary.covariance)
    }
}

/// A block for each event.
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
            let (place, partners) = if is_displaced == 1 {
                (rank, paired.saturating_sub(rank + 1))
            } else {
                (len + i - rank, 0)
            };
            displaced.set(
                work,
                first + place,
                Displaced { track: first + i, event, partners, padding: 0 },
            );
            secondaries.offsets.values.set(work, first + place, 0);
        });
    }
}

/// A block for each displaced track, and a thread for each of its partners.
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
    fn run(&self, memory: Memory<'_>, block: &impl Block, place: u32) {
        let first = self.0.displaced.get(memory.work, place);
        if first.partners > 0 {
            let mut count = 0;
            self.0.for_each_chunk(
                memory,
                block,
                place,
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
                self.0.secondaries.offsets.values.set(memory.work, place, count);
                self.0.total.fetch_add(memory.work, 0, count.into());
                self.0.primaries.batch.add(memory, first.event, Counter::SecondaryVertices, count);
            });
        }
    }
}

/// The same blocks, where they have counted any.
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
    fn run(&self, memory: Memory<'_>, block: &impl Block, place: u32) {
        let SecondaryVertices { offsets, vertices, .. } = &self.0.secondaries;
        let (first, mut start) =
            (self.0.displaced.get(memory.work, place), offsets.get(memory, place));
        if start < offsets.get(memory, place + 1) {
            // A thread stores each value before it is asked for its next.
            let found = core::cell::Cell::new(None);
            self.0.for_each_chunk(
                memory,
                block,
                place,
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
