//! Choosing a device, refusing one, and the cache of programs. These tests need rustc.

use std::process::Command;

use crate::cli::Shell;

/// A folder with a small event, and a stand-in for the OpenCL library. That passes calls on to the real one,
/// but can misdescribe the device: see `stand_in.rs`.
struct StandIn(Shell);

impl StandIn {
    fn new() -> Self {
        let shell =
            Shell::new().with_small_event().with("stand_in.rs", include_str!("stand_in.rs"));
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

#[test]
#[ignore = "needs an OpenCL device"]
fn an_unfit_device_is_refused_with_the_reason_and_auto_passes_over_it() {
    let device = StandIn::new();
    for (traits, flags, reason) in [
        ("gpu no-atomics", "", "lacks 64-bit atomics"),
        ("gpu fast-math", "", "fails the self-test in single precision"),
        ("gpu no-f64", " --precision f64", "lacks double precision"),
        ("gpu small-local", "", "less than 33 KiB of local memory"),
    ] {
        let refusal = device.run(traits, &format!("reco in --backend opencl{flags}"), 1);
        assert!(refusal.contains(reason) && refusal.contains("OpenCL device 0"), "{refusal}");
        if traccc::gpu_count().is_err() {
            let chosen = device.run(traits, &format!("reco in{flags}"), 0);
            assert!(chosen.contains("CPU thread") && chosen.contains(reason), "{chosen}");
        }
        assert!(device.run(traits, "devices", 0).contains(reason));
    }
}

#[test]
#[ignore = "needs an OpenCL device"]
fn auto_prefers_cuda_and_takes_only_a_gpu_through_opencl() {
    let (device, has_cuda) = (StandIn::new(), traccc::gpu_count().is_ok());
    for (traits, flags) in [("gpu no-f64 least-local", "-o opencl"), ("gpu", "--devices all")] {
        let said = device.run(traits, &format!("reco in {flags}"), 0);
        assert_eq!(said.contains("through OpenCL (second choice, since "), !has_cuda, "{said}");
    }
    assert!(!device.run("cpu", "reco in -o other", 0).contains("through OpenCL"));
    let [opencl, other] = ["opencl", "other"]
        .map(|folder| device.0.read(&format!("{folder}/event000000004-track_params.csv")));
    assert!(opencl == other && opencl.lines().count() > 10);
}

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
