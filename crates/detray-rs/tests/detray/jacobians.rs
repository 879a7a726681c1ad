//! Analytic Jacobians against finite differences.

use algebra::{Matrix, Vector3};
use covfie::Constant;
use detray::parameters::SIZE;
use detray::stepper::{HelixStepper, RknStepper, Stepper};
use detray::units::TESLA;
use detray::{Curvilinear, FreeState, Helix, Perigee};
use vecmem::Image;

const BZ: f64 = 2.0 * TESLA;

fn states() -> impl Iterator<Item = FreeState<f64>> {
    let momenta = [[0.3, 0.4, 0.1], [-1.0, 0.2, 4.0], [0.1, -0.6, -2.0], [-60.0, -80.0, 30.0]];
    momenta.into_iter().flat_map(|[x, y, z]| {
        let position =
            Vector3::new(-0.9 * y, 0.9 * x, 0.0).normalized() + Vector3::new(0.0, 0.0, 20.0);
        [1.0, -1.0].map(|charge| FreeState::from_momentum(position, Vector3::new(x, y, z), charge))
    })
}

/// Compares `analytic` with the central differences of `outcome` about `state`.
fn check(
    analytic: Matrix<f64, SIZE, SIZE>,
    state: FreeState<f64>,
    outcome: impl Fn(FreeState<f64>) -> [f64; SIZE],
) {
    let (frame, h) = (Curvilinear::new(state.direction), 1e-5);
    for k in 0..SIZE {
        let [up, down] = [h, -h].map(|h| {
            outcome(state.shifted(&frame, std::array::from_fn(|i| if i == k { h } else { 0.0 })))
        });
        for i in 0..SIZE {
            let numeric = (up[i] - down[i]) / (2.0 * h);
            let error = (analytic[i][k] - numeric).abs();
            assert!(
                error < 2e-6 * (1.0 + numeric.abs()),
                "[{i}][{k}]: {} for {numeric}",
                analytic[i][k]
            );
        }
    }
}

fn check_stepper(stepper: impl Stepper<f64>) {
    let image = Image::new().unwrap();
    for (start, path) in states().flat_map(|state| [3.0, 400.0, -250.0].map(|path| (state, path))) {
        let mut end = start;
        let jacobian = stepper.step(image.arena(), &mut end, path).unwrap();
        let frame = Curvilinear::new(end.direction);
        check(jacobian.after(&Matrix::IDENTITY), start, |mut state| {
            stepper.step(image.arena(), &mut state, path).unwrap();
            let lag = (end.position - state.position).dot(end.direction);
            state.step_parabolic(lag, stepper.field(image.arena(), state.position));
            let (moved, t) = (state.position - end.position, state.direction);
            [moved.dot(frame.u), moved.dot(frame.v), t.dot(frame.u), t.dot(frame.v), state.qop]
        });
    }
}

#[test]
fn helix_jacobian_matches_finite_differences() {
    check_stepper(HelixStepper::new(BZ));
    check_stepper(HelixStepper::new(0.0));
}

#[test]
fn rkn_jacobian_matches_finite_differences_in_a_tilted_field() {
    check_stepper(RknStepper::new(Constant([0.3 * BZ, -0.2 * BZ, BZ]), 1e-6));
}

#[test]
fn perigee_jacobian_matches_finite_differences() {
    let field = Vector3::new(0.0, 0.0, BZ);
    for start in states() {
        check(Perigee::new(&start, field).jacobian, start, |state| {
            let helix = Helix {
                position: state.position,
                direction: state.direction,
                turn_rate: -state.qop * BZ,
            };
            let Helix { position, direction, .. } = helix.at(helix.to_beam_line());
            Perigee::new(&FreeState { position, direction, ..state }, field).parameters
        });
    }
}
