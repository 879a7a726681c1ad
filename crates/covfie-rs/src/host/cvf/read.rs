//! Reading a `.cvf` file.
//!
//! A file does not state the width of most of its numbers, which is 4 or 8 bytes. The reader infers
//! the width from the position of the next header or footer.

use super::cursor::{Cursor, Words};
use super::tag::{self, FOOTER, HEADER};
use super::{Content, Cvf, Layer};
use crate::host::error::try_with_capacity;
use crate::host::grid::{node_count, node_of};
use crate::{Error, Grid, morton_index, morton_len};

/// Maximum number of layers in a file. The files of the ACTS project's traccc have three.
const MAX_LAYERS: usize = 64;

impl<const N: usize, const M: usize> Cvf<N, M> {
    /// Parses a whole file. It allocates memory only for values that `bytes` really holds.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Offset`] if the file is truncated or malformed, has other dimensions than
    /// `N` and `M`, has an unsupported layer, or holds a value that is not finite. It also fails if
    /// memory runs out.
    pub fn read(bytes: &[u8]) -> Result<Self, Error> {
        let mut reader = Reader::<N, M>(Cursor::new(bytes));
        let (mut open, mut wrappers) = (vec![reader.expect(tag::FIELD)?], Vec::new());
        let (content, width) = loop {
            let (offset, tag) = (reader.0.offset(), reader.0.header()?);
            open.push(tag);
            if open.len() > MAX_LAYERS {
                let cause = format!("a field may have at most {MAX_LAYERS} layers");
                return Err(Error::at_offset(offset, cause));
            }
            match tag {
                tag::LINEAR | tag::NEAREST => {}
                tag::AFFINE | tag::CLAMP | tag::BACKUP => wrappers.push(reader.wrapper(tag)?),
                tag::CONSTANT => break reader.constant()?,
                tag::STRIDED | tag::MORTON => break reader.grid(tag)?,
                _ => {
                    let cause = format!("a layer with {} cannot be read here", tag::describe(tag));
                    return Err(Error::at_offset(offset, cause));
                }
            }
        };
        open.into_iter().rev().try_for_each(|tag| reader.0.footer(tag))?;
        if let extra @ 1.. = reader.0.rest().len() {
            let cause = format!("{extra} bytes follow the end of the field");
            return Err(Error::at_offset(reader.0.offset(), cause));
        }
        let layers = wrappers.iter().map(|wrapper| wrapper.decode(width));
        Ok(Self { layers: layers.collect::<Result<_, _>>()?, content })
    }
}

/// A reader of the layers of a field with `N` axes and `M` components.
struct Reader<'a, const N: usize, const M: usize>(Cursor<'a>);

impl<'a, const N: usize, const M: usize> Reader<'a, N, M> {
    /// Reads a header, which must have the tag `wanted`.
    fn expect(&mut self, wanted: u32) -> Result<u32, Error> {
        let (offset, found) = (self.0.offset(), self.0.header()?);
        if found != wanted {
            let cause = format!("found {}, not {}", tag::describe(found), tag::describe(wanted));
            return Err(Error::at_offset(offset, cause));
        }
        Ok(found)
    }

    /// Reads a layer's payload: the numbers that follow its header. The payload's length is the
    /// first of `lengths` that is followed by an inner layer's header or, for the innermost layer,
    /// by its own footer.
    fn payload(&mut self, tag: u32, lengths: &[usize]) -> Result<&'a [u8], Error> {
        let is_leaf = matches!(tag, tag::ARRAY | tag::CONSTANT);
        let next: &[_] = if is_leaf { &[FOOTER, tag::closing(tag)] } else { &[HEADER] };
        if let Some(&len) = lengths.iter().find(|&&len| self.0.has_after(len, next)) {
            return self.0.take(len, "a layer");
        }
        let (layer, left) = (tag::describe(tag), self.0.rest().len());
        let mismatch = format!("is not that of a field with {N} dimensions in and {M} out");
        let cause = if lengths.iter().any(|len| left < len.saturating_add(4 * next.len())) {
            format!(
                "the file is cut short, {left} bytes into the layer with {layer}, or {mismatch}"
            )
        } else {
            format!("the layer with {layer} {mismatch}")
        };
        Err(Error::at_offset(self.0.offset(), cause))
    }

    /// Reads the payload of an affine, clamp or backup layer. Its coordinates and its field values
    /// may each be 4 or 8 bytes wide.
    fn wrapper(&mut self, tag: u32) -> Result<Wrapper<'a, N, M>, Error> {
        let (coordinates, values) = Wrapper::<N, M>::counts(tag);
        let mut lengths =
            [(4, 4), (8, 4), (4, 8), (8, 8)].map(|(c, v)| coordinates * c + values * v);
        lengths.sort_unstable();
        Ok(Wrapper { tag, offset: self.0.offset(), payload: self.payload(tag, &lengths)? })
    }

    /// Reads a constant layer. Returns the content, and the width of its numbers in bytes.
    fn constant(&mut self) -> Result<(Content<N, M>, usize), Error> {
        let offset = self.0.offset();
        let bytes = self.payload(tag::CONSTANT, &[4 * M, 8 * M])?;
        let words = Words { bytes, width: bytes.len() / M };
        Ok((Content::Constant(finite(words, 0, offset)?), words.width))
    }

    /// Reads a layout and the array in it. Returns the content, and the width of its numbers in
    /// bytes.
    fn grid(&mut self, layout: u32) -> Result<(Content<N, M>, usize), Error> {
        let offset = self.0.offset();
        let words = Words { bytes: self.payload(layout, &[8 * N])?, width: 8 };
        let declared: [u64; N] = std::array::from_fn(|axis| words.integer(axis));
        let sizes = declared.map(|size| size.try_into().unwrap_or(0));
        let is_morton = layout == tag::MORTON;
        let counts = node_count(sizes).ok().and_then(|nodes| {
            Some((nodes, if is_morton { morton_len(sizes)? as usize } else { nodes }))
        });
        let (nodes, needed) = counts.ok_or_else(|| {
            Error::at_offset(offset, format!("a grid of {declared:?} nodes is empty or too large"))
        })?;

        let (offset, words) = self.array()?;
        let stored = words.bytes.len() / (M * words.width);
        if stored < needed || (stored > needed && !is_morton) {
            let cause = format!("{stored} values, but a grid of {sizes:?} nodes needs {needed}");
            return Err(Error::at_offset(offset, cause));
        }
        let mut values = try_with_capacity(nodes)?;
        for i in 0..nodes {
            let place = if is_morton { morton_index(node_of(i, sizes)) as usize } else { i };
            values.push(finite(words, place * M, offset)?);
        }
        let grid = Grid::new([0.0; N], sizes.map(|size| f64::from(size - 1)), sizes, values)?;
        Ok((Content::Grid(grid), words.width))
    }

    /// Reads an array layer. Returns the offset of its numbers in the file, and the numbers.
    fn array(&mut self) -> Result<(usize, Words<'a>), Error> {
        self.expect(tag::ARRAY)?;
        let start = self.0.offset();
        let first = self.0.integer(4, "the array's width")?;
        let second = self.0.integer(4, "the array's length")?;
        // An array from before 2023 begins with its 64-bit length, so `second` is the length's
        // upper half, which is 0. A newer array begins with a 32-bit width, so `second` is the
        // length's lower half.
        let (widths, count) = match first {
            _ if second == 0 && first > 0 => ([4, 8], first),
            4 | 8 => ([first as usize; 2], second | self.0.integer(4, "the array's length")? << 32),
            _ => {
                let cause = format!("the array's numbers are {first} bytes wide, not 4 or 8");
                return Err(Error::at_offset(start, cause));
            }
        };
        let (offset, count) = (self.0.offset(), usize::try_from(count).unwrap_or(usize::MAX));
        let lengths = widths.map(|width| count.saturating_mul(M * width));
        let bytes = self.payload(tag::ARRAY, &lengths)?;
        self.0.footer(tag::ARRAY)?;
        Ok((offset, Words { bytes, width: widths[usize::from(bytes.len() != lengths[0])] }))
    }
}

/// Returns `K` numbers of `words` from index `first` on, which must be finite. `offset` is where
/// `words` begin in the file.
fn finite<const K: usize>(
    words: Words<'_>,
    first: usize,
    offset: usize,
) -> Result<[f64; K], Error> {
    let numbers = words.floats(first);
    match numbers.iter().position(|number| !number.is_finite()) {
        Some(k) => {
            let cause = format!("{} is not a finite number", numbers[k]);
            Err(Error::at_offset(offset + (first + k) * words.width, cause))
        }
        None => Ok(numbers),
    }
}

/// An affine, clamp or backup layer whose payload has not been decoded yet.
struct Wrapper<'a, const N: usize, const M: usize> {
    tag: u32,
    offset: usize,
    payload: &'a [u8],
}

impl<const N: usize, const M: usize> Wrapper<'_, N, M> {
    /// Returns how many coordinates the payload of a layer with `tag` has, and how many field
    /// values.
    fn counts(tag: u32) -> (usize, usize) {
        match tag {
            tag::AFFINE => (N * (N + 1), 0),
            tag::CLAMP => (2 * N, 0),
            _ => (2 * N, M),
        }
    }

    /// Decodes the payload. If its length allows field values of either 4 or 8 bytes, they are
    /// taken to have `content_width`, the width of the numbers in the innermost layer.
    fn decode(&self, content_width: usize) -> Result<Layer<N, M>, Error> {
        let ((coordinates, values), len) = (Self::counts(self.tag), self.payload.len());
        let fits = [4, 8].iter().any(|c| coordinates * c + values * content_width == len);
        let value_width = if fits { content_width } else { 4 + 8 - content_width };
        let (head, tail) = self.payload.split_at(len - values * value_width);
        let words = Words { bytes: head, width: head.len() / coordinates };

        if self.tag == tag::AFFINE {
            let (mut matrix, mut translation) = ([[0.0; N]; N], [0.0; N]);
            for row in 0..N {
                matrix[row] = finite(words, row * (N + 1), self.offset)?;
                [translation[row]] = finite(words, row * (N + 1) + N, self.offset)?;
            }
            return Ok(Layer::Affine { matrix, translation });
        }
        let (min, max) = corners(words);
        if !(0..N).all(|axis| min[axis] <= max[axis]) {
            let cause = format!("{min:?} and {max:?} are not the corners of a box");
            return Err(Error::at_offset(self.offset, cause));
        }
        Ok(match self.tag {
            tag::CLAMP => Layer::Clamp { min, max },
            _ => Layer::Backup {
                min,
                max,
                outside: Words { bytes: tail, width: value_width }.floats(0),
            },
        })
    }
}

/// Returns the lower and upper corners of a box. The file does not say whether they are positions,
/// stored as floats, or node indices, stored as integers. They are taken as indices if, read as
/// floats, each would be 0, subnormal, or the NaN that has every bit set. No real box of positions
/// has such corners.
fn corners<const N: usize>(words: Words<'_>) -> ([f64; N], [f64; N]) {
    let (least_normal, all_ones) =
        if words.width == 4 { (1 << 23, u32::MAX.into()) } else { (1 << 52, u64::MAX) };
    let are_indices =
        (0..2 * N).map(|i| words.integer(i)).all(|n| n < least_normal || n == all_ones);
    let number = |i| if are_indices { words.integer(i) as f64 } else { words.float(i) };
    (std::array::from_fn(number), std::array::from_fn(|axis| number(N + axis)))
}
