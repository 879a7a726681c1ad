//! The test of whether a track's hits determine all its parameters.
//!
//! A Kalman filter always gives an answer: what the hits do not measure keeps its initial value. So
//! each initial parameter is shifted by its standard deviation, and the shift δ is followed through
//! the filter's steps, δ ← (1 − K H) F δ, with the transport Jacobian F, the gain K and the
//! projection H (Frühwirth, NIM A 262, 1987). What remains of δ at the end is the part of the final
//! error that comes from the initial values alone.

use algebra::{Real, Symmetric5};
use detray::parameters::{ANGLE_U, QOP, SIZE};
use vecmem::{Arena, View};

use super::FilterStep;
use crate::kernel::Memory;
use crate::seeding::StripGeometry;

/// A parameter is undetermined if more than this fraction of its final variance comes from the
/// initial values. It is a pure number of the test, and the same for any detector.
const MAX_FRACTION_FROM_START: f64 = 0.5;
/// A strip is azimuthal if its r and z change by less than this fraction of its length. It is a
/// numerical tolerance.
const ROUNDNESS_TOLERANCE: f64 = 1e-3;

/// The record of one track's Kalman filter.
pub(super) struct FilteredTrack<'a, S: Real> {
    pub work: Arena<'a>,
    pub steps: View<FilterStep<S>>,
    /// The index in `steps` of the innermost hit, which the filter took last.
    pub first_step: u32,
    pub hits: u32,
    /// The variances of the curvilinear parameters that the filter started with.
    pub start: [S; SIZE],
    /// The curvilinear covariance that the filter ended with.
    pub end: &'a Symmetric5<S>,
}

impl<S: Real> FilteredTrack<'_, S> {
    /// Returns how many of the track's `parameters` the hits determine. A track has 5, or 4 if
    /// there is no field.
    #[inline(always)]
    pub fn determined_parameters(&self, parameters: u32) -> u32 {
        // The sum of δᵀ Hᵀ S⁻¹ H δ over all shifts and hits, where S is the residual's covariance,
        // counts each determined parameter once.
        let (mut count, mut from_start) = (S::ZERO, [S::ZERO; SIZE]);
        for shifted in 0..parameters {
            let mut shift = [S::ZERO; SIZE];
            for i in 0..SIZE {
                shift[i] = if i as u32 == shifted { self.start[i].sqrt() } else { S::ZERO };
            }
            for hit in (0..self.hits).rev() {
                let step = self.steps.get(self.work, self.first_step + hit);
                let [local0, local1, first_angle, second_angle] = step.transport * shift;
                count += step.weight.quadratic_form([local0, local1]);
                let correction = step.gain * [local0, local1];
                shift = [local0, local1, first_angle, second_angle, shift[QOP]];
                for i in 0..SIZE {
                    shift[i] -= correction[i];
                }
            }
            for i in ANGLE_U..SIZE {
                from_start[i] = shift[i].mul_add(shift[i], from_start[i]);
            }
        }
        // A position cannot be undetermined unless a direction is too.
        let mut is_determined = true;
        for i in ANGLE_U..SIZE {
            is_determined &= from_start[i] <= S::of(MAX_FRACTION_FROM_START) * self.end[(i, i)];
        }
        if is_determined { parameters } else { (count + S::HALF).bin(parameters) }
    }
}

/// Tests whether `measurement` is of a strip that runs around the z axis, and so says nothing about
/// a track's azimuth.
///
/// [`FilteredTrack::determined_parameters`] can miss a track that has only such hits. Each update
/// moves the point about which the filter is linearised, which makes the azimuth seem measured.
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
