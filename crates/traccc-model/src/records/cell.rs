//! Cells, and the checksum of a raw record that holds them.

use algebra::Integer;
use bytemuck::{Pod, Zeroable};

/// One pixel or strip that fired.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(8))]
pub struct Cell {
    /// `channel1 << 16 | channel0`: cells sort row by row.
    pub channels: u32,
    /// Its charge, in any unit.
    pub value: f32,
}

/// The cells of one module in one event. They end where the next run starts.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(8))]
pub struct ModuleCells {
    /// Its first cell.
    pub start: u32,
    /// `event * modules + module`. It rises from run to run.
    pub slot: u32,
}

/// `[channel0, channel1]` of packed channels.
#[inline(always)]
pub fn unpack<I: Integer>(channels: I) -> [I; 2] {
    [channels & 0xffff, channels >> 16]
}

/// A bijection in which each bit of the input reaches all of the output: MurmurHash3's finaliser.
#[inline(always)]
pub fn mix(mut x: u32) -> u32 {
    x = (x ^ x >> 16).wrapping_mul(0x85eb_ca6b);
    x = (x ^ x >> 13).wrapping_mul(0xc2b2_ae35);
    x ^ x >> 16
}

/// What word `index` adds to a checksum. Unlike a CRC's, the terms can be summed in any order.
#[inline(always)]
pub fn checksum_term(index: u32, word: u64) -> u32 {
    let term = |place: u32, half: u32| mix(half.wrapping_add(place.wrapping_mul(0x9e37_79b9)));
    term(2 * index + 1, word as u32).wrapping_add(term(2 * index + 2, (word >> 32) as u32))
}
