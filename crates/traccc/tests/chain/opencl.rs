//! What is particular to the OpenCL back end: choosing a device, refusing one, and the cache of programs.
//!
//! The tests that compare its results with the CPU's are in the modules `opencl` of the other files.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::process::Command;
use std::ptr::null;

use opencl3::command_queue::{create_command_queue, enqueue_read_buffer, release_command_queue};
use opencl3::context::context::{CL_CONTEXT_DEVICES, get_context_info};
use opencl3::event::Event;
use opencl3::memory::{CL_MEM_CONTEXT, get_mem_object_info};
use traccc::{Backend, Error};

use crate::back_ends::On;
use crate::cli::Shell;
use crate::driver::Trap;
use crate::support::*;

/// Fills `bytes` from `offset` in `buffer`, as a framework's own code would.
///
/// # Safety
///
/// `buffer` must be a `cl_mem`.
pub unsafe fn read_buffer(buffer: *mut c_void, offset: usize, bytes: &mut [u8]) {
    let context = get_mem_object_info(buffer, CL_MEM_CONTEXT).unwrap().to_ptr() as *mut c_void;
    let device = get_context_info(context, CL_CONTEXT_DEVICES).unwrap().to_vec_intptr()[0];
    // SAFETY: the handles are the buffer's own, and the copy blocks.
    unsafe {
        let (queue, to) =
            (create_command_queue(context, device as _, 0).unwrap(), bytes.as_mut_ptr());
        drop(Event::new(
            enqueue_read_buffer(queue, buffer, 1, offset, bytes.len(), to.cast(), 0, null())
                .unwrap(),
        ));
        release_command_queue(queue).unwrap();
    }
}

#[test]
fn without_a_driver_the_program_says_so() {
    let shell = Shell::new();
    shell.fails("reco --backend opencl", "OpenCL");
    let [list, _] = shell.run("devices", 0);
    assert!(
        list.contains("--backend opencl\n  not usable: ") && list.ends_with("cpu\n  usable\n"),
        "{list}"
    );
}

#[test]
#[ignore = "needs an OpenCL device"]
fn a_panic_in_a_kernel_names_its_stage_and_spares_the_device() {
    let builder = to_the_end().backend(On::opencl().0);
    let error =
        builder.clone().stage("fit", Trap(2)).build().unwrap().reconstruct(&SMALL[1]).unwrap_err();
    assert!(matches!(&error, Error::Gpu { stages, .. } if stages == &["faulty"]), "{error}");
    assert!(error.to_string().contains("`fault` has panicked"), "{error}");
    On(Backend::OpenCl).one(&builder, &SMALL[1]);
}

#[test]
#[ignore = "needs an OpenCL device"]
fn a_texture_is_refused() {
    let builder =
        on_cpu().field(traccc::io::solenoid(2.0, 1200.0, 5200.0).unwrap()).field_texture(true);
    let error = builder.backend(On::opencl().0).build().unwrap_err();
    assert!(error.to_string().contains("needs the CUDA back end"), "{error}");
}

/// A folder with a small event, and a stand-in for the OpenCL library. That passes calls on to the real one,
/// but can misdescribe the device: see `opencl/stand_in.rs`.
struct StandIn(Shell);

impl StandIn {
    fn new() -> Self {
        let shell =
            Shell::new().with_small_event().with("stand_in.rs", include_str!("opencl/stand_in.rs"));
        let real = std::env::var("OPENCL_DYLIB_PATH").map(|path| {
            format!("{path} -Wl,-rpath,{}", std::path::Path::new(&path).parent().unwrap().display())
        });
        let mut rustc = Command::new("rustc");
        rustc
            .args(["--edition=2024", "--crate-type=cdylib", "stand_in.rs"])
            .current_dir(shell.path(""));
        rustc.arg(format!(
            "-Clink-args=-Wl,--no-as-needed {}",
            real.as_deref().unwrap_or("-l:libOpenCL.so.1")
        ));
        assert!(rustc.status().unwrap().success());
        Self(shell)
    }

    /// Runs the program on a device with these `traits`, checks its exit status, and returns all that it prints.
    fn run(&self, traits: &str, arguments: &str, status: i32) -> String {
        let mut command = Command::new(env!("CARGO_BIN_EXE_traccc"));
        command.args(arguments.split(' ')).current_dir(self.0.path("")).env("STAND_IN", traits);
        command.env("OPENCL_DYLIB_PATH", self.0.path("libstand_in.so"));
        if traits.contains("own-cache") {
            command.env("XDG_CACHE_HOME", self.0.path("cache"));
        }
        let output = command.output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(status), "{traits}: {text}");
        text
    }
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs an OpenCL device"]
fn an_unfit_device_is_refused_with_the_reason_and_auto_passes_over_it() {
    let device = StandIn::new();
    for (traits, flags, reason) in [
        ("gpu no-atomics", "", "lacks 64-bit atomics"),
        ("gpu fast-math", "", "fails the self-test in single precision"),
        ("gpu no-f64", " --precision f64", "lacks double precision"),
        ("gpu small-local", "", "1024 bytes of local memory"),
    ] {
        let refusal = device.run(traits, &format!("reco in --backend opencl{flags}"), 1);
        assert!(refusal.contains(reason) && refusal.contains("OpenCL device 0"), "{refusal}");
        if traccc::gpu_count().is_err() {
            let chosen = device.run(traits, &format!("reco in{flags}"), 0);
            assert!(chosen.contains("CPU thread") && chosen.contains(reason), "{chosen}");
        }
        assert!(traits.contains("local") || device.run(traits, "devices", 0).contains(reason));
    }
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs an OpenCL device"]
fn auto_prefers_cuda_and_takes_only_a_gpu_through_opencl() {
    let (device, has_cuda) = (StandIn::new(), traccc::gpu_count().is_ok());
    for (traits, flags) in [("gpu no-f64", "-o opencl"), ("gpu", "--devices all")] {
        assert_eq!(
            device.run(traits, &format!("reco in {flags}"), 0).contains("through OpenCL"),
            !has_cuda
        );
    }
    assert!(!device.run("cpu", "reco in -o other", 0).contains("through OpenCL"));
    let [opencl, other] = ["opencl", "other"]
        .map(|folder| device.0.read(&format!("{folder}/event000000004-track_params.csv")));
    assert!(opencl == other && opencl.lines().count() > 10);
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs an OpenCL device"]
fn a_compiled_module_is_cached_and_a_damaged_one_is_compiled_again() {
    let device = StandIn::new();
    let compiles = || {
        let log = device.run("own-cache", "reco in --backend opencl --until measurements -v", 0);
        log.contains("is compiling")
    };
    assert!(compiles() && !compiles());
    let mut files = std::fs::read_dir(device.0.path("cache/traccc/opencl-1")).unwrap();
    std::fs::write(files.next().unwrap().unwrap().path(), [7; 100]).unwrap();
    assert!(compiles() && !compiles());
}
