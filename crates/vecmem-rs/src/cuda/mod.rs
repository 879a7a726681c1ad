//! Memory from the CUDA driver, asynchronous copies, and launches.
//!
//! # Launching a kernel
//!
//! A container can be passed to cudarc's launch builder as one argument. The kernel receives it as
//! three parameters: the base address, the size in bytes and the view. A [`Buffer`](crate::Buffer)
//! gives only the address and the size, and a view can also be passed by itself.
//!
//! ```text
//! #[unsafe(no_mangle)]
//! pub unsafe extern "ptx-kernel" fn keep_odd(
//!     base: *const u8, bytes: usize, numbers: View<u32>,
//!     odd_base: *mut u8, odd_bytes: usize, odd: AppendView<u32>,
//! ) {
//!     let input = unsafe { ConstArena::from_raw(base, bytes) };
//!     let output = unsafe { Arena::from_raw(odd_base, odd_bytes) };
//!     let i = simt::thread::index_1d();
//!     if i < numbers.len() && numbers.get(input, i) % 2 == 1 {
//!         odd.push(output, numbers.get(input, i));
//!     }
//! }
//! ```
//!
//! ```no_run
//! use vecmem::cuda::cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
//! use vecmem::cuda::{self, Device, Pinned};
//! use vecmem::{AppendBuffer, CachingPool, Host, Vector};
//!
//! let context = CudaContext::new(0)?;
//! let stream = context.new_stream()?;
//! # let ptx = cuda::cudarc::nvrtc::Ptx::from_file("keep_odd.ptx");
//! let keep_odd = context.load_module(ptx)?.load_function("keep_odd")?;
//! let pool = CachingPool::new(Device(context.clone()));
//!
//! let numbers = Vector::from_slice(Pinned(context), &[2u32, 7, 4])?;
//! let mut on_device = Vector::zeroed_like(&pool, &numbers)?;
//! let mut odd = AppendBuffer::<u32, _>::with_capacity(&pool, 3)?;
//! cuda::scope(&stream, |queue| {
//!     let (numbers, odd) = (queue.copy(&numbers, &mut on_device)?, queue.hold(&mut odd));
//!     let mut launch = stream.launch_builder(&keep_odd);
//!     // SAFETY: the parameters match, and the scope holds both containers until it has waited.
//!     unsafe { launch.arg(&numbers).arg(&odd).launch(LaunchConfig::for_num_elems(3)) }?;
//!     Ok(())
//! })?;
//! assert_eq!(*odd.to_vector(Host)?, [7]);
//! # Ok::<(), vecmem::Error>(())
//! ```
//!
//! Whoever launches a kernel must ensure that, until the kernel is done, nothing frees or writes
//! the kernel's memory, or reads what the kernel writes. Only later work on the same stream is
//! exempt. Neither a pool nor a synchronous copy waits for kernels. A container that is held as a
//! [`Queued`] meets this condition for kernels on the stream of its [`scope`].
//!
//! # The host cannot read device memory
//!
//! Reading device memory takes a copy to the host, whatever adaptors wrap the resource:
//!
//! ```no_run
//! # use vecmem::{CachingPool, Host, Vector, cuda::{self, Device}};
//! # let context = cuda::cudarc::driver::CudaContext::new(0)?;
//! let numbers = Vector::<u32, _>::zeroed(CachingPool::new(Device(context)), 4)?.to(Host)?;
//! assert_eq!(numbers[0], 0);
//! assert_eq!(numbers.view().get(numbers.const_arena(), 0), 0);
//! # Ok::<(), vecmem::Error>(())
//! ```
//!
//! Without the copy there is no slice, and no arena for the view:
//!
//! ```compile_fail,E0608
//! # use vecmem::{CachingPool, Host, Vector, cuda::{self, Device}};
//! # let context = cuda::cudarc::driver::CudaContext::new(0)?;
//! let numbers = Vector::<u32, _>::zeroed(CachingPool::new(Device(context)), 4)?;
//! assert_eq!(numbers[0], 0);
//! # Ok::<(), vecmem::Error>(())
//! ```
//!
//! ```compile_fail,E0599
//! # use vecmem::{CachingPool, Host, Vector, cuda::{self, Device}};
//! # let context = cuda::cudarc::driver::CudaContext::new(0)?;
//! let numbers = Vector::<u32, _>::zeroed(CachingPool::new(Device(context)), 4)?;
//! assert_eq!(numbers.view().get(numbers.const_arena(), 0), 0);
//! # Ok::<(), vecmem::Error>(())
//! ```
//!
//! # A kernel cannot be given the host's heap
//!
//! ```no_run
//! # use vecmem::{Vector, cuda::cudarc::driver::{LaunchArgs, PushKernelArg}};
//! fn pass<'a>(launch: &mut LaunchArgs<'a>, numbers: &'a Vector<u32, vecmem::cuda::Managed>) {
//!     launch.arg(numbers);
//! }
//! ```
//!
//! ```compile_fail,E0277
//! # use vecmem::{Vector, cuda::cudarc::driver::{LaunchArgs, PushKernelArg}};
//! fn pass<'a>(launch: &mut LaunchArgs<'a>, numbers: &'a Vector<u32, vecmem::Host>) {
//!     launch.arg(numbers);
//! }
//! ```

mod buffer;
pub(crate) mod driver;
mod launch;
mod library;
mod memory;
mod queue;

/// The version of cudarc whose contexts and streams this module takes.
pub use cudarc;
pub use driver::wait;
pub use library::prefer_driver_to_stub;
pub use memory::{Device, Managed, Pinned};
pub use queue::{Queue, Queued, scope};
