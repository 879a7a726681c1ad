//! The muons of `traccc detector check`, and the causes of their losses.

use detray::builder::{Barrel, DetectorBuilder, Geometry, Mask, Telescope};
use detray::geometry::Rectangle;

use crate::cli::Shell;
use crate::simulated::WIRES;

/// Returns eight barrels at radii of 40 to 320 mm, which all end at |z| = 300 mm.
fn barrels() -> Geometry {
    let mut geometry = DetectorBuilder::new("barrels");
    for layer in 1..=8 {
        let barrel = Barrel::new(40.0 * f64::from(layer), 14 * u32::from(layer), 10, [10.0, 30.0]);
        geometry.modules(barrel.tilt(0.15).modules(1, layer));
    }
    geometry.build().unwrap()
}

/// Checks `geometry` with these `flags`, and returns the output. The file `dead.toml` lists `dead`.
fn check(geometry: &Geometry, dead: &[u64], flags: &str) -> String {
    let mut shell = Shell::new().with("dead.toml", &format!("version = 1\ndead = {dead:?}\n"));
    for (name, text) in detray::json::write(geometry).unwrap() {
        shell = shell.with(&format!("in/{name}"), &text);
    }
    let [output, _] = shell.run(&format!("detector check --detector in --tracks 0 {flags}"), 0);
    output
}

/// Returns the numbers in the line of `output` that begins with `start`, after that start.
#[track_caller]
fn numbers(output: &str, start: &str) -> Vec<f64> {
    let line = output.lines().find_map(|line| line.strip_prefix(start)).expect(output);
    line.split([' ', ',']).filter_map(|word| word.parse().ok()).collect()
}

#[test]
fn nothing_is_lost_within_the_coverage() {
    let output = check(&barrels(), &[], "--particles 210 --set acceptance.max_eta=0.7");
    assert!(output.contains("found 210 of the 210") && !output.contains("lost"), "{output}");
}

#[test]
fn muons_beyond_the_ends_cross_too_few_layers() {
    // The third barrel ends at η = asinh(300/120) = 1.65, which leaves 45 % of |η| < 3.
    let output = check(&barrels(), &[], "--particles 1000");
    let [lost, ends @ ..] = &numbers(&output, "fewer than 3 layers crossed")[..] else { panic!() };
    assert!((400.0..500.0).contains(lost) && ends.len() == 4, "{output}");
    for (end, expected) in ends.iter().zip([-3.0, -1.65, 1.65, 3.0]) {
        assert!((end - expected).abs() < 0.11, "{output}");
    }
    assert_eq!(numbers(&output, "   2.0 to  2.5")[..12], [100.0; 12]);
}

#[test]
fn a_dead_wedge_is_found_where_it_is() {
    let geometry = barrels();
    let is_in_wedge = |module: &&detray::builder::Module| {
        let centre = module.transform().translation;
        centre.x > 0.0 && centre.y > 0.0
    };
    let dead = Vec::from_iter(geometry.modules().iter().filter(is_in_wedge).map(|m| m.id()));
    let flags = "--particles 1000 --set acceptance.max_eta=0.7 --conditions dead.toml";
    let output = check(&geometry, &dead, flags);
    let [lost, from, to] = numbers(&output, "dead modules")[..] else { panic!("{output}") };
    assert!(
        (210.0..290.0).contains(&lost) && from.abs() < 0.2 && (to - 1.57).abs() < 0.2,
        "{output}"
    );
    assert_eq!(numbers(&output, "found")[..2], [1000.0 - lost, 1000.0]);
    assert_eq!(numbers(&output, "   0.0 to  0.5").iter().filter(|&&lost| lost > 70.0).count(), 3);
}

#[test]
fn a_cut_of_track_finding_is_named() {
    let flags = "--particles 200 --set acceptance.max_eta=0.7 --set finding.max_chi2_per_ndf=0.1";
    let output = check(&barrels(), &[], flags);
    assert!(numbers(&output, "seeded, but not followed")[0] > 150.0, "{output}");
}

#[test]
fn a_detector_with_no_seeds_passes_and_says_how_its_tracks_are_found() {
    let planes = (1..=4).map(|i| 100.0 * f64::from(i));
    let telescope = Telescope::new(Mask::of::<Rectangle>(&[5.0, 5.0]), planes).build().unwrap();
    for (geometry, field, cause) in [
        (WIRES.geometry(), "2T", "it has only wires"),
        (&telescope, "2T", "is a telescope"),
        (&telescope, "0T", "by the finder \"telescope\""),
    ] {
        let output = check(geometry, &[], &format!("--particles 100 --field {field}"));
        assert!(output.contains(cause), "{output}");
    }
}
