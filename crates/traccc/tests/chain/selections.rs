//! Trigger lines, prescales, the global event cut, and keeping only some events.

use traccc::config::{Line, LineKind};
use traccc::{Config, Event, FitStatus, Keep, Reconstruction, ReconstructorBuilder, Until};

use crate::cli::Shell;
use crate::invariance::mixed_events;
use crate::support::*;

/// Returns a trigger line with the default cuts, as modified by `change`.
fn line(name: &str, change: impl FnOnce(&mut Line)) -> Line {
    let mut line = Line::default();
    line.name = name.into();
    change(&mut line);
    line
}

/// Returns a builder for the whole chain, with the trigger `lines` and a global event cut at `max_cells`.
fn deciding(max_cells: u64, lines: Vec<Line>) -> ReconstructorBuilder {
    let mut config = Config::default();
    (config.selections.max_cells, config.selections.lines) = (max_cells, lines);
    on_cpu().config(config).until(Until::Selections).secondary_vertices(true)
}

/// Returns whether `line` should fire, by applying its cuts to the results.
fn fires(line: &Line, result: &Reconstruction) -> bool {
    let good = result.tracks().zip(result.track_weights()).map(|(track, weight)| {
        track.status == FitStatus::Fitted
            && track.pt() >= line.min_pt
            && weight.ip_significance >= line.min_ip_significance
            && track.chi2 <= line.max_chi2_per_ndf * f64::from(track.ndf)
    });
    let good: Vec<_> = good.collect();
    let pairs = result.secondary_vertices().any(|pair| {
        pair.tracks.iter().all(|&track| good[track as usize])
            && line
                .min_pair_pt
                .is_none_or(|least| pair.momentum[0].hypot(pair.momentum[1]) >= least)
            && line.mass.is_none_or(|[low, high]| (low..=high).contains(&pair.mass))
            && line.min_flight_significance.is_none_or(|least| pair.flight_significance >= least)
            && line.min_cos_pointing.is_none_or(|least| pair.cos_pointing >= least)
            && line.charge.is_none_or(|charge| pair.charge.unsigned_abs() == charge)
    });
    if line.kind == LineKind::TwoTrack { pairs } else { good.contains(&true) }
}

#[test]
fn lines_fire_as_their_cuts_say() {
    let mut rng = fastrand::Rng::with_seed(2);
    let mut random = |i: usize| {
        line(&format!("line{i}"), |line| {
            let mut cut = |most: f64| rng.bool().then(|| most * rng.f64().powi(2));
            line.min_pt = cut(if i.is_multiple_of(2) { 60.0 } else { 4.0 }).unwrap_or(0.0);
            (line.min_ip_significance, line.max_chi2_per_ndf) =
                (cut(50.0).unwrap_or(0.0), cut(3.0).unwrap_or(3.0));
            if i % 2 == 1 {
                (line.kind, line.min_pair_pt, line.mass) =
                    (LineKind::TwoTrack, cut(20.0), cut(3.0).map(|low| [low, low + 0.4]));
                (line.min_flight_significance, line.min_cos_pointing) =
                    (cut(60.0), cut(0.001).map(|gap| 1.0 - gap));
                line.charge = cut(2.0).map(|draw| if draw < 0.5 { 0 } else { 2 });
            }
        })
    };
    let lines: Vec<_> = (0..64).map(&mut random).collect();
    let mut fired = [0; 2];
    for result in
        deciding(u64::MAX, lines.clone()).build().unwrap().reconstruct_all(&mixed_events()).unwrap()
    {
        let expected: Vec<_> = (0..64).filter(|&i| fires(&lines[i], &result)).collect();
        let decision = result.decision().unwrap();
        assert_eq!(Vec::from_iter(decision.fired()), expected);
        assert!(
            decision.accepted_by().eq(decision.fired())
                && decision.is_accepted() != expected.is_empty()
        );
        expected.iter().for_each(|line| fired[line % 2] += 1);
    }
    assert!(fired.iter().all(|count| (15..85).contains(count)), "{fired:?}");
}

#[test]
fn prescales_keep_their_share_independently_and_by_the_event_alone() {
    let track = on_cpu().build().unwrap().reconstruct(&SMALL[1]).unwrap().tracks().next().unwrap();
    let cells = SMALL[1]
        .cells(&DETECTOR)
        .unwrap()
        .into_iter()
        .filter(|cell| track.hits.iter().any(|hit| hit.module == cell.module));
    let event =
        event_of(&Vec::from_iter(cells.map(|cell| (cell.module, cell.channels, cell.value))));
    let events: Vec<_> = (0..600).map(|number| event.clone().with_number(number)).collect();
    let lines = [("all", 1), ("a", 3), ("b", 3), ("off", 0)]
        .map(|(name, prescale)| line(name, |line| line.prescale = prescale));
    let accepted = |builder: ReconstructorBuilder, events: &[Event]| -> Vec<Vec<_>> {
        let results = builder.build().unwrap().reconstruct_all(events).unwrap();
        assert!(results.iter().all(|result| result.decision().unwrap().fired().count() == 4));
        results.iter().map(|result| result.decision().unwrap().accepted_by().collect()).collect()
    };
    let all = accepted(deciding(1000, lines.to_vec()), &events);
    let count = |lines: &[usize]| {
        all.iter().filter(|own| lines.iter().all(|line| own.contains(line))).count()
    };
    assert_eq!([count(&[0]), count(&[3])], [600, 0]);
    assert!(
        count(&[1]).abs_diff(200) < 35
            && count(&[2]).abs_diff(200) < 35
            && count(&[1, 2]).abs_diff(67) < 24
    );
    assert_eq!(accepted(deciding(1000, lines.to_vec()).batch(7), &events[550..]), all[550..]);
}

/// Returns a builder with selections that reject some of the mixed events: the crowded ones fail the global
/// event cut, and those with no tracks fire no line.
pub fn choosy() -> ReconstructorBuilder {
    deciding(20_000, Config::default().selections.lines).measurements(true).states(true).batch(6)
}

#[test]
fn only_the_events_that_are_kept_have_results_and_those_are_whole() {
    let [all, accepted, decisions] = [Keep::All, Keep::Accepted, Keep::Decisions]
        .map(|keep| choosy().keep(keep).build().unwrap().reconstruct_all(&mixed_events()).unwrap());
    let verdicts = all
        .iter()
        .map(|result| result.decision().map(|d| (d.passes_global_cut(), d.is_accepted())).unwrap());
    assert!(verdicts.eq([
        (true, true),
        (true, false),
        (false, false),
        (true, false),
        (true, true),
        (true, false)
    ]));
    assert!(
        all[2].tracks().len() > 400
            && accepted[2].counts().tracks == 0
            && accepted[2].counts().cells > 20_000
    );
    for ((all, accepted), decided) in all.iter().zip(&accepted).zip(&decisions) {
        assert!(all.decision() == accepted.decision() && all.decision() == decided.decision());
        assert_eq!(
            (decided.tracks().len(), decided.measurements().len(), decided.counts()),
            (0, 0, accepted.counts())
        );
        assert!(accepted == if all.decision().unwrap().is_accepted() { all } else { decided });
    }
    assert!(on_cpu().keep(Keep::Accepted).build().unwrap_err().to_string().contains("selections"));
}

#[test]
fn the_program_writes_decisions_rates_and_only_what_is_kept() {
    let shell = Shell::new().with_small_events();
    for (keep, files) in [("accepted", 9), ("decisions", 1)] {
        let [found, _] = shell.run(&format!("reco in -o {keep} --keep {keep} --set selections.max_cells=20000 --set selections.lines.1.prescale=0"), 0);
        assert!(
            found.contains("hard_track")
                && std::fs::read_dir(shell.path(keep)).unwrap().count() == files
        );
        let run = shell.json(&format!("{keep}/run.json"));
        let (rates, first) = (&run["selections"], &run["events"][0]["decision"]);
        assert!(
            first["passes_global_cut"] == false
                && first["accepted"] == false
                && run["events"][1]["decision"]["accepted_by"][0] == "hard_track"
        );
        assert!(
            rates["events"] == 3
                && rates["accepted"] == 2
                && rates["lines"][2]["rate"] == 2.0 / 3.0
                && rates["lines"][1]["accepted"] == 0
        );
        shell.run(&format!("validate in {keep} --json report.json"), 0);
        let report = shell.json("report.json");
        assert!(
            report["selections"]["accepted"]["displaced_pair"] == 2.0 / 3.0
                && report["tracks"].is_null()
        );
    }
    for (flags, message) in [
        ("--keep accepted --until tracks", "go on to selections"),
        ("--keep decisions --weights -o out", "writes no states, weights"),
        ("--secondary-vertices --until tracks", "go on to vertices"),
        (
            "--set selections.lines.1.name=hard_track",
            "`selections.lines.1.name` must be that of no other line",
        ),
        ("--set selections.lines.0.mass=[1,2]", "left out of a one-track line"),
        ("--set selections.lines.2.mass=[2,1]", "the lesser first"),
        ("--set clustering.connectivity=6", "4 or 8"),
        ("--set clustering.algorithm=flood", "sparse-ccl"),
    ] {
        shell.fails(&format!("reco in {flags}"), message);
    }
}
