//! Detectors other than the built-in one, and judging results against a simulation.

use std::f64::consts::{PI, TAU};
use std::sync::LazyLock;

use algebra::{Transform3, Vector3};
use detray::builder::{Barrel, DetectorBuilder, Mask, Module, Sheet, Telescope};
use detray::geometry::{DriftCell, Rectangle};
use detray::material::Material;
use traccc::{
    Backend, Detector, Event, FitStatus, Given, Input, MagneticField, Reconstruction,
    Reconstructor, ReconstructorBuilder, Segmentation,
};
use traccc_sim::{Gun, SimulatedEvent, Simulator, SimulatorBuilder, Species};

/// The material of a module: 0.3 mm of silicon.
pub const SILICON: Sheet = Sheet::new(Material::SILICON, 0.3);

/// A detector of five barrels that have only stereo pairs of strips.
pub static STRIPS: LazyLock<Detector> = LazyLock::new(|| {
    let mut builder = DetectorBuilder::new("strips");
    for layer in 1..=5 {
        let radius = 100.0 * f64::from(layer);
        let barrel = Barrel::new(radius, 12 * u32::from(layer), 25, [32.0, 30.0]);
        let barrel = barrel.stereo(0.1, 2.0).stagger(5.0).material(SILICON);
        builder.modules(barrel.modules(1, layer));
    }
    let strips = Segmentation::new([800, 1], [-32.0, -30.0], [32.0, 30.0], 0.3);
    Detector::new(builder.build().unwrap(), |_| Some(strips)).unwrap()
});

/// A drift chamber of twelve layers, with alternating stereo angles of ±0.05 rad.
pub static WIRES: LazyLock<Detector> = LazyLock::new(|| {
    let mut builder = DetectorBuilder::new("wires");
    for layer in 0..12 {
        let radius = 300.0 + 30.0 * layer as f64;
        let cells = (TAU * radius / 19.0) as u64;
        let stereo =
            Transform3::rotation(Vector3::new(if layer % 2 == 0 { 0.05 } else { -0.05 }, 0.0, 0.0));
        builder.modules((0..cells).map(|cell| {
            let turn =
                Transform3::rotation(Vector3::new(0.0, 0.0, TAU * cell as f64 / cells as f64));
            let place = Transform3 { translation: Vector3::new(radius, 0.0, 0.0), ..stereo };
            Module::new(
                layer * 1000 + cell,
                layer,
                place.then(&turn),
                Mask::of::<DriftCell>(&[10.0, 800.0]),
            )
        }));
    }
    Detector::without_cells(builder.build().unwrap())
});

/// A telescope of planes along z.
pub static TELESCOPE: LazyLock<Detector> = LazyLock::new(|| {
    let planes = Telescope::new(
        Mask::of::<Rectangle>(&[300.0, 300.0]),
        (1..=8).map(|i| 100.0 * f64::from(i)),
    );
    Detector::without_cells(planes.material(SILICON).build().unwrap())
});

/// Returns a field map of 1 T along y.
pub fn dipole() -> MagneticField {
    MagneticField::xyz_map([-1e3; 3], [1e3; 3], [2; 3], vec![[0.0, 1.0, 0.0]; 8]).unwrap()
}

/// Returns a builder for `detector` in a field of 2 T.
pub fn at_2_tesla(detector: &Detector) -> ReconstructorBuilder {
    Reconstructor::builder(detector).field(MagneticField::uniform(2.0))
}

/// Returns a gun of `count` charged pions, whose mass is the one that the fit assumes.
pub fn pions(count: u32) -> Gun {
    gun_of(211, count)
}

/// Returns a builder that simulates the particle gun `gun` in `detector`, with a fixed random seed.
pub fn gun_in(detector: &Detector, gun: Gun) -> SimulatorBuilder {
    Simulator::builder(detector).generator(gun).seed(3)
}

/// Simulates event 0, and returns it with its truth.
pub fn shoot(simulator: SimulatorBuilder) -> SimulatedEvent {
    simulator.build().unwrap().event(0).unwrap()
}

/// Returns a builder that fits given measurements, and the event with its true hit lists.
pub fn fit_of(detector: &Detector, truth: &SimulatedEvent) -> (ReconstructorBuilder, Event) {
    let builder = at_2_tesla(detector).backend(Backend::Cpu).input(Input::Measurements);
    let event = truth.measurement_event(detector).unwrap().with_hit_lists(truth.hit_lists());
    (builder.given(Given::Tracks).states(true), event)
}

/// Returns the root mean square of the pulls of each of the five parameters, on the first module of each
/// given track.
pub fn pulls(truth: &SimulatedEvent, result: &Reconstruction) -> [f64; 5] {
    let mut firsts: Vec<_> = truth.hits.iter().filter(|hit| hit.index == 0).collect();
    firsts.sort_by_key(|hit| hit.particle);
    assert_eq!(firsts.len(), result.tracks().len());
    let mut sums = [0.0; 5];
    for (hit, track) in firsts.into_iter().zip(result.tracks()) {
        assert!(matches!(track.status, FitStatus::Fitted | FitStatus::NoPerigee));
        if Some(track.hits[0].measurement) != hit.measurement {
            assert_eq!(track.outliers, 1);
            continue;
        }
        // The fit runs inwards, so its state at a module is that after the module's material.
        let [x, y, z] = [0, 1, 2].map(|i| hit.momentum[i] + hit.momentum_change[i]);
        let qop = truth.particles[hit.particle].species.charge / x.hypot(y).hypot(z);
        let values = [hit.local[0], hit.local[1], y.atan2(x), x.hypot(y).atan2(z), qop];
        let state = &track.states[0];
        for i in 0..5 {
            let error = state.parameters[i] - values[i];
            let error = if i == 2 { (error + PI).rem_euclid(TAU) - PI } else { error };
            sums[i] += error * error / state.covariance[i][i];
        }
    }
    sums.map(|sum| (sum / result.tracks().len() as f64).sqrt())
}

/// Asserts that each of `pulls`, the root mean square of a pull distribution, is within 10 % of 1.
#[track_caller]
pub fn assert_unit<const N: usize>(pulls: [f64; N]) {
    assert!(pulls.iter().all(|pull| (0.9..1.1).contains(pull)), "{pulls:?}");
}

/// Returns the efficiency for the particles that `is_target` accepts, given each with its number of hits,
/// and the fake rate. A track is matched to the particle that made more than half of the track's hits.
pub fn efficiency_and_fakes(
    truth: &SimulatedEvent,
    result: &Reconstruction,
    is_target: impl Fn(&traccc_sim::Particle, usize) -> bool,
) -> (f64, f64) {
    let mut by_module = std::collections::HashMap::<u64, Vec<_>>::new();
    truth.measurements.iter().for_each(|m| by_module.entry(m.module).or_default().push(m));
    let (mut is_found, mut fakes) = (vec![false; truth.particles.len()], 0);
    for track in result.tracks() {
        let owners = track.hits.iter().flat_map(|hit| {
            let distance = |m: &&&traccc_sim::Measurement| {
                (m.local[0] - hit.local[0]).hypot(m.local[1] - hit.local[1])
            };
            let nearest =
                by_module[&hit.module].iter().min_by(|a, b| distance(a).total_cmp(&distance(b)));
            nearest.unwrap().hits.iter().map(|&hit| truth.hits[hit].particle)
        });
        let owners: Vec<_> = owners.collect();
        let has_most = |particle: &&usize| {
            2 * owners.iter().filter(|o| o == particle).count() > track.hits.len()
        };
        match owners.iter().find(has_most) {
            Some(&particle) => is_found[particle] = true,
            None => fakes += 1,
        }
    }
    let lists = truth.hit_lists();
    let targets: Vec<_> =
        (0..lists.len()).filter(|&i| is_target(&truth.particles[i], lists[i].len())).collect();
    assert!(targets.len() >= 100);
    let found = targets.iter().filter(|&&i| is_found[i]).count();
    (found as f64 / targets.len() as f64, f64::from(fakes) / result.tracks().len().max(1) as f64)
}

/// Returns each fitted track of `result` with the index of the particle that has more than half of its hits.
pub fn matched(truth: &SimulatedEvent, result: &Reconstruction) -> Vec<(usize, traccc::Track)> {
    let with_particle = |track: traccc::Track| {
        let hits = track.hits.iter().flat_map(|hit| &truth.measurements[hit.measurement].hits);
        let particles = Vec::from_iter(hits.map(|&hit| truth.hits[hit].particle));
        let votes = |particle| particles.iter().filter(|&other| other == particle).count();
        let particle =
            *particles.iter().find(|&particle| 2 * votes(particle) > track.hits.len())?;
        Some((particle, track))
    };
    result
        .tracks()
        .filter(|track| track.status == FitStatus::Fitted)
        .filter_map(with_particle)
        .collect()
}

/// Returns the median of `values`, and half the range of their central 68 %.
pub fn median_and_width(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    let at = |share: f64| values[(share * values.len() as f64) as usize];
    [at(0.5), 0.5 * (at(0.8413) - at(0.1587))]
}

/// Returns a gun of `count` particles with this PDG code, and their antiparticles.
pub fn gun_of(pdg: i32, count: u32) -> Gun {
    Gun::default().particles(count).species([pdg, -pdg].map(|pdg| Species::from_pdg(pdg).unwrap()))
}

/// Returns the default configuration after `changes` of the form `key=value`.
pub fn config_with(changes: &[&str]) -> traccc::Config {
    let change = |config, change: &&str| traccc::io::config::set(&config, change).unwrap();
    changes.iter().fold(traccc::Config::default(), change)
}
