//! Gathers and scatters, which move structs between an array in memory and SIMD registers.
//!
//! A *gather* reads one element for each SIMD lane, at that lane's index, and a *scatter* writes
//! one. In registers, the elements form a [`Wide`] value, which has one register for each field.
//! Converting between the two layouts is a transposition, done in *units* of 16 bytes, that is, of
//! four 32-bit words.
#![allow(unsafe_code)]

use algebra::{Integer, Mask, Wide};

use crate::arena::UNIT;
use crate::{AppendView, Arena, ConstArena, JaggedView, Plain, View};

/// The size of the largest element that is transposed in registers, in units of [`UNIT`] bytes. A
/// larger element is moved lane by lane. `each_unit!` must list every index below this number.
const MAX_UNITS: usize = 18;

/// The size of a CPU's cache line, in bytes.
const CACHE_LINE: usize = 64;

#[inline(always)]
fn prefetch(_address: *const u8) {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse"))]
    // SAFETY: a prefetch is only a hint, and the target has the instruction.
    unsafe {
        use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_address.cast());
    }
}

/// Runs `$body` once for each 16-byte unit of a `$type`, with the unit's index in `$unit`. The
/// macro repeats the code, because the optimiser would not unroll a loop with so long a body.
macro_rules! each_unit {
    ($type:ty, $unit:ident => $body:expr) => {
        each_unit!($type, $unit => $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17)
    };
    ($type:ty, $unit:ident => $body:expr, $($number:literal)+) => {$(
        if const { $number < size_of::<$type>().div_ceil(UNIT) } {
            let $unit: usize = $number;
            $body;
        }
    )+};
}

/// Returns, in each lane, the 32-bit word number `word` of the element that the lane's `index`
/// selects from the array at `start`.
///
/// # Safety
///
/// Each lane's word must be valid to read.
#[inline(always)]
unsafe fn column<T, I: Integer>(start: *const T, index: I, word: usize) -> I {
    I::from_lanes(
        #[inline(always)]
        // SAFETY: by the caller's promise.
        |lane| unsafe {
            start.add(index.lane(lane) as usize).cast::<u32>().add(word).read_unaligned()
        },
    )
}

impl<T: Plain> View<T> {
    /// Reads one element for each SIMD lane, at that lane's `index`. Every index must be in the
    /// view, even in lanes whose result is ignored. [`Integer::masked`] sets those indices to 0.
    ///
    /// ```
    /// use algebra::{LaneIntegers, Lanes};
    ///
    /// let mut image = vecmem::Image::new()?;
    /// let points = image.push(&[[1.0f32, 2.0], [3.0, 4.0]])?;
    /// let [x, y]: [Lanes<f32, 3>; 2] = points.gather(image.arena(), LaneIntegers([1, 0, 1]));
    /// assert_eq!((x.0, y.0), ([3.0, 1.0, 3.0], [4.0, 2.0, 4.0]));
    /// # Ok::<(), vecmem::Error>(())
    /// ```
    #[inline(always)]
    pub fn gather<'a, W: Wide<Lane = T>>(
        self,
        arena: impl Into<ConstArena<'a>>,
        index: W::Integer,
    ) -> W {
        if const { W::Mask::LANES == 1 } {
            return W::splat(self.get(arena, index.lane(0)));
        }
        assert!(index.is_below(self.len()).all(), "an index reaches past its view");
        let start = arena.into().start(self);
        if const { size_of::<T>() > MAX_UNITS * UNIT || !size_of::<T>().is_multiple_of(4) } {
            // SAFETY: every index is in the view, the view is in the arena, and any bit pattern is
            // a valid `T`.
            return W::from_lanes(
                #[inline(always)]
                |lane| unsafe { start.add(index.lane(lane) as usize).read() },
            );
        }
        let mut words = [W::Integer::from(0); 4 * MAX_UNITS];
        each_unit!(T, unit => {
            // `WORDS` has a bit for each word that holds data. The other words are padding, and are
            // not read. A unit whose four words all hold data is loaded in one piece.
            let data_words = (W::WORDS >> (4 * unit)) as u32 & 0b1111;
            if data_words == 0b1111 && unit < size_of::<T>() / UNIT {
                words[4 * unit..][..4].copy_from_slice(&W::Integer::from_rows(
                    #[inline(always)]
                    // SAFETY: as above, and the element has these words.
                    |lane| unsafe {
                        start.add(index.lane(lane) as usize).cast::<[u32; 4]>().add(unit).read_unaligned()
                    },
                ));
            } else {
                for word in 4 * unit..(4 * unit + 4).min(size_of::<T>() / 4) {
                    if W::WORDS >> word & 1 != 0 {
                        // SAFETY: as above, and the element has this word.
                        words[word] = unsafe { column(start, index, word) };
                    }
                }
            }
        });
        W::from_words(&words)
    }

    /// Asks the processor to fetch into its cache the element at each lane's `index`. The indices
    /// need not be in the view. With one lane, as on a GPU, this function does nothing.
    #[inline(always)]
    pub fn prefetch<'a, I: Integer>(self, arena: impl Into<ConstArena<'a>>, index: I) {
        if const { I::Mask::LANES > 1 } {
            let start = arena.into().start(self);
            for lane in 0..I::Mask::LANES {
                let element = start.wrapping_add(index.lane(lane) as usize).cast::<u8>();
                for line in 0..size_of::<T>().div_ceil(CACHE_LINE) {
                    prefetch(element.wrapping_add(line * CACHE_LINE));
                }
            }
        }
    }

    /// Writes each lane's `value` at that lane's `index`, for the lanes where the mask `lanes` is
    /// true. If several lanes have the same index, the value of the highest lane is kept.
    #[inline(always)]
    pub fn scatter<W: Wide<Lane = T>>(
        self,
        arena: Arena<'_>,
        lanes: W::Mask,
        index: W::Integer,
        value: W,
    ) {
        if const {
            W::Mask::LANES == 1
                || size_of::<T>() > MAX_UNITS * UNIT
                || !size_of::<T>().is_multiple_of(UNIT)
        } {
            return lanes.for_each(
                #[inline(always)]
                |lane| self.set(arena, index.lane(lane), value.lane(lane)),
            );
        }
        assert!((index.is_below(self.len()) | !lanes).all(), "an index reaches past its view");
        let start = ConstArena::from(arena).start(self);
        let mut words = [[W::Integer::from(0); 4]; MAX_UNITS];
        value.to_words(words.as_flattened_mut());
        let mut rows = [core::mem::MaybeUninit::uninit(); MAX_UNITS];
        each_unit!(T, unit => rows[unit].write(W::Integer::to_rows(words[unit])));
        lanes.for_each(
            #[inline(always)]
            |lane| {
                // SAFETY: as in `set`. The index is in the view, and `rows` is initialised for
                // every unit of a `T`.
                unsafe {
                    let element = start.add(index.lane(lane) as usize).cast::<[u32; 4]>();
                    each_unit!(T, unit => element
                        .add(unit)
                        .write_unaligned(W::Integer::row(rows[unit].assume_init_ref(), lane)));
                }
            },
        );
    }
}

impl<T: Plain> AppendView<T> {
    /// Appends the item of each lane where the mask `lanes` is true. One atomic operation reserves
    /// the slots for all of them.
    #[cfg(target_has_atomic = "64")]
    #[inline(always)]
    pub fn push_lanes<W: Wide<Lane = T>>(self, arena: Arena<'_>, lanes: W::Mask, items: W) {
        if let Some(mut slot) = self.reserve(arena, lanes.bits().count_ones()) {
            lanes.for_each(
                #[inline(always)]
                |lane| {
                    self.items.set(arena, slot, items.lane(lane));
                    slot += 1;
                },
            );
        }
    }
}

impl<T: Plain> JaggedView<T> {
    /// Returns the start and the end in `items` of each lane's row; see [`row`](Self::row).
    #[inline(always)]
    pub fn gather_row<'a, I: Integer>(self, arena: impl Into<ConstArena<'a>>, row: I) -> [I; 2] {
        let arena = arena.into();
        [self.offsets.gather(arena, row), self.offsets.gather(arena, row + 1)]
    }
}
