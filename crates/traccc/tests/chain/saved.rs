//! Every table that the program reads, as people save it and as older programs wrote it.

use std::fs;

use crate::cli::Shell;
use crate::faults::contents;
use crate::shared::shared;
use crate::support::*;

/// The tables of a simulated event: its cells and its truth.
const TRUTH: [&str; 6] =
    ["cells", "hits", "measurements", "measurement-simhit-map", "particles_initial", "vertices"];
/// The tables of the built-in detector, which `with_tables` writes as `0.csv` to `4.csv`.
const DETECTOR_FILES: [&str; 5] = [
    "detectors.csv.zst",
    "segmentation.csv.zst",
    "material-modules.csv",
    "material-passive.csv",
    "calibration.csv",
];
/// The flags that name the detector files of `with_tables`.
const FLAGS: &str =
    "--detector 0.csv --digitization 1.csv --material 2.csv 3.csv --calibration 4.csv";

/// Returns the table `text` as a spreadsheet with decimal commas would export it, with the columns reversed.
fn exported(text: &str) -> String {
    let mut saved = String::from("\u{feff}Run 7\r\n\r\n");
    for (row, line) in text.lines().enumerate() {
        let fields = line.rsplit(',').map(|field| field.replace('.', ","));
        let line = Vec::from_iter(fields).join(";");
        saved += &if row == 0 { line.to_uppercase() + ";NOTE" } else { line + ";é" };
        saved += if row % 50 == 7 { "\r\n\r\n" } else { "\r\n" };
    }
    saved
}

fn with_tabs(text: &str) -> String {
    text.replace(',', "\t")
}

/// Returns a shell with one event, its truth and the detector, after applying `change` to the tables.
fn with_tables(change: impl Fn(&str) -> String) -> Shell {
    let mut shell = Shell::new();
    for kind in TRUTH {
        let text = change(&small(1, kind).text().unwrap());
        shell = shell.with(&format!("in/event000000001-{kind}.csv"), &text);
    }
    for (i, name) in DETECTOR_FILES.into_iter().enumerate() {
        let text = change(&data(&format!("trackml/{name}")).text().unwrap());
        shell = shell.with(&format!("{i}.csv"), &text);
    }
    shell
}

#[test]
fn each_reader_gives_the_result_of_the_clean_file() {
    // Only the event tables are compared: the JSON records hold hashes of the detector's files, which
    // change with the files' format.
    let tables = |shell: &Shell, folder| {
        let mut files = contents(shell, folder);
        files.retain(|name, _| name.as_encoded_bytes().starts_with(b"event"));
        files
    };
    let outputs = |change: fn(&str) -> String| {
        let shell = with_tables(change);
        for from in ["cells", "measurements", "hits"] {
            shell.run(&format!("reco in {FLAGS} --field 2T --from {from} -o {from}"), 0);
        }
        shell.run(
            &format!(
                "simulate {FLAGS} --input in/event000000001-particles_initial.csv -o simulated"
            ),
            0,
        );
        let found = ["cells", "measurements", "hits", "simulated"].map(|own| tables(&shell, own));
        for kind in ["tracks", "track_params", "vertices"] {
            let name = format!("cells/event000000001-{kind}.csv");
            fs::write(shell.path(&name), change(&shell.read(&name))).unwrap();
        }
        shell.run("reco in --tracks cells -o fitted", 0);
        (found, tables(&shell, "fitted"), shell.run("validate in cells", 0))
    };
    let clean = outputs(str::to_owned);
    assert!(outputs(exported) == clean && outputs(with_tabs) == clean);
}

#[test]
fn the_old_layout_of_identifiers_and_the_header_of_2021_give_the_same_tracks() {
    // Rewrites a table in the old layout, in which the module number starts at bit 0, not at bit 8.
    let older = |text: &str| {
        let column = text.lines().next().unwrap().split(',').position(|name| name == "geometry_id");
        let rows = text.lines().map(|line| {
            let fields = line.split(',').enumerate().map(|(i, field)| match field.parse::<u64>() {
                Ok(id) if Some(i) == column => {
                    (id >> 28 << 28 | (id & 0xfff_ffff) >> 8).to_string()
                }
                _ => field.to_owned(),
            });
            Vec::from_iter(fields).join(",") + "\n"
        });
        let text = String::from_iter(rows);
        if text.contains("channel0") { text.replace("geometry_id", "module_id") } else { text }
    };
    let [new, old] = [with_tables(str::to_owned), with_tables(older)];
    _ = [&new, &old].map(|shell| shell.run(&format!("detector export {FLAGS} -o json"), 0));
    for flags in [FLAGS, "--detector json --digitization 1.csv"] {
        let [new, old] = [&new, &old].map(|shell| {
            shell.run(&format!("reco in {flags} --field 2T -o out --overwrite"), 0);
            ["tracks", "track_params"]
                .map(|kind| shell.read(&format!("out/event000000001-{kind}.csv")))
        });
        assert!(new[0] != old[0] && new[1] == old[1] && new[1].lines().count() > 30);
    }
}

#[test]
fn a_rounded_identifier_in_the_conditions_is_named() {
    let shell = Shell::new().with("c.toml", "version = 1\ndead = [5.04403E+17]\n");
    shell.fails("reco --conditions c.toml", "A spreadsheet may have rounded");
}

/// The one module of traccc's mock event, in the Open Data Detector's pixel barrel.
const MOCK_MODULE: &str = "geometry_id,volume_id,layer_id,module_id,cx,cy,cz,\
    rot_xu,rot_xv,rot_xw,rot_yu,rot_yv,rot_yw,rot_zu,rot_zv,rot_zw,module_minhu,module_maxhu,module_hv\n\
    1224979236083738112,17,2,38,32,0,0,0,0,1,1,0,0,0,1,0,8.4,8.4,36\n";

#[test]
#[ignore = "needs TRACCC_SHARED"]
fn shared_files_of_traccc_and_digitizations_of_acts_are_read() {
    let (shell, public) = (Shell::new().with_small_event(), shared("public"));
    let [mock, digitization, odd] = ["traccc-mock", "digitization", "odd/odd.csv.gz"]
        .map(|name| public.join(name).display().to_string());
    let json = format!("{digitization}/generic-digi-geometric-config.json");
    shell.run("reco in --until measurements -o built_in", 0);
    shell.run(&format!("reco in --until measurements --digitization {json} -o json"), 0);
    let counts = |run: &str| shell.json(run)["events"][0]["counts"].clone();
    assert!(counts("json/run.json") == counts("built_in/run.json"));

    // The table is of 2021, when the volumes had other numbers.
    let json = format!("{digitization}/odd-digi-geometric-config.json");
    shell.fails(&format!("reco {mock} --detector {odd} --digitization {json}"), "(volume 12,");
    let mut json = shell.json(&json);
    let entries = json["entries"].as_array_mut().unwrap();
    for (entry, volume) in entries.iter_mut().zip([12, 13, 14, 17, 18, 19, 22, 23, 24]) {
        entry["volume"] = volume.into();
    }
    std::fs::write(shell.path("odd.json"), json.to_string()).unwrap();
    shell.run(&format!("detector info --detector {odd} --digitization odd.json"), 0);

    let shell = shell.with("module.csv", MOCK_MODULE);
    let flags = format!(
        "--detector module.csv --digitization {digitization}/odd-digi-geometric-config.json"
    );
    for (from, measurements) in [("cells", 2), ("measurements", 3)] {
        shell.run(&format!("reco {mock} {flags} --from {from} --until measurements -o {from}"), 0);
        let run = shell.json(&format!("{from}/run.json"));
        assert_eq!(run["events"][0]["counts"]["measurements"], measurements);
    }
    shell.fails(&format!("reco {mock}/cells-2021.csv"), "line 2: the detector has no module 0");
}
