//! Combinations of actors, including those that abort a track.

use algebra::{Symmetric, Vector3};
use detray::actors::{Covariance, MaterialBudget, MinMomentum, PathLimit};
use detray::builder::{Mask, Sheet, Telescope};
use detray::geometry::{General, Rectangle};
use detray::material::{Material, Slab};
use detray::parameters::{ANGLE_V, LOC0};
use detray::stepper::LineStepper;
use detray::{Actor, FreeState, Goal, Propagator, Search, Sense, StopReason, Tolerance};
use vecmem::Image;

use crate::support::*;

const MUON: f64 = 0.105_658;

/// Propagates a muon through five planes 100 mm apart. Returns how many it crossed, and why it
/// stopped.
fn through_planes(
    thickness: f64,
    momentum: f64,
    actor: &mut impl Actor<f64>,
) -> (usize, StopReason) {
    let planes =
        Telescope::new(Mask::of::<Rectangle>(&[50.0; 2]), (1..=5).map(|i| 100.0 * f64::from(i)));
    let geometry = planes.material(Sheet::new(Material::SILICON, thickness)).build().unwrap();
    let mut image = Image::new().unwrap();
    let view = geometry.store::<General<f64>>(&mut image).unwrap();
    let (detector, start) = (
        view.on(image.arena()),
        FreeState::from_momentum(Vector3::ZERO, v(0.0, 0.0, momentum), 1.0),
    );
    let (mut track, mut crossed) =
        (Propagator::locate(detector, start, Sense::Forward).unwrap(), 0);
    loop {
        match track.advance(
            detector,
            &LineStepper,
            Search::for_modules(Goal::Exit, Tolerance::NONE),
            actor,
        ) {
            Ok(crossing) => track.leave(detector, &crossing.unwrap(), actor),
            Err(stop) => return (crossed, stop),
        }
        crossed += 1;
    }
}

#[test]
fn the_covariance_grows_by_each_planes_scattering() {
    let mut actor = (Covariance::new(Symmetric::ZERO, MUON), MaterialBudget(0.0));
    assert_eq!(through_planes(0.3, 50.0, &mut actor), (5, StopReason::LeftDetector));
    let angle_variance_per_plane =
        Slab::new(Material::SILICON, 0.3).interact(MUON, 0.02, 1.0).angle_variance;
    let (covariance, squared_lever_arms) = (actor.0.matrix, 1e4 * (1.0 + 4.0 + 9.0 + 16.0));
    assert!(
        (covariance[(LOC0, LOC0)] / (angle_variance_per_plane * squared_lever_arms) - 1.0).abs()
            < 1e-4
    );
    assert!((covariance[(ANGLE_V, ANGLE_V)] / (angle_variance_per_plane * 5.0) - 1.0).abs() < 1e-4);
    assert!((actor.1.0 - 1.5 / 93.7).abs() < 1e-12);
}

#[test]
fn either_of_two_aborters_ends_a_track() {
    let actor =
        |path| (Covariance::new(Symmetric::ZERO, MUON), (PathLimit::new(path), MinMomentum(0.28)));
    assert_eq!(through_planes(0.3, 0.3, &mut actor(250.0)), (2, StopReason::Aborted));
    assert_eq!(through_planes(0.3, 0.3, &mut actor(1e3)), (5, StopReason::LeftDetector));
    // A muon loses 8 MeV in 20 mm of silicon.
    assert_eq!(through_planes(20.0, 0.3, &mut actor(1e3)), (3, StopReason::Aborted));
}
