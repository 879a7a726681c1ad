//! Helpers for locks and scoped threads.

use std::io;
use std::panic::resume_unwind;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::ScopedJoinHandle;

/// Locks `mutex` even if it is poisoned: a panic leaves no value behind this crate's locks half changed.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Calls `work` with each index below `count`, each on its own thread, and returns the outcomes in order.
///
/// Index 0 runs on the calling thread, as does any index for which no thread can be started.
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
