//! Tests on detectors and tracks from other projects. `TRACCC_SHARED` names the folder that has their files.

use std::array::from_fn;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use traccc::io::DetectorFiles;
use traccc::io::table::Table;
use traccc::{Backend, Config, Detector, NavigatorKind};
use traccc_sim::{Recording, Simulator};

use crate::simulated::*;
use crate::support::*;

/// Returns the path of `name` in the folder `TRACCC_SHARED`.
pub fn shared(name: &str) -> PathBuf {
    Path::new(&std::env::var("TRACCC_SHARED").unwrap()).join(name)
}

/// Reads a detector from a tar `archive` of detray JSON, with an optional digitization file. Both paths are
/// relative to `TRACCC_SHARED`.
fn unpack(archive: &str, segmentation: Option<&str>) -> Detector {
    let folder = TempDir::new().unwrap();
    let status =
        Command::new("tar").arg("-xf").arg(shared(archive)).arg("-C").arg(folder.path()).status();
    assert!(status.unwrap().success());
    let mut files = DetectorFiles::new(&folder);
    files.segmentation = segmentation.map(|name| shared(name).into());
    files.read().unwrap()
}

#[test]
#[ignore = "needs TRACCC_SHARED"]
fn shared_wire_chamber_and_telescope_fit_with_unit_pulls() {
    let wires = unpack("public/detray/wire-chamber.tar.xz", None);
    let in_wires =
        gun_in(&wires, pions(2000).pt(1.0..=10.0).eta(-1.0..=1.0)).smear([0.05, f64::INFINITY]);
    let planes = unpack("public/detray/telescope.tar.xz", None);
    let along_x = pions(2000).p(1.0..=10.0).eta(-0.2..=0.2).phi(-0.2..=0.2);
    let in_planes = gun_in(&planes, along_x).vertex([-50.0, 0.0, 0.0]).smear([0.05; 2]);
    for (detector, simulator) in [(&wires, in_wires), (&planes, in_planes)] {
        let truth = shoot(simulator);
        let (builder, event) = fit_of(detector, &truth);
        assert_unit(pulls(&truth, &builder.build().unwrap().reconstruct(&event).unwrap()));
    }
}

#[test]
#[ignore = "needs TRACCC_SHARED"]
fn shared_detray_json_finds_the_tracks_of_the_built_in_detector() {
    let detector = unpack("detector/detray-json.tar.xz", Some("detector/segmentation.csv"));
    let reconstructor = at_2_tesla(&detector).backend(Backend::Cpu).build().unwrap();
    assert_eq!(reconstructor.navigator(), NavigatorKind::Portals);
    let [theirs, ours] = [reconstructor, on_cpu().build().unwrap()].map(|reconstructor| {
        let result = reconstructor.reconstruct(&CROWDED).unwrap();
        result.tracks().filter(|track| track.pt() > 0.7).collect::<Vec<_>>()
    });
    let same = ours.iter().filter(|track| theirs.iter().any(|other| other.hits == track.hits));
    assert!(same.count() * 100 >= 95 * ours.len().max(theirs.len()));
}

#[test]
#[ignore = "needs TRACCC_SHARED"]
fn shared_open_data_detector_needs_no_settings_of_its_own() {
    let example = |name| format!("../../examples/odd/{name}").into();
    let mut files = DetectorFiles::new(shared("public/odd/odd.csv.gz"));
    files.segmentation = Some(example("digitization.json"));
    files.material = ["material-modules.csv", "material-passive.csv"].map(example).into();
    let detector = files.read().unwrap();
    let particles = Recording::read(format!("{DATA}/ttbar_small")).unwrap();
    let truth = shoot(Simulator::builder(&detector).generator(particles));
    let reconstructor = at_2_tesla(&detector).backend(Backend::Cpu).build().unwrap();
    let result = reconstructor.reconstruct(&truth.cell_event(&detector).unwrap()).unwrap();
    let (efficiency, fakes) = efficiency_and_fakes(&truth, &result, |particle, hits| {
        let [x, y, z] = particle.momentum;
        particle.barcode.is_primary() && x.hypot(y) > 1.0 && z.abs() < 6.0 * x.hypot(y) && hits >= 7
    });
    assert!(efficiency >= 0.97 && fakes <= 0.005, "{efficiency} {fakes}");
    assert!(result.tracks().any(|track| (track.ndf as usize) < 2 * track.hits.len() - 5));
}

/// Compares with ACTS's adaptive multi-vertex finder on the event of its unit tests. `--nocapture` prints
/// the table that `docs/vertexing.md` summarises.
#[test]
#[ignore = "needs TRACCC_SHARED"]
fn shared_acts_vertices_are_found() {
    let table = |kind: &str, names: &[&str]| {
        let path = shared(&format!("public/acts-vertexing/vertexing_event_mu20_{kind}.csv"));
        let (table, mut rows) = (Table::read(&path.into(), &["d0", "posx"]).unwrap(), Vec::new());
        let read = table.for_each_row(|row| {
            let values = names.iter().map(|name| row.get(table.column(name)?));
            values.collect::<Result<Vec<f64>, _>>().map(|values| rows.push(values))
        });
        read.map(|()| rows).unwrap()
    };
    // The file's momenta are in MeV.
    let (names, units) = (["D0", "Z0", "Phi", "Theta", "QovP"], [1.0, 1.0, 1.0, 1.0, 1e3]);
    let pairs: Vec<_> = (0..25usize)
        .map(|i| format!("cov{}{}", names[(i / 5).min(i % 5)], names[(i / 5).max(i % 5)]))
        .collect();
    let columns: Vec<_> = ["d0", "z0", "phi", "theta", "q/p"]
        .into_iter()
        .chain(pairs.iter().map(String::as_str))
        .collect();
    let beam = table("beamspot", &["posX", "posY", "posZ", "covXX"]).remove(0);
    let tracks = table("tracks", &columns).into_iter().map(|row| {
        let covariance = from_fn(|i| from_fn(|j| row[5 + 5 * i + j] * units[i] * units[j]));
        (from_fn(|i| row[i] * units[i]), covariance)
    });
    let mut config = Config::default();
    config.primary_vertices.beam_width = beam[3].sqrt();
    // The file's perigees are relative to the beam line, so the beam spot is at the origin.
    let ours =
        traccc::find_primary_vertices(&Vec::from_iter(tracks), [0.0; 3], 2.0, &config).unwrap();
    let mut theirs = table("vertices_AMVF", &["posZ", "covZZ", "nTracks"]);
    let hardest = theirs[0][0];
    theirs.sort_by(|a, b| a[0].total_cmp(&b[0]));
    ours.iter().for_each(|v| {
        println!(
            "ours {:9.3} ± {:.3} {:3} {:.1}",
            v.position[2],
            v.covariance[2][2].sqrt(),
            v.tracks,
            v.ndf
        )
    });
    theirs.iter().for_each(|v| println!("ACTS {:9.3} ± {:.3} {:3}", v[0], v[1].sqrt(), v[2]));
    let is_found =
        |v: &&Vec<f64>| ours.iter().any(|own| (own.position[2] - v[0]).abs() < 2.0 * v[1].sqrt());
    let found = theirs.iter().filter(is_found).count();
    assert_eq!(theirs.len(), 24);
    assert!(found >= 23, "only {found} of ACTS's vertices are found");
    assert!(ours.len() <= found, "{} vertices match only {found} of ACTS's", ours.len());
    assert!(ours.iter().any(|own| own.is_hard_scatter && (own.position[2] - hardest).abs() < 0.05));
}
