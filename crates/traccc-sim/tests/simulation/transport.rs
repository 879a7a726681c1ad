//! Paths through the detector, and what becomes of particles.

use traccc_model::MagneticField;
use traccc_sim::{Barcode, Fate, Gun, Particle, Simulator};

use crate::support::*;

fn particle(number: u32, pdg: i32, vertex: [f64; 3], momentum: [f64; 3]) -> Particle {
    Particle::new(Barcode::primary(1, number), species(pdg), vertex, momentum)
}

#[test]
fn hits_lie_on_the_helix_and_have_the_right_time() {
    let map = MagneticField::rz_map([0.0, -4e3], [2e3, 4e3], [2, 2], vec![[0.0, 2.0]; 4]).unwrap();
    for field in [MagneticField::uniform(2.0), map] {
        let simulator = ideal(&TRACKML).field(field).build().unwrap();
        for pdg in [13, -211, 1_000_020_040] {
            let shot = particle(1, pdg, [0.0; 3], [2.0, 0.0, 1.0]);
            let event = simulator.simulate(0, vec![shot]).unwrap();
            assert!(event.hits.len() >= 9);
            let radius = 2.0 / (shot.species.charge * 2.0 * 0.299_792_458e-3);
            for hit in &event.hits {
                let [x, y, z] = hit.position;
                assert_near(x.hypot(y + radius), radius.abs(), 1e-3);
                // z = p_z t/E, with p_z = 1 GeV. The navigator's path length is accurate to 1e-4.
                assert_near(hit.time, z * hit.momentum[3], 1e-4 * hit.time);
            }
            let radii = event.hit_lists()[0].clone().into_iter().map(|m| {
                let [x, y, _] = event.measurements[m].position;
                x.hypot(y)
            });
            assert!(radii.is_sorted());
        }
    }
}

#[test]
fn every_particle_is_accounted_for() {
    let particles = vec![
        particle(1, 13, [0.0; 3], [3.0, 1.0, 1.0]),
        particle(2, 2112, [0.0; 3], [3.0, 1.0, 1.0]),
        particle(3, 13, [0.0, 0.0, 1e5], [0.0, 0.0, -1.0]),
        particle(4, 13, [0.0; 3], [0.0; 3]),
        particle(5, 211, [0.0, 0.0, 5.0], [0.2, 0.0, 0.0]),
        particle(6, 211, [0.0; 3], [0.0, 0.0, 1.0]),
        // It circles within the beam pipe, and meets nothing.
        particle(7, 11, [0.0; 3], [0.002, 0.0, 0.0]),
    ];
    let event = Simulator::builder(&TRACKML).build().unwrap().simulate(0, particles).unwrap();
    use Fate::*;
    assert_eq!(event.fates, [Escaped, Neutral, Outside, Stopped, Looper, Escaped, Looper]);
    let has_hits = Vec::from_iter(event.hit_lists().iter().map(|list| !list.is_empty()));
    assert_eq!(has_hits, [true, false, false, false, true, false, false]);
    let counts = event.counts();
    assert_eq!([counts.escaped, counts.loopers, counts.stopped, counts.lost], [2, 2, 1, 0]);
}

#[test]
fn a_looper_curls_back_if_more_turns_are_allowed() {
    let hits = |turns| {
        let gun = Gun::default().vertices(300).particles(1).pt(0.2..=0.2).eta(0.0..=0.0);
        let builder = ideal(&TRACKML).field(MagneticField::uniform(2.0)).generator(gun);
        // Modules overlap at z = 0.
        let builder = builder.vertex_spread([0.0, 0.0, 60.0]);
        builder.max_turns(turns).build().unwrap().event(0).unwrap().hits.len() as f64
    };
    assert_near(hits(2.0) / hits(0.5), 4.0, 0.1);
}

#[test]
fn an_event_depends_on_the_seed_and_its_number_alone() {
    let builder = Simulator::builder(&TRACKML).pile_up(3.0, Gun::minimum_bias()).noise(0.05);
    let event = |threads, seed, number| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| builder.clone().seed(seed).build().unwrap().event(number).unwrap())
    };
    let first = event(1, 0, 1);
    assert!(first == event(5, 0, 1));
    for (seed, number) in [(1, 1), (0, 0), (1, 0)] {
        assert_ne!(first.particles[0].momentum, event(2, seed, number).particles[0].momentum);
    }
}

#[test]
fn invalid_settings_and_particles_are_refused() {
    let base = || ideal(&with_cells(grid([10, 10])));
    let refused = [
        (base().generator(Gun::default().theta(0.0..=1.0)), "given as p"),
        (base().generator(Gun::default().pt(0.0..=1.0)), "momentum"),
        (base().generator(Gun::default().eta(f64::NAN..=1.0)), "eta"),
        (base().generator(Gun::default().species([])), "species"),
        (base().pile_up(-1.0, Gun::default()), "pile-up"),
        (base().vertex_spread([0.0, -1.0, 0.0]), "spread"),
        (base().max_turns(f64::INFINITY), "turns"),
        (base().smear([0.0, 1.0]), "smearing"),
        (base().noise(1e9), "noise"),
        (base().field(MagneticField::uniform(f64::NAN)), "field"),
        (ideal(&traccc_model::Detector::without_cells(planes(1.0))), "digitization"),
    ];
    for (builder, word) in refused {
        let error = builder.build().unwrap_err().to_string();
        assert!(error.contains(word), "{error}");
    }
    let bad = particle(1, 13, [0.0; 3], [f64::NAN; 3]);
    let error = base().build().unwrap().simulate(0, vec![bad]).unwrap_err();
    assert!(error.to_string().starts_with("particle 0: the momentum"));
}
