//! Bad events, interruptions and full disks, as the program meets them.

use std::collections::BTreeMap;
use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::cli::Shell;
use crate::support::*;

/// The number of events in `long.raw`.
const EVENTS: usize = 200;

/// Returns a shell whose folder has `long.raw`, a file of many small events.
fn with_long_run() -> Shell {
    let shell = Shell::new().with_small_event();
    shell.run("convert in one.raw", 0);
    shell.run(&format!("convert {} long.raw --renumber", ["one.raw"; EVENTS].join(" ")), 0);
    shell
}

/// Returns the bytes of each file in `folder`, by the file's name.
pub fn contents(shell: &Shell, folder: &str) -> BTreeMap<std::ffi::OsString, Vec<u8>> {
    let files = fs::read_dir(shell.path(folder)).unwrap().map(Result::unwrap);
    files.map(|file| (file.file_name(), fs::read(file.path()).unwrap())).collect()
}

#[test]
fn keep_going_lists_each_bad_event_and_does_the_rest() {
    let (cells, mut shell) = (small(1, "cells").text().unwrap(), Shell::new());
    for (event, text) in
        [&*cells, "geometry_id,channel0,channel1,value\n7,1,1,1\n", "", &cells, "nonsense"]
            .into_iter()
            .enumerate()
    {
        shell = shell.with(&format!("in/event00000000{event}-cells.csv"), text);
    }
    shell.fails(
        "reco in -o first",
        "event000000001-cells.csv, line 2: the detector has no module 7",
    );
    assert_eq!(shell.json("first/run.json")["events"].as_array().unwrap().len(), 1);
    let [_, errors] = shell.run("reco in -o all --keep-going", 1);
    assert!(
        errors.contains("no module 7") && errors.contains("3 of the 5 events failed"),
        "{errors}"
    );
    let run = shell.json("all/run.json");
    for (event, is_bad) in [false, true, true, false, true].into_iter().enumerate() {
        assert_eq!(run["events"][event]["error"].is_string(), is_bad);
        assert_ne!(shell.path(&format!("all/event00000000{event}-tracks.csv")).exists(), is_bad);
    }
    assert!(run["error"].is_null() && run["selections"]["events"] == 2);
    shell.run("reco in -o first --keep-going --resume", 1);
    assert!(contents(&shell, "first") == contents(&shell, "all"));
}

#[test]
fn keep_going_skips_damaged_records_and_headers() {
    let shell = with_long_run();
    let mut bytes = fs::read(shell.path("long.raw")).unwrap();
    let record = (bytes.len() - 64) / EVENTS - 16;
    for byte in [32 + record + 100, 32 + 2 * record + 9, 32 + 9 * record + 100] {
        bytes[byte] ^= 1;
    }
    fs::write(shell.path("long.raw"), bytes).unwrap();
    shell.fails(
        "reco long.raw --events 12 --keep decisions --keep-going -o out",
        "3 of the 12 events failed",
    );
    let run = shell.json("out/run.json");
    let failed =
        run["events"].as_array().unwrap().iter().filter(|entry| entry["error"].is_string());
    assert!(failed.map(|entry| entry["event"].as_u64().unwrap()).eq([1, 2, 9]));
}

#[cfg(unix)]
#[test]
fn a_run_that_is_stopped_or_killed_resumes_to_the_same_bytes() {
    let shell = with_long_run();
    shell.run("reco long.raw -o whole", 0);
    let whole = contents(&shell, "whole");
    for (signal, status) in [("INT", Some(130)), ("TERM", Some(143)), ("KILL", None)] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_traccc"));
        command
            .args(["reco", "long.raw", "--backend=cpu", "--threads=1", "-o", signal])
            .current_dir(shell.path("."));
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let journal = shell.path(&format!("{signal}/run.journal"));
        let has_entries =
            || fs::read_to_string(&journal).is_ok_and(|text| text.lines().count() > 2);
        while !(shell.path(&format!("{signal}/event000000020-vertices.csv")).exists()
            && has_entries())
        {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::sleep(Duration::from_millis(1));
        }
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -{signal} {}", child.id())])
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(child.wait().unwrap().code(), status);
        let so_far = contents(&shell, signal);
        assert!(so_far.len() < whole.len());
        assert!(
            so_far
                .iter()
                .filter(|file| file.0.as_encoded_bytes().starts_with(b"event"))
                .all(|(name, bytes)| whole[name] == *bytes)
        );

        shell.fails(&format!("reco long.raw -o {signal} --resume --weights"), "another `files`");
        shell
            .fails(&format!("reco long.raw -o {signal} --resume --preset fast"), "another `setup.");
        if status.is_some() {
            assert!(
                shell.json(&format!("{signal}/run.json"))["error"]
                    .as_str()
                    .unwrap()
                    .contains("interrupted")
            );
            shell.fails(
                &format!("reco long.raw -o {signal} --resume --skip 1"),
                "results of event 0",
            );
        }
        fs::write(&journal, [fs::read(&journal).unwrap(), b"{\"eve".into()].concat()).unwrap();
        assert!(
            shell.run(&format!("reco long.raw -o {signal} --resume"), 0)[1]
                .contains("resuming after")
        );
        assert!(contents(&shell, signal) == whole, "{signal}");
    }
}

#[cfg(unix)]
#[test]
fn a_file_that_cannot_be_written_whole_does_not_appear() {
    let shell = Shell::new().with_small_events();
    // No file may grow beyond 100 blocks, so a write fails as on a full disk.
    let script = format!(
        "trap '' XFSZ; ulimit -f 100; exec '{}' reco in -o out --backend cpu",
        env!("CARGO_BIN_EXE_traccc")
    );
    let output =
        Command::new("sh").args(["-c", &script]).current_dir(shell.path(".")).output().unwrap();
    assert!(
        output.status.code() == Some(1)
            && String::from_utf8(output.stderr).unwrap().contains("-measurements.csv: ")
    );
    shell.run("reco in -o whole", 0);
    let whole = contents(&shell, "whole");
    assert!(contents(&shell, "out").iter().all(|(name, bytes)| whole.get(name) == Some(bytes)));
    assert!(shell.run("reco in -o out --resume", 0)[1].contains("no interrupted run"));
    assert!(contents(&shell, "out") == whole);
}
