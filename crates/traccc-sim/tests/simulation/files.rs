//! Particles as CSV, and the folder of events.

use std::fs;

use serde_json::json;
use traccc_io::{read_cells, read_measurements};
use traccc_sim::{Barcode, EventFolder, Recording, Species};

use crate::support::*;

#[test]
fn ids_and_species_in_each_layout() {
    let first = |head: &str, row: &str| {
        let text = format!("{head},vx,vy,vz,px,py,pz\n{row},1,2,3,4,5,6\n");
        let particle = read("p.csv", &text).unwrap().event(0).unwrap()[0];
        assert_eq!((particle.vertex, particle.momentum), ([1.0, 2.0, 3.0], [4.0, 5.0, 6.0]));
        (particle.barcode, particle.species)
    };
    let (packed, kaggle) = (3u64 << 52 | 9 << 24, 3u64 << 52 | 9 << 36);
    let barcode = Barcode::primary(3, 9);
    assert_eq!(
        first("particle_id,particle_type", &format!("{packed},-321")),
        (barcode, species(-321))
    );
    let pion = Species::new(0, species(211).mass, -1.0);
    assert_eq!(first("particle_id,q,nhits", &format!("{kaggle},-1,12")), (barcode, pion));
    let exotic = Species::new(17, 500.0, 0.5);
    assert_eq!(first("particle_type,m,q", "17,500,0.5"), (Barcode::primary(1, 1), exotic));
}

#[test]
fn errors_name_their_lines() {
    let faults = [
        ("m", "1", "1: no column `q`"),
        ("particle_id_pv,q", "1,1", "1: no column `particle_id_sv`"),
        ("particle_type", "25", "2: `particle_type` is 25, which is not known: add a column `m`"),
        ("m,q", "-1,1", "2: the mass must be"),
        ("q", "plus", "2: `q` is \"plus\""),
        ("particle_id,q", "5,1", "3: an earlier particle has this id"),
    ];
    for (head, row, expected) in faults {
        let rows = format!("{row},0,0,0,1,0,0\n").repeat(2);
        let error = read("p.csv", &format!("{head},vx,vy,vz,px,py,pz\n{rows}")).unwrap_err();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn what_is_written_reads_back() {
    let (scratch, detector) = (tempfile::tempdir().unwrap(), with_cells(grid([400, 1])));
    let builder = ideal(&detector).scattering(true).vertex_spread([3.0; 3]);
    let simulator = builder.generator(beam(13, 1.0, 2).vertices(5)).build().unwrap();
    let event = simulator.event(12).unwrap();
    EventFolder::create(scratch.path(), json!({}), false).unwrap().write(&event).unwrap();

    let particles = Recording::read(scratch.path()).unwrap().event(12).unwrap().to_vec();
    assert!(simulator.simulate(12, particles).unwrap() == event);
    let file = |kind| scratch.path().join(traccc_io::event_file_name(12, kind));
    let cells = read_cells(&file("cells").into(), &detector).unwrap();
    assert_eq!(cells.cell_count(), event.counts().cells);
    read_measurements(&file("measurements").into(), &detector).unwrap();
    assert!(fs::read_to_string(file("measurements")).unwrap().contains("\n0,1,\u{2},"));
    assert_eq!(fs::read_to_string(file("vertices")).unwrap().lines().count(), 6);
}

#[test]
fn only_a_simulations_own_events_are_replaced() {
    let scratch = tempfile::tempdir().unwrap();
    let create = |seed: u32, overwrite| EventFolder::create(scratch.path(), json!(seed), overwrite);
    let old = scratch.path().join("event000000003-hits.csv");
    fs::write(&old, "").unwrap();
    assert!(create(1, true).unwrap_err().cause.contains("event000000003-hits.csv"));
    fs::remove_file(&old).unwrap();

    create(1, false).unwrap();
    fs::write(&old, "").unwrap();
    assert!(create(2, false).unwrap_err().cause.contains("other settings"));
    // The settings are the same, but this run has not written the earlier event again.
    assert!(create(1, false).unwrap().finish(&[]).unwrap_err().cause.contains("--overwrite"));
    drop(create(2, true).unwrap());
    assert!(old.exists());
    create(2, true).unwrap().finish(&[]).unwrap();
    assert!(!old.exists());
    fs::write(scratch.path().join("event000000003-tracks.csv"), "").unwrap();
    assert!(create(2, true).unwrap_err().cause.contains("tracks.csv"));
}
