//! A chain loaded on an OpenCL device: its kernels and its constants.

use std::io::read_to_string;
use std::sync::{Arc, LazyLock};

use flate2::read::GzDecoder;
use traccc_core::runtime::{
    Chain, Entry, KernelShape, ModuleFormat, Modules, Program, Setup, Stream,
};
use traccc_model::Error;
use vecmem::Buffer;
use vecmem::opencl::Device;

use crate::Gpu;
use crate::devices::MIN_THREADS;
use crate::launches::local_bytes;
use crate::stream::OpenClStream;

const FORMAT: ModuleFormat = ModuleFormat { backend: "opencl", shipped, entries };

/// Returns the OpenCL C of the shipped module `name`, which is unpacked on first use.
fn shipped(name: &str) -> &'static str {
    macro_rules! unpacked {
        ($name:literal) => {{
            static TEXT: LazyLock<String> = LazyLock::new(|| {
                let packed = include_bytes!(concat!("../modules/", $name, ".cl.gz"));
                read_to_string(GzDecoder::new(&packed[..])).expect("a shipped module is intact")
            });
            &TEXT
        }};
    }
    traccc_core::match_shipped_module!(name, unpacked)
}

/// Lists the entry points of `text`, from the comment that `opencl-builder` puts before each.
fn entries(text: &'static str) -> Vec<Entry> {
    let entry = |line: &'static str| {
        let (name, size) = line.strip_prefix("// entry ")?.split_once(' ')?;
        Some((name, size.parse().ok()?))
    };
    text.lines().filter_map(entry).collect()
}

/// The device's resources that all streams of one chain share.
#[derive(Debug)]
pub(crate) struct OpenClProgram {
    pub chain: Arc<Chain>,
    pub constants: Buffer<Device>,
    pub modules: Modules<Arc<opencl3::program::Program>>,
    pub gpu: Gpu,
}

impl OpenClProgram {
    /// Makes the chain of `setup`, has the driver compile the modules that it needs, and copies its constants
    /// to the device.
    pub fn new(gpu: Gpu, setup: &Setup) -> Result<Self, Error> {
        let (chain, device) = (traccc_core::standard::chain(setup, Vec::new())?, &gpu.device);
        let mut needed = 0;
        chain.for_each_kernel(|_, kernel| {
            if let KernelShape::Blocks { shared_words, .. } = kernel.shape {
                needed = needed.max(local_bytes(MIN_THREADS as u32, shared_words));
            }
        })?;
        if needed > device.local_bytes {
            let cause = format!(
                "it has {} bytes of local memory, and a kernel needs {needed}",
                device.local_bytes
            );
            return Err(gpu.unusable(&cause));
        }
        let modules = Modules::load(&chain, FORMAT, |sources| device.compiler.modules(sources))?;
        let constants = Buffer::from_image(device.memory.clone(), chain.image())?;
        Ok(Self { chain: Arc::new(chain), constants, modules, gpu })
    }
}

impl Program for OpenClProgram {
    fn chain(&self) -> &Arc<Chain> {
        &self.chain
    }

    fn new_stream(self: Arc<Self>) -> Result<Box<dyn Stream>, Error> {
        Ok(Box::new(OpenClStream::new(self)?))
    }
}

#[test]
fn single_precision_needs_no_doubles_and_has_the_same_entry_points() {
    for group in ["common", "trigger", "planes", "through", "helix", "rkn", "general"] {
        let [single, double] =
            ["f32", "f64"].map(|precision| shipped(&format!("{group}-{precision}")));
        let has_doubles = |text: &str| {
            text.split(|c: char| !c.is_ascii_alphabetic()).any(|word| word == "double")
        };
        assert!(!has_doubles(single) && has_doubles(double), "{group}");
        let [single, double] = [single, double]
            .map(|text| Vec::from_iter(entries(text).into_iter().map(|entry| entry.0)));
        assert!(single.len() >= 3 && single == double, "{group}");
    }
}
