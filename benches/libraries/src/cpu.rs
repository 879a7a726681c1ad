//! Running and timing a task on the CPU.

use std::time::Instant;

use algebra::with_best_instructions;
use anyhow::Result;
use bytemuck::Zeroable;
use library_kernels::Task;
use rayon::prelude::*;
use vecmem::Image;

use crate::report::Run;

/// The number of inputs that a thread takes at a time.
const CHUNK: usize = 16;
/// A run is repeated until this many seconds have gone by.
const MIN_SECONDS: f64 = 0.3;

pub fn all_threads() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Runs and times `task`, whose constants are in `image`, on `threads` threads.
pub fn run<T: Task>(
    threads: usize,
    task: T,
    image: &Image,
    inputs: &[T::Input],
) -> Result<Run<T::Output>> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
    let (mut outputs, mut seconds) = (vec![T::Output::zeroed(); inputs.len()], Vec::new());
    let begun = Instant::now();
    while seconds.is_empty() || begun.elapsed().as_secs_f64() < MIN_SECONDS {
        let chunks = inputs.par_chunks(CHUNK).zip(outputs.par_chunks_mut(CHUNK));
        seconds.push(pool.install(|| {
            let start = Instant::now();
            chunks.for_each(|(inputs, outputs)| run_chunk(&task, image, inputs, outputs));
            start.elapsed().as_secs_f64()
        }));
    }
    Ok(Run { outputs, seconds })
}

fn run_chunk<T: Task>(task: &T, image: &Image, inputs: &[T::Input], outputs: &mut [T::Output]) {
    with_best_instructions(
        #[inline(always)]
        || {
            for i in 0..inputs.len() {
                outputs[i] = task.run(image.arena(), inputs[i]);
            }
        },
    );
}
