//! The tails of the pulls.

use std::f64::consts::FRAC_PI_2;

use crate::support::*;

#[test]
fn pulls_beyond_3_and_5_sigma_are_counted_on_both_sides() {
    let (fixture, d0_pulls) = (Fixture::new(&[PION; 5]), [0.0, 2.9, -3.1, 4.9, -5.1]);
    let rows = d0_pulls.iter().enumerate().map(|(track, pull)| {
        let z0 = if track < 2 { 6.0 } else { 0.0 };
        format!("{track},{},{z0},0,{FRAC_PI_2},0.5,4,1,1,1,1\n", 2.0 * pull)
    });
    let header = "track_id,d0,z0,phi,theta,qop,var_d0,var_z0,var_phi,var_theta,var_qop\n";
    fixture.write("results", "track_params", &(header.to_owned() + &String::from_iter(rows)));
    let expected = [
        ("d0/pull_beyond_3", 0.6),
        ("d0/pull_beyond_5", 0.2),
        ("z0/pull_beyond_3", 0.4),
        ("z0/pull_beyond_5", 0.4),
        ("qop_relative/pull_beyond_3", 0.0),
    ];
    let report = fixture.tracks(&[0, 1, 2, 3, 4].map(true_track)).report();
    assert_figures(&report, "track_params", &expected);
}
