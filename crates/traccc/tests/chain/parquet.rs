//! Results as Parquet, and ColliderML's hits.

use std::fs;

use traccc::io::Source;

use crate::cli::Shell;
use crate::faults::contents;
use crate::support::*;

/// The hits of the small events 1 and 2, as `data/README.md` describes.
fn with_collider_ml() -> Shell {
    let shell = Shell::new().with_small_events();
    fs::copy(format!("{DATA}/colliderml/hits.parquet"), shell.path("hits.parquet")).unwrap();
    shell
}

#[test]
fn every_table_has_the_numbers_of_its_csv() {
    let shell = Shell::new().with_small_events();
    for format in ["csv", "parquet"] {
        let flags = "--states --weights --secondary-vertices";
        shell.run(&format!("reco in {flags} --format {format} -o {format}"), 0);
    }
    let tables = contents(&shell, "csv");
    assert_eq!(tables.len(), 3 * 7 + 1);
    for (name, csv) in tables {
        let Some(stem) = name.to_str().unwrap().strip_suffix(".csv") else { continue };
        let parquet = Source::from(shell.path(&format!("parquet/{stem}.parquet")));
        let texts = [str::from_utf8(&csv).unwrap(), &parquet.text().unwrap()];
        let [csv, parquet] = texts.map(|text| {
            let fields = text.lines().flat_map(|line| line.split(','));
            Vec::from_iter(fields.map(|field| field.parse::<f64>().map_err(|_| field)))
        });
        assert!(csv == parquet, "{stem}");
    }
    let [csv, parquet] = ["csv", "parquet"].map(|format| {
        shell.run(&format!("validate in {format} --json {format}.json"), 0);
        shell.json(&format!("{format}.json"))["tracks"].clone()
    });
    assert!(csv == parquet && csv["double_pt1"].as_f64().unwrap() > 0.95);
    shell.fails("reco in -o parquet", "parquet");
}

#[test]
fn collider_mls_hits_give_the_tracks_of_the_same_hits_in_csv() {
    let shell = with_collider_ml();
    shell.run("reco hits.parquet --from hits --field 2T -o parquet", 0);
    shell.run("reco in --skip 1 --from hits -o csv", 0);
    for event in [1, 2] {
        let [csv, parquet] = ["csv", "parquet"].map(|folder| {
            let tracks = shell.path(&format!("{folder}/event00000000{event}-tracks.csv")).into();
            let mut lists =
                Vec::from_iter(grouped(&tracks, "track_id", ["measurement_id"]).into_values());
            lists.sort_by(|a, b| a[0][0].total_cmp(&b[0][0]));
            lists
        });
        assert!(csv == parquet && csv.len() > 20);
    }
    shell.fails("reco hits.parquet --field 2T", "--from hits");
}

#[test]
fn a_damaged_file_gives_an_error_or_events() {
    let (shell, mut rng) = (with_collider_ml(), fastrand::Rng::with_seed(2));
    let (path, mut refused) = (shell.path("hits.parquet"), 0);
    let whole = fs::read(&path).unwrap();
    for turn in 0..300 {
        let mut bytes = whole.clone();
        // The description of the file is at its end.
        bytes[rng.usize(if turn % 2 == 0 { 0 } else { whole.len() - 1500 }..whole.len())] ^=
            rng.u8(1..);
        bytes.truncate(if turn % 30 == 0 { rng.usize(..whole.len()) } else { usize::MAX });
        fs::write(&path, bytes).unwrap();
        let read = traccc::io::ColliderMlHits::open(&path).and_then(|hits| {
            let event = |place| hits.event(place, &DETECTOR, &Default::default(), 0.1).map(drop);
            (0..hits.numbers().len()).try_for_each(event)
        });
        refused += usize::from(read.is_err_and(|error| error.to_string().contains("hits.parquet")));
    }
    assert!(refused > 100, "{refused}");
}

/// The fuzzer made the file.
#[test]
fn a_page_with_no_dictionary_is_named() {
    let file = Source::from(std::path::Path::new("tests/chain/no-dictionary.parquet"));
    let error = file.text().unwrap_err().to_string();
    assert!(error.ends_with("a dictionary that its column lacks"), "{error}");
}
