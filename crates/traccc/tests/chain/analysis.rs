//! Extrapolation, the specific energy loss, and fits with other masses.

use std::f64::consts::TAU;

use algebra::Vector3;
use traccc::config::Surface;
use traccc::{Config, ExtrapolationStatus, Given, Precision, Preset, Reconstruction, Until};
use traccc_sim::{Barcode, Particle, SimulatedEvent, Simulator, Species};

use crate::back_ends::{On, on_all_back_ends};
use crate::cli::Shell;
use crate::simulated::*;
use crate::support::*;

on_all_back_ends!(
    tracks_reach_surfaces_or_say_why_not,
    the_lambda_has_its_mass,
    analysis_agrees_in_double_precision
);

const PROTON: f64 = 0.938272;
const LAMBDA: f64 = 1.115683;

fn to_surfaces(surfaces: &[Surface]) -> Config {
    let mut config = Config::default();
    config.extrapolation.surfaces = surfaces.to_vec();
    config
}

/// Returns each matched track that has reached `surface`, with the index of its particle.
fn reached(
    truth: &SimulatedEvent,
    result: &Reconstruction,
    surface: usize,
) -> Vec<(usize, traccc::SurfaceState)> {
    let rows = Vec::from_iter(result.extrapolations().filter(|row| row.surface == surface));
    matched(truth, result)
        .iter()
        .filter_map(|(particle, track)| Some((*particle, rows[track.id as usize].state?)))
        .collect()
}

pub fn tracks_reach_surfaces_or_say_why_not(on: On) {
    let truth =
        shoot(gun_in(&DETECTOR, pions(200).pt(0.7..=5.0).eta(-2.0..=2.0)).vertex([0.0, 0.0, 7.0]));
    let mut config = to_surfaces(&[
        Surface::Cylinder { radius: 1100.0, z: Some([-2000.0, 2000.0]) },
        Surface::Disc { z: 3100.0, r: None },
        Surface::Cylinder { radius: 1e5, z: None },
        Surface::PrimaryVertex {},
        Surface::BeamLine {},
        Surface::Point { position: [0.0, 0.0, 7.0] },
    ]);
    config.dedx.enabled = true;
    let builder = on_cpu().config(config).until(Until::Vertices).measurements(true);
    let result = on.one(&builder, &truth.cell_event(&DETECTOR).unwrap());
    let (tracks, rows) = (Vec::from_iter(result.tracks()), Vec::from_iter(result.extrapolations()));
    assert!(tracks.len() >= 198 && rows.len() == 6 * tracks.len());
    for (track, rows) in tracks.iter().zip(rows.chunks(6)) {
        assert!(
            rows.iter()
                .all(|row| row.state.is_some() == (row.status == ExtrapolationStatus::Reached))
        );
        assert!(track.eta().abs() > 1.1 || track.pt() < 1.0 || rows[0].state.is_some());
        assert!(track.eta().abs() < 1.6 || rows[0].status == ExtrapolationStatus::Missed);
        assert!(
            rows[0]
                .state
                .is_none_or(|state| (Vector3::from(state.position).perp() - 1100.0).abs() < 0.01)
        );
        assert!(track.eta() < 1.0 || (rows[1].state.unwrap().position[2] - 3100.0).abs() < 0.01);
        assert!(track.eta() > 0.0 || rows[1].status == ExtrapolationStatus::Missed);
        assert_eq!(rows[2].status, ExtrapolationStatus::Missed);
        let at_beam = rows[4].state.unwrap();
        assert!(
            (at_beam.parameters[0] - track.d0).abs() < 1e-5
                && (at_beam.covariance[1][1] / track.covariance[1][1] - 1.0).abs() < 1e-3
        );
    }
    for (surface, coordinate) in [(3, 0), (3, 1), (5, 0), (5, 1)] {
        let states = reached(&truth, &result, surface);
        let pulls = states.iter().map(|(_, state)| {
            state.parameters[coordinate] / state.covariance[coordinate][coordinate].sqrt()
        });
        let [median, width] = median_and_width(pulls);
        assert!(
            states.len() >= 198 && median.abs() < 0.3 && (0.7..1.25).contains(&width),
            "{surface}: {median} {width}"
        );
    }
    // A simulated charge is the path in the sensor.
    let [loss, spread] =
        median_and_width(tracks.iter().map(|track| track.energy_loss.unwrap().dedx));
    assert!((0.85..1.0).contains(&loss) && spread < 0.08, "{loss} {spread}");
    for (index, measurement) in result.measurements().enumerate().step_by(50) {
        let cells = truth.cells.iter().flatten().filter(|cell| cell.measurement == index);
        assert!(
            (cells.map(|cell| f64::from(cell.value)).sum::<f64>() - measurement.charge.unwrap())
                .abs()
                < 1e-4
        );
    }
}

/// The surfaces cut the tracks' circles near their far ends, between two layers or beyond the last.
#[test]
fn a_curling_track_is_given_at_its_first_crossing() {
    let gun = gun_of(13, 150).pt(0.295..=0.305).eta(-0.5..=0.5);
    let event = shoot(gun_in(&DETECTOR, gun)).cell_event(&DETECTOR).unwrap();
    let mut config = Preset::Full.config();
    let plane = Surface::Plane {
        centre: [300.0, 0.0, 0.0],
        normal: [1.0, 0.0, 0.0],
        axis: [0.0, 1.0, 0.0],
    };
    let [near, far, tiny] =
        [850.0, 900.0, 0.001].map(|radius| Surface::Cylinder { radius, z: None });
    config.extrapolation.surfaces = vec![near, far, plane, tiny];
    let result = on_cpu().config(config).build().unwrap().reconstruct(&event).unwrap();
    let rows = Vec::from_iter(result.extrapolations());
    let mut grazing = 0;
    for (track, rows) in
        result.tracks().zip(rows.chunks(4)).filter(|(track, _)| track.hits.len() > 6)
    {
        let radius = track.pt() / (2.0 * 0.299_792_458e-3);
        let turn = |row: usize| {
            (rows[row].state.unwrap().position[2] - track.z0) * track.theta.tan() / radius
        };
        let is_steep = track.eta().abs() > 0.2;
        assert!(rows[0].state.is_some() && rows[1].state.is_some(), "{track:?}");
        assert!(!is_steep || (turn(0) < turn(1) && turn(1) < 3.2), "{track:?}");
        // The circle's greatest x is at this angle of turn.
        let (greatest, at) = (
            radius * (1.0 + track.qop.signum() * track.phi.sin()),
            (track.qop.signum() * track.phi + TAU / 4.0).rem_euclid(TAU),
        );
        if greatest > 315.0 && at < 2.0 {
            assert!(rows[2].state.is_some() && (!is_steep || turn(2) < at + 0.3), "{track:?}");
            grazing += usize::from(greatest < 400.0);
        }
        assert!(rows[3].state.is_none_or(|state| Vector3::from(state.position).perp() < 0.0011));
    }
    assert!(grazing > 0);
}

/// Fits tracks without their first and their two last hits, and compares them with the truth on those planes.
#[test]
fn the_errors_have_the_material_on_the_way() {
    let truth = shoot(
        gun_in(&TELESCOPE, pions(600).p(2.0..=4.0).theta(0.02..=0.1))
            .field(dipole())
            .smear([0.02; 2]),
    );
    let (builder, event) = fit_of(&TELESCOPE, &truth);
    let lists = truth.hit_lists().iter().map(|hits| hits[1..6].to_vec()).collect();
    let planes = [100.0, 400.0, 800.0].map(|z| Surface::Plane {
        centre: [0.0, 0.0, z - 0.01],
        normal: [0.0, 0.0, 2.0],
        axis: [1.0, 0.0, 1.0],
    });
    let result = builder
        .field(dipole())
        .config(to_surfaces(&planes))
        .build()
        .unwrap()
        .reconstruct(&event.with_hit_lists(lists))
        .unwrap();
    for (surface, plane) in [0, 3, 7].into_iter().enumerate() {
        let states = reached(&truth, &result, surface);
        assert!(states.len() > 590, "{surface}: {}", states.len());
        for parameter in [0, 1, 3, 4] {
            let [median, width] = median_and_width(states.iter().map(|(particle, state)| {
                let hit = truth
                    .hits
                    .iter()
                    .find(|hit| hit.particle == *particle && hit.index == plane)
                    .unwrap();
                let (p, charge) = (
                    Vector3::new(hit.momentum[0], hit.momentum[1], hit.momentum[2]),
                    truth.particles[*particle].species.charge,
                );
                let expected =
                    [hit.position[0], hit.position[1], p.phi(), p.theta(), charge / p.norm()]
                        [parameter];
                (state.parameters[parameter] - expected)
                    / state.covariance[parameter][parameter].sqrt()
            }));
            assert!(
                median.abs() < 0.2 && (0.8..1.2).contains(&width),
                "{surface}, {parameter}: {median} {width}"
            );
        }
    }
}

/// Simulates a collision of 20 pions, and 60 Λs that decay 10 to 100 mm from it.
fn lambdas() -> SimulatedEvent {
    let (mut rng, mut particles) = (fastrand::Rng::with_seed(5), Vec::new());
    let [proton, pion] = [2212, -211].map(|pdg| Species::from_pdg(pdg).unwrap());
    let energy = (LAMBDA * LAMBDA + PROTON * PROTON - pion.mass * pion.mass) / (2.0 * LAMBDA);
    for i in 0..80 {
        let (phi, p) = (TAU * rng.f64(), 4.0 + 3.0 * rng.f64());
        let along = Vector3::new(phi.cos(), phi.sin(), 1.6 * rng.f64() - 0.8).normalized();
        // In the Λ's rest frame its products leave at right angles to its flight.
        let random = Vector3::new(rng.f64() - 0.5, rng.f64() - 0.5, rng.f64() - 0.5);
        let kick = along.cross(random).normalized() * (energy * energy - PROTON * PROTON).sqrt();
        let (vertex, share) = (along * (10.0 + 90.0 * rng.f64()), energy / LAMBDA);
        let made = match i {
            0..20 => vec![(pion, Vector3::ZERO, along * p)],
            _ => vec![
                (proton, vertex, along * (p * share) + kick),
                (pion, vertex, along * (p * (1.0 - share)) - kick),
            ],
        };
        for (species, vertex, momentum) in made {
            particles.push(Particle::new(
                Barcode::primary(1, particles.len() as u32 + 1),
                species,
                vertex.into(),
                momentum.into(),
            ));
        }
    }
    Simulator::builder(&DETECTOR).build().unwrap().simulate(0, particles).unwrap()
}

fn for_lambdas() -> Config {
    let mut config = Preset::Full.config();
    config.secondary_vertices.leading_mass = Some(PROTON);
    config
}

pub fn the_lambda_has_its_mass(on: On) {
    let truth = lambdas();
    let event = truth.cell_event(&DETECTOR).unwrap().with_hit_lists(truth.hit_lists());
    let builder = to_the_end().given(Given::Tracks);
    let refitted = on.one(&builder.clone().config(for_lambdas()), &event);
    let plain = builder.config(Preset::Full.config()).build().unwrap().reconstruct(&event).unwrap();
    assert!(
        refitted
            .secondary_vertices()
            .map(|v| v.tracks)
            .eq(plain.secondary_vertices().map(|v| v.tracks))
    );
    let decays = |result: &Reconstruction| {
        Vec::from_iter(
            result
                .secondary_vertices()
                .filter(|v| v.tracks[0] % 2 == 0 && v.tracks[1] == v.tracks[0] + 1),
        )
    };
    let [mass, width] = median_and_width(decays(&refitted).iter().map(|vertex| vertex.mass));
    assert!(
        decays(&refitted).len() >= 35 && (mass - LAMBDA).abs() < 5e-4 && width < 2.5e-3,
        "{mass} {width}"
    );
    // The errors no longer have the scattering between the beam and the vertex.
    let ratios = decays(&refitted)
        .into_iter()
        .zip(decays(&plain))
        .map(|(a, b)| a.covariance[2][2] / b.covariance[2][2]);
    assert!(median_and_width(ratios)[0] < 0.9);
}

fn analysis_agrees_in_double_precision(on: On) {
    let mut config = for_lambdas();
    (config.dedx.enabled, config.extrapolation.surfaces) =
        (true, vec![Surface::Disc { z: 500.0, r: None }]);
    let region = traccc::RegionOfInterest::new([-3.0, 3.0], [0.0, 4.0], [-50.0, 50.0]).unwrap();
    let event = lambdas().cell_event(&DETECTOR).unwrap().with_regions(vec![region]);
    let results = on.all(
        &to_the_end().config(config).regions(true).precision(Precision::F64),
        &[event.clone(), event],
    );
    assert!(
        results[0] == results[1]
            && results[0].secondary_vertices().any(|vertex| (vertex.mass - LAMBDA).abs() < 2e-3)
    );
}

#[test]
fn a_refit_with_the_right_mass_has_the_right_momentum() {
    let truth = shoot(gun_in(&DETECTOR, gun_of(2212, 1000).pt(0.35..=0.45).eta(-0.5..=0.5)));
    let event = truth.cell_event(&DETECTOR).unwrap().with_hit_lists(truth.hit_lists());
    let [as_pions, as_protons] =
        ["propagation.mass=0.13957", "propagation.mass=0.938272"].map(|mass| {
            let result = on_cpu()
                .config(config_with(&[mass]))
                .given(Given::Tracks)
                .build()
                .unwrap()
                .reconstruct(&event)
                .unwrap();
            let tracks = matched(&truth, &result);
            median_and_width(tracks.iter().map(|(i, track)| {
                1.0 / track.qop.abs() - Vector3::from(truth.particles[*i].momentum).norm()
            }))[0]
        });
    assert!(as_pions < -0.002 && as_protons.abs() < 0.5 * -as_pions, "{as_pions} {as_protons}");
}

#[test]
fn the_program_writes_extrapolations_and_refuses_bad_requests() {
    let surfaces = |list: &str| format!("[extrapolation]\nsurfaces = [{list}]\n");
    let shell = Shell::new()
        .with_small_event()
        .with("x.toml", &surfaces("{ kind = 'disc', z = 3100 }, { kind = 'primary-vertex' }"));
    shell.run("reco in -o r --config x.toml --dedx", 0);
    let name = std::fs::read_dir(shell.path("r"))
        .unwrap()
        .map(|file| file.unwrap().file_name().into_string().unwrap());
    let name = format!(
        "r/{}",
        name.into_iter().find(|name| name.ends_with("-extrapolations.csv")).unwrap()
    );
    let table = shell.read(&name);
    assert!(
        table.starts_with("track_id,surface_id,status,x,y,z,local0,")
            && table.contains(",0,reached,")
            && table.contains(",0,missed,NaN,NaN,")
    );
    assert!(
        shell
            .read(&name.replace("extrapolations", "track_params"))
            .contains(",kinks,dedx,dedx_hits\n")
    );
    assert!(
        shell.read(&name.replace("extrapolations", "measurements")).contains(",local_key,charge\n")
    );
    shell.fails("reco in --config x.toml --until tracks", "must go on to vertices");
    shell.fails("reco in --dedx --set dedx.max_cell_length=0", "no module measures dE/dx");
    let mut shell = shell;
    for (surface, cause) in [
        ("{ kind = 'cylinder', radius = -1 }", "`extrapolation.surfaces.0` must be a cylinder"),
        ("{ kind = 'disc', z = 1, r = [5, 5] }", "range of r rises"),
        (
            "{ kind = 'plane', centre = [0, 0, 0], normal = [0, 0, 0], axis = [1, 0, 0] }",
            "neither 0 nor parallel",
        ),
        ("{ kind = 'beam-line', z = 1 }", "unknown field `z`"),
        ("{ kind = 'cone' }", "unknown variant `cone`"),
    ] {
        shell = shell.with("x.toml", &surfaces(surface));
        shell.fails("reco in --config x.toml", cause);
    }
}
