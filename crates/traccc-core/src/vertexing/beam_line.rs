//! The z positions of an event's tracks on the beam line, and their sort.

use algebra::{Gap, Real};
use simt::{Block, Words};
use traccc_model::records::NONE;

use super::event_slice::EventSlice;

/// The scratch words that the sort needs for each track.
pub(super) const SORT_ARRAYS: u32 = 3;

/// The z position of a track, given that it comes from the beam line.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct TrackAtBeamLine<S: Real> {
    /// The position, in mm.
    pub z: S,
    /// The inverse variance of `z`, in 1/mm².
    pub weight: S,
    /// The likelihood that the track comes from no vertex. It is 0 until the tracks are sorted.
    pub background: S,
    /// The index of the track in its event.
    pub track: u32,
    pub gap: Gap<S, 1>,
}

algebra::pod!(TrackAtBeamLine<S: Real> { z, weight, background, track, gap });

/// Fills `sorted` with the tracks for which `position_of` gives a position, by rising z, and returns their
/// number.
///
/// It is a bucket sort with one bucket for each track, spread over `z_range`. The outermost buckets also take
/// the tracks beyond that range.
#[inline(always)]
pub(super) fn sort<S: Real>(
    block: &impl Block,
    sorted: EventSlice<'_, TrackAtBeamLine<S>>,
    scratch: impl Words,
    z_range: [S; 2],
    position_of: impl Fn(u32) -> Option<TrackAtBeamLine<S>>,
) -> u32 {
    let n = sorted.len;
    let [bucket_of, ends, members] =
        [scratch.part(0, n), scratch.part(n, n), scratch.part(2 * n, n)];
    let scale = S::of_integer(n) / (z_range[1] - z_range[0]);
    block.for_each(n, |i| ends.set(i, 0));
    block.for_each(
        n,
        #[inline(always)]
        |i| {
            bucket_of.set(i, NONE);
            if let Some(position) = position_of(i) {
                let bucket = ((position.z - z_range[0]) * scale).bin(n);
                bucket_of.set(i, bucket);
                ends.fetch_add(bucket, 1);
            }
        },
    );
    let len = block.scan(n, |i| ends.get(i), |i, start, _| ends.set(i, start));
    block.for_each(n, |i| {
        if bucket_of.get(i) != NONE {
            members.set(ends.fetch_add(bucket_of.get(i), 1), i);
        }
    });
    block.for_each(
        len,
        #[inline(always)]
        |member| {
            let Some(own) = position_of(members.get(member)) else { return };
            let bucket = bucket_of.get(own.track);
            let start = if bucket == 0 { 0 } else { ends.get(bucket - 1) };
            let mut rank = start;
            for other in start..ends.get(bucket) {
                if let Some(other) = position_of(members.get(other)) {
                    rank +=
                        u32::from(other.z < own.z || (other.z == own.z && other.track < own.track));
                }
            }
            sorted.set(rank, own);
        },
    );
    len
}
