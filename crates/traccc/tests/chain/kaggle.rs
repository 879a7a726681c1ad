//! Hits as input, Kaggle's files, and the solenoid that its events need.

use std::fmt::Write;

use traccc::io;

use crate::cli::Shell;
use crate::support::*;

#[test]
fn the_solenoid_has_the_known_field_on_its_axis_and_obeys_maxwell() {
    let field = io::solenoid(2.0, 1200.0, 6000.0).unwrap();
    let on_axis =
        |z: f64| [3000.0 + z, 3000.0 - z].map(|end| end / end.hypot(1200.0)).iter().sum::<f64>();
    for z in (-66..=66).map(|z| 50.0 * f64::from(z)) {
        assert!((field.at([0.0, 0.0, z])[2] - 2.0 * on_axis(z) / on_axis(0.0)).abs() < 1e-9);
        for r in (1..=9).map(|r| 100.0 * f64::from(r)) {
            let slope = |axis: usize, dr: f64, dz: f64| {
                (field.at([r + dr, 0.0, z + dz])[axis] - field.at([r - dr, 0.0, z - dz])[axis])
                    / 50.0
            };
            let divergence =
                slope(0, 25.0, 0.0) + field.at([r, 0.0, z])[0] / r + slope(2, 0.0, 25.0);
            let curl = slope(0, 0.0, 25.0) - slope(2, 25.0, 0.0);
            // The terms that cancel are as large as 10⁻³ T/mm.
            assert!(divergence.abs() < 1e-5 && curl.abs() < 1e-5, "{r} {z}: {divergence} {curl}");
        }
    }
    let shell = Shell::new().with_small_event();
    assert_eq!(
        shell.run("reco in --field solenoid", 0)[0],
        shell.run("reco in --field solenoid:2,1200,6000", 0)[0]
    );
    shell.fails("reco in --field solenoid:2,1200", "three numbers");
    shell.fails("reco in --field solenoid:2,0,6000", "0.01 to 100 radii");
}

#[test]
fn simulated_hits_give_the_tracks() {
    let shell = Shell::new().with_small_events();
    shell.run("reco in --from hits -o out", 0);
    shell.run("validate in out --json report.json", 0);
    let tracks = &shell.json("report.json")["tracks"];
    assert!(
        tracks["double_pt1"].as_f64().unwrap() > 0.98 && tracks["fake_rate"] == 0.0,
        "{tracks}"
    );
    let hits = format!("geometry_id,tx,ty,tz\n{PIXEL_MODULE},900,0,0\n");
    shell
        .with("hits.csv", &hits)
        .fails("reco hits.csv --from hits", "line 2: the hit is more than 5 mm off");
}

/// Returns a shell with Kaggle's files for eight barrels, and for two straight tracks through the first
/// module of each.
pub fn as_kaggle() -> Shell {
    let mut detector = String::from(
        ",volume_id,layer_id,module_id,cx,cy,cz,rot_xu,rot_xv,rot_xw,rot_yu,rot_yv,rot_yw,rot_zu,rot_zv,rot_zw,module_t,module_minhu,module_maxhu,module_hv,pitch_u,pitch_v\n",
    );
    let [mut hits, mut cells, mut truth] = [
        "hit_id,x,y,z,volume_id,layer_id,module_id\n",
        "hit_id,ch0,ch1,value\n",
        "hit_id,particle_id,weight\n",
    ]
    .map(String::from);
    for layer in 1..=8 {
        let r = 40.0 * f64::from(layer);
        for module in 0..16 {
            let (sin, cos) = (f64::from(module) * std::f64::consts::TAU / 16.0).sin_cos();
            let (x, y, half) = (r * cos, r * sin, 8 * layer);
            writeln!(detector, "0,8,{layer},{},{x},{y},0,{},0,{cos},{cos},0,{sin},0,1,0,0.01,{half},{half},100,0.05,0.05", module + 1, -sin).unwrap();
        }
        // The second particle is seen in only half of the layers, which makes no track.
        for (particle, step) in [(1, 30), (2, -50)].into_iter().take(1 + layer as usize % 2) {
            let (id, channel) = (10 * layer + particle, step * layer);
            let place = 0.05 * (f64::from(channel) + 0.5);
            writeln!(hits, "{id},{r},{place},{place},8,{layer},1").unwrap();
            writeln!(cells, "{id},{},{},1", 160 * layer + channel, 2000 + channel).unwrap();
            // The hits on no track share the label 0 in the submission. The truth splits them between two
            // particles, so that neither has a majority of that label and it earns no score.
            let owner = if particle == 2 && layer > 4 { 3 } else { particle };
            writeln!(truth, "{id},{owner},{}", 0.25 * f64::from(particle)).unwrap();
        }
    }
    let shell = Shell::new()
        .with("detectors.csv", &detector)
        .with("in/test_event000000007-hits.csv", &hits);
    shell
        .with("in/test_event000000007-cells.csv", &cells)
        .with("in/test_event000000007-truth.csv", &truth)
}

#[test]
fn kaggles_files_are_recognised_by_their_headers_and_scored() {
    let shell = as_kaggle();
    for from in ["cells", "hits"] {
        shell.run(&format!("reco in --detector detectors.csv --from {from} -o {from} --field 2T --material sensors"), 0);
        let [score, _] = shell.run(
            &format!("submission in {from} --detector detectors.csv -o submission.csv --overwrite"),
            0,
        );
        assert!(score.ends_with("0.50000\n"), "{from}: {score} {}", shell.read("submission.csv"));
        let submission = shell.read("submission.csv");
        assert!(
            submission.starts_with("event_id,hit_id,track_id\n7,11,1\n7,12,0\n7,21,1\n")
                && submission.lines().count() == 13
        );
    }
    shell.fails("reco in", "the detector has no module 1 in layer 1 of volume 8");
    std::fs::remove_file(shell.path("in/test_event000000007-hits.csv")).unwrap();
    shell.fails(
        "reco in --detector detectors.csv --until measurements",
        "it needs its event's -hits.csv beside it",
    );
}

#[test]
#[ignore = "needs TRACCC_SHARED"]
fn shared_kaggle_event_is_scored() {
    let (shell, folder) = (Shell::new(), crate::shared::shared("public/kaggle"));
    for file in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
        std::fs::copy(file.path(), shell.path("in").join(file.file_name())).unwrap();
    }
    for from in ["cells", "hits"] {
        shell.run(&format!("reco in --detector in/detectors.csv.gz --field solenoid:2,1200,5200 --preset full --from {from} -o {from} --material trackml"), 0);
        let [text, _] = shell
            .run(&format!("submission in {from} --detector in/detectors.csv.gz -o {from}.csv"), 0);
        assert!(text.split_whitespace().last().unwrap().parse::<f64>().unwrap() > 0.86, "{text}");
    }
}
