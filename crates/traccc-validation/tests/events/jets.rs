//! The efficiency against the distance to a jet's axis.

use serde_json::{Value, json};

use crate::support::*;

/// Returns four pions at φ = 0 whose summed momentum points to η = 0, and one outside their cone.
/// The first and the third are found.
fn jet() -> Fixture {
    let at = |pt, eta| Particle { pt, eta, ..PION };
    let fixture = Fixture::new(&[
        at(50.0, 0.015),
        at(50.0, -0.015),
        at(5.0, 0.25),
        at(5.0, -0.25),
        at(5.0, 1.0),
    ]);
    fixture.tracks(&[true_track(0), true_track(2)]);
    fixture
}

/// Returns the lower edge, the targets and the efficiency of each bin of ΔR.
fn bins(fixture: &Fixture) -> Value {
    let report: Value = fixture.report().json().parse().unwrap();
    let bins = report["jets"]["by_dr"].as_array().unwrap().iter();
    bins.map(|bin| json!([bin["low"], bin["targets"], bin["double"]])).collect()
}

/// Adds `rows` of particles that leave no hit, with a first column `particle_type`.
fn add_particles(fixture: &Fixture, rows: &str) {
    fixture.edit("particles_initial", |text| {
        let typed = text
            .lines()
            .enumerate()
            .map(|(i, line)| format!("{},{line}\n", if i == 0 { "particle_type" } else { "211" }));
        String::from_iter(typed) + rows
    });
}

#[test]
fn targets_are_binned_by_their_distance_to_the_summed_momentum() {
    let fixture = jet();
    assert_eq!(bins(&fixture), json!([[0.01, 2, 0.5], [0.2, 2, 0.5]]));
    let expected =
        [("count", 1.0), ("targets_dr0.02", 2.0), ("double_dr0.02", 0.5), ("targets_dr0.4", 4.0)];
    assert_figures(&fixture.report(), "jets", &expected);
    let table = fixture.report().lost_particles().unwrap();
    let distances = table.lines().skip(1).map(|row| row.split(',').nth(10).unwrap());
    assert_eq!(Vec::from_iter(distances), ["0.01500", "0.25000", "1.00000"]);
}

#[test]
fn a_jet_needs_the_least_pt() {
    let count = |pt| jet().with_cuts(|cuts| cuts.jet_pt = pt).results.figure("jets/count");
    assert_eq!([1.0, 109.0, 111.0].map(|pt| Some(count(pt)?.value)), [Some(2.0), Some(1.0), None]);
}

#[test]
fn a_neutral_particle_moves_the_axis() {
    // The photon moves the axis to φ = atan(11/220) = 0.05.
    let fixture = jet();
    add_particles(&fixture, "22,1,0,9,0,0,0,0,0,110,11,0,0\n");
    assert_eq!(bins(&fixture), json!([[0.04, 2, 0.5], [0.2, 2, 0.5]]));
}

#[test]
fn neutrinos_pile_up_and_particles_from_the_material_do_not() {
    let fixture = jet();
    let others = ["14,1,0,9,0,0", "22,2,0,9,0,0", "22,1,0,9,1,0"];
    add_particles(&fixture, &others.map(|other| format!("{other},0,0,0,90,9,0,0\n")).concat());
    assert_eq!(bins(&fixture), json!([[0.01, 2, 0.5], [0.2, 2, 0.5]]));
}

#[test]
fn a_cone_reaches_across_phi_of_pi() {
    let fixture = jet();
    add_particles(&fixture, "22,1,0,8,0,0,0,0,0,-60,1,0,0\n22,1,0,9,0,0,0,0,0,-60,-1,0,0\n");
    assert_figures(&fixture.report(), "jets", &[("count", 2.0)]);
}
