//! The part of a layer that a bundle of tracks through one point can reach.

use algebra::{Lanewise, Mask, Scalar};
use traccc_model::records::Spacepoint;

use super::{Layer, slant};

/// `middle ± half`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span<S> {
    pub middle: S,
    pub half: S,
}

impl<S: Scalar> Span<S> {
    #[inline(always)]
    pub fn between(low: S, high: S) -> Self {
        Self { middle: (low + high) * S::HALF, half: (high - low).abs() * S::HALF }
    }

    #[inline(always)]
    pub fn magnitude(self) -> S {
        self.middle.abs() + self.half
    }

    /// Holds every product of a number in `self` and one in `other`.
    #[inline(always)]
    fn times(self, other: Self) -> Self {
        Self {
            middle: self.middle * other.middle,
            half: self.half.mul_add(other.magnitude(), self.middle.abs() * other.half),
        }
    }

    /// Holds every number of `self` times a factor from `1/(1 + down)` to `1 + up`.
    #[inline(always)]
    fn scaled(self, down: S, up: S) -> Self {
        let (least, most) = (self.middle.abs() - self.half, self.magnitude() * (S::ONE + up));
        let least =
            S::select(S::ZERO.is_below(least), least / (S::ONE + down), least * (S::ONE + up));
        Self {
            middle: ((least + most) * S::HALF).times_sign_of(self.middle),
            half: (most - least) * S::HALF,
        }
    }

    /// Holds every number of `self` times or divided by a factor up to `1 + share`.
    #[inline(always)]
    pub fn stretched(self, share: S) -> Self {
        Self { half: self.magnitude().mul_add(share, self.half), ..self }
    }
}

/// Tracks through one point.
///
/// In x-y a track of curvature k and impact parameter d is at φ₀ + asin(k r/2 + d/r). So from the
/// radius r₀ to r it moves by (r − r₀)(k/2 − d/(r r₀)), times the secant of its angle to the radius.
pub(super) struct Bundle<S: Scalar> {
    pub point: Spacepoint<S>,
    pub phi: S,
    /// dz/dr.
    pub slope: Span<S>,
    /// k/2, for d = 0.
    pub half_curvature: Span<S>,
    pub d0: Span<S>,
    /// k/2 grows by this times d: a second point of the tracks ties the two.
    pub coupling: S,
    /// Errors that do not grow with the distance, across the tracks and in z: mm.
    pub blur: [S; 2],
}

/// Where on a layer to look.
pub(super) struct Window<S> {
    pub phi: Span<S>,
    pub along: [S; 2],
    /// The bundle's slopes, widened for the bending on the way.
    pub slope: Span<S>,
}

impl<S: Scalar> Bundle<S> {
    /// The window on `layer`, at greater r if `is_outward` or else at lesser; and those of `lanes` that
    /// have one.
    #[inline(always)]
    pub fn window(
        &self,
        mut lanes: S::Mask,
        layer: &Layer<S>,
        is_outward: bool,
    ) -> Option<(S::Mask, Window<S>)> {
        let (r0, z0, is_disc) = (self.point.r, self.point.position.z, layer.is_disc());
        let limits = Lanewise::select(is_disc, layer.along, layer.depth);
        let mut radii = if is_outward {
            [r0.greater(limits[0]), limits[1]]
        } else {
            [limits[0], r0.lesser(limits[1])]
        };
        // On its way out a track gets steeper in r-z. It can get shallower only by as much as it is
        // slanted here.
        let shallower = self.slant(if is_outward { [r0, r0] } else { radii });
        if (lanes & is_disc).any() {
            // A first estimate, for the radii at which the bending is to be taken.
            let open = if is_outward { [radii[0], S::INFINITY] } else { radii };
            let (reaches, first) = self.radii_on_disc(
                layer,
                self.slope.scaled(shallower, shallower),
                is_outward,
                open,
            );
            radii.set_if(
                is_disc,
                if is_outward { [radii[0], radii[1].lesser(first[1])] } else { first },
            );
            lanes &= reaches | !is_disc;
            if !lanes.any() {
                return None;
            }
        }
        let slant = self.slant(radii);
        let slope = self.slope.scaled(shallower.lesser(slant), slant);
        if (lanes & is_disc).any() {
            let (reaches, closer) = self.radii_on_disc(layer, slope, is_outward, radii);
            radii.set_if(is_disc, closer);
            lanes &= reaches | !is_disc;
        }
        let rise = Span::between(radii[0] - r0, radii[1] - r0).times(slope);
        let in_z = [
            z0 + rise.middle - rise.half - self.blur[1],
            z0 + rise.middle + rise.half + self.blur[1],
        ];
        let along = Lanewise::select(is_disc, radii, in_z);
        lanes &= radii[0].is_at_most(radii[1])
            & along[0].is_at_most(layer.along[1])
            & layer.along[0].is_at_most(along[1]);
        if !lanes.any() {
            return None;
        }

        let (near, far) = (S::ONE / radii[0], S::ONE / radii[1]);
        let lever = Span::between(self.coupling - near / r0, self.coupling - far / r0);
        let by_d0 = self.d0.times(lever);
        let rate = Span {
            middle: self.half_curvature.middle + by_d0.middle,
            half: self.half_curvature.half + by_d0.half,
        };
        let turn = Span::between(radii[0] - r0, radii[1] - r0).times(rate).stretched(slant);
        let middle = self.phi + S::PI.lesser(turn.middle).greater(-S::PI);
        let phi = Span { middle, half: self.blur[0].mul_add(near, turn.half) };
        Some((lanes, Window { phi, along, slope }))
    }

    #[inline(always)]
    fn slant(&self, radii: [S; 2]) -> S {
        let (least, most) = (radii[0].lesser(self.point.r), radii[1].greater(self.point.r));
        slant(self.half_curvature.magnitude().mul_add(most, self.d0.magnitude() / least))
    }

    #[inline(always)]
    fn radii_on_disc(
        &self,
        layer: &Layer<S>,
        slope: Span<S>,
        is_outward: bool,
        limits: [S; 2],
    ) -> (S::Mask, [S; 2]) {
        let gap = Span::between(
            layer.depth[0] - self.point.position.z,
            layer.depth[1] - self.point.position.z,
        );
        let toward =
            (if is_outward { slope.middle } else { -slope.middle }).times_sign_of(gap.middle);
        let (steep, shallow) = (toward + slope.half, (toward - slope.half).greater(S::of(1e-6)));
        let half = gap.half + self.blur[1];
        let steps = [(gap.middle.abs() - half) / steep, (gap.middle.abs() + half) / shallow];
        let r = self.point.r;
        let radii =
            if is_outward { [r + steps[0], r + steps[1]] } else { [r - steps[1], r - steps[0]] };
        let radii = [limits[0].greater(radii[0]), limits[1].lesser(radii[1])];
        (S::ZERO.is_below(steep) & radii[0].is_at_most(radii[1]), radii)
    }
}
