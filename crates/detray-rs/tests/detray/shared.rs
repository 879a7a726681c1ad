//! The detectors that detray itself wrote, and the crossings that it found in them.

use std::process::Command;

use algebra::{Real, Scalar};
use detray::builder::Geometry;
use detray::check::Check;
use detray::geometry::General;
use detray::stepper::{HelixStepper, Stepper};
use detray::{FreeState, Trajectory, json};
use tempfile::TempDir;
use vecmem::Image;

use crate::files::assert_survives_a_round_trip;
use crate::support::*;

fn unpack(name: &str) -> (TempDir, Geometry) {
    let archive =
        format!("{}/public/detray/{name}.tar.xz", std::env::var("TRACCC_SHARED").unwrap());
    let folder = TempDir::new().unwrap();
    let mut tar = Command::new("tar");
    assert!(
        tar.args(["--strip-components=1", "-xf", &archive, "-C"])
            .arg(folder.path())
            .status()
            .unwrap()
            .success()
    );
    let geometry = json::read_folder(&folder).unwrap();
    assert_eq!(Check::new().run::<General<f64>>(&geometry).unwrap().faults, []);
    assert_survives_a_round_trip(&geometry);
    (folder, geometry)
}

fn rows(folder: &TempDir, name: &str) -> Vec<Vec<f64>> {
    let text = std::fs::read_to_string(folder.path().join(name)).unwrap();
    text.lines().skip(1).map(|line| line.split(',').map(|x| x.parse().unwrap()).collect()).collect()
}

/// Returns three numbers of crossings: all that detray found, those of them that this crate finds
/// too, and those that only this crate finds.
fn against_detray<S: Real>(
    folder: &TempDir,
    geometry: &Geometry,
    stepper: impl Stepper<S>,
) -> [usize; 3] {
    let (mut image, modules) = (Image::new().unwrap(), surfaces(geometry));
    let view = geometry.store::<General<S>>(&mut image).unwrap();
    let (detector, all, mut counts, mut worst) =
        (view.on(image.arena()), rows(folder, "crossings.csv"), [0; 3], 0.0);
    // The detector-wide index of a surface is a field of its identifier.
    let module = |index: f64| {
        geometry.modules().iter().position(|m| m.id() >> 27 & 0x1f_ffff == index as u64).unwrap()
            as u32
    };
    for row in rows(folder, "start.csv") {
        let start =
            FreeState::from_momentum(v(row[1], row[2], row[3]), v(row[4], row[5], row[6]), row[7]);
        let (ours, helix) =
            (navigate(detector, &stepper, &start), Trajectory::helix(&start, TWO_TESLA));
        // Brute force decides each crossing that only one of the two libraries finds.
        assert_as_brute_force(
            &modules,
            helix,
            |point| detector.volume_at(point.cast()).is_some(),
            &ours,
        );
        let theirs: Crossings = all
            .iter()
            .filter(|c| c[0] == row[0])
            .map(|c| (module(c[2]), v(c[3], c[4], c[5])))
            .collect();
        for &(index, position) in &theirs {
            if let Some(place) = index_in(&ours, (index, position)) {
                (counts[1], worst) =
                    (counts[1] + 1, (ours[place].1 - position).norm().greater(worst));
            } else {
                let surface = &modules[index as usize];
                let local = surface.transform.point_to_local(position);
                assert!(
                    !surface.mask.contains(local, [-ACCURACY; 2]),
                    "{index} at {position:?} is not in {ours:?}"
                );
            }
        }
        counts[0] += theirs.len();
        counts[2] += ours.iter().filter(|&&crossing| index_in(&theirs, crossing).is_none()).count();
    }
    println!(
        "{}: detray's, shared, only ours: {counts:?}; at most {worst:.5} mm apart",
        geometry.name()
    );
    counts
}

fn crosses_as_detray(name: &str, modules: usize) {
    let (folder, geometry) = unpack(name);
    assert_eq!(geometry.modules().len(), modules);
    for [theirs, shared, only_ours] in [
        against_detray::<f32>(&folder, &geometry, rkn(TWO_TESLA)),
        against_detray(&folder, &geometry, HelixStepper::new(TWO_TESLA.z)),
    ] {
        assert!(theirs > 900 && 100 * shared > 97 * theirs && 100 * only_ours < 3 * theirs);
    }
}

#[test]
#[ignore = "needs the shared folder"]
fn shared_toy_detector() {
    crosses_as_detray("toy", 4004);
}

#[test]
#[ignore = "needs the shared folder"]
fn shared_wire_chamber() {
    crosses_as_detray("wire-chamber", 867);
}

#[test]
#[ignore = "needs the shared folder"]
fn shared_telescope() {
    let geometry = unpack("telescope").1;
    assert_eq!((geometry.modules().len(), geometry.layers().len()), (5, 5));
    assert!(geometry.modules().iter().all(|m| m.surface().material.sheets()[0].thickness == 0.08));
}
