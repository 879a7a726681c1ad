//! The vertex of two tracks.

use algebra::{Real, Symmetric2, Vector3};
use traccc_model::records::Track;

use super::Symmetric3;
use super::approach::{Helix, Normal, gradient};

/// Of the fit, which starts where the circles cross.
const STEPS: u32 = 3;
/// Two tracks that are further apart in z there are not fitted: in mm, and per mm of radius.
const MAX_GAP: [f64; 2] = [5.0, 0.05];

/// The settings, with the beam and its field.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct PairCuts<S: Real> {
    pub beam_spot: Vector3<S>,
    /// GeV/(e mm).
    pub bz: S,
    pub max_chi2: S,
    pub max_radius: S,
    pub min_cos_pointing: S,
    pub mass: S,
}

/// Two tracks that have been made to meet.
pub(super) struct Meeting<S: Real> {
    pub position: Vector3<S>,
    pub covariance: Symmetric3<S>,
    pub chi2: S,
    pub momentum: Vector3<S>,
    pub mass: S,
}

/// `(a, b, c)` of the circle a |v|² + b · v + c = 0.
#[inline(always)]
fn circle<S: Real>(helix: &Helix<S>) -> (S, Vector3<S>, S) {
    let (a, [tx, ty]) = (S::HALF * helix.curvature, helix.tangent);
    let b = Vector3::new(ty, -tx, S::ZERO) * helix.curvature.mul_add(helix.d0, S::ONE);
    (a, b, helix.d0 * a.mul_add(helix.d0, S::ONE))
}

/// Where the circles cross, or pass each other, and the tracks are nearest in z; if they are near.
#[inline(always)]
pub(super) fn crossing<S: Real>(helices: &[Helix<S>; 2], max_radius: S) -> Option<Vector3<S>> {
    let (first, second) = (circle(&helices[0]), circle(&helices[1]));
    // Both crossings are on the radical line, normal · v + offset = 0.
    let normal = first.1.mul_add(second.0, second.1 * -first.0);
    let (offset, scale) = (first.2.mul_add(second.0, -first.0 * second.2), S::ONE / normal.perp());
    let (foot, along) =
        (normal * (-offset * scale * scale), Vector3::new(-normal.y, normal.x, S::ZERO) * scale);
    let (a, b, c) = if first.0.abs() > second.0.abs() { first } else { second };
    let (b, c) = (b.dot_xy(along), a.mul_add(foot.dot_xy(foot), b.dot_xy(foot) + c));
    let discriminant = b.mul_add(b, S::of(-4.0) * a * c);
    // The roots in the form that loses no digits.
    let q = -S::HALF * (b + discriminant.greater(S::ZERO).sqrt().times_sign_of(b));
    let (mut best, mut least) = (None, S::INFINITY);
    for root in 0..1 + u32::from(discriminant > S::ZERO) {
        let point = along.mul_add(if root == 0 { q / a } else { c / q }, foot);
        let radius = point.perp();
        if radius < max_radius
            && let (Some(one), Some(other)) =
                (helices[0].approach(point), helices[1].approach(point))
        {
            let gap = (one.miss[1] - other.miss[1]).abs() + one.miss[0].abs() + other.miss[0].abs();
            if gap < least.lesser(radius.mul_add(S::of(MAX_GAP[1]), S::of(MAX_GAP[0]))) {
                (best, least) =
                    (Some(Vector3 { z: -S::HALF * (one.miss[1] + other.miss[1]), ..point }), gap);
            }
        }
    }
    best
}

/// Fits the vertex by Gauss-Newton from `position`, and then each track to it.
#[inline(always)]
pub(super) fn meet<S: Real>(
    tracks: &[Track<S>; 2],
    helices: &[Helix<S>; 2],
    mut position: Vector3<S>,
    cuts: &PairCuts<S>,
) -> Option<Meeting<S>> {
    let mut covariance = Symmetric3::ZERO;
    for _ in 0..STEPS {
        let mut normal = Normal::EMPTY;
        add(&mut normal, &tracks[0], &helices[0], position)?;
        add(&mut normal, &tracks[1], &helices[1], position)?;
        let step;
        (step, covariance) = normal.solve()?;
        position = position + step;
    }
    let (one_chi2, one) = constrained(&tracks[0], &helices[0], position, cuts.bz)?;
    let (other_chi2, other) = constrained(&tracks[1], &helices[1], position, cuts.bz)?;
    let (chi2, square) = (one_chi2 + other_chi2, cuts.mass.squared());
    // m² = 2 m₀² + 2 (E₁E₂ − p₁·p₂), with the difference written so that nothing cancels.
    let (dot, cross, apart) = (one.dot(other), one.cross(other), one - other);
    let energies = ((one.dot(one) + square) * (other.dot(other) + square)).sqrt();
    let excess = if dot > S::ZERO {
        square.mul_add(apart.dot(apart), cross.dot(cross)) / (energies + dot + square)
    } else {
        energies - dot - square
    };
    let mass = S::of(4.0).mul_add(square, excess + excess).sqrt();
    let is_good = chi2 <= cuts.max_chi2 && position.perp() < cuts.max_radius && mass.is_finite();
    is_good.then_some(Meeting { position, covariance, chi2, momentum: one + other, mass })
}

#[inline(always)]
fn add<S: Real>(
    normal: &mut Normal<S>,
    track: &Track<S>,
    helix: &Helix<S>,
    point: Vector3<S>,
) -> Option<()> {
    let at = helix.approach(point)?;
    let covariance: Symmetric2<S> = track.covariance.similarity(&helix.jacobian(&at));
    normal.add(at.miss, &gradient(at.tangent, helix.cot), &covariance.inverse());
    Some(())
}

/// The χ² of making `track` pass through `point`, and its momentum there once it does.
#[inline(always)]
fn constrained<S: Real>(
    track: &Track<S>,
    helix: &Helix<S>,
    point: Vector3<S>,
    bz: S,
) -> Option<(S, Vector3<S>)> {
    let at = helix.approach(point)?;
    let jacobian = helix.jacobian(&at);
    let weight = track.covariance.similarity::<2, 3>(&jacobian).inverse();
    let change = track.covariance.corner::<5, 5>()
        * (jacobian.transposed() * (weight.corner::<2, 2>() * at.miss));
    let mut parameters = track.parameters;
    for i in 0..5 {
        parameters[i] += change[i];
    }
    let refitted = Helix::new(parameters, bz);
    let [tx, ty] = refitted.approach(point)?.tangent;
    let pt = S::ONE / (parameters[4].abs() * refitted.inverse_sin);
    Some((weight.quadratic_form(at.miss), Vector3::new(tx, ty, refitted.cot) * pt))
}
