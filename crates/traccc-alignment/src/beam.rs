//! Measures the width and the centre along z of the collisions, and the divergence of a test beam.
//!
//! Two tracks of one collision miss the beam line by the same vector. Their signed distances thus have
//! E[d₁ d₂] = σ² cos(φ₁ − φ₂) for a beam of width σ, whatever the tracks' resolution. Pairs are of one collision if they
//! are close in z, apart from chance, which pairs that are further apart measure.

use algebra::Vector3;

use crate::linear_track::{LinearTrack, Source};
use crate::linearizer::GROUP_LENGTH;

/// The greatest error in z of a track that is paired, and the greatest distance in z of a close pair, in mm.
const MAX_Z_ERROR: f64 = 0.3;
const CLOSE: f64 = 0.5;
/// The range of distances in z of the pairs that measure chance, in mm.
const APART: [f64; 2] = [1.5, 3.5];
/// The most tracks of an event that are paired.
const MAX_TRACKS: usize = 2000;

/// The ratio of two sums over independent groups, with its error.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Ratio {
    sums: [f64; 2],
    /// The sums of a², a b and b², for the terms a and b.
    products: [f64; 3],
    groups: f64,
}

impl Ratio {
    fn add(&mut self, a: f64, b: f64) {
        self.sums = [self.sums[0] + a, self.sums[1] + b];
        self.products =
            [self.products[0] + a * a, self.products[1] + a * b, self.products[2] + b * b];
        self.groups += f64::from(b != 0.0);
    }

    /// Returns the ratio and its standard deviation, unless there are fewer than ten groups.
    pub fn estimate(&self) -> Option<(f64, f64)> {
        let (ratio, [aa, ab, bb]) = (self.sums[0] / self.sums[1], self.products);
        let variance = (aa - 2.0 * ratio * ab + ratio * ratio * bb).max(0.0) * self.groups
            / (self.groups - 1.0);
        (self.groups >= 10.0 && self.sums[1] > 0.0)
            .then_some((ratio, variance.sqrt() / self.sums[1]))
    }
}

/// A track where it passes the beam line.
struct Approach {
    z: f64,
    distance: f64,
    /// The inverse variance of the distance.
    weight: f64,
    /// The transverse unit vector along which the distance is measured.
    across: Vector3<f64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct BeamProfile {
    /// The square of the transverse width, in mm².
    variance: Ratio,
    /// The mean z of the tracks, in mm.
    pub centre: Ratio,
    /// The mean absolute angle of tracks against a test beam, on one axis, in rad.
    angle: Ratio,
}

impl BeamProfile {
    /// Adds the `tracks` of one event.
    pub fn add(&mut self, tracks: &[LinearTrack]) {
        let (mut precise, mut all_z) = (Vec::new(), Vec::new());
        for (track, row) in tracks.iter().map(|track| (track, &track.rows[0])) {
            if row.source == Source::BeamDirection {
                self.angle.add(row.residual.abs() + track.rows[1].residual.abs(), 2.0);
            } else if track.is_from_beam {
                all_z.push(row.lever.z);
                if track.z_error < MAX_Z_ERROR && precise.len() < MAX_TRACKS {
                    let (distance, weight) = (track.unbiased_residual(0), track.weight(0, 0));
                    precise.push(Approach {
                        z: row.lever.z,
                        distance,
                        weight,
                        across: row.gradient,
                    });
                }
            }
        }
        let is_same_group =
            |a: f64, b: f64| (a / GROUP_LENGTH).floor() == (b / GROUP_LENGTH).floor();
        all_z.sort_by(f64::total_cmp);
        all_z
            .chunk_by(|a, b| is_same_group(*a, *b))
            .for_each(|group| self.centre.add(group.iter().sum(), group.len() as f64));
        precise.sort_by(|a, b| a.z.total_cmp(&b.z));
        let mut later = &precise[..];
        for group in precise.chunk_by(|a, b| is_same_group(a.z, b.z)) {
            let (mut products, mut weights) = (0.0, 0.0);
            for first in group {
                later = &later[1..];
                for second in later.iter().take_while(|second| second.z - first.z < APART[1]) {
                    let cosine =
                        first.across.x * second.across.x + first.across.y * second.across.y;
                    let weight = first.weight * second.weight * cosine;
                    if second.z - first.z < CLOSE {
                        products += weight * first.distance * second.distance;
                        weights += weight * cosine;
                    } else if second.z - first.z > APART[0] {
                        // A displaced beam adds the same to the products of all pairs.
                        let chance = weight * CLOSE / (APART[1] - APART[0]);
                        products -= chance * first.distance * second.distance;
                        weights -= chance * cosine;
                    }
                }
            }
            self.variance.add(products, weights);
        }
    }

    /// Returns the transverse width of the collisions and its error in mm, if there were enough pairs of tracks.
    pub fn width(&self) -> Option<(f64, f64)> {
        let (variance, error) = self.variance.estimate()?;
        let width = variance.max(0.0).sqrt();
        Some((width, (width * width + error).sqrt() - width))
    }

    /// Returns the standard deviation of a test beam's angles in rad, as if they were Gaussian.
    pub fn divergence(&self) -> Option<f64> {
        Some(self.angle.estimate()?.0 * std::f64::consts::FRAC_PI_2.sqrt())
    }
}
