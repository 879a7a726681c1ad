//! Cells, and the checksum of the record in which a raw file stores an event's cells.

use algebra::Integer;
use bytemuck::{Pod, Zeroable};

/// A pixel or strip that fired.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(8))]
pub struct Cell {
    /// The cell's two channel numbers, packed as `channel1 << 16 | channel0` so that cells sort row
    /// by row.
    pub channels: u32,
    /// The cell's charge, in any unit.
    pub value: f32,
}

/// A run: the consecutive cells of one module in one event. It ends where the next run starts.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(8))]
pub struct ModuleCells {
    /// The index of the run's first cell.
    pub start: u32,
    /// The index of the event in its batch and that of the module, combined as
    /// `event * module_count + module`. It increases from one run to the next.
    pub slot: u32,
}

/// Returns `[channel0, channel1]`, given the two packed as in [`Cell::channels`].
#[inline(always)]
pub fn unpack<I: Integer>(channels: I) -> [I; 2] {
    [channels & 0xffff, channels >> 16]
}

/// Hashes `x` with MurmurHash3's finaliser, a bijection in which each input bit affects every
/// output bit.
#[inline(always)]
pub fn mix(mut x: u32) -> u32 {
    x = (x ^ x >> 16).wrapping_mul(0x85eb_ca6b);
    x = (x ^ x >> 13).wrapping_mul(0xc2b2_ae35);
    x ^ x >> 16
}

/// Returns what the `word` at `index` adds to a raw record's checksum. Unlike those of a CRC, the
/// terms can be summed in any order, and so in parallel.
#[inline(always)]
pub fn checksum_term(index: u32, word: u64) -> u32 {
    // Each 32-bit half is offset by its position times 2³² divided by the golden ratio, so that
    // exchanging two halves changes the sum.
    let term =
        |position: u32, half: u32| mix(half.wrapping_add(position.wrapping_mul(0x9e37_79b9)));
    term(2 * index + 1, word as u32).wrapping_add(term(2 * index + 2, (word >> 32) as u32))
}
