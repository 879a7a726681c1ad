//! Times the adaptors against the driver's allocators, and copies to the GPU.
#![allow(unsafe_code)]

use criterion::{BenchmarkId, Criterion, Throughput};
use vecmem::cuda::cudarc::driver::{CudaContext, CudaStream, result, sys};
use vecmem::cuda::{self, Device, Managed, Pinned};
use vecmem::{ArenaResource, CachingPool, Host, JaggedVector, Vector};

use crate::{adaptors, allocate, group, rows};

pub fn run(criterion: &mut Criterion) {
    // SAFETY: it only tries to load the driver's library.
    if !unsafe { sys::is_culib_present() } {
        return eprintln!("skipping the GPU benchmarks: there is no CUDA driver");
    }
    let context = match CudaContext::new(0) {
        Ok(context) => context,
        Err(error) => return eprintln!("skipping the GPU benchmarks: {error}"),
    };
    let stream = context.new_stream().unwrap();
    let (device, pinned) = (Device(context.clone()), Pinned(context.clone()));
    allocate_device(criterion, &device, &stream);

    adaptors(&mut group(criterion, "allocate_pinned"), "driver", &pinned, 1 << 20);
    let (mut small, managed) = (group(criterion, "allocate_managed"), Managed(context));
    allocate(&mut small, "driver", &managed, 4 << 10);
    allocate(&mut small, "pool", &CachingPool::new(&managed), 4 << 10);
    small.finish();

    copy_vector(criterion, &device, &pinned);
    copy_jagged(criterion, &device, &pinned, &stream);
}

/// Every case but `driver_unzeroed` ends with zeroed memory that any stream can use.
fn allocate_device(criterion: &mut Criterion, device: &Device, stream: &CudaStream) {
    let mut group = group(criterion, "allocate_device");
    // The driver cuts small allocations out of 2 MiB pages. Unless one allocation stays alive, it
    // maps and unmaps a page each time, a cost that a program with other allocations does not pay.
    let _resident = Vector::<u8, _>::zeroed(device, 1).unwrap();
    for bytes in [4 << 10, 1 << 20, 64 << 20] {
        adaptors(&mut group, "driver", device, bytes);
        group.bench_function(BenchmarkId::new("driver_unzeroed", bytes), |bencher| {
            // SAFETY: the context is current, and the memory is freed unused.
            bencher.iter(|| unsafe {
                result::free_sync(result::malloc_sync(bytes).unwrap()).unwrap()
            });
        });
        if device.0.has_async_alloc() {
            group.bench_function(BenchmarkId::new("driver_stream_ordered", bytes), |bencher| {
                // SAFETY: the context is current, and the memory is used on this stream only.
                bencher.iter(|| unsafe {
                    let base = result::malloc_async(stream.cu_stream(), bytes).unwrap();
                    result::memset_d8_async(base, 0, bytes, stream.cu_stream()).unwrap();
                    stream.synchronize().unwrap();
                    result::free_async(base, stream.cu_stream()).unwrap();
                });
            });
        }
    }
}

fn copy_vector(criterion: &mut Criterion, device: &Device, pinned: &Pinned) {
    const BYTES: usize = 16 << 20;
    let pageable = Vector::from_slice(Host, &vec![1u8; BYTES]).unwrap();
    let (mut pinned, mut device) = (pageable.to(pinned).unwrap(), pageable.to(device).unwrap());
    group(criterion, "copy_vector")
        .throughput(Throughput::Bytes(BYTES as u64))
        .bench_function("heap_to_device", |b| b.iter(|| device.copy_from(&pageable).unwrap()))
        .bench_function("pinned_to_device", |b| b.iter(|| device.copy_from(&pinned).unwrap()))
        .bench_function("device_to_pinned", |b| b.iter(|| pinned.copy_from(&device).unwrap()));
}

fn copy_jagged(criterion: &mut Criterion, device: &Device, pinned: &Pinned, stream: &CudaStream) {
    let jagged = JaggedVector::from_rows(pinned, &rows()).unwrap();
    let mut on_device = jagged.to(device).unwrap();
    let mut group = group(criterion, "copy_jagged");
    group.bench_function("one_transfer", |bencher| {
        bencher.iter(|| {
            cuda::scope(stream, |queue| queue.copy(&jagged, &mut on_device).map(drop)).unwrap()
        });
    });

    let (pinned, device) =
        (ArenaResource::new(pinned, 1 << 20), ArenaResource::new(device, 1 << 20));
    let rows: Vec<_> = jagged.rows().map(|row| Vector::from_slice(&pinned, row).unwrap()).collect();
    let mut targets: Vec<_> = rows.iter().map(|row| row.to(&device).unwrap()).collect();
    group.bench_function("a_transfer_a_row", |bencher| {
        bencher.iter(|| {
            cuda::scope(stream, |queue| {
                rows.iter()
                    .zip(&mut targets)
                    .try_for_each(|(row, to)| queue.copy(row, to).map(drop))
            })
            .unwrap();
        });
    });
}
