//! The seeds and candidates that come with tracks, and the stages of losses that `validate` tells from them.

use traccc::Until;

use crate::support::*;
use crate::validation::with_truth;

#[test]
fn candidates_come_with_unchanged_tracks_in_any_batch() {
    let with_candidates = on_cpu().candidates(true).batch(3).build().unwrap();
    let [plain, seeding] =
        [Until::Tracks, Until::Seeds].map(|until| on_cpu().until(until).build().unwrap());
    for (event, result) in SMALL.iter().zip(with_candidates.reconstruct_all(&SMALL).unwrap()) {
        let plain = plain.reconstruct(event).unwrap();
        assert!(result.tracks().eq(plain.tracks()));
        assert_eq!((plain.seeds().len(), plain.candidates().count()), (0, 0));
        assert!(result.seeds().eq(seeding.reconstruct(event).unwrap().seeds()));
        assert!(result == with_candidates.reconstruct(event).unwrap());

        let candidates = Vec::from_iter(result.candidates().map(|(_, hits)| hits));
        assert_eq!(candidates.len(), result.counts().candidates);
        for track in result.tracks() {
            let has_track = |hits: &Vec<_>| track.hits.iter().all(|hit| hits.contains(hit));
            assert!(candidates.iter().any(has_track), "track {}", track.id);
        }
    }
}

/// Reconstructs one event with `flags`, and returns the counts of lost particles with pT > 0.5 GeV.
fn losses(flags: &str) -> serde_json::Value {
    let shell = with_truth(0..=0);
    shell.run(&format!("reco in -o out {flags}"), 0);
    // The table may replace an earlier one.
    for _ in 0..2 {
        shell.run("validate in out --json report.json --lost lost.csv", 0);
    }
    let report = shell.json("report.json");
    let [targets, double] = ["targets_pt0.5", "double_pt0.5"].map(|key| &report["tracks"][key]);
    let missed = (targets.as_f64().unwrap() * (1.0 - double.as_f64().unwrap())).round() as usize;
    assert_eq!(report["losses"]["lost"], missed);
    assert_eq!(shell.read("lost.csv").lines().count(), 1 + missed);
    report["losses"].clone()
}

/// Asserts that over 100 particles are lost, and nine tenths of them in `stage`.
#[track_caller]
fn assert_mostly(losses: &serde_json::Value, stage: &str) {
    let [lost, in_stage] = ["lost", stage].map(|key| losses[key].as_u64().unwrap());
    assert!(lost > 100 && 10 * in_stage >= 9 * lost, "{losses}");
}

#[test]
fn a_stage_that_is_set_too_tight_gets_the_losses() {
    assert_mostly(&losses("--candidates --set acceptance.max_eta=0.5"), "seeding");
    assert_mostly(&losses("--candidates --set finding.max_chi2_per_ndf=0.1"), "finding");
    assert_mostly(&losses("--set clustering.min_charge=100"), "clustering");
    assert_mostly(&losses("--set acceptance.max_eta=0.5"), "unknown");
}

#[test]
fn flags_that_do_not_fit_are_refused() {
    let shell = with_truth(0..=0);
    shell.fails("reco in -o out --candidates --until seeds", "go on to tracks");
    shell.run("reco in -o out --candidates --tracks in", 2);
    shell.run("reco in -o out --until seeds", 0);
    shell.fails("validate in out --lost lost.csv", "--lost needs results with tracks");
    shell.fails("validate in out --lost a --json a", "--json and --lost name the same file");
}
