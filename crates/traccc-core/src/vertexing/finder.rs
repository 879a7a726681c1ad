//! Finds primary vertices in z, by fitting a mixture of Student's t distributions with expectation-maximisation
//! (EM; Dempster, Laird and Rubin, J. R. Stat. Soc. B 39, 1977).
//!
//! Track i has the position zᵢ and the error σᵢ, and candidate v has the position zᵥ, all in mm. With ν = 7,
//! and the background density ρᵢ in tracks per mm, one EM step is
//!
//! ```text
//! uᵢᵥ = ν / (ν + (zᵢ − zᵥ)²/σᵢ²)            the damping, whose fourth power is the likelihood
//! pᵢᵥ = nᵥ uᵢᵥ⁴ / (ρᵢ σᵢ + Σₖ nₖ uᵢₖ⁴)      the probability that track i is from candidate v
//! nᵥ  = Σᵢ pᵢᵥ
//! zᵥ  = Σᵢ (pᵢᵥ uᵢᵥ zᵢ/σᵢ²) / Σᵢ (pᵢᵥ uᵢᵥ/σᵢ²)
//! ```
//!
//! Each round seeds candidates at the peaks of the density of the tracks that no candidate explains yet.
//! Candidates that end with too few tracks, or too near a stronger one, are dropped. So are those that
//! fail the tests in `evidence` after the last round.
//!
//! If tracks have times, so have the candidates, and each uᵢᵥ⁴ gains the factor of `times`.
//!
//! The constants here are pure numbers of the algorithm, so they are not settings.

use algebra::Real;
use simt::Block;
use traccc_model::records::Time;

use super::PrimaryCuts;
use super::beam_line::TrackAtBeamLine;
use super::event_slice::EventSlice;
use super::linearized::LinearizedTrack;
use super::times::{SAME_TIME_CHI2, Times, differ, in_time};

/// The number of times that candidates are seeded.
const ROUNDS: u32 = 2;
/// The EM steps after each seeding. One more follows the tests of evidence.
const EM_STEPS: u32 = 4;
/// The degrees of freedom ν of the Student's t distribution of a track's z. Multiple scattering has tails, and
/// with ν = 7 the density needs no `exp`.
pub(super) const DEGREES_OF_FREEDOM: f64 = 7.0;
/// A track further than this many standard deviations from a vertex has no weight in it.
pub(super) const MAX_SIGMAS: f64 = 6.0;
/// The least height of a density peak that seeds a candidate, in tracks.
const MIN_PEAK: f64 = 0.3;
/// A candidate that is the likeliest source of fewer tracks than this is a fragment of its neighbour.
const MIN_ASSIGNED_TRACKS: f64 = 2.0;
/// A peak must be the highest density within this many seed widths.
const PEAK_WIDTHS: f64 = 2.0;
/// A track with this χ² against the beam line is twice as likely to be background as one that meets the line.
const DOUBLING_CHI2: f64 = 3.0;

/// A candidate for a primary vertex: one component of the mixture.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct VertexCandidate<S: Real> {
    /// The position on the beam line, in mm.
    pub z: S,
    /// The sum of the probabilities that tracks come from the candidate. It is 0 for a candidate that is to be
    /// dropped.
    pub weight_sum: S,
    /// The variance of `z`, in mm². It is 0 before the candidate's first EM step.
    pub variance: S,
    /// The number of tracks whose likeliest source is this candidate.
    pub assigned: S,
}

algebra::pod!(VertexCandidate<S: Real> { z, weight_sum, variance, assigned });

/// Returns the factor ν/(ν + χ²) by which a track's weight in a fit falls with its χ² from the vertex, or 0
/// beyond [`MAX_SIGMAS`].
#[inline(always)]
pub(super) fn damping<S: Real>(chi2: S) -> S {
    if chi2 < S::of(MAX_SIGMAS * MAX_SIGMAS) {
        S::of(DEGREES_OF_FREEDOM) / (S::of(DEGREES_OF_FREEDOM) + chi2)
    } else {
        S::ZERO
    }
}

/// Returns the density of Student's t, scaled to 1 at its peak: `damping` to the power (ν + 1)/2.
#[inline(always)]
pub(super) fn likelihood<S: Real>(damping: S) -> S {
    damping.squared().squared()
}

/// Returns the likelihood ρ σ that `track` comes from no vertex, on the scale of [`likelihood`].
///
/// Collisions are surrounded by their decay products and scattered tracks, so the density ρ grows with that of
/// the other tracks nearby, which are among the sorted `positions`. It also grows with the track's distance
/// from the beam line. With `times`, the others count by how well they agree with this track, which has the `index`.
#[inline(always)]
pub(super) fn background<S: Real>(
    cuts: &PrimaryCuts<S>,
    (track, index): (&LinearizedTrack<S>, u32),
    positions: EventSlice<'_, TrackAtBeamLine<S>>,
    times: &Option<Times<'_, S>>,
) -> S {
    let near = positions.within(|other| other.z, track.constrained_z, cuts.reach());
    let others = match times {
        Some(times) => times.neighbours(index, near),
        None => S::of_integer((near.end - near.start).saturating_sub(1)),
    };
    let others = others / (S::TWO * cuts.reach());
    let displacement = track.beam_chi2(cuts.beam_width) * S::of(1.0 / DOUBLING_CHI2);
    cuts.outlier_fraction.mul_add(others, cuts.background_density)
        * displacement.mul_add(displacement, S::ONE)
        / track.weight.sqrt()
}

/// Sets the [`background`] of each of the sorted `positions`, and their sorted `times`. `scratch` has room for one element a track.
#[inline(always)]
pub(super) fn add_background<S: Real>(
    block: &impl Block,
    cuts: &PrimaryCuts<S>,
    linearized: EventSlice<'_, LinearizedTrack<S>>,
    positions: EventSlice<'_, TrackAtBeamLine<S>>,
    scratch: EventSlice<'_, S>,
    times: &Option<Times<'_, S>>,
) {
    if let Some(times) = times {
        block.for_each(
            positions.len,
            #[inline(always)]
            |i| times.sorted.set(i, times.likeliest(positions.get(i).track)),
        );
    }
    block.for_each(
        positions.len,
        #[inline(always)]
        |i| {
            let track = positions.get(i).track;
            scratch.set(i, background(cuts, (&linearized.get(track), track), positions, times));
        },
    );
    block.for_each(
        positions.len,
        #[inline(always)]
        |i| positions.set(i, TrackAtBeamLine { background: scratch.get(i), ..positions.get(i) }),
    );
}

/// Returns whether two times are those of different collisions.
#[inline(always)]
fn are_apart<S: Real>(one: Option<Time<S>>, other: Option<Time<S>>) -> bool {
    matches!((one, other), (Some(one), Some(other)) if differ(&one, &other, SAME_TIME_CHI2))
}

/// The state of one event's search. `factors` has room for one element a track, and `densities`, `candidates`
/// and `updated` for two.
#[derive(Clone, Copy)]
pub(super) struct Finder<'a, S: Real> {
    pub cuts: &'a PrimaryCuts<S>,
    /// The tracks that are compatible with the beam, by rising z.
    pub tracks: EventSlice<'a, TrackAtBeamLine<S>>,
    /// A factor for each track. In seeding it runs from 0 to 1, for a track that no candidate explains. In an
    /// EM step it is 1 over the sum of the track's likelihoods.
    pub factors: EventSlice<'a, S>,
    /// The track density at each track. Outside seeding, the array is reused as scratch.
    pub densities: EventSlice<'a, S>,
    /// The current candidates, by rising z.
    pub candidates: EventSlice<'a, VertexCandidate<S>>,
    /// The candidates after seeding or an EM step, before they are pruned and sorted.
    pub updated: EventSlice<'a, VertexCandidate<S>>,
    pub times: Option<Times<'a, S>>,
}

impl<S: Real> Finder<'_, S> {
    /// Runs the search, and leaves its result in `candidates`.
    #[inline(always)]
    pub fn find(&mut self, block: &impl Block) {
        for round in 0..ROUNDS {
            self.seed(block);
            let is_last = round + 1 == ROUNDS;
            for step in 0..EM_STEPS + 2 * u32::from(is_last) {
                // Candidates that split one vertex's tracks between them must merge before any is dropped for
                // having too few.
                self.prune(block, step == EM_STEPS);
                self.sum_likelihoods(block);
                if step == EM_STEPS {
                    self.test_evidence(block);
                } else {
                    self.update_candidates(block);
                }
            }
            self.prune(block, true);
        }
    }

    /// Returns the likeliest time of the sorted track `i`, if tracks have times.
    #[inline(always)]
    fn time_of(&self, i: u32) -> Option<Time<S>> {
        self.times.map(
            #[inline(always)]
            |times| times.sorted.get(i),
        )
    }

    /// Sets `updated` at `v` to `candidate`, with the time of the current one there.
    #[inline(always)]
    pub(super) fn set_updated(&self, v: u32, candidate: VertexCandidate<S>) {
        self.updated.set(v, candidate);
        if let Some(times) = &self.times {
            times.updated.set(v, times.current.get(v));
        }
    }

    /// Calls `visit` with the index of each candidate within the reach of `track`, the candidate, and their χ² in z.
    #[inline(always)]
    fn candidates_near(
        &self,
        track: &TrackAtBeamLine<S>,
        mut visit: impl FnMut(u32, &VertexCandidate<S>, S),
    ) {
        self.candidates.near(
            |candidate| candidate.z,
            track.z,
            self.cuts.reach_of(track),
            #[inline(always)]
            |v, candidate| visit(v, &candidate, (candidate.z - track.z).squared() * track.weight),
        );
    }

    /// Fills `updated` with the current candidates, and a new one at each peak of the density of unexplained
    /// tracks.
    #[inline(always)]
    fn seed(&mut self, block: &impl Block) {
        let (Self { tracks, factors, densities, .. }, width) = (*self, self.cuts.seed_width);
        block.for_each(
            tracks.len,
            #[inline(always)]
            |i| {
                let mut least = S::INFINITY;
                let track = tracks.get(i);
                self.candidates_near(
                    &track,
                    #[inline(always)]
                    |v, _, mut chi2| {
                        if let Some(times) = &self.times {
                            chi2 += times.least_chi2(track.track, &times.current.get(v));
                        }
                        least = least.lesser(chi2);
                    },
                );
                factors.set(i, S::ONE - likelihood(damping(least)));
            },
        );
        block.for_each(
            tracks.len,
            #[inline(always)]
            |i| {
                let (z, mut density, time) = (tracks.get(i).z, S::ZERO, self.time_of(i));
                tracks.near(
                    |track| track.z,
                    z,
                    S::HALF * self.cuts.max_z_error,
                    #[inline(always)]
                    |j, other| {
                        // A precise track counts for more than an imprecise one, but less than in proportion.
                        let sharpness = width.squared() * other.weight;
                        let widened = other.weight / (S::ONE + sharpness);
                        let height = (width * widened.sqrt()).sqrt() * factors.get(j);
                        let mut chi2 = (other.z - z).squared() * widened;
                        if let Some(time) = &time
                            && chi2 < S::of(MAX_SIGMAS * MAX_SIGMAS)
                        {
                            chi2 += self.time_of(j).map_or(
                                S::ZERO,
                                #[inline(always)]
                                |other| other.chi2(time),
                            );
                        }
                        density = likelihood(damping(chi2)).mul_add(height, density);
                    },
                );
                densities.set(i, density * factors.get(i).sqrt());
            },
        );
        let (updated, known) = (self.updated, self.candidates.len);
        block.for_each(
            known,
            #[inline(always)]
            |i| self.set_updated(i, self.candidates.get(i)),
        );
        let peaks = block.scan(
            tracks.len,
            #[inline(always)]
            |i| {
                let own = densities.get(i);
                let mut is_peak = own > S::of(MIN_PEAK);
                if is_peak {
                    tracks.near(
                        |track| track.z,
                        tracks.get(i).z,
                        S::of(PEAK_WIDTHS) * width,
                        #[inline(always)]
                        |j, _| {
                            if !are_apart(self.time_of(i), self.time_of(j)) {
                                is_peak &=
                                    densities.get(j) < own || (densities.get(j) == own && i <= j);
                            }
                        },
                    );
                }
                is_peak.into()
            },
            #[inline(always)]
            |i, rank, is_peak| {
                if is_peak == 1 {
                    let (z, weight_sum) = (tracks.get(i).z, densities.get(i));
                    updated.set(
                        known + rank,
                        VertexCandidate { z, weight_sum, variance: S::ZERO, assigned: S::ZERO },
                    );
                    if let Some(times) = &self.times {
                        times.updated.set(known + rank, times.sorted.get(i));
                    }
                }
            },
        );
        self.updated.len = known + peaks;
    }

    /// Sorts `updated` into `candidates`, without those that have no tracks or are too near a stronger one. If
    /// `is_strict`, it also drops those that have too few tracks.
    #[inline(always)]
    fn prune(&mut self, block: &impl Block, is_strict: bool) {
        let (updated, candidates, kept_z) = (self.updated, self.candidates, self.densities);
        let separation = self.cuts.min_separation.squared();
        let (min_tracks, min_assigned) = if is_strict {
            (self.cuts.min_tracks, S::of(MIN_ASSIGNED_TRACKS))
        } else {
            (S::ZERO, S::ZERO)
        };
        let len = block.sum(
            updated.len,
            #[inline(always)]
            |i| {
                let own = updated.get(i);
                let mut is_kept = own.weight_sum > min_tracks && own.assigned >= min_assigned;
                for j in 0..updated.len {
                    let other = updated.get(j);
                    let is_stronger = (other.weight_sum > own.weight_sum)
                        | ((other.weight_sum == own.weight_sum) & (j < i));
                    let mut is_close =
                        (other.z - own.z).squared() < separation * (own.variance + other.variance);
                    if let Some(Times { updated, .. }) = self.times {
                        is_close &= !are_apart(Some(updated.get(i)), Some(updated.get(j)));
                    }
                    is_kept &= !(is_stronger & is_close);
                }
                kept_z.set(i, if is_kept { own.z } else { S::INFINITY });
                is_kept.into()
            },
        );
        block.for_each(
            updated.len,
            #[inline(always)]
            |i| {
                let (z, mut rank) = (kept_z.get(i), 0);
                for j in 0..updated.len {
                    rank += u32::from((kept_z.get(j) < z) | ((kept_z.get(j) == z) & (j < i)));
                }
                if z < S::INFINITY {
                    candidates.set(rank, updated.get(i));
                    if let Some(times) = &self.times {
                        times.current.set(rank, times.updated.get(i));
                    }
                }
            },
        );
        (self.candidates.len, self.updated.len) = (len, len);
    }

    /// Takes the expectation half of an EM step: it stores 1 over the sum of each track's likelihoods in
    /// `factors`, and the greatest of them in `densities`.
    #[inline(always)]
    fn sum_likelihoods(&self, block: &impl Block) {
        let Self { tracks, factors, densities: greatest, .. } = *self;
        block.for_each(
            tracks.len,
            #[inline(always)]
            |i| {
                let track = tracks.get(i);
                let mut sum = track.background;
                let mut best = sum;
                self.candidates_near(
                    &track,
                    #[inline(always)]
                    |v, candidate, chi2| {
                        let own = in_time(
                            &self.times,
                            candidate.weight_sum * likelihood(damping(chi2)),
                            track.track,
                            v,
                        );
                        (sum, best) = (sum + own, best.greater(own));
                    },
                );
                factors.set(i, S::ONE / sum);
                greatest.set(i, best);
            },
        );
    }

    /// Takes the maximisation half of an EM step from `candidates`, and writes the result to `updated`.
    #[inline(always)]
    fn update_candidates(&self, block: &impl Block) {
        let Self { tracks, factors, densities: greatest, candidates, updated, .. } = *self;
        block.for_each(
            candidates.len,
            #[inline(always)]
            |v| {
                let (candidate, mut weight_sum, mut weight, mut moment) =
                    (candidates.get(v), S::ZERO, S::ZERO, S::ZERO);
                let (mut assigned, mut time_weight, mut time_moment) = (0, S::ZERO, S::ZERO);
                tracks.near(
                    |track| track.z,
                    candidate.z,
                    self.cuts.reach(),
                    #[inline(always)]
                    |i, track| {
                        let damping = damping((track.z - candidate.z).squared() * track.weight);
                        let mut likelihood = candidate.weight_sum * likelihood(damping);
                        if let Some(times) = self.times.filter(|_| likelihood > S::ZERO) {
                            let agreement = times.compare(track.track, &times.current.get(v));
                            likelihood *= agreement.factor;
                            let probability = likelihood * factors.get(i);
                            time_weight = probability.mul_add(agreement.weight, time_weight);
                            time_moment = probability.mul_add(agreement.moment, time_moment);
                        }
                        assigned += u32::from(likelihood >= greatest.get(i));
                        let probability = likelihood * factors.get(i);
                        let own = probability * damping * track.weight;
                        (weight_sum, weight, moment) = (
                            weight_sum + probability,
                            weight + own,
                            own.mul_add(track.z - candidate.z, moment),
                        );
                    },
                );
                let variance = S::ONE / weight;
                let candidate = if variance.is_finite() {
                    VertexCandidate {
                        z: moment.mul_add(variance, candidate.z),
                        weight_sum,
                        variance,
                        assigned: S::of_integer(assigned),
                    }
                } else {
                    VertexCandidate { weight_sum: S::ZERO, ..candidate }
                };
                updated.set(v, candidate);
                if let Some(times) = &self.times {
                    let variance = S::ONE / time_weight;
                    let time = Time {
                        value: time_moment.mul_add(variance, times.current.get(v).value),
                        variance,
                    };
                    times.updated.set(
                        v,
                        if (time.value + variance).is_finite() { time } else { Time::UNMEASURED },
                    );
                }
            },
        );
    }
}
