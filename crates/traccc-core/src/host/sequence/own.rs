//! Stages that users write.
#![allow(unsafe_code)]

use std::any::Any;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use algebra::{Integer, Real};
use simt::HostBlock;

use super::Outline;
use crate::host::Error;
use crate::host::plan::{DataSet, Plan};
use crate::kernel::{BlockKernel, ItemKernel, Memory};

/// A stage of your own, in the precision `S`. `examples/own-stage` has one.
///
/// # Safety
///
/// Its kernels must stay within the views of its inputs and outputs, and write only its outputs, which
/// must not be data of the built-in stages. No two threads may touch one element between barriers,
/// unless both only read it or both use atomic operations. `PTX` must be compiled from these very kernels.
/// Each kernel's type must be `#[repr(C)]`, since the host passes its bytes to the GPU, and a block must have
/// a multiple of 32 threads. A [`Data`](crate::host::Data) type of its own must place the same arrays whenever it is asked.
pub unsafe trait Stage<S: Real>: Send + Sync + 'static {
    /// Its name in errors, times and the memory plan.
    const NAME: &'static str;
    /// The module with its kernels' entry points. Only a GPU needs it.
    const PTX: &'static str;
    /// A tuple of what it reads. Stages before it must make each.
    type Inputs: DataSet<S>;
    /// A tuple of what it writes.
    type Outputs: DataSet<S>;

    /// Launches its kernels. A GPU records the launches once, and replays them for every batch.
    fn launch(&self, inputs: Self::Inputs, outputs: Self::Outputs, launcher: &mut Launcher<'_>);
}

/// A user's kernel, in a form that a back end can run without knowing its type.
pub struct AnyKernel<'a> {
    /// Its entry point.
    pub name: &'static str,
    /// The module that has that.
    pub ptx: &'static str,
    /// The kernel itself, which lives for `'a`.
    pub argument: *const [u8],
    /// The most blocks of a GPU that it can use.
    pub blocks: u32,
    /// The threads of each.
    pub threads: u32,
    /// Their words of shared memory.
    pub shared_words: u32,
    /// The items or blocks that are worth a task on a CPU.
    pub grain: u32,
    /// Tells how many there are.
    pub len: &'a dyn Fn(Memory<'_>) -> u32,
    /// Runs some of them on the calling thread.
    pub run: &'a (dyn Fn(Memory<'_>, Range<u32>) + Sync),
}

fn bytes_of<K>(kernel: &K) -> *const [u8] {
    std::ptr::slice_from_raw_parts(std::ptr::from_ref(kernel).cast(), size_of::<K>())
}

/// Runs a [`Stage`]'s kernels on the back end, each after the one before has ended.
pub struct Launcher<'a> {
    ptx: &'static str,
    launch: &'a mut dyn FnMut(&AnyKernel<'_>),
}

impl Launcher<'_> {
    /// Runs every item of `kernel`.
    pub fn items<K: ItemKernel<Item = u32>>(&mut self, kernel: K) {
        (self.launch)(&AnyKernel {
            name: K::NAME,
            ptx: self.ptx,
            argument: bytes_of(&kernel),
            blocks: kernel.capacity().div_ceil(K::THREADS),
            threads: K::THREADS,
            shared_words: 0,
            grain: K::GRAIN,
            len: &|memory| kernel.items(memory),
            run: &|memory, items| {
                u32::with_instructions(
                    #[inline(always)]
                    || {
                        for item in items {
                            kernel.run(memory, item);
                        }
                    },
                );
            },
        });
    }

    /// Runs every block of `kernel`.
    pub fn blocks<K: BlockKernel<Item = u32>>(&mut self, kernel: K) {
        (self.launch)(&AnyKernel {
            name: K::NAME,
            ptx: self.ptx,
            argument: bytes_of(&kernel),
            blocks: kernel.capacity(),
            threads: kernel.threads(),
            shared_words: K::SHARED_WORDS,
            grain: 1,
            len: &|memory| kernel.blocks(memory),
            run: &|memory, blocks| run_blocks(kernel, memory, blocks),
        });
    }
}

/// Runs `blocks` of `kernel` on the calling thread.
pub fn run_blocks<K: BlockKernel>(kernel: K, memory: Memory<'_>, blocks: Range<u32>) {
    let mut words = vec![0; K::SHARED_WORDS as usize];
    K::Item::with_instructions(
        #[inline(always)]
        || {
            // Copies that the kernel's stores cannot alias, so they stay in registers.
            let (kernel, memory) = (kernel, memory);
            for index in blocks {
                kernel.run(memory, &HostBlock::new(&mut words), index);
            }
        },
    );
}

type Launch = dyn Fn(&Plan, &mut Launcher<'_>) + Send + Sync;

/// A [`Stage`] without its type.
#[derive(Clone)]
pub(super) struct Erased<S: Real> {
    pub ptx: &'static str,
    outline: fn() -> Outline<S>,
    launch: Arc<Launch>,
}

impl<S: Real> fmt::Debug for Erased<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str((self.outline)().name)
    }
}

impl<S: Real> Erased<S> {
    pub fn launch(&self, plan: &Plan, launch: &mut dyn FnMut(&AnyKernel<'_>)) {
        (self.launch)(plan, &mut Launcher { ptx: self.ptx, launch });
    }
}

/// A [`Stage`] in any precision, and its place in the sequence.
#[derive(Clone, Debug)]
pub struct OwnStage {
    pub(super) after: String,
    name: &'static str,
    erased: Arc<dyn Any + Send + Sync>,
}

impl OwnStage {
    /// `stage`, to follow the last one that is named `after`.
    pub fn new<S: Real, T: Stage<S>>(after: &str, stage: T) -> Self {
        let erased = Erased::<S> {
            ptx: T::PTX,
            outline: || Outline::new::<T::Inputs, T::Outputs>(T::NAME),
            launch: Arc::new(move |plan, launcher| {
                stage.launch(T::Inputs::of(plan), T::Outputs::of(plan), launcher);
            }),
        };
        Self { after: after.to_owned(), name: T::NAME, erased: Arc::new(erased) }
    }

    pub(super) fn in_precision<S: Real>(&self) -> Result<(Outline<S>, Erased<S>), Error> {
        let erased = self.erased.downcast_ref::<Erased<S>>().ok_or_else(|| Error::Sequence {
            stage: self.name,
            cause: "it is written for another precision than the chain's".into(),
        })?;
        Ok(((erased.outline)(), erased.clone()))
    }
}
