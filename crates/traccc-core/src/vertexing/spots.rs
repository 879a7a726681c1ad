//! The tracks of one event as spots on the beam line, in order of z.

use algebra::{Gap, Real};
use simt::{Block, Words};
use traccc_model::records::NONE;
use vecmem::{Arena, Plain, View};

use crate::scan::partition_point;

/// Words of scratch for each track.
pub(super) const SORT_ARRAYS: u32 = 3;

/// Where a track would be from if that is on the beam line.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct Spot<S: Real> {
    pub z: S,
    /// 1/mm².
    pub weight: S,
    /// Among those of its event.
    pub track: u32,
    pub padding: u32,
    pub gap: Gap<S, 2>,
}

algebra::pod!(Spot<S: Real> { z, weight, track, padding, gap });

/// An event's elements of an array of the batch.
#[derive(Clone, Copy)]
pub(super) struct Part<'a, T> {
    pub work: Arena<'a>,
    pub view: View<T>,
    pub first: u32,
    pub len: u32,
}

impl<T: Plain> Part<'_, T> {
    #[inline(always)]
    pub fn get(&self, i: u32) -> T {
        self.view.get(self.work, self.first + i)
    }

    #[inline(always)]
    pub fn set(&self, i: u32, value: T) {
        self.view.set(self.work, self.first + i, value);
    }

    /// Calls `visit` with those within `reach` of `z`, in their order, which is that of `z_of`.
    #[inline(always)]
    pub fn near<S: Real>(
        &self,
        z_of: impl Fn(&T) -> S,
        z: S,
        reach: S,
        mut visit: impl FnMut(u32, T),
    ) {
        let first = partition_point(
            self.len,
            #[inline(always)]
            |i| z_of(&self.get(i)) < z - reach,
        );
        let end = partition_point(
            self.len,
            #[inline(always)]
            |i| z_of(&self.get(i)) <= z + reach,
        );
        // With both ends known, a GPU's loads do not wait for each other.
        for i in first..end {
            visit(i, self.get(i));
        }
    }
}

/// Fills `spots` with those that `spot_of` gives of its tracks, and returns how many. It is a bucket
/// sort over `z_range`, with the outer buckets open.
#[inline(always)]
pub(super) fn sort<S: Real>(
    block: &impl Block,
    spots: Part<'_, Spot<S>>,
    scratch: impl Words,
    z_range: [S; 2],
    spot_of: impl Fn(u32) -> Option<Spot<S>>,
) -> u32 {
    let n = spots.len;
    let [bucket_of, ends, members] =
        [scratch.part(0, n), scratch.part(n, n), scratch.part(2 * n, n)];
    let scale = S::of_integer(n) / (z_range[1] - z_range[0]);
    block.for_each(n, |i| ends.set(i, 0));
    block.for_each(
        n,
        #[inline(always)]
        |i| {
            bucket_of.set(i, NONE);
            if let Some(spot) = spot_of(i) {
                let bucket = ((spot.z - z_range[0]) * scale).bin(n);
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
            let Some(own) = spot_of(members.get(member)) else { return };
            let bucket = bucket_of.get(own.track);
            let start = if bucket == 0 { 0 } else { ends.get(bucket - 1) };
            let mut place = start;
            for other in start..ends.get(bucket) {
                if let Some(other) = spot_of(members.get(other)) {
                    place +=
                        u32::from(other.z < own.z || (other.z == own.z && other.track < own.track));
                }
            }
            spots.set(place, own);
        },
    );
    len
}
