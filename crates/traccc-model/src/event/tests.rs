//! Tests of the three forms of an event, and of the conversions between them.

use std::sync::Arc;

use algebra::{Transform3, Vector3};
use detray::builder::{DetectorBuilder, Mask, Module};
use detray::geometry::Rectangle;

use super::*;
use crate::{Error, Segmentation};

/// Returns a detector of two planes, whose identifiers are 7 and 9.
fn two_planes() -> Detector {
    let mut builder = DetectorBuilder::new("two planes");
    for (id, z) in [(7, 100.0), (9, 200.0)] {
        let placement = Transform3::translation(Vector3::new(50.0, 0.0, z));
        builder.module(Module::new(id, id, placement, Mask::of::<Rectangle>(&[20.0, 20.0])));
    }
    let pixels = Segmentation::new([400; 2], [-20.0; 2], [20.0; 2], 0.2);
    Detector::new(builder.build().unwrap(), |_| Some(pixels)).unwrap()
}

/// Returns an event of three timed cells, which are added out of the order of their modules.
fn three_cells(detector: &Detector) -> Event {
    let mut event = Event::builder(detector);
    for (module, channel, time) in [(9, 1, 0.0), (7, 2, 5.0), (9, 3, 0.0)] {
        event.timed_cell(module, [channel, 4], 1.0, time).unwrap();
    }
    event.build().with_number(12)
}

#[test]
fn cells_are_grouped_by_module_and_keep_their_times() {
    let detector = two_planes();
    let event = three_cells(&detector);
    let cells = event.cells(&detector).unwrap();
    let cells = Vec::from_iter(cells.iter().map(|cell| (cell.module, cell.channels[0], cell.time)));
    assert_eq!(cells, [(7, 2, 5.0), (9, 1, 0.0), (9, 3, 0.0)]);
    assert_eq!((event.input(), event.cell_count()), (Input::Cells, 3));
}

#[test]
fn a_raw_record_and_its_copy_have_the_cells_and_the_digest_of_their_event() {
    let detector = two_planes();
    let event = three_cells(&detector);
    let (header, body) = event.to_record(&detector).unwrap();
    let memory = Arc::new([&[u64::MAX], &body[..]].concat());
    let raw = Event::of_record(&detector, header, memory, 1, 0);
    for raw in [raw.copied_to(pageable_memory(body.len()).unwrap()), raw] {
        assert_eq!((raw.input(), raw.number(), raw.contents().run_count), (Input::Raw, 12, 2));
        assert_eq!(raw.cells(&detector).unwrap(), event.cells(&detector).unwrap());
        assert_eq!(raw.digest(&detector), event.digest(&detector));
    }
}

#[test]
fn a_damaged_record_is_reported_at_its_offset() {
    let detector = two_planes();
    let event = three_cells(&detector);
    let (header, body) = event.to_record(&detector).unwrap();
    let mut body = body.into_owned();
    body[2] ^= 1;
    let error = Event::of_record(&detector, header, Arc::new(body), 0, 64).cells(&detector);
    assert!(matches!(error, Err(Error::Damaged { event: 12, offset: 64, .. })), "{error:?}");
}

#[test]
fn hit_lists_follow_their_measurements_when_those_are_sorted_by_module() {
    let detector = two_planes();
    let mut event = Event::of_measurements(&detector);
    for module in [9, 7] {
        event.measurement(module, [1.0, 2.0], [0.01; 2]).unwrap();
    }
    let event = event.build().with_hit_lists(vec![vec![0, 1, 2]]);
    assert_eq!(Vec::from_iter(event.hit_lists().next().unwrap().hits()), [1, 0, u32::MAX]);
    assert_eq!((event.input(), event.cell_count(), event.occupancy()), (Input::Measurements, 0, 2));
    assert!(matches!(event.cells(&detector), Err(Error::Input(_))));
}
