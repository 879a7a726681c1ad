//! Compares a fit with the true parameters of its particle, at the perigee or on a reference plane.

use algebra::Vector3;
use detray::Curvilinear;
use detray::units::TESLA;
use traccc_io::run::{ReferencePlane, TrackLayout};

use crate::particle::{PHI, Particle, PerigeeValues, QOP, wrapped};
use crate::read::{Fit, SimulatedHit, Truth};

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

/// Returns the hits of the particle with this `index`, detected or not, in their order.
fn hits_of<'a>(truth: &'a Truth<'_>, index: usize) -> Vec<&'a SimulatedHit> {
    let mut hits = Vec::from_iter(truth.hits.iter().filter(|hit| hit.particle == Some(index)));
    hits.sort_by(|a, b| a.index.cmp(&b.index).then(a.time.total_cmp(&b.time)));
    hits
}

/// Returns the true perigee parameters of the particle with this `index`, in a field of `bz` tesla.
///
/// A cosmic ray has scattered on its way there. Its helix is the one through the hits on either side.
fn true_perigee(truth: &Truth<'_>, index: usize, bz: f64) -> PerigeeValues {
    let particle = &truth.particles[index];
    let radius = |point: [f64; 3]| Vector3::from(point).perp();
    let starts_outside =
        particle.hits.first().is_some_and(|hit| radius(hit.position) < radius(particle.vertex));
    let hits =
        if particle.is_primary() && starts_outside { hits_of(truth, index) } else { Vec::new() };
    let is_incoming =
        |hit: &&&SimulatedHit| Vector3::from(hit.position).dot_xy(hit.momentum.into()) < 0.0;
    let before = hits.iter().take_while(is_incoming).count();
    if before < MIN_INCOMING_HITS || before == hits.len() {
        return particle.perigee(bz);
    }
    let (vertex, momentum) = (hits[before].position, Vector3::from(hits[before].momentum));
    let chord = Vector3::from(vertex) - hits[before - 1].position.into();
    let half_turn = (-0.5 * particle.charge * bz * TESLA * chord.perp() / momentum.perp())
        .clamp(-1.0, 1.0)
        .asin();
    let arc =
        if half_turn == 0.0 { chord.perp() } else { chord.perp() * half_turn / half_turn.sin() };
    let (sin, cos) = (chord.y.atan2(chord.x) + half_turn).sin_cos();
    let momentum =
        (Vector3::new(arc * cos, arc * sin, chord.z).normalized() * momentum.norm()).into();
    Particle { vertex, momentum, ..particle.clone() }.perigee(bz)
}

/// Returns the residuals of `fit` on `plane`, and the true q/p, for the particle with this `index`.
///
/// The angles are compared as deflections of the direction. That is the same to first order, and stays Gaussian
/// for a track whose θ is as small as its error.
fn on_plane(
    fit: &Fit,
    truth: &Truth<'_>,
    index: usize,
    plane: &ReferencePlane,
    behind_magnet: &[u64],
) -> (PerigeeValues, f64) {
    let plane = plane.placement();
    let (particle, mut hits) = (&truth.particles[index], hits_of(truth, index));
    hits.retain(|hit| !behind_magnet.contains(&hit.module));
    // On arriving at its first hit beyond the plane, the particle has met the same modules as on the plane.
    let is_beyond = |hit: &&&SimulatedHit| {
        plane.point_to_local(hit.position.into()).z * plane.w.dot(hit.momentum.into()).signum()
            > -ON_PLANE
    };
    let hit = hits.iter().find(is_beyond).or(hits.last());
    let (position, momentum) =
        hit.map_or((particle.vertex, particle.momentum), |hit| (hit.position, hit.momentum));
    let (momentum, start) = (Vector3::from(momentum), plane.point_to_local(position.into()));
    let (direction, qop) = (momentum.normalized(), particle.charge / momentum.norm());
    let along = plane.vector_to_local(direction);
    let ([u, v, phi, theta, fitted_qop], crossing) =
        (fit.parameters, along.mul_add(-start.z / along.z, start));
    let frame = Curvilinear::new(Vector3::new(
        theta.sin() * phi.cos(),
        theta.sin() * phi.sin(),
        theta.cos(),
    ));
    let angles = [-direction.dot(frame.u) / frame.sin_theta.max(1e-6), -direction.dot(frame.v)];
    ([u - crossing.x, v - crossing.y, angles[0], angles[1], fitted_qop - qop], qop)
}

impl Residuals {
    /// Compares `fit` with the particle of this `index`. `bz` is the field at the beam spot, in tesla.
    pub fn new(fit: &Fit, truth: &Truth<'_>, index: usize, layout: &TrackLayout, bz: f64) -> Self {
        let (mut values, qop) = match &layout.reference_plane {
            Some(plane) => on_plane(fit, truth, index, plane, &layout.modules_behind_magnet),
            None => {
                let perigee = true_perigee(truth, index, bz);
                let mut values: PerigeeValues =
                    std::array::from_fn(|i| fit.parameters[i] - perigee[i]);
                values[PHI] = wrapped(values[PHI]);
                (values, perigee[QOP])
            }
        };
        let pulls = std::array::from_fn(|i| values[i] / fit.variances[i].sqrt());
        values[QOP] /= qop.abs();
        // An assumed q/p has an error as large as itself.
        let is_assumed = (layout.has_planes() || bz == 0.0)
            && 4.0 * fit.variances[QOP] > fit.parameters[QOP].powi(2);
        Self { values, pulls, chi2_ndf: fit.chi2_ndf, has_momentum: !is_assumed }
    }

    /// Returns whether the parameter with this index is measured.
    pub fn measures(&self, parameter: usize) -> bool {
        parameter != QOP || self.has_momentum
    }
}
