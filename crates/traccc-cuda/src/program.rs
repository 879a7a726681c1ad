//! A chain loaded on a GPU: its kernels and its constants.
//!
//! Here a *module* is a unit of PTX, NVIDIA's portable assembly code, with one *entry point* for
//! each kernel. A module is either *shipped* with this crate, or is a user's stage's *own*.

use std::sync::Arc;

use traccc_core::runtime::{Chain, DeviceCode, Program, Setup, Stream};
use traccc_model::results::Precision;
use traccc_model::{Error, NavigatorKind, StepperKind};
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

/// Returns the PTX of three modules: the kernels that do not propagate tracks, the kernels that do,
/// and the optional ones (raw input, other clustering rules, vertexing and selections).
fn ptx(precision: Precision, stepper: StepperKind, navigator: NavigatorKind) -> [&'static str; 3] {
    macro_rules! modules {
        ($($name:literal),+) => {
            [$(module_text($name, include_str!(concat!("../ptx/", $name, ".ptx")))),+]
        };
    }
    let [common, trigger, helix, rkn, general] = if precision == Precision::F32 {
        modules!("common-f32", "trigger-f32", "helix-f32", "rkn-f32", "general-f32")
    } else {
        modules!("common-f64", "trigger-f64", "helix-f64", "rkn-f64", "general-f64")
    };
    match (navigator, stepper) {
        (NavigatorKind::Layers, StepperKind::Helix) => [common, helix, trigger],
        (NavigatorKind::Layers, _) => [common, rkn, trigger],
        _ => [common, general, trigger],
    }
}

/// An entry point's name, and the size in bytes of its last parameter, which is the kernel's
/// struct.
type Entry = (&'static str, usize);

/// Lists the entry points of `ptx`. The size is read from the last parameter's declaration, which
/// ends in `[size]`.
fn entries(ptx: &'static str) -> impl Iterator<Item = Entry> {
    ptx.split(".entry ").skip(1).filter_map(|entry| {
        let (name, rest) = entry.split_once('(')?;
        let size = rest.split_once(')')?.0.rsplit_once('[')?.1.split_once(']')?.0;
        Some((name, size.parse().ok()?))
    })
}

/// Returns the PTX that a user's stage brings in its `device_code`, if there is any.
fn own_ptx(device_code: &[DeviceCode]) -> Option<&'static str> {
    device_code.iter().find(|code| code.backend == "cuda").map(|code| code.module)
}

/// A module that the driver has compiled.
#[derive(Debug)]
struct LoadedModule {
    /// The module's PTX if it comes from a user's stage, or `None` for a shipped module.
    own_ptx: Option<&'static str>,
    module: Arc<Module>,
    entries: Vec<Entry>,
}

/// The GPU resources that all streams of one chain share.
#[derive(Debug)]
pub(crate) struct CudaProgram {
    pub gpu: Gpu,
    pub chain: Arc<Chain>,
    pub constants: Buffer<Device>,
    modules: Vec<LoadedModule>,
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
        let mut kernels = Vec::new();
        chain.for_each_kernel(|stage, name, code| kernels.push((stage, name, own_ptx(code))))?;

        let mut modules = Vec::new();
        for ptx in ptx(setup.options.precision, chain.stepper(), chain.navigator()) {
            let entries = Vec::from_iter(entries(ptx));
            if kernels.iter().any(|kernel| entries.iter().any(|entry| entry.0 == kernel.1)) {
                modules.push(LoadedModule { own_ptx: None, module: gpu.module(ptx)?, entries });
            }
        }
        for (stage, name, own_ptx) in kernels {
            let stage_error = |cause| Error::Sequence { stage, cause };
            match own_ptx {
                Some(ptx) if modules.iter().all(|loaded| loaded.own_ptx != own_ptx) => {
                    let module = gpu.module(ptx).map_err(|error| stage_error(error.to_string()))?;
                    modules.push(LoadedModule { own_ptx, module, entries: entries(ptx).collect() });
                }
                None if !modules
                    .iter()
                    .flat_map(|own| &own.entries)
                    .any(|entry| entry.0 == name) =>
                {
                    return Err(stage_error(format!(
                        "it has no device code for `cuda` with the kernel `{name}`"
                    )));
                }
                _ => {}
            }
        }
        let constants = Buffer::from_image(Device(Arc::clone(&gpu.context)), chain.image())?;
        Ok(Self { gpu, chain: Arc::new(chain), constants, modules, _texture })
    }

    /// Returns the module whose entry point `name` takes an argument of `size` bytes. That is the
    /// stage's own module if `device_code` has one, and otherwise a shipped one.
    pub fn module(
        &self,
        device_code: &[DeviceCode],
        name: &str,
        size: usize,
    ) -> Result<&Module, Error> {
        let ptx = own_ptx(device_code);
        let mut modules = self.modules.iter();
        let found = modules.find(|own| own.entries.contains(&(name, size)) && own.own_ptx == ptx);
        found.map(|own| &*own.module).ok_or_else(|| {
            Error::Backend(match ptx {
                None => format!("the PTX of `{name}` is stale: run `cargo xtask kernels`"),
                Some(_) => format!(
                    "a stage's PTX has no entry point `{name}` for a kernel of {size} bytes"
                ),
            })
        })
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
    let names = |precision, stepper, navigator| -> Vec<_> {
        let entries = ptx(precision, stepper, navigator).into_iter().flat_map(entries);
        entries.map(|entry| entry.0).collect()
    };
    let first = names(Precision::F32, StepperKind::Helix, NavigatorKind::Layers);
    assert!(first.contains(&"sort_cells") && first.contains(&"fit_tracks"));
    for precision in [Precision::F32, Precision::F64] {
        assert_eq!(first, names(precision, StepperKind::Helix, NavigatorKind::Layers));
        assert_eq!(first, names(precision, StepperKind::Rkn, NavigatorKind::Layers));
        assert_eq!(first, names(precision, StepperKind::Rkn, NavigatorKind::Portals));
    }
}
