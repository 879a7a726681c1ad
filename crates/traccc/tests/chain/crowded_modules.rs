//! Modules with very many cells or strips take other code paths, which keep the work linear in their
//! number. Those paths must give the same results.

use traccc::config::Algorithm;
use traccc::{Config, Event, Input, MagneticField, Reconstructor, Until};

use crate::back_ends::{On, on_all_back_ends};
use crate::simulated::STRIPS;
use crate::support::{DETECTOR, PIXEL_MODULE, event_of, on_cpu};

on_all_back_ends!(
    interleaved_stripes_are_measured_each_by_itself,
    a_strip_finds_its_partner_among_hundreds,
    branches_that_visit_too_many_modules_are_counted,
);

fn interleaved_stripes_are_measured_each_by_itself(on: On) {
    // 100 stripes of 40 cells. Each has three quarters of its charge in its last cell.
    let cells = (0..40).flat_map(|row| {
        (0..100).map(move |stripe| {
            (PIXEL_MODULE, [3 * stripe, row], if row == 39 { 117.0 } else { 1.0 })
        })
    });
    let event = event_of(&Vec::from_iter(cells));
    let design = DETECTOR.segmentation(PIXEL_MODULE).unwrap();
    for algorithm in [Algorithm::Forest, Algorithm::HoshenKopelman] {
        let mut config = Config::default();
        config.clustering.algorithm = algorithm;
        let result = on.one(&on_cpu().config(config).until(Until::Measurements), &event);
        assert_eq!(result.measurements().len(), 100);
        for (stripe, measurement) in (0..).zip(result.measurements()) {
            let channel =
                |i: usize| (measurement.local[i] - design.min[i]) / design.pitch()[i] - 0.5;
            assert_eq!(measurement.cells, 40);
            assert!((channel(0) - f64::from(3 * stripe)).abs() < 1e-3, "{measurement:?}");
            assert!((channel(1) - (0.25 * 19.0 + 0.75 * 39.0)).abs() < 1e-3, "{measurement:?}");
        }
    }
}

fn a_strip_finds_its_partner_among_hundreds(on: On) {
    let modules = STRIPS.geometry().modules();
    let centre = |module: &detray::builder::Module| module.transform().translation;
    let mut by_distance: Vec<_> = modules.iter().collect();
    by_distance.sort_by(|a, b| centre(a).norm().total_cmp(&centre(b).norm()));
    let front = by_distance[0];
    let back =
        by_distance.iter().skip(1).find(|m| (centre(m) - centre(front)).norm() < 3.0).unwrap();
    let builder = Reconstructor::builder(&STRIPS).field(MagneticField::uniform(2.0));
    let builder = builder.input(Input::Measurements).until(Until::Spacepoints);
    // Returns the spacepoints of the front strips, and the count `limited_in_strip_pairing`.
    let points = |fronts: &[f64], backs: &[f64]| {
        let mut event = Event::of_measurements(&STRIPS);
        for (module, positions) in [(front, fronts), (back, backs)] {
            for &position in positions {
                event.measurement(module.id(), [position, 0.0], [1e-3, f64::INFINITY]).unwrap();
            }
        }
        let result = on.one(&builder, &event.build());
        let points: Vec<_> = result.spacepoints().take(fronts.len()).collect();
        (points, result.counts().limited_in_strip_pairing)
    };

    let mut rng = fastrand::Rng::with_seed(5);
    let backs: Vec<_> = (0..600).map(|_| 60.0 * rng.f64() - 30.0).collect();
    let fronts = [-29.0, -11.3, 0.2, 17.7, 29.0];
    let (crowded, left_out) = points(&fronts, &backs);
    assert_eq!(left_out, backs.len());
    for (position, point) in fronts.into_iter().zip(crowded) {
        // With only the nearest 60 strips every one is tried, and the best of the 600 is among them.
        let mut nearest = backs.clone();
        nearest.sort_by(|a, b| (a - position).abs().total_cmp(&(b - position).abs()));
        assert!(point.is_some());
        assert_eq!(point, points(&[position], &nearest[..60]).0[0]);
    }
}

fn branches_that_visit_too_many_modules_are_counted(on: On) {
    use detray::builder::{Barrel, DetectorBuilder};

    use crate::simulated::{SILICON, gun_in, pions, shoot};

    let mut geometry = DetectorBuilder::new("many layers");
    for layer in 1..=40 {
        let radius = 20.0 + 15.0 * f64::from(layer);
        let barrel = Barrel::new(radius, (radius / 7.0) as u32 + 3, 3, [24.0, 54.0]);
        geometry.modules(barrel.stagger(3.0).material(SILICON).modules(1, layer));
    }
    let cells = traccc::Segmentation::new([960, 2160], [-24.0, -54.0], [24.0, 54.0], 0.3);
    let detector = traccc::Detector::new(geometry.build().unwrap(), |_| Some(cells)).unwrap();
    // A dead module is visited, and is neither a hit nor a hole.
    let mut conditions = traccc::Conditions::default();
    for module in detector.geometry().modules() {
        conditions.module_mut(module.id()).is_dead = module.transform().translation.perp() > 118.0;
    }
    let field = MagneticField::uniform(2.0);
    let simulator = gun_in(&detector, pions(5).pt(5.0..=10.0).eta(-0.1..=0.1));
    let truth = shoot(simulator.field(field.clone()).conditions(conditions.clone()));
    let event = truth.cell_event(&detector).unwrap();
    let limited = [8, 32].map(|max_hits| {
        let mut config = Config::default();
        config.finding.max_hits = max_hits;
        let builder = Reconstructor::builder(&detector).field(field.clone()).config(config);
        on.one(&builder.conditions(conditions.clone()), &event).counts().limited_by_module_visits
    });
    assert!(limited[0] > 0 && limited[1] == 0, "{limited:?}");
}
