//! Where the field and the material come from: flags, `simulation.json`, or the built-in detector.

use std::fs;

use traccc::io::DetectorFiles;
use traccc::{Backend, Error, MagneticField, Reconstructor, ReconstructorBuilder, Until};

use crate::cli::Shell;
use crate::runs::{cells, make_pipe};
use crate::support::*;

/// A table of module material for the small detector: 0.5 mm of silicon.
const MATERIAL: &str = "volume_id,thickness,X0,Z,molar_density\n8,0.5,95.7,14,8.3e-5\n";
/// The flags of `simulate` for one event of 20 central particles with a pT of 2 GeV.
const GUN: &str = "--events 1 --particles 20 --pt 2 --eta=-0.2:0.2";

/// Returns the text of a uniform r-z field map that covers the small detector.
pub fn map(tesla: f64) -> String {
    let rows = [(0, -200), (400, -200), (0, 200), (400, 200)];
    rows.map(|(r, z)| format!("{r} {z} 0 {tesla}\n")).concat()
}

/// Returns a shell whose folder has `detectors.csv` with eight small barrels, `material.csv`, and a 3 T
/// `map.txt`.
pub fn small_detector() -> Shell {
    crate::kaggle::as_kaggle().with("material.csv", MATERIAL).with("map.txt", &map(3.0))
}

/// Checks that the highest-pT track in the summary of `reco` has the gun's 2 GeV, and returns the messages.
fn finds_the_momentum(shell: &Shell, arguments: &str) -> String {
    let [summary, messages] = shell.run(&format!("reco {arguments}"), 0);
    let mut tracks = summary.lines().skip_while(|line| !line.contains("pT/GeV")).skip(1);
    let pt: f64 = tracks.next().unwrap().split_whitespace().next().unwrap().parse().unwrap();
    assert!((pt - 2.0).abs() < 0.2, "{summary}");
    messages
}

fn rename(shell: &Shell, from: &str, to: &str) {
    fs::rename(shell.path(from), shell.path(to)).unwrap();
}

/// Simulates `work/events` with a map and material that are named relative to `work`.
fn simulated_in_a_subfolder() -> Shell {
    let shell = small_detector();
    let files = "--detector detectors.csv --field map.txt --material material.csv";
    shell.run(&format!("simulate -o events {GUN} {files}"), 0);
    fs::create_dir(shell.path("work")).unwrap();
    for name in ["events", "map.txt", "material.csv"] {
        rename(&shell, name, &format!("work/{name}"));
    }
    // A different map under the same name, in the working directory.
    shell.with("map.txt", &map(1.0))
}

/// The arguments with which `reco` reads the events of `simulated_in_a_subfolder`.
const MOVED: &str = "work/events --detector detectors.csv";

#[test]
fn the_recorded_field_follows_the_events_through_every_format() {
    let shell = Shell::new();
    shell.run(&format!("simulate -o events {GUN} --field 3T"), 0);
    shell.run(&format!("simulate -o weak.raw {GUN} --field=-1T"), 0);
    shell.run("convert events strong.raw", 0);
    shell.run("convert strong.raw copy", 0);
    let file = "events/event000000000-cells.csv";
    #[cfg(unix)]
    {
        fs::create_dir(shell.path("links")).unwrap();
        std::os::unix::fs::symlink(shell.path(file), shell.path("links/event7-cells.csv")).unwrap();
        finds_the_momentum(&shell, "links");
    }
    for input in [file, "strong.raw", "weak.raw", "copy"] {
        assert!(!finds_the_momentum(&shell, input).contains("warning"));
    }
    let [summary, _] = shell.run("reco events -o found", 0);
    assert!(
        summary.contains("field             3T\nmaterial          trackml-real\n"),
        "{summary}"
    );
    assert_eq!(shell.json("found/run.json")["setup"]["field"], "3T");
    shell.fails("convert strong.raw weak.raw both.raw --renumber", "take them separately");

    // Events without a `simulation.json` do not take that of the folder that they are put into.
    let shell = shell.with_small_event();
    shell.run("convert in events/other.raw", 0);
    assert!(shell.run("reco events/other.raw", 0)[0].contains("field             2T\n"));
}

#[test]
fn flags_win_over_the_record_and_say_so() {
    let shell = small_detector();
    shell.run(&format!("simulate -o events {GUN} --detector detectors.csv --field 3T"), 0);
    let reco = "events --detector detectors.csv";
    for agreeing in ["", " --field 3.0T --material sensors"] {
        assert!(!finds_the_momentum(&shell, &format!("{reco}{agreeing}")).contains("warning"));
    }
    let [summary, messages] =
        shell.run(&format!("reco {reco} --field 2T --material material.csv"), 0);
    assert!(summary.contains("field             2T\nmaterial          material.csv\n"));
    assert!(messages.contains("field is 3T, but 2T is given"), "{messages}");
    assert!(messages.contains("material is sensors, but material.csv is given"), "{messages}");
    shell.fails("reco events", "in the detector detectors.csv, not in the built-in one");
}

#[test]
fn another_detector_needs_its_field_and_material_stated() {
    let shell = small_detector();
    let reco = "reco in --detector detectors.csv";
    shell.fails(&format!("{reco} --material sensors"), "give --field");
    shell.fails(&format!("{reco} --field 2T"), "--material sensors");
    shell.fails(&format!("{reco} --field 2T --material sensors material.csv"), "cannot go with");
    shell.run(&format!("{reco} --field 2T --material sensors"), 0);
    shell.run(&format!("{reco} --until spacepoints"), 0);

    let mut files = DetectorFiles::new(shell.path("detectors.csv"));
    let builder = |files: &DetectorFiles| {
        Reconstructor::builder(&files.read().unwrap()).backend(Backend::Cpu)
    };
    let lacks = |builder: ReconstructorBuilder, part| matches!(builder.build(), Err(Error::Apparatus(cause)) if cause.contains(part));
    assert!(lacks(builder(&files).field(MagneticField::uniform(2.0)), "material is not stated"));
    builder(&files).until(Until::Measurements).build().unwrap();
    files.sensors_only = true;
    assert!(lacks(builder(&files), "field is not stated"));
    builder(&files).field(MagneticField::uniform(2.0)).build().unwrap();
}

#[test]
fn detray_json_without_material_needs_it_stated() {
    let shell = small_detector();
    shell.run("detector export --detector detectors.csv -o json", 0);
    let reco = "reco in --from hits --detector json --field 2T";
    shell.run(reco, 0);
    for path in fs::read_dir(shell.path("json")).unwrap().map(|entry| entry.unwrap().path()) {
        if path.file_name().unwrap().to_str().unwrap().contains("material") {
            fs::remove_file(path).unwrap();
        }
    }
    shell.fails(reco, "material is not stated");
    shell.run(&format!("{reco} --material sensors"), 0);
    let mut files = DetectorFiles::new(shell.path("json"));
    files.sensors_only = true;
    let detector = files.read().unwrap();
    assert!(detector.geometry().layers().iter().all(|layer| layer.radiation_lengths > 0.003));

    shell.run(&format!("simulate -o vacuum {GUN} --detector json --smear 0.01,0.01"), 0);
    finds_the_momentum(&shell, "vacuum --detector json --from measurements");
}

#[test]
fn colliderml_needs_a_field_even_in_the_built_in_detector() {
    let shell = Shell::new();
    fs::copy(format!("{DATA}/colliderml/hits.parquet"), shell.path("hits.parquet")).unwrap();
    shell.fails("reco hits.parquet --from hits", "give --field 3T");
    shell.run("reco hits.parquet --from hits --until measurements", 0);
}

#[test]
fn recorded_files_are_found_by_their_contents() {
    let shell = simulated_in_a_subfolder();
    assert!(!finds_the_momentum(&shell, MOVED).contains("warning"));
    let shell = shell.with("work/material.csv", &MATERIAL.replace("0.5", "5"));
    shell.fails(&format!("reco {MOVED}"), "material.csv have changed since; give --material");
    fs::remove_file(shell.path("work/map.txt")).unwrap();
    shell.fails(&format!("reco {MOVED}"), "map.txt have changed since; give --field");
    shell.run(&format!("reco {MOVED} --until measurements"), 0);
}

#[test]
fn a_record_without_hashes_is_used_only_if_its_names_are_unambiguous() {
    let shell = simulated_in_a_subfolder();
    let mut record = shell.json("work/events/simulation.json");
    let apparatus = record["setup"]["apparatus"].as_object_mut().unwrap();
    apparatus.retain(|key, _| !["sha256", "locations", "readout"].contains(&&**key));
    let shell = shell.with("work/events/simulation.json", &record.to_string());
    shell.fails(&format!("reco {MOVED}"), "which differ; give --field");
    fs::remove_file(shell.path("map.txt")).unwrap();
    assert!(!finds_the_momentum(&shell, MOVED).contains("warning"));
    fs::remove_file(shell.path("work/map.txt")).unwrap();
    shell.fails(&format!("reco {MOVED}"), "map.txt is not found; give --field");
}

#[test]
fn a_damaged_simulation_record_is_not_ignored() {
    for (text, cause) in [
        ("{\n\"setup\": {\"appar", "simulation.json, line 2"),
        ("", "simulation.json, line 1"),
        (r#"{"format_version": 7, "setup": {}}"#, "version 7"),
        (r#"{"setup": {"apparatus": {"field": 3}}}"#, "expected a string"),
    ] {
        let shell = Shell::new().with_small_event().with("in/simulation.json", text);
        shell.fails("reco in", cause);
        assert!(shell.run("reco in --field 2T --material trackml", 0)[1].contains("is not used"));
    }
}

#[test]
fn settings_follow_the_record_of_their_events() {
    let shell = Shell::new();
    shell.run(&format!("simulate -o events {GUN} --field 3T"), 0);
    let (folder, file) = (shell.path("events"), shell.path("events/event000000000-cells.csv"));
    let event = traccc::io::read_cells(&(&file).into(), &DETECTOR).unwrap();
    let settings = [("backend", "cpu"), ("events", folder.to_str().unwrap())];
    let reconstructor = ReconstructorBuilder::from_settings(settings).unwrap().build().unwrap();
    let expected = reconstructor.reconstruct(&event).unwrap();
    assert!(expected.tracks().len() == 20 && expected.tracks().all(|t| (t.pt() - 2.0).abs() < 0.1));

    // The bindings' reconstructor follows the record without the `events` setting, unless the field is
    // stated.
    let adaptive = traccc::AdaptiveReconstructor::new([("backend", "cpu")]).unwrap();
    let (record, warnings) = adaptive.record_beside(&file).unwrap();
    assert!(warnings.is_empty());
    assert!(adaptive.for_record(&record).unwrap().reconstruct(&event).unwrap() == expected);
    let stated =
        traccc::AdaptiveReconstructor::new([("backend", "cpu"), ("field", "1.5T")]).unwrap();
    let (record, warnings) = stated.record_beside(&file).unwrap();
    let halved = stated.for_record(&record).unwrap().reconstruct(&event).unwrap();
    assert!(warnings.len() == 1 && halved.tracks().any(|track| (track.pt() - 1.0).abs() < 0.1));
}

#[test]
fn hits_find_their_modules_however_identifiers_are_packed() {
    let shell = small_detector();
    let table = shell.read("detectors.csv");
    let rows = table.lines().enumerate().map(|(row, line)| match row {
        0 => format!("geometry_id{line}\n"),
        _ => format!("{}{}\n", 1000 - row, &line[1..]),
    });
    let shell = shell.with("numbered.csv", &String::from_iter(rows));
    let [packed, numbered] = ["detectors", "numbered"].map(|name| {
        let flags = "--from hits --field 2T --material sensors";
        shell.run(&format!("reco in --detector {name}.csv {flags} -o {name}"), 0);
        let table = shell.read(&format!("{name}/event000000007-track_params.csv"));
        let [_, row] = Vec::from_iter(table.lines())[..] else { panic!("{table}") };
        Vec::from_iter(row.split(',').skip(1).take(12).map(|text| text.parse::<f64>().unwrap()))
    });
    // The columns are the five parameters, their variances, the χ² and the ndf.
    for i in 0..5 {
        assert!((packed[i] - numbered[i]).abs() < 0.01 * packed[5 + i].sqrt(), "parameter {i}");
    }
    assert_eq!([packed[11], numbered[11]], [11.0; 2]);
}

#[test]
fn the_field_follows_measurements_and_links_and_outlasts_a_second_conversion() {
    let shell = Shell::new();
    shell.run(&format!("simulate -o strong {GUN} --field 3T"), 0);
    shell.run("reco strong --until measurements -o clusters", 0);
    finds_the_momentum(&shell, "clusters --from measurements");

    shell.run("convert strong run.raw", 0);
    fs::create_dir(shell.path("bare")).unwrap();
    fs::copy(shell.path(&cells("strong", 0)), shell.path(&cells("bare", 0))).unwrap();
    shell.run("convert bare run.raw", 0);
    finds_the_momentum(&shell, "run.raw");

    shell.run(&format!("simulate -o weak {GUN}"), 0);
    fs::create_dir(shell.path("links")).unwrap();
    for (event, sample) in (0..).zip(["weak", "strong"]) {
        let [file, link] = [cells(sample, 0), cells("links", event)].map(|name| shell.path(&name));
        std::os::unix::fs::symlink(file, link).unwrap();
    }
    shell.fails("reco links", "cannot be reconstructed together");
}

#[test]
fn a_map_that_only_the_record_names_is_an_input() {
    let shell = small_detector();
    shell.run(&format!("simulate -o events {GUN} --detector detectors.csv --field map.txt"), 0);
    shell.run("reco events --detector detectors.csv -o results", 0);
    shell.fails("validate events results --json map.txt --overwrite", "it is an input too");
    shell.fails("validate events results --json same --html ./same", "the same file");
    assert_eq!(shell.read("map.txt"), map(3.0));
}

#[test]
fn a_run_is_resumed_in_the_same_field_but_not_through_a_pipe() {
    let shell = Shell::new().with_small_events().with("conditions.toml", "");
    shell.run("reco in -o spelt --events 1 --field 2T", 0);
    shell.run("reco in -o spelt --resume --field 2.0T", 0);
    make_pipe(&shell, "conditions.toml");
    for (flags, status) in [("--events 1", 0), ("--resume", 1)] {
        std::thread::scope(|scope| {
            scope.spawn(|| fs::write(shell.path("conditions.toml"), "version = 1\n"));
            shell.run(&format!("reco in -o piped --conditions conditions.toml {flags}"), status);
        });
    }
}

#[test]
fn results_of_other_measurements_are_refused() {
    let shell = Shell::new();
    for (name, particles) in [("few", 20), ("more", 40)] {
        shell.run(
            &format!("simulate -o {name} --events 1 --particles {particles} --smear 0.01,0.01"),
            0,
        );
    }
    shell.run("reco few --from measurements -o results", 0);
    shell.run("validate few results", 0);
    shell.fails("validate more results", "belong to other events");
    shell.fails("display more results --from measurements -o page.html", "belong to other events");
}
