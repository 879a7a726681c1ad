//! An `EventSource` gives the same events from a folder of tables as from a raw file.

use std::path::PathBuf;
use std::sync::LazyLock;

use tempfile::TempDir;
use traccc_io::{
    DetectorFiles, EventKind, EventSource, RawWriter, event_file_name, write_cells, write_whole,
};
use traccc_model::{Detector, Event};

type AnyError = Box<dyn std::error::Error + Send + Sync>;

const NUMBERS: [u64; 5] = [2, 3, 5, 7, 11];

static DETECTOR: LazyLock<Detector> = LazyLock::new(|| DetectorFiles::trackml().read().unwrap());

fn event(number: u64) -> Event {
    let mut event = Event::builder(&DETECTOR);
    event.timed_cell(DETECTOR.geometry().modules()[0].id(), [number as u32, 1], 0.5, 2.0).unwrap();
    event.build().with_number(number)
}

/// Returns a folder of tables, and the path of a raw file with the same events.
fn stored() -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    for number in NUMBERS {
        let path = folder.path().join(event_file_name(number, "cells"));
        write_whole(&path, |out| write_cells(out, &event(number).cells(&DETECTOR).unwrap()))
            .unwrap();
    }
    let raw = folder.path().join("all.raw");
    let written = write_whole(&raw, |out| {
        let mut writer = RawWriter::new(out, &DETECTOR)?;
        NUMBERS.into_iter().try_for_each(|number| writer.write(&event(number)))?;
        writer.finish()
    });
    written.unwrap();
    (folder, raw)
}

#[test]
fn a_selection_and_a_shard_give_the_same_events_in_either_storage() {
    let (folder, raw) = stored();
    for path in [folder.path(), &raw] {
        let mut events = EventSource::open(path, &EventKind::Cells, &DETECTOR).unwrap();
        events.narrow(1..usize::MAX);
        events.keep_shard(1..3);
        assert!(events.read_all::<AnyError>().unwrap().iter().map(Event::number).eq([5, 7]));
        assert_eq!(events.numbers_of_all_shards(), [3, 5, 7, 11]);
        assert!(events.peek(11).is_some() && events.peek(2).is_none());
        assert!(events.pick(Some(11)).is_err() && events.read(2).is_err());
        let decoded = events.read_decoded(1).unwrap();
        assert_eq!((decoded.number(), decoded.input()), (7, event(7).input()));
        assert_eq!(decoded.digest(&DETECTOR), event(7).digest(&DETECTOR));
    }
}

#[test]
fn damage_is_reported_only_by_a_selection_that_reaches_it() {
    let (_folder, raw) = stored();
    let bytes = std::fs::read(&raw).unwrap();
    std::fs::write(&raw, &bytes[..bytes.len() - 8]).unwrap();
    let is_sound = |select: fn(&mut EventSource)| {
        let mut events = EventSource::open(&raw, &EventKind::Cells, &DETECTOR).unwrap();
        select(&mut events);
        events.check_end().is_ok()
    };
    assert!(is_sound(|events| events.narrow(0..5)) && !is_sound(|events| events.narrow(0..6)));
    assert!(is_sound(|events| events.keep_shard(0..2)));
    assert!(!is_sound(|events| events.keep_shard(2..5)));
}
