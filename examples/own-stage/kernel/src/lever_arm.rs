//! The radii of a track's first and last hit, whose difference limits its momentum resolution.

use algebra::Vector3;
use bytemuck::{Pod, Zeroable};
use detray::geometry::SurfacesView;
use simt::Block;
use traccc_core::batch::Batch;
use traccc_core::fitting::Tracks;
use traccc_core::kernel::{BlockKernel, Memory};
use traccc_core::records::{ColumnType, TableLayout, TableRow};
use vecmem::View;

/// A row of the table `lever_arm`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct LeverArm {
    /// The distance of the innermost hit from the z axis, in mm.
    pub inner_r: f32,
    /// The distance of the outermost hit from the z axis, in mm.
    pub outer_r: f32,
}

impl TableRow for LeverArm {
    const LAYOUT: &'static TableLayout = &TableLayout {
        name: "lever_arm",
        columns: &[("inner_r", ColumnType::F32), ("outer_r", ColumnType::F32)],
    };
}

/// Measures the lever arm of every track, with a block for each event and a thread for each track.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MeasureLeverArm {
    pub surfaces: SurfacesView<f32>,
    pub batch: Batch,
    pub tracks: Tracks<f32>,
    pub rows: View<LeverArm>,
}

impl BlockKernel for MeasureLeverArm {
    type Item = u32;
    const NAME: &'static str = "measure_lever_arm";

    fn capacity(&self) -> u32 {
        self.batch.capacity()
    }

    #[inline(always)]
    fn blocks(&self, memory: Memory<'_>) -> u32 {
        self.batch.events(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, block: &impl Block, event: u32) {
        let indices = self.tracks.of_event(memory, event);
        block.for_each(
            indices.end - indices.start,
            #[inline(always)]
            |i| {
                let track = self.tracks.get(memory, indices.start + i);
                let radius = |hit: u32| {
                    let hit = self.tracks.hit(memory, event, &track, hit);
                    // Only a wire's hit would need the track's direction.
                    self.surfaces
                        .position(memory.constants, hit.module, hit.local, Vector3::ZERO)
                        .perp()
                };
                let row = LeverArm { inner_r: radius(0), outer_r: radius(track.hits - 1) };
                self.rows.set(memory.work, indices.start + i, row);
            },
        );
    }
}
