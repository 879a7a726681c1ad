//! The pool with mock workers.

use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::*;
use crate::threads::in_parallel;

/// A worker that holds `bytes` of the memory that `free` counts.
struct MockWorker<'a> {
    free: &'a AtomicUsize,
    bytes: usize,
}

impl Drop for MockWorker<'_> {
    fn drop(&mut self) {
        self.free.fetch_add(self.bytes, SeqCst);
    }
}

/// Runs one event that needs `bytes`, as an engine does, and returns whether it fitted.
fn run_event<'a>(pool: &WorkerPool<MockWorker<'a>>, free: &'a AtomicUsize, bytes: usize) -> bool {
    loop {
        let mut lease = pool.lease();
        lease.worker.take_if(|worker| worker.bytes < bytes);
        if lease.worker.is_none()
            && free.fetch_update(SeqCst, SeqCst, |free| free.checked_sub(bytes)).is_ok()
        {
            lease.worker = Some(MockWorker { free, bytes });
        }
        std::thread::yield_now();
        if lease.worker.is_some() {
            return true;
        } else if !lease.shrink(1, bytes) {
            return false;
        }
    }
}

#[test]
fn batches_shrink_first_then_the_pool_and_both_recover() {
    let pool = WorkerPool::<()>::new();
    assert!(pool.lease().shrink(8, 800));
    assert_eq!(pool.lease().limits, Limits { workers: usize::MAX, batch_cost: 400 });
    assert!(pool.lease().shrink(1, 100));
    for _ in 0..INITIAL_BACK_OFF {
        assert_eq!(pool.lease().limits, Limits { workers: 1, batch_cost: 400 });
    }
    assert_eq!(pool.lease().limits, UNLIMITED);
    assert!(pool.lease().shrink(1, 100));
    assert!(!pool.lease().shrink(1, 100));
    assert_eq!(pool.lease().limits, UNLIMITED);
}

#[test]
fn a_thread_that_holds_the_only_worker_does_not_wait_for_it() {
    let pool = WorkerPool::<()>::new();
    assert!(pool.lease().shrink(1, 100));
    let _outer = pool.lease();
    assert!(!pool.lease().shrink(1, 100));
}

#[test]
fn streams_that_run_short_together_halve_the_pool_once() {
    let (pool, all_leased) = (WorkerPool::<()>::new(), Barrier::new(4));
    let mut retries = in_parallel(4, |_| {
        let lease = pool.lease();
        all_leased.wait();
        lease.shrink(1, 100)
    });
    assert!(retries.all(|may_retry| may_retry));
    assert_eq!(pool.lease().limits.workers, 2);
}

#[test]
fn with_many_threads_an_event_fails_only_if_it_exceeds_all_memory() {
    let free = AtomicUsize::new(100);
    let pool = WorkerPool::new();
    let wrong = in_parallel(4, |stream| {
        let mut rng = fastrand::Rng::with_seed(stream as u64);
        let mut sizes = (0..50).map(|_| rng.usize(1..=110));
        sizes.find(|&bytes| run_event(&pool, &free, bytes) != (bytes <= 100))
    });
    assert_eq!(Vec::from_iter(wrong), [None; 4]);
    drop(pool);
    assert_eq!(free.into_inner(), 100);
}

#[test]
fn a_worker_is_used_again_unless_its_thread_panicked() {
    let pool = WorkerPool::new();
    pool.lease().worker = Some(7);
    let panicked = std::panic::catch_unwind(|| {
        let lease = pool.lease();
        assert_ne!(lease.worker, Some(7), "a mock stage panics");
    });
    assert!(panicked.is_err());
    assert_eq!(pool.lease().worker, None);
}
