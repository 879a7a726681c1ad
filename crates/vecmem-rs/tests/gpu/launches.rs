//! Containers as the arguments of kernels.
#![allow(unsafe_code)]

use vecmem::cuda::cudarc::driver::{CudaFunction, LaunchConfig, PushKernelArg};
use vecmem::cuda::cudarc::nvrtc::Ptx;
use vecmem::{
    AppendBuffer, ArenaResource, CachingPool, DeviceAccessible, Error, Host, SoaVector, Vector,
    cuda,
};

use crate::Gpu;
use crate::common::{for_seeds, hits, numbers};

fn kernel(gpu: &Gpu, name: &str) -> CudaFunction {
    let ptx = Ptx::from_src(include_str!("kernels.ptx"));
    gpu.device.0.load_module(ptx).unwrap().load_function(name).unwrap()
}

/// Returns the launch configuration for `len` elements. It has a block even if `len` is 0.
fn threads(len: usize) -> LaunchConfig {
    LaunchConfig::for_num_elems(len.max(1) as u32)
}

/// Returns the odd `numbers` in order, found by a kernel that appends them to `odd`.
fn keep_odd<R: DeviceAccessible>(
    gpu: &Gpu,
    numbers: &[u32],
    odd: &mut AppendBuffer<u32, R>,
) -> Result<Vec<u32>, Error> {
    let (kernel, host) = (kernel(gpu, "keep_odd"), Vector::from_slice(&gpu.pinned, numbers)?);
    let mut device = Vector::zeroed_like(&gpu.device, &host)?;
    cuda::scope(&gpu.stream, |queue| {
        let (input, odd) = (queue.copy(&host, &mut device)?, queue.hold(odd));
        odd.clear()?;
        let mut launch = gpu.stream.launch_builder(&kernel);
        // SAFETY: the parameters match, and the scope holds both containers.
        unsafe { launch.arg(&input).arg(&odd).launch(threads(numbers.len())) }?;
        Ok(())
    })?;
    let mut found = odd.to_vector(Host)?.to_vec();
    found.sort_unstable();
    Ok(found)
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_kernel_appends_to_device_and_managed_memory() {
    let gpu = Gpu::new();
    let stacked = CachingPool::new(ArenaResource::new(&gpu.device, 1 << 20));
    for resource in [&gpu.device as &dyn DeviceAccessible, &gpu.managed, &stacked] {
        let mut odd = AppendBuffer::<u32, _>::with_capacity(resource, 1 << 13).unwrap();
        for_seeds(12, |rng| {
            let mut numbers = numbers(rng, 13);
            let found = keep_odd(&gpu, &numbers, &mut odd).unwrap();
            numbers.retain(|number| number % 2 == 1);
            numbers.sort_unstable();
            assert_eq!(found, numbers);
        });
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn an_overflow_on_the_device_says_what_was_needed() {
    let gpu = Gpu::new();
    for room in [0, 10] {
        let mut odd = AppendBuffer::<u32, _>::with_capacity(&gpu.device, room).unwrap();
        let outcome = keep_odd(&gpu, &[1; 5000], &mut odd);
        assert!(
            matches!(outcome, Err(Error::Overflow { requested: 5000, capacity }) if capacity == room)
        );
        odd.clear().unwrap();
        assert_eq!(odd.count().unwrap(), 0);
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_kernel_changes_columns_in_place() {
    let gpu = Gpu::new();
    let kernel = kernel(&gpu, "add_layers");
    for resource in [&gpu.device as &dyn DeviceAccessible, &gpu.pinned, &gpu.managed] {
        for_seeds(12, |rng| {
            let mut model = hits(rng);
            let mut soa = SoaVector::from_slice(Host, &model).unwrap().to(resource).unwrap();
            // SAFETY: the parameters match, and the wait comes before any other use.
            unsafe {
                gpu.stream.launch_builder(&kernel).arg(&mut soa).launch(threads(model.len()))
            }
            .unwrap();
            gpu.stream.synchronize().unwrap();
            model.iter_mut().for_each(|hit| hit.id = hit.id.wrapping_add(hit.layer.into()));
            assert_eq!(soa.to(Host).unwrap().iter().collect::<Vec<_>>(), model);
        });
    }
}
