//! Measures the transverse position of the beam from the tracks of one event.
//!
//! A track of azimuth φ that comes from a beam displaced by (x, y) has the impact parameter d = −x sin φ + y
//! cos φ, in mm. The displacement is fitted to that by iteratively reweighted least squares with deterministic
//! annealing (Frühwirth and Waltenberger, Austrian J. Stat. 37, 2008): each track's error is widened by a
//! length that starts at `max_beam_offset` and halves at every step. Decay products thus lose their weight, and
//! the fit ends where most tracks meet.
//!
//! The constants here are pure numbers of the algorithm, so they are not settings.

use algebra::{Real, Symmetric, Symmetric2};
use simt::{Block, Words};

use super::PrimaryCuts;
use super::approach::gradient;
use super::event_slice::EventSlice;
use super::finder::{damping, likelihood};
use super::linearized::LinearizedTrack;

/// The number of annealing steps. They narrow 10 mm down to 5 µm.
pub(super) const STEPS: u32 = 12;
/// The most tracks that are used, spread evenly over those of the event. That many place the beam to 5 µm.
const MAX_TRACKS: u32 = 512;
/// The tracks are summed in this many groups, side by side, and the groups then in order.
const GROUPS: u32 = 32;
/// The most sums that one pass over the tracks makes.
pub(super) const MAX_SUMS: usize = 14;
/// The words of shared memory that hold one number of either precision.
const NUMBER_WORDS: u32 = 2;
/// The words of shared memory that the fit needs. Passes alternate between two sets of sums, so one may be
/// written while the other is still read.
pub(super) const SHARED_WORDS: u32 = 2 * GROUPS * MAX_SUMS as u32 * NUMBER_WORDS;

/// The least χ² of the displacement, with two degrees of freedom, for it to be used.
pub(super) const MIN_DISPLACEMENT_CHI2: f64 = 9.0;
/// A track comes from a position if its χ² against it is below this.
pub(super) const COMPATIBLE_CHI2: f64 = 4.0;
/// A track does not come from a position if its χ² against it is above this.
pub(super) const INCOMPATIBLE_CHI2: f64 = 16.0;
/// The fewest tracks that show a collision in the transverse plane, where any two cross somewhere.
pub(super) const MIN_TRACKS: f64 = 3.0;
/// The measured position is taken for a decay vertex if the tracks that come only from the assumed position
/// number at least this fraction of those that come from the measured one.
pub(super) const DECAY_VETO: f64 = 0.125;
/// The measured position is also taken for a decay vertex if more than this fraction of its tracks' pT points
/// straight away from the assumed position. The pT of a collision is balanced.
const DECAY_POINTING: f64 = 0.9;

/// The tracks of one event, with their distances from the assumed beam line.
pub(super) struct BeamFit<'a, S: Real> {
    pub cuts: &'a PrimaryCuts<S>,
    pub linearized: EventSlice<'a, LinearizedTrack<S>>,
}

impl<S: Real> BeamFit<'_, S> {
    /// Returns the cuts with the measured beam line, and a beam width that includes its error. Returns `None`
    /// if the tracks do not show that the beam is tilted against its assumed line, or displaced from it.
    #[inline(always)]
    pub fn measured_beam(&self, block: &impl Block) -> Option<PrimaryCuts<S>> {
        if self.cuts.max_beam_offset == S::ZERO {
            return None;
        }
        let mut passes = 0;
        match self.tilted_beam(block, &mut passes) {
            None => self.displaced_beam(block, &mut passes),
            tilted => tilted,
        }
    }

    /// Returns the cuts with a beam line that is parallel to the assumed one, if the tracks show it.
    #[inline(always)]
    fn displaced_beam(&self, block: &impl Block, passes: &mut u32) -> Option<PrimaryCuts<S>> {
        let (range, width) = (self.cuts.max_beam_offset, self.cuts.beam_width);
        let (mut offset, mut widening) = ([S::ZERO; 2], range);
        let mut covariance: Symmetric2<S> = Symmetric::ZERO;
        for _ in 0..STEPS {
            let extra = widening.greater(width).squared();
            let [xx, xy, yy, x, y] = self.sum(
                block,
                passes,
                #[inline(always)]
                |linearized| {
                    let ([gx, gy], variance) =
                        (normal(linearized), linearized.covariance[(0, 0)] + extra);
                    let chi2 = distance(linearized, offset).squared() / variance;
                    let weight = likelihood(damping(chi2)) / variance;
                    let (wx, wy) = (weight * gx, weight * gy);
                    [
                        wx * gx,
                        wx * gy,
                        wy * gy,
                        -wx * linearized.beam_distance,
                        -wy * linearized.beam_distance,
                    ]
                },
            );
            // The range is also a prior, which holds the fit where all tracks are parallel.
            let prior = S::ONE / range.squared();
            covariance = Symmetric([xx + prior, xy, yy + prior]).inverse();
            offset = covariance.corner::<2, 2>() * [x, y];
            widening *= S::HALF;
        }

        let [from_measured, only_from_assumed, px, py, sum_pt] = self.sum(
            block,
            passes,
            #[inline(always)]
            |linearized| {
                let weight = S::ONE / width.mul_add(width, linearized.covariance[(0, 0)]);
                let measured = distance(linearized, offset).squared() * weight;
                let is_from_assumed =
                    linearized.beam_distance.squared() * weight < S::of(COMPATIBLE_CHI2);
                let count = |holds: bool| if holds { S::ONE } else { S::ZERO };
                let is_from_measured = measured < S::of(COMPATIBLE_CHI2);
                let pt = if is_from_measured { linearized.pt2.sqrt() } else { S::ZERO };
                [
                    count(is_from_measured),
                    count(is_from_assumed && measured > S::of(INCOMPATIBLE_CHI2)),
                    pt * linearized.tangent[0],
                    pt * linearized.tangent[1],
                    pt,
                ]
            },
        );
        let spread = covariance + Symmetric::from_diagonal([width.squared(); 2]);
        let length = offset[0].mul_add(offset[0], offset[1].squared()).sqrt();
        let is_collision = from_measured >= S::of(MIN_TRACKS)
            || (self.linearized.len == 2
                && from_measured > S::ONE
                && self.pair_meets(offset, &spread));
        let is_decay = only_from_assumed
            >= S::of(MIN_TRACKS).greater(S::of(DECAY_VETO) * from_measured)
            || px.mul_add(offset[0], py * offset[1]) > S::of(DECAY_POINTING) * sum_pt * length;
        let is_displaced = spread.inverse().quadratic_form(offset) > S::of(MIN_DISPLACEMENT_CHI2)
            && length <= range
            && is_collision
            && !is_decay;
        if !is_displaced {
            return None;
        }
        let mut cuts = *self.cuts;
        cuts.beam.spot.x += offset[0];
        cuts.beam.spot.y += offset[1];
        // The vertex fit uses the same tracks again, so the error enters its beam constraint generously.
        cuts.beam_width = width.mul_add(width, covariance[(0, 0)] + covariance[(1, 1)]).sqrt();
        Some(cuts)
    }

    /// Returns whether the event's two tracks have the same z at `offset`, whose covariance is `spread`.
    #[inline(always)]
    fn pair_meets(&self, offset: [S; 2], spread: &Symmetric2<S>) -> bool {
        let (a, b) = (self.linearized.get(0), self.linearized.get(1));
        let slope = [
            a.cot_theta * a.tangent[0] - b.cot_theta * b.tangent[0],
            a.cot_theta * a.tangent[1] - b.cot_theta * b.tangent[1],
        ];
        let gap = slope[0].mul_add(offset[0], slope[1].mul_add(offset[1], a.z - b.z));
        let variance = a.covariance[(1, 1)] + b.covariance[(1, 1)] + spread.quadratic_form(slope);
        gap.squared() < S::of(INCOMPATIBLE_CHI2) * variance
    }

    /// Returns the sums of `terms` over the tracks that have parameters. Every thread gets them, with the same
    /// bits on every back end. `passes` counts the calls.
    #[inline(always)]
    pub(super) fn sum<const SUMS: usize>(
        &self,
        block: &impl Block,
        passes: &mut u32,
        terms: impl Fn(&LinearizedTrack<S>) -> [S; SUMS],
    ) -> [S; SUMS] {
        const { assert!(SUMS <= MAX_SUMS) };
        *passes += 1;
        let pass = *passes;
        let (shared, stride) = (block.shared(), self.linearized.len.div_ceil(MAX_TRACKS));
        let groups = GROUPS.min(self.linearized.len);
        block.for_each(
            groups,
            #[inline(always)]
            |group| {
                let (mut sums, mut track) = ([S::ZERO; SUMS], group * stride);
                while track < self.linearized.len {
                    let linearized = self.linearized.get(track);
                    if linearized.covariance[(0, 0)] > S::ZERO {
                        let terms = terms(&linearized);
                        for i in 0..SUMS {
                            sums[i] += terms[i];
                        }
                    }
                    track += GROUPS * stride;
                }
                for i in 0..SUMS {
                    let mut words = [0; NUMBER_WORDS as usize];
                    sums[i].to_words(&mut words);
                    shared.write(word_of_sum(pass, group, i), &words);
                }
            },
        );
        let mut sums = [S::ZERO; SUMS];
        for group in 0..groups {
            for i in 0..SUMS {
                let mut words = [0; NUMBER_WORDS as usize];
                shared.read(word_of_sum(pass, group, i), &mut words);
                sums[i] += S::from_words(&words);
            }
        }
        sums
    }
}

/// Returns the derivatives of a track's distance from the beam line with respect to the beam's x and y.
#[inline(always)]
pub(super) fn normal<S: Real>(linearized: &LinearizedTrack<S>) -> [S; 2] {
    let [x, y, _] = gradient(linearized.tangent, linearized.cot_theta)[0];
    [x, y]
}

/// Returns the signed distance, in mm, of a track from a beam that is `offset` from the assumed one.
#[inline(always)]
pub(super) fn distance<S: Real>(linearized: &LinearizedTrack<S>, offset: [S; 2]) -> S {
    let [x, y] = normal(linearized);
    x.mul_add(offset[0], y.mul_add(offset[1], linearized.beam_distance))
}

/// Returns where in shared memory a `group` keeps its partial `sum`. Successive passes use different halves.
#[inline(always)]
fn word_of_sum(pass: u32, group: u32, sum: usize) -> u32 {
    (((pass & 1) * GROUPS + group) * MAX_SUMS as u32 + sum as u32) * NUMBER_WORDS
}
