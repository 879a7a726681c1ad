//! The two ways in which a GPU's threads go through a job, with an input for each.

use simt::DeviceBlock;
use simt::thread::index_1d;
use vecmem::{Arena, ConstArena};

use crate::{Job, Propagation, Task};

/// No thread waits for another.
#[inline(always)]
pub fn apart<T: Task>(job: &Job<T>, constants: ConstArena<'_>, work: Arena<'_>, _: &DeviceBlock) {
    let i = index_1d();
    if i < job.inputs.len() {
        job.outputs.set(work, i, job.task.run(constants, job.inputs.get(work, i)));
    }
}

/// The threads of a block set out for each module together. The way there is more code than the
/// nearest instruction cache holds, and warps that keep together share its fetches.
#[inline(always)]
pub fn in_lockstep(
    job: &Job<Propagation>,
    constants: ConstArena<'_>,
    work: Arena<'_>,
    block: &DeviceBlock,
) {
    let (i, task) = (index_1d(), &job.task);
    let mut flight = None;
    if i < job.inputs.len() {
        flight = task.begin(constants, job.inputs.get(work, i));
    }
    while block.any(flight.is_some()) {
        if let Some(live) = &mut flight
            && let Some(end) = task.step(constants, live)
        {
            job.outputs.set(work, i, end);
            flight = None;
        }
    }
}
