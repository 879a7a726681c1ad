//! Finding the collisions in z: a mixture of one component each, fitted by expectation-maximisation.
//!
//! Each round starts components at the peaks of the density of spots that none explains yet. Those
//! that end with too few tracks, or too near a stronger one, are dropped.

use algebra::Real;
use simt::Block;

use super::PrimaryCuts;
use super::spots::{Part, Spot};

const ROUNDS: u32 = 2;
const STEPS: u32 = 4;
/// Of the Student's t that a track is spread by. Scattering has tails, and this needs no `exp`.
const DEGREES: f64 = 7.0;
/// A vertex has no share in a track beyond so many standard deviations.
pub(super) const REACH: f64 = 6.0;
/// Tracks of no vertex, per mm.
const BACKGROUND: f64 = 0.05;
/// The least density that starts a component, in tracks.
const MIN_PEAK: f64 = 0.8;
/// A site that is the likeliest source of fewer spots is a piece of its neighbour.
const MIN_OWNED: f64 = 2.0;
/// A peak is the highest within this many seed widths.
const PEAK_WIDTHS: f64 = 3.0;

/// One component of the mixture.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct Site<S: Real> {
    pub z: S,
    /// The sum of its shares in tracks; or 0 once it is dropped.
    pub tracks: S,
    /// Of `z`; or 0, before its first step.
    pub variance: S,
    /// The spots that are likelier to be from it than from anything else.
    pub owned: S,
}

algebra::pod!(Site<S: Real> { z, tracks, variance, owned });

/// What a track counts for in a fit, at this χ² from the vertex.
#[inline(always)]
pub(super) fn damping<S: Real>(chi2: S) -> S {
    if chi2 < S::of(REACH * REACH) { S::of(DEGREES) / (S::of(DEGREES) + chi2) } else { S::ZERO }
}

/// The density of Student's t, with 1 at the peak: the damping to the power (ν + 1)/2.
#[inline(always)]
pub(super) fn likelihood<S: Real>(damping: S) -> S {
    damping.squared().squared()
}

/// That of being from no vertex, in the same unit.
#[inline(always)]
pub(super) fn background<S: Real>(spot: &Spot<S>) -> S {
    S::of(BACKGROUND) / spot.weight.sqrt()
}

/// The state of one event's search. There is room for a factor a spot, and for two of the rest.
#[derive(Clone, Copy)]
pub(super) struct Finder<'a, S: Real> {
    pub cuts: &'a PrimaryCuts<S>,
    pub spots: Part<'a, Spot<S>>,
    /// For each spot, how far no site explains it, or else 1 over the sum of its likelihoods.
    pub factors: Part<'a, S>,
    pub densities: Part<'a, S>,
    /// In order of z.
    pub sites: Part<'a, Site<S>>,
    pub moved: Part<'a, Site<S>>,
}

impl<S: Real> Finder<'_, S> {
    #[inline(always)]
    pub fn find(&mut self, block: &impl Block) {
        for round in 0..ROUNDS {
            self.seed(block);
            for step in 0..STEPS + u32::from(round + 1 == ROUNDS) {
                // Sites that have split one vertex's tracks are merged before any is judged by its own.
                self.settle(block, step > 2);
                self.step(block);
            }
            self.settle(block, true);
        }
    }

    /// Calls `visit` with the sites that can have a share in `spot`, and its χ² against each.
    #[inline(always)]
    fn sites_near(&self, spot: &Spot<S>, mut visit: impl FnMut(&Site<S>, S)) {
        self.sites.near(
            |site| site.z,
            spot.z,
            S::of(REACH) / spot.weight.sqrt(),
            #[inline(always)]
            |_, site| visit(&site, (site.z - spot.z).squared() * spot.weight),
        );
    }

    /// Adds a site to `moved` at each peak.
    #[inline(always)]
    fn seed(&mut self, block: &impl Block) {
        let (Self { spots, factors, densities, .. }, width) = (*self, self.cuts.seed_width);
        block.for_each(
            spots.len,
            #[inline(always)]
            |i| {
                let mut least = S::INFINITY;
                self.sites_near(&spots.get(i), |_, chi2| least = least.lesser(chi2));
                factors.set(i, S::ONE - likelihood(damping(S::HALF * least)));
            },
        );
        block.for_each(
            spots.len,
            #[inline(always)]
            |i| {
                let (z, mut density) = (spots.get(i).z, S::ZERO);
                spots.near(
                    |spot| spot.z,
                    z,
                    self.cuts.max_z_error,
                    #[inline(always)]
                    |j, other| {
                        // A sharp track counts for more than a wide one, but not in proportion.
                        let sharpness = width.squared() * other.weight;
                        let widened = other.weight / (S::ONE + sharpness);
                        let height = (width * widened.sqrt()).sqrt() * factors.get(j);
                        density = likelihood(damping((other.z - z).squared() * widened))
                            .mul_add(height, density);
                    },
                );
                densities.set(i, density * factors.get(i).sqrt());
            },
        );
        let (moved, known) = (self.moved, self.sites.len);
        block.for_each(known, |i| moved.set(i, self.sites.get(i)));
        let peaks = block.scan(
            spots.len,
            #[inline(always)]
            |i| {
                let own = densities.get(i);
                let mut is_peak = own > S::of(MIN_PEAK);
                if is_peak {
                    spots.near(
                        |spot| spot.z,
                        spots.get(i).z,
                        S::of(PEAK_WIDTHS) * width,
                        |j, _| {
                            is_peak &=
                                densities.get(j) < own || (densities.get(j) == own && i <= j);
                        },
                    );
                }
                is_peak.into()
            },
            #[inline(always)]
            |i, rank, is_peak| {
                if is_peak == 1 {
                    let (z, tracks) = (spots.get(i).z, densities.get(i));
                    moved.set(known + rank, Site { z, tracks, variance: S::ZERO, owned: S::ZERO });
                }
            },
        );
        self.moved.len = known + peaks;
    }

    /// Makes `sites` those of `moved` that stand apart, and have any tracks; or if it `is_strict`, enough.
    #[inline(always)]
    fn settle(&mut self, block: &impl Block, is_strict: bool) {
        let (moved, sites, flags) = (self.moved, self.sites, self.densities);
        let separation = self.cuts.min_separation.squared();
        let (min_tracks, min_owned) =
            if is_strict { (self.cuts.min_tracks, S::of(MIN_OWNED)) } else { (S::ZERO, S::ZERO) };
        let len = block.sum(
            moved.len,
            #[inline(always)]
            |i| {
                let own = moved.get(i);
                let mut is_kept = own.tracks > min_tracks && own.owned >= min_owned;
                for j in 0..moved.len {
                    let other = moved.get(j);
                    let is_stronger =
                        (other.tracks > own.tracks) | ((other.tracks == own.tracks) & (j < i));
                    is_kept &= !(is_stronger
                        & ((other.z - own.z).squared()
                            < separation * (own.variance + other.variance)));
                }
                flags.set(i, if is_kept { own.z } else { S::INFINITY });
                is_kept.into()
            },
        );
        block.for_each(
            moved.len,
            #[inline(always)]
            |i| {
                let (z, mut place) = (flags.get(i), 0);
                for j in 0..moved.len {
                    place += u32::from((flags.get(j) < z) | ((flags.get(j) == z) & (j < i)));
                }
                if z < S::INFINITY {
                    sites.set(place, moved.get(i));
                }
            },
        );
        (self.sites.len, self.moved.len) = (len, len);
    }

    /// One step from `sites` to `moved`.
    #[inline(always)]
    fn step(&self, block: &impl Block) {
        let Self { spots, factors, densities: greatest, sites, moved, .. } = *self;
        block.for_each(
            spots.len,
            #[inline(always)]
            |i| {
                let spot = spots.get(i);
                let (mut sum, mut best) = (background(&spot), background(&spot));
                self.sites_near(
                    &spot,
                    #[inline(always)]
                    |site, chi2| {
                        let own = site.tracks * likelihood(damping(chi2));
                        (sum, best) = (sum + own, best.greater(own));
                    },
                );
                factors.set(i, S::ONE / sum);
                greatest.set(i, best);
            },
        );
        block.for_each(
            sites.len,
            #[inline(always)]
            |v| {
                let (site, mut tracks, mut weight, mut moment) =
                    (sites.get(v), S::ZERO, S::ZERO, S::ZERO);
                let mut owned = 0;
                spots.near(
                    |spot| spot.z,
                    site.z,
                    S::of(REACH) * self.cuts.max_z_error,
                    #[inline(always)]
                    |i, spot| {
                        let damping = damping((spot.z - site.z).squared() * spot.weight);
                        let likelihood = site.tracks * likelihood(damping);
                        owned += u32::from(likelihood >= greatest.get(i));
                        let share = likelihood * factors.get(i);
                        let own = share * damping * spot.weight;
                        (tracks, weight, moment) =
                            (tracks + share, weight + own, own.mul_add(spot.z - site.z, moment));
                    },
                );
                let variance = S::ONE / weight;
                let site = if variance.is_finite() {
                    Site {
                        z: moment.mul_add(variance, site.z),
                        tracks,
                        variance,
                        owned: S::of_integer(owned),
                    }
                } else {
                    Site { tracks: S::ZERO, ..site }
                };
                moved.set(v, site);
            },
        );
    }
}
