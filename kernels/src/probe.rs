//! A test kernel with one barrier between two branches on the same condition. `cargo xtask lint-kernels`
//! checks that the compiler does not duplicate the barrier into the branches.

use simt::{Block, DeviceBlock, Words, thread};

/// # Safety
///
/// This kernel must never be launched. It is compiled only so that its PTX can be inspected.
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn reverse(values: *mut u32, n: u32) {
    let t = thread::thread_idx_x();
    // SAFETY: see above.
    unsafe {
        let shared = DeviceBlock::new().shared();
        if t < n {
            shared.set(t, values.add(t as usize).read());
        }
        thread::sync_threads();
        if t < n {
            values.add(t as usize).write(shared.get(n - 1 - t));
        }
    }
}
