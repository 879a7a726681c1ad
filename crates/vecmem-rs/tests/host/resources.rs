//! The adaptors, alone and stacked.

use std::ptr::NonNull;
use std::sync::Arc;

use vecmem::{
    ArenaResource, Buffer, CachingPool, Error, Host, Instrumented, MemoryResource, Space, Vector,
};

use crate::common::{churn, for_seeds, length, stack};

/// A heap with a limit on the number of bytes that are allocated at one time.
struct Small(Instrumented<Host>, usize);

// SAFETY: the memory is the heap's.
#[allow(unsafe_code)]
unsafe impl MemoryResource for Small {
    fn allocate(&self, bytes: usize) -> Result<NonNull<u8>, Error> {
        if bytes > self.1 - self.0.statistics().live_bytes {
            return Err(Error::OutOfHostMemory { bytes });
        }
        self.0.allocate(bytes)
    }

    unsafe fn deallocate(&self, base: NonNull<u8>, bytes: usize) {
        // SAFETY: by the caller's promise.
        unsafe { self.0.deallocate(base, bytes) }
    }

    fn space(&self) -> Space {
        self.0.space()
    }
}

#[test]
fn any_stack_gives_zeroed_disjoint_memory_and_leaks_none() {
    for_seeds(100, |rng| {
        let heap = Arc::new(Instrumented::new(Host));
        let resource = stack(rng, heap.clone());
        churn(rng, &resource, 200);
        drop(resource);
        let seen = heap.statistics();
        assert_eq!((seen.live_bytes, seen.deallocations), (0, seen.allocations));
    });
}

#[test]
fn threads_share_any_stack() {
    for_seeds(20, |rng| {
        let heap = Arc::new(Instrumented::new(Host));
        let resource = stack(rng, heap.clone());
        std::thread::scope(|threads| {
            for _ in 0..4 {
                let (mut rng, resource) = (rng.fork(), &resource);
                threads.spawn(move || churn(&mut rng, resource, 300));
            }
        });
        drop(resource);
        assert_eq!(heap.statistics().live_bytes, 0);
    });
}

#[test]
fn any_stack_refuses_an_absurd_size_and_goes_on() {
    for_seeds(30, |rng| {
        let resource = stack(rng, Arc::new(Host));
        for bytes in [usize::MAX, usize::MAX - 300, 1 << 63] {
            assert!(matches!(Buffer::new(&resource, bytes), Err(Error::OutOfHostMemory { .. })));
        }
        churn(rng, &resource, 10);
    });
}

#[test]
fn a_pool_reuses_a_block_and_wastes_little_of_it() {
    for_seeds(100, |rng| {
        let (pool, bytes) = (CachingPool::new(Instrumented::new(Host)), 256 + length(rng, 20));
        for _ in 0..3 {
            Buffer::new(&pool, bytes).unwrap();
        }
        assert_eq!(pool.upstream().statistics().allocations, 1);
        assert!((bytes..=bytes + bytes / 4).contains(&pool.cached_bytes()));
        assert_eq!(pool.cached_bytes(), pool.release());
        assert_eq!((pool.cached_bytes(), pool.upstream().statistics().live_bytes), (0, 0));
    });
}

#[test]
fn a_pool_with_a_block_limit_keeps_the_largest() {
    let pool = CachingPool::with_max_blocks(Instrumented::new(Host), 2);
    drop([1024, 256, 4096, 512].map(|bytes| Buffer::new(&pool, bytes).unwrap()));
    assert_eq!((pool.cached_bytes(), pool.upstream().statistics().live_bytes), (5120, 5120));
}

#[test]
#[allow(unsafe_code)]
fn an_unzeroed_buffer_is_the_smallest_cached_block_that_fits() {
    let pool = Arc::new(CachingPool::new(Instrumented::new(Host)));
    drop([256, 5120, 8192].map(|bytes| Vector::from_slice(&pool, &vec![7u8; bytes]).unwrap()));
    // SAFETY: only containers have used the pool.
    let buffers = [1000, 9000].map(|bytes| unsafe { pool.unzeroed_buffer(bytes) }.unwrap());
    let start = vecmem::Layout::new().view::<u8>(1).unwrap();
    let found = buffers.each_ref().map(|buffer| (buffer.bytes(), buffer.slice(start)[0]));
    assert_eq!(found, [(5120, 7), (10240, 0)]);
    drop(buffers);
    assert_eq!(pool.release(), 256 + 5120 + 8192 + 10240);
    assert_eq!(pool.upstream().statistics().live_bytes, 0);
}

#[test]
fn a_pool_keeps_no_more_than_its_limit() {
    let pool = CachingPool::with_limit(Instrumented::new(Host), 2048);
    drop([(); 5].map(|()| Buffer::new(&pool, 1024).unwrap()));
    assert_eq!((pool.cached_bytes(), pool.upstream().statistics().live_bytes), (2048, 2048));
}

#[test]
fn idle_memory_is_given_back_when_the_upstream_runs_out() {
    let small = || Small(Instrumented::new(Host), 10_000);
    let (pool, arena) = (CachingPool::new(small()), ArenaResource::new(small(), 4096));
    for resource in [&pool as &dyn MemoryResource, &arena] {
        drop(Buffer::new(resource, 4096).unwrap());
        let _large = Buffer::new(resource, 8192).unwrap();
        assert!(matches!(Buffer::new(resource, 4096), Err(Error::OutOfHostMemory { .. })));
    }
}

#[test]
fn an_arena_joins_pieces_freed_in_any_order() {
    for_seeds(100, |rng| {
        let arena = ArenaResource::new(Instrumented::new(Host), 1 << 16);
        let mut pieces: Vec<_> =
            (0..32).map(|_| Buffer::new(&arena, length(rng, 11)).unwrap()).collect();
        rng.shuffle(&mut pieces);
        pieces.truncate(1);
        assert_eq!(arena.release(), 0);
        drop(pieces);
        drop(Buffer::new(&arena, 1 << 16).unwrap());
        assert_eq!(arena.upstream().statistics().allocations, 1);
        assert_eq!((arena.release(), arena.reserved_bytes()), (1 << 16, 0));
    });
}

#[test]
fn statistics_follow_the_calls() {
    let heap = Instrumented::new(Host);
    let (first, _second) = (Buffer::new(&heap, 100).unwrap(), Buffer::new(&heap, 20).unwrap());
    drop(first);
    let _third = Buffer::new(&heap, 3).unwrap();
    Buffer::new(&heap, usize::MAX).unwrap_err();
    let seen = heap.statistics();
    assert_eq!((seen.allocations, seen.deallocations, seen.failures), (3, 1, 1));
    assert_eq!((seen.live_bytes, seen.peak_bytes, seen.total_bytes), (23, 120, 123));
}

#[test]
fn a_copy_that_finds_no_memory_changes_nothing() {
    let mut kept = Vector::<u32, _>::zeroed(Small(Instrumented::new(Host), 1000), 0).unwrap();
    kept.copy_from(&Vector::from_slice(Host, &[1, 2]).unwrap()).unwrap();
    kept.copy_from(&Vector::<u32, _>::zeroed(Host, 1000).unwrap()).unwrap_err();
    assert_eq!(*kept.to(Host).unwrap(), [1, 2]);
}
