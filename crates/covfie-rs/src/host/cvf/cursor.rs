//! A cursor over the bytes of a file, which reports an error in place of reading past the end.

use super::tag::{self, FOOTER, HEADER};
use crate::Error;

/// A sequence of little-endian words, each `width` bytes wide: 4 or 8.
#[derive(Clone, Copy)]
pub struct Words<'a> {
    pub bytes: &'a [u8],
    pub width: usize,
}

impl Words<'_> {
    /// Returns the word `i` as an unsigned integer.
    pub fn integer(self, i: usize) -> u64 {
        let mut word = [0; 8];
        word[..self.width].copy_from_slice(&self.bytes[i * self.width..][..self.width]);
        u64::from_le_bytes(word)
    }

    /// Returns the word `i` as a floating-point number.
    pub fn float(self, i: usize) -> f64 {
        let bits = self.integer(i);
        if self.width == 4 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
    }

    /// Returns `K` words from the index `first` on, as floating-point numbers.
    pub fn floats<const K: usize>(self, first: usize) -> [f64; K] {
        std::array::from_fn(|k| self.float(first + k))
    }
}

/// A position in a file. The argument `what` of its methods names the item being read, for error
/// messages.
pub struct Cursor<'a> {
    file: &'a [u8],
    offset: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(file: &'a [u8]) -> Self {
        Self { file, offset: 0 }
    }

    pub fn offset(&self) -> usize {
        self.offset
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.file[self.offset..]
    }

    /// Reads the next `len` bytes. Fails if fewer are left.
    pub fn take(&mut self, len: usize, what: &str) -> Result<&'a [u8], Error> {
        let bytes = self.rest().get(..len).ok_or_else(|| {
            let left = self.rest().len();
            let cause =
                format!("the file is cut short: {what} needs {len} bytes, and {left} are left");
            Error::at_offset(self.offset, cause)
        })?;
        self.offset += len;
        Ok(bytes)
    }

    /// Reads an unsigned integer that is `width` bytes wide.
    pub fn integer(&mut self, width: usize, what: &str) -> Result<u64, Error> {
        Ok(Words { bytes: self.take(width, what)?, width }.integer(0))
    }

    /// Reads a layer's header, and returns its tag.
    pub fn header(&mut self) -> Result<u32, Error> {
        let (offset, [magic, tag]) = (self.offset, self.marker("a layer's header")?);
        if magic != HEADER {
            let cause = format!("found {magic:#010X}, where a header has {HEADER:#010X}");
            return Err(Error::at_offset(offset, cause));
        }
        Ok(tag)
    }

    /// Reads the footer of the layer with `tag`.
    pub fn footer(&mut self, tag: u32) -> Result<(), Error> {
        let (offset, [magic, found]) = (self.offset, self.marker("a layer's footer")?);
        if [magic, found] != [FOOTER, tag::closing(tag)] {
            let layer = tag::describe(tag);
            let cause = format!("found {magic:#010X} {found:#010X}, not the footer of {layer}");
            return Err(Error::at_offset(offset, cause));
        }
        Ok(())
    }

    /// Returns whether `words` follow the next `len` bytes.
    pub fn has_after(&self, len: usize, words: &[u32]) -> bool {
        let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        self.rest().get(len..).is_some_and(|after| after.starts_with(&bytes))
    }

    /// Reads the two words of a header or a footer: the magic number and the tag.
    fn marker(&mut self, what: &str) -> Result<[u32; 2], Error> {
        let words = Words { bytes: self.take(8, what)?, width: 4 };
        Ok([0, 1].map(|i| words.integer(i) as u32))
    }
}
