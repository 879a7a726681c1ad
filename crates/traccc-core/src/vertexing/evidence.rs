//! Tests whether an event's tracks call for each candidate vertex, by the likelihood of the mixture without it.
//!
//! In the symbols of `finder`, removing the candidate v, or merging it with a stronger neighbour w into m,
//! lowers the logarithm of the extended likelihood by
//!
//! ```text
//! removal:  −Σᵢ ln(1 − pᵢᵥ) − nᵥ
//! merger:   −Σᵢ ln(1 − pᵢᵥ − pᵢw + pᵢₘ)
//! ```
//!
//! A neighbour is stronger if it has more tracks. The merged candidate m has the tracks of both at
//! their weighted mean z, and pᵢₘ has the same denominator as pᵢᵥ. Each loss becomes a log odds by
//! adding a log prior, which grows with the density of candidates around v. That against removal is
//! also lowered by ln(σᵥ²/(2 `seed_width`²)), for the error σᵥ of v. The *evidence* for v is the lesser
//! of the two log odds. Two close groups of tracks are probably two collisions at high pile-up, but in
//! an event that has no other vertex they are probably one collision and a decay.
//!
//! The weights of the priors are empirical. They were chosen on simulated collisions at pile-up from 0 to 200.

use algebra::Real;
use simt::Block;
use traccc_model::records::Time;

use super::VertexCandidate;
use super::finder::{Finder, damping, likelihood};
use super::times::in_time;

/// The distance in z within which other candidates are counted, in mm. It is about the length of a beam spot.
const NEIGHBOURHOOD: f64 = 50.0;
/// The number of candidates on each side in z among which a neighbour in z and time is looked for.
const TIMED_NEIGHBOURS: u32 = 6;

/// A log prior, which is linear in the logarithm of the density of candidates.
struct Prior {
    /// The factor on that logarithm.
    slope: f64,
    /// The prior is 0 where the candidates' mean spacing is this multiple of `primary_vertices.seed_width`.
    neutral_spacing: f64,
}

/// The prior against a merger. It is the steeper, since a lone collision often has a decay beside it.
const MERGER_PRIOR: Prior = Prior { slope: 2.25, neutral_spacing: 19.0 };
/// The prior against a removal.
const REMOVAL_PRIOR: Prior = Prior { slope: 0.75, neutral_spacing: 15.0 };

impl Prior {
    /// Returns `loss` plus the log prior, where there are `density` candidates in a seed width.
    #[inline(always)]
    fn added_to<S: Real>(&self, loss: S, density: S) -> S {
        (density * S::of(self.neutral_spacing)).ln().mul_add(S::of(self.slope), loss)
    }
}

impl<S: Real> Finder<'_, S> {
    /// Copies `candidates` to `updated`, and sets `weight_sum` to 0 for those whose evidence is below
    /// `min_evidence`, so that they are dropped. `factors` must hold 1 over the sum of each track's
    /// likelihoods.
    #[inline(always)]
    pub(super) fn test_evidence(&self, block: &impl Block) {
        block.for_each(
            self.candidates.len,
            #[inline(always)]
            |v| {
                let own = self.candidates.get(v);
                let is_kept = self.evidence(v) >= self.cuts.min_evidence;
                let weight_sum = if is_kept { own.weight_sum } else { S::ZERO };
                self.set_updated(v, VertexCandidate { weight_sum, ..own });
            },
        );
    }

    /// Returns the nearer of the two neighbours of the candidate `v` that are stronger and within
    /// `max_z_error`, or `v` if there is none.
    #[inline(always)]
    fn stronger_neighbour(&self, v: u32) -> u32 {
        let (own, mut nearest, mut least) = (self.candidates.get(v), v, self.cuts.max_z_error);
        let reach = if self.times.is_some() { TIMED_NEIGHBOURS } else { 1 };
        for w in v.saturating_sub(reach)..self.candidates.len.min(v + reach + 1) {
            let other = self.candidates.get(w);
            let is_stronger =
                other.weight_sum > own.weight_sum || (other.weight_sum == own.weight_sum && w < v);
            let mut distance = (other.z - own.z).abs();
            if let Some(times) = &self.times {
                // A standard deviation in time counts as much as one in z.
                let chi2 = times.current.get(v).chi2(&times.current.get(w));
                distance = chi2.mul_add(own.variance + other.variance, distance.squared()).sqrt();
            }
            if is_stronger && distance < least {
                (nearest, least) = (w, distance);
            }
        }
        nearest
    }

    /// Returns the lesser of the evidences for the candidate `v`: against its removal, and against a merger.
    #[inline(always)]
    fn evidence(&self, v: u32) -> S {
        let w = self.stronger_neighbour(v);
        let (own, other) = (self.candidates.get(v), self.candidates.get(w));
        let merged_z =
            (other.z - own.z).mul_add(own.variance / (own.variance + other.variance), own.z);
        let (mut removal, mut merger) = (-own.weight_sum, S::ZERO);
        let mut merged_time = Time::UNMEASURED;
        if let Some(times) = &self.times {
            let (own, other) = (times.current.get(v), times.current.get(w));
            let variance = S::ONE / (S::ONE / own.variance + S::ONE / other.variance);
            if variance < S::INFINITY {
                merged_time = Time {
                    value: (own.value / own.variance + other.value / other.variance) * variance,
                    variance,
                };
            }
            (removal, merger) = (removal - times.cost(&own), -times.cost(&own));
        }
        self.tracks.near(
            |track| track.z,
            own.z,
            self.cuts.reach(),
            #[inline(always)]
            |i, track| {
                let factor = self.factors.get(i);
                // The background remains in any case, which keeps rounding from making a likelihood 0.
                let least = track.background * factor;
                let at_own = likelihood(damping((track.z - own.z).squared() * track.weight));
                let at_own = in_time(&self.times, at_own, track.track, v);
                let rest = S::ONE - own.weight_sum * at_own * factor;
                if at_own > S::ZERO {
                    removal -= rest.greater(least).ln();
                }
                if w != v {
                    let at_other =
                        likelihood(damping((track.z - other.z).squared() * track.weight));
                    let at_other = in_time(&self.times, at_other, track.track, w);
                    let mut at_merged =
                        likelihood(damping((track.z - merged_z).squared() * track.weight));
                    if let Some(times) = self.times.filter(|_| at_merged > S::ZERO) {
                        at_merged *= times.compare(track.track, &merged_time).factor;
                    }
                    let change = (own.weight_sum + other.weight_sum) * at_merged
                        - other.weight_sum * at_other;
                    merger -= change.mul_add(factor, rest).greater(least).ln();
                }
            },
        );
        // The candidate itself counts as a half, so that the density is not 0 around a lone one.
        let near = self.candidates.within(|candidate| candidate.z, own.z, S::of(NEIGHBOURHOOD));
        let density = (S::of_integer(near.end - near.start) - S::HALF) / S::of(2.0 * NEIGHBOURHOOD);
        let density = density * self.cuts.seed_width;
        // Imprecise tracks meet by chance more easily than precise ones.
        let imprecision = (own.variance / (S::TWO * self.cuts.seed_width.squared())).ln();
        let removal = REMOVAL_PRIOR.added_to(removal - imprecision, density);
        if w == v { removal } else { removal.lesser(MERGER_PRIOR.added_to(merger, density)) }
    }
}
