//! Runs the traccc kernels on the CPU's threads and SIMD lanes.
//!
//! A launch is a parallel loop in the rayon pool that the caller is in. Programs use the `traccc`
//! crate, which drives this one.

mod executor;
mod load;

use std::ops::Range;
use std::sync::Arc;

use algebra::{Real, Simd};
use rayon::prelude::*;
use traccc_core::host::{COPY_IN, Chain, Error, Job, Mode, Outputs, Stream};
use vecmem::{Buffer, Host};

use crate::executor::CpuExecutor;
pub use crate::load::Load;

/// Words that one task copies.
const COPY_GRAIN: usize = 1 << 15;

/// An arena in host memory, which the kernels and the caller use in turn.
#[derive(Debug)]
pub struct CpuStream<S: Real> {
    chain: Arc<Chain<S>>,
    arena: Buffer<Host>,
    simd: Simd,
    load: Load,
}

impl<S: Real> CpuStream<S> {
    /// A stream for `chain`, on the lanes of `simd` if the processor has them.
    pub fn new(chain: Arc<Chain<S>>, simd: Simd) -> Result<Self, Error> {
        Ok(Self { chain, arena: Buffer::new(Host, 0)?, simd, load: Load::default() })
    }

    /// The same, as one of the streams that `load` counts.
    #[must_use]
    pub fn under(self, load: Load) -> Self {
        Self { load, ..self }
    }
}

fn copy_words<S: Real>(job: &Job<'_, S>, arena: &mut Buffer<Host>, load: &Load) {
    let grain = if load.is_full() { usize::MAX } else { COPY_GRAIN };
    for (first, words, _) in job.words() {
        let places = arena.slice_mut(job.word_view())[first..].par_chunks_mut(grain);
        places
            .zip(words.par_chunks(grain))
            .for_each(|(to, from)| to[..from.len()].copy_from_slice(from));
    }
}

// Not generic, so that the kernels are compiled here once, and not in each crate that uses them.
macro_rules! stream {
    ($scalar:ty) => {
        // SAFETY: only `reserve` replaces the arena, and `run` copies only the job's words into it.
        #[allow(unsafe_code)]
        unsafe impl Stream<$scalar> for CpuStream<$scalar> {
            type Shared = Host;

            fn chain(&self) -> &Arc<Chain<$scalar>> {
                &self.chain
            }

            fn reserve(&mut self, _: usize, _: usize, bytes: usize) -> Result<(), Error> {
                self.arena = Buffer::new(Host, bytes)?;
                Ok(())
            }

            fn shared(&mut self) -> &mut Buffer<Host> {
                &mut self.arena
            }

            fn device_address(&self) -> Option<(usize, u64)> {
                None
            }

            fn outputs(&self) -> Outputs<'_> {
                Outputs::Borrowed(self.arena.frozen())
            }

            fn run(&mut self, job: &Job<'_, $scalar>, mode: &mut Mode<'_>) -> Result<(), Error> {
                if !matches!(mode, Mode::Again) {
                    mode.timed(COPY_IN, || copy_words(job, &mut self.arena, &self.load));
                }
                let times = if let Mode::Timed(times) = mode { Some(&mut **times) } else { None };
                CpuExecutor::run(
                    job,
                    self.simd,
                    &self.load,
                    self.chain.image(),
                    &mut self.arena,
                    times,
                );
                Ok(())
            }

            fn fetch(&mut self, _: &[Range<usize>]) -> Result<(), Error> {
                // The host's side is the arena itself.
                Ok(())
            }
        }
    };
}

stream!(f32);
stream!(f64);
