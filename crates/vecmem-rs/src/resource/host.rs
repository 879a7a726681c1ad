//! Memory from the global allocator.
#![allow(unsafe_code)]

use std::alloc;
use std::ptr::NonNull;

use crate::arena::UNIT;
use crate::{Error, HostAccessible, MemoryResource, Space};

/// The resource for the host's heap.
#[derive(Clone, Copy, Debug, Default)]
pub struct Host;

// SAFETY: `alloc_zeroed` returns unshared, zeroed host memory with the alignment asked for.
unsafe impl MemoryResource for Host {
    fn allocate(&self, bytes: usize) -> Result<NonNull<u8>, Error> {
        let layout = alloc::Layout::from_size_align(bytes.max(1), UNIT).ok();
        // SAFETY: the size is not 0.
        let base = layout.and_then(|layout| NonNull::new(unsafe { alloc::alloc_zeroed(layout) }));
        base.ok_or(Error::OutOfHostMemory { bytes })
    }

    unsafe fn deallocate(&self, base: NonNull<u8>, bytes: usize) {
        // SAFETY: `allocate` made this pointer with this layout.
        unsafe {
            alloc::dealloc(
                base.as_ptr(),
                alloc::Layout::from_size_align_unchecked(bytes.max(1), UNIT),
            );
        }
    }

    fn space(&self) -> Space {
        Space::Host
    }
}

// SAFETY: it is the host's own memory.
unsafe impl HostAccessible for Host {}
