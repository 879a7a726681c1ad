//! The memory that holds an event's cells or its raw record.

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use crate::Error;
use crate::allocation::try_with_capacity;

/// Memory that holds cells or raw records, both of which consist of 8-byte words.
pub trait EventMemory: Debug + Send + Sync {
    /// Returns the words.
    fn words(&self) -> &[u64];

    /// Returns the words for writing.
    fn words_mut(&mut self) -> &mut [u64];

    /// Returns whether the memory is pinned, so that a GPU can copy from it without the host's
    /// help.
    fn is_pinned(&self) -> bool {
        false
    }
}

impl EventMemory for Vec<u64> {
    fn words(&self) -> &[u64] {
        self
    }

    fn words_mut(&mut self) -> &mut [u64] {
        self
    }
}

/// Allocates `words` zeroed words of ordinary memory, to read raw events into.
///
/// # Errors
///
/// [`Error::OutOfMemory`], if the allocation fails.
#[doc(hidden)]
pub fn pageable_memory(words: usize) -> Result<Box<dyn EventMemory>, Error> {
    let mut memory =
        try_with_capacity(words).ok_or(Error::OutOfMemory { needed: 8 * words, limit: None })?;
    memory.resize(words, 0);
    Ok(Box::new(memory))
}

/// The words of one event, in memory that several events may share.
#[derive(Clone, Debug)]
pub(super) struct SharedWords {
    pub memory: Arc<dyn EventMemory>,
    /// The indices of the event's words in `memory`.
    pub range: Range<usize>,
}

impl SharedWords {
    pub fn as_slice(&self) -> &[u64] {
        &self.memory.words()[self.range.clone()]
    }

    /// Copies the words to the start of `memory`, and refers to them there from now on.
    pub fn move_to(&mut self, mut memory: Box<dyn EventMemory>) {
        let range = 0..self.range.len();
        memory.words_mut()[range.clone()].copy_from_slice(self.as_slice());
        *self = Self { memory: memory.into(), range };
    }
}
