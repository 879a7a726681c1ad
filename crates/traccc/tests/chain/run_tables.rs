//! Tables with a column `event`, as results and as input, and the choice of tables.

use std::fs;
use std::process::Stdio;

use traccc::io::Source;

use crate::cli::Shell;

const KINDS: [&str; 4] = ["measurements", "tracks", "track_params", "vertices"];
const FORMATS: [&str; 2] = ["csv", "parquet"];

fn text(shell: &Shell, name: &str) -> String {
    Source::from(shell.path(name)).text().unwrap()
}

fn names(shell: &Shell, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(shell.path(folder)).unwrap();
    let mut names = Vec::from_iter(entries.map(|e| e.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

/// Joins the tables of `events` in `folder`, whose names end in `ending`, into one with a column `event`.
fn joined(shell: &Shell, folder: &str, ending: &str, events: &[u64]) -> String {
    let mut all = String::new();
    for event in events {
        let table = text(shell, &format!("{folder}/event{event:09}-{ending}"));
        let (header, rows) = table.split_once('\n').unwrap();
        if all.is_empty() {
            all = format!("event,{header}\n");
        }
        all.extend(rows.lines().map(|row| format!("{event},{row}\n")));
    }
    all
}

fn report(shell: &Shell, results: &str) -> serde_json::Value {
    shell.run(&format!("validate in {results} --json report.json"), 0);
    let report = shell.json("report.json");
    serde_json::json!([report["tracks"], report["track_params"], report["vertices"]])
}

/// Returns a shell with `count` events in `many.csv`. Every fifth has a single cell, and so no track.
fn with_many_events(count: u64) -> Shell {
    let shell = Shell::new().with_small_event();
    let cells = shell.read("in/event000000004-cells.csv");
    let (header, rows) = cells.split_once('\n').unwrap();
    let mut all = format!("event,{header}\n");
    for event in 0..count {
        let rows = rows.lines().take(if event % 5 == 4 { 1 } else { usize::MAX });
        all.extend(rows.map(|row| format!("{event},{row}\n")));
    }
    shell.with("many.csv", &all)
}

#[test]
fn a_run_table_has_the_rows_of_the_events_tables_and_is_read_like_them() {
    let shell = Shell::new().with_small_events();
    for format in FORMATS {
        let flags = format!("--format {format} --skip 1 --overwrite");
        shell.run(&format!("reco in -o each {flags}"), 0);
        shell.run(&format!("reco in -o all --layout run {flags}"), 0);
        assert_eq!(names(&shell, "all").len(), KINDS.len() + 1);
        for kind in KINDS {
            let expected = joined(&shell, "each", &format!("{kind}.{format}"), &[1, 2]);
            assert!(text(&shell, &format!("all/{kind}.{format}")) == expected, "{kind}.{format}");
        }
        let expected = report(&shell, "each --skip 1");
        assert_eq!(report(&shell, "all --skip 1"), expected);
        for folder in ["each", "all"] {
            shell.run(&format!("display in {folder} --event 2 -o {folder}.html"), 0);
            shell.run(
                &format!("reco in --skip 1 --tracks {folder} -o {folder}-refit --overwrite"),
                0,
            );
        }
        assert!(
            shell.read("each.html").replace("Results: each", "Results: all")
                == shell.read("all.html")
        );
        let refit = |folder| shell.read(&format!("{folder}-refit/event000000002-track_params.csv"));
        assert_eq!(refit("each"), refit("all"));

        for shard in ["1/2", "0/2"] {
            shell.run(&format!("reco in -o all --layout run --shard {shard} {flags}"), 0);
        }
        assert!(shell.path(&format!("all/shard-1-of-2-tracks.{format}")).exists());
        assert!(!shell.path(&format!("all/tracks.{format}")).exists());
        assert_eq!(report(&shell, "all --skip 1"), expected);
    }
    for record in ["run.json", "shard-0-of-2.jsonl", "shard-1-of-2.jsonl"] {
        fs::remove_file(shell.path("all").join(record)).unwrap();
    }
    assert_eq!(report(&shell, "all --skip 1 --bz 2")[0], report(&shell, "each --skip 1")[0]);
}

#[test]
fn a_damaged_run_table_is_refused_and_resumed() {
    let shell = with_many_events(20);
    for format in FORMATS {
        let reco = format!("reco many.csv -o {format} --layout run --format {format}");
        let name = format!("{format}/tracks.{format}");
        shell.run(&reco, 0);
        let whole = fs::read(shell.path(&name)).unwrap();
        let mut flipped = whole.clone();
        flipped[whole.len() * 9 / 10] ^= 1;
        for (damaged, has_kept_events) in
            [(&whole[..whole.len() / 2], format == "csv"), (&flipped, true)]
        {
            fs::write(shell.path(&name), damaged).unwrap();
            let [_, messages] = shell.run(&format!("{reco} --resume"), 0);
            assert_eq!(messages.contains("resuming after"), has_kept_events, "{messages}");
            assert!(fs::read(shell.path(&name)).unwrap() == whole, "{name}");
        }
        assert_eq!(names(&shell, format).len(), KINDS.len() + 1);
        fs::write(shell.path(&name), &whole[..whole.len() - 30]).unwrap();
        shell.fails(&format!("display many.csv {format} -o page.html"), &name);
    }
}

#[test]
fn run_tables_are_whole_after_a_kill() {
    let shell = with_many_events(60);
    for format in FORMATS {
        let reco =
            |folder| format!("reco many.csv -o {folder}-{format} --layout run --format {format}");
        let table = |folder, kind| format!("{folder}-{format}/{kind}.{format}");
        shell.run(&reco("whole"), 0);
        let mut child = shell
            .command(&reco("killed"))
            .stderr(Stdio::null())
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        while !KINDS.iter().all(|kind| shell.path(&table("killed", kind)).exists()) {
            assert!(child.try_wait().unwrap().is_none_or(|status| status.success()));
            std::thread::yield_now();
        }
        child.kill().unwrap();
        child.wait().unwrap();
        for kind in &KINDS {
            let (part, whole) =
                (text(&shell, &table("killed", kind)), text(&shell, &table("whole", kind)));
            let event_of =
                |line: Option<&str>| line.map(|line| line.split(',').next().unwrap().to_owned());
            let rest = whole.strip_prefix(&part).unwrap();
            assert!(
                part.ends_with('\n')
                    && event_of(part.lines().last()) != event_of(rest.lines().next())
            );
        }
        shell.run(&format!("{} --resume", reco("killed")), 0);
        for kind in &KINDS {
            let bytes = |folder| fs::read(shell.path(&table(folder, kind))).unwrap();
            assert!(bytes("killed") == bytes("whole"), "{kind}.{format}");
        }
        assert_eq!(names(&shell, &format!("killed-{format}")).len(), KINDS.len() + 1);
    }
}

#[test]
fn run_tables_replace_nothing_of_another_job_unasked() {
    let shell = Shell::new().with_small_event();
    fs::create_dir(shell.path("out")).unwrap();
    let shell = shell.with("out/tracks.csv", "mine");
    shell.fails("reco in -o out --layout run", "tracks.csv, which is not of this run");
    shell.run("reco in -o out --overwrite", 0);
    assert_eq!(shell.read("out/tracks.csv"), "mine");
    shell.fails("reco in -o out --layout run", "`layout`");
    shell.run("reco in -o out --layout run --overwrite --tables measurements", 0);
    assert_eq!(names(&shell, "out"), ["measurements.csv", "run.json", "tracks.csv"]);
    shell.fails("reco out --from measurements -o out --overwrite", "input");
    shell.run("reco in -o out --overwrite --tables vertices", 0);
    assert_eq!(names(&shell, "out"), ["event000000004-vertices.csv", "run.json", "tracks.csv"]);
}

#[test]
fn a_repeat_that_fails_at_once_leaves_the_run_tables_whole() {
    let shell = Shell::new().with_small_events().with("in/event000000000-cells.csv", "no table");
    fs::remove_file(shell.path("in/event000000000-cells.csv.zst")).unwrap();
    shell.run("reco in -o out --layout run --keep-going", 1);
    let before = ["run.json", "tracks.csv"].map(|name| shell.read(&format!("out/{name}")));
    let shell = shell.with("out/tracks.parquet", "mine");
    shell.fails("reco in -o out --layout run", "event000000000-cells.csv");
    assert!(before == ["run.json", "tracks.csv"].map(|name| shell.read(&format!("out/{name}"))));
    shell.run("validate in out --skip 1", 0);
    shell.run("reco in -o out --skip 2 --overwrite", 0);
    assert_eq!(shell.read("out/tracks.parquet"), "mine");
    let shell = shell.with("out/hits.csv", "event,x,y,z\n0,1,2,3\n");
    shell.fails("reco in -o out --overwrite", "the folder holds input");
}

#[test]
fn the_chosen_tables_are_written_and_no_others() {
    let shell = Shell::new().with_small_event();
    shell.run("reco in -o all --states --candidates", 0);
    shell.run("reco in -o some --tables track_states,tracks", 0);
    shell.run("reco in -o seeds --tables seeds", 0);
    for (folder, kinds) in [("some", &["track_states", "tracks"][..]), ("seeds", &["seeds"])] {
        assert_eq!(names(&shell, folder).len(), kinds.len() + 1);
        for name in kinds.iter().map(|kind| format!("event000000004-{kind}.csv")) {
            assert_eq!(shell.read(&format!("{folder}/{name}")), shell.read(&format!("all/{name}")));
        }
    }
    shell.fails("reco in -o out --tables traks", "no table `traks`");
    shell.fails("reco in -o out --tables vertices --until tracks", "no table `vertices`");
}

#[test]
fn a_table_with_a_column_of_events_is_an_input_in_any_order() {
    let shell = Shell::new().with_small_events();
    shell.run("reco in -o each --skip 1 --layout run", 0);
    let cells = joined(&shell, "in", "cells.csv.zst", &[2, 1]);
    let mut rows = Vec::from_iter(cells.lines());
    fastrand::Rng::with_seed(1).shuffle(&mut rows[1..]);
    let shell = shell.with("all.csv", &cells).with("mixed.csv", &rows.join("\n"));
    for input in ["all.csv", "mixed.csv"] {
        shell.run(&format!("reco {input} -o out --layout run --overwrite"), 0);
        assert!(shell.read("out/tracks.csv") == shell.read("each/tracks.csv"), "{input}");
    }
    shell.run("reco in -o pq --skip 1 --layout run --format parquet", 0);
    for (input, output) in
        [("each/measurements.csv", "a"), ("pq/measurements.parquet", "b"), ("pq", "c")]
    {
        shell.run(&format!("reco {input} --from measurements -o {output} --layout run"), 0);
        assert!(shell.read(&format!("{output}/tracks.csv")) == shell.read("a/tracks.csv"));
    }
    assert!(shell.read("a/tracks.csv").lines().count() > 200);

    let (lines, columns) = (rows.len(), rows[0].split(',').count());
    let bad_row = format!("1{}\n", ",x".repeat(columns - 1));
    let shell = shell.with("bad.csv", &(cells.clone() + &bad_row));
    shell.fails("reco bad.csv", &format!("bad.csv, line {}", lines + 1));
    let shell = shell.with("in/event000000007-cells.csv", &cells);
    shell.fails("reco in --skip 3", "the row is of event 1, where event 2 was expected");
}
