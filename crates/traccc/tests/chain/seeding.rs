//! Seeding on a tt̄ event in the TrackML pixel barrel, against exact helices through all triplets.
//!
//! The reference in this test uses none of the seeder's own tables. The unit tests in traccc-core's
//! `seeding` module compare whole seeds, with the default passes.

use std::collections::HashSet;

use detray::units::TESLA;
use traccc::config::Pass;
use traccc::{Config, Precision, Until};

use crate::support::*;

/// Returns pT (GeV, at 2 T), |d0| and |z0| of the helix through three points, and the middle point's
/// distance from it in z (all in mm).
fn helix([a, b, c]: [[f64; 3]; 3]) -> [f64; 4] {
    let square = |p: [f64; 3]| p[0] * p[0] + p[1] * p[1];
    let det = 2.0 * ((b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1]));
    let (u, v) = (square(b) - square(a), square(c) - square(a));
    let centre = [
        (u * (c[1] - a[1]) - v * (b[1] - a[1])) / det,
        (v * (b[0] - a[0]) - u * (c[0] - a[0])) / det,
    ];
    let radius = (a[0] - centre[0]).hypot(a[1] - centre[1]);
    let arc =
        |p: [f64; 3]| 2.0 * radius * ((p[0] - a[0]).hypot(p[1] - a[1]) / (2.0 * radius)).asin();
    let slope = (c[2] - a[2]) / arc(c);
    let d0 = (centre[0].hypot(centre[1]) - radius).abs();
    [
        2.0 * TESLA * radius,
        d0,
        (a[2] - slope * arc([0.0; 3])).abs(),
        (a[2] + slope * arc(b) - b[2]).abs(),
    ]
}

#[test]
fn every_middle_point_of_an_accepted_helix_in_the_pixel_barrel_has_a_seed() {
    let (mut config, mut pass) = (Config::default(), Pass::default());
    (pass.middle_layers, pass.needs_confirmation, pass.use_cluster_length) = ([2, 3], false, false);
    pass.max_shared_points = 3;
    config.passes = vec![pass];
    let until = |until| {
        on_cpu().config(config.clone()).precision(Precision::F64).until(until).build().unwrap()
    };
    let with_points = until(Until::Spacepoints).reconstruct(&SMALL[0]).unwrap();
    let points: Vec<_> = with_points.spacepoints().flatten().collect();
    let seeds: Vec<_> = until(Until::Seeds).reconstruct(&SMALL[0]).unwrap().seeds().collect();

    let radii: Vec<_> = points.iter().map(|p| p[0].hypot(p[1])).collect();

    // The four barrels of pixels are the even layers of volume 8.
    let modules: Vec<_> = with_points.measurements().map(|m| m.module).collect();
    let barrel = |layer: u64| -> Vec<_> {
        (0..points.len())
            .filter(|&i| modules[i] >> 56 == 8 && modules[i] >> 36 & 0xfff == layer)
            .collect()
    };
    let (barrels, mut wanted) = ([2, 4, 6, 8].map(barrel), HashSet::new());
    for layers in barrels.windows(3) {
        for &middle in &layers[1] {
            let same_side = |&&i: &&usize| {
                points[i][0] * points[middle][0] + points[i][1] * points[middle][1] > 0.0
            };
            let tops: Vec<_> = layers[2].iter().filter(same_side).collect();
            for &bottom in layers[0].iter().filter(same_side) {
                for &&top in &tops {
                    // This cut only saves time: bending cannot explain a miss of 5 mm.
                    let [(r0, z0), (r1, z1), (r2, z2)] =
                        [bottom, middle, top].map(|i| (radii[i], points[i][2]));
                    if (z1 - z0 - (z2 - z0) * (r1 - r0) / (r2 - r0)).abs() > 5.0 {
                        continue;
                    }

                    let [pt, d0, z0, miss] = helix([bottom, middle, top].map(|i| points[i]));
                    if pt > 0.51 && d0 < 1.95 && z0 < 195.0 && miss < 0.03 {
                        wanted.insert(middle);
                    }
                }
            }
        }
    }
    let seeded: HashSet<_> = seeds.iter().map(|hits| hits[1].measurement).collect();
    assert!(wanted.len() > 300, "{}", wanted.len());
    assert_eq!(wanted.difference(&seeded).count(), 0);

    // The points' errors widen the cuts, but not as far as these bounds.
    for hits in seeds.iter().filter(|hits| hits.iter().all(|hit| hit.module >> 56 == 8)) {
        let found @ [pt, d0, z0, _] = helix([0, 1, 2].map(|i| points[hits[i].measurement]));
        assert!(pt > 0.35 && d0 < 6.0 && z0 < 230.0, "{found:?}");
    }
}
