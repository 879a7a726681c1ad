//! Checks the pages of a column chunk, and decompresses those that use Zstandard.
//!
//! The `parquet` crate decodes Zstandard with the C library. That feature is off: such pages are
//! fetched as they are stored, and go through the decoder that all other files use. So the build
//! has one Zstandard decoder, and compiles no C.

use std::sync::Arc;

use parquet::basic::{Compression, Encoding};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::ChunkReader;
use parquet::file::serialized_reader::SerializedPageReader;

use super::read::fail;
use crate::compression::decompress_zstd;

/// The limit on the values in a page. Writers normally end a page with the row in which it reaches
/// about 1 MB.
const MAX_PAGE_VALUES: u32 = 1 << 24;

/// A reader of pages that refuses those on which the `parquet` crate would panic or exhaust memory.
pub(super) struct CheckedPages<R: ChunkReader> {
    pages: SerializedPageReader<R>,
    is_zstd: bool,
    has_dictionary: bool,
}

impl<R: ChunkReader> CheckedPages<R> {
    /// Opens the pages of `chunk`, which has this many `rows` and lies in `file`.
    pub fn open(file: Arc<R>, chunk: &ColumnChunkMetaData, rows: usize) -> Result<Self> {
        let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
        if start < 0 || chunk.compressed_size() < 0 {
            return fail("a column has a negative offset or length");
        } else if chunk.compression() == Compression::LZO {
            return fail("LZO is not supported; use Snappy, Zstandard, gzip, LZ4 or Brotli");
        }
        let is_zstd = matches!(chunk.compression(), Compression::ZSTD(_));
        let codec = if is_zstd { Compression::UNCOMPRESSED } else { chunk.compression() };
        let chunk = chunk.clone().into_builder().set_compression(codec).build()?;
        let pages = SerializedPageReader::new(file, &chunk, rows, None)?;
        Ok(Self { pages, is_zstd, has_dictionary: false })
    }
}

/// Decompresses a `page` of a column chunk that uses Zstandard.
fn decompress(page: &mut Page) -> Result<()> {
    // A data page of version 2 starts with its repetition and definition levels, which are never
    // compressed.
    let (buffer, level_bytes) = match page {
        Page::DataPageV2 { is_compressed: false, .. } => return Ok(()),
        Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
            (buf, *def_levels_byte_len as usize + *rep_levels_byte_len as usize)
        }
        Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => (buf, 0),
    };
    let Some((levels, compressed)) = buffer.split_at_checked(level_bytes) else {
        return fail("a page is shorter than its levels");
    };
    let mut values = decompress_zstd(compressed).or_else(fail)?;
    values.splice(..0, levels.iter().copied());
    *buffer = values.into();
    Ok(())
}

impl<R: ChunkReader> Iterator for CheckedPages<R> {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

impl<R: ChunkReader> PageReader for CheckedPages<R> {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let Some(mut page) = self.pages.get_next_page()? else { return Ok(None) };
        self.has_dictionary |= page.is_dictionary_page();
        let uses_dictionary =
            matches!(page.encoding(), Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY);
        if page.num_values() > MAX_PAGE_VALUES {
            return fail(format!("a page may have at most {MAX_PAGE_VALUES} values"));
        } else if uses_dictionary && !self.has_dictionary {
            return fail("a page refers to a dictionary that its column lacks");
        } else if self.is_zstd {
            decompress(&mut page)?;
        }
        Ok(Some(page))
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }
}
