//! The entry point and the panic handler, which only the GPU needs.

use vecmem::{Arena, ConstArena};

use crate::Job;

/// Propagates all tracks of `job`, with one thread for each track.
///
/// # Safety
///
/// The arguments must be a copy of the image that the job's detector and field were stored in, and
/// then the job's own container.
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn propagate(
    constants: *const u8,
    constant_bytes: usize,
    work: *mut u8,
    work_bytes: usize,
    job: Job,
) {
    // SAFETY: by the caller's promise; and each thread writes only its own outcome.
    let (constants, work) = unsafe {
        (ConstArena::from_raw(constants, constant_bytes), Arena::from_raw(work, work_bytes))
    };
    let i = simt::thread::index_1d();
    if i < job.starts.len() {
        job.run(constants, work, i);
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    // SAFETY: a trap has no preconditions.
    unsafe { core::arch::nvptx::trap() }
}
