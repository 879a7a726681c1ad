//! Runs single kernels and single stages on the calling thread, for unit tests.

use std::ops::Range;
use std::sync::Arc;

use algebra::Simd;
use traccc_model::results::{DeviceArena, Outputs, Reconstruction};
use traccc_model::{Error, Event};
use vecmem::{Buffer, Host, Image, Layout, Plain, View};

use super::{AnyKernel, AnyStage, Chain, Executor, Job, Launcher, Mode, Setup, Stream, Worker};
use crate::kernel::{Capacity, DeviceCount, FLAGS, Memory};
use crate::scan::Offsets;

const ARENA_BYTES: usize = 8 << 20;

/// An executor that runs each kernel at once, on the calling thread.
struct SerialExecutor<'a>(Memory<'a>);

impl Executor for SerialExecutor<'_> {
    fn begin_stage(&mut self, _: &'static str) {}

    fn launch(&mut self, kernel: &AnyKernel<'_>) {
        if !self.0.halted() {
            (kernel.run)(self.0, 0..(kernel.len)(self.0));
        }
    }
}

/// An arena in which a test lays out a kernel's arguments by hand.
pub(crate) struct KernelTest {
    /// The arrays that kernels read as constants.
    pub constants: Image,
    /// The allocator of the arena. Use it directly for arrays whose initial contents do not matter.
    pub layout: Layout,
    /// The memory of the arena.
    work: Buffer<Host>,
    flags: View<u64>,
}

impl KernelTest {
    pub fn new() -> Self {
        let mut layout = Layout::new();
        let flags = layout.view(FLAGS).unwrap();
        let mut work = Buffer::new(Host, ARENA_BYTES).unwrap();
        work.slice_mut(flags).fill(0);
        Self { constants: Image::new().unwrap(), layout, work, flags }
    }

    /// Returns an array that holds `values`.
    pub fn array<T: Plain>(&mut self, values: &[T]) -> View<T> {
        let view = self.layout.view(values.len()).unwrap();
        self.work.slice_mut(view).copy_from_slice(values);
        view
    }

    pub fn zeroed<T: Plain>(&mut self, len: usize) -> View<T> {
        self.array(&vec![T::zeroed(); len])
    }

    /// Returns a count in the arena that holds `value`.
    pub fn count(&mut self, value: u32) -> DeviceCount {
        DeviceCount { word: self.array(&[value]), factor: 1 }
    }

    /// Returns a zeroed word in which a kernel can report that a buffer has overflowed.
    pub fn capacity(&mut self) -> Capacity {
        Capacity { needed: self.zeroed(1) }
    }

    /// Returns offsets with these `values`, of which the last is the total.
    pub fn offsets(&mut self, values: &[u32]) -> Offsets {
        let (len, total) =
            (self.count(values.len() as u32 - 1), self.count(values[values.len() - 1]));
        let tiles = self.zeroed(crate::scan::tiles_for(values.len() - 1));
        Offsets { values: self.array(values), len, total, tiles }
    }

    pub fn get<T: Plain>(&self, view: View<T>) -> &[T] {
        self.work.slice(view)
    }

    pub fn memory(&mut self) -> Memory<'_> {
        Memory { constants: self.constants.arena(), work: self.work.arena(), flags: self.flags }
    }

    /// Runs the kernels that `launch` hands to its launcher.
    pub fn launch(&mut self, launch: impl FnOnce(&mut Launcher<'_>)) {
        let executor = &mut SerialExecutor(self.memory());
        launch(&mut Launcher { chain: None, device_code: &[], executor });
    }
}

/// A stream that runs its chain on the calling thread, without SIMD, in an arena in host memory.
struct SerialStream(Arc<Chain>, Buffer<Host>);

// SAFETY: only `reserve` replaces the arena, and `run` copies only the job's words into it.
#[allow(unsafe_code)]
unsafe impl Stream for SerialStream {
    fn chain(&self) -> &Arc<Chain> {
        &self.0
    }

    fn reserve(&mut self, _: usize, _: usize, bytes: usize) -> Result<(), Error> {
        self.1 = Buffer::new(Host, bytes)?;
        Ok(())
    }

    fn input(&mut self, view: View<u8>) -> &mut [u8] {
        self.1.slice_mut(view)
    }

    fn device_arena(&self) -> Option<DeviceArena> {
        None
    }

    fn outputs(&self) -> Outputs<'_> {
        Outputs::Borrowed(self.1.frozen())
    }

    fn run(&mut self, job: &Job<'_>, _: &mut Mode<'_>) -> Result<(), Error> {
        for (first, words, _) in job.words() {
            self.1.slice_mut(job.word_view())[first..][..words.len()].copy_from_slice(words);
        }
        let memory =
            Memory { constants: self.0.image().arena(), work: self.1.arena(), flags: job.flags() };
        job.launch(Simd::Scalar, &mut SerialExecutor(memory));
        Ok(())
    }

    fn fetch(&mut self, _: &[Range<usize>]) -> Result<(), Error> {
        Ok(())
    }
}

/// Runs `events` through just these `stages`, made by [`AnyStage::without_simd`], and returns the results.
pub(crate) fn run_stages(
    setup: &Setup,
    stages: Vec<AnyStage>,
    events: &[Event],
) -> Vec<Reconstruction> {
    let chain = Chain::new(crate::standard::resolved(setup).unwrap(), stages, Vec::new()).unwrap();
    let stream = SerialStream(Arc::new(chain), Buffer::new(Host, 0).unwrap());
    Worker::new(Box::new(stream)).process_all(events).unwrap()
}
