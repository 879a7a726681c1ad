//! Parquet files as tables of typed columns. `parquet/make.py` writes the files.
#![cfg(feature = "parquet")]

use traccc_io::table::{Table, Value};
use traccc_io::{Error, Source};

const FILES: [&str; 2] =
    ["tests/parquet/zstd-pages-v1.parquet", "tests/parquet/zstd-pages-v2.parquet"];

fn column<T: Value>(file: &str, name: &str) -> Result<Vec<T>, Error> {
    let (table, mut values) = (Table::read(&Source::from(file), &["id"])?, Vec::new());
    let column = table.column(name)?;
    table.for_each_row(|row| row.get(column).map(|value| values.push(value)))?;
    Ok(values)
}

#[test]
fn zstandard_pages_of_both_versions_are_read() {
    for file in FILES {
        let ids = Vec::from_iter((0..5000).map(|i| i % 7));
        assert_eq!(column::<u32>(file, "id").unwrap(), ids);
        assert_eq!(column::<f64>(file, "text").unwrap()[..4], [0.5, 1.5, 2.5, 0.5]);
    }
}

#[test]
fn single_precision_is_widened_as_in_csv() {
    let tenths = Vec::from_iter((0..5000).map(|i| f64::from(i % 10) / 10.0));
    assert_eq!(column::<f64>(FILES[0], "x").unwrap(), tenths);
}

#[test]
fn an_error_names_the_row_across_batches_and_row_groups() {
    for file in FILES {
        let error = column::<f64>(file, "gap").unwrap_err();
        assert_eq!((error.line, error.row), (None, Some(4601)));
        assert!(error.to_string().contains(".parquet, row 4601: `gap` is \"null\""), "{error}");
        assert_eq!(column::<u32>(file, "x").unwrap_err().row, Some(2));
        assert_eq!(column::<u32>(file, "y").unwrap_err().row, None);
    }
}
