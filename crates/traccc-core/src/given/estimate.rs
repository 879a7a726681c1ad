//! A first estimate of a given track, from the helix through three of its hits.

use crate::candidates::{HitLists, TrackEstimate};
use algebra::{Real, Transform3, Vector3};
use detray::stepper::Stepper;
use detray::{Curvilinear, FreeState};

use crate::kernel::Memory;
use crate::seeding::{Circle, MIN_STEREO, StripGeometry};

/// How far q/p from three strips may be off, in 1/GeV.
const STRIP_QOP_ERROR: f64 = 1.0;
/// Two strips at an angle make a point in space if their middles are within this, in mm.
const MAX_STEREO_GAP: f64 = 20.0;
/// Three points make a helix if the middle one is at least this far from the others, in mm.
const MIN_SEPARATION: f64 = 10.0;

/// The hits of one given track, from the inside out.
#[derive(Clone, Copy)]
pub(super) struct GivenHits<'a, S: Real> {
    pub memory: Memory<'a>,
    pub strips: &'a StripGeometry<S>,
    pub lists: &'a HitLists,
    pub track: u32,
    pub len: u32,
}

/// Where a hit is.
#[derive(Clone, Copy)]
struct HitPosition<S: Real> {
    position: Vector3<S>,
    /// Whether that is known in all directions, as of a pixel or a stereo pair of strips.
    is_spacepoint: bool,
}

impl<S: Real> GivenHits<'_, S> {
    /// The measurement that is hit `i`.
    #[inline(always)]
    pub fn measurement(&self, i: u32) -> u32 {
        self.lists.get(self.memory.work, self.track, i)
    }

    /// The first and the last hit that is a spacepoint, and the one farthest from both. `None` if there
    /// are no three that lie apart.
    #[inline(always)]
    pub fn spacepoints(&self) -> Option<[u32; 3]> {
        let (mut first, mut last) = ((self.len, Vector3::ZERO), (0, Vector3::ZERO));
        let mut middle = (self.len, S::of(MIN_SEPARATION));
        // The first turn finds the ends, and the second the middle.
        for step in 0..2 * self.len {
            let i = if step < self.len { step } else { step - self.len };
            let HitPosition { position, is_spacepoint } = self.position(i);
            let distance = (position - first.1).norm().lesser((position - last.1).norm());
            if is_spacepoint && step < self.len {
                (first, last) = (if i < first.0 { (i, position) } else { first }, (i, position));
            } else if is_spacepoint && distance > middle.1 {
                middle = (i, distance);
            }
        }
        (middle.0 < self.len).then_some([first.0, middle.0, last.0])
    }

    /// The helix through the hits `three`, at the first of them if it is to be `inner`, and else at the
    /// last. A track that nothing bends is straight, and gets `assumed_qop`.
    #[inline(always)]
    pub fn estimate(
        &self,
        stepper: &impl Stepper<S>,
        three: [u32; 3],
        inner: bool,
        assumed_qop: S,
    ) -> TrackEstimate<S> {
        let Memory { constants, work, .. } = self.memory;
        let (mut points, mut left, mut has_strips) = ([Vector3::ZERO; 3], three, false);
        for _ in 0..3 {
            let hit = self.position(left[0]);
            (points, left) = ([points[1], points[2], hit.position], [left[1], left[2], left[0]]);
            has_strips |= !hit.is_spacepoint;
        }
        let mut state = helix_through(points, stepper.field(constants, points[1]), inner);
        if !state.qop.is_finite() {
            (state.direction, state.qop) = ((points[2] - points[0]).normalized(), assumed_qop);
        }
        let own = self.measurement(if inner { three[0] } else { three[2] });
        let variance = self.strips.measurements.points.get(work, own).variance;
        let mut estimate = TrackEstimate::broad(state, variance, has_strips);
        if has_strips {
            estimate.variances[4] += S::of(STRIP_QOP_ERROR * STRIP_QOP_ERROR);
        }
        estimate
    }

    /// Where hit `i` is. A strip is crossed with the nearest neighbour that is at an angle.
    #[inline(always)]
    fn position(&self, i: u32) -> HitPosition<S> {
        let strip = self.strips.get(self.memory, self.measurement(i));
        let (mut position, mut nearest) = (strip.middle, S::INFINITY);
        let is_pixel = strip.half.norm() == S::ZERO;
        for neighbour in i.saturating_sub(2)..if is_pixel { 0 } else { self.len.min(i + 3) } {
            let other = self.strips.get(self.memory, self.measurement(neighbour));
            let least = S::of(MIN_STEREO) * strip.half.norm() * other.half.norm();
            let distance = (other.middle - strip.middle).norm();
            if strip.half.cross(other.half).norm() > least && distance < nearest {
                (position, nearest) = (strip.at(strip.crossing(&other)), distance);
            }
        }
        HitPosition {
            position: position + self.strips.beam_spot,
            is_spacepoint: is_pixel || nearest < S::of(MAX_STEREO_GAP),
        }
    }
}

/// The track through three points in a uniform `field`, at the first of them if it is to be `inner`, and
/// else at the last. It is not finite if there is no field, or they lie along it.
#[inline(always)]
fn helix_through<S: Real>(
    [a, b, c]: [Vector3<S>; 3],
    field: Vector3<S>,
    inner: bool,
) -> FreeState<S> {
    let w = field.normalized();
    let across = Curvilinear::new(w);
    let axes = Transform3 { translation: Vector3::ZERO, u: across.v, v: across.u, w };
    let turned = [axes.vector_to_local(a), axes.vector_to_local(b), axes.vector_to_local(c)];
    let curvature = Circle::curvature_through(turned[0], turned[1], turned[2]);
    let (position, from, to, end) =
        if inner { (a, turned[0], turned[1], -S::ONE) } else { (c, turned[1], turned[2], S::ONE) };
    let direction = Circle::new(from, to, curvature).direction(end);
    let qop = -curvature * direction.perp() / field.norm();
    FreeState { position, direction: axes.vector_to_global(direction), qop }
}
