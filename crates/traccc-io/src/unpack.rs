//! Undoing gzip, xz and Zstandard.

use std::io::{self, Read, Write};

use crate::limits::{MAX_FILE_BYTES, too_large};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const XZ_MAGIC: [u8; 6] = *b"\xfd7zXZ\0";
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
/// `xz -9` needs 64 MiB. Zstandard's decoder has the same limit by itself.
const MAX_WINDOW_KIB: u32 = 129 << 10;
/// Bytes that are kept before the whole is known to be within the limit.
const ON_TRUST: u64 = 256 << 20;

type Decoder = fn(&[u8], &mut Tally) -> io::Result<()>;

/// Counts bytes up to a limit, and keeps the first of them.
struct Tally {
    kept: Vec<u8>,
    seen: u64,
    keeps: u64,
    limit: u64,
}

impl Tally {
    fn admit(&self, bytes: u64) -> io::Result<()> {
        if bytes > self.limit - self.seen {
            Err(io::ErrorKind::FileTooLarge.into())
        } else {
            Ok(())
        }
    }
}

impl Write for Tally {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.admit(bytes.len() as u64)?;
        self.seen += bytes.len() as u64;
        if self.seen <= self.keeps {
            self.kept.try_reserve(bytes.len())?;
            self.kept.extend_from_slice(bytes);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// What `stored` holds, if it is compressed.
pub(crate) fn unpack(stored: &[u8]) -> Result<Option<Vec<u8>>, String> {
    within(stored, ON_TRUST, MAX_FILE_BYTES)
}

fn within(stored: &[u8], on_trust: u64, limit: u64) -> Result<Option<Vec<u8>>, String> {
    let formats: [(&[u8], &str, Decoder); 3] =
        [(&GZIP_MAGIC, "gzip", gzip), (&XZ_MAGIC, "xz", xz), (&ZSTD_MAGIC, "Zstandard", zstd)];
    let Some((_, name, decode)) = formats.iter().find(|format| stored.starts_with(format.0)) else {
        return Ok(None);
    };
    let pass = |keeps| {
        let mut tally = Tally { kept: Vec::new(), seen: 0, keeps, limit };
        decode(stored, &mut tally).map(|()| tally).map_err(|error| match error.kind() {
            io::ErrorKind::FileTooLarge => too_large(),
            io::ErrorKind::OutOfMemory => {
                format!("the {name} data need a window above 128 MiB, or more memory than there is")
            }
            _ => format!("the {name} data are damaged or cut short ({error})"),
        })
    };
    let whole = Some(pass(on_trust)?).filter(|tally| tally.seen <= on_trust);
    Ok(Some(whole.map_or_else(|| pass(limit), Ok)?.kept))
}

fn copy(mut from: impl Read, plain: &mut Tally) -> io::Result<()> {
    io::copy(&mut from, plain).map(drop)
}

fn gzip(stored: &[u8], plain: &mut Tally) -> io::Result<()> {
    copy(flate2::bufread::MultiGzDecoder::new(stored), plain)
}

fn xz(stored: &[u8], plain: &mut Tally) -> io::Result<()> {
    copy(lzma_rust2::XzReader::new_mem_limit(stored, true, MAX_WINDOW_KIB), plain)
}

fn zstd(mut rest: &[u8], plain: &mut Tally) -> io::Result<()> {
    // Files that were joined with `cat` have several frames.
    while !rest.is_empty() {
        let mut frame =
            ruzstd::decoding::StreamingDecoder::new(&mut rest).map_err(io::Error::other)?;
        plain.admit(frame.decoder.content_size())?;
        copy(&mut frame, plain)?;
        let declared = frame.decoder.get_checksum_from_data();
        if declared.is_some() && declared != frame.decoder.get_calculated_checksum() {
            return Err(io::Error::other("the checksum differs"));
        }
    }
    Ok(())
}

#[test]
fn what_is_beyond_trust_is_measured_and_then_kept_or_refused() {
    let plain: Vec<_> = (0..100_000u32).map(|i| (i % 251) as u8).collect();
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(&plain).unwrap();
    let stored = encoder.finish().unwrap();
    assert_eq!(within(&stored, 1000, 100_000), Ok(Some(plain)));
    assert_eq!(within(&stored, 1000, 99_999), Err(too_large()));
}
