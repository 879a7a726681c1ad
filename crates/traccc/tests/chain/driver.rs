//! A driver that is too old, and a kernel that faults.
#![allow(unsafe_code)]

use std::process::Command;

use traccc::sequence::{Launcher, PerTrack, Stage, Tracks};
use traccc::{Backend, Error};
use traccc_core::kernel::{ItemKernel, Memory};

use crate::cli::Shell;
use crate::support::*;

#[cfg(target_os = "linux")]
#[test]
fn a_driver_that_is_too_old_is_named() {
    let library = r#"#[no_mangle] pub extern "C" fn cuDriverGetVersion(version: &mut i32) -> i32 {
        *version = 10020; 0 }"#;
    let shell = Shell::new().with_small_event().with("cuda.rs", library);
    let mut rustc = Command::new("rustc");
    rustc
        .arg("--crate-type=cdylib")
        .arg(shell.path("cuda.rs"))
        .arg("--out-dir")
        .arg(shell.path(""));
    assert!(rustc.status().unwrap().success());
    for (backend, status) in [("cuda", 1), ("auto", 0)] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_traccc"));
        command.args(["reco", "in", "--backend", backend]).current_dir(shell.path(""));
        let output = command.env("LD_LIBRARY_PATH", shell.path("")).output().unwrap();
        let errors = String::from_utf8(output.stderr).unwrap();
        assert!(errors.contains("too old: it is for CUDA 10.2, and 11.4 or later"), "{errors}");
        assert_eq!(output.status.code(), Some(status));
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Trap(u32);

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

// SAFETY: it touches no memory.
unsafe impl Stage<f32> for Trap {
    const NAME: &'static str = "faulty";
    const PTX: &'static str = ".version 6.3\n.target sm_75\n.address_size 64
        .visible .entry fault(.param .u64 a, .param .u64 b, .param .align 4 .b8 c[8], .param .u32 d,
            .param .align 4 .b8 e[4]) { trap; }";
    type Inputs = (Tracks<f32>,);
    type Outputs = (PerTrack<u32>,);

    fn launch(&self, _: Self::Inputs, _: Self::Outputs, launcher: &mut Launcher<'_>) {
        launcher.items(*self);
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_fault_on_the_gpu_names_its_stage() {
    // A fault ends the process's use of the card, so the test runs itself in another.
    const STREAMS: &str = "TRACCC_TEST_STREAMS";
    let Ok(streams) = std::env::var(STREAMS) else {
        for streams in ["1", "4"] {
            let mut own = Command::new(std::env::current_exe().unwrap());
            own.args(["--ignored", "a_fault_on_the_gpu_names_its_stage"]).env(STREAMS, streams);
            let output = own.output().unwrap();
            let text = String::from_utf8(output.stdout).unwrap();
            assert!(output.status.success() && text.contains(" 1 passed"), "{text}");
        }
        return;
    };
    let builder = to_the_end().backend(Backend::Cuda).batch(1).streams(streams.parse().unwrap());
    let faulty = builder.stage("fit", Trap(1)).build().unwrap();
    let error = faulty.reconstruct_all(&SMALL).unwrap_err();
    let Error::Gpu { stages, .. } = &error else { panic!("{error}") };
    assert!(stages.contains(&"faulty") && (streams != "1" || stages.len() == 1), "{error}");
    assert!(faulty.reconstruct(&SMALL[1]).is_err());
}
