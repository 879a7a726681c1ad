//! Budgets for the work that the sample event takes, in counts that do not depend on the machine.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use traccc::Backend;

use crate::support::*;

#[test]
fn no_stage_does_more_work_than_its_budget() {
    let result = on_cpu().count_work().build().unwrap().reconstruct(&CROWDED).unwrap();
    let (counts, work) = (result.counts(), result.counts().work);
    for (what, done, budget) in [
        ("doublets", work.doublets, 139_000),
        ("triplets", work.triplets, 17_000),
        ("points tested", work.points_tested, 860_000),
        ("points tested by one thread", work.longest_search, 70),
        ("seeds", counts.seeds, 5_700),
        ("modules visited", work.modules_visited, 126_000),
        ("modules visited by one thread", work.longest_leg, 60),
        ("candidates", counts.candidates, 5_100),
    ] {
        // A budget that is far too high would hide a later regression.
        assert!(
            done <= budget && 4 * done > 3 * budget,
            "{what}: {done}, for a budget of {budget}"
        );
    }
}

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

/// The system's allocator, which also counts each thread's allocations in `ALLOCATIONS`.
struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[allow(unsafe_code)]
// SAFETY: every call goes on to the system's allocator, with the caller's promises.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: see above.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: see above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_warm_batch_on_a_gpu_allocates_nothing() {
    // One stream runs on the caller's thread.
    let reconstructor = on_cpu().backend(Backend::Cuda).streams(1).batch(2).build().unwrap();
    let allocations = |batches: usize| {
        let before = ALLOCATIONS.get();
        reconstructor.for_each(std::iter::repeat_n(&*CROWDED, 2 * batches), |_, _| {}).unwrap();
        (ALLOCATIONS.get() - before, reconstructor.arena_bytes())
    };
    assert!(allocations(1).0 > 0);
    assert_eq!(allocations(1), allocations(20));
}
