//! The GPU's entry points, and the typed names by which the host loads them.
#![allow(unsafe_code)]

use core::marker::PhantomData;

use covfie::{Affine, Array, Cylindrical, Linear, LinearMap, Morton, TextureMap};

use crate::{Lookups, Propagation};

type MortonMap<const N: usize> = Affine<Linear<Morton<Array<[f32; N]>, N>>, f32, N>;

/// The name of an entry point that takes a buffer of constants and a container of a
/// [`Job<T>`](crate::Job).
pub struct Entry<T> {
    name: &'static str,
    task: PhantomData<T>,
}

impl<T> Entry<T> {
    pub fn name(&self) -> &'static str {
        self.name
    }
}

macro_rules! entries {
    ($($constant:ident, $name:ident: $task:ty = $loop:ident;)+) => {$(
        pub const $constant: Entry<$task> = Entry { name: stringify!($name), task: PhantomData };

        /// Runs the job's task on each of its inputs.
        ///
        /// # Safety
        ///
        /// The arenas must be those that the job's views point into. The launch must have a thread
        /// for each input, in blocks of whole warps with the shared memory that `simt` reserves.
        #[cfg(target_arch = "nvptx64")]
        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn $name(
            constants: *const u8,
            constant_bytes: usize,
            work: *mut u8,
            work_bytes: usize,
            job: crate::Job<$task>,
        ) {
            // SAFETY: by the caller's promise; and each thread writes only its own output.
            unsafe {
                let constants = vecmem::ConstArena::from_raw(constants, constant_bytes);
                let work = vecmem::Arena::from_raw(work, work_bytes);
                crate::grid::$loop(&job, constants, work, &simt::DeviceBlock::new());
            }
        }
    )+};
}

entries! {
    PROPAGATE, propagate: Propagation = apart;
    PROPAGATE_IN_LOCKSTEP, propagate_in_lockstep: Propagation = in_lockstep;
    XYZ_STRIDED, xyz_strided: Lookups<LinearMap<f32, 3, 3>> = apart;
    XYZ_MORTON, xyz_morton: Lookups<MortonMap<3>> = apart;
    XYZ_TEXTURE, xyz_texture: Lookups<TextureMap<f32, 3, 3>> = apart;
    RZ_STRIDED, rz_strided: Lookups<Cylindrical<LinearMap<f32, 2, 2>>> = apart;
    RZ_MORTON, rz_morton: Lookups<Cylindrical<MortonMap<2>>> = apart;
    RZ_TEXTURE, rz_texture: Lookups<Cylindrical<TextureMap<f32, 2, 2>>> = apart;
}

#[cfg(target_arch = "nvptx64")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    // SAFETY: a trap has no preconditions.
    unsafe { core::arch::nvptx::trap() }
}
