//! Detectors that measure time.

use std::collections::HashMap;
use std::sync::LazyLock;

use traccc::{
    Detector, Event, Given, Input, Precision, Reconstruction, ReconstructorBuilder, Until,
};
use traccc_sim::{SimulatedEvent, Simulator};

use crate::back_ends::{On, on_all_back_ends};
use crate::cli::Shell;
use crate::raw::{from_bytes, to_bytes};
use crate::simulated::*;
use crate::support::*;

on_all_back_ends!(time_tells_collisions_apart, time_agrees_in_double_precision);

/// 30 ps, as c·t in mm.
const RESOLUTION: f64 = 9.0;

fn is_pixel(module: u64) -> bool {
    (7..=9).contains(&(module >> 56))
}

/// Returns the built-in detector, with time in the modules that `has_time` chooses.
fn timed(has_time: fn(u64) -> bool) -> Detector {
    let cells = |module| {
        let mut cells = *DETECTOR.segmentation(module)?;
        cells.time_resolution = if has_time(module) { RESOLUTION } else { 0.0 };
        Some(cells)
    };
    Detector::new(DETECTOR.geometry().clone(), cells).unwrap()
}

static TIMED: LazyLock<Detector> = LazyLock::new(|| timed(is_pixel));

fn to_vertices(detector: &Detector) -> ReconstructorBuilder {
    at_2_tesla(detector).backend(traccc::Backend::Cpu).until(Until::Vertices).measurements(true)
}

fn run(builder: ReconstructorBuilder, event: &Event) -> Reconstruction {
    builder.build().unwrap().reconstruct(event).unwrap()
}

/// Simulates 30 collisions of 15 pions within a few mm.
fn close_collisions(detector: &Detector) -> SimulatedEvent {
    let gun = pions(15).vertices(30).pt(0.7..=3.0).eta(-2.0..=2.0);
    shoot(gun_in(detector, gun).vertex_spread([0.01, 0.01, 2.0]).time_spread(54.0).noise(0.02))
}

/// Returns the number of tracks in a vertex that mostly has another collision's.
fn misplaced(truth: &SimulatedEvent, result: &Reconstruction) -> usize {
    let (weights, mut votes) =
        (Vec::from_iter(result.track_weights()), HashMap::<_, HashMap<_, usize>>::new());
    for (particle, track) in matched(truth, result) {
        let weight = weights[track.id as usize];
        if weight.weight > 0.5 {
            let collision = truth.particles[particle].barcode.primary_vertex;
            *votes.entry(weight.vertex).or_default().entry(collision).or_default() += 1;
        }
    }
    votes
        .values()
        .map(|counts| counts.values().sum::<usize>() - counts.values().max().unwrap())
        .sum()
}

/// Returns the median and the width of the pulls of the tracks' times.
fn time_pulls(truth: &SimulatedEvent, result: &Reconstruction) -> [f64; 2] {
    median_and_width(matched(truth, result).iter().filter_map(|(particle, track)| {
        Some((track.time?.value - truth.particles[*particle].time) / track.time?.variance.sqrt())
    }))
}

pub fn time_tells_collisions_apart(on: On) {
    let truth = close_collisions(&TIMED);
    let event = truth.cell_event(&TIMED).unwrap();
    let (with, without) =
        (on.one(&to_vertices(&TIMED), &event), run(to_vertices(&DETECTOR), &event));
    assert!(matched(&truth, &with).len() >= matched(&truth, &without).len().max(440));
    assert!(with.measurements().all(|m| m.time.is_some() == is_pixel(m.module)));
    assert!(without.tracks().all(|track| track.time.is_none()) && !without.has_time());
    let [median, width] = time_pulls(&truth, &with);
    assert!(median.abs() < 0.2 && (0.85..1.15).contains(&width), "{median} {width}");
    let [wrong, wrong_without] = [&with, &without].map(|result| misplaced(&truth, result));
    assert!(4 * wrong < wrong_without, "{wrong} {wrong_without}");
    let is_true = |vertex: &traccc::PrimaryVertex| {
        let time = vertex.time.unwrap();
        let is_near = |p: &traccc_sim::Particle| {
            (p.vertex[2] - vertex.position[2]).abs() < 0.1
                && (p.time - time.value).abs() < 5.0 * time.variance.sqrt()
        };
        truth.particles.iter().any(is_near)
    };
    let (found, right) =
        (with.primary_vertices().len(), with.primary_vertices().filter(is_true).count());
    assert!(
        right >= 27 && found <= right + 2 && without.primary_vertices().len() < 26,
        "{found} {right}"
    );

    // The times pass through measurements too.
    let refit = on.one(
        &to_vertices(&TIMED).input(Input::Measurements).given(Given::Tracks),
        &with.to_event().unwrap(),
    );
    assert!(refit.measurements().map(|m| m.time).eq(with.measurements().map(|m| m.time)));
    assert!((time_pulls(&truth, &refit)[1] - width).abs() < 0.05);
}

fn time_agrees_in_double_precision(on: On) {
    let truth = close_collisions(&TIMED);
    let event = truth.cell_event(&TIMED).unwrap();
    let builder = to_vertices(&TIMED).precision(Precision::F64);
    let raw = on.all(
        &builder.clone().input(Input::Raw),
        &from_bytes(&to_bytes(&[event.clone(), event.clone()])).0,
    );
    assert!(raw[1] == run(builder, &event) && time_pulls(&truth, &raw[0])[1] < 1.15);
}

#[test]
fn slow_protons_keep_their_tracks_and_their_vertex() {
    let all_timed = timed(|_| true);
    for detector in [&*TIMED, &all_timed] {
        let truth = shoot(
            gun_in(detector, gun_of(2212, 150).pt(0.55..=0.8).eta(-1.0..=1.0)).time_spread(54.0),
        );
        let event = truth.cell_event(detector).unwrap();
        let (with, without) =
            (run(to_vertices(detector), &event), run(to_vertices(&DETECTOR), &event));
        let [found, found_without] = [&with, &without].map(|result| matched(&truth, result).len());
        assert!(found + 1 >= found_without && found > 135, "{found} {found_without}");
        let vertex = with.primary_vertices().max_by_key(|vertex| vertex.tracks).unwrap();
        assert!(
            vertex.tracks > 120
                && (vertex.time.unwrap().value - truth.particles[0].time).abs() < 5.0,
            "{vertex:?}"
        );
        // The time of a track is that for the assumed mass.
        let as_protons =
            run(to_vertices(detector).config(config_with(&["propagation.mass=0.938272"])), &event);
        assert!(
            time_pulls(&truth, &with)[0] > 5.0 && time_pulls(&truth, &as_protons)[0].abs() < 0.3
        );
    }
}

#[test]
fn times_in_ps_or_without_the_flight_are_refused() {
    let gun = pions(100).vertices(5).pt(0.5..=3.0).eta(-3.5..=3.5);
    let truth = shoot(gun_in(&TIMED, gun).time_spread(54.0));
    let reconstructor = to_vertices(&TIMED).until(Until::Measurements).build().unwrap();
    let outcome = |change: &dyn Fn(f32, f32) -> f32| {
        let mut event = Event::builder(&TIMED);
        for cell in truth.cell_event(&TIMED).unwrap().cells(&TIMED).unwrap() {
            let geometry = TIMED.geometry();
            let module = &geometry.modules()[geometry.module_index(cell.module).unwrap() as usize];
            let time = change(cell.time, module.transform().translation.norm() as f32);
            let time = if is_pixel(cell.module) { time } else { 0.0 };
            event.timed_cell(cell.module, cell.channels, cell.value, time).unwrap();
        }
        reconstructor.reconstruct(&event.build()).map(drop).map_err(|error| error.to_string())
    };
    assert!(outcome(&|time, _| time / 0.299_79).unwrap_err().contains("a time in ps"));
    assert!(outcome(&|time, distance| time - distance).unwrap_err().contains("time of flight"));
    // Slow particles, another origin of the clock and pure noise are all possible.
    assert_eq!(outcome(&|time, distance| time + distance), Ok(()));
    assert_eq!(outcome(&|time, _| time - 5000.0), Ok(()));
    assert_eq!(outcome(&|time, _| 1.0 + (time * 1234.5).rem_euclid(7500.0)), Ok(()));
}

#[test]
fn tracks_with_and_without_time_mix() {
    // Only the endcaps' pixels have time.
    let detector = timed(|module| matches!(module >> 56, 7 | 9));
    let gun = pions(40).vertices(5).pt(1.0..=3.0).eta(-2.5..=2.5);
    let truth = shoot(gun_in(&detector, gun).vertex_spread([0.01, 0.01, 30.0]).time_spread(54.0));
    let result = run(to_vertices(&detector), &truth.cell_event(&detector).unwrap());
    let timed = result.tracks().filter(|track| track.time.is_some()).count();
    assert!((10..150).contains(&timed) && result.counts().tracks >= 198, "{timed}");
    assert!(
        result.primary_vertices().len() == 5
            && result.primary_vertices().all(|vertex| vertex.tracks >= 37)
    );

    // Cells at time 0 have no time, and are reconstructed as in a detector without it.
    let (with, without) =
        (run(to_vertices(&TIMED), &SMALL[0]), run(to_vertices(&DETECTOR), &SMALL[0]));
    assert!(
        with.tracks().eq(without.tracks())
            && with.primary_vertices().all(|vertex| vertex.time.is_none())
    );
    assert!(with.primary_vertices().len().abs_diff(without.primary_vertices().len()) <= 1);
}

#[test]
fn a_cluster_has_the_mean_time_of_the_cells_that_agree() {
    let time_of = |times: &[f32]| {
        let mut event = Event::builder(&TIMED);
        for (i, &time) in (0..).zip(times) {
            event.timed_cell(PIXEL_MODULE, [5, i], if i == 0 { 2.0 } else { 1.0 }, time).unwrap();
        }
        let result = run(to_vertices(&TIMED).until(Until::Measurements), &event.build());
        result.measurements().next().unwrap().time.map(|time| [time.value, time.variance])
    };
    assert_eq!(time_of(&[100.0, 110.0, 0.0, 900.0]), Some([105.0, 40.5]));
    assert_eq!([time_of(&[100.0, 100.0]), time_of(&[0.0])], [Some([100.0, 81.0]), None]);
    let smeared = shoot(Simulator::builder(&TIMED).smear([0.02; 2]));
    assert!(smeared.measurements.iter().all(|m| (m.time_variance == 81.0) == is_pixel(m.module)));
}

/// Returns the built-in detector's table of cells, with time in the pixels.
pub fn timed_digitization() -> String {
    let table = data("trackml/segmentation.csv.zst").text().unwrap();
    let with_time = |line: &str| match line.split(',').next().unwrap().parse() {
        Ok(module) => format!("{line},{}\n", if is_pixel(module) { RESOLUTION } else { 0.0 }),
        Err(_) => format!("{line},time_resolution\n"),
    };
    table.lines().map(with_time).collect()
}

#[test]
fn the_program_simulates_reconstructs_and_validates_times() {
    let table = timed_digitization();
    let shell = Shell::new()
        .with("t.csv", &table)
        .with("ns.csv", &table.replace(",9\n", ",0.03\n"))
        .with("bad.csv", &table.replacen(",9\n", ",-9\n", 1));
    shell.run("simulate -o e --digitization t.csv --pdg 211 --vertices 8 --particles 20 --vertex-spread 0.01,0.01,3 --time-spread 54 --events 1", 0);
    for from in ["cells", "measurements"] {
        let [_, notes] =
            shell.run(&format!("reco e -o {from} --from {from} --digitization t.csv --weights"), 0);
        assert!(
            shell.run(&format!("validate e {from} --json {from}.json"), 0)[0]
                .contains("\nTrack times")
        );
        let report = shell.json(&format!("{from}.json"));
        let figure = |path: &str| report.pointer(path).unwrap().as_f64().unwrap();
        assert!(
            figure("/times/pions/resolution") < 4.5
                && (0.75..1.25).contains(&figure("/times/pions/pull_width"))
        );
        assert!(
            figure("/vertices/t/resolution") < 2.0
                && figure("/vertices/wrong_collision_rate") < 0.05
        );
        assert!(!notes.contains("warning"), "{notes}");
    }
    for (table, columns) in
        [("measurements", ",time,var_time"), ("track_params", ",t,var_t"), ("vertices", ",t,var_t")]
    {
        assert!(
            shell
                .read(&format!("cells/event000000000-{table}.csv"))
                .lines()
                .next()
                .unwrap()
                .ends_with(columns)
        );
    }
    shell.fails("reco e --digitization bad.csv", "bad.csv, line 2: the time resolution");

    // Times in ns make every particle faster than light.
    let cells = shell.read("e/event000000000-cells.csv");
    let changed = |table: &str, column: &str, change: fn(f64) -> f64| {
        let column =
            table.lines().next().unwrap().split(',').position(|name| name == column).unwrap();
        String::from_iter(table.lines().map(|line| {
            let mut fields = Vec::from_iter(line.split(',').map(String::from));
            fields[column] = fields[column]
                .parse()
                .map_or(fields[column].clone(), |time| change(time).to_string());
            fields.join(",") + "\n"
        }))
    };
    let measurements = shell.read("e/event000000000-measurements.csv");
    let shell = shell
        .with("event1-cells.csv", &changed(&cells, "timestamp", |time| time / 299.79))
        .with("event1-measurements.csv", &changed(&measurements, "time", |time| time / 299.79))
        .with("event2-cells.csv", &cells.replace("timestamp", "x"))
        .with("event3-cells.csv", &changed(&cells, "timestamp", |time| time + 1e9))
        .with("event4-cells.csv", &changed(&cells, "timestamp", |_| 0.0));
    shell.run("convert event1-cells.csv ns.raw", 0);
    for input in ["event1-cells.csv", "event1-measurements.csv --from measurements", "ns.raw"] {
        shell.fails(&format!("reco {input} --digitization t.csv"), "the times differ by far less");
    }
    shell.fails(
        "reco event1-cells.csv --digitization ns.csv",
        "ns.csv, line 2: the time resolution",
    );
    shell.fails("reco event2-cells.csv --digitization t.csv", "timestamp");
    shell.fails(
        "reco event3-cells.csv --digitization t.csv",
        "event3-cells.csv: the times are too far from 0",
    );
    assert!(
        shell.run("reco event4-cells.csv -o none --digitization t.csv", 0)[1]
            .contains("none of the hardest tracks")
    );
    assert!(shell.read("none/event000000004-track_params.csv").ends_with(",NaN,inf\n"));
}
