//! A chain on the card: its kernels and its constants.

use std::sync::Arc;

use traccc_core::host::results::Precision;
use traccc_core::host::{Chain, Error, NavigatorKind, Precise, Setup, StepperKind};
use vecmem::Buffer;
use vecmem::cuda::Device;

use crate::Gpu;
use crate::driver::Module;
use crate::texture::FieldTexture;

/// The kernels that do not step, those that do, and those that not every chain needs.
fn ptx(precision: Precision, stepper: StepperKind, navigator: NavigatorKind) -> [&'static str; 3] {
    let [common, trigger, helix, rkn, general] = if precision == Precision::F32 {
        [
            include_str!("../ptx/common-f32.ptx"),
            include_str!("../ptx/trigger-f32.ptx"),
            include_str!("../ptx/helix-f32.ptx"),
            include_str!("../ptx/rkn-f32.ptx"),
            include_str!("../ptx/general-f32.ptx"),
        ]
    } else {
        [
            include_str!("../ptx/common-f64.ptx"),
            include_str!("../ptx/trigger-f64.ptx"),
            include_str!("../ptx/helix-f64.ptx"),
            include_str!("../ptx/rkn-f64.ptx"),
            include_str!("../ptx/general-f64.ptx"),
        ]
    };
    match (navigator, stepper) {
        (NavigatorKind::Layers, StepperKind::Helix) => [common, helix, trigger],
        (NavigatorKind::Layers, _) => [common, rkn, trigger],
        _ => [common, general, trigger],
    }
}

/// An entry point's name, and the size of its last parameter.
type Entry = (&'static str, usize);

fn entries(ptx: &'static str) -> impl Iterator<Item = Entry> {
    ptx.split(".entry ").skip(1).filter_map(|entry| {
        let (name, rest) = entry.split_once('(')?;
        let size = rest.split_once(')')?.0.rsplit_once('[')?.1.split_once(']')?.0;
        Some((name, size.parse().ok()?))
    })
}

/// What all streams of one chain share.
#[derive(Debug)]
pub struct Program<S: Precise> {
    pub(crate) gpu: Gpu,
    pub(crate) chain: Arc<Chain<S>>,
    pub(crate) constants: Buffer<Device>,
    /// Each with its PTX, if that is a user's.
    modules: Vec<(Option<&'static str>, Arc<Module>, Vec<Entry>)>,
    /// The stepper of `chain` has its handle.
    _texture: Option<FieldTexture>,
}

impl<S: Precise> Program<S> {
    /// Makes the chain of `setup`, has the driver compile its kernels, and copies its constants to
    /// the card. With `uses_texture`, the texture units interpolate the field map.
    pub fn new(gpu: Gpu, setup: &Setup, uses_texture: bool) -> Result<Self, Error> {
        let (chain, _texture) = if uses_texture {
            FieldTexture::chain(&gpu, setup).map(|(chain, texture)| (chain, Some(texture)))?
        } else {
            (Chain::new(setup)?, None)
        };
        let ours = ptx(S::PRECISION, chain.stepper(), chain.navigator());
        let ours = ours.into_iter().take(if chain.has_trigger_kernels() { 3 } else { 2 });
        let ours = ours.map(|ptx| Ok((None, gpu.module(ptx)?, entries(ptx).collect())));
        let own = chain.own_ptx().map(|(stage, ptx)| {
            let module = gpu
                .module(ptx)
                .map_err(|error| Error::Sequence { stage, cause: error.to_string() })?;
            Ok((Some(ptx), module, entries(ptx).collect()))
        });
        let modules = ours.chain(own).collect::<Result<_, Error>>()?;
        let constants = Buffer::from_image(Device(Arc::clone(&gpu.context)), chain.image())?;
        Ok(Self { gpu, chain: Arc::new(chain), constants, modules, _texture })
    }

    /// Its chain.
    pub fn chain(&self) -> &Chain<S> {
        &self.chain
    }

    /// Our module with the entry point `name`, or a user's `ptx`; if that takes an argument of `size` bytes.
    pub(crate) fn module(
        &self,
        ptx: Option<&str>,
        name: &str,
        size: usize,
    ) -> Result<&Module, Error> {
        let found =
            self.modules.iter().find(|module| module.2.contains(&(name, size)) && module.0 == ptx);
        found.map(|module| &*module.1).ok_or_else(|| {
            Error::Backend(match ptx {
                None => format!("the PTX of `{name}` is stale: run `cargo xtask kernels`"),
                Some(_) => format!(
                    "a stage's PTX has no entry point `{name}` for a kernel of {size} bytes"
                ),
            })
        })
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
