//! Field maps and digitizations that do not fit the detector, and maps that are mirrored to fit.

use std::fmt::Write;

use traccc::detray::builder::{Barrel, DetectorBuilder};
use traccc::{Detector, MagneticField, Segmentation, io};
use traccc_sim::Simulator;

use crate::apparatus::{map, small_detector};
use crate::cli::Shell;
use crate::support::*;

/// Returns a field that has the symmetry of a solenoid, and no other.
fn solenoid_like([x, y, z]: [f64; 3]) -> [f64; 3] {
    [2e-7 * x * z, 1e-7 * y * z, 2.0 - 1e-7 * z * z + 1e-8 * x * x]
}

/// Samples [`solenoid_like`] in steps of 100 mm.
fn sampled(min: [f64; 3], max: [f64; 3]) -> MagneticField {
    let sizes = [0, 1, 2].map(|axis| ((max[axis] - min[axis]) / 100.0) as u32 + 1);
    let values = (0..sizes.iter().product()).map(|i: u32| {
        let node = [i / sizes[2] / sizes[1], i / sizes[2] % sizes[1], i % sizes[2]];
        solenoid_like([0, 1, 2].map(|axis| min[axis] + 100.0 * f64::from(node[axis])))
    });
    MagneticField::xyz_map(min, max, sizes, values.collect()).unwrap()
}

#[test]
fn a_mirrored_part_equals_the_whole_map() {
    let whole = sampled([-300.0, -250.0, -500.0], [300.0, 250.0, 500.0]);
    for (min, max) in [
        ([0.0, 50.0, 0.0], [300.0, 250.0, 500.0]),
        ([-300.0, -250.0, 0.0], [300.0, 250.0, 500.0]),
        ([-300.0, -250.0, -500.0], [0.0, -50.0, 0.0]),
    ] {
        assert_eq!(sampled(min, max).mirrored().unwrap(), whole);
    }
    assert!(whole.mirrored().unwrap_err().to_string().contains("ends at 0"));
    let dipole = MagneticField::xyz_map([0.0; 3], [1e3; 3], [2; 3], vec![[0.0, 1.0, 0.0]; 8]);
    assert!(dipole.unwrap().mirrored().unwrap_err().to_string().contains("symmetry of a solenoid"));
}

#[test]
fn half_a_map_is_refused_unless_it_is_mirrored() {
    let rows = |first: i32| {
        let mut text = String::new();
        for (r, z) in (0..5).flat_map(|r| (first..3).map(move |z| (100 * r, 100 * z))) {
            let [br, _, bz] = solenoid_like([r.into(), 0.0, z.into()]);
            writeln!(text, "{r} {z} {br} {bz}").unwrap();
        }
        text
    };
    let shell = small_detector().with("whole.txt", &rows(-2)).with("half.txt", &rows(0));
    let detector = "--detector detectors.csv";
    shell.fails(&format!("simulate -o events {detector} --field half.txt"), "mirror:FILE");
    shell.run(
        &format!("simulate -o events --events 1 --eta=-0.2:0.2 {detector} --field mirror:half.txt"),
        0,
    );
    shell.fails(&format!("reco events {detector} --field half.txt"), "z 0.0 to 200.0 mm");
    shell.run(&format!("reco events {detector} -o mirrored"), 0);
    shell.run(&format!("reco events {detector} -o whole --field whole.txt"), 0);
    let fits = |folder| shell.read(&format!("{folder}/event000000000-track_params.csv"));
    assert!(fits("mirrored") == fits("whole") && fits("whole").lines().count() > 50);
}

#[test]
fn a_field_in_other_units_is_refused() {
    let uniform = |scale: f64, tesla| {
        let (min, max) = ([0.0, -3100.0 * scale], [1200.0 * scale, 3100.0 * scale]);
        MagneticField::rz_map(min, max, [2, 2], vec![[0.0, tesla]; 4]).unwrap()
    };
    uniform(1.0, 4.0).check(DETECTOR.geometry()).unwrap();
    for (field, cause) in [
        (uniform(0.1, 2.0), "does not cover"),
        (io::named_field("solenoid:2,1.2,6").unwrap(), "18728 of 18728 modules"),
        (sampled([0.0; 3], [1200.0, 1200.0, 3100.0]), "does not cover"),
        (uniform(1.0, 10.0), "10.0 T at a module"),
        (uniform(1.0, 2e4), "implausible strength"),
        (uniform(1.0, 6e-4), "implausible strength"),
        (MagneticField::uniform(2000.0), "in tesla"),
    ] {
        let simulated = Simulator::builder(&DETECTOR).field(field.clone()).build().unwrap_err();
        let reconstructed = on_cpu().field(field).build().unwrap_err();
        for error in [simulated.to_string(), reconstructed.to_string()] {
            assert!(error.contains(cause), "{error}");
        }
    }
    let shell = small_detector().with("gauss.txt", &map(2e4));
    shell.fails("reco in --detector detectors.csv --material sensors --field gauss.txt", "Bz[kG]");
}

#[test]
fn cells_must_fit_their_modules() {
    let mut builder = DetectorBuilder::new("one barrel");
    builder.modules(Barrel::new(200.0, 16, 2, [48.0, 54.0]).modules(1, 1));
    let with_cells = |min, max| {
        let cells = Segmentation::new([960, 100], min, max, 0.2);
        Detector::new(builder.build().unwrap(), |_| Some(cells)).map_err(|error| error.to_string())
    };
    // A module may have an inactive margin without cells.
    with_cells([-42.0, -50.0], [42.0, 50.0]).unwrap();
    for (min, max, cause) in [
        ([-4.8, -5.4], [4.8, 5.4], "without cells"),
        ([-24.0, -54.0], [24.0, 54.0], "without cells"),
        ([0.0, 0.0], [96.0, 108.0], "without cells"),
        ([-48.0, -54.0], [144.0, 54.0], "far larger"),
        ([-34.0, -38.0], [34.0, 38.0], "at the edges"),
        ([-60.0, -54.0], [60.0, 54.0], "at the edges"),
        ([-24.0, -54.0], [72.0, 54.0], "at the edges"),
        ([-54.0, -48.0], [54.0, 48.0], "exchanged"),
    ] {
        let error = with_cells(min, max).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_digitization_of_half_the_pitch_is_refused() {
    let table = |factor: u32, scale: f64| {
        let mut text = String::from("geometry_id,bins0,min0,max0,bins1,min1,max1\n");
        for id in DETECTOR.geometry().modules().iter().map(|module| module.id()) {
            let Segmentation { bins, min, max, .. } = DETECTOR.segmentation(id).unwrap();
            let axis =
                |i: usize| format!("{},{},{}", factor * bins[i], scale * min[i], scale * max[i]);
            writeln!(text, "{id},{},{}", axis(0), axis(1)).unwrap();
        }
        text
    };
    // This table has twice the cells over the same range, so it still covers the modules exactly.
    let finer = table(2, 1.0);
    let shell = Shell::new().with_small_event().with("finer.csv", &finer);
    shell.fails("reco in --digitization finer.csv", "end at half of their range");
    shell.run("simulate -o one --events 1 --particles 1", 0);
    shell.fails("reco one --digitization finer.csv", "divided into other cells");
    let shell = shell.with("wider.csv", &table(1, 1.05)).with("same.csv", &table(1, 1.0));
    shell.fails("reco one --digitization wider.csv", "divided into other cells");
    shell.run("reco one --digitization same.csv", 0);
    let shell = shell.with("cm.csv", &finer.replace("8.4", "0.84"));
    shell.fails("detector check --digitization cm.csv", "cm.csv: the digitization does not fit");
}

#[test]
#[ignore = "needs TRACCC_SHARED"]
fn shared_detectors_fit_their_digitizations_and_maps() {
    let shared = crate::shared::shared;
    let generic = "public/digitization/generic-digi-geometric-config.json";
    let odd = "public/digitization/odd-digi-geometric-config.json";
    let maps = ["detector/solenoid-rz.txt", "detector/geant4/coil-rz.txt"]
        .map(|name| io::read_field(&shared(name).into()).unwrap());
    let coil = io::named_field("solenoid:2,1200,5200").unwrap();
    for (surfaces, cells) in [
        ("detector/detectors.csv", Some(generic)),
        ("public/acts-2021/trackml-detector.csv.xz", Some(generic)),
        ("public/kaggle/detectors.csv.gz", None),
        ("real/trackml/detectors.csv.xz", None),
        ("real/odd/detectors.csv.xz", Some("real/odd/digitization.json")),
        ("real/colliderml/detectors.csv.gz", Some(odd)),
        ("real/cms/detectors.csv.xz", Some("real/cms/segmentation.csv.xz")),
        ("real/fei4/detectors.csv", None),
        ("real/mimosa26/detectors.csv", None),
    ] {
        let mut files = io::DetectorFiles::new(shared(surfaces));
        files.segmentation = cells.map(|name| shared(name).into());
        let detector = files.read().unwrap();
        assert!(detector.has_cells(), "{surfaces}");
        for field in maps.iter().chain([&coil]) {
            field.check(detector.geometry()).unwrap();
        }
    }
}
