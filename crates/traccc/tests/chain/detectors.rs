//! The chain on strips, wires and telescopes, with either navigator, and from measurements.

use detray::builder::{DetectorBuilder, Endcap};
use traccc::{
    Backend, Detector, Error, Event, FitStatus, Input, MeasurementError, NavigatorKind,
    Segmentation, Until,
};

use crate::simulated::*;
use crate::support::*;

#[test]
fn both_navigators_find_the_same_tracks() {
    let [layers, portals] = [NavigatorKind::Layers, NavigatorKind::Portals].map(|navigator| {
        let reconstructor = on_cpu().navigator(navigator).build().unwrap();
        assert_eq!(reconstructor.navigator(), navigator);
        reconstructor.reconstruct(&SMALL[0]).unwrap().tracks().collect::<Vec<_>>()
    });
    // The fit starts from the state of track finding, which is approximate with layers.
    let same = layers.iter().filter(|track| {
        portals.iter().any(|other| {
            other.hits == track.hits
                && (other.qop - track.qop).abs() < 0.1 * track.covariance[4][4].sqrt()
        })
    });
    assert!(same.count() * 100 >= 98 * layers.len().max(portals.len()));
}

#[test]
fn the_navigator_suits_the_geometry_and_the_field() {
    let of = |builder: traccc::ReconstructorBuilder| builder.build().map(|built| built.navigator());
    let wires = at_2_tesla(&WIRES).backend(Backend::Cpu).input(Input::Measurements);
    let slanted =
        traccc::MagneticField::xyz_map([-4e3; 3], [4e3; 3], [2; 3], vec![[2.0, 0.0, 2.0]; 8]);
    assert_eq!(of(on_cpu()).unwrap(), NavigatorKind::Layers);
    assert_eq!(of(on_cpu().field(slanted.unwrap())).unwrap(), NavigatorKind::Portals);
    let wires = wires.given(traccc::Given::Tracks);
    assert_eq!(of(wires.clone()).unwrap(), NavigatorKind::Portals);
    assert!(
        of(wires.clone().navigator(NavigatorKind::Layers))
            .unwrap_err()
            .to_string()
            .contains("wires")
    );
    assert!(of(wires.input(Input::Cells)).unwrap_err().to_string().contains("digitization"));
    assert!(of(on_cpu().field_texture(true)).unwrap_err().to_string().contains("GPU"));
}

#[test]
fn stereo_pairs_make_spacepoints() {
    let truth = shoot(gun_in(&STRIPS, pions(100).pt(10.0..=20.0).eta(-1.0..=1.0)));
    let builder = at_2_tesla(&STRIPS).backend(Backend::Cpu).until(Until::Spacepoints);
    let result = builder.build().unwrap().reconstruct(&truth.cell_event(&STRIPS).unwrap()).unwrap();
    let (mut points, mut near) = (0, 0);
    for (measurement, point) in result.measurements().zip(result.spacepoints()) {
        assert!(measurement.variance[0] < 1e-3 && measurement.variance[1] == f64::INFINITY);
        let Some(point) = point else { continue };
        let is_near = |hit: &traccc_sim::Hit| {
            hit.module == measurement.module
                && (0..3).all(|i| (hit.position[i] - point[i]).abs() < 1.5)
        };
        (points, near) = (points + 1, near + usize::from(truth.hits.iter().any(is_near)));
    }
    assert!((0.42..=0.6).contains(&(points as f64 / truth.measurements.len() as f64)), "{points}");
    assert!(near * 100 >= truth.measurements.len() * 45, "{near} of {points}");
}

#[test]
fn tracks_are_found_in_strips_alone() {
    let simulator = gun_in(&STRIPS, pions(50).pt(1.0..=10.0).eta(-1.0..=1.0).vertices(4));
    let truth = shoot(simulator.vertex_spread([0.0, 0.0, 30.0]));
    let reconstructor = at_2_tesla(&STRIPS).backend(Backend::Cpu).states(true).build().unwrap();
    let result = reconstructor.reconstruct(&truth.cell_event(&STRIPS).unwrap()).unwrap();
    let (efficiency, fakes) = efficiency_and_fakes(&truth, &result, |_, hits| hits >= 10);
    assert!(efficiency > 0.95 && fakes < 0.01, "{efficiency} {fakes}");
    for track in result.tracks() {
        assert_eq!(track.ndf as usize, track.hits.len() - 5);
        assert!(track.states.iter().all(|s| s.residual[1] == 0.0 && s.residual_variance[1] == 0.0));
    }
}

#[test]
fn strips_and_wires_fit_with_unit_pulls() {
    for detector in [&*STRIPS, &*WIRES] {
        let gun = pions(2000).pt(1.0..=10.0).eta(-0.8..=0.8);
        let truth = shoot(gun_in(detector, gun).smear([0.05, f64::INFINITY]));
        let (builder, event) = fit_of(detector, &truth);
        let result = builder.build().unwrap().reconstruct(&event).unwrap();
        assert_unit(pulls(&truth, &result));
        let (chi2, ndf) = result.tracks().fold((0.0, 0), |sum, t| (sum.0 + t.chi2, sum.1 + t.ndf));
        assert!((chi2 / f64::from(ndf) - 1.0).abs() < 0.05, "{chi2} / {ndf}");
    }
}

#[test]
fn a_telescope_in_a_dipole_fits_with_unit_pulls() {
    let gun = pions(2000).p(3.0..=10.0).theta(0.1..=0.2);
    let truth = shoot(gun_in(&TELESCOPE, gun).field(dipole()).smear([0.02, 0.05]));
    let (builder, event) = fit_of(&TELESCOPE, &truth);
    assert_unit(pulls(
        &truth,
        &builder.field(dipole()).build().unwrap().reconstruct(&event).unwrap(),
    ));
}

#[test]
fn with_no_field_tracks_are_straight_and_of_the_assumed_momentum() {
    let (gun, none) =
        (pions(2000).p(4.0..=4.0).theta(0.1..=0.2), traccc::MagneticField::uniform(0.0));
    let truth = shoot(gun_in(&TELESCOPE, gun).field(none.clone()).smear([0.02, 0.05]));
    let ((builder, event), mut config) = (fit_of(&TELESCOPE, &truth), traccc::Config::default());
    config.fit.assumed_momentum = 4.0;
    let result = builder.field(none).config(config).build().unwrap().reconstruct(&event).unwrap();
    let [local0, local1, phi, theta, _] = pulls(&truth, &result);
    assert_unit([local0, local1, phi, theta]);
    assert!(
        result.tracks().all(|track| (track.qop - 0.25).abs() < 1e-3
            && track.ndf as usize == 2 * track.hits.len() - 4)
    );
}

#[test]
fn given_measurements_keep_their_order() {
    let of_cells = on_cpu().measurements(true).build().unwrap().reconstruct(&SMALL[0]).unwrap();
    let mut given: Vec<_> = of_cells.measurements().collect();
    fastrand::Rng::with_seed(1).shuffle(&mut given);
    let mut event = Event::of_measurements(&DETECTOR);
    given.iter().for_each(|m| event.measurement(m.module, m.local, m.variance).unwrap());
    let event = event.build();

    let reconstructor = on_cpu().input(Input::Measurements).measurements(true).build().unwrap();
    let results = reconstructor
        .reconstruct_all(&[Event::of_measurements(&DETECTOR).build(), event.clone()])
        .unwrap();
    assert_eq!(results[0].counts().measurements, 0);
    assert!(
        results[1]
            .measurements()
            .map(|m| (m.module, m.local))
            .eq(given.iter().map(|m| (m.module, m.local)))
    );
    // Only tracks in the acceptance count, since the margin beyond it depends on the errors.
    let [of_given, clustered] = [&results[1], &of_cells]
        .map(|result| result.tracks().filter(|track| track.pt() > 0.5).count());
    assert!(of_given.abs_diff(clustered) * 50 < clustered, "{of_given}, {clustered}");
    for hit in results[1].tracks().flat_map(|track| track.hits) {
        assert_eq!(
            (hit.module, hit.local),
            (given[hit.measurement].module, given[hit.measurement].local)
        );
    }
    assert!(matches!(reconstructor.reconstruct(&SMALL[0]), Err(Error::Input(_))));
    assert!(matches!(on_cpu().build().unwrap().reconstruct(&event), Err(Error::Input(_))));
}

#[test]
fn measurements_that_make_no_sense_are_refused() {
    let mut event = Event::of_measurements(&DETECTOR);
    let mut add = |module, local, variance| event.measurement(module, local, variance);
    assert_eq!(add(1, [0.0; 2], [1.0; 2]), Err(MeasurementError::UnknownModule(1)));
    assert_eq!(add(PIXEL_MODULE, [0.0; 2], [f64::INFINITY; 2]), Err(MeasurementError::Empty));
    assert_eq!(add(PIXEL_MODULE, [0.0; 2], [1.0, 0.0]), Err(MeasurementError::BadVariance(0.0)));
    assert_eq!(add(PIXEL_MODULE, [1e30, 0.0], [1.0; 2]), Err(MeasurementError::BadPosition(1e30)));
    assert_eq!(add(PIXEL_MODULE, [0.0, f64::NAN], [1.0, f64::INFINITY]), Ok(()));
}

#[test]
fn stiff_tracks_are_found_in_discs_of_strips() {
    let mut builder = DetectorBuilder::new("discs");
    for layer in 0..8 {
        let disc = Endcap::new(500.0 + 150.0 * f64::from(layer)).stereo(0.04, 4.0).stagger(20.0);
        let rings = [140.0, 230.0, 320.0, 410.0, 500.0];
        let disc = rings
            .iter()
            .fold(disc, |disc, r| disc.ring(*r, 16, [0.21 * (r - 50.0), 0.21 * (r + 50.0), 50.0]));
        builder.modules(disc.material(SILICON).modules(1, layer));
    }
    let strips = Segmentation::new([3000, 1], [-120.0, -50.0], [120.0, 50.0], 0.3);
    let detector = Detector::new(builder.build().unwrap(), |_| Some(strips)).unwrap();
    let truth = shoot(gun_in(&detector, pions(150).pt(5.0..=10.0).eta(1.9..=2.2)));
    let reconstructor = at_2_tesla(&detector).backend(Backend::Cpu).build().unwrap();
    let result = reconstructor.reconstruct(&truth.cell_event(&detector).unwrap()).unwrap();
    let (efficiency, fakes) = efficiency_and_fakes(&truth, &result, |_, hits| hits >= 16);
    assert!(efficiency > 0.95 && fakes < 0.02, "{efficiency} {fakes}");
    // With nine tracks to a module, a few keep a ghost: a crossing of two different particles' strips.
    let astray = result.tracks().filter(|track| track.z0.abs() > 20.0).count();
    assert!(astray * 20 < result.tracks().len(), "{astray}");
}

#[test]
fn a_beam_along_z_is_fitted() {
    let (gun, none) =
        (pions(2000).p(1.0..=1.0).theta(0.01..=0.012), traccc::MagneticField::uniform(0.0));
    let truth = shoot(
        gun_in(&TELESCOPE, gun).field(none.clone()).vertex([40.0, 0.0, 0.0]).smear([0.005; 2]),
    );
    let (builder, event) = fit_of(&TELESCOPE, &truth);
    let result = builder.field(none).build().unwrap().reconstruct(&event).unwrap();
    assert!(result.tracks().all(|track| track.status == FitStatus::Fitted));
    let [local0, local1, ..] = pulls(&truth, &result);
    assert_unit([local0, local1]);
}
