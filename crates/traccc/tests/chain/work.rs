//! Budgets for the work that some events take, in counts that do not depend on the machine.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use traccc::{Backend, Event, ReconstructorBuilder, io};

use crate::simulated::{gun_in, pions, shoot};
use crate::support::*;

/// Asserts that `builder` keeps to its `budgets` on `event`. They are in the order of the names below.
fn assert_budgets(builder: ReconstructorBuilder, event: &Event, budgets: [usize; 8]) {
    let result = builder.count_work().build().unwrap().reconstruct(event).unwrap();
    let (counts, work) = (result.counts(), result.counts().work);
    let done = [
        ("doublets", work.doublets),
        ("triplets", work.triplets),
        ("points tested", work.points_tested),
        ("points tested by one thread", work.longest_search),
        ("seeds", counts.seeds),
        ("modules visited", work.modules_visited),
        ("modules visited by one thread", work.longest_leg),
        ("candidates", counts.candidates),
    ];
    for ((what, count), budget) in done.into_iter().zip(budgets) {
        // A budget that is far too high would hide a later regression.
        assert!(
            count <= budget && 4 * count > 3 * budget,
            "{what}: the budget is {budget}, and the counts are {done:?}"
        );
    }
}

#[test]
fn no_stage_exceeds_its_budget_on_the_sample() {
    assert_budgets(on_cpu(), &CROWDED, [139000, 17900, 1_090_000, 111, 5880, 120000, 46, 5170]);
}

#[test]
fn no_stage_exceeds_its_budget_on_a_geant4_event() {
    let event = io::read_cells(&data("geant4_small/event000000000-cells.csv.zst"), &DETECTOR);
    assert_budgets(on_cpu(), &event.unwrap(), [7690, 1200, 36100, 43, 486, 10300, 72, 381]);
}

#[test]
fn no_stage_exceeds_its_budget_in_a_field_map() {
    let coil = io::solenoid(2.0, 1200.0, 5200.0).unwrap();
    let simulator = gun_in(&DETECTOR, pions(100).vertices(20).pt(0.3..=3.0).eta(-2.5..=2.5));
    let event = shoot(simulator.field(coil.clone())).cell_event(&DETECTOR).unwrap();
    assert_budgets(on_cpu().field(coil), &event, [8890, 4550, 41700, 30, 2090, 43000, 37, 2080]);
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
