//! The approximate [`LayerExtrapolator`] against the exact [`Propagator`].

use algebra::{Symmetric, Symmetric5, Vector3};
use covfie::Field;
use detray::actors::Covariance;
use detray::geometry::{Cylindrical, Detector, NONE};
use detray::navigator::LayerExtrapolator;
use detray::parameters::{ANGLE_U, LOC0, LOC1};
use detray::stepper::{HelixStepper, RknStepper, Stepper};
use detray::{Destination, Extrapolator, FreeState, Goal, Propagator, Search, Sense, Tolerance};
use vecmem::{ConstArena, Image};

use crate::support::*;

type Layers<'a> = Detector<'a, Cylindrical<f64>>;

/// The field of a short solenoid. It has no divergence, and falls by 12 % at the last discs.
#[derive(Clone, Copy)]
struct ShortSolenoid;

impl Field<[f64; 3]> for ShortSolenoid {
    type Value = [f64; 3];

    fn at(&self, _: ConstArena<'_>, [x, y, z]: [f64; 3]) -> [f64; 3] {
        let scale = z / 1500f64.powi(2);
        [x * scale, y * scale, 1.0 - z * scale].map(|part| part * TWO_TESLA.z)
    }
}

/// A module that a track has reached, with its position and covariance there.
type Visit = (u32, Vector3<f64>, Symmetric5<f64>);

/// Follows a pion from `state` on the module `first` out of the detector.
fn visits<E: Extrapolator<f64, Cylindrical<f64>>>(
    detector: Layers<'_>,
    stepper: &impl Stepper<f64>,
    first: u32,
    state: FreeState<f64>,
) -> Vec<Visit> {
    let mut track = E::start(detector, stepper, first, state, Sense::Forward);
    let (mut actor, mut visits) = (Covariance::new(Symmetric::ZERO, 0.139_57), Vec::new());
    let next =
        Destination { module: NONE, searches_next: false, tolerance: Tolerance::NONE, sigmas: 0.0 };
    for _ in 0..100 {
        let arrival = track.extrapolate(true, detector, stepper, next, &mut actor);
        assert!(!arrival.has_failed, "{state:?}");
        match arrival.on_module {
            Some((_, crossing)) => {
                visits.push((crossing.module, track.state().position, actor.matrix));
                track.pass_through(true, detector, &crossing, &mut actor);
            }
            None if arrival.is_under_way => {}
            None => return visits,
        }
    }
    panic!("{state:?} does not leave the detector");
}

/// Asserts that both extrapolators reach the same modules within `accuracy` mm, with similar errors.
fn assert_agreement(stepper: &impl Stepper<f64>, accuracy: f64) {
    let mut image = Image::new().unwrap();
    let view = tracker().build().unwrap().store::<Cylindrical<f64>>(&mut image).unwrap();
    let (detector, mut total, mut missed) = (view.on(image.arena()), 0, 0);
    for start in tracks(500) {
        let mut track = Propagator::locate(detector, start, Sense::Forward).unwrap();
        let search = Search::for_modules(Goal::Exit, Tolerance::NONE);
        let Ok(Some(first)) = track.advance(detector, stepper, search, &mut ()) else { continue };
        let exact = visits::<Propagator<_>>(detector, stepper, first.module, track.state);
        let quick = visits::<LayerExtrapolator<_>>(detector, stepper, first.module, track.state);
        for &(module, position, covariance) in &exact {
            total += 1;
            let Some(ours) = quick.iter().find(|visit| visit.0 == module) else {
                missed += 1;
                continue;
            };
            assert!((ours.1 - position).norm() < accuracy, "{ours:?}, {position:?} for {start:?}");
            // The quick one may also cross a module that the track misses narrowly, and scatter in it.
            if quick.len() == exact.len() {
                for (i, floor) in [(LOC0, 1e-5), (LOC1, 1e-5), (ANGLE_U, 1e-9)] {
                    let ratio = (ours.2[(i, i)] + floor) / (covariance[(i, i)] + floor);
                    assert!((0.85..1.15).contains(&ratio), "{ratio} in {i} for {start:?}");
                }
            }
        }
    }
    assert!(total > 1000 && missed * 500 <= total, "{missed} of {total} modules are missed");
}

#[test]
fn one_step_to_a_layer_agrees_with_exact_propagation_in_a_uniform_field() {
    assert_agreement(&HelixStepper::new(TWO_TESLA.z), 0.02);
}

#[test]
fn one_step_to_a_layer_agrees_with_exact_propagation_in_a_solenoid() {
    assert_agreement(&RknStepper::new(ShortSolenoid, 1e-5), 0.05);
}
