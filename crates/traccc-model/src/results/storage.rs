//! Arrays of results. Each is either copied out of a stream's buffer, or left in a buffer that the
//! stream has *lent*: the stream does not reuse it while any result refers to it.

use std::fmt::Debug;
use std::ops::{Deref, Range};
use std::sync::Arc;

use vecmem::{Buffer, Frozen, HostAccessible, Plain, View};

use crate::Error;
use crate::allocation::try_with_capacity;

/// A buffer in host memory that results can share.
pub trait HostMemory: Debug + Send + Sync {
    /// Returns a read-only view of the buffer.
    fn contents(&self) -> Frozen<'_>;
}

impl<R: HostAccessible + Debug + Send + Sync> HostMemory for Buffer<R> {
    fn contents(&self) -> Frozen<'_> {
        self.frozen()
    }
}

/// The part of a batch's memory that has been copied back to the host.
#[derive(Debug)]
pub enum Outputs<'a> {
    /// The outputs are in memory that the next batch will overwrite, so results must copy them.
    Borrowed(Frozen<'a>),
    /// The outputs are in memory that the stream does not reuse while anyone holds it, so results
    /// can share it.
    Lent(Arc<dyn HostMemory>),
}

impl Outputs<'_> {
    /// Returns the elements of `view`, which must lie within these outputs.
    pub fn slice<T: Plain>(&self, view: View<T>) -> &[T] {
        match self {
            Self::Borrowed(memory) => memory.slice(view),
            Self::Lent(memory) => memory.contents().slice(view),
        }
    }

    /// Returns the elements `range` of `view` in a form that outlives the batch. If the range is
    /// empty, the view need not lie within these outputs.
    pub(super) fn keep<T: Plain>(
        &self,
        view: View<T>,
        range: Range<usize>,
    ) -> Result<Records<T>, Error> {
        Ok(match self {
            _ if range.is_empty() => Records::Copied(Vec::new()),
            Self::Borrowed(memory) => {
                let records = &memory.slice(view)[range];
                let failed = Error::OutOfMemory { needed: size_of_val(records), limit: None };
                let mut copy = try_with_capacity(records.len()).ok_or(failed)?;
                copy.extend_from_slice(records);
                Records::Copied(copy)
            }
            Self::Lent(memory) => Records::Lent(Arc::clone(memory), view, range),
        })
    }
}

/// An array of one event's records, which is either a copy or a range of lent memory.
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
