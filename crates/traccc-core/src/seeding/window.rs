//! Search windows: the part of a layer that a bundle of tracks through one point can reach.

use algebra::{Lanewise, Mask, Scalar};
use traccc_model::records::Spacepoint;

use super::{Layer, path_excess};

/// The interval `middle ± half`, for interval arithmetic.
#[derive(Clone, Copy, Debug)]
pub(super) struct Interval<S> {
    pub middle: S,
    pub half: S,
}

impl<S: Scalar> Interval<S> {
    #[inline(always)]
    pub fn between(low: S, high: S) -> Self {
        Self { middle: (low + high) * S::HALF, half: (high - low).abs() * S::HALF }
    }

    /// Returns the greatest absolute value in the interval.
    #[inline(always)]
    pub fn magnitude(self) -> S {
        self.middle.abs() + self.half
    }

    /// Returns an interval that holds every product of a number in `self` and one in `other`.
    #[inline(always)]
    fn times(self, other: Self) -> Self {
        Self {
            middle: self.middle * other.middle,
            half: self.half.mul_add(other.magnitude(), self.middle.abs() * other.half),
        }
    }

    /// Returns an interval that holds every number of `self` times a factor from `1/(1 + down)` to
    /// `1 + up`.
    #[inline(always)]
    fn scaled(self, down: S, up: S) -> Self {
        let (least, most) = (self.middle.abs() - self.half, self.magnitude() * (S::ONE + up));
        let least = S::select(
            S::ZERO.is_below(least),
            least * (S::ONE - down).greater(S::ZERO),
            least * (S::ONE + up),
        );
        Self {
            middle: ((least + most) * S::HALF).times_sign_of(self.middle),
            half: (most - least) * S::HALF,
        }
    }

    /// Returns an interval that holds every number of `self` multiplied or divided by a factor from
    /// 1 to `1 + share`.
    #[inline(always)]
    pub fn stretched(self, share: S) -> Self {
        Self { half: self.magnitude().mul_add(share, self.half), ..self }
    }
}

/// A set of tracks through one point, given by intervals of their parameters.
///
/// At the radius r, a track of curvature k and small impact parameter d has the azimuth φ₀ + asin(k
/// r/2 + d/r). From the radius r₀ to r, its azimuth thus changes by (r − r₀)(k/2 − d/(r r₀)), times
/// the secant of its angle to the radius. Lengths are in mm.
pub(super) struct TrackBundle<S: Scalar> {
    pub point: Spacepoint<S>,
    /// 1 over the radius of `point`, in 1/mm.
    pub inverse_r: S,
    /// The azimuth of `point`, in rad.
    pub phi: S,
    /// The slopes dz/dr at the point.
    pub slope: Interval<S>,
    /// The values of k/2 of the tracks with d = 0, in 1/mm.
    pub half_curvature: Interval<S>,
    /// The transverse impact parameters d, in mm.
    pub d0: Interval<S>,
    /// The derivative of k/2 by d, in 1/mm². It is 1/(r₀ r₁) if all tracks also pass through a
    /// second point at the radius r₁, and otherwise 0.
    pub coupling: S,
    /// The margins for errors that do not grow with distance, across the tracks and in z, in mm.
    pub margin: [S; 2],
}

/// The part of a layer in which to search.
pub(super) struct Window<S> {
    /// The range of azimuth in rad, which may extend beyond ±π.
    pub phi: Interval<S>,
    /// The range of z on a barrel, or of r on a disc, in mm.
    pub along: [S; 2],
    /// The bundle's slopes, widened for the bending on the way.
    pub slope: Interval<S>,
}

impl<S: Scalar> TrackBundle<S> {
    /// Returns those of `lanes` whose tracks can reach `layer`, and their windows; or `None` if no
    /// lane's can. The window is at greater r than the point if `is_outward`, and otherwise at
    /// smaller r.
    #[inline(always)]
    pub fn window(
        &self,
        mut lanes: S::Mask,
        layer: &Layer<S>,
        is_outward: bool,
    ) -> Option<(S::Mask, Window<S>)> {
        let (r0, z0, is_disc) = (self.point.r, self.point.position.z, layer.is_disc());
        let limits = Lanewise::select(is_disc, layer.along, layer.across);
        let mut radii = if is_outward {
            [r0.greater(limits[0]), limits[1]]
        } else {
            [limits[0], r0.lesser(limits[1])]
        };
        // On its way out a track gets steeper in r-z. It can get shallower only by its path excess
        // at the point.
        let mut near = if is_outward { self.inverse_r } else { layer.inverse_min_radius };
        let shallower = self.path_excess(near, r0);
        if (lanes & is_disc).any() {
            // Make a first estimate of the radii, at which the bending is then evaluated.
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
            if !is_outward {
                near.set_if(is_disc, S::ONE / radii[0].lesser(r0));
            }
        }
        let path_excess = self.path_excess(near, radii[1].greater(r0));
        let slope = self.slope.scaled(shallower.lesser(path_excess), path_excess);
        if (lanes & is_disc).any() {
            let (reaches, closer) = self.radii_on_disc(layer, slope, is_outward, radii);
            radii.set_if(is_disc, closer);
            lanes &= reaches | !is_disc;
        }
        let rise = Interval::between(radii[0] - r0, radii[1] - r0).times(slope);
        let in_z = [
            z0 + rise.middle - rise.half - self.margin[1],
            z0 + rise.middle + rise.half + self.margin[1],
        ];
        let along = Lanewise::select(is_disc, radii, in_z);
        lanes &= radii[0].is_at_most(radii[1])
            & along[0].is_at_most(layer.along[1])
            & layer.along[0].is_at_most(along[1]);
        if !lanes.any() {
            return None;
        }

        let inverse_product = S::ONE / (radii[0] * radii[1]);
        let (near, far) = (radii[1] * inverse_product, radii[0] * inverse_product);
        let lever = Interval::between(
            self.coupling - near * self.inverse_r,
            self.coupling - far * self.inverse_r,
        );
        let by_d0 = self.d0.times(lever);
        let rate = Interval {
            middle: self.half_curvature.middle + by_d0.middle,
            half: self.half_curvature.half + by_d0.half,
        };
        let turn =
            Interval::between(radii[0] - r0, radii[1] - r0).times(rate).stretched(path_excess);
        let middle = self.phi + S::PI.lesser(turn.middle).greater(-S::PI);
        let phi = Interval { middle, half: self.margin[0].mul_add(near, turn.half) };
        Some((lanes, Window { phi, along, slope }))
    }

    /// Returns a bound on [`path_excess`] for the tracks between the radii 1/`near` and `most`.
    #[inline(always)]
    fn path_excess(&self, near: S, most: S) -> S {
        path_excess(self.half_curvature.magnitude().mul_add(most, self.d0.magnitude() * near))
    }

    /// Returns whether tracks with these slopes reach the disc `layer` within the radii `limits`,
    /// and the range of radii at which they do. The least slope of 10⁻⁶ is a numerical safeguard.
    #[inline(always)]
    fn radii_on_disc(
        &self,
        layer: &Layer<S>,
        slope: Interval<S>,
        is_outward: bool,
        limits: [S; 2],
    ) -> (S::Mask, [S; 2]) {
        let gap = Interval::between(
            layer.across[0] - self.point.position.z,
            layer.across[1] - self.point.position.z,
        );
        let toward =
            (if is_outward { slope.middle } else { -slope.middle }).times_sign_of(gap.middle);
        let (steep, shallow) = (toward + slope.half, (toward - slope.half).greater(S::of(1e-6)));
        let half = gap.half + self.margin[1];
        let steps = [(gap.middle.abs() - half) / steep, (gap.middle.abs() + half) / shallow];
        let r = self.point.r;
        let radii =
            if is_outward { [r + steps[0], r + steps[1]] } else { [r - steps[1], r - steps[0]] };
        let radii = [limits[0].greater(radii[0]), limits[1].lesser(radii[1])];
        (S::ZERO.is_below(steep) & radii[0].is_at_most(radii[1]), radii)
    }
}
