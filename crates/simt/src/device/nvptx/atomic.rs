//! Atomic operations in PTX, NVIDIA's portable assembly. They are atomic among the threads of one
//! GPU, but not with respect to the host.
#![allow(unsafe_code)]

use crate::atomic::Atomic;

/// Implements [`Atomic`] for `$int`, whose values are held in PTX registers of class `$register`.
macro_rules! ptx_atomic {
    ($int:ident, $register:ident, $($method:ident = $instruction:literal),+) => {
        impl Atomic for $int {
            #[inline(always)]
            unsafe fn load(at: *mut Self) -> Self {
                // SAFETY: the caller promises a valid address. In PTX, a volatile load is a relaxed
                // atomic load.
                unsafe { at.read_volatile() }
            }
            $(
            #[inline(always)]
            unsafe fn $method(at: *mut Self, value: Self) -> Self {
                let old: $int;
                // SAFETY: the caller promises a valid address, which is in global memory because
                // the arrays that kernels share (`vecmem`'s arenas) are.
                unsafe {
                    core::arch::asm!(
                        "{{ .reg .u64 at; cvta.to.global.u64 at, {1};",
                        concat!("atom.global.", $instruction, " {0}, [at], {2}; }}"),
                        out($register) old, in(reg64) at, in($register) value, options(nostack)
                    )
                };
                old
            }
        )+}
    };
}

ptx_atomic!(u32, reg32, fetch_add = "add.u32", fetch_min = "min.u32", fetch_max = "max.u32");
ptx_atomic!(u64, reg64, fetch_add = "add.u64", fetch_min = "min.u64", fetch_max = "max.u64");
