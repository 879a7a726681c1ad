//! A first estimate of a *given* track, which the user supplies as a list of hits. The estimate is
//! the helix through three of the hits.

use crate::candidates::{HitLists, TrackEstimate};
use algebra::{Real, Transform3, Vector3};
use detray::parameters::QOP;
use detray::stepper::Stepper;
use detray::{Curvilinear, FreeState};

use crate::finding::StartErrors;
use crate::kernel::Memory;
use crate::seeding::{Circle, MIN_STEREO, StripGeometry};

/// A hit within this fraction of a track's greatest r is clearly inside the point where a looper turns.
pub(super) const LOOPER_RADIUS_FRACTION: f64 = 0.75;

/// The settings of a given track's first estimate.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct EstimateSettings<S: Real> {
    /// The initial errors of the track parameters, which are the same as for a seed in track
    /// finding.
    pub errors: StartErrors<S>,
    /// The variance that is added to that of q/p if any of the three hits is not a spacepoint, in
    /// e²/GeV².
    pub strip_qop_variance: S,
    /// The largest distance between the centres of two strips that make a spacepoint, in mm.
    pub max_stereo_gap: S,
    /// The smallest distance of the middle spacepoint from the other two, in mm.
    pub min_separation: S,
    /// The q/p that is assumed if there is no field to measure it, in e/GeV.
    pub assumed_qop: S,
}

/// The hits of one given track, from the inside out.
#[derive(Clone, Copy)]
pub(super) struct GivenHits<'a, S: Real> {
    pub memory: Memory<'a>,
    pub settings: &'a EstimateSettings<S>,
    /// The geometry that gives each measurement's position in space. A pixel is a strip of length
    /// 0.
    pub strips: &'a StripGeometry<S>,
    pub lists: &'a HitLists,
    /// The index of the track in `lists`.
    pub track: u32,
    /// The number of the track's hits.
    pub len: u32,
    /// One bit for each of the first 32 hits, which is set if the track has a kink there.
    pub kinks: u32,
}

/// The global position of a hit.
#[derive(Clone, Copy)]
struct HitPosition<S: Real> {
    position: Vector3<S>,
    /// Whether the position is measured in all directions, as by a pixel or a stereo pair of
    /// strips.
    is_spacepoint: bool,
}

impl<S: Real> GivenHits<'_, S> {
    /// Returns the index in the batch of the measurement that is hit `i`.
    #[inline(always)]
    pub fn measurement(&self, i: u32) -> u32 {
        self.lists.get(self.memory.work, self.track, i)
    }

    /// Returns the number of hits before the track, having gone outwards, is clearly on its way back.
    #[inline(always)]
    fn outgoing(&self) -> u32 {
        let (mut first_r, mut greatest_r) = (S::ZERO, S::ZERO);
        for i in 0..self.len {
            let r = self.strips.get(self.memory, self.measurement(i)).middle.perp();
            (first_r, greatest_r) = (if i == 0 { r } else { first_r }, greatest_r.greater(r));
            if r.greater(first_r) < S::of(LOOPER_RADIUS_FRACTION) * greatest_r {
                return i;
            }
        }
        self.len
    }

    /// Chooses three hits that are spacepoints: the first, the one farthest from both ends, and the
    /// last. Those that a looper leaves on its way back do not count. Returns `None` if no three are far
    /// enough apart.
    #[inline(always)]
    pub fn spacepoints(&self) -> Option<[u32; 3]> {
        let (mut first, mut last) = ((self.len, Vector3::ZERO), (0, Vector3::ZERO));
        let mut middle = (self.len, self.settings.min_separation);
        // The first loop over the hits finds the ends, and the second the middle.
        let outgoing = self.outgoing();
        for step in 0..2 * outgoing {
            let i = if step < outgoing { step } else { step - outgoing };
            let HitPosition { position, is_spacepoint } = self.position(i);
            let distance = (position - first.1).norm().lesser((position - last.1).norm());
            if is_spacepoint && step < outgoing {
                (first, last) = (if i < first.0 { (i, position) } else { first }, (i, position));
            } else if is_spacepoint && distance > middle.1 {
                middle = (i, distance);
            }
        }
        (middle.0 < self.len).then_some([first.0, middle.0, last.0])
    }

    /// Returns the state of the helix through the hits `triplet`: at the first of them if `inner`,
    /// and otherwise at the last. A track that no field bends is straight, and gets the assumed
    /// q/p.
    #[inline(always)]
    pub fn estimate(
        &self,
        stepper: &impl Stepper<S>,
        triplet: [u32; 3],
        inner: bool,
    ) -> TrackEstimate<S> {
        let Memory { constants, work, .. } = self.memory;
        let (mut points, mut remaining, mut has_strips) = ([Vector3::ZERO; 3], triplet, false);
        // Each iteration locates the next hit of `triplet`, and shifts it into `points`.
        for _ in 0..3 {
            let hit = self.position(remaining[0]);
            (points, remaining) =
                ([points[1], points[2], hit.position], [remaining[1], remaining[2], remaining[0]]);
            has_strips |= !hit.is_spacepoint;
        }
        let mut state = helix_through(points, stepper.field(constants, points[1]), inner);
        if !state.qop.is_finite() {
            (state.direction, state.qop) =
                ((points[2] - points[0]).normalized(), self.settings.assumed_qop);
        }
        let measurement = self.measurement(if inner { triplet[0] } else { triplet[2] });
        let variance = self.strips.measurements.points.get(work, measurement).variance;
        let mut estimate = self.settings.errors.estimate(state, variance, has_strips);
        if has_strips {
            estimate.variances[QOP] += self.settings.strip_qop_variance;
        }
        estimate
    }

    /// Returns the position of hit `i`. A strip is intersected with the nearest strip at a stereo
    /// angle to it, among the two hits before it and the two after it. If there is no such strip,
    /// the position is the strip's centre.
    #[inline(always)]
    fn position(&self, i: u32) -> HitPosition<S> {
        let strip = self.strips.get(self.memory, self.measurement(i));
        let (mut position, mut nearest) = (strip.middle, S::INFINITY);
        let is_pixel = strip.half.norm() == S::ZERO;
        for neighbour in i.saturating_sub(2)..if is_pixel { 0 } else { self.len.min(i + 3) } {
            let other = self.strips.get(self.memory, self.measurement(neighbour));
            let min_cross = S::of(MIN_STEREO) * strip.half.norm() * other.half.norm();
            let distance = (other.middle - strip.middle).norm();
            if strip.half.cross(other.half).norm() > min_cross && distance < nearest {
                (position, nearest) = (strip.at(strip.crossing(&other)), distance);
            }
        }
        HitPosition {
            position: position + self.strips.beam_spot,
            is_spacepoint: is_pixel || nearest < self.settings.max_stereo_gap,
        }
    }
}

/// Returns the state of the helix through three points in a uniform `field`: at the first point if
/// `inner`, and otherwise at the last. It is not finite if there is no field, or if the points lie
/// along the field.
#[inline(always)]
fn helix_through<S: Real>(
    [a, b, c]: [Vector3<S>; 3],
    field: Vector3<S>,
    inner: bool,
) -> FreeState<S> {
    let w = field.normalized();
    let across = Curvilinear::new(w);
    let axes = Transform3 { translation: Vector3::ZERO, u: across.v, v: across.u, w };
    let in_field_frame =
        [axes.vector_to_local(a), axes.vector_to_local(b), axes.vector_to_local(c)];
    let curvature =
        Circle::curvature_through(in_field_frame[0], in_field_frame[1], in_field_frame[2]);
    let (position, from, to, end) = if inner {
        (a, in_field_frame[0], in_field_frame[1], -S::ONE)
    } else {
        (c, in_field_frame[1], in_field_frame[2], S::ONE)
    };
    let direction = Circle::new(from, to, curvature).direction(end);
    let qop = -curvature * direction.perp() / field.norm();
    FreeState { position, direction: axes.vector_to_global(direction), qop }
}
