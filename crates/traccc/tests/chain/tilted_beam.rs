//! Vertices and trigger decisions when the beam line is tilted against the z axis.

use traccc::{Conditions, Config, Until};

use crate::back_ends::{On, on_all_back_ends};
use crate::simulated::{gun_in, pions, shoot};
use crate::support::{DETECTOR, on_cpu};

on_all_back_ends!(a_tilted_beam_has_its_vertices_whether_declared_or_measured,);

fn a_tilted_beam_has_its_vertices_whether_declared_or_measured(on: On) {
    for slope in [[0.0015, 0.0], [0.02, -0.015]] {
        let mut conditions = Conditions::default();
        (conditions.beam_spot, conditions.beam_slope) = ([0.1, 0.0, 5.0], slope);
        let gun = pions(20).vertices(5).pt(0.6..=8.0).eta(-2.0..=2.0);
        let simulator = gun_in(&DETECTOR, gun).conditions(conditions.clone());
        let truth = shoot(simulator.vertex_spread([0.0125, 0.0125, 40.0]).seed(3));
        let event = truth.cell_event(&DETECTOR).unwrap();

        let mut no_search = Config::default();
        no_search.primary_vertices.max_beam_offset = 0.0;
        for builder in [on_cpu().conditions(conditions).config(no_search), on_cpu()] {
            let result = on.one(&builder.until(Until::Selections), &event);
            assert_eq!(result.primary_vertices().len(), 5, "{slope:?}");
            for vertex in result.primary_vertices() {
                let [x, y, z] = vertex.position;
                let off_line = (x - 0.1 - slope[0] * (z - 5.0)).hypot(y - slope[1] * (z - 5.0));
                let is_true = truth.particles.iter().any(|p| (p.vertex[2] - z).abs() < 0.06);
                assert!(off_line < 0.05 && is_true && vertex.tracks > 10, "{vertex:?}");
            }
            // Only the default menu's first line is for prompt tracks.
            assert!(result.decision().unwrap().fired().all(|line| line == 0), "{slope:?}");
        }
    }
}
