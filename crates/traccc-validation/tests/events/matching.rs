//! How far a hit may be from the measurement that it is taken for.

use crate::support::*;

/// A track with a hit at each of these positions, from the inside out.
fn with_track<'a>(study: &'a Study, positions: [&str; 9]) -> &'a Study {
    let rows = positions.iter().enumerate().map(|(hit, own)| format!("0,{},{own}\n", module(hit)));
    let header = "track_id,geometry_id,local0,local1";
    study.write("results", "tracks", &format!("{header}\n{}", String::from_iter(rows)))
}

#[test]
fn a_far_hit_belongs_to_no_particle_and_many_are_an_error() {
    let (study, [near, far]) = (Study::new(&[PION]), ["0,0", "0,30"]);
    with_track(&study, [far, far, far, near, near, near, near, near, near]);
    assert_figures(&study.report(), "tracks", &[("purity", 6.0 / 9.0), ("distance", 0.0)]);
    with_track(&study, [far, far, far, far, far, near, near, near, near]);
    let error = study.run(|validation| validation).unwrap_err();
    assert!(error.cause.contains("other events: 5 of these 9 hits"), "{error}");
}

#[test]
fn the_coordinate_along_a_strip_does_not_count() {
    let study = Study::new(&[PION; 2]);
    study.edit("measurements", |text| {
        let ending = |row| if row == 0 { "var_local0,var_local1" } else { "0.0004,0" };
        text.lines().enumerate().map(|(row, line)| format!("{line},{}\n", ending(row))).collect()
    });
    with_track(&study, ["0.875,500"; 9]);
    assert_figures(&study.report(), "tracks", &[("purity", 1.0), ("distance", 0.125)]);
}
