//! Random contents and stacks of adaptors, for the tests with a GPU and without.

use std::sync::Arc;

use fastrand::Rng;
use vecmem::{ArenaResource, CachingPool, Host, Instrumented, MemoryResource, Vector};

vecmem::soa! {
    /// A record whose fields have three different sizes and alignments.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Hit {
        pub layer: u8,
        pub id: u64,
        pub position: [f32; 3],
    }
    pub struct HitColumns;
}

/// Runs `check` with `cases` seeds, and prints each seed in the output of a failed test.
pub fn for_seeds(cases: u64, mut check: impl FnMut(&mut Rng)) {
    for seed in 0..cases {
        println!("seed {seed}");
        check(&mut Rng::with_seed(seed));
    }
}

/// Returns a random length below `2^bits`, which is often 0, and as often small as large.
pub fn length(rng: &mut Rng, bits: u32) -> usize {
    let bits = rng.u32(0..=bits);
    rng.usize(..1 << bits)
}

pub fn numbers(rng: &mut Rng, bits: u32) -> Vec<u32> {
    (0..length(rng, bits)).map(|_| rng.u32(..)).collect()
}

pub fn rows(rng: &mut Rng) -> Vec<Vec<u32>> {
    (0..length(rng, 7)).map(|_| numbers(rng, 6)).collect()
}

pub fn hits(rng: &mut Rng) -> Vec<Hit> {
    (0..length(rng, 9))
        .map(|_| Hit { layer: rng.u8(..), id: rng.u64(..), position: [(); 3].map(|()| rng.f32()) })
        .collect()
}

pub type Shared = Arc<dyn MemoryResource + Send + Sync>;

/// Wraps `bottom` in one to four adaptors, in a random order.
pub fn stack(rng: &mut Rng, bottom: Shared) -> Shared {
    (0..rng.u32(1..=4)).fold(bottom, |upstream, _| match rng.u32(..4) {
        0 => Arc::new(CachingPool::new(upstream)),
        1 => Arc::new(CachingPool::with_limit(upstream, length(rng, 16))),
        2 => Arc::new(ArenaResource::new(upstream, length(rng, 17))),
        _ => Arc::new(Instrumented::new(upstream)),
    })
}

/// Allocates and frees at random. Each allocation must be aligned, start zeroed, and keep the mark
/// that it is filled with.
pub fn churn(rng: &mut Rng, resource: &Shared, steps: usize) {
    let mut live = Vec::new();
    let holds = |vector: &Vector<u8, _>, byte| vector.to(Host).unwrap().iter().all(|&b| b == byte);
    for _ in 0..steps {
        if live.is_empty() || rng.u32(..5) < 3 {
            let (len, mark) = (length(rng, 14), rng.u8(1..));
            let mut vector = Vector::<u8, _>::zeroed(resource, len).unwrap();
            assert_eq!(vector.buffer().as_ptr().addr() % 16, 0);
            assert!(holds(&vector, 0), "new memory is not zero");
            vector.copy_from(&Vector::from_slice(Host, &vec![mark; len]).unwrap()).unwrap();
            live.push((vector, mark));
        } else {
            let (vector, mark) = live.swap_remove(rng.usize(..live.len()));
            assert!(holds(&vector, mark), "allocations overlap");
        }
    }
    assert!(live.iter().all(|(vector, mark)| holds(vector, *mark)), "allocations overlap");
}
