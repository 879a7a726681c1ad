//! Tests of the HepMC3 reader.

use traccc_sim::{Barcode, Gun};

use crate::support::*;

/// Two events. In the first, a K⁰_S decays 3 cm from the collision, to a pion and a resonance that
/// has no vertex of its own. In the second, the `E` line gives the position of the whole event.
const EVENTS: &str = "HepMC::Version 3.02.06
HepMC::Asciiv3-START_EVENT_LISTING
W nominal
E 17 3 7
U MEV CM
W 1.0
A 0 mpi 3
P 1 0 2212 0 0 7e6 7e6 938.3 4
P 2 0 2212 0 0 -7e6 7e6 938.3 4
V -1 0 [1,2] @ 0 0 1 0
P 3 -1 -13 1000 2000 3000 3743 105.7 1
P 4 -1 310 2000 0 0 2061 497.6 2
V -2 0 [4] @ 3 0 1 3.1
P 5 -2 211 1000 200 0 1029 139.6 1
P 6 -2 -213 1000 -200 0 1029 775 2
P 7 6 -211 1000 -200 0 1029 139.6 1
E 17 1 3 @ 0.5 0 -4 2
U GEV MM
P 1 0 11 0 0 45 45 0 4
P 2 0 -11 0 0 -45 45 0 4
V -1 0 [1,2]
P 3 -1 22 1 0 0 1 -1e-9 1
HepMC::Asciiv3-END_EVENT_LISTING
";

#[test]
fn final_states_with_their_units_and_vertices() {
    let recording = read("events.txt", EVENTS).unwrap();
    assert_eq!(Vec::from_iter(recording.numbers()), [0, 1]);
    let &[muon, plus, minus] = recording.event(0).unwrap() else { panic!() };
    assert_eq!((muon.barcode, muon.vertex), (Barcode::primary(1, 1), [0.0, 0.0, 10.0]));
    assert_eq!((muon.momentum, muon.species.charge), ([1.0, 2.0, 3.0], 1.0));
    assert_near(muon.species.mass, 0.1057, 1e-12);
    for (pion, charge) in [(plus, 1.0), (minus, -1.0)] {
        assert_eq!((pion.vertex, pion.time), ([30.0, 0.0, 10.0], 31.0));
        assert_eq!((pion.barcode.secondary_vertex, pion.species.charge), (1, charge));
    }
    let &[photon] = recording.event(1).unwrap() else { panic!() };
    assert_eq!((photon.vertex, photon.species), ([0.5, 0.0, -4.0], species(22)));

    let builder = ideal(&with_cells(grid([10, 10]))).vertex([0.0, 1.0, 0.0]);
    let builder = builder.generator(recording.shifted());
    let simulator = builder.build().unwrap();
    assert_eq!(simulator.event(0).unwrap().particles[1].vertex, [30.0, 1.0, 10.0]);
    assert_eq!(simulator.event(2).unwrap_err().to_string(), "the input has no event 2");
}

#[test]
fn charges_follow_from_the_codes() {
    let charges = [
        (321, 1.0),
        (130, 0.0),
        (411, 1.0),
        (-431, -1.0),
        (521, 1.0),
        (531, 0.0),
        (2224, 2.0),
        (-3334, 1.0),
        (3122, 0.0),
        (2, 2.0 / 3.0),
        (1_000_015, -1.0),
        (1_000_022, 0.0),
        (1_009_213, 1.0),
        (1_000_822_080, 82.0),
        // The rest are as in the particle table of Pythia 8.317.
        (42, -1.0 / 3.0),
        (52, 0.0),
        (56, 1.0),
        (-57, -1.0),
        (59, 2.0),
        (2203, 4.0 / 3.0),
        (1_000_512, 0.0),
        (1_000_522, -1.0),
        (-1_000_542, 1.0),
        (1_000_612, 1.0),
        (1_000_993, 0.0),
        (1_005_113, -1.0),
        (1_006_223, 2.0),
        (1_009_323, 1.0),
        (1_093_334, -1.0),
        (3_000_211, 1.0),
        (4_900_011, -1.0),
        (4_900_101, 0.0),
        (4_900_211, 0.0),
        (4_901_114, 0.0),
        (9_000_211, 1.0),
        (9_900_012, 0.0),
        (9_900_041, 2.0),
    ];
    for (pdg, charge) in charges {
        let recording = read("a.hepmc", &EVENTS.replace(" -13 ", &format!(" {pdg} "))).unwrap();
        assert_eq!(recording.event(0).unwrap()[0].species.charge, charge, "{pdg}");
    }
}

#[test]
fn a_code_that_a_model_has_made_up_is_refused() {
    // Among them are a monopole, a Q-ball, and numbers that FeynRules hands out.
    for pdg in [9, 19, 77, 100, 212, 4_110_000, 5_000_521, 6_000_113, 9_000_005, 10_000_200] {
        let error = read("a.hepmc", &EVENTS.replace(" -13 ", &format!(" {pdg} "))).unwrap_err();
        assert!(
            error.starts_with(&format!("11: the PDG code {pdg} has no known charge")),
            "{error}"
        );
    }
}

#[test]
fn a_collision_that_the_file_has_placed_stays_there() {
    let muon_vertex = |text: &str| {
        let builder = ideal(&with_cells(grid([10, 10]))).generator(read("a.hepmc", text).unwrap());
        let builder = builder.vertex_spread([0.0, 0.0, 50.0]).pile_up(9.0, Gun::minimum_bias());
        let particles = builder.build().unwrap().event(0).unwrap().particles;
        assert!(particles.last().unwrap().vertex[2].abs() > 1e-3, "pile-up is spread");
        particles[0].vertex
    };
    assert_eq!(muon_vertex(EVENTS), [0.0, 0.0, 10.0]);
    // Only a decay has a position now.
    let at_origin = EVENTS.replace(" @ 0 0 1 0", "").replace(" @ 0.5 0 -4 2", "");
    assert!(muon_vertex(&at_origin)[2].abs() > 1e-3);
}

#[test]
fn errors_name_their_lines() {
    let faults = [
        ("Asciiv3-START", "IO_GenEvent-START", "2: this is the format of HepMC2"),
        ("HepMC::Asciiv3-START_EVENT_LISTING\n", "", "2: expected HepMC::Asciiv3-START"),
        ("MEV CM", "TEV CM", "5: the unit is `TEV`, not GEV or MEV"),
        ("E 17 3 7", "E 17 3 8", "4: the event declares 8 particles, and has 7"),
        ("E 17 3 7\n", "", "4: `U` comes before its event's `E` line"),
        ("A 0 mpi", "X 0 mpi", "7: no line of HepMC3 starts with `X`"),
        ("2000 3000", "2000 3,0", "11: pz is `3,0`, not a number"),
        ("2000 3000", "2000 nan", "11: pz is NaN, not a finite number"),
        ("2000 3000", "2000 1e99", "11: the momentum must be below"),
        ("105.7 1", "105.7", "11: the line ends before the status"),
        ("105.7 1", "105.7 1 0", "11: `0` is one field too many"),
        (" -13 ", " 0 ", "11: the PDG code 0 has no known charge"),
        ("P 5 -2", "P 5 -9", "14: the event has no vertex -9"),
        ("P 7 6", "P 7 60", "16: the event has no particle 60"),
        ("P 7 6", "P 9 6", "16: particle 9 comes where 7 should"),
        ("V -2 0 [4]", "V -1 0 [4]", "13: vertex -1 is given twice"),
        ("[4]", "4", "13: the vertex has no list"),
    ];
    for (old, new, expected) in faults {
        let error = read("a.hepmc", &EVENTS.replace(old, new)).unwrap_err();
        assert!(error.starts_with(expected), "{error}");
    }
    assert_eq!(read("a.hepmc3", "").unwrap_err(), "0: the file has no event");
}

#[test]
fn a_file_that_is_cut_within_an_event_is_refused() {
    let (start, end) = (EVENTS.find("E 17").unwrap(), EVENTS.find("\nE 17 1").unwrap());
    assert!((start..end).all(|length| read("a.hepmc", &EVENTS[..length]).is_err()));
}

#[test]
fn a_loop_of_parents_ends() {
    let recording = read("a.hepmc", &EVENTS.replace("P 6 -2", "P 6 7")).unwrap();
    assert_eq!(recording.event(0).unwrap()[2].vertex, [0.0; 3]);
}
