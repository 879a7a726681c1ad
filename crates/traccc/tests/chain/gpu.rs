//! The GPU against the CPU, bit for bit. Run with `-- --ignored` where there is a card.

use std::sync::Arc;

use traccc::{
    Backend, Given, Precision, Preset, ReconstructorBuilder, StepperKind,
    Until,
};
use traccc_core::host::{Setup, Worker};
use traccc_cuda::{CudaStream, Gpu, Program};

use crate::invariance::mixed_events;
use crate::support::*;

fn check(builder: ReconstructorBuilder, paces: &[(usize, usize)]) {
    let mut events = mixed_events();
    events.push(CROWDED.clone());
    events.extend(awkward_cells().iter().map(|cells| event_of(cells)));
    let expected = builder.build().unwrap().reconstruct_all(&events).unwrap();
    for &(batch, streams) in paces {
        let on_gpu =
            builder.clone().backend(Backend::Cuda).batch(batch).streams(streams).build().unwrap();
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

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn for_any_batch_and_streams() {
    check(on_cpu(), &[(0, 0), (1, 1), (3, 4), (16, 1)]);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn at_each_stage() {
    for until in [Until::Measurements, Until::Spacepoints, Until::Seeds] {
        check(on_cpu().until(until), &[(5, 2)]);
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn for_each_precision_stepper_and_field() {
    let solenoid = traccc::io::read_field(&data("trackml/solenoid-rz.txt.zst")).unwrap();
    for precision in [Precision::F32, Precision::F64] {
        let builder = on_cpu().precision(precision).measurements(true).states(true);
        check(builder.clone(), &[(0, 0)]);
        check(builder.clone().stepper(StepperKind::Rkn), &[(0, 0)]);
        check(builder.field(solenoid.clone()), &[(0, 0)]);
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn for_each_preset_and_given_lists() {
    check(on_cpu().config(Preset::Fast.config()), &[(0, 0)]);
    check(on_cpu().config(Preset::Full.config()), &[(0, 0)]);
    let found = on_cpu().build().unwrap().reconstruct(&SMALL[0]).unwrap();
    for (given, hits) in [(Given::Seeds, 3), (Given::Tracks, 32)] {
        let lists = found
            .tracks()
            .map(|track| track.hits.iter().take(hits).map(|hit| hit.measurement).collect());
        let events = [SMALL[1].clone(), SMALL[0].clone().with_hit_lists(lists.collect())];
        let [cpu, gpu] = [Backend::Cpu, Backend::Cuda].map(|on| {
            on_cpu().backend(on).given(given).build().unwrap().reconstruct_all(&events).unwrap()
        });
        assert!(cpu == gpu && cpu[1].counts().tracks > 400);
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn when_buffers_overflow() {
    let program = Program::<f32>::new(Gpu::open(0).unwrap(), &Setup::new(&DETECTOR), false).unwrap();
    let mut worker = Worker::new(CudaStream::new(Arc::new(program)).unwrap()).without_guesses();
    let events = mixed_events();
    let expected = on_cpu().build().unwrap().reconstruct_all(&events).unwrap();
    assert!(worker.process_all(&events).unwrap() == expected);
    assert!(worker.arenas() > 4);
}
