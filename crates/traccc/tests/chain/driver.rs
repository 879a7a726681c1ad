//! A driver that cannot be used, and a kernel that faults.
#![allow(unsafe_code)]

use std::process::Command;

use traccc::sequence::{DeviceCode, Launcher, PerTrack, Stage, Tracks};
use traccc::{Backend, Error};
use traccc_core::kernel::{ItemKernel, Memory};

use crate::cli::Shell;
use crate::support::*;

/// Compiles a stand-in for the driver to `path`. Each of `functions` is a name, parameters and a body.
#[cfg(target_os = "linux")]
fn mock_driver(shell: &Shell, path: &str, functions: &[(&str, &str, &str)]) {
    let source = functions.iter().map(|(name, parameters, body)| {
        format!("#[no_mangle] pub extern \"C\" fn {name}({parameters}) -> i32 {{ {body} }}\n")
    });
    std::fs::write(shell.path("cuda.rs"), String::from_iter(source)).unwrap();
    std::fs::create_dir_all(shell.path(path).parent().unwrap()).unwrap();
    let mut rustc = Command::new("rustc");
    rustc.args(["--crate-type=cdylib", "-Clink-arg=-Wl,-soname,libcuda.so.1"]);
    rustc.arg(shell.path("cuda.rs")).arg("-o").arg(shell.path(path));
    assert!(rustc.status().unwrap().success());
}

/// Checks that with these library `folders`, `cuda` fails and `auto` falls back to the CPU, and that both
/// report `cause`.
#[cfg(target_os = "linux")]
fn falls_back(shell: &Shell, folders: &str, cause: &str) {
    for (backend, status) in [("cuda", 1), ("auto", 0)] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_traccc"));
        command.args(["reco", "in", "--backend", backend]).current_dir(shell.path(""));
        command.env("OCL_ICD_VENDORS", shell.path("no-drivers"));
        let output = command.env("LD_LIBRARY_PATH", folders).output().unwrap();
        let errors = String::from_utf8(output.stderr).unwrap();
        assert!(errors.contains(cause), "{errors}");
        assert_eq!(output.status.code(), Some(status), "{errors}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_driver_that_is_too_old_is_named_even_behind_the_toolkits_stub() {
    let shell = Shell::new().with_small_event();
    let old = [("cuDriverGetVersion", "version: &mut i32", "*version = 10020; 0")];
    mock_driver(&shell, "driver/libcuda.so.1", &old);
    mock_driver(&shell, "stubs/libcuda.so", &[("cuDriverGetVersion", "", "34")]);
    falls_back(&shell, "stubs:driver", "too old: it is for CUDA 10.2, and 11.4 or later");
    std::fs::copy(shell.path("stubs/libcuda.so"), shell.path("stubs/libcuda.so.1")).unwrap();
    falls_back(&shell, "stubs", "CUDA_ERROR_STUB_LIBRARY");
}

#[cfg(target_os = "linux")]
#[test]
fn a_gpu_that_refuses_the_kernels_falls_back_to_the_cpu() {
    let shell = Shell::new().with_small_event();
    let functions = [
        ("cuDriverGetVersion", "version: &mut i32", "*version = 12080; 0"),
        ("cuInit", "", "0"),
        ("cuDeviceGet", "device: &mut i32", "*device = 0; 0"),
        ("cuDeviceGetName", "name: &mut [u8; 5]", "*name = *b\"mock\\0\"; 0"),
        ("cuDeviceGetAttribute", "value: &mut i32", "*value = 8; 0"),
        ("cuDevicePrimaryCtxRetain", "context: &mut usize", "*context = 8; 0"),
        ("cuDevicePrimaryCtxRelease_v2", "", "0"),
        ("cuCtxGetCurrent", "context: &mut usize", "*context = 8; 0"),
        ("cuCtxSetCurrent", "", "0"),
        ("cuModuleLoadData", "", "218"),
    ];
    mock_driver(&shell, "driver/libcuda.so", &functions);
    falls_back(&shell, "driver", "CUDA_ERROR_INVALID_PTX while loading the kernels");
}

/// A stage, and its kernel, that faults on the GPU. It holds the kernel's number of items.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Trap(pub u32);

impl ItemKernel for Trap {
    type Item = u32;
    const NAME: &'static str = "fault";

    fn capacity(&self) -> u32 {
        self.0
    }

    fn items(&self, _: Memory<'_>) -> u32 {
        self.0
    }

    fn run(&self, _: Memory<'_>, _: u32) {}
}

/// A module whose only kernel traps.
const TRAP: &str = ".version 6.3\n.target sm_75\n.address_size 64
        .visible .entry fault(.param .u64 a, .param .u64 b, .param .align 4 .b8 c[8], .param .u32 d,
            .param .align 4 .b8 e[4]) { trap; }";

/// The same for OpenCL, which cannot trap. With one item the kernel writes far outside its buffer, and with
/// more it reports a panic.
const OPENCL_TRAP: &str = "// entry fault 4
    kernel void fault(global char *a, global char *b, uint2 c, uint d, uint items, local uint *shared,
        global uint *fault, uint launch) { if (items == 1) b[1ul << 46] = 1; else *fault = launch; }";

// SAFETY: it touches no memory that is allocated.
unsafe impl Stage<f32> for Trap {
    const NAME: &'static str = "faulty";
    const DEVICE_CODE: &'static [DeviceCode] =
        &[DeviceCode::new("cuda", TRAP), DeviceCode::new("opencl", OPENCL_TRAP)];
    type Inputs = (Tracks<f32>,);
    type Outputs = (PerTrack<u32>,);

    fn launch<L>(&self, _: Self::Inputs, _: Self::Outputs, launcher: &mut Launcher<'_>) {
        launcher.items(*self);
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_fault_under_cuda_names_its_stage() {
    check_fault(Backend::Cuda, "a_fault_under_cuda_names_its_stage");
}

#[test]
#[ignore = "needs a GPU with OpenCL"]
fn a_fault_under_opencl_names_its_stage() {
    check_fault(Backend::OpenCl, "a_fault_under_opencl_names_its_stage");
}

fn check_fault(backend: Backend, test: &str) {
    // A fault ends the process's use of the GPU, so the test runs itself in a child process.
    const STREAMS: &str = "TRACCC_TEST_STREAMS";
    let Ok(streams) = std::env::var(STREAMS) else {
        for streams in ["1", "4"] {
            let mut own = Command::new(std::env::current_exe().unwrap());
            own.args(["--ignored", test]).env(STREAMS, streams);
            let output = own.output().unwrap();
            let text = String::from_utf8(output.stdout).unwrap();
            assert!(output.status.success() && text.contains(" 1 passed"), "{text}");
        }
        return;
    };
    let builder = to_the_end().backend(backend).batch(1).streams(streams.parse().unwrap());
    let faulty = builder.stage("fit", Trap(1)).build().unwrap();
    let error = faulty.reconstruct_all(&SMALL).unwrap_err();
    let Error::Gpu { stages, .. } = &error else { panic!("{error}") };
    assert!(stages.contains(&"faulty") && (streams != "1" || stages.len() == 1), "{error}");
    assert!(faulty.reconstruct(&SMALL[1]).is_err());
}
