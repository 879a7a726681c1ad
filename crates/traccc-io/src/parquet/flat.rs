//! A Parquet table as the CSV of the same columns, which is what every reader of tables takes.

use std::fmt::Write;

use parquet::file::reader::{FileReader, SerializedFileReader};

use super::read::{Column, fault, group_rows, guarded};
use super::value::Value;
use crate::limits::MAX_FILE_BYTES;
use crate::{Error, Source};

/// The most cells of an event.
const MAX_ROWS: usize = 1 << 28;
/// Rows that are read at one time.
const BATCH: usize = 4096;

/// Columns of lists or structures are left out.
pub(crate) fn to_text(source: &Source, bytes: Vec<u8>) -> Result<String, Error> {
    guarded(source, || {
        let file = SerializedFileReader::new(bytes::Bytes::from(bytes))?;
        let all = file.metadata().file_metadata().schema_descr().columns().iter().enumerate();
        let flat = all.filter(|(_, own)| own.max_rep_level() == 0 && own.path().parts().len() == 1);
        let (indices, names): (Vec<_>, Vec<_>) =
            flat.map(|(i, own)| (i, plain(own.name()))).unzip();
        let mut text = names.join(",") + "\n";
        for (group, rows) in group_rows(&file, MAX_ROWS)?.into_iter().enumerate() {
            let columns = indices.iter().map(|&index| Column::open(&file, group, index));
            let mut columns = columns.collect::<Result<Vec<_>, _>>()?;
            for rows in (0..rows).step_by(BATCH).map(|first| BATCH.min(rows - first)) {
                let values = columns.iter_mut().map(|column| column.read(rows));
                let values = values.collect::<Result<Vec<_>, _>>()?;
                (0..rows).for_each(|row| add_row(&mut text, values.iter().map(|all| &all[row])));
                if text.len() as u64 > MAX_FILE_BYTES {
                    return fault(crate::limits::too_large());
                }
            }
        }
        Ok(text)
    })
}

fn plain(text: &str) -> String {
    text.replace([',', '"', '#', '\n', '\r'], "\u{fffd}")
}

fn add_row<'a>(text: &mut String, values: impl Iterator<Item = &'a Value>) {
    for (index, value) in values.enumerate() {
        text.push_str(if index == 0 { "" } else { "," });
        _ = match value {
            Value::Signed(number) => write!(text, "{number}"),
            Value::Unsigned(number) => write!(text, "{number}"),
            Value::Single(number) => write!(text, "{number:?}"),
            Value::Double(number) => write!(text, "{number:?}"),
            Value::Text(own) => text.write_str(&plain(own)),
            Value::Unusable(what) => text.write_str(what),
            Value::Nothing => text.write_str("null"),
        };
    }
    text.push('\n');
}
