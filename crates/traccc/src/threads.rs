//! Threads and locks.

use std::io;
use std::panic::resume_unwind;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::ScopedJoinHandle;

/// No value behind our locks is left half changed by a panic.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The outcomes of `work` for each index below `count`. The first is done on this thread, and so is any
/// for which no other can be had.
pub(crate) fn in_parallel<R: Send>(
    count: usize,
    work: impl Fn(usize) -> R + Sync,
) -> impl Iterator<Item = R> {
    let work = &work;
    let outcomes: Vec<_> = std::thread::scope(|scope| {
        let start = |index| std::thread::Builder::new().spawn_scoped(scope, move || work(index));
        let threads: Vec<_> = (0..count).map(|index| (index > 0).then(|| start(index))).collect();
        let outcome =
            |(index, thread): (_, Option<io::Result<ScopedJoinHandle<'_, R>>>)| match thread {
                Some(Ok(thread)) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
                _ => work(index),
            };
        threads.into_iter().enumerate().map(outcome).collect()
    });
    outcomes.into_iter()
}
