//! Tracks of the kinds that have gone wrong in other trackers. A comment above a test names the bug report:
//! `#N` is an issue of acts-project/traccc.

use std::f64::consts::{FRAC_PI_2, PI};
use std::sync::LazyLock;

use detray::builder::{Mask, Telescope};
use detray::geometry::Rectangle;
use traccc::{
    Config, Detector, Event, FitStatus, Given, Input, MagneticField, Preset, Reconstruction,
    Reconstructor, ReconstructorBuilder, Until,
};
use traccc_sim::{Fate, Gun, Measurement, SimulatedEvent};

use crate::back_ends::{On, on_all_back_ends};
use crate::simulated::*;
use crate::support::*;

on_all_back_ends!(
    three_hits_make_a_seed_at_most,
    a_clean_track_is_found_at_any_momentum,
    an_impact_cut_beyond_the_first_layer_searches_all_around,
    tracks_at_phi_of_pi_are_found_like_any_other,
    badly_scaled_errors_give_a_fit_or_a_status,
    exact_hits_on_close_planes_keep_the_variances_positive,
    straight_tracks_and_tracks_along_the_beam_are_finite,
    a_hit_out_of_reach_is_dropped_or_fails_its_track_alone,
    looping_tracks_terminate,
    a_track_that_starts_outside_ends_with_a_reason,
    a_tie_is_broken_the_same_way_each_time,
    any_number_of_seeds_gives_its_tracks,
    the_limits_on_holes_hold_exactly,
    of_two_tracks_that_share_all_hits_but_one_the_better_is_kept,
);

/// Returns a builder for the built-in detector that takes measurements as input.
fn of_measurements(config: Config) -> ReconstructorBuilder {
    on_cpu().input(Input::Measurements).config(config)
}

fn event_with<'a>(measurements: impl IntoIterator<Item = &'a Measurement>) -> Event {
    let mut event = Event::of_measurements(&DETECTOR);
    for m in measurements {
        event.measurement(m.module, m.local, m.variance).unwrap();
    }
    event.build()
}

/// Simulates an event with no scattering, and with hits at the true positions.
fn clean(gun: Gun, vertex: [f64; 3]) -> SimulatedEvent {
    let simulator = gun_in(&DETECTOR, gun).vertex(vertex).scattering(false);
    let mut truth = shoot(simulator.smear([1e-6; 2]));
    truth.measurements.iter_mut().for_each(|m| m.variance = [2e-4; 2]);
    truth
}

/// The hits of a clean track that meets each of the ten barrels once, from the inside out.
static TEN_HITS: LazyLock<Vec<Measurement>> = LazyLock::new(|| {
    let tries = (20..100).map(|i| 0.01 * f64::from(i));
    let mut truths = tries.map(|phi| {
        clean(pions(1).pt(10.0..=10.0).eta(phi / 2.0..=phi / 2.0).phi(phi..=phi), [0.0; 3])
    });
    let truth = truths.find(|truth| truth.hits.len() == 10).unwrap();
    truth.hit_lists()[0].iter().map(|&i| truth.measurements[i].clone()).collect()
});

/// Returns the measurement indices of each track.
fn hits_of(result: &Reconstruction) -> Vec<Vec<usize>> {
    result.tracks().map(|track| track.hits.iter().map(|hit| hit.measurement).collect()).collect()
}

fn statuses(result: &Reconstruction) -> Vec<FitStatus> {
    result.tracks().map(|track| track.status).collect()
}

// #825, #1343
fn three_hits_make_a_seed_at_most(on: On) {
    let (event, mut config) = (event_with(&TEN_HITS[..3]), Config::default());
    let counts =
        |config| *on.one(&of_measurements(config).until(Until::Selections), &event).counts();
    let confirmed = counts(config.clone());
    config.passes.remove(0);
    (config.passes[0].needs_confirmation, config.passes[0].min_hits) = (false, 5);
    let lone = counts(config);
    assert_eq!([confirmed.seeds, confirmed.tracks, lone.seeds, lone.tracks], [0, 0, 1, 0]);
}

// #413, #416
fn a_clean_track_is_found_at_any_momentum(on: On) {
    let momenta = [1.0, 10.0, 100.0, 1000.0];
    let gun = |p| pions(1).p(p..=p).theta(1.42..=1.42).phi(0.32..=0.32);
    let events = momenta.map(|p| event_with(&clean(gun(p), [0.0, 0.0, 98.2]).measurements));
    for (result, p) in on.all(&of_measurements(Config::default()), &events).iter().zip(momenta) {
        let [track] = &Vec::from_iter(result.tracks())[..] else { panic!("at {p} GeV") };
        assert!((track.qop.abs() * p - 1.0).abs() < 0.01 && (track.z0 - 98.2).abs() < 0.01);
    }
}

// acts#5696
fn an_impact_cut_beyond_the_first_layer_searches_all_around(on: On) {
    let (truth, mut config) = (clean(pions(100).pt(1.0..=10.0), [0.0; 3]), Config::default());
    config.acceptance.max_d0 = 200.0;
    let result = on.one(&of_measurements(config), &event_with(&truth.measurements));
    assert_eq!(efficiency_and_fakes(&truth, &result, |_, _| true), (1.0, 0.0));
}

// #736, acts#5662
fn tracks_at_phi_of_pi_are_found_like_any_other(on: On) {
    for phi in [PI - 1e-4, 1e-4 - PI, 0.0] {
        let gun = pions(1).vertices(600).pt(1.0..=10.0).eta(-2.0..=2.0).phi(phi..=phi);
        let simulator = gun_in(&DETECTOR, gun).vertex_spread([0.0, 0.0, 50.0]);
        let truth = shoot(simulator.smear([0.015; 2]));
        let lists = truth.hit_lists();
        let alone = |list: &Vec<usize>| event_with(list.iter().map(|&i| &truth.measurements[i]));
        let events = Vec::from_iter(lists.iter().map(alone));
        let results = on.all(&of_measurements(Config::default()), &events);
        let tracks: Vec<_> = results.iter().filter_map(|result| result.tracks().next()).collect();
        let squares = tracks.iter().map(|t| (t.phi - phi).sin().powi(2) / t.covariance[2][2]);
        assert!(tracks.len() >= 594, "{} at {phi}", tracks.len());
        assert_unit([(squares.sum::<f64>() / tracks.len() as f64).sqrt()]);
    }
}

// #858
fn badly_scaled_errors_give_a_fit_or_a_status(on: On) {
    let (hits, mut rng) = (TEN_HITS.clone(), fastrand::Rng::with_seed(1));
    let with = |pair: [f64; 2], rng: &mut fastrand::Rng| {
        let mut hits = hits.clone();
        hits.iter_mut().for_each(|hit| hit.variance = [0; 2].map(|_| pair[rng.usize(..2)]));
        event_with(&hits).with_hit_lists(vec![(0..10).collect()])
    };
    let pairs = [[4e-7, 9e7], [1e-12, 1.0], [1e-14, 1e8], [9e7, 9e7]];
    let events: Vec<_> = (0..200).map(|i| with(pairs[i % 4], &mut rng)).collect();
    let fitter = of_measurements(Config::default()).given(Given::Tracks).states(true);
    let results = on.all(&fitter, &events);
    assert!(results.iter().all(|result| result.counts().tracks == 1));
    let fitted = results.iter().step_by(4).filter(|result| result.counts().failed_fits == 0);
    assert!(fitted.count() >= 25);
}

// #895, #1184
fn exact_hits_on_close_planes_keep_the_variances_positive(on: On) {
    let places = (0..8).map(|i| 100.0 * f64::from(1 + i / 2) + 0.1 * f64::from(i % 2));
    let planes = Telescope::new(Mask::of::<Rectangle>(&[300.0, 300.0]), places);
    let detector = Detector::without_cells(planes.build().unwrap());
    let gun = pions(300).p(3.0..=10.0).theta(0.1..=0.2);
    let truth = shoot(gun_in(&detector, gun).field(dipole()).smear([0.001; 2]));
    let (builder, event) = fit_of(&detector, &truth);
    let result = on.one(&builder.field(dipole()), &event);
    assert_eq!(statuses(&result), [FitStatus::Fitted; 300]);
    let (chi2, ndf) = result.tracks().fold((0.0, 0), |sum, t| (sum.0 + t.chi2, sum.1 + t.ndf));
    assert!((chi2 / f64::from(ndf) - 1.0).abs() < 0.1, "{chi2} / {ndf}");
}

// #886, acts#3785
fn straight_tracks_and_tracks_along_the_beam_are_finite(on: On) {
    let straight = clean(pions(50).pt(1e6..=1e6), [0.0; 3]);
    let result = on.one(&of_measurements(Config::default()), &event_with(&straight.measurements));
    assert!(result.counts().tracks == 50 && result.tracks().all(|track| track.pt() > 1e4));

    let planes = TELESCOPE.geometry().modules();
    let along = [[0.0, 0.0], [20.0, -5.0]].map(|local| {
        let mut event = Event::of_measurements(&TELESCOPE);
        planes.iter().for_each(|plane| event.measurement(plane.id(), local, [1e-4; 2]).unwrap());
        event.build().with_hit_lists(vec![(0..planes.len()).collect()])
    });
    let fitter = Reconstructor::builder(&TELESCOPE).input(Input::Measurements).given(Given::Tracks);
    for field in [MagneticField::uniform(2.0), MagneticField::uniform(0.0), dipole()] {
        let results = on.all(&fitter.clone().field(field).states(true), &along);
        assert_eq!(results.iter().map(|result| result.counts().tracks).sum::<usize>(), 2);
        let mut tracks = results.iter().flat_map(Reconstruction::tracks);
        assert!(tracks.all(|track| track.theta.is_finite()
            && track.covariance.as_flattened().iter().all(|x| x.is_finite())));
    }
}

// #569, #571
fn a_hit_out_of_reach_is_dropped_or_fails_its_track_alone(on: On) {
    let mut hits = TEN_HITS.clone();
    let forward = clean(pions(1).pt(1.0..=1.0).eta(3.0..=3.0).phi(3.0..=3.0), [0.0; 3]);
    hits.push(forward.measurements[*forward.hit_lists()[0].last().unwrap()].clone());
    let [good, bad] = [10, 11].map(|len| Vec::from_iter(0..len));
    let events = [vec![good.clone()], vec![good.clone(), bad, good]]
        .map(|lists| event_with(&hits).with_hit_lists(lists));
    for stepper in [traccc::StepperKind::Helix, traccc::StepperKind::Rkn] {
        let fitter = |config| of_measurements(config).given(Given::Tracks).stepper(stepper);
        let mended = on.one(&fitter(Config::default()), &events[1]).tracks().nth(1).unwrap();
        assert_eq!((mended.status, mended.outliers), (FitStatus::Fitted, 1));

        let mut config = Config::default();
        config.fit.max_outliers = 0;
        let results = on.all(&fitter(config), &events);
        let (alone, all) =
            (results[0].tracks().next().unwrap(), Vec::from_iter(results[1].tracks()));
        assert_eq!(all[1].status, FitStatus::PropagationFailed);
        assert!(all[0] == alone && all[2].qop == alone.qop && alone.status == FitStatus::Fitted);
    }
}

// #922, acts#581
fn looping_tracks_terminate(on: On) {
    let slow = pions(20).pt(0.04..=0.04).eta(-4.0..=-4.0);
    let round = pions(20).pt(0.1..=0.1).theta(FRAC_PI_2..=FRAC_PI_2);
    let truths = [slow, round].map(|gun| {
        shoot(gun_in(&DETECTOR, gun).energy_loss(false).scattering(false).max_turns(20.0))
    });
    assert_eq!([&truths[0].fates, &truths[1].fates], [&[Fate::Escaped; 20], &[Fate::Looper; 20]]);
    let mut config = Preset::Full.config();
    config.acceptance.min_pt = 0.05;
    let events = truths.map(|truth| truth.cell_event(&DETECTOR).unwrap());
    for navigator in [traccc::NavigatorKind::Layers, traccc::NavigatorKind::Portals] {
        let results = on.all(&to_the_end().config(config.clone()).navigator(navigator), &events);
        assert!(results[1].counts().seeds > 0);
    }
}

// #589
fn a_track_that_starts_outside_ends_with_a_reason(on: On) {
    let outside = shoot(gun_in(&DETECTOR, pions(1)).vertex([0.0, 0.0, 1e5]));
    assert_eq!(outside.fates, [Fate::Outside]);
    // The first list starts beyond its modules' volumes, and the second beyond the detector.
    let mut hits = TEN_HITS.clone();
    hits.iter_mut().for_each(|hit| hit.local[0] += 100.0);
    (hits[9].local[0], hits[9].variance[0]) = (1e4, 1e6);
    let event = event_with(&hits).with_hit_lists(vec![vec![0, 1, 2], vec![9, 8, 7]]);
    for navigator in [traccc::NavigatorKind::Layers, traccc::NavigatorKind::Portals] {
        let builder = of_measurements(Config::default()).navigator(navigator);
        let fits = on.one(&builder.clone().given(Given::Tracks), &event);
        assert_eq!(fits.counts().tracks, 2);
        for track in fits.tracks().filter(|track| track.status == FitStatus::Fitted) {
            // Some helix passes through any three points, but not one from the beam line.
            assert!(track.chi2 > 100.0 || (track.ndf == 1 && track.d0.abs() > 20.0), "{track:?}");
        }
        assert_eq!(on.one(&builder.given(Given::Seeds), &event).counts().tracks, 0);
    }
    let refused = Event::of_measurements(&DETECTOR).measurement(PIXEL_MODULE, [1e4; 2], [1.0; 2]);
    assert_eq!(refused, Err(traccc::MeasurementError::BadPosition(1e4)));
}

// #1256, #1257
fn a_tie_is_broken_the_same_way_each_time(on: On) {
    let events = (0..20).map(|i| {
        // A mirror image ties up to rounding, and a copy ties exactly.
        let (mut hits, layer, step) = (TEN_HITS.clone(), i / 2, [0.0, 0.01][i % 2]);
        hits.push(hits[layer].clone());
        hits[layer].local[0] -= step;
        hits[10].local[0] += step;
        event_with(&hits)
    });
    let events = Vec::from_iter(events);
    let results = on.all(&of_measurements(Config::default()), &[&events[..]; 4].concat());
    assert!(results.chunks(20).all(|again| *again == results[..20]));
    assert!(results.iter().all(|result| hits_of(result).iter().map(Vec::len).eq([10])));
}

// #1357
fn any_number_of_seeds_gives_its_tracks(on: On) {
    let truth = clean(pions(257).pt(2.0..=10.0).eta(-1.0..=1.0), [0.0; 3]);
    let (builder, lists) =
        (of_measurements(Config::default()).given(Given::Seeds), truth.hit_lists());
    let mut before = Vec::new();
    for count in [1, 31, 33, 257] {
        let ends = |list: &Vec<usize>| vec![list[0], list[3], list[6]];
        let seeds = lists[..count].iter().map(ends).collect();
        let tracks =
            hits_of(&on.one(&builder, &event_with(&truth.measurements).with_hit_lists(seeds)));
        assert!(tracks.len() == count && before.iter().all(|track| tracks.contains(track)));
        before = tracks;
    }
}

// #1153, #911
fn the_limits_on_holes_hold_exactly(on: On) {
    let hits = TEN_HITS.clone();
    // For each set of missing layers in `lacking`, the number of hits on the track that is found, or 0.
    let found = |change: fn(&mut Config), lacking: &[&[usize]]| {
        let mut config = Config::default();
        config.passes.iter_mut().for_each(|pass| (pass.min_hits, pass.min_score) = (4, 0.0));
        change(&mut config);
        let without = |layers: &&[usize]| {
            event_with((0..10).filter(|i| !layers.contains(i)).map(|i| &hits[i]))
        };
        let results =
            on.all(&of_measurements(config), &Vec::from_iter(lacking.iter().map(without)));
        Vec::from_iter(results.iter().map(|result| hits_of(result).concat().len()))
    };
    assert_eq!(found(|config| config.finding.max_holes = 2, &[&[4, 6], &[4, 6, 8]]), [8, 6]);
    assert_eq!(found(|config| config.finding.max_holes = 0, &[&[], &[7]]), [10, 7]);
    assert_eq!(
        found(|config| config.finding.max_holes_in_a_row = 2, &[&[5, 6], &[5, 6, 7]]),
        [8, 5]
    );
    let one_inside: fn(&mut Config) =
        |config| config.passes.iter_mut().for_each(|pass| pass.max_inner_holes = 1);
    assert_eq!(found(one_inside, &[&[0], &[0, 1]]), [9, 0]);
}

// #1298
fn of_two_tracks_that_share_all_hits_but_one_the_better_is_kept(on: On) {
    let mut hits = TEN_HITS.clone();
    hits.push(hits[1].clone());
    hits[1].local[0] += 0.04;
    let seeds = [vec![vec![0, 1, 2], vec![0, 10, 2]], vec![vec![0, 10, 2], vec![0, 1, 2]]];
    let events = seeds.map(|seeds| event_with(&hits).with_hit_lists(seeds));
    let builder = of_measurements(Config::default()).given(Given::Seeds).batch(1).streams(1);
    for result in on.all(&builder, &[&events[..]; 2].concat()) {
        assert_eq!(result.counts().candidates, 2);
        assert_eq!(hits_of(&result), [[0, 10, 2, 3, 4, 5, 6, 7, 8, 9]]);
    }
}
