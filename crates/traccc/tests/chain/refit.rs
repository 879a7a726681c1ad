//! Fits of given tracks: they agree with the first fit, and say when their hits do not determine them.

use algebra::{Transform3, Vector3};
use detray::builder::{Barrel, DetectorBuilder, Mask, Module};
use detray::geometry::Rectangle;
use traccc::io::read_cells;
use traccc::{
    Detector, Event, FitStatus, Given, Input, MagneticField, Reconstruction, Reconstructor,
    ReconstructorBuilder, Segmentation, Track,
};

use crate::back_ends::{On, on_all_back_ends};
use crate::simulated::{SILICON, STRIPS, WIRES, gun_in, pions, shoot};
use crate::support::{DETECTOR, SMALL, data, on_cpu};

on_all_back_ends!(
    a_refit_in_pixels_agrees_with_the_first_fit,
    a_refit_of_soft_tracks_that_end_on_long_strips_agrees_with_the_first_fit,
    a_refit_keeps_the_kinks_of_the_first_fit,
    a_refit_drops_no_further_outlier,
    a_hit_list_may_be_given_from_the_outside_in_even_for_a_looper,
    parallel_strips_do_not_determine_a_track,
    too_few_wires_do_not_determine_a_track,
    cylinders_that_measure_only_z_do_not_determine_a_track,
);

fn builder(detector: &Detector, tesla: f64) -> ReconstructorBuilder {
    Reconstructor::builder(detector).field(MagneticField::uniform(tesla))
}

/// Reconstructs `event`, then fits the hit lists of its tracks again. Returns the first result and the
/// refit.
fn refit(on: On, builder: &ReconstructorBuilder, event: &Event) -> [Reconstruction; 2] {
    let first = on.one(&builder.clone().measurements(true), event);
    let lists = first.to_event().unwrap();
    let hits = first.tracks().map(|t| t.hits.iter().map(|hit| hit.measurement).collect()).collect();
    let fits = first.tracks().map(|track| track.to_earlier_fit()).collect();
    // Cells are clustered again, so that the refit has their shapes too.
    let again = match event.input() {
        Input::Cells => event.clone().with_hit_lists(hits).with_earlier_fits(fits),
        _ => lists,
    };
    let second = on.one(&builder.clone().given(Given::Tracks), &again);
    [first, second]
}

/// Asserts that every refit has the status and the hits of the first fit, and that at least `percent`
/// of them are within 0.2 standard deviations of it.
fn assert_agreement([first, second]: &[Reconstruction; 2], percent: usize) {
    let parameters = |track: &Track| [track.d0, track.z0, track.phi, track.theta, track.qop];
    let mut differing = 0;
    for (first, second) in first.tracks().zip(second.tracks()) {
        let (a, b) = (parameters(&first), parameters(&second));
        let is_off = |i: usize| (a[i] - b[i]).abs() > 0.2 * first.covariance[i][i].sqrt();
        assert_eq!((second.status, second.ndf), (first.status, first.ndf), "track {}", first.id);
        differing += usize::from((0..5).any(is_off));
    }
    let tracks = first.tracks().len();
    assert!(tracks > 100 && differing * 100 <= tracks * (100 - percent), "{differing} of {tracks}");
}

fn a_refit_in_pixels_agrees_with_the_first_fit(on: On) {
    assert_agreement(&refit(on, &on_cpu(), &SMALL[0]), 99);
}

fn a_refit_of_soft_tracks_that_end_on_long_strips_agrees_with_the_first_fit(on: On) {
    let mut geometry = DetectorBuilder::new("pixels and strips");
    for (layer, radius) in (1..).zip([35.0, 70.0, 115.0, 170.0, 260.0, 360.0, 500.0, 660.0, 820.0])
    {
        let barrel = Barrel::new(radius, (radius / 7.0) as u32 + 3, 21, [24.0, 54.0]);
        geometry.modules(barrel.stagger(3.0).material(SILICON).modules(1, layer));
    }
    let geometry = geometry.build().unwrap();
    let is_pixel = |id| {
        let module = &geometry.modules()[geometry.module_index(id).unwrap() as usize];
        module.transform().translation.perp() < 200.0
    };
    let detector = Detector::new(geometry.clone(), |id| {
        let bins = if is_pixel(id) { [960, 2160] } else { [600, 1] };
        Some(Segmentation::new(bins, [-24.0, -54.0], [24.0, 54.0], 0.3))
    });
    let detector = detector.unwrap();
    // At 4 T these tracks turn back near the last layer.
    let gun = pions(40).vertices(8).pt(0.5..=0.6).eta(-0.7..=0.7);
    let simulator = gun_in(&detector, gun).field(MagneticField::uniform(4.0)).max_turns(0.5);
    let truth = shoot(simulator.vertex_spread([0.0, 0.0, 50.0]));
    let fits = refit(on, &builder(&detector, 4.0), &truth.cell_event(&detector).unwrap());
    // Near a turning point the fit is not quite linear, so it depends a little on where it starts.
    assert_agreement(&fits, 98);
}

fn a_refit_keeps_the_kinks_of_the_first_fit(on: On) {
    let cells = data("geant4_small/event000000000-cells.csv.zst");
    let fits = refit(on, &on_cpu(), &read_cells(&cells, &DETECTOR).unwrap());
    assert_agreement(&fits, 99);
    let [first, second] = fits.map(|fit| Vec::from_iter(fit.tracks().map(|track| track.kinks)));
    assert!(first == second && first.iter().any(|&kinks| kinks != 0), "{first:?}, {second:?}");
}

fn a_refit_drops_no_further_outlier(on: On) {
    let simulator = gun_in(&STRIPS, pions(1).pt(20.0..=20.0).eta(0.1..=0.2));
    let truth = shoot(simulator.smear([0.02, f64::INFINITY]));
    let list = truth.hit_lists().remove(0);
    let mut event = Event::of_measurements(&STRIPS);
    for (index, hit) in truth.measurements.iter().enumerate() {
        let shift = if index == list[3] || index == list[6] { 0.6 } else { 0.0 };
        let local = [hit.local[0] + shift, hit.local[1]];
        event.measurement(hit.module, local, [4e-4, f64::INFINITY]).unwrap();
    }
    let fit = builder(&STRIPS, 2.0).input(Input::Measurements).given(Given::Tracks);
    let [first, second] = refit(on, &fit, &event.build().with_hit_lists(vec![list]))
        .map(|result| result.tracks().next().unwrap());
    assert!(first.outliers == 1 && first.chi2 > 100.0, "{first:?}");
    assert_eq!((second.outliers, second.hits.len()), (1, first.hits.len()));
}

fn a_hit_list_may_be_given_from_the_outside_in_even_for_a_looper(on: On) {
    // At 2 T these pions turn back between the radii 500 and 1,000 mm, and return towards the beam line.
    let gun = pions(60).pt(0.15..=0.3).eta(0.2..=0.5);
    let simulator = gun_in(&DETECTOR, gun).field(MagneticField::uniform(2.0)).max_turns(0.9);
    let truth = shoot(simulator);
    let radius = |&hit: &usize| {
        let index = DETECTOR.geometry().module_index(truth.measurements[hit].module).unwrap();
        DETECTOR.geometry().modules()[index as usize].transform().translation.perp()
    };
    let mut lists = truth.hit_lists();
    lists.retain(|list| (5..=24).contains(&list.len()));
    let is_looper = |list: &&Vec<usize>| {
        list.iter().any(|hit| radius(list.last().unwrap()) < 0.7 * radius(hit))
    };
    assert!(lists.iter().filter(is_looper).count() >= 10);
    let reversed = lists.iter().map(|list| list.iter().rev().copied().collect()).collect();
    let fit = builder(&DETECTOR, 2.0).input(Input::Measurements).given(Given::Tracks);
    let [outward, inward] = [lists, reversed].map(|lists| {
        let event = truth.measurement_event(&DETECTOR).unwrap().with_hit_lists(lists);
        Vec::from_iter(on.one(&fit, &event).tracks().map(|track| (track.status, track.qop)))
    });
    assert_eq!(outward, inward);
}

/// Returns the fits of ten pions within ±`phi` in azimuth, from their first `hits` true hits.
fn fits(on: On, detector: &Detector, phi: f64, hits: usize) -> Vec<Track> {
    let gun = pions(10).pt(2.0..=5.0).eta(0.3..=0.5).phi(-phi..=phi);
    let simulator = gun_in(detector, gun).field(MagneticField::uniform(2.0));
    let truth = shoot(simulator.smear([0.05, f64::INFINITY]));
    let lists = truth.hit_lists().into_iter().map(|list| list.into_iter().take(hits).collect());
    let event = truth.measurement_event(detector).unwrap().with_hit_lists(lists.collect());
    let result =
        on.one(&builder(detector, 2.0).input(Input::Measurements).given(Given::Tracks), &event);
    let unfitted = result.tracks().filter(|track| track.status != FitStatus::Fitted).count();
    assert_eq!(result.counts().failed_fits, unfitted);
    result.tracks().collect()
}

fn parallel_strips_do_not_determine_a_track(on: On) {
    for (stereo, status, parameters) in
        [(0.0, FitStatus::Undetermined, 3), (0.1, FitStatus::Fitted, 5)]
    {
        let mut planes = DetectorBuilder::new("planes");
        planes.modules((1..=8).map(|i| {
            let (sin, cos) = f64::sin_cos(if i % 2 == 0 { stereo } else { -stereo });
            let place = Transform3 {
                translation: Vector3::new(40.0 * i as f64, 0.0, 0.0),
                u: Vector3::new(0.0, cos, sin),
                v: Vector3::new(0.0, -sin, cos),
                w: Vector3::new(1.0, 0.0, 0.0),
            };
            Module::new(i, i, place, Mask::of::<Rectangle>(&[100.0, 200.0])).with_material(SILICON)
        }));
        let tracks = fits(on, &Detector::without_cells(planes.build().unwrap()), 0.1, 8);
        assert_eq!(tracks.len(), 10);
        for track in tracks {
            assert_eq!((track.status, track.ndf), (status, 8 - parameters));
        }
    }
}

fn too_few_wires_do_not_determine_a_track(on: On) {
    for hits in [3, 4] {
        for track in fits(on, &WIRES, 3.0, hits) {
            assert_eq!(track.status, FitStatus::Undetermined);
        }
    }
    assert!(fits(on, &WIRES, 3.0, 12).iter().all(|track| track.status == FitStatus::Fitted));
}

fn cylinders_that_measure_only_z_do_not_determine_a_track(on: On) {
    let detector = Detector::without_cells(crate::seam::cylinders());
    let simulator = gun_in(&detector, pions(30).pt(1.0..=10.0).eta(-0.5..=0.5));
    let truth = shoot(simulator.field(MagneticField::uniform(2.0)).smear([f64::INFINITY, 0.05]));
    let event = truth.measurement_event(&detector).unwrap().with_hit_lists(truth.hit_lists());
    let fit = builder(&detector, 2.0).input(Input::Measurements).given(Given::Tracks);
    let result = on.one(&fit, &event);
    assert_eq!(result.counts().failed_fits, 30);
}
