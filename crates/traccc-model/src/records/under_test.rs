//! The comparison of a track with a device under test.

use bytemuck::{Pod, Zeroable};

use super::{ColumnType, TableLayout, TableRow};

/// Where a track crosses the device under test, and how far the device's nearest hit is from there. The track is
/// fitted without that device. A value that does not apply is 0.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct UnderTest {
    /// 1 if the track is fitted and passes at least three standard deviations inside a module of the device.
    pub crosses: u32,
    /// The position of that module in the setting `planes.under_test`, counted from 0.
    pub module: u32,
    /// The track's local position on the module, in mm.
    pub local: [f32; 2],
    /// The variances of that position, in mm².
    pub variance: [f32; 2],
    /// 1 if the module has any measurement in the event.
    pub has_hit: u32,
    /// 1 if the nearest measurement is close enough to be the track's; see `planes.match_distance`.
    pub is_matched: u32,
    /// The position of the nearest measurement minus the track's, in mm.
    pub residual: [f32; 2],
    /// The variances of that residual, in mm².
    pub residual_variance: [f32; 2],
}

impl UnderTest {
    /// The row of a track that does not cross the device.
    pub const MISSED: Self = Self {
        crosses: 0,
        module: 0,
        local: [0.0; 2],
        variance: [0.0; 2],
        has_hit: 0,
        is_matched: 0,
        residual: [0.0; 2],
        residual_variance: [0.0; 2],
    };
}

impl TableRow for UnderTest {
    const LAYOUT: &'static TableLayout = &TableLayout {
        name: "under_test",
        columns: &[
            ("crosses", ColumnType::U32),
            ("module", ColumnType::U32),
            ("local0", ColumnType::F32),
            ("local1", ColumnType::F32),
            ("var_local0", ColumnType::F32),
            ("var_local1", ColumnType::F32),
            ("has_hit", ColumnType::U32),
            ("is_matched", ColumnType::U32),
            ("residual0", ColumnType::F32),
            ("residual1", ColumnType::F32),
            ("var_residual0", ColumnType::F32),
            ("var_residual1", ColumnType::F32),
        ],
    };
}
