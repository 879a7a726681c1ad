//! The two ways to schedule a job on a GPU, both with one thread for each input.

use simt::DeviceBlock;
use simt::thread::{index_1d, sync_threads_or};
use vecmem::{Arena, ConstArena};

use crate::{Job, Propagation, Task};

/// Runs the task so that no thread waits for another.
#[inline(always)]
pub fn apart<T: Task>(job: &Job<T>, constants: ConstArena<'_>, work: Arena<'_>, _: &DeviceBlock) {
    let i = index_1d();
    if i < job.inputs.len() {
        job.outputs.set(work, i, job.task.run(constants, job.inputs.get(work, i)));
    }
}

/// Propagates so that the threads of a block start towards each module together. The code for that
/// is larger than the first-level instruction cache, and warps that stay together share its
/// fetches.
#[inline(always)]
pub fn in_lockstep(
    job: &Job<Propagation>,
    constants: ConstArena<'_>,
    work: Arena<'_>,
    _: &DeviceBlock,
) {
    let (i, task) = (index_1d(), &job.task);
    let mut flight = None;
    if i < job.inputs.len() {
        flight = task.begin(constants, job.inputs.get(work, i));
    }
    while sync_threads_or(flight.is_some()) {
        if let Some(live) = &mut flight
            && let Some(end) = task.step(constants, live)
        {
            job.outputs.set(work, i, end);
            flight = None;
        }
    }
}
