//! A chain on the card: its kernels and its constants.

use std::sync::Arc;

use traccc_core::host::results::Precision;
use traccc_core::host::{Chain, Error, Precise, StepperKind};
use vecmem::Buffer;
use vecmem::cuda::Device;

use crate::Gpu;
use crate::driver::{Describe, Module};

/// The kernels that do not step, and those that do.
fn ptx(precision: Precision, stepper: StepperKind) -> [&'static str; 2] {
    let [common, helix, rkn] = if precision == Precision::F32 {
        [
            include_str!("../ptx/common-f32.ptx"),
            include_str!("../ptx/helix-f32.ptx"),
            include_str!("../ptx/rkn-f32.ptx"),
        ]
    } else {
        [
            include_str!("../ptx/common-f64.ptx"),
            include_str!("../ptx/helix-f64.ptx"),
            include_str!("../ptx/rkn-f64.ptx"),
        ]
    };
    [common, if stepper == StepperKind::Helix { helix } else { rkn }]
}

/// The entry points of `ptx`, with the size of each one's last parameter.
fn entries(ptx: &'static str) -> impl Iterator<Item = (&'static str, usize)> {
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
    modules: Vec<(Module, Vec<(&'static str, usize)>)>,
}

impl<S: Precise> Program<S> {
    /// Has the driver compile the kernels that `chain` needs, and copies its constants to the card.
    pub fn new(gpu: Gpu, chain: Arc<Chain<S>>) -> Result<Self, Error> {
        let load = |ptx| {
            Ok((
                Module::load(&gpu.context, ptx).while_doing("loading the kernels")?,
                entries(ptx).collect(),
            ))
        };
        let modules = ptx(S::PRECISION, chain.stepper())
            .into_iter()
            .map(load)
            .collect::<Result<_, Error>>()?;
        let constants = Buffer::from_image(Device(Arc::clone(&gpu.context)), chain.image())?;
        Ok(Self { gpu, chain, constants, modules })
    }

    /// The module with the entry point `name`, if that takes an argument of `size` bytes.
    pub(crate) fn module(&self, name: &str, size: usize) -> Result<&Module, Error> {
        let found = self.modules.iter().find(|(_, entries)| entries.contains(&(name, size)));
        found.map(|(module, _)| module).ok_or_else(|| {
            Error::Backend(format!("the PTX of `{name}` is stale: run `cargo xtask kernels`"))
        })
    }
}

#[test]
fn every_variant_has_the_same_entry_points() {
    let names = |precision, stepper| -> Vec<_> {
        ptx(precision, stepper).into_iter().flat_map(entries).map(|entry| entry.0).collect()
    };
    let first = names(Precision::F32, StepperKind::Helix);
    assert!(first.contains(&"sort_cells") && first.contains(&"fit_tracks"));
    assert_eq!(first, names(Precision::F32, StepperKind::Rkn));
    assert_eq!(first, names(Precision::F64, StepperKind::Helix));
    assert_eq!(first, names(Precision::F64, StepperKind::Rkn));
}
