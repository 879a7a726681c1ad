//! Tracks whether every thread of the pool already has a batch of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Counts the streams that are running in one thread pool.
///
/// With a stream for each thread, a launch stays on its own thread. Splitting it would only move its data to
/// another cache, and a thread that waited for another's part might start another stream's batch.
#[derive(Clone, Debug, Default)]
pub(crate) struct Load(Arc<AtomicUsize>);

impl Load {
    /// Runs `work`, and counts one more stream while it does.
    pub fn during<R>(&self, work: impl FnOnce() -> R) -> R {
        struct Counted<'a>(&'a AtomicUsize);
        impl Drop for Counted<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, Relaxed);
            }
        }
        self.0.fetch_add(1, Relaxed);
        let _counted = Counted(&self.0);
        work()
    }

    /// Returns whether every thread of the caller's pool has a stream.
    pub(crate) fn is_full(&self) -> bool {
        self.0.load(Relaxed) >= rayon::current_num_threads()
    }
}

#[test]
fn a_pool_is_full_while_each_thread_has_a_stream() {
    let (load, pool) = (Load::default(), rayon::ThreadPoolBuilder::new().num_threads(2).build());
    let pool = pool.unwrap();
    let is_full = || pool.install(|| load.is_full());
    assert_eq!(load.during(|| [is_full(), load.during(is_full), is_full()]), [false, true, false]);
}
