//! Compares CUDA and OpenCL bit for bit with the CPU, with and without SIMD. Run with `-- --ignored` on a
//! machine with a GPU.

use traccc::{
    Backend, Event, Given, Input, Keep, MagneticField, NavigatorKind, Precision, Preset,
    ReconstructorBuilder, StepperKind, Until,
};

use crate::back_ends::{On, on_gpu_back_ends};
use crate::conditions::{rough, simulate};
use crate::embedding::two_workers_give_the_results_of_one;
use crate::family::{ALGORITHMS, awkward_timed_cells, clustering, rules, timed_event};
use crate::invariance::{hard_events, with_any_simd};
use crate::raw::{check_damage, from_bytes, to_bytes};
use crate::selections::choosy;
use crate::simulated::*;
use crate::support::*;

on_gpu_back_ends!(
    equals_the_cpu_for_any_batch_and_streams,
    equals_the_cpu_in_every_module,
    two_workers_give_the_results_of_one,
    equals_the_cpu_at_each_stage,
    equals_the_cpu_for_each_precision_stepper_and_field,
    equals_the_cpu_for_each_preset_and_given_lists,
    results_are_unchanged_when_buffers_overflow,
    equals_the_cpu_with_the_portal_navigator,
    equals_the_cpu_on_strips_wires_and_a_telescope,
    equals_the_cpu_under_changing_conditions_and_from_measurements,
    equals_the_cpu_for_every_clustering_algorithm,
    equals_the_cpu_from_raw_records_to_the_events_that_are_kept,
);

/// Checks that the GPU gives the CPU's results on the hard events, from pageable and from pinned memory.
/// Each of `paces` is a batch size and a number of streams, where 0 selects the default.
fn check(backend: Backend, builder: ReconstructorBuilder, paces: &[(usize, usize)]) {
    let events = hard_events();
    let expected = with_any_simd(&builder, &events);
    for &(batch, streams) in paces {
        let on_gpu =
            builder.clone().backend(backend).batch(batch).streams(streams).build().unwrap();
        assert!(on_gpu.reconstruct(&CROWDED).unwrap() == expected[6], "alone");
        let pinned: Vec<_> = events.iter().map(|event| on_gpu.pin(event).unwrap()).collect();
        for events in [&events, &pinned] {
            for (i, result) in on_gpu.reconstruct_all(events).unwrap().iter().enumerate() {
                assert_eq!(result.counts(), expected[i].counts(), "event {i}");
                assert!(*result == expected[i], "event {i}, batch {batch}, {streams} streams");
            }
        }
    }
}

fn equals_the_cpu_for_any_batch_and_streams(On(backend): On) {
    check(backend, on_cpu(), &[(0, 0)]);
    check(backend, to_the_end(), &[(0, 0), (1, 1), (3, 4), (16, 1)]);
}

/// Runs every compiled module on one small event. It is quick enough for a device that is a CPU.
pub fn equals_the_cpu_in_every_module(on: On) {
    let solenoid = traccc::io::read_field(&data("trackml/solenoid-rz.txt.zst")).unwrap();
    let raw = from_bytes(&to_bytes(&SMALL[..1])).0;
    for precision in [Precision::F32, Precision::F64] {
        let uniform = to_the_end().precision(precision).measurements(true).states(true);
        let in_map = uniform.clone().field(solenoid.clone());
        for builder in [uniform, in_map.clone(), in_map.navigator(NavigatorKind::Portals)] {
            let found = on.with_best_simd(&builder.clone().input(Input::Raw), &raw).remove(0);
            let refit = builder.input(Input::Measurements).given(Given::Tracks);
            let refitted = on.with_best_simd(&refit, &[found.to_event().unwrap()]).remove(0);
            assert!(found.counts().primary_vertices > 10 && refitted.counts().tracks > 400);
        }
    }
    for rule in ALGORITHMS.map(|algorithm| rules(algorithm)[3].clone()) {
        on.with_best_simd(&clustering(&rule), &SMALL[1..]);
    }
}

fn equals_the_cpu_at_each_stage(On(backend): On) {
    for until in [Until::Measurements, Until::Spacepoints, Until::Seeds] {
        check(backend, on_cpu().until(until), &[(5, 2)]);
    }
}

fn equals_the_cpu_for_each_precision_stepper_and_field(On(backend): On) {
    let solenoid = traccc::io::read_field(&data("trackml/solenoid-rz.txt.zst")).unwrap();
    for precision in [Precision::F32, Precision::F64] {
        let builder = to_the_end().precision(precision).measurements(true).states(true);
        check(backend, builder.clone(), &[(0, 0)]);
        check(backend, builder.clone().stepper(StepperKind::Rkn), &[(0, 0)]);
        check(backend, builder.field(solenoid.clone()), &[(0, 0)]);
    }
}

fn equals_the_cpu_for_each_preset_and_given_lists(On(backend): On) {
    check(backend, on_cpu().config(Preset::Fast.config()), &[(0, 0)]);
    check(backend, to_the_end().config(Preset::Full.config()), &[(0, 0)]);
    let coil = traccc::io::solenoid(2.0, 1200.0, 5200.0).unwrap();
    check(backend, on_cpu().config(Preset::Inclusive.config()).field(coil), &[(0, 0)]);
    let found = on_cpu().build().unwrap().reconstruct(&SMALL[0]).unwrap();
    for (given, hits) in [(Given::Seeds, 3), (Given::Tracks, 32)] {
        let lists = found
            .tracks()
            .map(|track| track.hits.iter().take(hits).map(|hit| hit.measurement).collect());
        let events = [SMALL[1].clone(), SMALL[0].clone().with_hit_lists(lists.collect())];
        let [cpu, gpu] = [Backend::Cpu, backend].map(|on| {
            on_cpu().backend(on).given(given).build().unwrap().reconstruct_all(&events).unwrap()
        });
        assert!(cpu == gpu && cpu[1].counts().tracks > 400);
    }
}

fn results_are_unchanged_when_buffers_overflow(On(backend): On) {
    crate::invariance::buffers_overflow_on(&*traccc::open_gpu(backend, 0).unwrap());
}

/// Checks that the GPU, and the CPU with every SIMD instruction set, agree on two copies of `event`, which
/// must have more than 1000 measurements.
fn agree(backend: Backend, builder: &ReconstructorBuilder, event: &Event) {
    let events = [event.clone(), event.clone()];
    let cpu = with_any_simd(&builder.clone().backend(Backend::Cpu), &events);
    let gpu = builder.clone().backend(backend).build().unwrap().reconstruct_all(&events).unwrap();
    assert_eq!(cpu[0].counts(), gpu[0].counts());
    assert!(cpu == gpu && cpu[0].counts().measurements > 1000);
}

fn equals_the_cpu_with_the_portal_navigator(On(backend): On) {
    let solenoid = traccc::io::read_field(&data("trackml/solenoid-rz.txt.zst")).unwrap();
    for precision in [Precision::F32, Precision::F64] {
        let builder = on_cpu().precision(precision).navigator(NavigatorKind::Portals).states(true);
        agree(backend, &builder, &CROWDED);
        agree(backend, &builder.field(solenoid.clone()), &SMALL[0]);
    }
}

pub fn equals_the_cpu_on_strips_wires_and_a_telescope(On(backend): On) {
    let central = pions(300).pt(1.0..=10.0).eta(-0.8..=0.8);
    let cells = shoot(gun_in(&STRIPS, central.clone())).cell_event(&STRIPS).unwrap();
    let in_wires = shoot(gun_in(&WIRES, central).smear([0.05, f64::INFINITY]));
    let forward = pions(300).p(3.0..=10.0).theta(0.1..=0.2);
    let in_planes = shoot(gun_in(&TELESCOPE, forward).field(dipole()).smear([0.05; 2]));
    for precision in [Precision::F32, Precision::F64] {
        let strips = at_2_tesla(&STRIPS).precision(precision).states(true);
        agree(backend, &strips, &cells);
        agree(backend, &strips.until(Until::Spacepoints), &cells);
        let (builder, event) = fit_of(&WIRES, &in_wires);
        agree(backend, &builder.precision(precision), &event);
        let (builder, event) = fit_of(&TELESCOPE, &in_planes);
        agree(backend, &builder.precision(precision).field(dipole()), &event);
    }
}

fn equals_the_cpu_under_changing_conditions_and_from_measurements(On(backend): On) {
    let (conditions, gpu) = (rough(), on_cpu().backend(backend).build().unwrap());
    let truth = simulate(&conditions);
    let (event, told) =
        (truth.cell_event(&DETECTOR).unwrap(), on_cpu().conditions(conditions.clone()));
    assert!(
        gpu.reconstruct(&event).unwrap() == on_cpu().build().unwrap().reconstruct(&event).unwrap()
    );
    gpu.set_conditions(&conditions).unwrap();
    assert!(gpu.reconstruct(&event).unwrap() == told.build().unwrap().reconstruct(&event).unwrap());
    let measured = gpu.pin(&truth.measurement_event(&DETECTOR).unwrap()).unwrap();
    agree(backend, &told.input(Input::Measurements).measurements(true), &measured);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_texture_gives_nearly_the_same_tracks() {
    let solenoid = traccc::io::read_field(&data("trackml/solenoid-rz.txt.zst")).unwrap();
    let sizes = [23, 23, 61];
    let node = |i: u32| [i / (23 * 61), i / 61 % 23, i % 61].map(f64::from);
    let values = (0..23 * 23 * 61)
        .map(node)
        .map(|[x, y, z]| solenoid.at([x - 11.0, y - 11.0, z - 30.0].map(|i| 100.0 * i)));
    let xyz = MagneticField::xyz_map(
        [-1100.0, -1100.0, -3000.0],
        [1100.0, 1100.0, 3000.0],
        sizes,
        values.collect(),
    );
    for field in [xyz.unwrap(), solenoid] {
        let [software, texture] = [false, true].map(|uses_texture| {
            let builder =
                on_cpu().backend(Backend::Cuda).field(field.clone()).field_texture(uses_texture);
            builder.build().unwrap().reconstruct(&SMALL[0]).unwrap().tracks().collect::<Vec<_>>()
        });
        let same = software.iter().filter(|track| {
            texture
                .iter()
                .any(|other| other.hits == track.hits && (other.qop / track.qop - 1.0).abs() < 1e-3)
        });
        assert!(software != texture && same.count() * 100 >= 98 * software.len());
    }
}

/// Checks that one GPU reconstructor gives the CPU's results in three runs over `events`: from pageable
/// memory, from pinned memory, and from pageable memory again.
fn on_both(backend: Backend, builder: &ReconstructorBuilder, events: &[Event]) {
    let [cpu, gpu] = [Backend::Cpu, backend].map(|on| builder.clone().backend(on).build().unwrap());
    let (expected, pinned) =
        (cpu.reconstruct_all(events).unwrap(), events.iter().map(|event| gpu.pin(event).unwrap()));
    // Results borrow their stream's output buffers. Those of the first run are still alive during the last
    // run, which must not overwrite them.
    let found = [events, &Vec::from_iter(pinned), events]
        .map(|events| gpu.reconstruct_all(events).unwrap());
    assert!(found.iter().all(|found| *found == expected));
}

fn equals_the_cpu_for_every_clustering_algorithm(On(backend): On) {
    let timed = awkward_timed_cells().into_iter().map(|cells| timed_event(&cells));
    // A snake-shaped cluster takes the iterative algorithm thousands of rounds.
    let events: Vec<_> = timed.take(7).chain([SMALL[0].clone()]).collect();
    ALGORITHMS
        .into_iter()
        .flat_map(rules)
        .for_each(|rule| on_both(backend, &clustering(&rule), &events));
    on_both(
        backend,
        &clustering(&rules(ALGORITHMS[0])[3]).input(Input::Raw),
        &from_bytes(&to_bytes(&events)).0,
    );
}

fn equals_the_cpu_from_raw_records_to_the_events_that_are_kept(On(backend): On) {
    let raw = from_bytes(&to_bytes(&hard_events())).0;
    for keep in [Keep::All, Keep::Accepted, Keep::Decisions] {
        on_both(backend, &choosy().keep(keep).input(Input::Raw), &raw);
    }
    check_damage(on_cpu().backend(backend));
}
