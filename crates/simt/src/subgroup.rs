//! Keeping the threads of a subgroup in step.

/// The threads of a GPU's subgroup that were executing together when it was made.
///
/// Threads that leave a loop at different times may go on separately, each at the cost of a whole subgroup.
/// These methods make them wait for each other. They change only the speed, and do nothing on a CPU or on
/// most OpenCL devices.
///
/// Every thread that made the value must make the same calls on it, in the same order.
#[derive(Clone, Copy, Debug)]
pub struct Subgroup {
    /// One bit for each of the threads.
    #[allow(dead_code, reason = "only a GPU reads it")]
    lanes: u32,
}

impl Subgroup {
    /// Returns the threads that are executing this call together.
    #[inline(always)]
    pub fn current() -> Self {
        select_target! {
            device => { Self { lanes: crate::thread::active_mask() } }
            host => { Self { lanes: 1 } }
        }
    }

    /// Waits for all threads. Returns `true` if `condition` holds for this thread, and may also do so if it
    /// holds for another.
    #[inline(always)]
    pub fn any(self, condition: bool) -> bool {
        select_target! {
            device => { crate::thread::warp_vote_any(self.lanes, condition) }
            host => { condition }
        }
    }

    /// Waits for all threads.
    #[inline(always)]
    pub fn join(self) {
        select_target! {
            device => { crate::thread::sync_warp(self.lanes) }
            host => {}
        }
    }
}
