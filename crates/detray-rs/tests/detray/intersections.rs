//! Intersections of rays and helices with each shape, and the local coordinates on it.

use algebra::Vector3;
use detray::Trajectory;
use detray::builder::{Mask, Surface};
use detray::geometry::*;
use fastrand::Rng;

use crate::support::*;

fn agrees_with_bisection<T: Shape>(bounds: &[f64]) {
    let (rng, mut hits) = (&mut Rng::with_seed(T::ID.into()), 0);
    for i in 0..600 {
        let surface =
            Surface::new(placed(vector(rng, 20.0), vector(rng, 2.0)), Mask::of::<T>(bounds));
        let position = vector(rng, 1.0).normalized() * 150.0;
        let mut trajectory = Trajectory::ray(position, (vector(rng, 50.0) - position).normalized());
        trajectory.rotation_rate = vector(rng, f64::from(i % 2) * 3e-3);

        let points: Vec<_> = (0..=400).map(|s| trajectory.at(f64::from(s))).collect();
        let local = |path: f64| surface.transform.point_to_local(trajectory.at(path).position);
        let expected = bisect(&surface, &points, 1.0)
            .into_iter()
            .find(|&s| surface.mask.contains(local(s), [0.0; 2]));
        let found = trajectory.intersect::<T>(&surface.transform, bounds, 400.0);
        assert_eq!(found.is_some(), expected.is_some(), "{trajectory:?} on {surface:?}");
        if let Some((hit, path)) = found.zip(expected) {
            assert!((hit.path - path).abs() < 1e-5, "{hit:?} for {path}");
            let direction = trajectory.at(path).direction;
            let back = T::FRAME.position(&surface.transform, bounds[0], hit.local, direction);
            assert!((back - hit.position).norm() < 1e-5);

            // The tangent plane's axes are the derivatives with respect to the local coordinates.
            let plane = T::FRAME
                .local_and_tangent_plane(&surface.transform, bounds[0], hit.position, direction)
                .1;
            let near = [hit.local[0] + 1e-4, hit.local[1] - 1e-5];
            let moved = T::FRAME.position(&surface.transform, bounds[0], near, direction);
            assert!((plane.point_to_global(near) - moved).norm() < 1e-5);
            hits += 1;
        }
    }
    assert!(hits > 25, "{hits}");

    let mask = Mask::of::<T>(bounds);
    if T::FRAME != Frame::Line {
        assert!(
            mask.outline().all(|c| mask.contains(c, [1e-6; 2]) && !mask.contains(c, [-1e-3; 2]))
        );
    }
}

#[test]
fn intersections_with_every_shape_match_bisection() {
    agrees_with_bisection::<Rectangle>(&[40.0, 25.0]);
    agrees_with_bisection::<Trapezoid>(&[15.0, 45.0, 30.0]);
    agrees_with_bisection::<Fan>(&[60.0, 15.0, 45.0, 30.0]);
    agrees_with_bisection::<Fan>(&[-60.0, 45.0, 15.0, 30.0]);
    agrees_with_bisection::<Ring>(&[15.0, 50.0]);
    agrees_with_bisection::<Annulus>(&[15.0, 70.0, -0.7, 0.9, 2.8, 3.0, -4.0]);
    agrees_with_bisection::<Cylinder>(&[30.0, -20.0, 40.0]);
    agrees_with_bisection::<Straw>(&[15.0, 60.0]);
    agrees_with_bisection::<DriftCell>(&[15.0, 60.0]);
}

#[test]
fn a_helix_turns_about_its_field_and_keeps_its_pitch() {
    let mut helix = Trajectory::ray(v(1.0, 2.0, 3.0), v(0.6, 0.0, 0.8));
    helix.rotation_rate = v(0.01, 0.0, 0.0);
    let turn = helix.at(std::f64::consts::TAU / 0.01);
    assert!((turn.direction - helix.direction).norm() < 1e-12);
    assert!(
        (turn.position - helix.position - v(60.0 * std::f64::consts::TAU, 0.0, 0.0)).norm() < 1e-9
    );
    assert!(helix.at(1.0).direction.y < 0.0 && helix.at(0.0).position != Vector3::ZERO);
}

#[test]
fn a_drift_cell_has_corners_that_a_straw_lacks() {
    let (corner, bounds) = (v(9.0, 9.0, 0.0), [10.0, 100.0]);
    assert!(Mask::of::<DriftCell>(&bounds).contains(corner, [0.0; 2]));
    assert!(!Mask::of::<Straw>(&bounds).contains(corner, [0.0; 2]));
}
