//! The default configuration on detectors and particles that it was not tuned for.

use detray::builder::{Barrel, DetectorBuilder, Module};
use traccc::{Conditions, Detector, ReconstructorBuilder, Segmentation};
use traccc_sim::{Gun, SimulatorBuilder, Species};

use crate::back_ends::{On, on_all_back_ends};
use crate::cli::Shell;
use crate::simulated::{SILICON, at_2_tesla, efficiency_and_fakes, gun_in, shoot};
use crate::support::{DETECTOR, on_cpu};

on_all_back_ends!(
    three_to_five_barrels_are_enough,
    half_barrels_with_their_own_numbers_are_one_layer,
    double_layers_are_one_layer,
    seeds_skip_two_layers_that_are_declared_dead,
    slow_protons_and_deuterons_are_found,
);

/// The radii of the barrels, in mm.
const RADII: [f64; 7] = [30.0, 60.0, 100.0, 150.0, 210.0, 280.0, 360.0];

/// Returns the modules of a barrel that covers |η| < 1.3.
fn barrel(radius: f64, volume: u8, layer: u16) -> Vec<Module> {
    let (staves, per_stave) = ((0.36 * radius).ceil() as u32, (radius / 17.0) as u32 + 3);
    Barrel::new(radius, staves, per_stave, [10.0, 30.0]).material(SILICON).modules(volume, layer)
}

fn pixel_detector(modules: impl IntoIterator<Item = Module>) -> Detector {
    let mut builder = DetectorBuilder::new("barrels");
    builder.modules(modules);
    let pixels = Segmentation::new([400, 1200], [-10.0, -30.0], [10.0, 30.0], 0.3);
    Detector::new(builder.build().unwrap(), |_| Some(pixels)).unwrap()
}

fn central_muons() -> Gun {
    Gun::default().vertices(4).particles(75).pt(0.6..=5.0).eta(-1.0..=1.0)
}

/// Asserts that 99 % of the simulated particles with three hits are found, each once.
#[track_caller]
fn assert_found(
    on: On,
    detector: &Detector,
    simulator: SimulatorBuilder,
    builder: &ReconstructorBuilder,
) {
    let truth = shoot(simulator.vertex_spread([0.0125, 0.0125, 20.0]));
    let result = on.one(builder, &truth.cell_event(detector).unwrap());
    let (efficiency, fakes) = efficiency_and_fakes(&truth, &result, |_, hits| hits >= 3);
    assert!(efficiency >= 0.99 && fakes <= 0.01, "{efficiency}, {fakes}");
    assert!(result.tracks().len() <= truth.particles.len() + 1, "{}", result.tracks().len());
}

#[track_caller]
fn assert_muons_found(on: On, detector: &Detector) {
    assert_found(on, detector, gun_in(detector, central_muons()), &at_2_tesla(detector));
}

fn three_to_five_barrels_are_enough(on: On) {
    for layers in 3..=5 {
        let barrels = (1..=layers).zip(RADII).flat_map(|(layer, radius)| barrel(radius, 1, layer));
        assert_muons_found(on, &pixel_detector(barrels));
    }
}

fn half_barrels_with_their_own_numbers_are_one_layer(on: On) {
    let halves = (1..).zip(RADII).flat_map(|(layer, radius)| {
        [1, 2].into_iter().flat_map(move |volume| {
            let is_own =
                move |module: &Module| (module.transform().translation.y < 0.0) == (volume == 2);
            barrel(radius, volume, layer).into_iter().filter(is_own)
        })
    });
    assert_muons_found(on, &pixel_detector(halves));
}

fn double_layers_are_one_layer(on: On) {
    let radii = RADII[..5].iter().flat_map(|radius| [*radius, radius + 2.0]);
    let barrels = (1..).zip(radii).flat_map(|(layer, radius)| barrel(radius, 1, layer));
    assert_muons_found(on, &pixel_detector(barrels));
}

fn seeds_skip_two_layers_that_are_declared_dead(on: On) {
    // The four barrels of pixels are the even layers of volume 8.
    for (layers, phi) in [([6, 8], 0.0..1.0), ([2, 8], -4.0..4.0), ([4, 8], -4.0..4.0)] {
        let mut conditions = Conditions::default();
        for module in DETECTOR.geometry().modules() {
            let (id, centre) = (module.id(), module.transform().translation);
            if id >> 56 == 8 && layers.contains(&(id >> 36 & 0xfff)) && phi.contains(&centre.phi())
            {
                conditions.module_mut(id).is_dead = true;
            }
        }
        let simulator = gun_in(&DETECTOR, central_muons()).conditions(conditions.clone());
        assert_found(on, &DETECTOR, simulator, &on_cpu().conditions(conditions));
    }
}

fn slow_protons_and_deuterons_are_found(on: On) {
    for pdg in [2212, 1_000_010_020] {
        let gun = central_muons().pt(0.5..=1.0).species(Species::from_pdg(pdg));
        assert_found(on, &DETECTOR, gun_in(&DETECTOR, gun), &on_cpu());
    }
}

#[test]
fn a_looper_gives_one_fitted_track() {
    let shell = Shell::new();
    shell.run("simulate -o in --particles 100 --pt 0.2:0.3 --eta=-0.3:0.3 --max-turns 3", 0);
    shell.run("reco in -o out --preset full", 0);
    shell.run("reco in -o refit --preset full --tracks out", 0);
    let [first, second] = ["out", "refit"].map(|folder| {
        let tables = (0..10).map(|n| shell.read(&format!("{folder}/event{n:09}-track_params.csv")));
        let qop = |row: &str| row.split(',').nth(5).unwrap().parse::<f64>().unwrap();
        let fits = |table: String| {
            Vec::from_iter(table.lines().skip(1).map(|row| (row.contains(",fitted,"), qop(row))))
        };
        Vec::from_iter(tables.flat_map(fits))
    });
    let pairs = first.iter().zip(&second);
    assert!(pairs.clone().all(|(a, b)| a.1 * b.1 >= 0.0), "a refit has the opposite charge");
    let good = pairs.filter(|(a, b)| a.0 && b.0 && (a.1 / b.1 - 1.0).abs() < 0.05).count();
    assert!(good * 100 >= 99 * first.len(), "{good} of {} are fitted alike twice", first.len());

    shell.run("validate in out --pt 0.1 --json report.json", 0);
    let tracks = &shell.json("report.json")["tracks"];
    let figure = |key: &str| tracks[key].as_f64().unwrap();
    assert!(figure("efficiency_pt0.1") >= 0.97 && figure("duplicate_rate") <= 0.02, "{tracks}");
}
