//! Has the driver compile OpenCL C, with the options that keep the CPU's bits.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};

use opencl3::program::Program;
use traccc_core::runtime::ModuleSource;
use traccc_model::Error;
use vecmem::opencl::Context;

use crate::cache::CacheFile;
use crate::{DeviceInfo, locked};

/// Without the second option, a driver may round divisions and square roots wrongly. The third silences
/// warnings, which some drivers print.
const OPTIONS: &str = "-cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt -w";
/// The most characters of a driver's log that an error quotes.
const MAX_LOG: usize = 1000;

/// A module's program, once it has been compiled. Its lock is held meanwhile.
type Slot = Arc<Mutex<Option<Arc<Program>>>>;

/// The compiler of one device.
#[derive(Debug)]
pub(crate) struct Compiler {
    context: Arc<Context>,
    /// The names of the device and its driver.
    target: String,
    /// The modules by the address of their text. They are kept because a change of the detector's conditions
    /// builds a new chain, which uses the same kernels.
    modules: Mutex<HashMap<usize, Slot>>,
}

impl Compiler {
    pub fn new(context: Arc<Context>, info: &DeviceInfo) -> Self {
        Self {
            context,
            target: format!("{} {}", info.name, info.driver),
            modules: Mutex::default(),
        }
    }

    /// Compiles `text` with the usual options and the `further` ones, without the cache on disk.
    pub fn compile(&self, text: &str, further: &str) -> Result<Program, Error> {
        let built = Program::create_and_build_from_source(
            self.context.get(),
            text,
            &format!("{OPTIONS}{further}"),
        );
        built.map_err(|log| {
            let log = String::from_iter(log.trim().chars().take(MAX_LOG));
            Error::Backend(format!("the OpenCL driver cannot compile the kernels: {log}"))
        })
    }

    fn compile_or_read(&self, source: &ModuleSource) -> Result<Program, Error> {
        let file = CacheFile::new(&[&self.target, OPTIONS, source.text]);
        if let Some(binary) = file.as_ref().and_then(CacheFile::read)
            && let Ok(program) =
                Program::create_and_build_from_binary(self.context.get(), &[&binary], OPTIONS)
        {
            return Ok(program);
        }
        tracing::info!(module = source.name, "the OpenCL driver is compiling kernels");
        let program = self.compile(source.text, "")?;
        let binary = || Ok(program.get_binaries().map_err(io::Error::other)?.concat());
        if let Some(Err(error)) = file.map(|file| file.write(binary)) {
            tracing::info!(%error, "the compiled kernels cannot be cached");
        }
        Ok(program)
    }

    fn module(&self, source: &ModuleSource) -> Result<Arc<Program>, Error> {
        let slot =
            Arc::clone(locked(&self.modules).entry(source.text.as_ptr().addr()).or_default());
        let mut slot = locked(&slot);
        let program = slot.take().map_or_else(|| self.compile_or_read(source).map(Arc::new), Ok)?;
        Ok(Arc::clone(slot.insert(program)))
    }

    /// Returns the program of each of `sources`. They are compiled side by side, if threads can be started.
    pub fn modules(&self, sources: &[ModuleSource]) -> Vec<Result<Arc<Program>, Error>> {
        std::thread::scope(|scope| {
            for source in sources.iter().skip(1) {
                // A compiler that is built on LLVM expects as much stack as a program's main thread has.
                _ = std::thread::Builder::new()
                    .stack_size(8 << 20)
                    .spawn_scoped(scope, || self.module(source));
            }
            sources.iter().map(|source| self.module(source)).collect()
        })
    }
}
