//! Efficiency, fakes and duplicates.

use crate::support::*;

#[test]
fn true_tracks_are_perfect() {
    let report =
        Fixture::new(&[PION; 3]).tracks(&[true_track(0), true_track(1), true_track(2)]).report();
    let ones = ["efficiency_pt1", "double_pt1", "complete_pt1", "purity", "trackml_score"];
    assert_figures(&report, "tracks", &ones.map(|key| (key, 1.0)));
    assert_figures(
        &report,
        "tracks",
        &[("fake_rate", 0.0), ("duplicate_rate", 0.0), ("per_event", 3.0)],
    );
}

#[test]
fn shuffled_hits_are_fakes() {
    let tracks = [0, 1, 2].map(|t| (0..9).map(|h| 9 * ((t + h) % 3) + h).collect());
    let report = Fixture::new(&[PION; 3]).tracks(&tracks).report();
    assert_figures(
        &report,
        "tracks",
        &[("fake_rate", 1.0), ("efficiency_pt1", 0.0), ("trackml_score", 0.0)],
    );
}

#[test]
fn doubled_tracks_are_duplicates_and_score_once() {
    let report = Fixture::new(&[PION; 2]).tracks(&[0, 1, 0, 1].map(true_track)).report();
    assert_figures(
        &report,
        "tracks",
        &[("duplicate_rate", 0.5), ("double_pt1", 1.0), ("trackml_score", 1.0)],
    );
}

#[test]
fn a_stub_is_found_but_has_no_double_majority() {
    let report = Fixture::new(&[PION; 2]).tracks(&[(0..4).collect(), (9..14).collect()]).report();
    let score = (10.0 + 8.0 + 6.0 + 5.0 + 3.0) / 49.0 / 2.0;
    let expected = [
        ("efficiency_pt1", 1.0),
        ("double_pt1", 0.5),
        ("complete_pt1", 0.5),
        ("trackml_score", score),
    ];
    assert_figures(&report, "tracks", &expected);
}

#[test]
fn half_is_no_majority_and_a_repeated_hit_counts_once() {
    let report =
        Fixture::new(&[PION; 2]).tracks(&[vec![0, 1, 1, 11, 12], vec![0, 1, 2, 12]]).report();
    assert_figures(&report, "tracks", &[("fake_rate", 0.5), ("purity", 0.75)]);
}

#[test]
fn a_seed_must_be_pure() {
    let report = Fixture::new(&[PION; 2])
        .lists("results", "seeds", &[vec![0, 2, 3], vec![9, 11, 3]])
        .report();
    assert_figures(&report, "seeds", &[("fake_rate", 0.5), ("efficiency_pt1", 0.5)]);
}

#[test]
fn a_merged_cluster_counts_for_both_particles() {
    let fixture = Fixture::new(&[PION; 2]);
    fixture.edit(LINKS, |text| text.replace("\n9,17\n", "\n0,17\n"));
    fixture.tracks(&[true_track(0), (10..18).chain([0]).collect()]);
    assert_figures(&fixture.report(), "tracks", &[("purity", 1.0), ("complete_pt1", 1.0)]);
    // Measurement 0 has two hits now, and 9 has none.
    assert_eq!(fixture.events().true_measurements(0).unwrap().len(), 16);
}

#[test]
fn the_cuts_choose_the_targets() {
    let fixture = Fixture::new(&[
        PION,
        Particle { pt: 1.0, ..PION },
        Particle { eta: -2.6, ..PION },
        Particle { charge: 0, ..PION },
        Particle { charge: 0, generation: 1, ..PION },
        Particle { generation: 1, y: 1.0, ..PION },
        Particle { generation: 1, y: 5.0, ..PION },
    ]);
    // A track of a particle that is no target is no fake.
    let report = fixture.tracks(&[true_track(3)]).report();
    assert_figures(
        &report,
        "tracks",
        &[("targets_pt0.5", 2.0), ("targets_pt1", 1.0), ("fake_rate", 0.0)],
    );
    let expect = |count, report| assert_figures(&report, "tracks", &[("targets_pt1", count)]);
    expect(2.0, fixture.with_cuts(|cuts| cuts.eta = 3.0));
    expect(1.0, fixture.with_cuts(|cuts| cuts.min_measurements = 9));
    expect(0.0, fixture.with_cuts(|cuts| cuts.min_measurements = 10));
    expect(2.0, fixture.with_cuts(|cuts| cuts.secondaries = Some(6.0)));
    expect(1.0, fixture.with_cuts(|cuts| cuts.secondaries = Some(4.0)));
    expect(1.0, fixture.with_cuts(|cuts| (cuts.secondaries, cuts.max_d0) = (Some(6.0), Some(2.0))));
}
