//! Writes Parquet pages with the format's optional CRC-32, which the `parquet` crate verifies but
//! cannot write.

use parquet::column::page::{CompressedPage, PageWriteSpec, PageWriter};
use parquet::errors::Result;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};

/// The start of the `crc` field of a page header in Thrift's compact protocol: the code 5 of the
/// type `i32`, and the field number 4 in zigzag form. This long form, which states the number in
/// full, is valid after any other field.
const CRC_FIELD: [u8; 2] = [0x05, 4 << 1];
/// The byte that ends a Thrift structure.
const STOP: u8 = 0;

/// Appends the pages of one column chunk to a buffer, each with its checksum.
pub(super) struct ChecksummedPages<'a>(pub &'a mut Vec<u8>);

impl PageWriter for ChecksummedPages<'_> {
    fn write_page(&mut self, page: CompressedPage) -> Result<PageWriteSpec> {
        let (crc, data_len) = (crc32fast::hash(page.data()).cast_signed(), page.data().len());
        let start = self.0.len();
        let mut sink = TrackedWrite::new(&mut *self.0);
        let mut spec = SerializedPageWriter::new(&mut sink).write_page(page)?;
        sink.into_inner()?;

        // Thrift stores an `i32` in zigzag form, seven bits to a byte.
        let (mut field, mut rest) = (CRC_FIELD.to_vec(), (crc << 1 ^ crc >> 31).cast_unsigned());
        while rest >= 0x80 {
            field.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        field.push(rest as u8);

        spec.offset = start as u64;
        spec.bytes_written += field.len() as u64;
        spec.compressed_size += field.len();
        spec.uncompressed_size += field.len();
        // The new field goes before the `STOP` that ends the page's header.
        let header_end = self.0.len() - data_len - 1;
        debug_assert_eq!(self.0[header_end], STOP);
        self.0.splice(header_end..header_end, field);
        Ok(spec)
    }

    fn close(&mut self) -> Result<()> {
        Ok(())
    }
}
