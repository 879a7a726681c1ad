//! Alignment, dead modules, Lorentz shifts and the beam spot.

use traccc_model::Conditions;
use traccc_sim::SimulatedEvent;

use crate::support::*;

/// Simulates one muon along z, through the centre of a 0.1 mm cell on each plane.
fn event(noise: f64, change: impl FnOnce(&mut Conditions)) -> SimulatedEvent {
    let mut conditions = Conditions::default();
    change(&mut conditions);
    let builder = ideal(&with_cells(grid([400, 400]))).conditions(conditions).noise(noise);
    let builder = builder.generator(beam(13, 1.0, 1)).vertex([0.05, 0.05, 0.0]);
    builder.build().unwrap().event(0).unwrap()
}

fn channels(event: &SimulatedEvent) -> Vec<[u32; 2]> {
    event.cells.iter().flatten().map(|cell| cell.channels).collect()
}

#[test]
fn a_module_is_hit_where_it_truly_is() {
    let event = event(0.0, |conditions| conditions.module_mut(1).shift = [1.0, 0.0, 2.0]);
    assert_eq!(channels(&event), [[190, 200], [200, 200]]);
    for (found, expected) in event.measurements[0].position.into_iter().zip([0.05, 0.05, 102.0]) {
        assert_near(found, expected, 1e-9);
    }
}

#[test]
fn a_dead_module_gives_no_hits_and_no_noise() {
    let event = event(20.0, |conditions| conditions.module_mut(1).is_dead = true);
    assert_eq!(Vec::from_iter(event.hits.iter().map(|hit| hit.module)), [2]);
    assert!(event.counts().noise > 5 && event.measurements.iter().all(|m| m.module == 2));
}

#[test]
fn charge_drifts_and_the_measurement_does_not() {
    let event = event(0.0, |conditions| conditions.module_mut(1).lorentz_shift = [0.3, -0.1]);
    assert_eq!(channels(&event), [[203, 199], [200, 200]]);
    event.measurements[0].local.into_iter().for_each(|local| assert_near(local, 0.05, 1e-9));
}

#[test]
fn the_beam_spot_moves_the_vertex() {
    let event = event(0.0, |conditions| conditions.beam_spot = [1.0, -2.0, 3.0]);
    assert_eq!(event.particles[0].vertex, [1.05, -1.95, 3.0]);
    assert_eq!(channels(&event), [[210, 180]; 2]);
}
