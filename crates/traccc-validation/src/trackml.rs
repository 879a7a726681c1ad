//! The score of the TrackML challenge, with the hit weights of LAL/trackml-library (`weights.py`).

use crate::matching::Matching;
use crate::particle::Particle;

/// The relative hit weight along a track, from its first hit to its last.
const PROFILE: [f64; 9] = [10.0, 8.0, 6.0, 5.0, 3.0, 3.0, 3.0, 5.0, 6.0];
/// The hits of a particle with fewer hits than this have no weight.
const MIN_HITS: usize = 4;
/// Only this many of a particle's hits, counted from its vertex, have weight.
const MAX_HITS: usize = 20;

/// Returns the weights of a particle's `hits` by their order along the track: [`PROFILE`]
/// interpolated to that many points, up to [`MAX_HITS`], and normalised to a sum of 1.
fn order_weights(hits: usize) -> Vec<f64> {
    if hits < MIN_HITS {
        return Vec::new();
    }
    let (points, last) = (hits.min(MAX_HITS), PROFILE.len() - 1);
    let weights = (0..points).map(|i| {
        let at = (i * last) as f64 / (points - 1) as f64;
        let below = at as usize;
        PROFILE[below] + at.fract() * (PROFILE[last.min(below + 1)] - PROFILE[below])
    });
    let sum: f64 = weights.clone().sum();
    weights.map(|weight| weight / sum).collect()
}

/// Returns the weight factor of a particle with transverse momentum `pt`, in GeV. It is 0 below
/// 0.05 GeV and 0.2 up to 0.5 GeV, and rises linearly to 1 at 3 GeV.
fn pt_weight(pt: f64) -> f64 {
    if pt < 0.05 { 0.0 } else { 0.2 + 0.8 * ((pt - 0.5) / 2.5).clamp(0.0, 1.0) }
}

/// Returns the index and the weight of each of a particle's measurements.
fn weights(particle: &Particle) -> impl Iterator<Item = (usize, f64)> {
    let (order, by_pt) = (order_weights(particle.hits.len()), pt_weight(particle.kinematics().pt));
    let depth = |z: f64| (z - particle.vertex[2]).abs();
    let mut depths: Vec<_> = particle.hits.iter().map(|hit| depth(hit.position[2])).collect();
    depths.sort_by(f64::total_cmp);
    particle.hits.iter().map(move |hit| {
        // Hits are ranked by their distance in z from the vertex. Those at the same distance share
        // the mean of their ranks, rounded down.
        let first = depths.partition_point(|&other| other < depth(hit.position[2]));
        let last = depths.partition_point(|&other| other <= depth(hit.position[2])) - 1;
        (hit.measurement, by_pt * order.get((first + last) / 2).unwrap_or(&0.0))
    })
}

/// Returns the score of one event: the fraction of the total hit weight that is on tracks with a
/// double-majority match to the hit's particle. Returns `None` if no hit has weight.
///
/// The challenge allowed a hit on only one track. Here tracks may share hits, and only a particle's
/// best track scores.
pub fn score(particles: &[Particle], matching: &Matching) -> Option<f64> {
    let (mut scored, mut total) = (0.0, 0.0);
    for (i, particle) in particles.iter().enumerate() {
        let track = matching.best(i).filter(|track| 2 * track.shared > particle.hits.len());
        for (measurement, weight) in weights(particle) {
            total += weight;
            if track.is_some_and(|track| track.hits.measurements.contains(&measurement)) {
                scored += weight;
            }
        }
    }
    (total > 0.0).then(|| scored / total)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_profile_is_stretched_to_the_track() {
        assert_eq!(order_weights(9), PROFILE.map(|weight| weight / 49.0));
        assert_eq!(order_weights(5), [10.0, 6.0, 3.0, 3.0, 6.0].map(|weight| weight / 28.0));
        assert_eq!(order_weights(17)[1], 9.0 / 90.0);
        assert_eq!([3, 4, 25].map(|hits| order_weights(hits).len()), [0, 4, 20]);
    }

    #[test]
    fn the_weight_rises_with_pt() {
        assert_eq!(
            [0.04, 0.05, 0.5, 1.75, 3.0, 50.0].map(pt_weight),
            [0.0, 0.2, 0.2, 0.2 + 0.4, 1.0, 1.0]
        );
    }
}
