//! Handles to an arena, the block of memory that views point into. A handle holds the arena's base
//! address, and so turns a view's offset into an address.
#![allow(unsafe_code)]

use core::marker::PhantomData;
use core::mem::MaybeUninit;

use simt::atomic::Atomic;

use crate::{Plain, View};

/// The unit of a view's offset, in bytes. With it, a 32-bit offset spans 64 GiB.
pub(crate) const UNIT: usize = 16;

/// Whether an index is checked against the length of its view.
const CHECKS_INDICES: bool = !simt::IS_DEVICE || cfg!(vecmem_bounds_checks);

/// A handle for reading an arena, the block of memory that [`View`]s point into.
///
/// On the host, every access is checked against the view and the arena, and panics if it is outside
/// either. On a GPU nothing is checked by default, because a check doubles the cost of an indexed
/// read, and a failed check destroys the whole CUDA context. See
/// [bounds checks on a GPU](crate#bounds-checks-on-a-gpu).
#[derive(Clone, Copy, Debug)]
pub struct ConstArena<'a> {
    base: *mut u8,
    bytes: usize,
    memory: PhantomData<&'a [u8]>,
}

impl ConstArena<'_> {
    /// Creates a handle from the address and the size of an arena.
    ///
    /// # Safety
    ///
    /// `base` must be aligned to 16 and point to `bytes` initialised bytes that nobody writes while
    /// the handle lives. On a GPU, the bytes must be in global memory, and every access must be in
    /// bounds.
    #[inline(always)]
    pub unsafe fn from_raw(base: *const u8, bytes: usize) -> Self {
        Self { base: base.cast_mut(), bytes, memory: PhantomData }
    }

    /// Returns the address of the first element of `view`. On the host, panics if the view reaches
    /// past the arena.
    #[inline(always)]
    pub(crate) fn start<T: Plain>(self, view: View<T>) -> *mut T {
        const { assert!(align_of::<T>() <= UNIT) };
        let bytes = view.byte_range();
        // The check is for the host only, so that a kernel need not be told the size of its arena.
        if !simt::IS_DEVICE {
            assert!(bytes.end <= self.bytes, "a view reaches past its arena");
        }
        // SAFETY: within the arena, by the check above or the promise made to `from_raw`.
        unsafe { self.base.add(bytes.start).cast() }
    }

    /// Returns the address of element `i` of `view`.
    #[inline(always)]
    fn element<T: Plain>(self, view: View<T>, i: u32) -> *mut T {
        if CHECKS_INDICES {
            assert!(i < view.len(), "an index reaches past its view");
        }
        // SAFETY: within the view, by the check above or the promise made to `from_raw`.
        unsafe { self.start(view).add(i as usize) }
    }
}

/// A handle for reading and writing an arena. Elements are passed by value, never by reference.
///
/// Memory that other threads write must never be behind a reference: the compiler would keep a
/// stale value across a barrier. Bounds are checked as for [`ConstArena`].
#[derive(Clone, Copy, Debug)]
pub struct Arena<'a>(ConstArena<'a>);

impl<'a> Arena<'a> {
    /// Creates a handle from the address and the size of an arena.
    ///
    /// # Safety
    ///
    /// As for [`ConstArena::from_raw`], except that the bytes may be written through `Arena`
    /// handles. If several threads access the same element between two barriers, then either all of
    /// them must only read it, or all of them must use atomic operations.
    #[inline(always)]
    pub unsafe fn from_raw(base: *mut u8, bytes: usize) -> Self {
        Self(ConstArena { base, bytes, memory: PhantomData })
    }

    /// Returns the base address and the size in bytes, so that other threads can make their own
    /// handles.
    pub fn into_raw(self) -> (*mut u8, usize) {
        (self.0.base, self.0.bytes)
    }

    /// Returns `view` as scratch memory for a block of threads, for when shared memory is too
    /// small.
    #[inline(always)]
    pub fn words(self, view: View<u32>) -> ArenaWords<'a> {
        ArenaWords { arena: self, view, start: 0 }
    }
}

impl<'a> From<Arena<'a>> for ConstArena<'a> {
    #[inline(always)]
    fn from(arena: Arena<'a>) -> Self {
        arena.0
    }
}

/// Copies one `T`. On a GPU, a `T` that is aligned to 16 bytes is moved 16 bytes at a time. LLVM by
/// itself would move a struct 8 bytes at a time, and through the thread's slow local memory.
///
/// # Safety
///
/// As for [`core::ptr::copy_nonoverlapping`].
#[inline(always)]
unsafe fn copy<T>(from: *const T, to: *mut T) {
    simt::select_target! {
        device => {
            if align_of::<T>() == UNIT {
                let (from, to) = (from.cast::<[u8; UNIT]>(), to.cast::<[u8; UNIT]>());
                for i in 0..size_of::<T>() / UNIT {
                    // SAFETY: the size of a `T` is a multiple of its alignment, `UNIT`.
                    unsafe { simt::intrinsics::copy_aligned(from.add(i), to.add(i)) };
                }
                return;
            }
        }
        host => {}
    }
    // SAFETY: by the caller's promise.
    unsafe { to.write(from.read()) }
}

/// Reads one `T` by means of [`copy`].
///
/// # Safety
///
/// As for [`core::ptr::read`].
#[inline(always)]
unsafe fn load<T>(from: *const T) -> T {
    let mut value = MaybeUninit::uninit();
    // SAFETY: by the caller's promise; the copy initialises the whole value.
    unsafe {
        copy(from, value.as_mut_ptr());
        value.assume_init()
    }
}

impl<T: Plain> View<T> {
    /// Reads element `i`.
    #[inline(always)]
    pub fn get<'a>(self, arena: impl Into<ConstArena<'a>>, i: u32) -> T {
        // SAFETY: the address is aligned and in the arena, and any bit pattern is a valid `T`.
        unsafe { load(arena.into().element(self, i)) }
    }

    /// Writes element `i`.
    #[inline(always)]
    pub fn set(self, arena: Arena<'_>, i: u32, value: T) {
        // SAFETY: the address is aligned and in the arena, which no reference points into.
        unsafe { copy(&raw const value, arena.0.element(self, i)) }
    }
}

impl<T: Plain + Atomic> View<T> {
    /// Reads element `i` while other threads may update it.
    #[inline(always)]
    pub fn load(self, arena: Arena<'_>, i: u32) -> T {
        // SAFETY: as in `get`.
        unsafe { T::load(arena.0.element(self, i)) }
    }

    /// Adds `value` to element `i` atomically, and returns the previous value.
    #[inline(always)]
    pub fn fetch_add(self, arena: Arena<'_>, i: u32, value: T) -> T {
        // SAFETY: as in `set`.
        unsafe { T::fetch_add(arena.0.element(self, i), value) }
    }

    /// Sets element `i` to the minimum of itself and `value` atomically, and returns the previous
    /// value.
    #[inline(always)]
    pub fn fetch_min(self, arena: Arena<'_>, i: u32, value: T) -> T {
        // SAFETY: as in `set`.
        unsafe { T::fetch_min(arena.0.element(self, i), value) }
    }

    /// Sets element `i` to the maximum of itself and `value` atomically, and returns the previous
    /// value.
    #[inline(always)]
    pub fn fetch_max(self, arena: Arena<'_>, i: u32, value: T) -> T {
        // SAFETY: as in `set`.
        unsafe { T::fetch_max(arena.0.element(self, i), value) }
    }
}

/// 32-bit words in an arena that a block of threads uses in place of its shared memory.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(target_has_atomic = "32"), expect(dead_code))]
pub struct ArenaWords<'a> {
    arena: Arena<'a>,
    view: View<u32>,
    /// The index in `view` of this array's word 0.
    start: u32,
}

#[cfg(target_has_atomic = "32")]
impl simt::Words for ArenaWords<'_> {
    #[inline(always)]
    fn get(self, i: u32) -> u32 {
        self.view.get(self.arena, self.start + i)
    }

    #[inline(always)]
    fn set(self, i: u32, value: u32) {
        self.view.set(self.arena, self.start + i, value);
    }

    #[inline(always)]
    fn fetch_add(self, i: u32, value: u32) -> u32 {
        self.view.fetch_add(self.arena, self.start + i, value)
    }

    #[inline(always)]
    fn fetch_min(self, i: u32, value: u32) -> u32 {
        self.view.fetch_min(self.arena, self.start + i, value)
    }

    #[inline(always)]
    fn part(self, start: u32, len: u32) -> Self {
        let start = self.start + start;
        Self { start, view: self.view.first(start + len), ..self }
    }
}
