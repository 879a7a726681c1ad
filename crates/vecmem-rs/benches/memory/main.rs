//! What allocations and copies cost: `cargo bench -p vecmem-rs --features cuda`.

#[cfg(feature = "cuda")]
mod gpu;

use std::hint::black_box;
use std::time::Duration;

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, BenchmarkId, Criterion, SamplingMode};
use vecmem::{
    ArenaResource, Buffer, CachingPool, Host, Instrumented, JaggedVector, MemoryResource,
};

type Group<'a> = BenchmarkGroup<'a, WallTime>;

fn group<'a>(criterion: &'a mut Criterion, name: &str) -> Group<'a> {
    let mut group = criterion.benchmark_group(name);
    // Growing samples would overrun the time on the driver's slowest calls.
    group.sampling_mode(SamplingMode::Flat);
    group
}

/// Allocates and frees `bytes` of zeroed memory.
fn allocate(group: &mut Group<'_>, name: &str, resource: &impl MemoryResource, bytes: usize) {
    group.bench_function(BenchmarkId::new(name, bytes), |bencher| {
        bencher.iter(|| Buffer::new(resource, black_box(bytes)).unwrap());
    });
}

/// Times allocations from `resource` alone, under a `CachingPool`, and under an `ArenaResource`.
fn adaptors(group: &mut Group<'_>, name: &str, resource: &impl MemoryResource, bytes: usize) {
    allocate(group, name, resource, bytes);
    allocate(group, "pool", &CachingPool::new(resource), bytes);
    allocate(group, "arena", &ArenaResource::new(resource, 1 << 20), bytes);
}

/// Returns rows that resemble a busy event: one for each track, with one item for each hit.
fn rows() -> Vec<Vec<u32>> {
    let mut rng = fastrand::Rng::with_seed(0);
    (0..2000).map(|row| vec![row; rng.usize(..30)]).collect()
}

fn host(criterion: &mut Criterion) {
    let mut allocations = group(criterion, "allocate_host");
    adaptors(&mut allocations, "heap", &Host, 4 << 10);
    allocate(&mut allocations, "instrumented", &Instrumented::new(Host), 4 << 10);
    allocations.finish();

    let rows = rows();
    group(criterion, "jagged_host").bench_function("from_rows", |bencher| {
        bencher.iter(|| JaggedVector::from_rows(Host, black_box(&rows)).unwrap());
    });
}

fn main() {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(300))
        .sample_size(10)
        .nresamples(2000)
        .configure_from_args();
    host(&mut criterion);
    #[cfg(feature = "cuda")]
    gpu::run(&mut criterion);
    #[cfg(not(feature = "cuda"))]
    eprintln!("skipping the GPU benchmarks: they need `--features cuda`");
    criterion.final_summary();
}
