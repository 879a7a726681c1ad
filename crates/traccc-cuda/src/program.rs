//! A chain loaded on a GPU: its kernels and its constants.

use std::sync::Arc;

use traccc_core::runtime::{Chain, Entry, ModuleFormat, Modules, Program, Setup, Stream};
use traccc_model::Error;
use vecmem::Buffer;
use vecmem::cuda::Device;

use crate::Gpu;
use crate::driver::Module;
use crate::stream::CudaStream;
use crate::texture::FieldTexture;

/// Returns the module `name` from the folder `$TRACCC_KERNELS`, if that is set, and else the
/// `shipped` one.
#[cfg(feature = "kernels-from-folder")]
fn module_text(name: &str, shipped: &'static str) -> &'static str {
    std::env::var_os("TRACCC_KERNELS").map_or(shipped, |folder| {
        let path = std::path::Path::new(&folder).join(name).with_extension("ptx");
        std::fs::read_to_string(path).expect("TRACCC_KERNELS has every module").leak()
    })
}

#[cfg(not(feature = "kernels-from-folder"))]
fn module_text(_name: &str, shipped: &'static str) -> &'static str {
    shipped
}

const FORMAT: ModuleFormat = ModuleFormat { backend: "cuda", shipped, entries };

/// Returns the PTX of the shipped module `name`.
fn shipped(name: &str) -> &'static str {
    macro_rules! ptx {
        ($name:literal) => {
            include_str!(concat!("../ptx/", $name, ".ptx"))
        };
    }
    module_text(name, traccc_core::match_shipped_module!(name, ptx))
}

/// Lists the entry points of `ptx`. The size is read from the last parameter's declaration, which
/// ends in `[size]`.
fn entries(ptx: &'static str) -> Vec<Entry> {
    let entries = ptx.split(".entry ").skip(1).filter_map(|entry| {
        let (name, rest) = entry.split_once('(')?;
        let size = rest.split_once(')')?.0.rsplit_once('[')?.1.split_once(']')?.0;
        Some((name, size.parse().ok()?))
    });
    entries.collect()
}

/// The GPU resources that all streams of one chain share.
#[derive(Debug)]
pub(crate) struct CudaProgram {
    pub gpu: Gpu,
    pub chain: Arc<Chain>,
    pub constants: Buffer<Device>,
    pub modules: Modules<Arc<Module>>,
    /// The field's texture, kept alive here because the stepper of `chain` holds its handle.
    _texture: Option<FieldTexture>,
}

impl CudaProgram {
    /// Makes the chain of `setup`, has the driver compile the modules that it needs, and copies its
    /// constants to the GPU.
    pub fn new(gpu: Gpu, setup: &Setup) -> Result<Self, Error> {
        let (chain, _texture) = if setup.options.field_texture {
            FieldTexture::chain(&gpu, setup).map(|(chain, texture)| (chain, Some(texture)))?
        } else {
            (traccc_core::standard::chain(setup, Vec::new())?, None)
        };
        let modules = Modules::load(&chain, FORMAT, |sources| {
            sources.iter().map(|source| gpu.module(source.text)).collect()
        })?;
        let constants = Buffer::from_image(Device(Arc::clone(&gpu.context)), chain.image())?;
        Ok(Self { gpu, chain: Arc::new(chain), constants, modules, _texture })
    }
}

impl Program for CudaProgram {
    fn chain(&self) -> &Arc<Chain> {
        &self.chain
    }

    fn new_stream(self: Arc<Self>) -> Result<Box<dyn Stream>, Error> {
        Ok(Box::new(CudaStream::new(self)?))
    }
}

#[test]
fn every_variant_has_the_same_entry_points() {
    let names =
        |module: &str| Vec::from_iter(entries(shipped(module)).into_iter().map(|entry| entry.0));
    assert!(
        names("common-f32").contains(&"sort_cells") && names("helix-f32").contains(&"fit_tracks")
    );
    for group in ["common", "trigger", "planes", "through", "helix", "rkn", "general"] {
        assert_eq!(names(&format!("{group}-f32")), names(&format!("{group}-f64")));
    }
    assert!(names("helix-f32") == names("rkn-f32") && names("rkn-f32") == names("general-f32"));
}
