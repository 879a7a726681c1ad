//! Brings a batch's cells to where the kernels run, either as the host has grouped them or by
//! decoding raw records, which are events as a raw file stores them.
//!
//! A *run* is the consecutive cells of one module in one event. Its *slot* is
//! `event * modules + module`.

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
    /// The time of each cell. It is empty unless clustering has a time window, or modules measure time.
    pub(crate) times: View<f32>,
    /// The first cell and the slot of each run. An extra entry after the `run_count` runs marks the
    /// end of the last.
    pub(crate) runs: View<ModuleCells>,
    pub(crate) cell_count: DeviceCount,
    pub(crate) run_count: DeviceCount,
}
