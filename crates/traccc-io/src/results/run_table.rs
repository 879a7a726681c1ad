//! Writes a table that holds the rows of all events of a run, with a first column `event`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use traccc_model::results::Reconstruction;

use super::{Format, ResultTable};
use crate::Error;
use crate::output::GrowingFile;
#[cfg(feature = "parquet")]
use crate::parquet::{EncodedColumns, GrowingParquet};
use crate::run::Digest;

#[derive(Debug)]
enum Encoded {
    /// The text, and the length of its header line.
    Csv(Vec<u8>, usize),
    #[cfg(feature = "parquet")]
    Parquet(EncodedColumns),
}

/// The rows of one event, encoded for a [`RunTable`]. Encoding takes most of the time of writing, and
/// different events may be encoded on different threads.
#[derive(Debug)]
pub struct EventRows {
    #[cfg_attr(not(feature = "parquet"), allow(dead_code))]
    event: u64,
    encoded: Encoded,
    digest: Digest,
}

impl EventRows {
    /// Encodes the `table` of `result` in `format`. Fails if Parquet cannot hold its column names.
    pub fn new(table: ResultTable, result: &Reconstruction, format: Format) -> io::Result<Self> {
        let event = result.number();
        let (digest, encoded) = match format {
            Format::Csv => {
                let text = table.csv(result, Some(event))?;
                let header = text.as_slice().skip_until(b'\n')?;
                (Digest::of_bytes(&text[header..]), Encoded::Csv(text, header))
            }
            #[cfg(feature = "parquet")]
            Format::Parquet => {
                let mut columns = table.columns(result);
                let rows = columns[0].1.row_count();
                let numbers = super::Column::Ids(vec![event; rows]);
                columns.insert(0, (crate::table::EVENT_COLUMN.into(), numbers));
                (Digest(rows as u64, 0), Encoded::Parquet(EncodedColumns::new(&columns)?))
            }
        };
        Ok(Self { event, encoded, digest })
    }

    /// Returns the length and the CRC-32 of the rows in CSV. In Parquet, whose pages have their own
    /// checksums, it returns the number of rows and 0.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// Returns the size of the encoded rows in bytes.
    pub fn bytes(&self) -> usize {
        match &self.encoded {
            Encoded::Csv(text, _) => text.len(),
            #[cfg(feature = "parquet")]
            Encoded::Parquet(columns) => columns.bytes(),
        }
    }
}

#[derive(Debug)]
enum Output {
    /// The table has no event yet, and the first will replace any file at its path.
    New,
    Csv(GrowingFile),
    #[cfg(feature = "parquet")]
    Parquet(GrowingParquet),
}

/// A table to which events are appended. Whenever the process is killed, the file is a valid table of
/// complete events.
#[derive(Debug)]
pub struct RunTable {
    path: PathBuf,
    output: Output,
}

impl RunTable {
    /// Checks the table at `path` against the `digests` of its events. Element n of the result says
    /// whether the first n events are intact, and the table can be cut after them.
    pub fn intact_lengths(path: &Path, format: Format, digests: &[Digest]) -> Vec<bool> {
        let mut is_intact = vec![false; digests.len() + 1];
        is_intact[0] = true;
        match format {
            Format::Csv => is_intact[..=intact_csv_events(path, digests).unwrap_or(0)].fill(true),
            #[cfg(feature = "parquet")]
            Format::Parquet => {
                let (ends, mut rows) = (GrowingParquet::intact_row_counts(path), 0);
                for (digest, is_intact) in digests.iter().zip(&mut is_intact[1..]) {
                    rows = digest.0.saturating_add(rows);
                    *is_intact = ends.binary_search(&rows).is_ok();
                }
            }
        }
        is_intact
    }

    /// Opens the table at `path`, and cuts it after the events with the digests `kept`, which must be
    /// [intact](Self::intact_lengths). If there are none, the file is left until the first
    /// [`append`](Self::append) replaces it. Fails if the file cannot be changed.
    pub fn open(path: PathBuf, format: Format, kept: &[Digest]) -> Result<Self, Error> {
        let size: u64 = kept.iter().map(|digest| digest.0).sum();
        let open = || match format {
            _ if kept.is_empty() => Ok(Output::New),
            Format::Csv => {
                let header = BufReader::new(File::open(&path)?).skip_until(b'\n')?;
                GrowingFile::open(&path, header as u64 + size).map(Output::Csv)
            }
            #[cfg(feature = "parquet")]
            Format::Parquet => GrowingParquet::open(&path, size).map(Output::Parquet),
        };
        let output = open().map_err(|cause| Error::in_file(path.display(), cause))?;
        Ok(Self { path, output })
    }

    /// Appends the rows of `events`, all or none. In Parquet they become one row group. Fails if the
    /// writing does.
    pub fn append(&mut self, events: &[&EventRows]) -> Result<(), Error> {
        let Some(first) = events.first() else { return Ok(()) };
        let failed = |cause| Error::in_file(self.path.display(), cause);
        if let Output::New = self.output {
            self.output = match &first.encoded {
                Encoded::Csv(text, header) => {
                    crate::write_whole(&self.path, |out| out.write_all(&text[..*header]))?;
                    Output::Csv(GrowingFile::open(&self.path, *header as u64).map_err(failed)?)
                }
                #[cfg(feature = "parquet")]
                Encoded::Parquet(columns) => {
                    crate::write_whole(&self.path, |out| Ok(columns.write_empty_table(out)?))?;
                    Output::Parquet(GrowingParquet::open(&self.path, 0).map_err(failed)?)
                }
            };
        }
        let mut texts = Vec::new();
        #[cfg(feature = "parquet")]
        let mut pages = Vec::new();
        for rows in events {
            match &rows.encoded {
                Encoded::Csv(text, header) => texts.push(&text[*header..]),
                #[cfg(feature = "parquet")]
                Encoded::Parquet(columns) => pages.push((rows.event, columns)),
            }
        }
        match &mut self.output {
            Output::New => Ok(()),
            Output::Csv(file) => file.append(&texts).map_err(failed),
            #[cfg(feature = "parquet")]
            Output::Parquet(file) => file.append(&pages).map_err(failed),
        }
    }
}

/// Returns how many events at the start of the CSV table at `path` have their `digests`.
fn intact_csv_events(path: &Path, digests: &[Digest]) -> io::Result<usize> {
    let (mut file, mut bytes) = (BufReader::new(File::open(path)?), Vec::new());
    file.read_until(b'\n', &mut bytes)?;
    if !crate::run::is_run_table_header(&bytes) {
        return Ok(0);
    }
    for (index, digest) in digests.iter().enumerate() {
        bytes.clear();
        (&mut file).take(digest.0).read_to_end(&mut bytes)?;
        if Digest::of_bytes(&bytes) != *digest {
            return Ok(index);
        }
    }
    Ok(digests.len())
}
