//! Tables under other names, in other containers, and with other types. `forms/make.py` writes the files.

use std::fs;
use std::path::Path;

use traccc::io::table::{Table, Value};
use traccc::io::{Error, Source, list_events};

use crate::cli::Shell;

/// Returns the bytes of the test file `forms/<name>`.
fn stored(name: &str) -> Vec<u8> {
    fs::read(Path::new("tests/chain/forms").join(name)).unwrap()
}

/// Returns the values of the column `name` in a file of `bytes`, or the error's cause.
fn column<T: Value>(bytes: impl AsRef<[u8]>, name: &str) -> Result<Vec<T>, String> {
    let (file, mut values) = (tempfile::NamedTempFile::new().unwrap(), Vec::new());
    fs::write(&file, bytes).unwrap();
    let read = Table::read(&file.path().into(), &["id", "x"]).and_then(|table| {
        let column = table.column(name)?;
        table.for_each_row(|row| row.get(column).map(|value| values.push(value)))
    });
    read.map(|()| values).map_err(|error: Error| error.cause)
}

#[test]
fn every_container_and_codec_gives_the_table_and_is_refused_if_cut() {
    for name in [
        "table.csv.bz2",
        "table.csv.lz4",
        "skippable.csv.zst",
        "table.zip",
        "lz4.parquet",
        "brotli.parquet",
    ] {
        let bytes = stored(name);
        assert_eq!(column(&bytes, "x"), Ok(vec![0.5]), "{name}");
        for lost in 1..=8 {
            assert!(column::<f64>(&bytes[..bytes.len() - lost], "x").is_err(), "{name}, {lost}");
        }
    }
}

#[test]
fn a_format_that_is_not_read_is_named_with_its_remedy() {
    for (bytes, cause) in [
        (stored("two.zip"), "it is a zip archive of 2 files: unpack it first"),
        (stored("table.tar.gz"), "it is a tar archive: unpack it first"),
        (b"root\0\0\xf5".into(), "it is a ROOT file: save a tree as CSV or Parquet"),
        (b"<?xml version=\"1.0\"?>\n<lccdd>".into(), "it is a DD4hep description: load it in ACTS"),
        (
            b"\xef\xbb\xbf<!-- a tracker -->\n<gdml a=\"b\">".into(),
            "it is a GDML geometry: load it in ACTS",
        ),
        (
            include_bytes!("version-1.raw").into(),
            "it is a raw file of cells: it must be unpacked, and its name must end in .raw",
        ),
    ] {
        let error = column::<f64>(bytes, "x").unwrap_err();
        assert!(error.starts_with(cause), "{error}");
    }
}

#[test]
fn logical_types_of_parquet_give_their_values_or_are_named() {
    let file = stored("types.parquet");
    assert_eq!(column(&file, "id"), Ok(vec![17_293_822_569_102_704_641u64, 0]));
    assert_eq!(column(&file, "flag"), Ok(vec![1u32, 0]));
    for name in ["decimal32", "decimal64", "decimal128", "decimal256", "float16"] {
        assert_eq!(column(&file, name), Ok(vec![1.5, -0.125]), "{name}");
    }
    for (name, cause) in
        [("date", "date or time"), ("nanoseconds", "time"), ("long_text", "64 bytes")]
    {
        assert!(column::<f64>(&file, name).unwrap_err().contains(cause), "{name}");
    }
}

#[test]
fn a_changed_bit_in_a_page_of_our_parquet_is_found() {
    let shell = Shell::new().with_small_event();
    shell.run("reco in --until measurements --format parquet -o out", 0);
    let path = list_events(&shell.path("out"), "measurements").unwrap()[0].source.clone();
    let (mut bytes, path) =
        (fs::read(path.path().unwrap()).unwrap(), shell.path("changed.parquet"));
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(&path, bytes).unwrap();
    let error = Source::from(path).text().unwrap_err();
    assert!(error.cause.contains("checksum"), "{error}");
}

#[test]
fn tables_of_numpy_keep_their_first_column() {
    for text in [
        "# id,x\n3.010000e+02,5.0e-01\n",
        "# id x\n301 0.5\n# the end\n",
        "%id\tx\n301\t0.5\n",
        "id of run 7\n  id     x\n 301   0.5\n",
        "# id, x and no more\nx,id\n#0.7,300\n0.5,301\n",
        &format!("{}id,x\n301,0.5\n", "# a long preamble\n".repeat(30)),
    ] {
        assert_eq!(
            (column(text, "id"), column(text, "x")),
            (Ok(vec![301u32]), Ok(vec![0.5])),
            "{text}"
        );
    }
    assert!(column::<u32>("id,x\n#N/A,0.5\n", "id").unwrap_err().contains("#N/A"));
}

#[test]
fn a_column_with_a_unit_is_not_taken_for_a_missing_one() {
    for title in ["m [MeV]", "m / MeV", "//m"] {
        let error = column::<f64>(format!("id,{title}\n1,938\n"), "m").unwrap_err();
        assert!(error.contains("must be named just `m`"), "{error}");
    }
    assert!(column::<f64>("id,q/p\n1,2\n", "q").unwrap_err().starts_with("no column `q`"));
}

#[test]
fn compressed_material_in_a_folder_of_detray_json_is_not_left_out() {
    let shell = Shell::new();
    shell.run("detector export -o json", 0);
    let plain = shell.run("detector info --detector json", 0);
    // The content tells whether a file is compressed, so the name is enough here.
    let material = "json/trackml_homogeneous_material.json";
    fs::rename(shell.path(material), shell.path(&format!("{material}.gz"))).unwrap();
    assert_eq!(shell.run("detector info --detector json", 0), plain);
}

#[test]
fn simulate_moves_a_placed_collision_only_on_request() {
    let event = "HepMC::Asciiv3-START_EVENT_LISTING\nE 0 1 2\nP 1 0 2212 0 0 7e3 7e3 0.938 4\n\
        V -1 0 [1] @ 0 0 30 0\nP 2 -1 13 3 0 4 5.001 0.10566 1\n";
    let shell = Shell::new().with("in.hepmc3", event);
    for (flags, z) in
        [("--seed 1", 30.0), ("--pileup 2 --vertex-spread 0,0,9", 30.0), ("--vertex 0,0,5", 35.0)]
    {
        shell.run(&format!("simulate -i in.hepmc3 -o out --overwrite {flags}"), 0);
        let vertices =
            shell.read("out/event000000000-vertices.csv").replace("particle_id_pv", "id");
        assert_eq!(column::<f64>(vertices, "z").unwrap()[0], z, "{flags}");
    }
}

/// Returns the event numbers that `list_events` finds in a folder of files with these `names`, or its
/// error.
fn listed(names: &[&str]) -> Result<Vec<u64>, String> {
    let folder = tempfile::tempdir().unwrap();
    names.iter().for_each(|name| fs::write(folder.path().join(name), "").unwrap());
    let files = list_events(folder.path(), "cells").map_err(|error| error.to_string())?;
    Ok(files.iter().map(|file| file.number).collect())
}

#[test]
fn events_are_found_under_their_usual_names() {
    let names = [
        "event0-cells.csv",
        "EVENT1-Cells.CSV",
        "event2-cells.csv.zstd",
        "test_event3-cells.tsv.GZ",
        "event4-cells.txt.bz2",
        // None of these is a further event.
        "._event0-cells.csv",
        ".event9-cells.csv.swp",
        "~$event9-cells.csv",
        "event0-cells.csv.bak",
        "event9-cells_summary.csv",
        "event9-hits.xlsx",
    ];
    assert_eq!(listed(&names), Ok(vec![0, 1, 2, 3, 4]));
}

#[test]
fn a_name_that_nearly_is_an_events_is_refused() {
    for name in [
        "event1-cells.xlsx",
        "event1-cells.csv.part",
        "event1-cells",
        "event1_cells.csv",
        "event1-cells (2).csv",
        "run-event1-cells.csv",
    ] {
        let error = listed(&["event0-cells.csv", name]).unwrap_err();
        assert!(error.contains(name) && error.contains("event000000001-cells.csv"), "{error}");
    }
}
