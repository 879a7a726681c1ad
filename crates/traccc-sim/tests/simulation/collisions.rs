//! The gun, and pile-up.

use std::collections::BTreeSet;

use traccc_sim::{Gun, Particle, SimulatorBuilder};

use crate::support::*;

fn builder() -> SimulatorBuilder {
    ideal(&with_cells(grid([10, 10])))
}

fn pt(particle: &Particle) -> f64 {
    particle.momentum[0].hypot(particle.momentum[1])
}

#[test]
fn the_gun_fills_its_ranges_evenly() {
    let gun = Gun::default().particles(10_000).pt(2.0..=4.0).eta(-1.0..=2.0).phi(0.5..=1.5);
    let gun = gun.species([211, 211, 211, -211].map(species));
    let particles = builder().generator(gun).build().unwrap().event(0).unwrap().particles;
    let check = |value: fn(&Particle) -> f64, [low, high]: [f64; 2]| {
        assert!(particles.iter().all(|particle| (low..=high).contains(&value(particle))));
        let (mean, width) = moments(particles.iter().map(|p| (value(p) - low) / (high - low)));
        assert_near(mean, 0.5, 0.01);
        assert_near(width, 12f64.sqrt().recip(), 0.005);
    };
    check(pt, [2.0, 4.0]);
    check(|particle| (particle.momentum[2] / pt(particle)).asinh(), [-1.0, 2.0]);
    check(|particle| particle.momentum[1].atan2(particle.momentum[0]), [0.5, 1.5]);
    assert_near(moments(particles.iter().map(|particle| particle.species.charge)).0, 0.5, 0.03);
}

#[test]
fn pile_up_is_poisson_and_spread_over_the_beam_spot() {
    let builder = builder().generator(beam(13, 1.0, 1).vertices(2)).pile_up(9.0, beam(211, 1.0, 2));
    let builder = builder.vertex([1.0, 0.0, 0.0]).vertex_spread([0.01, 0.02, 50.0]);
    let simulator = builder.time_spread(30.0).build().unwrap();
    let events = Vec::from_iter((0..2000).map(|number| simulator.event(number).unwrap()));
    let (mean, width) = moments(events.iter().map(|event| event.counts().collisions as f64 - 2.0));
    assert_near(mean, 9.0, 0.25);
    assert_near(width, 3.0, 0.15);

    for particles in events.iter().map(|event| &event.particles) {
        assert_eq!(BTreeSet::from_iter(particles.iter().map(|p| p.barcode)).len(), particles.len());
        for (number, pair) in (3..).zip(particles[2..].chunks(2)) {
            assert_eq!((pair[0].vertex, pair[0].barcode.primary_vertex), (pair[1].vertex, number));
        }
    }
    let particles = || events.iter().flat_map(|event| &event.particles);
    for (axis, (centre, sigma)) in [(1.0, 0.01), (0.0, 0.02), (0.0, 50.0)].into_iter().enumerate() {
        let (mean, width) = moments(particles().map(|p| (p.vertex[axis] - centre) / sigma));
        assert_near(mean, 0.0, 0.03);
        assert_near(width, 1.0, 0.02);
    }
    assert_near(moments(particles().map(|particle| particle.time)).1, 30.0, 0.6);
}

#[test]
fn recorded_pile_up_is_moved_to_new_vertices() {
    let text = "particle_id_pv,particle_id_sv,particle_id_part,particle_id_gen,particle_id_subpart,\
                particle_type,vx,vy,vz,px,py,pz\n\
                4,1,2,0,0,211,0,0,75,1,0,0\n4,0,1,0,0,13,0,0,70,1,0,0\n7,0,1,0,0,11,0,0,-30,1,0,0\n";
    let recording = read("particles.csv", text).unwrap();
    let builder = builder().generator(recording.clone()).pile_up(40.0, recording.clone());
    let particles = builder.vertex([0.0, 0.0, 1.0]).build().unwrap().event(0).unwrap().particles;
    assert_eq!(particles[..3], *recording.event(0).unwrap());
    assert_eq!(particles[3].barcode.primary_vertex, 8);
    let kinds = particles[3..].iter().map(|p| (p.species.pdg, p.vertex[2] as i32));
    assert_eq!(BTreeSet::from_iter(kinds), [(11, 1), (13, 1), (211, 6)].into());
}

#[test]
fn minimum_bias_is_soft() {
    let gun = Gun::minimum_bias().vertices(200);
    let particles = builder().generator(gun).build().unwrap().event(0).unwrap().particles;
    assert_near(moments(particles.iter().map(pt)).0, 0.55, 0.015);
}
