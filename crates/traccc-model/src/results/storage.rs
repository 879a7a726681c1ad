//! Arrays of results: copied out of a stream's memory, or left in memory that it has lent.

use std::fmt::Debug;
use std::ops::{Deref, Range};
use std::sync::Arc;

use vecmem::{Buffer, Frozen, HostAccessible, Plain, View};

use crate::Error;

/// An empty vector with room for `len` elements, unless memory is short.
pub(crate) fn with_room<T>(len: usize) -> Option<Vec<T>> {
    let mut vector = Vec::new();
    vector.try_reserve_exact(len).ok().map(|()| vector)
}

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

/// The part of a batch's memory that has come back to the host.
#[derive(Debug)]
pub enum Outputs<'a> {
    /// In memory that the next job will overwrite.
    Borrowed(Frozen<'a>),
    /// In memory that the stream leaves alone for as long as anyone holds it.
    Lent(Arc<dyn HostMemory>),
}

impl Outputs<'_> {
    /// Returns the elements of `view`, which must lie in this part.
    pub fn slice<T: Plain>(&self, view: View<T>) -> &[T] {
        match self {
            Self::Borrowed(memory) => memory.slice(view),
            Self::Lent(memory) => memory.contents().slice(view),
        }
    }

    /// The elements `range` of `view`. If there are none, the view need not be among the outputs.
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
                let mut copy = with_room(records.len()).ok_or(failed)?;
                copy.extend_from_slice(records);
                Records::Copied(copy)
            }
            Self::Lent(memory) => Records::Lent(Arc::clone(memory), view, range),
        })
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
