//! Writes raw files.

use std::io::{self, Write};

use traccc_model::{Detector, Error, Event, checksum};

use super::{HEADER_WORDS, INDEX_MAGIC, MAGIC, VERSION};

/// Writes events of cells as a raw file, one after another.
///
/// ```
/// use traccc_io::{DetectorFiles, RawFile, RawWriter};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("run.raw");
/// let detector = DetectorFiles::trackml().read()?;
/// let event = traccc_io::read_cells(&traccc_io::sample(), &detector)?;
/// traccc_io::write_whole(&path, |out| {
///     let mut raw = RawWriter::new(out, &detector)?;
///     raw.write(&event.with_number(7))?;
///     raw.finish()
/// })?;
/// assert!(RawFile::open(&path, &detector)?.numbers().eq([7]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct RawWriter<W> {
    out: W,
    detector: Detector,
    /// The index so far: its magic number, and then the number and the offset of each event.
    index: Vec<u64>,
    /// The number of bytes written so far, which is the offset of the next event.
    bytes: u64,
}

impl<W: Write> RawWriter<W> {
    /// Writes the header of a raw file for events in `detector`. Fails if writing to `out` fails.
    pub fn new(out: W, detector: &Detector) -> io::Result<Self> {
        let mut writer =
            Self { out, detector: detector.clone(), index: vec![INDEX_MAGIC], bytes: 0 };
        let mut header: [u64; HEADER_WORDS] = [MAGIC, VERSION, detector.fingerprint(), 0];
        header[3] = checksum(&header[..3]).into();
        writer.write_words(&header).map(|()| writer)
    }

    fn write_words(&mut self, words: &[u64]) -> io::Result<()> {
        self.bytes += size_of_val(words) as u64;
        self.out.write_all(bytemuck::cast_slice(words))
    }

    /// Appends `event`, whose number must be greater than that of the previous event.
    ///
    /// If the number is not greater, or if the event is of another detector, holds measurements or
    /// is damaged, the error has the kind `InvalidInput`, and the file can still be finished.
    pub fn write(&mut self, event: &Event) -> io::Result<()> {
        let invalid = |error: Error| io::Error::new(io::ErrorKind::InvalidInput, error);
        if let [.., before, _] = self.index[1..]
            && before >= event.number()
        {
            let cause = format!(
                "event {} follows event {before}, and the numbers in a raw file must rise",
                event.number()
            );
            return Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
        }
        let (header, body) = event.to_record(&self.detector).map_err(invalid)?;
        self.index.extend([event.number(), self.bytes]);
        self.write_words(&header.to_words())?;
        self.write_words(&body)
    }

    /// Writes the index, without which the file reads as truncated. Fails if the writing fails.
    pub fn finish(mut self) -> io::Result<()> {
        let index = std::mem::take(&mut self.index);
        self.write_words(&index)?;
        self.write_words(&[index.len() as u64 / 2, checksum(&index).into(), INDEX_MAGIC])?;
        self.out.flush()
    }
}
