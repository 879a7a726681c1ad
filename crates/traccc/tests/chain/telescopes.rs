//! Tracks in telescopes: along any axis, with tilted, strip and inefficient planes, and a device under test.

use std::f64::consts::PI;

use algebra::{Transform3, Vector3};
use detray::builder::{DetectorBuilder, Mask, Module, Sheet};
use detray::geometry::Rectangle;
use detray::material::Material;
use traccc::config::Finder;
use traccc::{
    Backend, Config, Detector, FitStatus, Given, Input, MagneticField, Precision, Reconstruction,
    Reconstructor, ReconstructorBuilder, Segmentation, UnderTest, Until,
};
use traccc_sim::{Barcode, Particle, SimulatedEvent, Simulator, SimulatorBuilder, Species};

use crate::back_ends::{On, on_all_back_ends};
use crate::cli::Shell;
use crate::simulated::*;

on_all_back_ends!(
    a_noisy_telescope_with_a_device_under_test,
    hostile_events_end_and_are_counted,
    tracks_that_may_be_ghosts_say_so
);

const MOMENTUM: f64 = 4.0;
pub const POSITIONS: [f64; 7] = [0.0, 30.0, 60.0, 130.0, 200.0, 230.0, 260.0];
/// The identifier of the middle plane, which is thick.
const MIDDLE: u64 = 4;
const X: Vector3<f64> = Vector3::new(1.0, 0.0, 0.0);
const Y: Vector3<f64> = Vector3::new(0.0, 1.0, 0.0);
pub const Z: Vector3<f64> = Vector3::new(0.0, 0.0, 1.0);

/// Returns planes at `positions` along the z axis of `frame`, each turned by the rotation vector `turn` of its index.
pub fn planes(
    frame: Transform3<f64>,
    positions: &[f64],
    turn: impl Fn(usize) -> Vector3<f64>,
    bins: [u32; 2],
) -> Detector {
    let modules = (1..).zip(positions).map(|(id, &z)| {
        let placement =
            Transform3 { translation: Z * z, ..Transform3::rotation(turn(id as usize - 1)) }
                .then(&frame);
        let sheet = Sheet::new(Material::SILICON, if id == MIDDLE { 3.0 } else { 0.1 });
        Module::new(id, id, placement, Mask::of::<Rectangle>(&[10.0, 10.0])).with_material(sheet)
    });
    let cells = Segmentation::new(bins, [-10.0; 2], [10.0; 2], 0.1);
    let mut builder = DetectorBuilder::new("telescope");
    builder.modules(modules);
    Detector::new(builder.build().unwrap(), |_| Some(cells)).unwrap()
}

pub fn pixels() -> Detector {
    planes(Transform3::IDENTITY, &POSITIONS, |_| Vector3::ZERO, [1000; 2])
}

pub fn without_field(detector: &Detector) -> SimulatorBuilder {
    Simulator::builder(detector).field(MagneticField::uniform(0.0)).seed(5)
}

/// Simulates events of this many pions along the z axis of `frame`, with slopes of up to `divergence`.
pub fn beam(
    simulator: SimulatorBuilder,
    frame: Transform3<f64>,
    [events, pions]: [u32; 2],
    divergence: f64,
) -> Vec<SimulatedEvent> {
    let (simulator, mut rng) = (simulator.build().unwrap(), fastrand::Rng::with_seed(1));
    let mut spread = |half: f64| half * (2.0 * rng.f64() - 1.0);
    let mut pion = |number| {
        let start = frame.place(Vector3::new(spread(5.0), spread(5.0), -10.0));
        let direction = frame
            .vector_to_global(Vector3::new(spread(divergence), spread(divergence), 1.0))
            .normalized();
        let species = Species::from_pdg(211).unwrap();
        Particle::new(
            Barcode::primary(1, number),
            species,
            start.into(),
            (direction * MOMENTUM).into(),
        )
    };
    (0..events)
        .map(|event| {
            simulator.simulate(event.into(), (1..=pions).map(&mut pion).collect()).unwrap()
        })
        .collect()
}

pub fn tracker(detector: &Detector, change: impl FnOnce(&mut Config)) -> ReconstructorBuilder {
    let mut config = Config::default();
    config.fit.assumed_momentum = MOMENTUM;
    change(&mut config);
    Reconstructor::builder(detector)
        .field(MagneticField::uniform(0.0))
        .backend(Backend::Cpu)
        .config(config)
        .states(true)
}

fn reconstruct(
    on: On,
    builder: ReconstructorBuilder,
    detector: &Detector,
    truth: &[SimulatedEvent],
) -> Vec<Reconstruction> {
    let events =
        Vec::from_iter(truth.iter().map(|event| event.measurement_event(detector).unwrap()));
    on.all(&builder.input(Input::Measurements), &events)
}

/// Returns the particle that made all but one of the hits of `track`, if there is one.
fn owner(truth: &SimulatedEvent, track: &traccc::Track) -> Option<usize> {
    let owners = track.hits.iter().flat_map(|hit| &truth.measurements[hit.measurement].hits);
    let owners = Vec::from_iter(owners.map(|&hit| truth.hits[hit].particle));
    owners
        .iter()
        .copied()
        .find(|one| owners.iter().filter(|&other| other == one).count() + 1 >= track.hits.len())
}

/// Asserts that nearly every particle has one fitted track, and that there are few others.
#[track_caller]
fn assert_found(truth: &[SimulatedEvent], results: &[Reconstruction]) {
    let (mut found, mut tracks) = (0, 0);
    for (truth, result) in truth.iter().zip(results) {
        assert!(result.tracks().all(|track| track.status == FitStatus::Fitted));
        found += std::collections::BTreeSet::from_iter(
            result.tracks().filter_map(|track| owner(truth, &track)),
        )
        .len();
        tracks += result.counts().tracks;
    }
    let particles: usize = truth.iter().map(|event| event.particles.len()).sum();
    assert!(
        100 * found >= 99 * particles && 100 * tracks <= 101 * found,
        "{found} of {particles}, in {tracks} tracks"
    );
}

fn root_mean_square(values: &[f64]) -> f64 {
    assert!(values.len() > 500);
    (values.iter().map(|value| value * value).sum::<f64>() / values.len() as f64).sqrt()
}

pub fn a_noisy_telescope_with_a_device_under_test(on: On) {
    let detector = pixels();
    let simulator = without_field(&detector).smear([0.005; 2]).noise(20.0).efficiency(0.99);
    let truth = beam(simulator, Transform3::IDENTITY, [50, 20], 0.002);
    for precision in [Precision::F32, Precision::F64] {
        let builder = tracker(&detector, |config| config.planes.under_test = vec![MIDDLE])
            .precision(precision);
        let results = reconstruct(on, builder, &detector, &truth);
        assert_found(&truth, &results);
        let tracks = Vec::from_iter(results.iter().flat_map(Reconstruction::tracks));
        assert!(tracks.iter().flat_map(|track| &track.hits).all(|hit| hit.module != MIDDLE));

        let rows = Vec::from_iter(
            results.iter().flat_map(|result| result.per_track::<UnderTest>().unwrap()),
        );
        let matched = Vec::from_iter(rows.iter().filter(|row| row.is_matched == 1));
        let counted = |count: fn(traccc::Counts) -> usize| {
            results.iter().map(|result| count(*result.counts())).sum::<usize>()
        };
        assert_eq!(matched.len(), counted(|counts| counts.matches_under_test));
        let efficiency =
            matched.len() as f64 / counted(|counts| counts.crossings_under_test) as f64;
        assert!((0.975..0.998).contains(&efficiency), "{efficiency}");
        for axis in 0..2 {
            let pulls = matched
                .iter()
                .map(|row| f64::from(row.residual[axis] / row.residual_variance[axis].sqrt()));
            let states = tracks.iter().flat_map(|track| &track.states);
            let unbiased = states
                .map(|state| state.unbiased_residual[axis] / state.unbiased_variance[axis].sqrt());
            assert_unit([
                root_mean_square(&Vec::from_iter(pulls)),
                root_mean_square(&Vec::from_iter(unbiased)),
            ]);
        }
    }
}

#[test]
fn parameters_have_unit_pulls_on_any_reference_plane() {
    let detector = pixels();
    // A beam exactly along z has no φ, and its curvilinear frame turns at every update.
    let truth =
        beam(without_field(&detector).smear([0.005; 2]), Transform3::IDENTITY, [200, 5], 0.0);
    for reference in [None, Some(-8.0), Some(100.0), Some(215.0), Some(300.0)] {
        let results = reconstruct(
            On(Backend::Cpu),
            tracker(&detector, |config| config.planes.reference = reference),
            &detector,
            &truth,
        );
        let (z, mut pulls) = (reference.unwrap_or(0.0), [const { Vec::new() }; 3]);
        for (truth, track) in truth
            .iter()
            .zip(&results)
            .flat_map(|(truth, result)| result.tracks().map(move |track| (truth, track)))
        {
            let particle = owner(truth, &track).unwrap();
            let before = truth
                .hits
                .iter()
                .filter(|hit| hit.particle == particle && hit.position[2] < z - 1e-6);
            let start = (truth.particles[particle].vertex, truth.particles[particle].momentum);
            let (position, momentum) = before.max_by_key(|hit| hit.index).map_or(start, |hit| {
                (hit.position, [0, 1, 2].map(|i| hit.momentum[i] + hit.momentum_change[i]))
            });
            let (direction, position) =
                (Vector3::from(momentum).normalized(), Vector3::from(position));
            let crossing = direction.mul_add((z - position.z) / direction.z, position);
            let sideways = direction.dot(Vector3::new(-track.phi.sin(), track.phi.cos(), 0.0))
                / track.theta.sin();
            let outwards =
                track.theta - direction.dot(Vector3::new(track.phi.cos(), track.phi.sin(), 0.0));
            let residuals = [track.d0 - crossing.x, track.z0 - crossing.y, sideways, outwards];
            // Only both angles together have unit pulls, where the true θ is 0.
            for (i, residual) in residuals.into_iter().enumerate() {
                pulls[i.min(2)].push(residual / track.covariance[i][i].sqrt());
            }
        }
        assert_unit(pulls.map(|pulls| root_mean_square(&pulls)));
    }
}

#[test]
fn the_beam_may_have_any_direction_and_the_planes_any_tilt() {
    let turns =
        [Vector3::ZERO, Y * (PI / 2.0), X * (PI / 2.0), Y * PI, Vector3::new(0.5, -0.7, 0.2)];
    for frame in turns.map(Transform3::rotation) {
        let detector =
            planes(frame, &POSITIONS, |i| [X * 0.3, Y * -0.5, Z * 1.0][i % 3], [1000; 2]);
        let truth =
            beam(without_field(&detector).smear([0.005; 2]).noise(3.0), frame, [40, 10], 0.01);
        let builder = tracker(&detector, |_| ());
        let layout = builder.build().unwrap().track_layout().clone();
        assert_eq!(layout.finder, Finder::Telescope);
        assert!(layout.reference_plane.unwrap().placement().w.dot(frame.w) > 0.9999);
        let results = reconstruct(On(Backend::Cpu), builder, &detector, &truth);
        assert_found(&truth, &results);
        for track in results.iter().flat_map(Reconstruction::tracks) {
            let (sin, cos) = track.theta.sin_cos();
            assert!(
                Vector3::new(sin * track.phi.cos(), sin * track.phi.sin(), cos).dot(frame.w) > 0.99
            );
        }
    }
}

#[test]
fn strips_at_several_angles_need_no_spacepoints() {
    let positions = [0.0, 5.0, 10.0, 100.0, 105.0, 110.0, 200.0, 205.0, 210.0];
    let detector =
        planes(Transform3::IDENTITY, &positions, |i| Z * [0.0, PI / 2.0, 0.7][i % 3], [400, 1]);
    let truth = beam(
        without_field(&detector).smear([0.015, f64::INFINITY]),
        Transform3::IDENTITY,
        [150, 3],
        0.003,
    );
    assert_found(
        &truth,
        &reconstruct(On(Backend::Cpu), tracker(&detector, |_| ()), &detector, &truth),
    );
}

pub fn tracks_that_may_be_ghosts_say_so(on: On) {
    let positions = [0.0, 5.0, 100.0, 105.0, 200.0, 205.0, 300.0, 305.0];
    let detector =
        planes(Transform3::IDENTITY, &positions, |i| Z * [0.0, PI / 2.0][i % 2], [400, 1]);
    for (particles, status) in [(1, FitStatus::Fitted), (2, FitStatus::Ambiguous)] {
        let simulator = without_field(&detector).smear([0.015, f64::INFINITY]);
        let truth = beam(simulator, Transform3::IDENTITY, [50, particles], 0.003);
        let results = reconstruct(on, tracker(&detector, |_| ()), &detector, &truth);
        let is_right = |result: &&Reconstruction| {
            result.counts().tracks >= particles as usize
                && result.tracks().all(|track| track.status == status)
        };
        let right = results.iter().filter(is_right).count();
        assert!(right >= 47, "{right} events of {particles} particles");
    }
}

#[test]
fn a_particle_that_is_much_softer_than_the_beam_keeps_its_hits() {
    let detector = pixels();
    let truth =
        beam(without_field(&detector).smear([0.005; 2]), Transform3::IDENTITY, [100, 1], 0.002);
    let whole = |tail_factor| {
        let builder = tracker(&detector, |config| {
            (config.fit.assumed_momentum, config.planes.tail_factor) = (8.0 * MOMENTUM, tail_factor)
        });
        let results = reconstruct(On(Backend::Cpu), builder, &detector, &truth);
        results
            .iter()
            .flat_map(Reconstruction::tracks)
            .filter(|track| track.hits.len() == POSITIONS.len())
            .count()
    };
    let [with, without] = [Config::default().planes.tail_factor, 0.0].map(whole);
    assert!(with >= 90 && without < 75, "{with} {without}");
}

#[test]
fn three_planes_will_do_and_their_tracks_can_be_fitted_again() {
    let detector = planes(Transform3::IDENTITY, &POSITIONS[..3], |_| Vector3::ZERO, [1000; 2]);
    let truth =
        beam(without_field(&detector).smear([0.005; 2]), Transform3::IDENTITY, [100, 4], 0.03);
    let results = reconstruct(
        On(Backend::Cpu),
        tracker(&detector, |_| ()).measurements(true),
        &detector,
        &truth,
    );
    assert_found(&truth, &results);
    let refit =
        tracker(&detector, |_| ()).input(Input::Measurements).given(Given::Tracks).build().unwrap();
    for result in &results {
        let again = refit.reconstruct(&result.to_event().unwrap()).unwrap();
        for (first, second) in result.tracks().zip(again.tracks()) {
            assert!(
                second.status == FitStatus::Fitted && (first.d0 - second.d0).abs() < 5e-4,
                "{first:?} {second:?}"
            );
        }
    }
}

fn hostile_events_end_and_are_counted(on: On) {
    let detector = pixels();
    let event = |planes: &[u64], side: u32| {
        let mut event = traccc::Event::builder(&detector);
        for (&plane, cell) in
            planes.iter().flat_map(|plane| (0..side * side).map(move |cell| (plane, cell)))
        {
            event.cell(plane, [2 * (cell % side), 2 * (cell / side)], 1.0).unwrap();
        }
        event.build()
    };
    // No hit; one hit; a lattice in which nearly every line is a track; and a module that is all alight.
    let events = [event(&[], 0), event(&[1], 1), event(&[1, 2, 3, 4, 5, 6, 7], 8), event(&[2], 70)];
    let results = on.all(&tracker(&detector, |config| config.planes.max_visits = 64), &events);
    let counts = Vec::from_iter(
        results.iter().map(|result| (result.counts().tracks > 0, result.counts().is_crowded())),
    );
    assert_eq!([counts[0], counts[1], counts[3]], [(false, false), (false, false), (false, true)]);
    assert!(counts[2].0);
}

#[test]
fn what_no_finder_suits_is_an_error_that_says_why() {
    let two = planes(Transform3::IDENTITY, &POSITIONS[..2], |_| Vector3::ZERO, [1000; 2]);
    let strips = planes(Transform3::IDENTITY, &POSITIONS[..4], |i| Z * i as f64, [1000, 1]);
    let parallel = planes(Transform3::IDENTITY, &POSITIONS, |_| Vector3::ZERO, [1000, 1]);
    let (detector, wires) =
        (pixels(), at_2_tesla(&WIRES).input(Input::Measurements).backend(Backend::Cpu));
    let barrel = |finder| {
        let mut config = Config::default();
        config.finder = finder;
        crate::support::on_cpu().config(config)
    };
    for (builder, cause) in [
        (tracker(&two, |_| ()), "needs 3 planes, and it has 2"),
        (tracker(&parallel, |_| ()), "all parallel"),
        (tracker(&detector, |_| ()).given(Given::Seeds), "seeds cannot be followed"),
        (tracker(&strips, |_| ()), "five measured coordinates"),
        (tracker(&detector, |_| ()).field(MagneticField::uniform(2.0)), "outside any field"),
        (tracker(&detector, |_| ()).field(dipole()), "before its magnetic field"),
        (tracker(&detector, |_| ()).until(Until::Vertices), "make no vertices"),
        (tracker(&detector, |_| ()).until(Until::Seeds), "makes seeds"),
        (tracker(&detector, |config| config.planes.under_test = vec![99]), "that the detector has"),
        (tracker(&detector, |config| config.planes.under_test = vec![1, 2]), "in one layer"),
        (tracker(&detector, |config| config.planes.direction = Some([0.0; 3])), "planes.direction"),
        (
            tracker(&detector, |config| config.planes.direction = Some([1.0, 0.0, 0.0])),
            "do not face the beam",
        ),
        (barrel(Finder::Telescope), "no row of planes"),
        (wires, "only wires"),
    ] {
        let message = builder.build().expect_err(cause).to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn the_program_needs_no_flag_for_a_telescope() {
    let shell = Shell::new();
    let detector = format!(
        "--detector {}",
        std::fs::canonicalize("../../examples/test-beam/detectors.csv").unwrap().display()
    );
    let gun = "--p 5 --theta 0:0.002 --vertices 20 --particles 1 --vertex=0,0,-10 --vertex-spread 3,1.5,0 --events 60";
    shell.run(
        &format!("simulate -o beam {detector} --field 0T {gun} --efficiency 0.99 --noise 20"),
        0,
    );
    let [summary, messages] =
        shell.run(&format!("reco beam -o out {detector} --set fit.assumed_momentum=5"), 0);
    assert!(summary.contains("telescope") && !messages.contains("warning"), "{summary}{messages}");
    shell.run("validate beam out --json report.json", 0);
    let report = shell.json("report.json");
    let number = |pointer: &str| report.pointer(pointer).unwrap().as_f64().unwrap();
    assert!(
        number("/tracks/double_pt0") > 0.99 && number("/tracks/fake_rate") < 0.01,
        "{}",
        report["tracks"]
    );
    assert_unit(
        ["d0", "z0", "phi", "theta"].map(|name| number(&format!("/track_params/{name}/pull_std"))),
    );
    shell.run(&format!("display beam out {detector} -o page.html"), 0);
    assert!(shell.read("page.html").contains("\"onPlane\":true"));
}
