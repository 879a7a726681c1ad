//! Cells of unequal width, and strips that fan out on a trapezoid.

use algebra::{Transform3, Vector3};
use detray::builder::{Barrel, DetectorBuilder, Endcap, Mask, Module};
use detray::geometry::Rectangle;
use traccc::{CellEdges, Detector, Event, Given, MagneticField, Segmentation, Until};

use crate::back_ends::{On, on_all_back_ends};
use crate::simulated::{
    SILICON, assert_unit, at_2_tesla, efficiency_and_fakes, gun_in, pions, pulls, shoot,
};

on_all_back_ends!(
    a_cluster_is_at_the_mean_of_its_cells_centres,
    tracks_through_unequal_pixels_are_found_and_have_right_errors,
    tracks_through_fans_are_found_and_have_right_errors,
);

fn a_cluster_is_at_the_mean_of_its_cells_centres(on: On) {
    let module = |id| {
        let place = Transform3::translation(Vector3::new(30.0, 0.0, 100.0 * id as f64));
        Module::new(id, id, place, Mask::of::<Rectangle>(&[10.0, 30.0]))
    };
    let geometry = DetectorBuilder::new("two").modules([1, 2].map(module)).build().unwrap();
    let equal = Detector::new(geometry, |_| {
        Some(Segmentation::new([4, 4], [-10.0, -30.0], [10.0, 30.0], 0.15))
    })
    .unwrap();
    let edges = CellEdges::from([-10.0, -2.0, 0.0, 2.0, 10.0]);
    assert!(equal.clone().with_cell_edges(|_| [None, Some(edges.clone())]).is_err());
    let detector = equal.with_cell_edges(|id| [(id == 1).then(|| edges.clone()), None]).unwrap();

    let mut event = Event::builder(&detector);
    for (module, channels, charge) in
        [(1, [1, 0], 1.0), (1, [2, 3], 3.0), (1, [3, 3], 1.0), (2, [1, 0], 1.0)]
    {
        event.cell(module, channels, charge).unwrap();
    }
    let result = on.one(&at_2_tesla(&detector).until(Until::Measurements), &event.build());
    let found = result.measurements().map(|own| (own.local, (12.0 * own.variance[0]).round()));
    assert_eq!(
        Vec::from_iter(found),
        [([-1.0, -22.5], 4.0), ([2.25, 22.5], 25.0), ([-2.5, -22.5], 25.0)]
    );
}

/// Checks that nearly all pions in this range of η are found, and returns the pulls of a fit of their true hits.
fn found_and_pulls(on: On, detector: &Detector, eta: [f64; 2]) -> [f64; 5] {
    let gun = pions(500).pt(2.0..=10.0).eta(eta[0]..=eta[1]);
    let truth = shoot(gun_in(detector, gun).field(MagneticField::uniform(2.0)));
    let event = truth.cell_event(detector).unwrap();
    let (efficiency, fakes) =
        efficiency_and_fakes(&truth, &on.one(&at_2_tesla(detector), &event), |_, hits| hits >= 7);
    assert!(efficiency > 0.95 && fakes < 0.01, "{efficiency} {fakes}");
    let fit = at_2_tesla(detector).given(Given::Tracks).states(true);
    pulls(&truth, &on.one(&fit, &event.with_hit_lists(truth.hit_lists())))
}

fn tracks_through_unequal_pixels_are_found_and_have_right_errors(on: On) {
    let mut builder = DetectorBuilder::new("unequal");
    for layer in 1..=7 {
        builder.modules(
            Barrel::new(40.0 * layer as f64, 15 * layer as u32, 11, [10.0, 30.0])
                .material(SILICON)
                .modules(1, layer),
        );
    }
    // The pitch is 50 µm on the first half of each axis, and 100 µm on the second.
    let edges = [10.0f64, 30.0].map(|half| {
        let (narrow, wide) = ((20.0 * half) as u32, (10.0 * half) as u32);
        let first = (0..narrow).map(|i| 0.05 * f64::from(i) - half);
        Some(CellEdges::from_iter(first.chain((0..=wide).map(|i| 0.1 * f64::from(i)))))
    });
    let cells = Segmentation::new([300, 900], [-10.0, -30.0], [10.0, 30.0], 0.3);
    let detector = Detector::new(builder.build().unwrap(), |_| Some(cells)).unwrap();
    let pulls =
        found_and_pulls(on, &detector.with_cell_edges(|_| edges.clone()).unwrap(), [-0.8, 0.8]);
    assert!(pulls.iter().all(|pull| (0.3..1.15).contains(pull)), "{pulls:?}");
}

fn tracks_through_fans_are_found_and_have_right_errors(on: On) {
    let mut builder = DetectorBuilder::new("fans");
    for layer in 1..=8 {
        let disc = Endcap::new(200.0 + 80.0 * layer as f64).ring(170.0, 24, [8.0, 42.0, 120.0]);
        builder.modules(disc.material(SILICON).modules(2, layer));
    }
    let geometry = builder.build().unwrap();
    // The first four discs have pixels, and the others have strips.
    let is_far = |id| {
        geometry.modules()[geometry.module_index(id).unwrap() as usize].transform().translation.z
            > 560.0
    };
    let detector = Detector::new(geometry.clone(), |id| {
        let mut cells = Segmentation::new(
            [400, if is_far(id) { 1 } else { 1200 }],
            [-25.0, -120.0],
            [25.0, 123.0],
            0.3,
        );
        cells.is_fan = true;
        Some(cells)
    });
    assert_unit(found_and_pulls(on, &detector.unwrap(), [1.9, 2.3]));
}
