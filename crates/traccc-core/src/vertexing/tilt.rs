//! Measures the slope of the beam line from the tracks of one event.
//!
//! The fit is that of `beam`, with a displacement that grows along z: (x, y) + s (z − z̄), for the slopes s and
//! the tracks' mean position z̄. It is made only if too few tracks are compatible with the assumed
//! line, or if one trial iteration from that line finds a slope.
//!
//! The constants here are internal to the algorithm, so they are not settings.

use algebra::{Real, Symmetric, Symmetric2};
use simt::Block;

use super::PrimaryCuts;
use super::beam::{
    BeamFit, COMPATIBLE_CHI2, DECAY_VETO, INCOMPATIBLE_CHI2, MAX_SUMS, MIN_DISPLACEMENT_CHI2,
    MIN_TRACKS, STEPS, distance, normal,
};
use super::finder::{damping, likelihood};
use super::linearized::LinearizedTrack;

/// The greatest slope against the assumed line that is searched for.
const MAX_SLOPE: f64 = 0.05;
/// The fit is made if less than this fraction of the tracks comes from the assumed line.
const SUSPICIOUS_FRACTION: f64 = 0.7;
/// The fit is also made if the slope after one step has a χ² above this.
const SUSPICIOUS_CHI2: f64 = 2.0;
/// The least standard deviation in z of the tracks of a tilted line, in mm.
const MIN_LENGTH: f64 = 2.0;
/// The least value of kurtosis − skewness² − 1 for the z of the tracks of a tilted line. By Pearson's
/// inequality it is 0 only if they come from two points, which lie on some line even if one is a decay.
const MIN_SHAPE: f64 = 0.02;

/// A line relative to the assumed one.
#[derive(Clone, Copy)]
struct Line<S: Real> {
    /// The z at which the line is displaced by `offset`, in mm.
    centre: S,
    /// The displacement in x and y, in mm.
    offset: [S; 2],
    slope: [S; 2],
    /// The covariance of `offset` and `slope`.
    covariance: Symmetric<S, 4, 10>,
}

impl<S: Real> Line<S> {
    /// Returns the z from `centre` at which `track` passes this line, and its signed distance there, in mm.
    #[inline(always)]
    fn approach(&self, track: &LinearizedTrack<S>) -> (S, S) {
        let ([x, y], [sx, sy]) = (self.offset, self.slope);
        let (rise_x, rise_y) =
            (track.cot_theta * track.tangent[0], track.cot_theta * track.tangent[1]);
        // The bound matters only for a track that runs almost along the line.
        let steepness = (S::ONE - rise_x.mul_add(sx, rise_y * sy)).greater(S::of(0.1));
        let z = rise_x.mul_add(x, rise_y.mul_add(y, track.z - self.centre)) / steepness;
        (z, distance(track, [sx.mul_add(z, x), sy.mul_add(z, y)]))
    }

    /// Returns the χ² of the slope, for collisions with this `variance` in z and this transverse `width`.
    #[inline(always)]
    fn slope_chi2(&self, variance: S, width: S) -> S {
        let (c, extra) = (&self.covariance, width.squared() / variance);
        let spread: Symmetric2<S> = Symmetric([c[(2, 2)] + extra, c[(2, 3)], c[(3, 3)] + extra]);
        spread.inverse().quadratic_form(self.slope)
    }
}

impl<S: Real> BeamFit<'_, S> {
    /// Returns the cuts with a beam line that is tilted against the assumed one, if the tracks show it.
    /// `passes` counts the passes over the tracks.
    #[inline(always)]
    pub(super) fn tilted_beam(
        &self,
        block: &impl Block,
        passes: &mut u32,
    ) -> Option<PrimaryCuts<S>> {
        let (range, width, zero) = (self.cuts.max_beam_offset, self.cuts.beam_width, S::ZERO);
        let origin = self.cuts.beam.spot.z;
        let [all, from_assumed, sum_z, sum_z2] = self.sum(
            block,
            passes,
            #[inline(always)]
            |track| {
                let is_from_assumed = track.beam_chi2(width) < S::of(COMPATIBLE_CHI2);
                [S::ONE, count(is_from_assumed), track.z - origin, (track.z - origin).squared()]
            },
        );
        let variance = sum_z2 / all - (sum_z / all).squared();
        let is_long = variance > S::of(MIN_LENGTH * MIN_LENGTH);
        if !is_long {
            return None;
        }
        let assumed = Line {
            centre: origin + sum_z / all,
            offset: [zero; 2],
            slope: [zero; 2],
            covariance: Symmetric::ZERO,
        };
        // Step 0 is the trial from the assumed line, and the annealing starts anew after it.
        let (mut line, mut widening) = (assumed, width);
        for step in 0..=STEPS {
            line = self.tilt_step(block, passes, &line, widening.greater(width));
            widening *= S::HALF;
            if step == 0 {
                let is_suspicious = from_assumed < S::of(SUSPICIOUS_FRACTION) * all
                    || line.slope_chi2(variance, width) > S::of(SUSPICIOUS_CHI2);
                if !is_suspicious {
                    return None;
                }
                (line, widening) = (assumed, range);
            }
        }
        self.accepted_tilt(block, passes, &line, from_assumed)
    }

    /// Returns the line after one reweighted step from `line`, with each track's error widened by `widening`.
    #[inline(always)]
    fn tilt_step(
        &self,
        block: &impl Block,
        passes: &mut u32,
        line: &Line<S>,
        widening: S,
    ) -> Line<S> {
        let sums: [S; MAX_SUMS] = self.sum(
            block,
            passes,
            #[inline(always)]
            |track| {
                let ((z, distance), [gx, gy]) = (line.approach(track), normal(track));
                let inverse = S::ONE / widening.mul_add(widening, track.covariance[(0, 0)]);
                let weight = likelihood(damping(distance.squared() * inverse)) * inverse;
                let (xx, xy, yy) = (weight * gx * gx, weight * gx * gy, weight * gy * gy);
                let (weighted_residual, z2) = (-weight * track.beam_distance, z * z);
                let (x, y) = (weighted_residual * gx, weighted_residual * gy);
                // The lower triangle of the information matrix, and then the right-hand side.
                [
                    xx,
                    xy,
                    yy,
                    xx * z,
                    xy * z,
                    xx * z2,
                    xy * z,
                    yy * z,
                    xy * z2,
                    yy * z2,
                    x,
                    y,
                    x * z,
                    y * z,
                ]
            },
        );
        let [information @ .., x, y, xz, yz] = sums;
        let (of_offset, of_slope) =
            (S::ONE / self.cuts.max_beam_offset.squared(), S::of(1.0 / (MAX_SLOPE * MAX_SLOPE)));
        let prior = Symmetric::from_diagonal([of_offset, of_offset, of_slope, of_slope]);
        let covariance = (Symmetric(information) + prior).inverse();
        let [x, y, sx, sy] = covariance.corner::<4, 4>() * [x, y, xz, yz];
        Line { centre: line.centre, offset: [x, y], slope: [sx, sy], covariance }
    }

    /// Returns the cuts with the fitted `line`, if its slope is significant and it passes through at least
    /// three collisions. At least `MIN_TRACKS` more tracks must be compatible with it than the
    /// `from_assumed` of the assumed line, and few may be compatible only with the assumed line.
    #[inline(always)]
    fn accepted_tilt(
        &self,
        block: &impl Block,
        passes: &mut u32,
        line: &Line<S>,
        from_assumed: S,
    ) -> Option<PrimaryCuts<S>> {
        let width = self.cuts.beam_width;
        let [from_measured, only_from_assumed, precise, m1, m2, m3, m4] = self.sum(
            block,
            passes,
            #[inline(always)]
            |track| {
                let (z, distance) = line.approach(track);
                let chi2 = distance.squared() / width.mul_add(width, track.covariance[(0, 0)]);
                let is_from_measured = chi2 < S::of(COMPATIBLE_CHI2);
                let is_only_from_assumed = track.beam_chi2(width) < S::of(COMPATIBLE_CHI2)
                    && chi2 > S::of(INCOMPATIBLE_CHI2);
                let is_precise =
                    is_from_measured && track.covariance[(1, 1)] < self.cuts.max_z_error.squared();
                let z = if is_precise { z } else { S::ZERO };
                let [measured, assumed, precise] =
                    [count(is_from_measured), count(is_only_from_assumed), count(is_precise)];
                [measured, assumed, precise, z, z * z, z * z * z, (z * z).squared()]
            },
        );
        // The central moments of z.
        let [mean, m2, m3, m4] = [m1 / precise, m2 / precise, m3 / precise, m4 / precise];
        let variance = m2 - mean.squared();
        let third = m3 - mean * (S::of(3.0) * variance + mean.squared());
        let fourth =
            m4 - mean * (S::of(4.0) * third + mean * (S::of(6.0) * variance + mean.squared()));
        let shape = (fourth - third.squared() / variance) / variance.squared() - S::ONE;

        let ([x, y], [sx, sy]) = (line.offset, line.slope);
        let is_tilted = variance > S::of(MIN_LENGTH * MIN_LENGTH)
            && shape > S::of(MIN_SHAPE)
            && line.slope_chi2(variance, width) > S::of(MIN_DISPLACEMENT_CHI2)
            && from_measured >= from_assumed + S::of(MIN_TRACKS)
            && only_from_assumed < S::of(MIN_TRACKS).greater(S::of(DECAY_VETO) * from_measured)
            && x.mul_add(x, y * y) <= self.cuts.max_beam_offset.squared()
            && sx.abs().greater(sy.abs()) <= S::of(MAX_SLOPE);
        if !is_tilted {
            return None;
        }
        let mut cuts = *self.cuts;
        let to_spot = cuts.beam.spot.z - line.centre;
        cuts.beam.spot.x += sx.mul_add(to_spot, x);
        cuts.beam.spot.y += sy.mul_add(to_spot, y);
        cuts.beam.slope = [cuts.beam.slope[0] + sx, cuts.beam.slope[1] + sy];
        let [xx, yy, slope_xx, slope_yy] = line.covariance.diagonal();
        cuts.beam_width = width.mul_add(width, m2.mul_add(slope_xx + slope_yy, xx + yy)).sqrt();
        Some(cuts)
    }
}

/// Returns 1 if a condition `holds`, and 0 otherwise.
#[inline(always)]
fn count<S: Real>(holds: bool) -> S {
    if holds { S::ONE } else { S::ZERO }
}
