//! A folder of results holds exactly one run, and the commands that read it go by its `run.json`.

use std::fmt::Write;
use std::fs;
use std::process::{Command, Stdio};

use traccc::io::run::Digest;
use traccc::io::{self, Source};

use crate::cli::Shell;
use crate::faults::contents;
use crate::support::*;

/// The flags for the detector of [`with_events`].
pub const APPARATUS: &str = "--detector detector.csv";

/// Returns a shell with a small barrel detector, and four events of ten muons in each of the folders `a` and
/// `b`.
pub fn with_events() -> Shell {
    let mut table = String::from(
        "volume_id,layer_id,module_id,cx,cy,cz,rot_xu,rot_xv,rot_xw,rot_yu,rot_yv,rot_yw,\
         rot_zu,rot_zv,rot_zw,module_t,module_minhu,module_maxhu,module_hv,pitch_u,pitch_v\n",
    );
    for (layer, module) in (1..=8).flat_map(|layer| (1..=16).map(move |module| (layer, module))) {
        let (sin, cos) = (f64::from(module) * std::f64::consts::TAU / 16.0).sin_cos();
        let ([x, y], half) = ([cos, sin].map(|own| 40.0 * f64::from(layer) * own), 8 * layer);
        let axes = format!("{},0,{cos},{cos},0,{sin},0,1,0", -sin);
        writeln!(
            table,
            "8,{},{module},{x},{y},0,{axes},0.15,{half},{half},400,0.05,0.1",
            2 * layer
        )
        .unwrap();
    }
    let shell = Shell::new().with("detector.csv", &table);
    shell.simulate("-o a --seed 1");
    shell.simulate("-o b --seed 2");
    shell
}

impl Shell {
    /// Simulates four events of ten muons in the detector `detector.csv`.
    fn simulate(&self, flags: &str) {
        self.run(
            &format!("simulate --events 4 --particles 10 --eta=-0.8:0.8 {APPARATUS} {flags}"),
            0,
        );
    }

    /// Runs `reco` in the detector of [`with_events`], and returns its messages.
    pub fn reco(&self, flags: &str, status: i32) -> String {
        let [_, messages] = self.run(&format!("reco {flags} --backend cpu {APPARATUS}"), status);
        messages
    }

    /// Checks that `reco` fails with `message`, and changes nothing in `folder`.
    #[track_caller]
    fn refuses(&self, flags: &str, folder: &str, message: &str) {
        let before = contents(self, folder);
        let messages = self.reco(&format!("{flags} -o {folder}"), 1);
        assert!(messages.contains(message), "{flags}: {messages}");
        assert!(contents(self, folder) == before, "{flags}");
    }

    /// Asserts that two folders hold the same files, byte for byte.
    #[track_caller]
    fn assert_same(&self, one: &str, other: &str) {
        let [one, other] = [one, other].map(|folder| contents(self, folder));
        assert!(one == other, "{:?}\n{:?}", one.keys(), other.keys());
    }

    /// Copies the files of the folder `from` into the new folder `to`.
    pub fn copy(&self, from: impl AsRef<std::path::Path>, to: &str) {
        fs::create_dir(self.path(to)).unwrap();
        for file in self.path("").join(from).read_dir().unwrap().map(Result::unwrap) {
            fs::write(self.path(to).join(file.file_name()), fs::read(file.path()).unwrap())
                .unwrap();
        }
    }

    /// Runs `reco a` with `flags` while event 2 is unreadable, and then repairs the event.
    fn with_bad_event(&self, flags: &str) {
        let sound = self.read(&cells("a", 2));
        fs::write(self.path(&cells("a", 2)), "junk").unwrap();
        assert!(self.reco(&format!("a {flags}"), 1).contains("event000000002-cells.csv"));
        fs::write(self.path(&cells("a", 2)), sound).unwrap();
    }
}

/// Returns the path of the cells of `event` in `folder`.
pub fn cells(folder: &str, event: u64) -> String {
    format!("{folder}/{}", io::event_file_name(event, "cells"))
}

/// Replaces a file with a named pipe, and returns the file's contents.
pub fn make_pipe(shell: &Shell, name: &str) -> String {
    let text = shell.read(name);
    fs::remove_file(shell.path(name)).unwrap();
    assert!(Command::new("mkfifo").arg(shell.path(name)).status().unwrap().success());
    text
}

#[test]
fn an_event_has_one_digest_in_any_form() {
    let shell = Shell::new();
    let rows = [(0, "1,2,0.5,1"), (9, "3,4,1,0"), (0, "2,2,0.25,2")];
    let digest = |rows: &[(usize, &str)]| {
        let row = |(module, rest): &(usize, _)| {
            format!("{},{rest}\n", DETECTOR.geometry().modules()[*module].id())
        };
        let text = String::from_iter(rows.iter().map(row));
        fs::write(
            shell.path("cells.csv"),
            format!("geometry_id,channel0,channel1,value,timestamp\n{text}"),
        )
        .unwrap();
        let source = Source::from(shell.path("cells.csv"));
        let event = io::read_cells(&source, &DETECTOR).unwrap();
        let raw = crate::raw::from_bytes(&crate::raw::to_bytes(std::slice::from_ref(&event))).0;
        let digest = Digest::of_cells(&source).unwrap();
        assert_eq!([&event, &raw[0]].map(|own| Digest::of_event(own, &DETECTOR)), [digest; 2]);
        digest
    };
    // Stored results contain digests, so this value must never change.
    assert_eq!(digest(&rows), Digest(3, 3269213249));
    assert_eq!(digest(&[rows[2], rows[0], rows[1]]), digest(&rows));
    for other in [(1, "1,2,0.5,1"), (0, "2,1,0.5,1"), (0, "1,2,0.75,1"), (0, "1,2,0.5,3")] {
        assert_ne!(digest(&[other, rows[1], rows[2]]), digest(&rows));
    }
}

#[test]
fn the_same_job_runs_again_and_another_is_refused() {
    let shell = with_events();
    shell.reco("a -o r", 0);
    shell.copy("r", "first");
    shell.copy("a", "moved");
    shell.reco("moved -o r --threads 3", 0);
    shell.assert_same("r", "first");

    shell.refuses("b", "r", "another input, whose event 0 differs");
    shell.refuses("a --events 3", "r", "another list of events");
    shell.refuses("a --field 3T", "r", "another `setup.field`");
    shell.refuses("a --until seeds", "r", "another `setup.until`");
    shell.refuses("a --format parquet", "r", "another `format`");
    shell.refuses("a --set fit.max_outliers=3", "r", "`setup.config.fit.max_outliers`");
    fs::copy(shell.path(&cells("b", 3)), shell.path(&cells("moved", 3))).unwrap();
    shell.refuses("moved", "r", "whose event 3 differs");
    fs::write(shell.path(&cells("moved", 0)), "junk").unwrap();
    shell.refuses("moved --keep-going", "r", "event000000000-cells.csv");
    shell.refuses("moved --overwrite", "r", "is as it was");

    shell.run("truth a -o true", 0);
    shell.refuses("a", "true", "event000000000-seeds.csv, which is not of this run");
    shell.reco("a --tracks true -o fitted", 0);
    shell.run("truth a -o true --pt 4 --overwrite", 0);
    shell.refuses("a --tracks true", "fitted", "another input");
}

#[test]
fn overwriting_leaves_only_the_new_run_and_the_files_of_others() {
    let shell = with_events().with(&cells("b", 1), "junk");
    let jobs = [
        ("a --states --weights", 0),
        ("b --keep-going", 1),
        ("a --skip 1 --events 2 --until seeds", 0),
        ("a --format parquet", 0),
        ("a --shard 1/2", 0),
        ("a --keep accepted", 0),
    ];
    for (index, (flags, status)) in jobs.into_iter().enumerate() {
        shell.reco(&format!("{flags} -o r --overwrite"), status);
        shell.reco(&format!("{flags} -o {index}"), status);
        for folder in [index.to_string()].into_iter().chain((index == 0).then(|| "r".into())) {
            for name in ["notes.txt", "event000000001-mine.csv"] {
                fs::write(shell.path(&folder).join(name), "mine").unwrap();
            }
        }
        shell.assert_same("r", &index.to_string());
    }
}

#[test]
fn resuming_refuses_another_input_or_apparatus() {
    let shell = with_events().with("conditions.toml", "version = 1\n");
    let flags = "--conditions conditions.toml";
    shell.reco(&format!("a -o whole {flags}"), 0);
    shell.with_bad_event(&format!("-o r {flags}"));
    shell.refuses(&format!("b --resume {flags}"), "r", "another input");
    let shell = shell.with("conditions.toml", "version = 1\nbeam_spot = [0, 0, 1]\n");
    shell.refuses(&format!("a --resume {flags}"), "r", "another `setup.conditions`");
    let shell = shell.with("conditions.toml", "version = 1\n");
    fs::rename(shell.path("a"), shell.path("moved")).unwrap();
    assert!(shell.reco(&format!("moved -o r --resume {flags}"), 0).contains("after 2 of 4"));
    shell.assert_same("r", "whole");
}

#[test]
fn resuming_redoes_what_a_loss_of_power_has_damaged() {
    let shell = with_events();
    shell.reco("a -o whole", 0);
    let change = |name: &str, change: fn(&mut Vec<u8>)| {
        let mut bytes = fs::read(shell.path(name)).unwrap();
        change(&mut bytes);
        fs::write(shell.path(name), bytes).unwrap();
    };
    let resumes = |after: &str| {
        let messages = shell.reco("a -o r --resume", 0);
        assert!(messages.contains(after), "{messages}");
        shell.assert_same("r", "whole");
    };
    shell.with_bad_event("-o r --keep-going");
    resumes("after 3 of 4");
    change("r/event000000000-tracks.csv", |bytes| _ = bytes.pop());
    change("r/event000000001-track_params.csv", |bytes| bytes[300..400].fill(0));
    fs::remove_file(shell.path("r/event000000003-vertices.csv")).unwrap();
    fs::write(shell.path("r/.traccc-unfinished-event000000003-x"), "").unwrap();
    resumes("after 1 of 4");
    change("r/run.json", Vec::clear);
    shell.refuses("a", "r", "its record cannot be read");
    resumes("from the first event");

    fs::remove_dir_all(shell.path("r")).unwrap();
    shell.with_bad_event("-o r");
    change("r/run.json", |bytes| bytes.fill(0));
    change("r/run.journal", |bytes| bytes.iter_mut().rev().take(50).for_each(|byte| *byte = 0));
    resumes("after 1 of 4");
}

#[test]
fn a_second_run_in_the_folder_is_refused_while_the_first_is_running() {
    let shell = with_events();
    shell.reco("a -o whole", 0);
    let last = make_pipe(&shell, &cells("a", 3));
    let mut first = shell.command(&format!("reco a -o r --backend cpu {APPARATUS}"));
    let mut first = first.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut pipe = fs::File::create(shell.path(&cells("a", 3))).unwrap();
    for flags in ["a", "a --resume", "b --overwrite", "a --shard 0/2 --overwrite"] {
        assert!(shell.reco(&format!("{flags} -o r"), 1).contains("another run is writing"));
    }
    shell.fails("validate a r", "a run that has not ended");
    std::io::Write::write_all(&mut pipe, last.as_bytes()).unwrap();
    drop(pipe);
    assert!(first.wait().unwrap().success());
    shell.assert_same("r", "whole");
}

#[test]
fn shards_in_one_folder_must_be_of_one_job() {
    let shell = with_events();
    shell.reco("a -o r --shard 0/2", 0);
    shell.refuses("b --shard 1/2", "r", "another input");
    shell.refuses("a --shard 1/2 --events 3", "r", "another list of events");
    shell.refuses("a --shard 1/3", "r", "in 2 shards, not 3");
    shell.refuses("a --shard 1/2 --field 3T", "r", "another `setup.field`");
    shell.fails("validate a r", "1 of 2 shards");
    shell.reco("a -o r --shard 1/2", 0);

    std::thread::scope(|scope| {
        for index in 0..2 {
            let shell = &shell;
            scope.spawn(move || shell.reco(&format!("b -o r --shard {index}/2 --overwrite"), 0));
        }
    });
    shell.reco("b -o whole", 0);
    assert_eq!(shell.read("r/run.json"), shell.read("whole/run.json"));
    // The same job may be split, or joined, when it is run again.
    shell.reco("b -o r", 0);
    shell.assert_same("r", "whole");
    shell.reco("b -o r --shard 0/3", 0);
    shell.run("validate b r", 0);
}

#[test]
fn a_shard_that_began_beside_one_of_another_input_withdraws() {
    let shell = with_events();
    let first = make_pipe(&shell, &cells("b", 2));
    let mut late = shell.command(&format!("reco b -o r --shard 1/2 --backend cpu {APPARATUS}"));
    let late = late.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut pipe = fs::File::create(shell.path(&cells("b", 2))).unwrap();
    shell.reco("a -o r --shard 0/2", 0);
    std::io::Write::write_all(&mut pipe, first.as_bytes()).unwrap();
    drop(pipe);
    let messages = String::from_utf8(late.wait_with_output().unwrap().stderr).unwrap();
    assert!(messages.contains("another input"), "{messages}");
    shell.reco("a -o alone --shard 0/2", 0);
    shell.assert_same("r", "alone");
}

#[test]
fn incomplete_results_are_refused() {
    let shell = with_events();
    let all_fail = |folder: &str, event: u64, message: &str| {
        shell.fails(&format!("validate a {folder}"), message);
        shell.fails(
            &format!("display a {folder} --event {event} -o page.html {APPARATUS}"),
            message,
        );
        shell.fails(&format!("submission a {folder} -o submission.csv {APPARATUS}"), message);
        assert!(!shell.path("page.html").exists() && !shell.path("submission.csv").exists());
    };
    shell.with_bad_event("-o stopped");
    all_fail("stopped", 0, "the run ended early");
    shell.with_bad_event("-o passed --keep-going");
    all_fail("passed", 2, "event 2 failed");
    shell.run("validate a passed --max-events 2", 0);

    shell.reco("a -o r", 0);
    let name = "r/event000000001-tracks.csv";
    let text = shell.read(name);
    fs::write(shell.path(name), &text[..=text.trim_end().rfind('\n').unwrap()]).unwrap();
    all_fail("r", 1, "the table is cut short or changed");
    let saved_anew = Vec::from_iter(text.lines().filter(|row| !row.starts_with("0,"))).join("\r\n");
    fs::write(shell.path(name), saved_anew).unwrap();
    all_fail("r", 1, "the table is cut short or changed");
    fs::remove_file(shell.path(name)).unwrap();
    all_fail("r", 1, "the file is missing");

    shell.reco("a -o part --skip 1 --events 2", 0);
    shell.fails("validate a part", "give --skip 1 --max-events 2");
    shell.run("validate a part --skip 1 --max-events 2", 0);
    shell.run(&format!("display a part -o page.html {APPARATUS}"), 0);
    assert!(shell.read("page.html").contains("a, event 1"));
    shell.fails(&format!("submission a part -o s.csv {APPARATUS}"), "needs every event");
    shell.reco("a -o decided --events 3 --keep decisions", 0);
    shell.run("validate a decided --json report.json", 0);
    assert_eq!(shell.json("report.json")["selections"]["events"], 3);
}

#[test]
fn results_of_other_events_are_refused_with_or_without_a_record() {
    let shell = with_events();
    shell.run(&format!("convert a a.raw {APPARATUS}"), 0);
    shell.reco("a.raw -o cells", 0);
    shell.reco("cells --from measurements -o measurements --field 2T --material sensors", 0);
    shell.run("truth a -o true", 0);
    for results in ["cells", "measurements", "true"] {
        shell.run(&format!("validate a {results} --json report.json"), 0);
        assert!(shell.json("report.json")["tracks"]["double_pt1"].as_f64().unwrap() > 0.8);
        shell.fails(&format!("validate b {results}"), "belong to other events");
        shell.run(&format!("display a {results} -o page.html {APPARATUS}"), 0);
        shell.fails(
            &format!("display b {results} -o page.html {APPARATUS}"),
            "belong to other events",
        );
        shell.run(&format!("submission a {results} -o {results}.csv {APPARATUS}"), 0);
        shell.run(&format!("submission b {results} -o wrong.csv {APPARATUS}"), 1);
    }
    shell.fails("validate a true --compare cells --common cells --skip 9", "leaves none");
    shell.reco("a -o decisions --keep decisions", 0);
    shell.fails("validate b decisions", "belong to other events");
}

#[test]
fn the_true_parameters_are_in_the_field_of_the_run() {
    let map = "0 -900 0 3\n0 900 0 3\n900 -900 0 3\n900 900 0 3\n";
    let shell = with_events().with("map.txt", map);
    shell.simulate("-o c --field map.txt");
    shell.reco("c -o r", 0);
    shell.run("truth c -o true", 0);
    let bz = |flags: &str| {
        shell.run(&format!("validate c {flags} --json report.json"), 0);
        shell.json("report.json")["cuts"]["bz"].as_f64().unwrap() as f32
    };
    assert_eq!([bz("true"), bz("r --bz 1")], [3.0, 1.0]);
    // Without the map the page has no residuals, but it draws the same tracks.
    let page = || {
        let data = crate::display::data_of(&shell, &format!("c r {APPARATUS}"));
        let tracks = data["tracks"].as_array().unwrap().iter();
        Vec::from_iter(
            tracks
                .map(|track| ["kind", "fit", "curvature", "points"].map(|key| track[key].clone())),
        )
    };
    let with_map = page();
    assert!(!with_map.is_empty());
    for name in ["map.txt", "c/simulation.json"] {
        fs::remove_file(shell.path(name)).unwrap();
    }
    assert!(bz("r") == 3.0 && page() == with_map);
}

#[test]
fn the_files_of_acts_own_chain_are_understood() {
    let shell = with_events();
    shell.reco("a -o r", 0);
    let report = || shell.run("validate a r", 0)[0].clone();
    let expected = report();
    for event in 0..4 {
        let path = |kind| shell.path("a").join(io::event_file_name(event, kind));
        let all = fs::read_to_string(path("particles_initial")).unwrap();
        fs::write(path("particles"), Vec::from_iter(all.lines().take(3)).join("\n")).unwrap();
        fs::rename(path("particles_initial"), path("particles_simulated")).unwrap();
        fs::write(path("vertices"), "x,y,z,T\n0,0,7,0\n").unwrap();
    }
    assert_eq!(report(), expected);

    for event in 0..4 {
        fs::write(shell.path(&cells("a", event)), "geometry_id,channel0,channel1,value\n").unwrap();
    }
    assert!(shell.reco("a -o smeared", 1).contains("--from measurements"));
    shell.reco("a -o smeared --from measurements", 0);
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn an_event_beyond_the_address_space_is_a_bad_event() {
    let shell = with_events();
    let cell =
        shell.read(&cells("a", 2)).lines().nth(1).unwrap().split(',').next().unwrap().to_owned();
    let rows = format!("{cell},1,1,1\n").repeat(3_000_000);
    let shell = shell.with(&cells("a", 2), &format!("geometry_id,channel0,channel1,value\n{rows}"));
    for mebibytes in (130..200).step_by(16) {
        let script = format!(
            "ulimit -v {}; exec '{}' reco a -o {mebibytes} --keep-going --backend cpu --threads 1 {APPARATUS}",
            mebibytes << 10,
            env!("CARGO_BIN_EXE_traccc")
        );
        let output = Command::new("sh").args(["-c", &script]).current_dir(shell.path(".")).output();
        assert_eq!(output.as_ref().unwrap().status.code(), Some(1), "{output:?}");
        let run = shell.json(&format!("{mebibytes}/run.json"));
        let has_failed = [0, 1, 2, 3].map(|event| run["events"][event]["error"].is_string());
        assert_eq!(has_failed, [false, false, true, false], "{output:?}");
    }
}
