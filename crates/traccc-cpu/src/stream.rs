//! A stream whose arena is in host memory.

use std::ops::Range;
use std::sync::Arc;

use algebra::Simd;
use rayon::prelude::*;
use traccc_core::runtime::{COPY_IN, Chain, Job, Mode, Program, Stream};
use traccc_model::Error;
use traccc_model::results::{DeviceArena, Outputs};
use vecmem::{Buffer, Host, View};

use crate::executor;
use crate::load::Load;

/// The number of 64-bit words that one parallel task copies.
const COPY_GRAIN: usize = 1 << 15;

/// A chain, and how the CPU runs it.
pub(crate) struct CpuProgram {
    pub chain: Arc<Chain>,
    pub simd: Simd,
    pub load: Load,
}

impl Program for CpuProgram {
    fn chain(&self) -> &Arc<Chain> {
        &self.chain
    }

    fn new_stream(self: Arc<Self>) -> Result<Box<dyn Stream>, Error> {
        Ok(Box::new(CpuStream { program: self, arena: Buffer::new(Host, 0)? }))
    }
}

/// An arena that the kernels and the worker use in turn.
struct CpuStream {
    program: Arc<CpuProgram>,
    arena: Buffer<Host>,
}

impl CpuStream {
    fn copy_words(&mut self, job: &Job<'_>) {
        let grain = if self.program.load.is_full() { usize::MAX } else { COPY_GRAIN };
        for (first, words, _) in job.words() {
            let chunks = self.arena.slice_mut(job.word_view())[first..].par_chunks_mut(grain);
            chunks
                .zip(words.par_chunks(grain))
                .for_each(|(to, from)| to[..from.len()].copy_from_slice(from));
        }
    }
}

// SAFETY: only `reserve` replaces the arena, and `run` copies only the job's words into it.
#[allow(unsafe_code)]
unsafe impl Stream for CpuStream {
    fn chain(&self) -> &Arc<Chain> {
        &self.program.chain
    }

    fn reserve(&mut self, _: usize, _: usize, bytes: usize) -> Result<(), Error> {
        self.arena = Buffer::new(Host, bytes)?;
        Ok(())
    }

    fn input(&mut self, view: View<u8>) -> &mut [u8] {
        self.arena.slice_mut(view)
    }

    fn device_arena(&self) -> Option<DeviceArena> {
        None
    }

    fn outputs(&self) -> Outputs<'_> {
        Outputs::Borrowed(self.arena.frozen())
    }

    fn run(&mut self, job: &Job<'_>, mode: &mut Mode<'_>) -> Result<(), Error> {
        if !matches!(mode, Mode::Again) {
            mode.timed(COPY_IN, || self.copy_words(job));
        }
        let times = if let Mode::Timed(times) = mode { Some(&mut **times) } else { None };
        let CpuProgram { chain, simd, load } = &*self.program;
        executor::run(job, *simd, load, chain.image(), &mut self.arena, times);
        Ok(())
    }

    fn fetch(&mut self, _: &[Range<usize>]) -> Result<(), Error> {
        // The host's side is the arena itself.
        Ok(())
    }
}
