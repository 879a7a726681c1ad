//! The sizes and checksums that identify an event or a table.

use std::io::{self, BufWriter, Write};

use serde::{Deserialize, Serialize};
use traccc_model::{Detector, Event, EventChecksum};

use crate::table::Table;
use crate::{Error, Source};

/// A size and a 32-bit checksum. The size counts bytes, words, cells or measurements, depending on
/// the constructor. A digest detects accidental changes, but not deliberate ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest(pub u64, pub u32);

/// A writer that counts the bytes that pass through it, and computes their CRC-32.
struct ChecksumWriter<W> {
    out: W,
    bytes: u64,
    checksum: crc32fast::Hasher,
}

impl<W: Write> Write for ChecksumWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write_all(bytes)?;
        self.bytes += bytes.len() as u64;
        self.checksum.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

impl Digest {
    /// Returns the number of `words`, and the CRC-32 of their little-endian bytes.
    pub fn of_words(words: &[u64]) -> Self {
        Self(words.len() as u64, crc32fast::hash(bytemuck::cast_slice(words)))
    }

    /// Returns the length and the CRC-32 of a file's decompressed bytes. Fails if it cannot be
    /// read.
    pub fn of_file(source: &Source) -> Result<Self, Error> {
        source.bytes().map(|bytes| Self::of_bytes(&bytes))
    }

    pub(crate) fn of_bytes(bytes: &[u8]) -> Self {
        Self(bytes.len() as u64, crc32fast::hash(bytes))
    }

    /// Lets `contents` write to `out`, and returns the digest that [`of_file`](Self::of_file) will
    /// give for those bytes. Fails if the writing does.
    pub fn of_written(
        out: &mut (dyn Write + Send),
        contents: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
    ) -> io::Result<Self> {
        let writer = ChecksumWriter { out, bytes: 0, checksum: crc32fast::Hasher::new() };
        // The checksum is fast only on pieces that are much longer than a row.
        let mut buffered = BufWriter::with_capacity(1 << 16, writer);
        contents(&mut buffered)?;
        let ChecksumWriter { bytes, checksum, .. } = buffered.into_inner()?;
        Ok(Self(bytes, checksum.finalize()))
    }

    /// Returns the number of an event's cells or measurements, and their checksum.
    ///
    /// The digest is the same for CSV, Parquet and raw files, and for cells in any order.
    pub fn of_event(event: &Event, detector: &Detector) -> Self {
        let (size, checksum) = event.digest(detector);
        Self(size, checksum)
    }

    /// Returns what [`of_event`](Self::of_event) gives for a `-cells.csv` of ACTS, without needing
    /// a detector. Fails if the table is malformed.
    pub fn of_cells(source: &Source) -> Result<Self, Error> {
        let table = Table::read(source, &["channel0"])?;
        let [channels @ .., value] = table.columns(["channel0", "channel1", "value"])?;
        let module = table
            .column("geometry_id")
            .or_else(|error| table.optional("module_id")?.ok_or(error))?;
        let (time, mut cells, mut sum) =
            (table.optional("timestamp")?, 0, EventChecksum::default());
        table.for_each_row(|row| {
            let time = time.map_or(Ok(0.0), |time| row.get(time))?;
            sum.add_cell(row.get(module)?, row.get_all(channels)?, row.get(value)?, time);
            cells += 1;
            Ok(())
        })?;
        Ok(Self(cells, sum.value()))
    }
}
