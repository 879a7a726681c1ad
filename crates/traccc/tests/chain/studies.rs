//! Presets, calibration, and seeds or tracks that the user gives.

use traccc::{Config, Error, FitStatus, Given, Preset, Reconstruction, Track};

use crate::cli::Shell;
use crate::support::*;
use crate::validation::with_truth;

/// Returns the measurement indices of each track.
fn lists(result: &Reconstruction) -> Vec<Vec<usize>> {
    result.tracks().map(|track| track.hits.iter().map(|hit| hit.measurement).collect()).collect()
}

/// Runs `reco` with `flags` and `validate` with `cuts`, and returns the figures.
fn figures(shell: &Shell, flags: &str, cuts: &str) -> serde_json::Value {
    shell.run(&format!("reco in -o out --overwrite {flags}"), 0);
    shell.run(format!("validate in out --json out.json {cuts}").trim(), 0);
    shell.json("out.json")
}

/// Returns the number at the JSON `pointer` in a validation report.
fn number(figures: &serde_json::Value, pointer: &str) -> f64 {
    figures.pointer(pointer).and_then(|value| value.as_f64()).unwrap_or_else(|| panic!("{pointer}"))
}

#[test]
fn given_tracks_are_fitted_as_found_ones_are() {
    let mut config = Config::default();
    config.fit.max_outliers = 0;
    let found = on_cpu().config(config.clone()).build().unwrap().reconstruct(&SMALL[0]).unwrap();
    let mut given = lists(&found);
    // Tracks that share hits are all kept.
    given.push(given[0][..3].to_vec());
    let events = [SMALL[1].clone(), SMALL[0].clone().with_hit_lists(given.clone())];
    let results = on_cpu()
        .config(config)
        .given(Given::Tracks)
        .batch(2)
        .build()
        .unwrap()
        .reconstruct_all(&events)
        .unwrap();
    assert_eq!((lists(&results[0]), lists(&results[1])), (vec![], given));

    let distance = |(a, b): (Track, Track)| {
        let pull = |x: f64, y: f64, i: usize| (x - y).abs() / a.covariance[i][i].sqrt();
        pull(a.d0, b.d0, 0) + pull(a.z0, b.z0, 1) + pull(a.qop, b.qop, 4)
    };
    let close =
        found.tracks().zip(results[1].tracks()).map(distance).filter(|&distance| distance < 0.2);
    assert!(close.count() as f64 > 0.98 * found.tracks().len() as f64);
    assert!(results[1].tracks().all(|track| track.status == FitStatus::Fitted));
}

#[test]
fn lists_may_run_either_way_and_keep_their_identifiers() {
    let shell = Shell::new().with_small_event();
    shell.run("reco in -o found", 0);
    let found = shell.read("found/event000000004-tracks.csv");
    let (header, rows) = found.split_once('\n').unwrap();
    let rows: Vec<_> = rows.lines().map(|row| format!("7{row}\n")).collect();
    let reversed: String = rows.iter().rev().map(String::as_str).collect();
    let shell = shell.with("event000000004-a.csv", &format!("{header}\n{}", rows.concat()));
    let shell = shell.with("event000000004-b.csv", &format!("{header}\n{reversed}"));
    let [along, against] = ["a", "b"].map(|name| {
        shell.run(&format!("reco in -o {name} --tracks event000000004-{name}.csv"), 0);
        shell.read(&format!("{name}/event000000004-track_params.csv"))
    });
    assert!(along == against && along.lines().nth(2).unwrap().starts_with("71,"));
}

#[test]
fn a_detector_on_one_side_of_the_beam_spot_fits_its_tracks() {
    let (shell, mut files) = (Shell::new(), traccc::io::DetectorFiles::trackml());
    let surfaces = files.surfaces.text().unwrap();
    let endcap =
        surfaces.lines().filter(|row| matches!(row.split(',').nth(1), Some("9" | "volume_id")));
    let shell = shell.with("endcap.csv", &Vec::from_iter(endcap).join("\n"));
    (files.surfaces, files.sensors_only) = (shell.path("endcap.csv").into(), true);
    let detector = files.read().unwrap();
    let mut event = traccc::Event::builder(&detector);
    for (module, cells) in
        grouped(&small(0, "cells"), "geometry_id", ["channel0", "channel1", "value"])
    {
        for [x, y, value] in cells.into_iter().filter(|_| module >> 56 == 9) {
            event.cell(module, [x as u32, y as u32], value as f32).unwrap();
        }
    }
    let reconstructor =
        crate::simulated::at_2_tesla(&detector).backend(traccc::Backend::Cpu).build().unwrap();
    let counts = *reconstructor.reconstruct(&event.build()).unwrap().counts();
    assert!(counts.tracks > 10 && counts.failed_fits == 0, "{counts:?}");
}

#[test]
fn a_tighter_chi2_cut_costs_few_tracks() {
    let mut config = Config::default();
    config.finding.max_chi2 = 10.0;
    let [tight, usual] = [config, Config::default()].map(|config| {
        on_cpu().config(config).build().unwrap().reconstruct(&SMALL[0]).unwrap().counts().tracks
    });
    assert!(100 * tight > 95 * usual, "{tight} of {usual}");
}

#[test]
fn senseless_lists_give_an_error_or_a_status() {
    let fitter = on_cpu().given(Given::Tracks).build().unwrap();
    let fit =
        |list: &[usize]| fitter.reconstruct(&SMALL[1].clone().with_hit_lists(vec![list.to_vec()]));
    assert!(matches!(fit(&[1, 2]), Err(Error::HitList(_))));
    assert!(matches!(fit(&[1, 2, 1_000_000]), Err(Error::HitList(_))));

    let mut rng = fastrand::Rng::with_seed(5);
    let mut nonsense: Vec<Vec<_>> =
        (0..500).map(|_| (0..rng.usize(3..12)).map(|_| rng.usize(..2000)).collect()).collect();
    nonsense.push(vec![7; 5]);
    let result = fitter.reconstruct(&SMALL[1].clone().with_hit_lists(nonsense)).unwrap();
    assert_eq!(
        result.counts().failed_fits,
        result.tracks().filter(|track| track.status != FitStatus::Fitted).count()
    );
    assert!(result.counts().failed_fits > 0 && result.counts().tracks == 501);
    for track in result.tracks() {
        assert!(
            track.chi2 >= 0.0
                && (track.d0 + track.z0 + track.phi + track.theta + track.qop).is_finite()
        );
        assert!((0..5).all(|i| track.covariance[i][i] >= 0.0));
    }
}

#[test]
fn an_outlier_is_dropped() {
    let found = on_cpu().measurements(true).build().unwrap().reconstruct(&SMALL[0]).unwrap();
    let all: Vec<_> = found.measurements().collect();
    let spoil = |track: Track| {
        let own = track.hits[2];
        let is_beside = |&other: &usize| {
            all[other].module == own.module
                && (1.0..3.0).contains(&(all[other].local[0] - own.local[0]).abs())
        };
        let wrong =
            (0..all.len()).find(is_beside).filter(|_| track.pt() > 1.0 && track.hits.len() > 9)?;
        Some(
            track
                .hits
                .iter()
                .map(|hit| if *hit == own { wrong } else { hit.measurement })
                .collect::<Vec<_>>(),
        )
    };
    let spoilt: Vec<_> = found.tracks().filter_map(spoil).collect();
    let event = SMALL[0].clone().with_hit_lists(spoilt.clone());
    let fitted =
        lists(&on_cpu().given(Given::Tracks).build().unwrap().reconstruct(&event).unwrap());
    let mended = spoilt
        .iter()
        .zip(fitted)
        .filter(|(given, kept)| *kept == [&given[..2], &given[3..]].concat());
    assert!(spoilt.len() > 20 && mended.count() as f64 > 0.85 * spoilt.len() as f64);
}

#[test]
fn a_heavier_particle_scatters_more() {
    let d0_variances = |mass: f64| {
        let mut config = Config::default();
        config.propagation.mass = mass;
        let found = on_cpu().build().unwrap().reconstruct(&SMALL[1]).unwrap();
        let event = SMALL[1].clone().with_hit_lists(lists(&found));
        let fitted = on_cpu()
            .config(config)
            .given(Given::Tracks)
            .build()
            .unwrap()
            .reconstruct(&event)
            .unwrap();
        fitted
            .tracks()
            .filter(|track| track.qop.abs() > 1.0)
            .map(|track| track.covariance[0][0])
            .sum::<f64>()
    };
    assert!(d0_variances(0.938) > 1.5 * d0_variances(0.14));
}

#[test]
fn true_seeds_and_tracks_go_through_the_program() {
    let shell = with_truth(0..=2);
    shell.run("truth in -o truth", 0);
    assert_eq!(number(&figures(&shell, "--tracks truth", ""), "/tracks/double_pt0.5"), 1.0);
    assert!(number(&figures(&shell, "--seeds truth", ""), "/tracks/double_pt0.5") > 0.98);
    shell.fails("reco in --tracks truth -o truth", "the folder holds input");

    let moved = format!("track_id,geometry_id,local0,local1\n0,{PIXEL_MODULE},99,99\n");
    shell
        .with("truth/event000000001-tracks.csv", &moved)
        .fails("reco in --tracks truth", "-tracks.csv, line 2: the event has no measurement there");
}

#[test]
fn each_preset_finds_its_particles() {
    let shell = with_truth(0..=2);
    assert_eq!(Preset::Default.config(), Config::default());
    assert!(number(&figures(&shell, "--preset fast", ""), "/tracks/double_pt1") > 0.98);
    let full = figures(&shell, "--preset full", "--pt 0.2 --eta 4");
    assert!(number(&full, "/tracks/double_pt0.2") > 0.97);
    assert!(number(&full, "/tracks/fake_rate") + number(&full, "/tracks/duplicate_rate") < 0.005);
    let inclusive = figures(&shell, "--preset inclusive", "--pt 0.15 --eta 4 --min-measurements 4");
    assert!(number(&inclusive, "/tracks/double_pt0.15") > 0.95);
    assert!(number(&inclusive, "/tracks/fake_rate") < 0.02);
    assert!(
        number(&figures(&shell, "--preset full", "--secondaries 600"), "/tracks/double_pt0.5")
            > 0.9
    );
}

#[test]
fn tracks_that_graze_a_layer_take_no_hit_twice() {
    let result =
        on_cpu().config(Preset::Full.config()).build().unwrap().reconstruct(&CROWDED).unwrap();
    assert_eq!(result.counts().limited_by_max_hits, 0);
    for track in result.tracks() {
        let distinct: std::collections::HashSet<_> =
            track.hits.iter().map(|hit| hit.measurement).collect();
        assert_eq!(distinct.len(), track.hits.len(), "{track:?}");
    }
}

#[test]
fn a_calibration_improves_the_resolution() {
    let shell = with_truth(0..=2);
    shell.run("calibrate in -o learnt.csv", 0);
    let learnt = shell.read("learnt.csv");
    let header = learnt.lines().next().unwrap();
    let shell = shell.with("none.csv", header);
    let [with, without] =
        ["learnt", "none"].map(|name| figures(&shell, &format!("--calibration {name}.csv"), ""));
    let chi2 = |figures| number(figures, "/track_params/median_chi2_ndf");
    assert!(chi2(&without) < 0.9 && (0.9..1.05).contains(&chi2(&with)));
    let d0 = |figures| number(figures, "/track_params/d0/resolution");
    assert!(d0(&with) < d0(&without));

    let later = format!("{header}\n2,0.05,0.05,0.15,0,1,1,0,0.3\n");
    shell
        .with("later.csv", &later)
        .fails("reco in --calibration later.csv", "later.csv, line 2: the format's version");
}
