//! Tests of the binning, and of the output formats of a report.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn bins_partition_the_targets() {
    let fixture = Fixture::new(&[PION, PION, Particle { pt: 0.6, eta: -1.1, ..PION }]);
    let report: Value =
        fixture.tracks(&[true_track(0), true_track(2)]).report().json().parse().unwrap();
    let bins = |variable: &str| -> Value {
        let bins = report["tracks"][variable].as_array().unwrap().iter();
        bins.map(|bin| json!([bin["low"], bin["targets"], bin["double"], bin["count"]])).collect()
    };
    assert_eq!(bins("by_pt"), json!([[0.5, 1, 1.0, 1], [1.7, 2, 0.5, 1]]));
    assert_eq!(bins("by_eta"), json!([[-1.25, 1, 1.0, 1], [0.0, 2, 0.5, 1]]));
    assert_eq!(bins("by_phi"), json!([[0.0, 3, 2.0 / 3.0, 2]]));
}

#[test]
fn two_runs_are_shown_together_and_their_labels_are_escaped() {
    let fixture = Fixture::new(&[PION; 30]);
    fixture.tracks(&Vec::from_iter((0..30).map(true_track))).lists(
        "other",
        "tracks",
        &[true_track(0)],
    );
    let report =
        fixture.run(|v| v.label("<b>&\u{1}a").compare(fixture.path("other"), "</svg><i>")).unwrap();
    let json: Value = report.json().parse().unwrap();
    assert_eq!(json["compare"]["tracks"]["double_pt1"], 1.0 / 30.0);

    report.write_plots(&fixture.path("plots")).unwrap();
    let plot = fs::read_to_string(fixture.path("plots/tracks-double-eta.svg")).unwrap();
    for text in [plot, report.html()] {
        assert!(text.contains("&lt;b&gt;&amp; a") && text.contains("&lt;/svg&gt;&lt;i&gt;"));
        assert!(!text.contains("<b>") && !text.contains("<i>"));
    }
}

#[test]
fn the_name_of_a_trigger_line_is_escaped() {
    let (fixture, name) = (Fixture::new(&[PION]), "<script>");
    let decision = serde_json::json!({
        "accepted": true, "passes_global_cut": true, "fired": [name], "accepted_by": [name],
    });
    let run = serde_json::json!({
        "events": [{"event": 0, "decision": decision}], "selections": {"lines": [{"name": name}]},
    });
    fs::write(fixture.tracks(&[true_track(0)]).path("results/run.json"), run.to_string()).unwrap();
    let page = fixture.report().html();
    assert!(page.contains("&lt;script&gt;") && !page.contains(name));
}
