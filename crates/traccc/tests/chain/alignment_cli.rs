//! `traccc align` and `traccc calibrate`, and the files that they write.

use std::collections::BTreeMap;

use traccc::{Conditions, io};

use crate::cli::Shell;
use crate::support::*;

const THIRD_PLANE: u64 = 72058006354788608;

#[test]
fn a_new_detector_goes_from_its_modules_to_calibrated_tracks() {
    let shell = Shell::new()
        .with("planes.csv", &std::fs::read_to_string("../../examples/test-beam/detectors.csv").unwrap())
        .with("true.toml", &format!("version = 1\nmodules = [{{ id = {THIRD_PLANE}, shift = [0.9, -0.6, 0.0], rotation = [0.0, 0.0, 0.01] }}]"))
        .with("thick.csv", "volume_id,layer_id,thickness,X0,Z,molar_density\n1,0,0.3,93.7,14,8e-5\n1,6,1.5,93.7,14,8e-5\n");
    let gun = "--p 5 --theta 0:0.002 --vertices 10 --particles 1 --vertex=0,0,-10 --vertex-spread 3,1.5,0 --events 250";
    shell.run(&format!("simulate -o made.raw --detector planes.csv --field 0T --conditions true.toml --material thick.csv {gun}"), 0);
    // The copy has no record of how it was simulated.
    std::fs::copy(shell.path("made.raw"), shell.path("run.raw")).unwrap();
    let run = "run.raw --detector planes.csv --field 0T --set fit.assumed_momentum=5";
    shell.fails(&format!("reco {run}"), "`traccc calibrate --material-output FILE`");

    let align = format!(
        "align {run} --material sensors -o conditions.toml --html report.html --mille mille.bin"
    );
    shell.fails(&format!("{align} --events 10"), "the sample is too small");
    shell.fails(&align.replace("mille.bin", "nowhere/mille.bin"), "its folder does not exist");
    shell.fails(&format!("{align} --max-iterations 1"), "does not converge");
    shell.fails(
        &format!("align {run} --material sensors -o a --mille ./a"),
        "given for two outputs",
    );
    assert!(
        ["conditions.toml", "report.html", "mille.bin"]
            .iter()
            .all(|name| !shell.path(name).exists())
    );
    let [summary, _] = shell.run(&align, 0);
    assert!(
        summary.contains("efficiency") && shell.read("report.html").matches("<svg").count() == 24,
        "{summary}"
    );
    shell.fails(&align, "--overwrite");

    shell.run(&format!("calibrate {run} --conditions conditions.toml -o errors.csv --material-output material.csv"), 0);
    let thickness = grouped(&shell.path("material.csv").into(), "layer_id", ["thickness"]);
    assert!((thickness[&6][0][0] - 1.5).abs() < 0.4 && thickness[&8][0][0] < 0.6, "{thickness:?}");
    shell.run(&format!("reco {run} --conditions conditions.toml --calibration errors.csv --material material.csv -o out --layout run"), 0);
    let fits = grouped(&shell.path("out/track_params.csv").into(), "ndf", ["chi2"]);
    let chi2_per_ndf =
        fits[&8].iter().map(|[chi2]| chi2 / 8.0).sum::<f64>() / fits[&8].len() as f64;
    assert!(
        fits[&8].len() > 2400 && (0.85..1.15).contains(&chi2_per_ndf),
        "{} {chi2_per_ndf}",
        fits[&8].len()
    );
}

#[test]
fn conditions_are_read_back_whole() {
    let mut conditions = Conditions::default();
    (conditions.beam_spot, conditions.beam_spot_error, conditions.beam_slope_error) =
        ([0.1, -1e-7, 3.0], [1e-3; 3], [1e-6; 2]);
    (conditions.beam_width, conditions.beam_width_error, conditions.lorentz_field) =
        (Some(0.02), 1e-4, Some(-2.0));
    conditions.mask_channel(PIXEL_MODULE, [335, 0]);
    let module = conditions.module_mut(PIXEL_MODULE);
    (module.is_dead, module.shift, module.rotation_error, module.lorentz_shift_error) =
        (true, [0.1, 0.2, 0.3], [1e-5; 3], [1e-3, 0.0]);
    let mut bytes = Vec::new();
    io::write_conditions(&mut bytes, &conditions, &DETECTOR).unwrap();
    let text = String::from_utf8(bytes).unwrap();
    let read = |text: &str| {
        io::read_conditions(&Shell::new().with("c.toml", text).path("c.toml").into(), &DETECTOR)
            .map_err(|error| error.to_string())
    };
    assert_eq!(read(&text), Ok(conditions));
    let line = text.lines().count() - 1;
    for (wrong, cause) in
        [("[336, 0]", "has 336 × 1440 channels"), ("[335]", "a pair of numbers"), ("[-1, 0]", "")]
    {
        let message = read(&text.replace("[335, 0]", wrong)).unwrap_err();
        assert!(message.contains(cause) && message.contains(&format!("line {line}")), "{message}");
    }
}

/// Aligns a recorded test beam, and returns the unbiased residuals in µm of each plane, for the tracks through all.
fn recorded(name: &str, [first_plane, first_pixel]: [u64; 2], flags: &str) -> Vec<Vec<[f64; 2]>> {
    let folder = format!("{}/real/{name}", std::env::var("TRACCC_SHARED").unwrap());
    let (hits, mut cells) = (
        io::Source::from(format!("{folder}/hits.csv.xz")),
        "event,geometry_id,channel0,channel1,value\n".to_owned(),
    );
    for (event, rows) in grouped(&hits, "event", ["plane", "column", "row"]) {
        for [plane, column, row] in rows.into_iter().map(|row| row.map(|value| value as u64)) {
            let id = 1 << 56 | (2 * (plane - first_plane) + 2) << 36 | 1 << 8;
            cells += &format!("{event},{id},{},{},1\n", column - first_pixel, row - first_pixel);
        }
    }
    let shell = Shell::new().with("cells.csv", &cells);
    let run =
        format!("cells.csv --detector {folder}/detectors.csv --field 0T --material sensors{flags}");
    shell.run(&format!("align {run} -o conditions.toml"), 0);
    shell.run(&format!("reco {run} --conditions conditions.toml -o out --states --layout run"), 0);
    let columns = ["event", "track_id", "unbiased_residual0", "unbiased_residual1"];
    let (planes, mut hits) = (
        grouped(&shell.path("out/track_states.csv").into(), "geometry_id", columns),
        BTreeMap::new(),
    );
    planes
        .values()
        .flatten()
        .for_each(|row| *hits.entry([row[0] as u64, row[1] as u64]).or_insert(0) += 1);
    let is_whole = |row: &&[f64; 4]| hits[&[row[0] as u64, row[1] as u64]] == planes.len();
    planes
        .values()
        .map(|rows| rows.iter().filter(is_whole).map(|row| [1e3 * row[2], 1e3 * row[3]]).collect())
        .collect()
}

#[test]
#[ignore = "needs TRACCC_SHARED"]
fn shared_test_beams_are_aligned_from_their_nominal_planes() {
    let moment = |plane: &[[f64; 2]], axis: usize, power| {
        plane.iter().map(|hit| hit[axis].powi(power)).sum::<f64>() / plane.len() as f64
    };
    let planes = recorded("mimosa26", [1, 0], " --set fit.assumed_momentum=2.5");
    for (plane, axis) in planes[1..5].iter().flat_map(|plane| [(plane, 0), (plane, 1)]) {
        let (mean, width) = (moment(plane, axis, 1), moment(plane, axis, 2).sqrt());
        assert!(
            plane.len() >= 2700 && mean.abs() <= 0.5 && width <= 8.5,
            "{} {mean} {width}",
            plane.len()
        );
    }
    for plane in recorded("fei4", [0, 1], "") {
        assert!(
            plane.len() > 5000
                && moment(&plane, 0, 1).abs() < 25.0
                && moment(&plane, 1, 1).abs() < 5.0
        );
    }
}
