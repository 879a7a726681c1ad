//! Running the job on a GPU.

use std::error::Error;
use std::sync::Arc;

use kernel::Job;
use vecmem::cuda::Device;
use vecmem::cuda::cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg, sys};
use vecmem::{Buffer, Container, Host, Image};

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernel.ptx"));
/// The number of threads in a block. With 1,024, each thread would have too few registers.
const THREADS: u32 = 128;

/// Opens the first GPU, if there is one.
pub fn open() -> Option<Arc<CudaContext>> {
    // SAFETY: it only tries to load the driver's library. Any other call would panic without that.
    unsafe { sys::is_culib_present() }.then(|| CudaContext::new(0).ok())?
}

/// Copies `image` and `work` to the GPU, runs the kernel, and returns a copy of `work` with its
/// results.
pub fn run(
    context: &Arc<CudaContext>,
    image: &Image,
    work: &Container<Job, Host>,
) -> Result<Container<Job, Host>, Box<dyn Error>> {
    let kernel = context.load_module(PTX.into())?.load_function("propagate")?;
    let constants = Buffer::from_image(Device(context.clone()), image)?;
    let mut work = work.to(Device(context.clone()))?;
    let shape = LaunchConfig {
        grid_dim: (work.view().starts.len().div_ceil(THREADS), 1, 1),
        block_dim: (THREADS, 1, 1),
        shared_mem_bytes: 0,
    };
    let stream = context.new_stream()?;
    // SAFETY: a buffer is passed as its address and size, and a container as those and its view,
    // which are the kernel's five parameters. Both are left alone until the wait has ended.
    unsafe { stream.launch_builder(&kernel).arg(&constants).arg(&mut work).launch(shape) }?;
    stream.synchronize()?;
    Ok(work.to(Host)?)
}
