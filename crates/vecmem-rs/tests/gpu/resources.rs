//! The driver's memory under the adaptors.

use std::sync::Arc;

use vecmem::{Buffer, CachingPool, Error, Instrumented};

use crate::Gpu;
use crate::common::{churn, for_seeds, stack};

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn any_stack_gives_zeroed_disjoint_memory_and_leaks_none() {
    let gpu = Gpu::new();
    for bottom in gpu.resources() {
        for_seeds(8, |rng| {
            let driver = Arc::new(Instrumented::new(bottom.clone()));
            let resource = stack(rng, driver.clone());
            churn(rng, &resource, 60);
            drop(resource);
            assert_eq!(driver.statistics().live_bytes, 0);
        });
    }
    gpu.device.0.check_err().unwrap();
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn threads_share_a_stack_on_the_device() {
    let gpu = Gpu::new();
    for_seeds(4, |rng| {
        let driver = Arc::new(Instrumented::new(gpu.device.clone()));
        let resource = stack(rng, driver.clone());
        std::thread::scope(|threads| {
            for _ in 0..4 {
                let (mut rng, resource) = (rng.fork(), &resource);
                threads.spawn(move || churn(&mut rng, resource, 100));
            }
        });
        drop(resource);
        assert_eq!(driver.statistics().live_bytes, 0);
    });
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn more_than_the_card_has_is_an_error_that_it_survives() {
    let gpu = Gpu::new();
    let pool = CachingPool::new(&gpu.device);
    drop(Buffer::new(&pool, 1000).unwrap());
    assert!(matches!(Buffer::new(&pool, 1 << 44), Err(Error::Cuda(_))));
    assert_eq!(pool.cached_bytes(), 0);
    assert_eq!(Buffer::new(&pool, 1000).unwrap().bytes(), 1000);
}
