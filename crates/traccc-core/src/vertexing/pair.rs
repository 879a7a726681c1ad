//! Fits the vertex of two tracks. It starts where their circles cross, minimises the χ² of both residuals by
//! Gauss-Newton steps, and then constrains each track to the vertex.

use algebra::{Real, Symmetric2, Vector3};
use detray::parameters::{QOP, SIZE};
use traccc_model::records::Track;

use super::approach::{Helix, NormalEquations, gradient};
use super::{BeamLine, Symmetric3};

/// The number of Gauss-Newton steps. Few are needed, since the fit starts where the circles cross.
const STEPS: u32 = 3;

/// The beam line, the field at the beam spot, and the settings. [`traccc_model::config`] documents those under
/// `secondary_vertices`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct PairCuts<S: Real> {
    pub beam: BeamLine<S>,
    /// The field along z at the beam spot, in GeV/(e mm).
    pub bz: S,
    pub max_chi2: S,
    pub max_radius: S,
    pub max_gap: S,
    pub max_gap_per_radius: S,
    pub min_cos_pointing: S,
    pub mass: S,
}

/// The fitted vertex of two tracks, with their total momentum and invariant mass there. Units are mm and GeV.
pub(super) struct PairVertex<S: Real> {
    pub position: Vector3<S>,
    pub covariance: Symmetric3<S>,
    pub chi2: S,
    pub momentum: Vector3<S>,
    pub mass: S,
}

/// Returns `(a, b, c)` such that the helix's transverse circle is a |v|² + b · v + c = 0.
#[inline(always)]
fn circle<S: Real>(helix: &Helix<S>) -> (S, Vector3<S>, S) {
    let (a, [tx, ty]) = (S::HALF * helix.curvature, helix.tangent);
    let b = Vector3::new(ty, -tx, S::ZERO) * helix.curvature.mul_add(helix.d0, S::ONE);
    (a, b, helix.d0 * a.mul_add(helix.d0, S::ONE))
}

/// Returns the starting point of the fit: the crossing of the two circles at which the tracks are closest in z,
/// or the point where the circles pass each other. Returns `None` if the gap between the tracks there, or the
/// radius, is too large.
#[inline(always)]
pub(super) fn crossing<S: Real>(helices: &[Helix<S>; 2], cuts: &PairCuts<S>) -> Option<Vector3<S>> {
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
        if radius < cuts.max_radius
            && let (Some(one), Some(other)) =
                (helices[0].approach(point), helices[1].approach(point))
        {
            let gap = (one.residual[1] - other.residual[1]).abs()
                + one.residual[0].abs()
                + other.residual[0].abs();
            if gap < least.lesser(radius.mul_add(cuts.max_gap_per_radius, cuts.max_gap)) {
                (best, least) = (
                    Some(Vector3 { z: -S::HALF * (one.residual[1] + other.residual[1]), ..point }),
                    gap,
                );
            }
        }
    }
    best
}

/// Fits the vertex from the starting `position`, and then refits each track to it. Returns `None` if the fit
/// fails, or if its χ² or radius is beyond the cuts.
#[inline(always)]
pub(super) fn fit_vertex<S: Real>(
    tracks: &[Track<S>; 2],
    helices: &[Helix<S>; 2],
    mut position: Vector3<S>,
    cuts: &PairCuts<S>,
) -> Option<PairVertex<S>> {
    let mut covariance = Symmetric3::ZERO;
    for _ in 0..STEPS {
        let mut equations = NormalEquations::EMPTY;
        add_track(&mut equations, &tracks[0], &helices[0], position)?;
        add_track(&mut equations, &tracks[1], &helices[1], position)?;
        let step;
        (step, covariance) = equations.solve()?;
        position = position + step;
    }
    let (one_chi2, one) = constrained(&tracks[0], &helices[0], position, cuts.bz)?;
    let (other_chi2, other) = constrained(&tracks[1], &helices[1], position, cuts.bz)?;
    let (chi2, mass2) = (one_chi2 + other_chi2, cuts.mass.squared());
    // m² = 2 m₀² + 2 (E₁E₂ − p₁·p₂) for two tracks of mass m₀, with the difference written so that no digits
    // cancel.
    let (dot, cross, difference) = (one.dot(other), one.cross(other), one - other);
    let energies = ((one.dot(one) + mass2) * (other.dot(other) + mass2)).sqrt();
    let excess = if dot > S::ZERO {
        mass2.mul_add(difference.dot(difference), cross.dot(cross)) / (energies + dot + mass2)
    } else {
        energies - dot - mass2
    };
    let mass = S::of(4.0).mul_add(mass2, excess + excess).sqrt();
    let is_good = chi2 <= cuts.max_chi2 && position.perp() < cuts.max_radius && mass.is_finite();
    is_good.then_some(PairVertex { position, covariance, chi2, momentum: one + other, mass })
}

/// Adds the residual of `track` at `point` to the normal equations. Returns `None` if the helix does not reach
/// the point.
#[inline(always)]
fn add_track<S: Real>(
    equations: &mut NormalEquations<S>,
    track: &Track<S>,
    helix: &Helix<S>,
    point: Vector3<S>,
) -> Option<()> {
    let at = helix.approach(point)?;
    let covariance: Symmetric2<S> = track.covariance.similarity(&helix.jacobian(&at));
    equations.add(at.residual, &gradient(at.tangent, helix.cot_theta), &covariance.inverse());
    Some(())
}

/// Returns the χ² of constraining `track` to pass through `point`, and its momentum there in GeV.
///
/// The parameters change by C Jᵀ (J C Jᵀ)⁻¹ r, for the covariance C, the Jacobian J and the residual r. That is
/// a Kalman update with an exact measurement.
#[inline(always)]
pub(super) fn constrained<S: Real>(
    track: &Track<S>,
    helix: &Helix<S>,
    point: Vector3<S>,
    bz: S,
) -> Option<(S, Vector3<S>)> {
    let at = helix.approach(point)?;
    let jacobian = helix.jacobian(&at);
    let weight = track.covariance.similarity::<2, 3>(&jacobian).inverse();
    let change = track.covariance.corner::<SIZE, SIZE>()
        * (jacobian.transposed() * (weight.corner::<2, 2>() * at.residual));
    let mut parameters = track.parameters;
    for i in 0..SIZE {
        parameters[i] += change[i];
    }
    let refitted = Helix::new(parameters, bz);
    let [tx, ty] = refitted.approach(point)?.tangent;
    let pt = S::ONE / (parameters[QOP].abs() * refitted.inverse_sin_theta);
    Some((weight.quadratic_form(at.residual), Vector3::new(tx, ty, refitted.cot_theta) * pt))
}
