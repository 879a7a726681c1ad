//! Propagation with nalgebra's arithmetic, compared with the built-in arithmetic.

use algebra::{Nalgebra, Real, Symmetric, Symmetric5};
use detray::actors::Covariance;
use detray::builder::Geometry;
use detray::geometry::{Cylindrical, General, Metadata};
use detray::parameters::SIZE;
use detray::stepper::{HelixStepper, Stepper};
use detray::{FreeState, Goal, Propagator, Search, Sense, StopReason, Tolerance};
use vecmem::Image;

use crate::support::*;

/// The state and covariance of a track on a module.
struct Visit {
    track_and_module: (usize, u32),
    state: FreeState<f64>,
    covariance: Symmetric5<f64>,
}

fn visits<S: Real, M: Metadata<Scalar = S>>(
    geometry: &Geometry,
    stepper: impl Stepper<S>,
) -> Vec<Visit> {
    let (mut image, mut visits) = (Image::new().unwrap(), Vec::new());
    let view = geometry.store::<M>(&mut image).unwrap();
    let (detector, search) =
        (view.on(image.arena()), Search::for_modules(Goal::Exit, Tolerance::NONE));
    for (index, start) in tracks(200).iter().enumerate() {
        let mut track = Propagator::locate(detector, cast(start), Sense::Forward).unwrap();
        let mut covariance =
            Covariance::new(Symmetric::from_diagonal([S::of(1e-6); SIZE]), S::of(0.105));
        loop {
            let crossing = match track.advance(detector, &stepper, search, &mut covariance) {
                Err(StopReason::LeftDetector) => break,
                other => other.unwrap().unwrap(),
            };
            track.leave(detector, &crossing, &mut covariance);
            let FreeState { position, direction, qop } = track.state;
            visits.push(Visit {
                track_and_module: (index, crossing.module),
                state: FreeState {
                    position: position.cast(),
                    direction: direction.cast(),
                    qop: qop.to_f64(),
                },
                covariance: Symmetric(covariance.matrix.0.map(S::to_f64)),
            });
        }
    }
    visits
}

/// Asserts that two runs agree. `tolerance` is in mm for positions, and relative for the rest.
fn assert_agree(plain: Vec<Visit>, nalgebra: Vec<Visit>, tolerance: f64) {
    assert!(plain.len() > 400, "{}", plain.len());
    assert_eq!(plain.len(), nalgebra.len());
    for (a, b) in plain.iter().zip(&nalgebra) {
        assert_eq!(a.track_and_module, b.track_and_module);
        let (place, variances) = (a.track_and_module, a.covariance.diagonal());
        assert!((a.state.position - b.state.position).norm() < tolerance, "{place:?}");
        assert!((a.state.direction - b.state.direction).norm() < tolerance, "{place:?}");
        assert!((a.state.qop / b.state.qop - 1.0).abs() < tolerance, "{place:?}");
        for (i, j) in (0..SIZE).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            let error = (a.covariance[(i, j)] - b.covariance[(i, j)]).abs();
            assert!(error < tolerance * (variances[i] * variances[j]).sqrt(), "{place:?}");
        }
    }
}

#[test]
fn nalgebra_agrees_by_portals_and_runge_kutta() {
    let geometry = all_shapes();
    assert_agree(
        visits::<f64, General<_>>(&geometry, rkn(TWO_TESLA)),
        visits::<Nalgebra<f64>, General<_>>(&geometry, rkn(TWO_TESLA)),
        1e-8,
    );
}

#[test]
fn nalgebra_agrees_by_layers_and_helices_in_single_precision() {
    let (geometry, field) = (tracker().build().unwrap(), TWO_TESLA.z as f32);
    assert_agree(
        visits::<f32, Cylindrical<_>>(&geometry, HelixStepper::new(field)),
        visits::<_, Cylindrical<_>>(&geometry, HelixStepper::new(Nalgebra(field))),
        2e-3,
    );
}
