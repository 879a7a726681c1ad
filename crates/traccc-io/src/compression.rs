//! Decompresses gzip, xz, Zstandard, bzip2, LZ4, and zip archives of one file.

use std::io::{self, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use ruzstd::decoding::errors::FrameDecoderError;

use crate::limits::{MAX_FILE_BYTES, too_large};

/// The memory limit of the xz decoder, in KiB: 128 MiB for its window of earlier output, and 1 MiB
/// to spare. `xz -9` needs 64 MiB. The Zstandard decoder allows the same window by default.
const MAX_WINDOW_KIB: u32 = 129 << 10;
/// The number of decompressed bytes that are kept before the total is known to be within the limit.
const FIRST_PASS_BYTES: u64 = 256 << 20;

type Decoder = fn(&[u8], &mut BoundedSink) -> io::Result<()>;
/// The name of a compression format, and its decoder.
type Codec = (&'static str, Decoder);

const ZSTANDARD: Codec = ("Zstandard", zstd_catching_allocation_failure);

/// A writer that counts its bytes in `seen`, and fails if they would exceed `limit`. It stores the
/// bytes in `kept` only while `seen` is at most `max_kept`.
struct BoundedSink {
    kept: Vec<u8>,
    seen: u64,
    max_kept: u64,
    limit: u64,
}

impl BoundedSink {
    fn check_room(&self, bytes: u64) -> io::Result<()> {
        if bytes > self.limit - self.seen {
            Err(io::ErrorKind::FileTooLarge.into())
        } else {
            Ok(())
        }
    }
}

impl Write for BoundedSink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.check_room(bytes.len() as u64)?;
        self.seen += bytes.len() as u64;
        if self.seen <= self.max_kept {
            self.kept.try_reserve(bytes.len())?;
            self.kept.extend_from_slice(bytes);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Returns the decompressed contents of `stored`, or `None` if it is not compressed.
pub(crate) fn decompress(stored: &[u8]) -> Result<Option<Vec<u8>>, String> {
    let run = |format| decompress_within(stored, format, FIRST_PASS_BYTES, MAX_FILE_BYTES);
    compression(stored).map(run).transpose()
}

/// Returns the contents of the Zstandard frames in `stored`, which is part of a Parquet page.
#[cfg(feature = "parquet")]
pub(crate) fn decompress_zstd(stored: &[u8]) -> Result<Vec<u8>, String> {
    // The size of a page is an `i32`.
    decompress_within(stored, ZSTANDARD, FIRST_PASS_BYTES, i32::MAX as u64)
}

/// Returns the name of the compression format that `stored` starts with, if any.
pub(crate) fn compression_name(stored: &[u8]) -> Option<&'static str> {
    compression(stored).map(|(name, _)| name)
}

/// Returns the name and the decoder of the compression format that `stored` starts with.
fn compression(stored: &[u8]) -> Option<Codec> {
    Some(match stored {
        [0x1f, 0x8b, ..] => ("gzip", gzip),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => ("xz", xz),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => ZSTANDARD,
        [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, ..] => ("bzip2", bzip2),
        [0x04, 0x22, 0x4d, 0x18, ..] => ("LZ4", lz4),
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => ("zip", zip),
        _ => return None,
    })
}

/// Decompresses `stored` to at most `limit` bytes. Output beyond `first_pass_bytes` is only counted
/// at first, and is decoded again if it fits, so a decompression bomb cannot exhaust the memory.
fn decompress_within(
    stored: &[u8],
    (name, decode): Codec,
    first_pass_bytes: u64,
    limit: u64,
) -> Result<Vec<u8>, String> {
    let pass = |max_kept| {
        let mut sink = BoundedSink { kept: Vec::new(), seen: 0, max_kept, limit };
        decode(stored, &mut sink).map(|()| sink).map_err(|error| match error.kind() {
            io::ErrorKind::FileTooLarge => too_large(),
            io::ErrorKind::OutOfMemory => {
                format!("the {name} data need a window above 128 MiB, or more memory than there is")
            }
            io::ErrorKind::Unsupported => error.to_string(),
            _ => format!("the {name} data are damaged or cut short ({error})"),
        })
    };
    let first = pass(first_pass_bytes)?;
    if first.seen <= first_pass_bytes {
        return Ok(first.kept);
    }
    drop(first);
    Ok(pass(limit)?.kept)
}

fn copy(mut from: impl Read, output: &mut BoundedSink) -> io::Result<()> {
    io::copy(&mut from, output).map(drop)
}

fn gzip(stored: &[u8], output: &mut BoundedSink) -> io::Result<()> {
    copy(flate2::bufread::MultiGzDecoder::new(stored), output)
}

fn xz(stored: &[u8], output: &mut BoundedSink) -> io::Result<()> {
    copy(lzma_rust2::XzReader::new_mem_limit(stored, true, MAX_WINDOW_KIB), output)
}

fn bzip2(stored: &[u8], output: &mut BoundedSink) -> io::Result<()> {
    copy(bzip2::bufread::MultiBzDecoder::new(stored), output)
}

fn lz4(stored: &[u8], output: &mut BoundedSink) -> io::Result<()> {
    // If the input ends between two blocks of a frame, the decoder takes the frame for complete.
    // `Strict` prevents that by reporting the end of the input as an error.
    struct Strict<'a>(&'a [u8]);
    impl Read for Strict<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            match self.0.read(buffer)? {
                0 if !buffer.is_empty() => Err(io::Error::other("a frame has no end")),
                len => Ok(len),
            }
        }
    }
    let mut rest = Strict(stored);
    while !rest.0.is_empty() {
        copy(lz4_flex::frame::FrameDecoder::new(&mut rest), output)?;
    }
    Ok(())
}

fn zip(stored: &[u8], output: &mut BoundedSink) -> io::Result<()> {
    let unsupported = |cause: &str| io::Error::new(io::ErrorKind::Unsupported, cause);
    let mut archive = zip::ZipArchive::new(io::Cursor::new(stored)).map_err(io::Error::other)?;
    // Names of folders end in a slash. macOS adds a hidden file for each real one.
    let is_file = |name: &str| {
        name.rsplit('/').next().is_some_and(|last| !last.is_empty() && !last.starts_with('.'))
    };
    let names = archive.file_names().collect::<Result<Vec<_>, _>>().map_err(io::Error::other)?;
    match Vec::from_iter((0..names.len()).filter(|&index| is_file(&names[index])))[..] {
        // These names mark Excel and OpenDocument files, which are zip archives too.
        _ if names.iter().any(|name| name == "xl/workbook.xml" || name == "mimetype") => {
            Err(unsupported("it is a spreadsheet: save the table as CSV"))
        }
        [index] => match archive.by_index(index) {
            Ok(file) => copy(file, output),
            Err(error) => Err(unsupported(&format!("unpack this zip archive first ({error})"))),
        },
        ref files => Err(unsupported(&format!(
            "it is a zip archive of {} files: unpack it first",
            files.len()
        ))),
    }
}

/// Runs [`zstd`], whose decoder panics if it cannot allocate its window.
fn zstd_catching_allocation_failure(stored: &[u8], output: &mut BoundedSink) -> io::Result<()> {
    catch_unwind(AssertUnwindSafe(|| zstd(stored, output))).unwrap_or_else(|panic| {
        match panic.downcast_ref::<String>() {
            Some(text) if text.starts_with("Allocating") => Err(io::ErrorKind::OutOfMemory.into()),
            _ => resume_unwind(panic),
        }
    })
}

fn zstd(mut rest: &[u8], output: &mut BoundedSink) -> io::Result<()> {
    // Files that were joined with `cat` have several frames.
    while !rest.is_empty() {
        // `pzstd` and the seekable format keep their indices in skippable frames, which start with
        // one of these magic numbers and a 32-bit length.
        if let [0x50..=0x5f, 0x2a, 0x4d, 0x18, a, b, c, d, ref after @ ..] = *rest {
            let len = u32::from_le_bytes([a, b, c, d]) as usize;
            rest = after.get(len..).ok_or(io::ErrorKind::UnexpectedEof)?;
            continue;
        }
        let mut frame =
            ruzstd::decoding::StreamingDecoder::new(&mut rest).map_err(|error| match error {
                FrameDecoderError::WindowSizeTooBig { .. } => io::ErrorKind::OutOfMemory.into(),
                error => io::Error::other(error),
            })?;
        output.check_room(frame.decoder.content_size())?;
        copy(&mut frame, output)?;
        let declared = frame.decoder.get_checksum_from_data();
        if declared.is_some() && declared != frame.decoder.get_calculated_checksum() {
            return Err(io::Error::other("the checksum differs"));
        }
    }
    Ok(())
}

#[test]
fn large_output_is_measured_first_and_then_kept_or_refused() {
    let output: Vec<_> = (0..100_000u32).map(|i| (i % 251) as u8).collect();
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(&output).unwrap();
    let stored = encoder.finish().unwrap();
    assert_eq!(decompress_within(&stored, ("gzip", gzip), 1000, 100_000), Ok(output));
    assert_eq!(decompress_within(&stored, ("gzip", gzip), 1000, 99_999), Err(too_large()));
}
