//! Vertices and trigger decisions when the beam is not at its nominal position.

use traccc::{Config, Event, Reconstruction, ReconstructorBuilder, Until};
use traccc_sim::SimulatedEvent;

use crate::back_ends::{On, on_all_back_ends};
use crate::simulated::{gun_in, pions, shoot};
use crate::support::{DETECTOR, on_cpu};

on_all_back_ends!(
    a_displaced_beam_is_found_in_each_event,
    a_beam_at_its_nominal_position_changes_nothing,
    a_decay_with_many_tracks_is_not_taken_for_the_beam,
    a_jet_or_a_pair_shows_the_beam_unless_it_points_away_from_it,
);

/// Simulates `vertices` collisions of `particles` pions each, on a beam line at `[x, y]` in mm.
fn collisions(vertices: u32, particles: u32, [x, y]: [f64; 2], seed: u64) -> SimulatedEvent {
    let gun = pions(particles).vertices(vertices).pt(0.6..=8.0).eta(-2.0..=2.0);
    shoot(
        gun_in(&DETECTOR, gun).vertex([x, y, 0.0]).vertex_spread([0.0125, 0.0125, 50.0]).seed(seed),
    )
}

fn cells(truth: &SimulatedEvent) -> Event {
    truth.cell_event(&DETECTOR).unwrap()
}

/// Returns a builder that runs through the selections. `max_beam_offset` overrides the default distance, in
/// mm, up to which the beam is searched for; 0 turns the search off.
fn trigger(max_beam_offset: Option<f64>) -> ReconstructorBuilder {
    let mut config = Config::default();
    let own = &mut config.primary_vertices.max_beam_offset;
    *own = max_beam_offset.unwrap_or(*own);
    on_cpu().config(config).until(Until::Selections)
}

/// Returns whether a line for displaced tracks fires. Only the default menu's first line is for prompt
/// tracks.
fn fires_a_displaced_line(result: &Reconstruction) -> bool {
    result.decision().unwrap().fired().any(|line| line > 0)
}

fn a_displaced_beam_is_found_in_each_event(on: On) {
    let offsets = [[0.06, 0.0], [0.0, -0.2], [1.0, 0.0], [-1.0, 1.2]];
    for (vertices, particles) in [(5, 20), (1, 8)] {
        let truths = offsets.map(|offset| collisions(vertices, particles, offset, 3));
        let results = on.all(&trigger(None), &truths.each_ref().map(cells));
        for (offset, result) in offsets.iter().zip(&results) {
            assert_eq!(result.primary_vertices().len(), vertices as usize, "{offset:?}");
            for vertex in result.primary_vertices() {
                assert!(
                    (0..2).all(|i| (vertex.position[i] - offset[i]).abs() < 0.05),
                    "{vertex:?}"
                );
            }
            assert!(!fires_a_displaced_line(result), "{offset:?}");
        }
    }
    let far_off = cells(&collisions(5, 20, [1.0, 0.0], 3));
    assert!(fires_a_displaced_line(&on.one(&trigger(Some(0.0)), &far_off)));
}

fn a_beam_at_its_nominal_position_changes_nothing(on: On) {
    let events = [1, 2, 3].map(|seed| cells(&collisions(5, 20, [0.0; 2], seed)));
    let [looked_for, assumed] = [None, Some(0.0)].map(|range| on.all(&trigger(range), &events));
    assert!(looked_for == assumed);
}

fn a_decay_with_many_tracks_is_not_taken_for_the_beam(on: On) {
    let mut event = Event::builder(&DETECTOR);
    for truth in [collisions(1, 8, [0.0; 2], 1), collisions(1, 20, [1.2, 0.0], 2)] {
        for cell in truth.cells.iter().flatten() {
            event.cell(cell.module, cell.channels, cell.value).unwrap();
        }
    }
    let result = on.one(&trigger(None), &event.build());
    assert!(result.primary_vertices().all(|vertex| vertex.position[0].abs() < 0.1));
    assert!(result.primary_vertices().len() > 0 && fires_a_displaced_line(&result));
}

fn a_jet_or_a_pair_shows_the_beam_unless_it_points_away_from_it(on: On) {
    let jet = |tracks| pions(tracks).pt(5.0..=20.0).eta(0.0..=0.8).phi(-0.3..=0.3);
    for (gun, vertex, is_decay) in [
        (jet(5), [2.0, 0.0, 0.0], true),
        (jet(2), [2.0, 0.0, 0.0], true),
        (jet(20), [0.0, 0.2, 0.0], false),
        (jet(2), [0.0, 0.5, 0.0], false),
    ] {
        let truth = shoot(gun_in(&DETECTOR, gun).vertex(vertex));
        let result = on.one(&trigger(None), &cells(&truth));
        let are_prompt = result.track_weights().all(|track| track.ip_significance < 4.0);
        assert_eq!(are_prompt, !is_decay, "{vertex:?}");
        assert!(is_decay || result.primary_vertices().len() <= 1);
    }
}
