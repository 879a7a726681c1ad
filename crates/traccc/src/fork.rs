//! Values that are useless in a child process, since `fork` copies no threads.

use crate::Error;

/// A value that only the process that made it can use.
///
/// In a forked child its threads are gone and its locks may be held for ever. There it cannot be
/// reached, and it is leaked instead of dropped.
#[derive(Debug)]
pub(crate) struct ProcessLocal<T> {
    /// `None` once it has been taken.
    value: Option<T>,
    process: u32,
}

fn forked() -> Error {
    Error::Backend(
        "the reconstructor was made before a fork, and its threads do not exist in this process; \
         make a new one after the fork"
            .into(),
    )
}

impl<T> ProcessLocal<T> {
    pub fn new(value: T) -> Self {
        Self { value: Some(value), process: std::process::id() }
    }

    fn is_own(&self) -> bool {
        self.process == std::process::id()
    }

    pub fn get(&self) -> Result<&T, Error> {
        self.value.as_ref().filter(|_| self.is_own()).ok_or_else(forked)
    }

    pub fn into_inner(mut self) -> Result<T, Error> {
        let is_own = self.is_own();
        self.value.take_if(|_| is_own).ok_or_else(forked)
    }
}

impl<T> Drop for ProcessLocal<T> {
    fn drop(&mut self) {
        if !self.is_own() {
            std::mem::forget(self.value.take());
        }
    }
}
