//! Running and timing a task on a GPU.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use covfie::cuda::TextureArray;
use covfie::{Grid, TextureMap};
use library_kernels::entries::Entry;
use library_kernels::{Job, Task};
use vecmem::cuda::Device;
use vecmem::cuda::cudarc::driver::{CudaContext, CudaFunction, LaunchConfig, PushKernelArg, sys};
use vecmem::{Buffer, Container, Host, Image};

use crate::report::Run;

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernel.ptx"));
const WARM_UPS: usize = 2;
const REPEATS: usize = 9;

/// The first GPU of this machine.
pub struct Gpu(Arc<CudaContext>);

/// An entry point, compiled for the GPU.
pub struct Kernel<T> {
    function: CudaFunction,
    task: PhantomData<T>,
}

impl Gpu {
    pub fn open() -> Result<Self> {
        // SAFETY: it only tries to load the driver's library.
        ensure!(unsafe { sys::is_culib_present() }, "the NVIDIA driver is not installed");
        let context = CudaContext::new(0);
        Ok(Self(context.map_err(|error| anyhow!("the driver reports {:?}", error.0))?))
    }

    pub fn name(&self) -> Result<String> {
        Ok(self.0.name()?)
    }

    /// Has the driver compile `entry`, with a limit of `registers` for each thread or none.
    pub fn load<T>(&self, entry: &Entry<T>, registers: Option<u32>) -> Result<Kernel<T>> {
        let ptx = match registers {
            Some(limit) => ptx_builder::with_max_registers(PTX.into(), entry.name(), limit)?,
            None => PTX.into(),
        };
        let function = self.0.load_module(ptx.into())?.load_function(entry.name())?;
        Ok(Kernel { function, task: PhantomData })
    }

    /// Copies `grid` to texture memory, where it stays until the program ends.
    pub fn texture<const N: usize>(&self, grid: &Grid<N, N>) -> Result<TextureMap<f32, N, N>> {
        let array = Box::leak(Box::new(TextureArray::new(&self.0, grid)?));
        // SAFETY: the array is never dropped, and the program has no other context.
        Ok(unsafe { array.field() })
    }

    /// Runs `task`, whose constants are in `image`, in blocks of `warps` warps. Only the kernel is
    /// timed.
    pub fn run<T: Task>(
        &self,
        kernel: &Kernel<T>,
        warps: u32,
        task: T,
        image: &Image,
        inputs: &[T::Input],
    ) -> Result<Run<T::Output>> {
        let mut on_host = Container::with_layout(Host, |layout| {
            Ok(Job {
                task,
                inputs: layout.view(inputs.len())?,
                outputs: layout.view(inputs.len())?,
            })
        })?;
        let job = on_host.view();
        on_host.slice_mut(job.inputs).copy_from_slice(inputs);
        let constants = Buffer::from_image(Device(self.0.clone()), image)?;
        let (mut work, stream) = (on_host.to(Device(self.0.clone()))?, self.0.new_stream()?);

        let shape = LaunchConfig {
            grid_dim: (job.inputs.len().div_ceil(32 * warps), 1, 1),
            block_dim: (32 * warps, 1, 1),
            shared_mem_bytes: 4 * simt::RESERVED_WORDS,
        };
        let mut seconds = Vec::new();
        for _ in 0..WARM_UPS + REPEATS {
            let mut launch = stream.launch_builder(&kernel.function);
            launch.record_kernel_launch(sys::CUevent_flags::CU_EVENT_DEFAULT);
            // SAFETY: an `Entry<T>` has these parameters and takes this shape, and `elapsed_ms` waits
            // for it before either arena is touched again.
            let events = unsafe { launch.arg(&constants).arg(&mut work).launch(shape) }?;
            let (start, end) = events.context("the launch was not timed")?;
            seconds.push(1e-3 * f64::from(start.elapsed_ms(&end)?));
        }
        on_host.copy_from(&work)?;
        let outputs = on_host.slice(job.outputs).to_vec();
        Ok(Run { outputs, seconds: seconds.split_off(WARM_UPS) })
    }
}

impl<T> Kernel<T> {
    /// Returns the number of registers of a thread, and its local memory in bytes.
    pub fn resources(&self) -> Result<[i32; 2]> {
        Ok([self.function.num_regs()?, self.function.local_size_bytes()?])
    }
}
