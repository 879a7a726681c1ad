//! Regions of interest.

use std::f64::consts::TAU;

use traccc::{Error, RegionOfInterest, Track};

use crate::back_ends::{On, on_all_back_ends};
use crate::cli::Shell;
use crate::support::*;

on_all_back_ends!(a_region_has_the_tracks_of_the_whole_event);

fn contains(region: &RegionOfInterest, track: &Track) -> bool {
    let ([eta, phi, z], within) =
        ([region.eta(), region.phi(), region.z()], |x, [low, high]: [f64; 2]| low < x && x < high);
    within(track.eta(), eta)
        && within(track.z0, z)
        && (track.phi - phi[0]).rem_euclid(TAU) < phi[1] - phi[0]
}

pub fn a_region_has_the_tracks_of_the_whole_event(on: On) {
    let across_pi = RegionOfInterest::new([-1.0, 0.5], [2.7, 3.6], [-200.0, 200.0]).unwrap();
    let forward = RegionOfInterest::new([1.2, f64::INFINITY], [-1.0, 0.5], [-20.0, 60.0]).unwrap();
    let lists = [vec![across_pi], vec![forward, across_pi]];
    let events = [
        SMALL[0].clone().with_regions(lists[0].clone()),
        SMALL[0].clone(),
        SMALL[0].clone().with_regions(lists[1].clone()),
    ];
    let results = on.with_best_simd(&on_cpu().regions(true).batch(3), &events);
    let whole = on_cpu().build().unwrap().reconstruct(&SMALL[0]).unwrap();
    assert!(results[1].tracks().eq(whole.tracks()));
    for (regions, result) in lists.iter().zip([&results[0], &results[2]]) {
        let wanted = Vec::from_iter(
            whole.tracks().filter(|track| regions.iter().any(|region| contains(region, track))),
        );
        assert!(
            wanted.len() > 10 && 2 * result.counts().seeds < whole.counts().seeds,
            "{}",
            wanted.len()
        );
        assert!(wanted.iter().all(|track| result.tracks().any(|found| found.hits == track.hits)));
    }
}

#[test]
fn bad_regions_are_errors() {
    for [eta, phi, z] in [
        [[1.0, 1.0], [0.0, 1.0], [0.0, 1.0]],
        [[0.0, 1.0], [3.0, -3.0], [0.0, 1.0]],
        [[0.0, 1.0], [0.0, 90.0], [0.0, 1.0]],
        [[0.0, 1.0], [0.0, 1.0], [0.0, f64::NAN]],
    ] {
        assert!(matches!(RegionOfInterest::new(eta, phi, z), Err(Error::Input(_))));
    }
    let region = RegionOfInterest::new([0.0, 1.0], [0.0, 1.0], [0.0, 1.0]).unwrap();
    for (has_regions, count, cause) in
        [(false, 1, "not built for those"), (true, 0, "from 1 to"), (true, 1025, "from 1 to")]
    {
        let event = SMALL[1].clone().with_regions(vec![region; count]);
        let error = on_cpu().regions(has_regions).build().unwrap().reconstruct(&event).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn the_program_reads_regions_for_each_event() {
    let table = |rows: &str| format!("event,eta_min,eta_max,phi_min,phi_max,z_min,z_max\n{rows}");
    let shell = (Shell::new().with_small_events())
        .with("r.csv", &table("0,-1,1,0,1,-99,99\n1,-3,3,-4,4,-300,300\n2,0,1,0,1,0,1\n"))
        .with("short.csv", &table("0,-1,1,0,1,-99,99\n"))
        .with("empty.csv", &table("0,-1,1,0,1,-99,99\n1,1,-1,0,1,-99,99\n"))
        .with("none.csv", &table(""));
    shell.run("convert in all.raw", 0);
    for command in [
        "reco in -o whole",
        "reco in -o part --regions r.csv",
        "reco all.raw -o raw --regions r.csv",
    ] {
        shell.run(command, 0);
    }
    let tracks =
        |folder: &str, event: u32| shell.read(&format!("{folder}/event00000000{event}-tracks.csv"));
    assert!(
        3 * tracks("part", 0).len() < tracks("whole", 0).len()
            && tracks("part", 1) == tracks("whole", 1)
    );
    assert_eq!(tracks("raw", 0), tracks("part", 0));
    shell.fails("reco in -o part --resume", "regions");
    shell.fails("reco in --regions short.csv", "short.csv: event 1 has no region");
    shell.fails("reco in --regions empty.csv", "empty.csv, line 3: the region is empty");
    shell.fails("reco in --regions none.csv", "the table has no region");
    shell
        .fails("reco in --regions r.csv --tracks whole", "regions of interest confine the seeding");
}
