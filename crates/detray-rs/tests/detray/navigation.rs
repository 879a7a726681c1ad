//! Both navigators, compared with a brute-force search over all modules.

use algebra::{Real, Scalar, Transform3, Vector3};
use detray::actors::MaterialBudget;
use detray::builder::*;
use detray::geometry::*;
use detray::stepper::{HelixStepper, LineStepper, Stepper};
use detray::units::TESLA;
use detray::{FreeState, Goal, Propagator, Search, Sense, Tolerance, Trajectory};
use vecmem::Image;

use crate::support::*;

/// Checks the navigation of `tracks` against brute force, and returns the number of crossings.
fn crossings<S: Real, M: Metadata<Scalar = S>>(
    geometry: &Geometry,
    stepper: impl Stepper<S>,
    field: Vector3<f64>,
    tracks: &[FreeState<f64>],
) -> usize {
    let (mut image, modules) = (Image::new().unwrap(), surfaces(geometry));
    let view = geometry.store::<M>(&mut image).unwrap();
    let detector = view.on(image.arena());
    let is_inside = |point: Vector3<f64>| detector.volume_at(point.cast()).is_some();
    let check = |start| {
        let ours = navigate(detector, &stepper, start);
        assert_as_brute_force(&modules, Trajectory::helix(start, field), is_inside, &ours)
    };
    tracks.iter().map(check).sum()
}

#[test]
fn barrels_and_discs_by_either_navigator_and_every_stepper() {
    let (geometry, tracks) = (tracker().build().unwrap(), tracks(150));
    let helix = HelixStepper::new(TWO_TESLA.z);
    let counts = [
        crossings::<f64, Cylindrical<_>>(&geometry, helix, TWO_TESLA, &tracks),
        crossings::<f64, General<_>>(&geometry, helix, TWO_TESLA, &tracks),
        crossings::<f32, General<_>>(&geometry, rkn(TWO_TESLA), TWO_TESLA, &tracks),
        crossings::<f32, Cylindrical<_>>(&geometry, LineStepper, Vector3::ZERO, &tracks),
        crossings::<f32, General<_>>(&geometry, LineStepper, Vector3::ZERO, &tracks),
    ];
    assert!(counts.iter().all(|&count| count > 450), "{counts:?}");
}

#[test]
fn every_shape_in_a_field_of_any_direction() {
    let (geometry, tracks) = (all_shapes(), tracks(400));
    assert!(geometry.fits_layer_navigator().is_err());
    for field in [TWO_TESLA, v(1.0, -0.5, 0.7) * TESLA] {
        assert!(crossings::<f64, General<_>>(&geometry, rkn(field), field, &tracks) > 900);
    }
    let helix = HelixStepper::new(TWO_TESLA.z as f32);
    assert!(crossings::<f32, General<_>>(&geometry, helix, TWO_TESLA, &tracks) > 900);
}

#[test]
fn inseparable_layers_share_a_volume() {
    let mut builder = DetectorBuilder::new("interlocked");
    builder.modules(Barrel::new(60.0, 24, 9, [8.4, 36.0]).modules(1, 1));
    builder.modules(Endcap::new(100.0).ring(65.0, 24, [5.0, 14.0, 35.0]).modules(2, 1));
    let geometry = builder.build().unwrap();
    assert!(matches!(
        geometry.store::<Cylindrical<f32>>(&mut Image::new().unwrap()),
        Err(Error::NotLayered(_))
    ));
    assert!(crossings::<f64, General<_>>(&geometry, rkn(TWO_TESLA), TWO_TESLA, &tracks(200)) > 150);
}

/// A regular hexagon. Its one bound is the radius of the inscribed circle.
struct Hexagon;

impl Shape for Hexagon {
    const ID: u16 = 100;
    const FRAME: Frame = Frame::Plane;
    const CORNERS: usize = 6;

    fn contains<S: Scalar>(bounds: &Bounds<S>, local: Vector3<S>, tolerance: [S; 2]) -> S::Mask {
        let slanted = local.x.abs() * S::of(0.75f64.sqrt()) + local.y.abs() * S::HALF;
        slanted.greater(local.y.abs()).is_at_most(bounds[0] + tolerance[0])
    }

    fn corner(bounds: &Bounds<f64>, i: usize) -> Vector3<f64> {
        Transform3::rotation(v(0.0, 0.0, i as f64 * f64::PI / 3.0)).u * (bounds[0] / 0.75f64.sqrt())
    }
}

#[test]
fn a_telescope_of_a_shape_from_another_crate_in_a_dipole() {
    let telescope = Telescope::new(Mask::of::<Hexagon>(&[150.0]), [40.0, 80.0, 120.0, 160.0]);
    let (geometry, field) =
        (telescope.along(v(0.3, 0.1, 1.0)).build().unwrap(), v(0.0, TESLA, 0.0));
    assert!(matches!(
        geometry.store::<General<f32>>(&mut Image::new().unwrap()),
        Err(Error::UnknownShape(100))
    ));
    assert!(
        crossings::<f64, General<_, (Hexagon, ())>>(&geometry, rkn(field), field, &tracks(300))
            > 300
    );
}

/// One volume is L-shaped in r-z, and a second fills the corner that it leaves free.
#[test]
fn a_volume_that_is_not_convex() {
    let (inner, outer) = (Some(1), Some(0));
    let shared = [Surface::cylinder(60.0, [50.0, 400.0]), Surface::disc(50.0, [60.0, 200.0])];
    let [mut bent, mut corner] =
        ["bent", "corner"].map(|name| Volume::new(name, VolumeKind::Cylinder));
    let ends = [
        Surface::disc(-400.0, [0.0, 200.0]),
        Surface::disc(400.0, [0.0, 60.0]),
        Surface::cylinder(200.0, [-400.0, 50.0]),
    ];
    bent.portals.extend(ends.map(|end| Portal::new(end, None)));
    bent.portals.extend(shared.clone().map(|wall| Portal::new(wall, inner)));
    let ends = [Surface::disc(400.0, [60.0, 200.0]), Surface::cylinder(200.0, [50.0, 400.0])];
    corner.portals.extend(ends.map(|end| Portal::new(end, None)));
    corner.portals.extend(shared.map(|wall| Portal::new(wall, outer)));
    let disc = |z, layer| Endcap::new(z).ring(125.0, 36, [9.0, 15.0, 50.0]).modules(1, layer);
    let geometry =
        Geometry::from_volumes("L", vec![(bent, disc(-100.0, 1)), (corner, disc(150.0, 2))])
            .unwrap();
    assert!(crossings::<f64, General<_>>(&geometry, rkn(TWO_TESLA), TWO_TESLA, &tracks(400)) > 90);
    assert_eq!(detray::check::Check::new().run::<General<f64>>(&geometry).unwrap().faults, []);
}

fn assert_backward_matches_forward<M: Metadata<Scalar = f64>>(geometry: &Geometry) {
    let mut image = Image::new().unwrap();
    let view = geometry.store::<M>(&mut image).unwrap();
    let (detector, stepper) = (view.on(image.arena()), HelixStepper::new(TWO_TESLA.z));
    let mut total = 0.0;
    for start in tracks(200) {
        let mut track = Propagator::locate(detector, start, Sense::Forward).unwrap();
        let (mut out, mut budget, mut last) = (Vec::new(), MaterialBudget(0.0), None);
        let search = Search::for_modules(Goal::Exit, Tolerance::NONE);
        while let Ok(Some(crossing)) = track.advance(detector, &stepper, search, &mut budget) {
            out.push(crossing.module);
            last = Some((crossing.module, track.state, budget.0));
        }
        let Some((module, state, material)) = last else { continue };

        let mut track = Propagator::on_module(detector, module, state, Sense::Backward);
        let (mut back, mut budget) = (vec![module], MaterialBudget(0.0));
        let search = Search::for_modules(Goal::BeamLine, Tolerance::NONE);
        while let Some(crossing) = track.advance(detector, &stepper, search, &mut budget).unwrap() {
            back.insert(0, crossing.module);
        }
        assert_eq!(back, out);
        assert!((budget.0 - material).abs() < 1e-7 && track.state.position.perp() < 12.0);
        total += material;

        let mut track = Propagator::locate(detector, start, Sense::Forward).unwrap();
        track
            .advance(detector, &stepper, Search::direct_to(Goal::Module(module)), &mut ())
            .unwrap();
        assert!((track.state.position - state.position).norm() < 1e-4);
    }
    assert!(total > 0.02, "{total}");
}

#[test]
fn backward_propagation_crosses_the_same_modules_and_material() {
    let geometry = tracker().build().unwrap();
    assert_backward_matches_forward::<Cylindrical<f64>>(&geometry);
    assert_backward_matches_forward::<General<f64>>(&geometry);
    let mut volumes = parts(&all_shapes());
    for portal in volumes.iter_mut().flat_map(|(volume, _)| &mut volume.portals) {
        portal.surface.material = SILICON.into();
    }
    assert_backward_matches_forward::<General<f64>>(
        &Geometry::from_volumes("clad", volumes).unwrap(),
    );
}
