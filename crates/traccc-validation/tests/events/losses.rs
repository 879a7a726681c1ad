//! The stage that lost each particle.

use std::fs;

use crate::support::*;

const FIT_HEADER: &str =
    "track_id,d0,z0,phi,theta,qop,var_d0,var_z0,var_phi,var_theta,var_qop,outliers\n";

/// Returns the first `count` measurements of a particle.
fn first(count: usize, particle: usize) -> Vec<usize> {
    true_track(particle)[..count].to_vec()
}

/// Returns nine particles. The first is found, and each other is lost in a way of its own:
///
/// 1. has three clusters that also hold the charge of particle 0;
/// 2. has only a seed with a wrong hit;
/// 3. has two seeds, and no candidate;
/// 4. has a candidate of four hits, and no track;
/// 5. has a whole candidate, and no track;
/// 6. has a whole track, whose fit has failed;
/// 7. has a candidate of five hits, of which the fit has dropped one;
/// 8. has a candidate and a track of four hits.
fn nine_fates() -> Fixture {
    let fixture = Fixture::new(&[PION; 9]);
    // The hits of a particle are listed from the outside in.
    fixture.edit(LINKS, |links| links + "9,8\n10,7\n11,6\n");
    let mut seeds = Vec::from([0, 3, 3, 4, 5, 6, 7, 8].map(|particle| first(3, particle)));
    seeds.push(vec![18, 19, 2]);
    let candidates = [(9, 0), (4, 4), (9, 5), (9, 6), (5, 7), (4, 8)].map(|(n, p)| first(n, p));
    let tracks = [(9, 0), (9, 6), (4, 7), (4, 8)].map(|(n, p)| first(n, p));
    let fit =
        |track, variance, outliers| format!("{track},0,0,0,1,1,{variance},1,1,1,1,{outliers}\n");
    let fits = [fit(0, 1, 0), fit(1, 0, 0), fit(2, 1, 1), fit(3, 1, 0)].concat();
    fixture.lists("results", "seeds", &seeds).lists("results", "ckf", &candidates).tracks(&tracks);
    fixture.write("results", "track_params", &format!("{FIT_HEADER}{fits}"));
    fixture
}

#[test]
fn each_lost_particle_is_counted_in_one_stage() {
    let report = nine_fates().report();
    let counts = [
        ("targets", 9.0),
        ("lost", 8.0),
        ("clustering", 1.0),
        ("seeding", 1.0),
        ("finding", 2.0),
        ("ambiguity", 1.0),
        ("fit", 2.0),
        ("short_track", 1.0),
    ];
    assert_figures(&report, "losses", &counts);
    assert_eq!(report.results.figure("losses/unknown"), None);
    assert!([report.to_string(), report.html()].iter().all(|text| text.contains("in seeding")));
}

#[test]
fn the_table_has_a_row_for_each_lost_particle() {
    let table = nine_fates().report().lost_particles().unwrap();
    let mut lines = table.lines();
    let columns = "jet_dr,stage,measurements,merged,missing,seeds,on_candidate,on_track";
    assert!(lines.next().unwrap().ends_with(columns));
    let ends = [
        "clustering,9,3,0,0,0,0",
        "seeding,9,0,0,0,0,0",
        "finding,9,0,0,2,0,0",
        "finding,9,0,0,1,4,0",
        "ambiguity,9,0,0,1,9,0",
        "fit,9,0,0,1,9,9",
        "fit,9,0,0,1,5,4",
        "short_track,9,0,0,1,4,4",
    ];
    let rows =
        (1..).zip(ends).map(|(p, end)| format!("0,1,0,{p},0,0,0,2.0000,0.0000,0.0000,,{end}"));
    assert_eq!(Vec::from_iter(lines), Vec::from_iter(rows));
}

#[test]
fn without_seeds_and_candidates_no_stage_is_guessed() {
    let fixture = nine_fates();
    fs::remove_file(fixture.file("results", "ckf")).unwrap();
    assert_figures(&fixture.report(), "losses", &[("seeding", 1.0), ("unknown", 3.0)]);
    fs::remove_file(fixture.file("results", "seeds")).unwrap();
    let report = fixture.report();
    let counts =
        [("lost", 8.0), ("clustering", 1.0), ("fit", 1.0), ("short_track", 2.0), ("unknown", 4.0)];
    assert_figures(&report, "losses", &counts);
    assert_eq!(report.results.figure("losses/seeding"), None);
}

#[test]
fn three_hits_without_a_cluster_are_a_loss_in_clustering() {
    for (unseen, clustering) in [(2, 0.0), (3, 1.0)] {
        let fixture = Fixture::new(&[PION; 2]);
        fixture.edit("hits", |hits| {
            let last = hits.lines().last().unwrap();
            hits.clone() + &format!("{last}\n").repeat(unseen)
        });
        let report = fixture.tracks(&[true_track(0)]).report();
        assert_figures(&report, "losses", &[("lost", 1.0), ("clustering", clustering)]);
    }
}

#[test]
fn seeds_alone_have_no_losses() {
    let fixture = Fixture::new(&[PION]);
    assert_eq!(fixture.lists("results", "seeds", &[first(3, 0)]).report().lost_particles(), None);
}
