//! The Kalman fit and smoother against one dense least-squares fit of the whole track, in which each
//! deflection and each energy loss is a parameter, and every derivative is numerical.

use algebra::Vector3;
use detray::geometry::{Cylindrical, Detector};
use detray::material::Slab;
use detray::stepper::HelixStepper;
use detray::units::TESLA;
use detray::{Actor, Curvilinear, FreeState, Goal, Propagator, Search, Sense};
use nalgebra::{DMatrix, DVector};
use traccc::{Config, Precision, Track};
use vecmem::Image;

use crate::support::*;

/// Three parameters for each of this many slabs follow the five of the perigee.
const SLABS: usize = 45;

/// Applies the mean energy loss, and deviations that are given in standard deviations.
struct Kinks<'a> {
    pulls: std::slice::Chunks<'a, f64>,
    qop: f64,
}

impl Actor<f64> for Kinks<'_> {
    fn material(
        &mut self,
        _: bool,
        state: &mut FreeState<f64>,
        _: Sense,
        slab: &Slab<f64>,
        stretch: f64,
    ) {
        let effect = slab.interact(Config::default().propagation.mass, self.qop, stretch);
        let (pulls, angle) = (self.pulls.next().unwrap(), effect.angle_variance.sqrt());
        let loss = effect.momentum_loss * state.qop + effect.straggling * self.qop * pulls[2];
        *state = state.shifted(
            &Curvilinear::new(state.direction),
            [0.0, 0.0, angle * pulls[0], angle * pulls[1], loss],
        );
    }
}

/// Where the track of these parameters crosses the modules of `track`.
fn predict(
    detector: Detector<'_, Cylindrical<f64>>,
    track: &Track,
    parameters: &DVector<f64>,
) -> DVector<f64> {
    let (&[d0, z0, phi, theta, qop], pulls) = parameters.as_slice().split_first_chunk().unwrap();
    let state = FreeState {
        position: Vector3::new(-d0 * phi.sin(), d0 * phi.cos(), z0),
        direction: Vector3::new(phi.cos() * theta.sin(), phi.sin() * theta.sin(), theta.cos()),
        qop,
    };
    let mut propagator = Propagator::locate(detector, state, Sense::Forward).unwrap();
    let (stepper, mut kinks) =
        (HelixStepper::new(2.0 * TESLA), Kinks { pulls: pulls.chunks(3), qop: track.qop });
    let crossings = track.hits.iter().flat_map(|hit| {
        let goal = Goal::Module(DETECTOR.geometry().module_index(hit.module).unwrap());
        let crossing = propagator
            .advance(detector, &stepper, Search::direct_to(goal), &mut kinks)
            .unwrap()
            .unwrap();
        propagator.leave(detector, &crossing, &mut kinks);
        crossing.local
    });
    DVector::from_vec(crossings.collect())
}

struct Dense {
    parameters: DVector<f64>,
    covariance: DMatrix<f64>,
    chi2: f64,
    /// Of the two coordinates of each hit.
    crossings: DVector<f64>,
    crossing_variances: DVector<f64>,
}

fn dense_fit(detector: Detector<'_, Cylindrical<f64>>, track: &Track) -> Dense {
    let (n, rows) = (5 + 3 * SLABS, 2 * track.hits.len());
    // A state's variance and that of its residual add up to the measurement's.
    let variances = track
        .states
        .iter()
        .flat_map(|s| [0, 1].map(|i| s.covariance[i][i] + s.residual_variance[i]));
    let weights = DMatrix::from_diagonal(&DVector::from_iterator(rows, variances.map(f64::recip)));
    let measured = DVector::from_iterator(
        rows,
        track.states.iter().flat_map(|s| [0, 1].map(|i| s.parameters[i] + s.residual[i])),
    );
    let prior = DMatrix::from_fn(n, n, |i, j| f64::from(i == j && i >= 5));
    let mut parameters = DVector::zeros(n);
    parameters.as_mut_slice()[..5].copy_from_slice(&[
        track.d0,
        track.z0,
        track.phi,
        track.theta,
        track.qop,
    ]);

    for iteration in 0.. {
        let crossings = predict(detector, track, &parameters);
        let mut slopes = DMatrix::zeros(rows, n);
        for k in 0..n {
            let (mut moved, h) = (parameters.clone(), if k < 5 { 1e-7 } else { 1e-4 });
            moved[k] += h;
            slopes.set_column(k, &((predict(detector, track, &moved) - &crossings) / h));
        }
        let residuals = &measured - &crossings;
        let covariance =
            (slopes.transpose() * &weights * &slopes + &prior).cholesky().unwrap().inverse();
        if iteration == 3 {
            let chi2 =
                residuals.dot(&(&weights * &residuals)) + parameters.dot(&(&prior * &parameters));
            let crossing_variances = (&slopes * &covariance * slopes.transpose()).diagonal();
            return Dense { parameters, covariance, chi2, crossings, crossing_variances };
        }
        parameters +=
            covariance * (slopes.transpose() * &weights * residuals - &prior * &parameters);
    }
    unreachable!()
}

#[test]
fn the_fit_and_the_smoother_agree_with_a_dense_fit() {
    let mut image = Image::new().unwrap();
    let view = DETECTOR.geometry().store(&mut image).unwrap();
    for precision in [Precision::F32, Precision::F64] {
        let result = on_cpu()
            .precision(precision)
            .states(true)
            .build()
            .unwrap()
            .reconstruct(&SMALL[1])
            .unwrap();
        let mut misses = [const { Vec::new() }; 5];
        for track in result.tracks().filter(|track| track.hits.len() >= 9) {
            let dense = dense_fit(view.on(image.arena()), &track);
            for (i, ours) in
                [track.d0, track.z0, track.phi, track.theta, track.qop].into_iter().enumerate()
            {
                let sigma = |k: usize| dense.covariance[(k, k)].sqrt();
                misses[0].push((ours - dense.parameters[i]) / sigma(i));
                misses[1].extend((0..5).map(|j| {
                    (track.covariance[i][j] - dense.covariance[(i, j)]) / (sigma(i) * sigma(j))
                }));
            }
            misses[2].push(track.chi2 / dense.chi2 - 1.0);
            for (row, (state, i)) in
                track.states.iter().flat_map(|state| [(state, 0), (state, 1)]).enumerate()
            {
                let variance = dense.crossing_variances[row];
                misses[3].push((state.parameters[i] - dense.crossings[row]) / variance.sqrt());
                misses[4].push(state.covariance[i][i] / variance - 1.0);
            }
        }
        assert!(misses[2].len() > 30);
        // The filter is linearised along its own estimates, so the two are close but not equal.
        for (what, mut misses) in
            ["parameters", "covariance", "χ²", "states", "their variances"].into_iter().zip(misses)
        {
            misses.sort_by(|a, b| a.abs().total_cmp(&b.abs()));
            let found =
                [50, 95, 100].map(|percent| misses[(misses.len() - 1) * percent / 100].abs());

            assert!(
                found[0] < 0.01 && found[1] < 0.08 && found[2] < 0.5,
                "{precision:?}, {what}: {found:?}"
            );
        }
    }
}
