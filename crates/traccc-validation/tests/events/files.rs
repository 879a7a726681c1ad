//! Tests of the accepted file layouts, of errors in files, and of the truth tracks that are
//! written.

use std::fs;

use traccc_validation::{Cuts, write_truth_tracks};

use crate::support::*;

#[track_caller]
fn assert_fails(fixture: &Fixture, message: &str) {
    let error = fixture.run(|validation| validation).unwrap_err().to_string();
    assert!(error.contains(message), "{error}");
}

#[test]
fn hits_may_be_named_by_position_or_by_cell() {
    let fixture = Fixture::new(&[PION; 2]);
    let forms = [("local0,local1", "0.75,0", 0.25), ("channel0,channel1", "1,0", 0.0)];
    for (columns, place, distance) in forms {
        // The tracker's own ids are not read, and the last module has no measurement.
        let rows: String = (0..10).map(|h| format!("7,0,{},{place}\n", module(h))).collect();
        fixture.write(
            "results",
            "tracks",
            &format!("track_id,measurement_id,geometry_id,{columns}\n{rows}"),
        );
        assert_figures(
            &fixture.report(),
            "tracks",
            &[("complete_pt1", 1.0), ("purity", 0.9), ("distance", distance)],
        );
    }
}

#[test]
fn packed_barcodes_are_read() {
    let fixture = Fixture::new(&[PION, Particle { generation: 1, ..PION }]);
    let pack = |text: String| {
        let rows = text.lines().enumerate().map(|(i, line)| {
            let fields: Vec<_> = line.splitn(6, ',').collect();
            let parts = fields.iter().zip([52, 40, 24, 16, 0]);
            let id: u64 = parts.map(|(part, shift)| part.parse().unwrap_or(0u64) << shift).sum();
            format!(
                "{},{}\n",
                if i == 0 { "particle_id".into() } else { id.to_string() },
                fields[5]
            )
        });
        rows.collect()
    };
    fixture.edit("particles_initial", pack).edit("hits", pack).tracks(&[true_track(0)]);
    assert_figures(&fixture.report(), "tracks", &[("targets_pt1", 1.0), ("double_pt1", 1.0)]);
}

#[test]
fn a_header_alone_is_no_tracks_or_no_particles() {
    for (particles, targets) in [(&[PION][..], 1.0), (&[], 0.0)] {
        let report = Fixture::new(particles).tracks(&[]).report();
        assert_figures(
            &report,
            "tracks",
            &[("targets_pt1", targets), ("efficiency_pt1", 0.0), ("fake_rate", 0.0)],
        );
        assert_eq!(report.results.figure("tracks/fake_rate").unwrap().error, None);
        assert!(!(report.to_string() + &report.html()).contains("NaN"));
    }
}

#[test]
fn bad_results_are_named_by_file_and_line() {
    let fixture = Fixture::new(&[PION]);
    assert_fails(fixture.write("results", "other", ""), "has no file named like");
    assert_fails(fixture.write("results", "tracks", ""), "-tracks.csv: the file is empty");
    assert_fails(
        fixture.tracks(&[vec![0, 9]]),
        "-tracks.csv, line 3: the simulated event has no measurement 9",
    );
    assert_fails(
        fixture.write("results", "tracks", "track_id,geometry_id\n"),
        "line 1: no column `local0`",
    );
    let header = "track_id,d0,z0,phi,theta,qop,var_d0,var_z0,var_phi,var_theta,var_qop\n";
    let fits = |rows: &str| {
        fixture.tracks(&[true_track(0)]).write(
            "results",
            "track_params",
            &(header.to_owned() + rows),
        )
    };
    assert_fails(fits("0,x,0,0,1,1,1,1,1,1,1\n"), "-track_params.csv, line 2: `d0` is \"x\"");
    assert_fails(fits(&"0,0,0,0,1,1,1,1,1,1,1\n".repeat(2)), "line 3: track 0 is given twice");
    fs::remove_file(fixture.file("results", "tracks")).unwrap();
    assert_fails(&fixture, "not their -tracks.csv");
}

#[test]
fn inconsistent_truth_is_refused() {
    let fails = |kind, row: &str, message| {
        assert_fails(Fixture::new(&[PION]).tracks(&[]).edit(kind, |text| text + row), message);
    };
    let renamed = |text: String| text.replace("\n1,", "\n2,");
    assert_fails(
        Fixture::new(&[PION]).tracks(&[]).edit("hits", renamed),
        "no hit is of a particle",
    );
    fails(LINKS, "0,9\n", "-map.csv, line 11: `hit_id` is 9, but the hits have 9 rows");
    fails(LINKS, "0,0\n", "line 11: hit 0 is on module");
    fails(LINKS, "9,0\n", "line 11: the simulated event has no measurement 9");
    fails("measurements", "0,1,0,0\n", "line 11: measurement 0 is given twice");
    fails(
        "particles_initial",
        "1,0,0,0,0,0,0,0,1,1,1,1\n",
        "line 3: the particle [1, 0, 0, 0, 0] is given twice",
    );
}

#[test]
fn truth_tracks_follow_the_path_and_seeds_take_one_hit_of_a_layer() {
    let fixture = Fixture::new(&[Particle { charge: 0, ..PION }, PION]);
    let counts =
        write_truth_tracks(&fixture.events(), &Cuts::default(), &fixture.path("results")).unwrap();
    assert_eq!([counts.tracks, counts.seeds], [1, 1]);
    for (kind, hits) in [("tracks", true_track(0)), ("seeds", vec![0, 2, 3])] {
        let rows: String =
            hits.iter().map(|&h| format!("0,{},{},1.0,0.0\n", 9 + h, module(h))).collect();
        let text = fs::read_to_string(fixture.file("results", kind)).unwrap();
        assert_eq!(text, format!("track_id,measurement_id,geometry_id,local0,local1\n{rows}"));
    }
}

#[test]
fn a_true_measurement_has_its_hit() {
    let m = Fixture::new(&[PION; 2]).events().true_measurements(0).unwrap()[10];
    assert_eq!((m.measurement_id, m.geometry_id, m.local), (16, module(7), [1.0, 0.0]));
    assert_eq!((m.position, m.momentum), ([37.0, 0.0, 7.0], [2.0, 0.0, 0.0]));
}

// acts-project/traccc#1173
#[test]
fn a_row_of_type_0_is_no_target() {
    let fixture = Fixture::new(&[PION; 2]);
    let with_types = |text: String| {
        let rows = text.lines().zip(["particle_type", "13", "0"]);
        rows.map(|(row, pdg)| format!("{row},{pdg}\n")).collect()
    };
    fixture.edit("particles_initial", with_types).tracks(&[true_track(0)]);
    assert_figures(&fixture.report(), "tracks", &[("targets_pt1", 1.0), ("double_pt1", 1.0)]);
}

#[test]
fn the_particles_may_have_either_name() {
    let fixture = Fixture::new(&[PION; 2]);
    let [old, new] = ["particles_initial", "particles"].map(|kind| fixture.file("events", kind));
    std::fs::rename(old, new).unwrap();
    assert_figures(&fixture.tracks(&[true_track(0)]).report(), "tracks", &[("double_pt1", 0.5)]);
}
