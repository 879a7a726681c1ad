//! Splits delimited text that has no quotes, without copying its fields.
//!
//! The `csv` crate reads every table that has a quote, and could read these too. This splitter
//! exists because it is faster, and most tables of cells have no quotes.
//!
//! | time for one table of cells | this splitter | `csv` 1.4 |
//! | --- | --- | --- |
//! | splitting alone | 18 ms | 32 ms |
//! | splitting, and parsing five numbers in each row | 40 ms | 54 ms |
//!
//! The table is that of a tt̄ event at pile-up 200: 19.6 MB in 441,590 rows of six columns, already
//! in memory. Each time is the least CPU time of 15 runs on one thread of a virtual AMD EPYC, with
//! Rust 1.95 at `opt-level = 3` for baseline x86-64. `csv` read every row into the same
//! `StringRecord`.

/// Returns the offset of each `delimiter`, `\n` and `\r` in `bytes`, and then the length of
/// `bytes`.
///
/// Fields are too short for one `memchr` each. Instead 64 bytes at a time are turned into a bit
/// mask, by code that the compiler vectorises.
pub(super) fn field_ends(bytes: &[u8], delimiter: u8) -> impl Iterator<Item = usize> {
    let mask_of = move |block: &[u8]| {
        // The padding is a digit, which ends no field.
        let mut padded = [b'0'; 64];
        padded[..block.len()].copy_from_slice(block);
        let flags =
            padded.map(|byte| u8::from((byte == delimiter) | (byte == b'\n') | (byte == b'\r')));
        // The product gathers the lowest bits of eight bytes in its highest byte.
        let mask_bytes = flags
            .as_chunks()
            .0
            .iter()
            .map(|&eight| u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56);
        mask_bytes.rev().fold(0, |mask, byte| mask << 8 | byte)
    };
    let (mut blocks, mut start, mut mask) = ((0..).step_by(64).zip(bytes.chunks(64)), 0, 0u64);
    let ends = std::iter::from_fn(move || {
        while mask == 0 {
            (start, mask) = blocks.next().map(|(start, block)| (start, mask_of(block)))?;
        }
        let end = start + mask.trailing_zeros() as usize;
        mask &= mask - 1;
        Some(end)
    });
    ends.chain([bytes.len()])
}
