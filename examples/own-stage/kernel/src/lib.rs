//! The kernels of three stages. The CPU runs this source, and the build script compiles it for a GPU.
#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(abi_ptx, stdarch_nvptx))]

mod helix_fit;
mod isolation;
mod lever_arm;

pub use helix_fit::FitHelix;
pub use isolation::{ConePt, Isolate, IsolatedTracks};
pub use lever_arm::{LeverArm, MeasureLeverArm};

#[cfg(target_arch = "nvptx64")]
traccc_ptx::entries! { blocks:
    fit_helix = FitHelix;
    isolate = Isolate;
    measure_lever_arm = MeasureLeverArm;
}

#[cfg(target_arch = "nvptx64")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    // SAFETY: a trap has no preconditions.
    unsafe { core::arch::nvptx::trap() }
}
