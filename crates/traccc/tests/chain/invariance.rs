//! Results must not depend on batches, streams, threads, SIMD instructions or buffer overflows.

use traccc::io::DetectorFiles;
use traccc::{
    Error, Event, Precision, Preset, Reconstruction, ReconstructorBuilder, Simd, StepperKind,
};
use traccc_core::runtime::{Device, Setup, Worker};

use crate::support::*;

/// Returns the small events, with two empty events and one without tracks among them.
pub fn mixed_events() -> Vec<Event> {
    let (empty, lone) = (event_of(&[]), event_of(&[(PIXEL_MODULE, [5, 5], 1.0)]));
    vec![SMALL[1].clone(), empty.clone(), SMALL[0].clone(), lone, SMALL[2].clone(), empty]
}

/// Returns the setup that [`to_the_end`] builds.
pub fn whole_chain() -> Setup {
    let mut setup = Setup::new(&DETECTOR);
    (setup.options.until, setup.options.secondary_vertices) = (traccc::Until::Selections, true);
    setup
}

/// Returns the reference results: the whole chain on one CPU thread, one event at a time.
pub fn one_by_one(events: &[Event]) -> Vec<Reconstruction> {
    let reconstructor = to_the_end().threads(1).build().unwrap();
    events.iter().map(|event| reconstructor.reconstruct(event).unwrap()).collect()
}

#[test]
fn batches_streams_and_threads_change_no_result() {
    let events = mixed_events();
    let expected = one_by_one(&events);
    let has_tracks: Vec<_> = expected.iter().map(|result| result.counts().tracks > 0).collect();
    assert_eq!(has_tracks, [true, false, true, false, true, false]);
    for (batch, streams, threads) in [(6, 1, 1), (4, 2, 3), (1, 5, 2), (0, 0, 0)] {
        let reconstructor =
            to_the_end().batch(batch).streams(streams).threads(threads).build().unwrap();
        // In the second run, the arenas still hold the data of the first.
        for _ in 0..2 {
            assert!(reconstructor.reconstruct_all(&events).unwrap() == expected);
        }
    }
}

/// Returns the mixed events, then the pile-up 200 event at index 6, then events of awkward clusters.
pub fn hard_events() -> Vec<Event> {
    let awkward = awkward_cells().into_iter().map(|cells| event_of(&cells));
    mixed_events().into_iter().chain([CROWDED.clone()]).chain(awkward).collect()
}

/// Returns the results without SIMD, after checking that every instruction set of this processor gives the
/// same.
pub fn with_any_simd(builder: &ReconstructorBuilder, events: &[Event]) -> Vec<Reconstruction> {
    let with = |simd| builder.clone().simd(simd).build().unwrap().reconstruct_all(events).unwrap();
    let expected = with(Simd::Scalar);
    for simd in Simd::supported().skip(1) {
        let found = with(simd);
        for (found, expected) in found.iter().zip(&expected) {
            assert_eq!(found.counts(), expected.counts(), "{simd}");
            found.tracks().zip(expected.tracks()).for_each(|(a, b)| assert_eq!(a, b, "{simd}"));
        }
        assert!(found == expected, "{simd}");
    }
    expected
}

#[test]
fn simd_instructions_change_no_result() {
    let solenoid = traccc::io::read_field(&data("trackml/solenoid-rz.txt.zst")).unwrap();
    for precision in [Precision::F32, Precision::F64] {
        let builder = on_cpu().precision(precision).measurements(true).states(true).count_work();
        assert!(with_any_simd(&builder, &hard_events())[6].counts().tracks > 4000);
        with_any_simd(&builder.clone().config(Preset::Full.config()), &SMALL);
        with_any_simd(&builder.field(solenoid.clone()), &SMALL);
    }
}

#[test]
fn instructions_that_the_processor_lacks_are_refused() {
    for simd in [Simd::Scalar, Simd::Avx2, Simd::Avx512] {
        match on_cpu().simd(simd).build() {
            Ok(built) => {
                assert!(simd.is_supported() && built.hardware().ends_with(&simd.to_string()))
            }
            Err(error) => assert!(!simd.is_supported() && error.to_string().contains("has no AVX")),
        }
    }
}

#[test]
fn buffer_overflows_change_no_result() {
    buffers_overflow_on(&traccc_cpu::Cpu::new(1, Simd::best()).unwrap());
}

/// Checks that results on `device` are unchanged if the buffers start too small and the arena must grow,
/// and that it does not grow again for the same events.
pub fn buffers_overflow_on(device: &dyn Device) {
    let stream = device.load(&whole_chain(), false).unwrap().new_stream().unwrap();
    let mut worker = Worker::new(stream).without_guesses();
    let events = mixed_events();
    assert!(worker.process_all(&events).unwrap() == one_by_one(&events));
    let arenas = worker.arenas();
    assert!(arenas > 4);
    worker.process_all(&events).unwrap();
    assert_eq!(worker.arenas(), arenas);
}

#[test]
fn the_choice_of_stepper_barely_changes_the_tracks() {
    let helix = on_cpu().build().unwrap().reconstruct(&SMALL[0]).unwrap();
    let rkn = on_cpu().stepper(StepperKind::Rkn).build().unwrap().reconstruct(&SMALL[0]).unwrap();
    let others: Vec<_> = rkn.tracks().collect();
    let same = helix.tracks().filter(|track| {
        let close = |qop: f64| (qop - track.qop).abs() < 0.01 * track.covariance[4][4].sqrt();
        others.iter().any(|other| other.hits == track.hits && close(other.qop))
    });
    assert!(same.count() as f64 > 0.99 * helix.tracks().len() as f64);
}

#[test]
fn an_event_of_another_detector_is_refused() {
    let (folder, mut files) = (tempfile::tempdir().unwrap(), DetectorFiles::trackml());
    let path = folder.path().join("segmentation.csv");
    std::fs::write(&path, files.segmentation.unwrap().text().unwrap().replace(",336,", ",337,"))
        .unwrap();
    files.segmentation = Some(path.into());
    let event = Event::builder(&files.read().unwrap()).build();
    assert!(matches!(on_cpu().build().unwrap().reconstruct(&event), Err(Error::ForeignEvent)));
}
