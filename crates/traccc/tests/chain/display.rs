//! The data that `traccc display` puts into its page. `tests/display` tests the page in a browser.

use std::fs;

use serde_json::Value;

use crate::cli::Shell;

/// Runs `traccc display` with `arguments`, and returns the JSON that is embedded in the page.
pub fn data_of(shell: &Shell, arguments: &str) -> Value {
    shell.run(&format!("display {arguments} -o page.html"), 0);
    let page = shell.read("page.html");
    let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

/// Returns how many tracks of the page are of this `kind`, such as `found`, `duplicate` or `fake`.
fn count(data: &Value, kind: &str) -> usize {
    data["tracks"].as_array().unwrap().iter().filter(|track| track["kind"] == kind).count()
}

#[test]
fn the_page_is_the_same_for_stored_results_and_new_ones() {
    let shell = Shell::new().with_small_events();
    shell.run("reco in -o out", 0);
    let (data, counts) =
        (data_of(&shell, "in out --event 1"), &shell.json("out/run.json")["events"][1]["counts"]);
    let mut fresh = data_of(&shell, "in --event 1");
    assert_eq!(data["run"], "Results: out, with the preset default");
    fresh["run"] = data["run"].clone();
    assert!(data == fresh && data["tracks"][0]["residuals"][0][0][1].is_number());
    let len = |key: &str| data[key].as_array().unwrap().len();
    assert_eq!(counts["tracks"], count(&data, "found"));
    assert!(
        counts["measurements"] == len("hits") / 3 && counts["primary_vertices"] == len("vertices")
    );
    assert_eq!(len("modules"), 18_728);

    shell.run("convert in in.raw", 0);
    let without_truth = data_of(&shell, "in.raw out --event 1");
    assert!(
        without_truth["missed"].is_null() && counts["tracks"] == count(&without_truth, "track")
    );
}

#[test]
fn truth_tells_the_found_from_the_missed_the_fake_and_the_duplicate() {
    let shell = Shell::new().with_small_events();
    shell.run("truth in -o out", 0);
    let all = data_of(&shell, "in out --event 1");
    assert_eq!(all["missed"], serde_json::json!([]));

    // Track 0 is left out, 1 is there twice, and the fake has a hit of each of the next three.
    let name = "out/event000000001-tracks.csv";
    let text = shell.read(name);
    let of = |id: u32| text.lines().filter_map(move |row| row.strip_prefix(&format!("{id},")));
    let rows = text.lines().filter(|row| !row.starts_with("0,")).map(String::from);
    let rows = rows.chain(of(1).map(|hit| format!("9001,{hit}")));
    let rows = rows.chain((2..5).map(|id| format!("9002,{}", of(id).nth(id as usize).unwrap())));
    fs::write(shell.path(name), Vec::from_iter(rows).join("\n")).unwrap();
    let data = data_of(&shell, "in out --event 1");
    assert_eq!(
        ["found", "duplicate", "fake"].map(|kind| count(&data, kind)),
        [count(&all, "found") - 1, 1, 1]
    );
    assert_eq!(data["missed"].as_array().unwrap().len(), 1);
}

#[test]
fn results_that_cannot_be_repeated_are_shown_as_they_are() {
    let shell = Shell::new().with_small_events();
    shell.run("reco in -o out --precision f64 --stepper rkn --weights", 0);
    let track = &data_of(&shell, "in out")["tracks"][0];
    let row = shell.read("out/event000000000-track_params.csv");
    let d0: f64 = row.lines().nth(1).unwrap().split(',').nth(1).unwrap().parse().unwrap();
    assert!((track["fit"][0].as_f64().unwrap() - d0).abs() < 1e-12);
    assert!(track["residuals"][0].is_null() && track["measurements"][0].is_number());
}

#[test]
fn what_cannot_be_shown_is_named() {
    let shell = Shell::new().with_small_events();
    shell.run("reco in -o out --events 1", 0);
    shell.fails("display in --event 9 -o page.html", "event 9");
    shell.fails("display in out --event 1 -o page.html", "the folder has no tracks of event 1");
    let shell = shell
        .with("out/event000000000-tracks.csv", "track_id,geometry_id,local0,local1\n0,7,0,0\n");
    shell.fails("display in out -o page.html", "-tracks.csv, line 2: the detector has no module 7");
    assert!(!shell.path("page.html").exists());
}
