//! Brings a batch's cells to where the kernels run: as the host has grouped them, or by decoding raw records.

mod decode;
#[cfg(feature = "std")]
pub(crate) mod host;

pub use decode::{CheckChannels, DecodeRecords};
use traccc_model::records::{Cell, ModuleCells};
use vecmem::View;

use crate::kernel::DeviceCount;

/// The cells of a batch, grouped by event and module.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Cells {
    pub(crate) cells: View<Cell>,
    /// Empty unless clustering has a time window.
    pub(crate) times: View<f32>,
    /// One more than `run_count`, for the end of the last.
    pub(crate) runs: View<ModuleCells>,
    pub(crate) cell_count: DeviceCount,
    pub(crate) run_count: DeviceCount,
}
