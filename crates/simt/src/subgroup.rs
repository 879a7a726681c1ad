//! Keeping the threads of a subgroup in step.

/// The threads of a GPU's subgroup that were executing together when it was made.
///
/// Threads that leave a loop at different times may go on separately, each at the cost of a whole subgroup.
/// These methods make them wait for each other. They change only the speed, and do nothing on a CPU or with
/// OpenCL.
///
/// Every thread that made the value must make the same calls on it, in the same order.
#[derive(Clone, Copy, Debug)]
pub struct Subgroup {
    /// One bit for each of the threads.
    #[allow(dead_code, reason = "only CUDA reads it")]
    lanes: u32,
}

impl Subgroup {
    /// Returns the threads that are executing this call together.
    #[inline(always)]
    pub fn current() -> Self {
        cfg_select! {
            all(target_arch = "nvptx64", not(simt_portable)) => { Self { lanes: crate::thread::active_mask() } }
            _ => { Self { lanes: 1 } }
        }
    }

    /// Waits for all threads. Returns `true` if `condition` holds for this thread, and may also do so if it
    /// holds for another.
    #[inline(always)]
    pub fn any(self, condition: bool) -> bool {
        cfg_select! {
            all(target_arch = "nvptx64", not(simt_portable)) => { crate::thread::warp_vote_any(self.lanes, condition) }
            _ => { condition }
        }
    }

    /// Waits for all threads.
    #[inline(always)]
    pub fn join(self) {
        cfg_select! {
            all(target_arch = "nvptx64", not(simt_portable)) => { crate::thread::sync_warp(self.lanes) }
            _ => {}
        }
    }
}
