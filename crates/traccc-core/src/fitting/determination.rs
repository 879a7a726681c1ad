//! Telling whether a track's hits determine its parameters.
//!
//! A Kalman filter always gives an answer: what the hits do not measure keeps its starting value. So
//! each starting parameter is shifted by its standard deviation, and the shift δ is followed through the
//! filter's steps, δ ← (1 − K H) F δ, with the transport F and the gain K (Frühwirth, NIM A 262, 1987).
//! What is left of it at the end is that part of the final error which rests on the start alone.

use algebra::{Real, Symmetric5};
use vecmem::{Arena, View};

use super::Step;
use crate::kernel::Memory;
use crate::seeding::StripGeometry;

/// A parameter is not determined if more than this share of its variance rests on the start.
const MAX_SHARE_OF_START: f64 = 0.5;
/// A strip runs round the z axis if its r and z change by less than this share of its length.
const ROUNDNESS_TOLERANCE: f64 = 1e-3;

/// The filter of one track.
pub(super) struct FilteredTrack<'a, S: Real> {
    pub work: Arena<'a>,
    pub steps: View<Step<S>>,
    /// The step of the innermost hit, which the filter took last.
    pub first_step: u32,
    pub hits: u32,
    /// The variances of the curvilinear parameters that the filter started with.
    pub start: [S; 5],
    /// The covariance that it ended with.
    pub end: &'a Symmetric5<S>,
}

impl<S: Real> FilteredTrack<'_, S> {
    /// How many parameters the hits determine, of the `parameters` that there are: 5, or 4 with no field.
    #[inline(always)]
    pub fn determined_parameters(&self, parameters: u32) -> u32 {
        // The sum of δᵀ Hᵀ S⁻¹ H δ, with the residual's covariance S, counts each determined one once.
        let (mut count, mut from_start) = (S::ZERO, [S::ZERO; 5]);
        for shifted in 0..parameters {
            let mut shift = [S::ZERO; 5];
            for i in 0..5 {
                shift[i] = if i as u32 == shifted { self.start[i].sqrt() } else { S::ZERO };
            }
            for hit in (0..self.hits).rev() {
                let step = self.steps.get(self.work, self.first_step + hit);
                let [local0, local1, first_angle, second_angle] = step.transport * shift;
                count += step.weight.quadratic_form([local0, local1]);
                let correction = step.gain * [local0, local1];
                shift = [local0, local1, first_angle, second_angle, shift[4]];
                for i in 0..5 {
                    shift[i] -= correction[i];
                }
            }
            for i in 2..5 {
                from_start[i] = shift[i].mul_add(shift[i], from_start[i]);
            }
        }
        // A position cannot be free unless a direction is too.
        let mut is_determined = true;
        for i in 2..5 {
            is_determined &= from_start[i] <= S::of(MAX_SHARE_OF_START) * self.end[(i, i)];
        }
        if is_determined { parameters } else { (count + S::HALF).bin(parameters) }
    }
}

/// Whether `measurement` is of a strip that runs round the z axis, and so is the same for a track at any azimuth.
///
/// The shifts above can miss a track that has only such hits: each update moves the point that the filter is
/// linearised about, which makes the rotation seem measured.
#[inline(always)]
pub(super) fn is_blind_to_azimuth<S: Real>(
    memory: Memory<'_>,
    strips: &StripGeometry<S>,
    measurement: u32,
) -> bool {
    let strip = strips.get(memory, measurement);
    let middle = strip.middle + strips.beam_spot;
    let change = ((middle + strip.half).perp() - middle.perp()).abs() + strip.half.z.abs();
    change < S::of(ROUNDNESS_TOLERANCE) * strip.half.norm()
}
