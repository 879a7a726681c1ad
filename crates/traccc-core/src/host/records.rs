//! Arrays of results: copied out of a stream's memory, or left in memory that it has lent.

use std::fmt::Debug;
use std::ops::{Deref, Range};
use std::sync::Arc;

use vecmem::{Buffer, Frozen, HostAccessible, Plain, View};

/// A buffer in host memory.
pub trait HostMemory: Debug + Send + Sync {
    /// Its contents.
    fn contents(&self) -> Frozen<'_>;
}

impl<R: HostAccessible + Debug + Send + Sync> HostMemory for Buffer<R> {
    fn contents(&self) -> Frozen<'_> {
        self.frozen()
    }
}

/// The [outputs](super::Job::outputs) of a stream's last job.
#[derive(Debug)]
pub enum Outputs<'a> {
    /// In memory that the next job will overwrite.
    Borrowed(Frozen<'a>),
    /// In memory that the stream leaves alone for as long as anyone holds it.
    Lent(Arc<dyn HostMemory>),
}

impl Outputs<'_> {
    pub(super) fn slice<T: Plain>(&self, view: View<T>) -> &[T] {
        match self {
            Self::Borrowed(memory) => memory.slice(view),
            Self::Lent(memory) => memory.contents().slice(view),
        }
    }

    /// The elements `range` of `view`. If there are none, the view need not be among the outputs.
    pub(super) fn keep<T: Plain>(&self, view: View<T>, range: Range<usize>) -> Records<T> {
        match self {
            _ if range.is_empty() => Records::Copied(Vec::new()),
            Self::Borrowed(memory) => Records::Copied(memory.slice(view)[range].to_vec()),
            Self::Lent(memory) => Records::Lent(Arc::clone(memory), view, range),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Records<T> {
    Copied(Vec<T>),
    Lent(Arc<dyn HostMemory>, View<T>, Range<usize>),
}

impl<T: Plain> Deref for Records<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::Copied(records) => records,
            Self::Lent(memory, view, range) => &memory.contents().slice(*view)[range.clone()],
        }
    }
}

impl<T: Plain + PartialEq> PartialEq for Records<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}
