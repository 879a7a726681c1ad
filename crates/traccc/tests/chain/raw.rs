//! Raw files, whole and damaged.

use std::fs;

use tempfile::NamedTempFile;
use traccc::config::Algorithm;
use traccc::io::{RawFile, RawWriter};
use traccc::{Error, Event, Input, Reconstructor, ReconstructorBuilder, Until};
use traccc_model::checksum;

use crate::cli::Shell;
use crate::family::{awkward_timed_cells, clustering, rules, timed_event};
use crate::invariance::mixed_events;
use crate::support::*;

/// Returns `events` as a raw file, in which they are numbered 10, 20 and so on.
pub fn to_bytes(events: &[Event]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut raw = RawWriter::new(&mut bytes, &DETECTOR).unwrap();
    (1..).zip(events).for_each(|(n, event)| raw.write(&event.clone().with_number(10 * n)).unwrap());
    raw.finish().unwrap();
    bytes
}

/// Returns the events that can be read, and the first error.
pub fn from_bytes(bytes: &[u8]) -> (Vec<Event>, Option<String>) {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    let raw = match RawFile::open(&file, &DETECTOR) {
        Ok(raw) => raw,
        Err(error) => return (Vec::new(), Some(error.cause)),
    };
    let (all, mut error) = (0..raw.numbers().len(), raw.damage());
    let events = raw.events(all.clone(), Box::new(vec![0; raw.words(all)])).into_iter();
    (
        events.map_while(|event| event.map_err(|own| error = Some(own)).ok()).collect(),
        error.map(|error| error.cause),
    )
}

/// Returns the numbers of the events that are reconstructed, and the first error.
fn outcome(on: &Reconstructor, bytes: &[u8]) -> (Vec<u64>, Option<String>) {
    let ((events, reading), mut numbers) = (from_bytes(bytes), Vec::new());
    let error = on.for_each_in_order(&events, |result| numbers.push(result.number())).err();
    (numbers, error.map(|error| error.to_string()).or(reading))
}

/// Returns a raw file of three events, each with 3 timed cells on 2 modules. The second record starts at byte
/// 120.
fn tiny() -> Vec<u8> {
    to_bytes(&vec![
        timed_event(&[
            (0, [1, 2], 0.5, 1.0),
            (0, [2, 2], 0.25, 0.0),
            (7, [3, 4], 1.0, 2.0)
        ]);
        3
    ])
}

/// Builds a reconstructor that takes raw records as input.
fn of_raw(builder: ReconstructorBuilder) -> Reconstructor {
    builder.input(Input::Raw).build().unwrap()
}

#[test]
fn conversion_changes_no_result() {
    let (events, builder) =
        (mixed_events(), on_cpu().until(Until::Selections).measurements(true).batch(4));
    let (raw, error) = from_bytes(&to_bytes(&events));
    assert_eq!(error, None);
    assert!(
        of_raw(builder.clone()).reconstruct_all(&raw).unwrap()
            == builder.build().unwrap().reconstruct_all(&events).unwrap()
    );

    let timed = awkward_timed_cells().into_iter().map(|cells| timed_event(&cells));
    let events: Vec<_> = timed.chain([SMALL[1].clone()]).collect();
    let (raw, builder) =
        (from_bytes(&to_bytes(&events)).0, clustering(&rules(Algorithm::Forest)[3]).batch(5));
    assert!(
        of_raw(builder.clone()).reconstruct_all(&raw).unwrap()
            == builder.build().unwrap().reconstruct_all(&events).unwrap()
    );
    assert!(
        raw.iter()
            .zip(&events)
            .all(|(a, b)| a.cells(&DETECTOR).unwrap() == b.cells(&DETECTOR).unwrap())
    );
}

#[test]
fn a_cell_takes_little_more_than_eight_bytes() {
    assert!(
        (to_bytes(std::slice::from_ref(&CROWDED)).len() as f64) < 8.4 * CROWDED.cell_count() as f64
    );
}

#[test]
fn a_file_of_version_1_is_read_and_written_as_it_was() {
    let stored = include_bytes!("version-1.raw");
    assert_eq!(stored[..], tiny());
    let cell = from_bytes(stored).0[2].cells(&DETECTOR).unwrap()[2];
    assert_eq!((cell.channels, cell.value, cell.time), ([3, 4], 1.0, 2.0));
}

/// Flips a bit of each byte of a tiny raw file, and cuts the file at each byte. Checks that the error
/// locates the damage, and that the events before it are still reconstructed.
pub fn check_damage(builder: ReconstructorBuilder) {
    let (whole, on) = (tiny(), of_raw(builder.until(Until::Measurements).batch(2).streams(2)));
    assert_eq!(outcome(&on, &whole), (vec![10, 20, 30], None));
    // The file's header has 32 bytes, and each event's record has 88.
    for byte in 0..whole.len() {
        let (mut flipped, before) = (whole.clone(), (byte.saturating_sub(32) / 88).min(3));
        flipped[byte] ^= 1 << (byte % 8);
        for bytes in [&flipped, &whole[..byte]] {
            let (numbers, error) = outcome(&on, bytes);
            let error = error.unwrap_or_else(|| panic!("byte {byte} goes unnoticed"));
            assert_eq!(numbers, [10, 20, 30][..before], "byte {byte}: {error}");
            assert!(
                byte < 32
                    || error.contains("event")
                        && error.contains(&format!("at byte {}", 32 + 88 * before)),
                "{error}"
            );
        }
    }

    // Invalid words under correct checksums. The second record's body is words 19 to 25.
    let cell = |channels: u64, value: f32| u64::from(value.to_bits()) << 32 | channels;
    for (word, value, cause) in [
        (19, 1, "module's entry"),
        (20, 2, "module's entry"),
        (20, 7 << 32 | 3, "module's entry"),
        (20, u64::MAX << 32 | 2, "module's entry"),
        (21, cell(0xffff, 1.0), "off its module"),
        (23, cell(0xffff_0000, 1.0), "off its module"),
        (22, cell(0, -1.0), "not a charge"),
        (22, cell(0, f32::NAN), "not a charge"),
        (24, cell(0, f32::INFINITY), "time"),
    ] {
        let mut words: Vec<_> =
            whole.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes)).collect();
        words[word] = value;
        words[17] = u64::from(checksum(&words[19..26])) << 32 | 1;
        words[18] = checksum(&words[15..18]).into();
        let bytes: Vec<_> = words.into_iter().flat_map(u64::to_le_bytes).collect();
        let (numbers, error) = outcome(&on, &bytes);
        let error = error.unwrap();
        assert!(
            numbers == [10]
                && error.starts_with(&format!("event 20, at byte {}", 8 * word))
                && error.contains(cause),
            "{error}"
        );
        assert_eq!(from_bytes(&bytes).0[1].cells(&DETECTOR).unwrap_err().to_string(), error);
    }
}

#[test]
fn any_cut_or_changed_byte_is_named_and_the_events_before_it_are_kept() {
    check_damage(on_cpu());
}

#[test]
fn a_reconstructor_takes_only_its_own_kind_of_event() {
    let raw = from_bytes(&tiny()).0;
    assert!(matches!(on_cpu().build().unwrap().reconstruct(&raw[0]), Err(Error::Input(_))));
    assert!(matches!(of_raw(on_cpu()).reconstruct(&SMALL[1]), Err(Error::Input(_))));
}

/// Returns a shell with the small events in the folder `in`, and converted to `a.raw`.
fn converted() -> Shell {
    let shell = Shell::new().with_small_events();
    assert_eq!(shell.run("convert in a.raw", 0)[0], "a.raw has 3 events\n");
    shell
}

#[test]
fn the_program_gives_the_same_files_from_csv_from_raw_and_back() {
    let shell = converted();
    shell.run("convert a.raw back", 0);
    for input in ["in", "a.raw", "back"] {
        shell
            .run(&format!("reco {input} --skip 1 --weights --secondary-vertices -o of-{input}"), 0);
    }
    let names = fs::read_dir(shell.path("of-in"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let same = names.map(|name| {
        ["a.raw", "back"].map(|other| {
            shell.read(&format!("of-in/{name}")) == shell.read(&format!("of-{other}/{name}"))
        })
    });
    assert_eq!(Vec::from_iter(same), [[true; 2]; 13]);

    shell.fails("convert a.raw in b.raw", "event 0 follows event 2");
    assert!(
        shell.run("convert a.raw in b.raw --renumber --skip 2 --events 3 --overwrite", 0)[0]
            .contains("3 events")
    );
    shell.fails("convert a.raw a.raw", "it is an input too");
    shell.fails("convert a.raw in", "the folder holds");
    shell.fails("convert in cells.csv", "named as a field map");
    shell.fails("reco a.raw --from measurements", "a raw file holds cells");
}

#[test]
fn the_program_keeps_the_events_before_the_damage() {
    let shell = converted();
    let mut bytes = fs::read(shell.path("a.raw")).unwrap();
    let within_last = bytes.len() - 1000;
    fs::write(shell.path("cut.raw"), &bytes[..within_last]).unwrap();
    bytes[within_last] ^= 4;
    fs::write(shell.path("bad.raw"), bytes).unwrap();
    for name in ["cut", "bad"] {
        shell.fails(
            &format!("reco {name}.raw -o {name}"),
            &format!("{name}.raw: event 2, at byte "),
        );
        let run = shell.json(&format!("{name}/run.json"));
        assert!(
            run["events"].as_array().unwrap().len() == 2
                && run["error"].as_str().unwrap().contains("event 2")
        );
        let exists =
            |event| shell.path(&format!("{name}/event00000000{event}-tracks.csv")).exists();
        assert_eq!([0, 1, 2].map(exists), [true, true, false]);
        shell.run(&format!("reco {name}.raw --skip 1 --events 1"), 0);
        shell.fails(&format!("convert {name}.raw saved-{name}.raw"), "event 2, at byte ");
        shell.run(&format!("reco saved-{name}.raw --skip 1"), 0);
    }
    let shell = shell.with("text.raw", "geometry_id,channel0\n").with(
        "cells.csv",
        &data("trackml/segmentation.csv.zst").text().unwrap().replace(",336,", ",337,"),
    );
    shell.fails("reco text.raw", "it is not a raw file");
    shell.fails("reco a.raw --digitization cells.csv", "another detector");
}

#[test]
fn a_simulation_writes_the_same_cells_to_a_raw_file() {
    let shell = Shell::new();
    shell.run("simulate -o sim --events 3 --skip 2", 0);
    shell.run("simulate -o sim.raw --events 3 --skip 2", 0);
    shell.run("convert sim converted.raw", 0);
    assert_eq!(
        fs::read(shell.path("sim.raw")).unwrap(),
        fs::read(shell.path("converted.raw")).unwrap()
    );
    shell.fails("simulate -o sim.raw", "--overwrite");
}

#[test]
fn a_field_map_is_converted_by_its_extension() {
    let shell = Shell::new().with("map.txt", &data("trackml/solenoid-rz.txt.zst").text().unwrap());
    shell.run("convert map.txt map.cvf", 0);
    let [text, cvf] = ["map.txt", "map.cvf"].map(|name| {
        traccc::io::read_field(&shell.path(name).into()).unwrap().at([100.0, 0.0, 2000.0])
    });
    assert!(
        (text[2] - cvf[2]).abs() < 1e-5
            && text[2] > 1.0
            && fs::read(shell.path("map.cvf")).unwrap().contains(&0)
    );
}
