//! Tests of how far a hit may be from the measurement that it is matched to.

use crate::support::*;

/// Writes one track with a hit at each of these local positions, from the inside out.
fn with_track<'a>(fixture: &'a Fixture, positions: [&str; 9]) -> &'a Fixture {
    let rows = positions.iter().enumerate().map(|(hit, own)| format!("0,{},{own}\n", module(hit)));
    let header = "track_id,geometry_id,local0,local1";
    fixture.write("results", "tracks", &format!("{header}\n{}", String::from_iter(rows)))
}

#[test]
fn a_far_hit_belongs_to_no_particle_and_many_are_an_error() {
    let (fixture, [near, far]) = (Fixture::new(&[PION]), ["0,0", "0,30"]);
    with_track(&fixture, [far, far, far, near, near, near, near, near, near]);
    assert_figures(&fixture.report(), "tracks", &[("purity", 6.0 / 9.0), ("distance", 0.0)]);
    with_track(&fixture, [far, far, far, far, far, near, near, near, near]);
    let error = fixture.run(|validation| validation).unwrap_err();
    assert!(error.cause.contains("other events: 5 of these 9 hits"), "{error}");
}

#[test]
fn the_coordinate_along_a_strip_does_not_count() {
    let fixture = Fixture::new(&[PION; 2]);
    fixture.edit("measurements", |text| {
        let ending = |row| if row == 0 { "var_local0,var_local1" } else { "0.0004,0" };
        text.lines().enumerate().map(|(row, line)| format!("{line},{}\n", ending(row))).collect()
    });
    with_track(&fixture, ["0.875,500"; 9]);
    assert_figures(&fixture.report(), "tracks", &[("purity", 1.0), ("distance", 0.125)]);
}
