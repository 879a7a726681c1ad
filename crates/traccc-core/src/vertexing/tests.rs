use std::f64::consts::{PI, TAU};

use algebra::Vector3;
use bytemuck::Zeroable;
use detray::parameters::{D0, Z0};
use detray::units::TESLA;
use traccc_model::config::Config;
use traccc_model::records::{NONE, Track};

use super::host::{pair_cuts, primary_cuts};
use super::*;
use crate::runtime::testing::KernelTest;

const BZ: f64 = 2.0 * TESLA;
/// The error of every track's d0 and z0, in mm.
const SIGMA: f64 = 0.03;
/// The decay vertex of [`kaon_event`], in mm.
const DECAY: [f64; 3] = [40.0, 0.0, 20.0];

/// Returns the exact track of a particle that starts at `vertex` with `momentum`, from its circle's centre.
pub(crate) fn track(vertex: [f64; 3], momentum: [f64; 3], charge: f64) -> Track<f64> {
    let ([x, y, z], [px, py, pz]) = (vertex, momentum);
    let pt = px.hypot(py);
    let radius = -pt / (charge * BZ);
    let centre = [x - radius * py / pt, y + radius * px / pt];
    let distance = centre[0].hypot(centre[1]).copysign(radius);
    let phi = (-centre[0] / distance).atan2(centre[1] / distance);
    let path = radius * ((py.atan2(px) - phi + PI).rem_euclid(TAU) - PI);
    let (d0, z0) = (distance - radius, z - path * pz / pt);
    Track {
        parameters: [d0, z0, phi, pt.atan2(pz), charge / pt.hypot(pz)],
        covariance: Symmetric::from_diagonal([SIGMA * SIGMA, SIGMA * SIGMA, 1e-7, 1e-7, 1e-6]),
        ndf: 10,
        ..Track::zeroed()
    }
}

/// Returns `n` exact tracks from `vertex` with this `pt`, spread evenly in φ.
fn collision(vertex: [f64; 3], n: u32, pt: f64) -> Vec<Track<f64>> {
    let tracks = (0..n).map(|i| {
        let (sin, cos) = (0.1 + TAU * f64::from(i) / f64::from(n)).sin_cos();
        let pz = pt * (f64::from(i % 3) - 1.0);
        track(vertex, [pt * cos, pt * sin, pz], if i % 2 == 0 { 1.0 } else { -1.0 })
    });
    tracks.collect()
}

/// Lays out a batch with the tracks of these `events`, and no primary vertices yet.
pub(crate) fn batch_of(
    test: &mut KernelTest,
    events: &[Vec<Track<f64>>],
) -> (Tracks<f64>, PrimaryVertices<f64>) {
    let all = events.concat();
    let starts = (0..=events.len()).map(|end| events[..end].concat().len() as u32);
    let track_offsets = test.offsets(&Vec::from_iter(starts));
    let batch = Batch {
        events: test.count(events.len() as u32),
        counters: test.zeroed(events.len() * Counter::COUNT as usize),
        counts_work: 0,
    };
    let (vertices, associations) = (test.zeroed(all.len() / 2), test.zeroed(all.len()));
    let (tracks, hits) = (test.array(&all), View::default());
    (
        Tracks { track_offsets, hit_offsets: track_offsets, tracks, hits },
        PrimaryVertices { batch, track_offsets, vertices, associations },
    )
}

/// A batch whose primary vertices have been found.
struct Found {
    test: KernelTest,
    tracks: Tracks<f64>,
    primaries: PrimaryVertices<f64>,
    beam: BeamLine<f64>,
}

impl Found {
    fn new(events: &[Vec<Track<f64>>], config: &Config) -> Self {
        Self::on_beam(events, config, BeamLine { spot: Vector3::ZERO, slope: [0.0; 2] })
    }

    fn on_beam(events: &[Vec<Track<f64>>], config: &Config, beam: BeamLine<f64>) -> Self {
        let mut test = KernelTest::new();
        let (tracks, primaries) = batch_of(&mut test, events);
        let scratch = PrimaryScratch::place(&mut test.layout, tracks.capacity() as usize).unwrap();
        let cuts = primary_cuts(config, beam, BZ);
        test.launch(|launcher| {
            launcher.blocks(FindPrimaryVertices { cuts, tracks, scratch, primaries });
        });
        Self { test, tracks, primaries, beam }
    }

    fn vertices(&mut self, event: u32) -> Vec<PrimaryVertexRecord<f64>> {
        let (memory, primaries) = (self.test.memory(), self.primaries);
        (0..primaries.count(memory, event)).map(|v| primaries.get(memory, event, v)).collect()
    }

    /// Runs the kernels of secondary vertexing, and returns the vertices of the first event.
    fn secondary_vertices(&mut self, config: &Config) -> Vec<SecondaryVertexRecord<f64>> {
        let (test, tracks, n) = (&mut self.test, self.tracks, self.tracks.capacity() as usize);
        let (offsets, vertices) = (test.offsets(&vec![0; n + 1]), test.zeroed(n * n));
        let secondaries = SecondaryVertices { tracks, offsets, vertices };
        let pairs = Pairs {
            cuts: pair_cuts(config, self.beam, BZ),
            min_ip_significance: config.secondary_vertices.min_ip_significance,
            max_displaced: config.secondary_vertices.max_displaced,
            primaries: self.primaries,
            displaced: test.zeroed(n),
            total: test.zeroed(1),
            capacity: test.capacity(),
            secondaries,
        };
        test.launch(|launcher| {
            launcher.blocks(ListDisplaced(pairs));
            launcher.blocks(CountPairs(pairs));
            launcher.scan(offsets);
            launcher.blocks(FitPairs(pairs));
        });
        let memory = test.memory();
        secondaries.of_event(memory, 0).map(|index| secondaries.get(memory, index)).collect()
    }
}

fn distance(found: Vector3<f64>, expected: [f64; 3]) -> f64 {
    (found - Vector3::from(expected)).norm()
}

#[test]
fn each_collision_of_each_event_gets_a_vertex_and_its_own_tracks() {
    let truth = [(12.0, 9, 1.0), (-30.0, 6, 5.0), (12.6, 12, 1.0)];
    let first = truth.map(|(z, n, pt)| collision([0.0, 0.0, z], n, pt)).concat();
    let events = [first, Vec::new(), collision([0.0, 0.0, 400.0], 3, 1.0)];
    let mut found = Found::new(&events, &Config::default());
    let vertices = found.vertices(0);
    let summary = Vec::from_iter(vertices.iter().map(|v| (v.tracks, v.is_hard_scatter)));
    assert_eq!(summary, [(6, 1), (9, 0), (12, 0)]);
    for (vertex, z) in vertices.iter().zip([-30.0, 12.0, 12.6]) {
        assert!(distance(vertex.position, [0.0, 0.0, z]) < 1e-4, "{vertex:?}");
    }
    let associations = &found.test.get(found.primaries.associations)[..27];
    let expected = [vec![1; 9], vec![0; 6], vec![2; 12]].concat();
    assert_eq!(Vec::from_iter(associations.iter().map(|a| a.vertex)), expected);
    assert!(associations.iter().all(|a| a.weight > 0.99 && a.ip_significance < 0.01));
    assert_eq!([found.vertices(1).len(), found.vertices(2).len()], [0, 1]);
}

#[test]
fn the_pulls_of_vertices_in_z_have_unit_width() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut gauss = || (0..12).map(|_| rng.f64()).sum::<f64>() - 6.0;
    let mut tracks = Vec::new();
    for i in 0..100 {
        tracks.extend(collision([0.0, 0.0, f64::from(i)], 12, 1.0));
    }
    for track in &mut tracks {
        track.parameters[D0] += SIGMA * gauss();
        track.parameters[Z0] += SIGMA * gauss();
    }
    let vertices = Found::new(&[tracks], &Config::default()).vertices(0);
    assert!((100..=102).contains(&vertices.len()), "{}", vertices.len());
    let squares = vertices
        .iter()
        .map(|v| (v.position.z - v.position.z.round()).powi(2) / v.covariance[(2, 2)]);
    let width = (squares.sum::<f64>() / vertices.len() as f64).sqrt();
    assert!((0.8..1.2).contains(&width), "{width}");
}

#[test]
fn two_tracks_make_a_vertex_unless_the_settings_ask_for_more() {
    let events = [1, 2, 3].map(|n| collision([0.0; 3], n, 1.0));
    let counts = |change: fn(&mut Config)| {
        let mut config = Config::default();
        change(&mut config);
        let mut found = Found::new(&events, &config);
        assert_eq!(found.test.get(found.primaries.associations)[0].vertex, NONE);
        [0, 1, 2].map(|event| found.vertices(event).len())
    };
    assert_eq!(counts(|_| {}), [0, 1, 1]);
    assert_eq!(counts(|config| config.primary_vertices.min_tracks = 2.0), [0, 0, 1]);
    assert_eq!(counts(|config| config.primary_vertices.background_density = 100.0), [0; 3]);
    assert_eq!(counts(|config| config.primary_vertices.min_evidence = 50.0), [0; 3]);
}

#[test]
fn a_few_tracks_beside_a_collision_are_a_vertex_only_at_high_pile_up() {
    let mut tracks = [collision([0.0; 3], 40, 1.0), collision([0.0, 0.0, 0.1], 4, 1.0)].concat();
    let count = |tracks: &[Track<f64>]| {
        let vertices = Found::new(&[tracks.to_vec()], &Config::default()).vertices(0);
        vertices.iter().filter(|vertex| vertex.position.z.abs() < 1.0).count()
    };
    assert_eq!(count(&tracks), 1);
    for i in 8..100 {
        for side in [-0.5, 0.5] {
            tracks.extend(collision([0.0, 0.0, side * f64::from(i)], 6, 1.0));
        }
    }
    assert_eq!(count(&tracks), 2);
}

#[test]
fn tracks_whose_chi2_shows_their_errors_to_be_too_small_do_not_split_a_vertex() {
    let mut rng = fastrand::Rng::with_seed(2);
    let mut gauss = || (0..12).map(|_| rng.f64()).sum::<f64>() - 6.0;
    let mut events = vec![collision([0.0; 3], 100, 1.0); 20];
    for track in events.iter_mut().flatten() {
        track.parameters[D0] += 2.0 * SIGMA * gauss();
        track.parameters[Z0] += 2.0 * SIGMA * gauss();
        track.chi2 = 4.0 * f64::from(track.ndf);
    }
    let count = |trusted_chi2_per_ndf| {
        let mut config = Config::default();
        config.primary_vertices.trusted_chi2_per_ndf = trusted_chi2_per_ndf;
        let mut found = Found::new(&events, &config);
        let vertices = Vec::from_iter((0..20).flat_map(|event| found.vertices(event)));
        assert!(vertices.iter().all(|vertex| vertex.tracks > 0));
        vertices.len()
    };
    assert_eq!(count(Config::default().primary_vertices.trusted_chi2_per_ndf), 20);
    assert!(count(100.0) > 24);
}

#[test]
fn a_vertex_whose_tracks_do_not_meet_in_space_is_dropped() {
    // Both tracks have the same z at the beam line, but pass on either side of it, each ten errors away.
    let mut pair = [0.1, -0.1].map(|y| track([0.0, y, 5.0], [1.0, 0.0, 0.0], 1.0));
    pair.iter_mut().for_each(|track| track.covariance[(D0, D0)] *= 0.1);
    let mut config = Config::default();
    (config.primary_vertices.beam_width, config.primary_vertices.max_beam_offset) = (0.1, 0.0);
    let mut found =
        Found::new(&[[pair.into(), collision([0.0, 0.0, 9.0], 6, 1.0)].concat()], &config);
    assert_eq!(Vec::from_iter(found.vertices(0).iter().map(|v| v.tracks)), [6]);
    assert_eq!(found.test.get(found.primaries.associations)[2].vertex, 0);
}

#[test]
fn the_vertices_of_a_wide_beam_are_fitted_where_they_are() {
    let (truth, mut config) = ([[0.9, -0.7, -20.0], [-1.1, 0.2, 30.0]], Config::default());
    (config.primary_vertices.beam_width, config.primary_vertices.max_beam_offset) = (1.0, 0.0);
    let tracks = truth.map(|vertex| collision(vertex, 15, 2.0)).concat();
    assert_positions(&Found::new(&[tracks], &config).vertices(0), &truth, 15, 0.005);
}

/// Asserts that the `vertices` are within `tolerance` of the `truth`, in mm, and have this many `tracks`.
fn assert_positions(
    vertices: &[PrimaryVertexRecord<f64>],
    truth: &[[f64; 3]],
    tracks: u32,
    tolerance: f64,
) {
    assert_eq!(vertices.len(), truth.len(), "{vertices:?}");
    for (vertex, &expected) in vertices.iter().zip(truth) {
        assert!(distance(vertex.position, expected) < tolerance, "{vertex:?}");
        assert_eq!(vertex.tracks, tracks);
    }
}

/// A beam line that is both displaced and tilted.
const TILTED: BeamLine<f64> =
    BeamLine { spot: Vector3 { x: 0.3, y: -0.2, z: 10.0 }, slope: [0.025, -0.01] };

#[test]
fn a_declared_slope_places_the_vertices_and_correlates_x_with_z() {
    let (truth, mut config) = ([-120.0, 80.0].map(|z| TILTED.at(z).into()), Config::default());
    config.primary_vertices.max_beam_offset = 0.0;
    let tracks = truth.map(|vertex| collision(vertex, 12, 1.0)).concat();
    let mut found = Found::on_beam(&[tracks], &config, TILTED);
    assert_positions(&found.vertices(0), &truth, 12, 1e-4);
    assert!(found.test.get(found.primaries.associations).iter().all(|a| a.ip_significance < 0.01));

    // In a very thin beam, a vertex can move only along the line.
    config.primary_vertices.beam_width = 1e-4;
    let vertex = Found::on_beam(&[collision(truth[0], 12, 1.0)], &config, TILTED).vertices(0)[0];
    assert!((vertex.covariance[(0, 2)] / vertex.covariance[(2, 2)] - 0.025).abs() < 1e-3);
}

#[test]
fn an_undeclared_slope_is_measured_from_three_collisions_but_not_from_two() {
    let truth = [-70.0, 5.0, 40.0].map(|z| TILTED.at(z).into());
    let collisions = truth.map(|vertex| collision(vertex, 12, 2.0));
    let mut found =
        Found::new(&[collisions.concat(), collisions[..2].concat()], &Config::default());
    assert_positions(&found.vertices(0), &truth, 12, 0.005);
    assert!(found.vertices(1).len() < 2);
}

#[test]
fn without_a_primary_vertex_a_flight_starts_on_the_tilted_beam_line() {
    let (start, mut config) = (TILTED.at(-60.0), Config::default());
    config.primary_vertices.max_beam_offset = 0.0;
    let decay = (start + Vector3::from(DECAY)).into();
    let pions = vec![track(decay, [1.0, 0.2, 0.5], 1.0), track(decay, [1.0, -0.2, 0.5], -1.0)];
    let vertices = Found::on_beam(&[pions], &config, TILTED).secondary_vertices(&config);
    let [vertex] = vertices[..] else { panic!("{vertices:?}") };
    assert!(vertex.primary == NONE && vertex.cos_pointing > 1.0 - 1e-9, "{vertex:?}");
    assert!((vertex.flight_distance - 40f64.hypot(20.0)).abs() < 1e-3, "{vertex:?}");
}

#[test]
fn a_displaced_beam_is_measured_unless_the_search_is_off() {
    let (vertex, mut config) = ([0.8, -0.5, 7.0], Config::default());
    let events = [collision(vertex, 12, 2.0)];
    let vertices = Found::new(&events, &config).vertices(0);
    assert!(vertices.len() == 1 && distance(vertices[0].position, vertex) < 0.005, "{vertices:?}");
    config.primary_vertices.max_beam_offset = 0.0;
    assert!(Found::new(&events, &config).vertices(0).is_empty());
}

/// Returns six prompt tracks, and then the pions of a K⁰ decay at `DECAY` that points back to them.
fn kaon_event(mass: f64) -> Vec<Track<f64>> {
    let pion_mass = Config::default().secondary_vertices.mass;
    // The pions leave at right angles to the flight in the kaon's frame, so boosting keeps that momentum.
    let py = (0.25 * mass * mass - pion_mass * pion_mass).sqrt();
    let pions = [track(DECAY, [1.0, py, 0.5], 1.0), track(DECAY, [1.0, -py, 0.5], -1.0)];
    [collision([0.0; 3], 6, 1.0), pions.into()].concat()
}

#[test]
fn a_decay_is_fitted_with_its_position_mass_and_flight() {
    let config = Config::default();
    let vertices = Found::new(&[kaon_event(0.4976)], &config).secondary_vertices(&config);
    let [vertex] = vertices[..] else { panic!("{vertices:?}") };
    assert_eq!((vertex.tracks, vertex.primary, vertex.charge), ([6, 7], 0, 0));
    assert!(distance(vertex.position, DECAY) < 1e-6 && vertex.chi2 < 1e-6, "{vertex:?}");
    assert!(distance(vertex.momentum, [2.0, 0.0, 1.0]) < 1e-6, "{vertex:?}");
    assert!((vertex.mass - 0.4976).abs() < 1e-6 && vertex.cos_pointing > 1.0 - 1e-9);
    assert!((vertex.flight_distance - 40f64.hypot(20.0)).abs() < 1e-3);
}

#[test]
fn a_pair_is_fitted_only_if_its_gap_in_z_is_within_the_limit() {
    let (mut tracks, mut config) = (kaon_event(0.4976), Config::default());
    tracks[7].parameters[Z0] += 0.05;
    for (max_gap, max_gap_per_radius, expected) in [(0.06, 0.0, 1), (0.04, 0.0, 0), (0.0, 0.002, 1)]
    {
        config.secondary_vertices.max_gap = max_gap;
        config.secondary_vertices.max_gap_per_radius = max_gap_per_radius;
        let vertices = Found::new(&[tracks.clone()], &config).secondary_vertices(&config);
        assert_eq!(vertices.len(), expected, "{max_gap} {max_gap_per_radius}");
    }
}
