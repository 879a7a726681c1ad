//! Guards values that cannot be used in a child process, since `fork` copies no threads.

use crate::Error;

/// A value that only the process that created it can use.
///
/// In a forked child the value's threads are gone, and its locks may be held for ever. So there it cannot be
/// accessed, and it is leaked instead of dropped.
#[derive(Debug)]
pub(crate) struct ProcessLocal<T> {
    /// The value, until `into_inner` takes it.
    value: Option<T>,
    process_id: u32,
}

fn fork_error() -> Error {
    Error::Backend(
        "the reconstructor was made before a fork, and its threads do not exist in this process; \
         make a new one after the fork"
            .into(),
    )
}

impl<T> ProcessLocal<T> {
    pub fn new(value: T) -> Self {
        Self { value: Some(value), process_id: std::process::id() }
    }

    fn is_same_process(&self) -> bool {
        self.process_id == std::process::id()
    }

    pub fn get(&self) -> Result<&T, Error> {
        self.value.as_ref().filter(|_| self.is_same_process()).ok_or_else(fork_error)
    }

    pub fn into_inner(mut self) -> Result<T, Error> {
        let is_same_process = self.is_same_process();
        self.value.take_if(|_| is_same_process).ok_or_else(fork_error)
    }
}

impl<T> Drop for ProcessLocal<T> {
    fn drop(&mut self) {
        if !self.is_same_process() {
            std::mem::forget(self.value.take());
        }
    }
}
