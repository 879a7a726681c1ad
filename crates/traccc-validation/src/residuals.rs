//! Compares a fit with the true parameters of its particle, at the perigee or on a reference plane.

use algebra::Vector3;
use detray::Curvilinear;
use traccc_io::run::{ReferencePlane, TrackLayout};

use crate::particle::{PHI, Particle, PerigeeValues, QOP, wrapped};
use crate::read::{Fit, Truth};

/// The distance within which a hit is on the reference plane, in mm.
const ON_PLANE: f64 = 1e-3;
/// The fewest hits before its perigee with which a particle counts as a cosmic ray.
const MIN_INCOMING_HITS: usize = 2;

/// The comparison of one fit with the truth.
pub struct Residuals {
    /// Fitted minus true parameters. The residual of q/p is divided by the true |q/p|.
    pub values: PerigeeValues,
    /// Each residual divided by the fit's standard deviation.
    pub pulls: PerigeeValues,
    pub chi2_ndf: Option<f64>,
    /// Whether q/p is measured, and not only assumed.
    has_momentum: bool,
}

/// Returns the particle with this `index` as it arrives at its first hit for which `is_beyond` holds, given the
/// position and the momentum. It has then met the same material as at a surface just before that hit. Without such
/// a hit, it is taken at its last one. Also returns the number of hits before.
fn at_first_hit(truth: &Truth<'_>, index: usize, is_beyond: impl Fn(Vector3<f64>, Vector3<f64>) -> bool) -> (Particle, usize) {
    let mut hits = Vec::from_iter(truth.hits.iter().filter(|hit| hit.particle == Some(index)));
    hits.sort_by(|a, b| a.index.cmp(&b.index).then(a.time.total_cmp(&b.time)));
    let before = hits.iter().take_while(|hit| !is_beyond(hit.position.into(), hit.momentum.into())).count();
    let (particle, hit) = (truth.particles[index].clone(), hits.get(before).or(hits.last()));
    let (vertex, momentum) = hit.map_or((particle.vertex, particle.momentum), |hit| (hit.position, hit.momentum));
    (Particle { vertex, momentum, ..particle }, before)
}

/// Returns the true perigee parameters of the particle with this `index`, in a field of `bz` tesla.
fn true_perigee(truth: &Truth<'_>, index: usize, bz: f64) -> PerigeeValues {
    let particle = &truth.particles[index];
    let is_outgoing = |position: Vector3<f64>, momentum| position.dot_xy(momentum) >= 0.0;
    let starts_outside = |hit: &crate::particle::ParticleHit| Vector3::from(particle.vertex).perp() > Vector3::from(hit.position).perp();
    if particle.is_primary() && particle.hits.first().is_some_and(starts_outside) {
        let (near_perigee, before) = at_first_hit(truth, index, is_outgoing);
        if before >= MIN_INCOMING_HITS {
            return near_perigee.perigee(bz);
        }
    }
    particle.perigee(bz)
}

/// Returns the residuals of `fit` on `plane`, and the true q/p, for the particle with this `index`.
///
/// The angles are compared as deflections of the direction. That is the same to first order, and stays Gaussian
/// for a track whose θ is as small as its error.
fn on_plane(fit: &Fit, truth: &Truth<'_>, index: usize, plane: &ReferencePlane) -> (PerigeeValues, f64) {
    let plane = plane.placement();
    let (particle, _) = at_first_hit(truth, index, |position, momentum| {
        plane.point_to_local(position).z * momentum.dot(plane.w).signum() > -ON_PLANE
    });
    let (momentum, start) = (Vector3::from(particle.momentum), plane.point_to_local(particle.vertex.into()));
    let (direction, qop) = (momentum.normalized(), particle.charge / momentum.norm());
    let along = plane.vector_to_local(direction);
    let ([u, v, phi, theta, fitted_qop], crossing) = (fit.parameters, along.mul_add(-start.z / along.z, start));
    let frame = Curvilinear::new(Vector3::new(theta.sin() * phi.cos(), theta.sin() * phi.sin(), theta.cos()));
    let angles = [-direction.dot(frame.u) / frame.sin_theta.max(1e-6), -direction.dot(frame.v)];
    ([u - crossing.x, v - crossing.y, angles[0], angles[1], fitted_qop - qop], qop)
}

impl Residuals {
    /// Compares `fit` with the particle of this `index`. `bz` is the field at the beam spot, in tesla.
    pub fn new(fit: &Fit, truth: &Truth<'_>, index: usize, layout: &TrackLayout, bz: f64) -> Self {
        let (mut values, qop) = match &layout.reference_plane {
            Some(plane) => on_plane(fit, truth, index, plane),
            None => {
                let perigee = true_perigee(truth, index, bz);
                let mut values: PerigeeValues = std::array::from_fn(|i| fit.parameters[i] - perigee[i]);
                values[PHI] = wrapped(values[PHI]);
                (values, perigee[QOP])
            }
        };
        let pulls = std::array::from_fn(|i| values[i] / fit.variances[i].sqrt());
        values[QOP] /= qop.abs();
        // An assumed q/p has an error as large as itself.
        let is_assumed = (layout.has_planes() || bz == 0.0) && 4.0 * fit.variances[QOP] > fit.parameters[QOP].powi(2);
        Self { values, pulls, chi2_ndf: fit.chi2_ndf, has_momentum: !is_assumed }
    }

    /// Returns whether the parameter with this index is measured.
    pub fn measures(&self, parameter: usize) -> bool {
        parameter != QOP || self.has_momentum
    }
}
