//! How modules are divided into cells.

use algebra::Real;
use bytemuck::AnyBitPattern;
use vecmem::{ConstArena, View};

/// The segmentation that a kind of module has.
#[derive(Clone, Copy, Debug, PartialEq, AnyBitPattern)]
#[repr(C)]
pub(crate) struct Design<S: Real> {
    /// The centre of cell (0, 0), in mm.
    pub origin: [S; 2],
    pub pitch: [S; 2],
    pub thickness: S,
    pub bins: [u32; 2],
}

/// The segmentation of every module.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Readout<S: Real> {
    pub(crate) designs: View<Design<S>>,
    pub(crate) design_of_module: View<u32>,
}

impl<S: Real> Readout<S> {
    #[inline(always)]
    pub(crate) fn modules(&self) -> u32 {
        self.design_of_module.len()
    }

    #[inline(always)]
    pub(crate) fn design(&self, constants: ConstArena<'_>, module: u32) -> Design<S> {
        self.designs.get(constants, self.design_of_module.get(constants, module))
    }
}
