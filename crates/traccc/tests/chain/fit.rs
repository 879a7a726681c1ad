//! Compares the Kalman filter and smoother with a dense least-squares fit of the whole track, in
//! which each scattering angle and each energy loss is a parameter, and every derivative is numerical.
//!
//! The test simulates the measurements itself, and both fits get only those. They share the
//! propagator and the material model, and nothing else.

use std::f64::consts::{PI, TAU};

use algebra::Vector3;
use detray::geometry::{Cylindrical, Detector};
use detray::material::Slab;
use detray::parameters::{QOP, SIZE};
use detray::stepper::HelixStepper;
use detray::units::TESLA;
use detray::{Actor, Curvilinear, FreeState, Goal, Propagator, Search, Sense, Tolerance};
use fastrand::Rng;
use nalgebra::{DMatrix, DVector};
use traccc::{Config, Event, FitStatus, Given, Input, Precision};
use vecmem::Image;

use crate::support::*;

/// The number of tracks that are compared.
const TRACKS: usize = 24;
/// An upper bound on the number of material slabs that a track crosses.
const MAX_SLABS: usize = 60;
/// The resolution of the two local coordinates of every measurement, in mm.
const RESOLUTION: [f64; 2] = [0.02, 0.1];

/// Applies the mean energy loss in each slab, and the given fluctuations.
struct MaterialEffects<'a> {
    /// For each slab, the two scattering angles and the energy loss, in standard deviations.
    fluctuations: &'a [f64],
    /// The q/p at which the size of the effects is computed.
    qop: f64,
    slabs_crossed: usize,
}

impl Actor<f64> for MaterialEffects<'_> {
    fn material(
        &mut self,
        _: bool,
        state: &mut FreeState<f64>,
        _: Sense,
        slab: &Slab<f64>,
        path_correction: f64,
    ) {
        let effect = slab.interact(Config::default().propagation.mass, self.qop, path_correction);
        let own = self.fluctuations.chunks(3).nth(self.slabs_crossed).unwrap_or(&[0.0; 3]);
        let angle = effect.angle_variance.sqrt();
        let loss = effect.momentum_loss * state.qop + effect.straggling * self.qop * own[2];
        let shift = [0.0, 0.0, angle * own[0], angle * own[1], loss];
        *state = state.shifted(&Curvilinear::new(state.direction), shift);
        self.slabs_crossed += 1;
    }
}

/// The modules that a track crosses, and where.
struct Trajectory {
    modules: Vec<u32>,
    /// The two local coordinates on each module, in mm.
    positions: DVector<f64>,
    slabs_crossed: usize,
}

/// Propagates a track through `modules`, or with `None` through all that it meets. `parameters` are
/// those of the perigee, followed by the fluctuations of [`MaterialEffects`].
fn propagate(
    detector: Detector<'_, Cylindrical<f64>>,
    parameters: &DVector<f64>,
    reference_qop: f64,
    modules: Option<&[u32]>,
) -> Trajectory {
    let (&[d0, z0, phi, theta, qop], fluctuations) =
        parameters.as_slice().split_first_chunk().unwrap();
    let state = FreeState {
        position: Vector3::new(-d0 * phi.sin(), d0 * phi.cos(), z0),
        direction: Vector3::new(phi.cos() * theta.sin(), phi.sin() * theta.sin(), theta.cos()),
        qop,
    };
    let mut propagator = Propagator::locate(detector, state, Sense::Forward).unwrap();
    let stepper = HelixStepper::new(2.0 * TESLA);
    let mut effects = MaterialEffects { fluctuations, qop: reference_qop, slabs_crossed: 0 };
    let (mut crossed, mut positions, mut slabs_crossed) = (Vec::new(), Vec::new(), 0);
    while modules.is_none_or(|modules| crossed.len() < modules.len()) {
        let search = match modules {
            Some(modules) => Search::direct_to(Goal::Module(modules[crossed.len()])),
            None => Search::for_modules(Goal::Exit, Tolerance { distance: 0.0, angle: 0.0 }),
        };
        let Ok(Some(crossing)) = propagator.advance(detector, &stepper, search, &mut effects)
        else {
            break;
        };
        slabs_crossed = effects.slabs_crossed;
        propagator.leave(detector, &crossing, &mut effects);
        crossed.push(crossing.module);
        positions.extend(crossing.local);
    }
    Trajectory { modules: crossed, positions: DVector::from_vec(positions), slabs_crossed }
}

fn gaussian(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos()
}

struct SimulatedTrack {
    /// The true perigee parameters: d0 and z0 in mm, φ and θ in rad, and q/p in e/GeV.
    perigee: [f64; SIZE],
    /// The trajectory, with its positions smeared by [`RESOLUTION`].
    measured: Trajectory,
}

/// Simulates a pion with a pT of 0.7 to 5 GeV and |η| below 2.5.
fn simulate(detector: Detector<'_, Cylindrical<f64>>, rng: &mut Rng) -> SimulatedTrack {
    let mut between = |low: f64, high: f64| low + (high - low) * rng.f64();
    let theta = 2.0 * between(-2.5, 2.5).exp().atan();
    let qop = (theta.sin() * between(0.2, 1.4)).copysign(between(-1.0, 1.0));
    let perigee = [between(-0.5, 0.5), between(-50.0, 50.0), between(-0.9, 0.9) * PI, theta, qop];
    let parameters = DVector::from_fn(SIZE + 3 * MAX_SLABS, |i, _| {
        perigee.get(i).copied().unwrap_or_else(|| gaussian(rng))
    });
    let mut measured = propagate(detector, &parameters, qop, None);
    assert!(measured.slabs_crossed <= MAX_SLABS);
    for (row, position) in measured.positions.iter_mut().enumerate() {
        *position += RESOLUTION[row % 2] * gaussian(rng);
    }
    SimulatedTrack { perigee, measured }
}

/// The result of the least-squares fit of one track. Its parameters are the five of the perigee, followed
/// by three fluctuations for each material slab.
struct DenseFit {
    parameters: DVector<f64>,
    covariance: DMatrix<f64>,
    chi2: f64,
    /// The two fitted local coordinates at each hit.
    positions: DVector<f64>,
    /// The variances of `positions`, in mm².
    position_variances: DVector<f64>,
}

/// Minimises the χ² of the measurements and the fluctuations by Gauss-Newton iteration.
fn dense_fit(detector: Detector<'_, Cylindrical<f64>>, track: &SimulatedTrack) -> DenseFit {
    let Trajectory { modules, positions: measured, slabs_crossed } = &track.measured;
    let (n, rows) = (SIZE + 3 * slabs_crossed, measured.len());
    let weights =
        DMatrix::from_diagonal(&DVector::from_fn(rows, |row, _| RESOLUTION[row % 2].powi(-2)));
    let prior = DMatrix::from_fn(n, n, |i, j| f64::from(i == j && i >= SIZE));
    let mut parameters = DVector::from_fn(n, |i, _| track.perigee.get(i).copied().unwrap_or(0.0));

    for iteration in 0.. {
        let qop = parameters[QOP];
        let predict = |at: &DVector<f64>| propagate(detector, at, qop, Some(modules)).positions;
        let positions = predict(&parameters);
        let mut jacobian = DMatrix::zeros(rows, n);
        for k in 0..n {
            let (mut shifted, h) = (parameters.clone(), if k < SIZE { 1e-7 } else { 1e-4 });
            shifted[k] += h;
            jacobian.set_column(k, &((predict(&shifted) - &positions) / h));
        }
        let residuals = measured - &positions;
        let covariance =
            (jacobian.transpose() * &weights * &jacobian + &prior).cholesky().unwrap().inverse();
        if iteration == 3 {
            let chi2 =
                residuals.dot(&(&weights * &residuals)) + parameters.dot(&(&prior * &parameters));
            let position_variances = (&jacobian * &covariance * jacobian.transpose()).diagonal();
            return DenseFit { parameters, covariance, chi2, positions, position_variances };
        }
        parameters +=
            covariance * (jacobian.transpose() * &weights * residuals - &prior * &parameters);
    }
    unreachable!()
}

/// Returns an event of the measurements of `tracks`, with a hit list for each.
fn event_with(tracks: &[SimulatedTrack]) -> Event {
    let (mut event, mut lists, mut count) = (Event::of_measurements(&DETECTOR), Vec::new(), 0);
    for SimulatedTrack { measured: Trajectory { modules, positions, .. }, .. } in tracks {
        for (&module, local) in modules.iter().zip(positions.as_slice().chunks(2)) {
            let id = DETECTOR.geometry().modules()[module as usize].id();
            event.measurement(id, [local[0], local[1]], RESOLUTION.map(|s| s * s)).unwrap();
        }
        lists.push(Vec::from_iter(count..count + modules.len()));
        count += modules.len();
    }
    event.build().with_hit_lists(lists)
}

#[test]
fn the_fit_and_the_smoother_agree_with_a_dense_fit() {
    let mut image = Image::new().unwrap();
    let view = DETECTOR.geometry().store(&mut image).unwrap();
    let (detector, mut rng) = (view.on(image.arena()), Rng::with_seed(1));
    let simulated: Vec<_> = std::iter::repeat_with(|| simulate(detector, &mut rng))
        .filter(|track| track.measured.modules.len() >= 9)
        .take(TRACKS)
        .collect();
    let references: Vec<_> = simulated.iter().map(|track| dense_fit(detector, track)).collect();

    for precision in [Precision::F32, Precision::F64] {
        let builder = on_cpu().input(Input::Measurements).given(Given::Tracks);
        let reconstructor = builder.precision(precision).states(true).build().unwrap();
        let result = reconstructor.reconstruct(&event_with(&simulated)).unwrap();
        assert_eq!(result.tracks().len(), TRACKS);

        // Differences of values are in standard deviations; those of (co)variances and χ² are relative.
        let [mut parameters, mut covariances, mut chi2s, mut states, mut state_variances] =
            [const { Vec::new() }; 5];
        for (track, dense) in result.tracks().zip(&references) {
            assert_eq!((track.status, track.outliers), (FitStatus::Fitted, 0));
            let sigma = |k: usize| dense.covariance[(k, k)].sqrt();
            for (i, fitted) in
                [track.d0, track.z0, track.phi, track.theta, track.qop].into_iter().enumerate()
            {
                parameters.push((fitted - dense.parameters[i]) / sigma(i));
                covariances.extend((0..SIZE).map(|j| {
                    (track.covariance[i][j] - dense.covariance[(i, j)]) / (sigma(i) * sigma(j))
                }));
            }
            chi2s.push(track.chi2 / dense.chi2 - 1.0);
            for (row, &variance) in dense.position_variances.iter().enumerate() {
                let (state, i) = (&track.states[row / 2], row % 2);
                states.push((state.parameters[i] - dense.positions[row]) / variance.sqrt());
                state_variances.push(state.covariance[i][i] / variance - 1.0);
            }
        }
        // The filter is linearised about its own estimates, so the two fits are close but not equal.
        // The bounds are on the median, the 95th percentile and the maximum of the differences.
        for (what, mut differences, bounds) in [
            ("parameters", parameters, [0.0015, 0.01, 0.03]),
            ("covariances", covariances, [0.001, 0.01, 0.06]),
            ("χ²", chi2s, [0.005, 0.015, 0.04]),
            ("states", states, [0.002, 0.015, 0.12]),
            ("state variances", state_variances, [0.001, 0.007, 0.012]),
        ] {
            differences.sort_by(|a, b| a.abs().total_cmp(&b.abs()));
            let found = [50, 95, 100]
                .map(|percent| differences[(differences.len() - 1) * percent / 100].abs());
            assert!((0..3).all(|i| found[i] < bounds[i]), "{precision:?}, {what}: {found:?}");
        }
    }
}
