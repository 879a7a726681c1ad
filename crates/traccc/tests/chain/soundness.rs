//! Safe code cannot make the kernels reach outside their arena.

use std::borrow::Borrow;
use std::sync::atomic::{AtomicUsize, Ordering};

use algebra::{Transform3, Vector3};
use detray::builder::{DetectorBuilder, Geometry, Mask, Module};
use detray::geometry::Rectangle;
use traccc::{
    Backend, Detector, Error, Event, Input, MagneticField, Reconstructor, Segmentation, Until,
};

use crate::support::{SMALL, on_cpu};

/// An event whose `borrow` returns a small event, except that call number `large_at` returns a large one.
struct ChangingEvent {
    calls: AtomicUsize,
    large_at: usize,
}

impl Borrow<Event> for ChangingEvent {
    fn borrow(&self) -> &Event {
        &SMALL[if self.calls.fetch_add(1, Ordering::Relaxed) == self.large_at { 0 } else { 2 }]
    }
}

#[test]
fn an_event_that_changes_between_borrows_gives_the_result_of_one_of_them() {
    let builder = on_cpu().until(Until::Measurements).threads(1);
    let expected = [0, 2].map(|i| builder.build().unwrap().reconstruct(&SMALL[i]).unwrap());
    for large_at in 0..16 {
        let (event, mut results) =
            (ChangingEvent { calls: AtomicUsize::new(0), large_at }, Vec::new());
        builder.build().unwrap().for_each_in_order([event], |result| results.push(result)).unwrap();
        assert!(results.len() == 1 && expected.contains(&results[0]), "{large_at}");
    }
}

/// Returns a telescope with one small plane for each of the module identifiers `ids`.
fn planes(ids: &[u64]) -> Geometry {
    let mut builder = DetectorBuilder::new("planes");
    builder.modules((1..).zip(ids).map(|(layer, &id)| {
        let place = Transform3::translation(Vector3::new(0.0, 0.0, 100.0 * layer as f64));
        Module::new(id, layer, place, Mask::of::<Rectangle>(&[5.0, 5.0]))
    }));
    builder.build().unwrap()
}

#[test]
fn an_event_of_a_larger_detector_with_the_same_fingerprint_is_refused() {
    let cells = Segmentation::new([10, 10], [-5.0; 2], [5.0; 2], 0.3);
    let small = Detector::new(planes(&[1]), |_| Some(cells)).unwrap();
    // This identifier is chosen so that the two detectors' fingerprints collide.
    let second = 10 << 32 | 10;
    let large = Detector::without_cells(planes(&[1, second]));
    assert_eq!(small.fingerprint(), large.fingerprint());

    let mut event = Event::of_measurements(&large);
    event.measurement(second, [0.0; 2], [0.01; 2]).unwrap();
    let builder = Reconstructor::builder(&small).field(MagneticField::uniform(2.0));
    let builder =
        builder.backend(Backend::Cpu).input(Input::Measurements).until(Until::Spacepoints);
    assert!(matches!(
        builder.build().unwrap().reconstruct(&event.build()),
        Err(Error::ForeignEvent)
    ));
}
