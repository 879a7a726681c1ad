//! Primary and secondary vertices.

use std::f64::consts::TAU;

use traccc::{Conditions, Config, Event, MagneticField, Precision, Preset, Reconstruction, Until};
use traccc_sim::{Recording, SimulatedEvent, Simulator};

use crate::cli::Shell;
use crate::simulated::*;
use crate::support::*;

/// Reconstructs `event` as far as its primary and secondary vertices.
fn of(event: &Event, builder: traccc::ReconstructorBuilder) -> Reconstruction {
    builder
        .until(Until::Vertices)
        .secondary_vertices(true)
        .build()
        .unwrap()
        .reconstruct(event)
        .unwrap()
}

#[test]
fn the_vertices_of_the_small_events_are_found_and_the_hard_scatter_is_marked() {
    let shell = Shell::new().with_small_events();
    let calibration = data("trackml/calibration.csv").text().unwrap();
    let shell = shell.with("calibration.csv", &calibration);
    shell.run("reco in -o out --calibration calibration.csv", 0);
    let [table, _] = shell.run("validate in out --json report.json --html report.html", 0);
    let report = shell.json("report.json");
    let figure = |key: &str| report["vertices"][key].as_f64().unwrap();
    assert!(
        figure("efficiency") == 1.0
            && figure("unpaired_rate") < 0.15
            && figure("z_resolution") < 0.03,
        "{table}"
    );
    assert_eq!(
        (figure("first_collision_marked"), &report["selections"]["rate"]),
        (1.0, &1.0.into())
    );
    assert!(
        table.contains("hard_track accepts")
            && shell.read("report.html").contains("Primary vertices")
    );
}

#[test]
fn vertices_off_the_axis_have_unit_pulls_and_their_tracks() {
    let mut conditions = Conditions::default();
    conditions.beam_spot = [0.6, -0.4, 0.0];
    let simulator =
        gun_in(&DETECTOR, pions(25).pt(0.6..=5.0).eta(-2.0..=2.0)).conditions(conditions.clone());
    let simulator = simulator.vertex_spread([0.0125, 0.0125, 40.0]).build().unwrap();
    let on = on_cpu().conditions(conditions).until(Until::Vertices).build().unwrap();
    let mut squares = [0.0; 3];
    for number in 0..100 {
        let truth = simulator.event(number).unwrap();
        let result = on.reconstruct(&truth.cell_event(&DETECTOR).unwrap()).unwrap();
        let (place, vertex) =
            result.primary_vertices().enumerate().find(|vertex| vertex.1.is_hard_scatter).unwrap();
        for axis in 0..3 {
            squares[axis] += (vertex.position[axis] - truth.particles[0].vertex[axis]).powi(2)
                / vertex.covariance[axis][axis];
        }
        let own = result
            .track_weights()
            .filter(|track| track.vertex == Some(place) && track.weight > 0.5);
        assert!(own.count() == vertex.tracks as usize && vertex.tracks >= 18);
    }
    assert!(squares.iter().all(|sum| (0.75..1.25).contains(&(sum / 100.0).sqrt())), "{squares:?}");
}

#[test]
fn tracks_that_are_given_have_the_vertices_of_the_chain() {
    // Given tracks have no χ², so the chain must not use it either.
    let mut config = Config::default();
    config.primary_vertices.trusted_chi2_per_ndf = 1e6;
    let result = of(&SMALL[0], on_cpu().config(config).precision(Precision::F64));
    let tracks: Vec<_> =
        result.tracks().map(|t| ([t.d0, t.z0, t.phi, t.theta, t.qop], t.covariance)).collect();
    let find =
        |tracks| traccc::find_primary_vertices(tracks, [0.0; 3], 2.0, &Config::default()).unwrap();
    assert!(
        find(&tracks).into_iter().eq(result.primary_vertices())
            && result.counts().primary_vertices > 10
    );
    // Copies of one track say nothing of the beam's position along it, so it must be a central track.
    let is_central = |track: &traccc::Track| track.eta().abs() < 0.5 && track.d0.abs() < 0.01;
    let (nonsense, same) = (
        [([f64::NAN; 5], [[f64::NAN; 5]; 5]), ([0.0; 5], [[0.0; 5]; 5])],
        [tracks[result.tracks().position(|track| is_central(&track)).unwrap()]; 3000],
    );
    assert_eq!(
        [&[], &tracks[..1], &nonsense, &same].map(|tracks| find(tracks).len()),
        [0, 0, 0, 1]
    );
}

/// The mass of the K⁰, in GeV.
const KAON: f64 = 0.497611;

/// Simulates a primary vertex of 20 pions, and 30 K⁰s that decay 5 to 60 mm from it.
fn kaons(tesla: f64) -> SimulatedEvent {
    let (mut rng, pion) = (fastrand::Rng::with_seed(11), 0.13957f64);
    let mut text = String::from(
        "particle_id_pv,particle_id_sv,particle_id_part,particle_id_gen,particle_id_subpart,particle_type,vx,vy,vz,vt,px,py,pz,m,q\n",
    );
    for i in 0..50 {
        let (phi, cot, pt) = (TAU * rng.f64(), 3.0 * rng.f64() - 1.5, 2.0 + 4.0 * rng.f64());
        let (norm, radius) = (1f64.hypot(cot), if i < 20 { 0.0 } else { 5.0 + 55.0 * rng.f64() });
        let along = [phi.cos(), phi.sin(), cot];
        let turn = TAU * rng.f64();
        let across = [0, 1, 2].map(|k| {
            turn.cos() * [-phi.sin(), phi.cos(), 0.0][k]
                + turn.sin() * [-cot * phi.cos(), -cot * phi.sin(), 1.0][k] / norm
        });
        // In the kaon's rest frame the pions leave at right angles to its flight, each with momentum
        // `kick`.
        let kick = if i < 20 { 0.0 } else { (KAON * KAON / 4.0 - pion * pion).sqrt() };
        for (part, q) in [1.0, -1.0].into_iter().enumerate().take(if i < 20 { 1 } else { 2 }) {
            let ([x, y, z], [px, py, pz]) = (
                along.map(|a| a * radius),
                [0, 1, 2].map(|k| 0.5 * pt * along[k] + q * kick * across[k]),
            );
            text += &format!(
                "1,0,{},0,0,{},{x},{y},{},0,{px},{py},{pz},{pion},{q}\n",
                1 + 2 * i + part,
                211 * q as i32,
                z + 12.0
            );
        }
    }
    let shell = Shell::new().with("particles.csv", &text);
    let particles = Recording::read(shell.path("particles.csv")).unwrap();
    shoot(Simulator::builder(&DETECTOR).generator(particles).field(MagneticField::uniform(tesla)))
}

#[test]
fn kaons_have_their_mass_decay_position_and_flight_distance() {
    for (precision, tesla) in [(Precision::F32, 2.0), (Precision::F64, -2.0)] {
        let (truth, builder) = (
            kaons(tesla),
            on_cpu().config(Preset::Full.config()).field(MagneticField::uniform(tesla)),
        );
        let result = of(&truth.cell_event(&DETECTOR).unwrap(), builder.precision(precision));
        let (mut masses, mut chi2) = (Vec::new(), Vec::new());
        for vertex in result
            .secondary_vertices()
            .filter(|vertex| vertex.cos_pointing > 0.9999 && (vertex.mass - KAON).abs() < 0.03)
        {
            let misses = truth.particles.iter().map(|p| {
                (0..3)
                    .map(|k| (p.vertex[k] - vertex.position[k]).powi(2) / vertex.covariance[k][k])
                    .sum::<f64>()
            });
            let [x, y, z] = vertex.position;
            assert!(
                (vertex.flight_distance - x.hypot(y).hypot(z - 12.0)).abs() < 0.1
                    && vertex.flight_significance > 10.0
            );
            assert!(
                vertex.charge == 0
                    && vertex.ip_significance > 4.0
                    && vertex.primary_vertex.is_some()
            );
            chi2.push(misses.min_by(f64::total_cmp).unwrap());
            masses.push(vertex.mass);
        }
        let median = |values: &mut Vec<f64>| {
            values.sort_by(f64::total_cmp);
            values[values.len() / 2]
        };
        assert!(masses.len() >= 22 && (median(&mut masses) - KAON).abs() < 0.002, "{masses:?}");
        assert!((0.5..6.0).contains(&median(&mut chi2)), "{chi2:?}");
    }
}

#[test]
fn the_crowded_event_has_only_finite_vertices_in_order() {
    let result = of(&CROWDED, on_cpu());
    let z: Vec<_> = result.primary_vertices().map(|vertex| vertex.position[2]).collect();
    assert!(z.is_sorted() && (130..165).contains(&z.len()));
    assert_eq!(result.primary_vertices().filter(|vertex| vertex.is_hard_scatter).count(), 1);
    assert!(
        result.secondary_vertices().map(|vertex| vertex.tracks).is_sorted()
            && result.counts().secondary_vertices > 20
    );
    let all = format!(
        "{:?}",
        (
            Vec::from_iter(result.primary_vertices()),
            Vec::from_iter(result.track_weights()),
            Vec::from_iter(result.secondary_vertices())
        )
    );
    assert!(!all.contains("NaN") && !all.contains("inf"));
}
