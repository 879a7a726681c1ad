//! Detectors that others wrote. `TRACCC_SHARED` names the folder that has them.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use traccc::io::DetectorFiles;
use traccc::{Backend, Detector, NavigatorKind, Reconstructor};
use traccc_sim::{Recording, Simulator};

use crate::simulated::*;
use crate::support::*;

fn shared(name: &str) -> PathBuf {
    Path::new(&std::env::var("TRACCC_SHARED").unwrap()).join(name)
}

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
    let reconstructor = Reconstructor::builder(&detector).backend(Backend::Cpu).build().unwrap();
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
    let reconstructor = Reconstructor::builder(&detector).backend(Backend::Cpu).build().unwrap();
    let result = reconstructor.reconstruct(&truth.cell_event(&detector).unwrap()).unwrap();
    let (efficiency, fakes) = efficiency_and_fakes(&truth, &result, |particle, hits| {
        let [x, y, z] = particle.momentum;
        particle.barcode.is_primary() && x.hypot(y) > 1.0 && z.abs() < 6.0 * x.hypot(y) && hits >= 7
    });
    assert!(efficiency >= 0.97 && fakes <= 0.005, "{efficiency} {fakes}");
    assert!(result.tracks().any(|track| (track.ndf as usize) < 2 * track.hits.len() - 5));
}
