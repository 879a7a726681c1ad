//! Runs a sequence of stages on batches of events. It knows no stage by name.
//!
//! | type | is |
//! | --- | --- |
//! | [`Stage`] | a step of the reconstruction: typed inputs and outputs, and the kernels that it launches |
//! | [`Data`], [`Constant`] | what stages exchange: arrays of one batch, and tables that all batches share |
//! | [`Chain`] | a checked sequence of stages with its constants, made from a [`Setup`] |
//! | [`Device`], [`Program`], [`Stream`], [`Executor`] | what a back end implements |
//! | [`Modules`], [`Grid`], [`ArenaMirror`], [`PinnedPool`] | what the back ends for GPUs have in common |
//! | [`Worker`] | runs batches on one stream, in an arena that grows to fit them |
//!
//! `docs/architecture.md` follows an event through these.

mod allocation;
mod budget;
mod chain;
mod constants;
mod data;
mod device;
mod events;
mod grid;
mod launcher;
mod mirror;
mod modules;
mod outputs;
mod pinned;
mod plan;
mod report;
mod sequence;
mod setup;
mod stage;
mod stream;
#[cfg(test)]
pub(crate) mod testing;
mod worker;

pub(crate) use allocation::Region;
pub use budget::Budget;
pub use chain::Chain;
pub use constants::{Const, Constant, Constants};
pub use data::{Data, DataSet, InputWriter, Kind, PerEvent};
pub use device::{BatchDefaults, Device, Program};
pub use events::EventList;
pub use grid::{GpuSize, Grid};
pub use launcher::{AnyKernel, Executor, KernelShape, Launcher, run_blocks};
pub use mirror::ArenaMirror;
pub use modules::{Entry, ModuleFormat, ModuleSource, Modules};
pub(crate) use outputs::Rows;
pub use pinned::{PinnedPool, PinnedResource};
pub(crate) use plan::GrowingBuffer;
pub use plan::{Placer, Plan};
pub use report::{MemoryPlan, PlannedData};
pub use sequence::{Placement, SequenceEdit};
pub use setup::{Options, Setup};
pub use stage::{AnyStage, DeviceCode, Stage};
pub use stream::{COPY_IN, COPY_OUT, Job, Mode, StageTimes, Stream};
pub use worker::{Delivery, Worker};
