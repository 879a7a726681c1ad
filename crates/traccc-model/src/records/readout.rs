//! How a module is divided into cells, and how precisely its clusters locate a track.
//!
//! Suppose that a track's path through the sensor is L cells long on one axis, and that it fires N
//! cells. It has crossed the inner N − 2 completely. The rest of the path, L − (N − 2), is called
//! the *overhang*. The overhang lies in the two end cells, and is shared between them in proportion
//! to their charges. Using those two charges, which is known as the head-tail rule, locates the
//! track far better than the mean of all the cells does.

use algebra::{Gap, Integer, Scalar, Vector3};

use super::{Cluster, unpack};

/// Clusters are divided into size classes by their length on one axis. These are the least lengths
/// of the classes, in cells.
pub const SIZE_CLASSES: [u32; 6] = [1, 2, 3, 4, 6, 10];
/// The number of equal bins of the overhang, which runs from 0 to 2 cells.
pub const OVERHANG_BINS: u32 = 8;
/// The number of [`ClusterResponse`]s for one axis of one [`CellGrid`]: one for each size class and
/// bin of overhang.
pub const RESPONSES: u32 = SIZE_CLASSES.len() as u32 * OVERHANG_BINS;

/// The segmentation of one kind of module into cells, in the form that the kernels use.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct CellGrid<S: Scalar> {
    /// The local position of the centre of cell (0, 0), minus the Lorentz shift, in mm.
    pub origin: [S; 2],
    /// The size of a cell on each axis, in mm.
    pub pitch: [S; 2],
    /// The sensor's thickness divided by the pitch on each axis, or 0 if the thickness is not
    /// known.
    pub depth: [S; 2],
    /// The number of cells on each axis.
    pub bins: [S::Integer; 2],
    /// Padding, which fills the record up to its alignment.
    pub gap: Gap<S, 2>,
}

algebra::pod!(CellGrid<S: Scalar> { origin, pitch, depth, bins, gap });
algebra::wide!(CellGrid<S: Scalar> { origin, pitch, depth, bins, gap });

/// The position correction and the variance for clusters of one size class and bin of overhang.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct ClusterResponse<S: Scalar> {
    /// The fraction of [`ClusterExtent::shift`] that is applied to the position.
    pub gain: S,
    /// A further shift for each unit of the cluster's charge asymmetry, in cells. It does not
    /// depend on the track.
    pub fixed_gain: S,
    /// The variance of the corrected position, in cells².
    pub variance: S,
    /// The variance in cells² if the cluster's end cells have equal charges, as they always do with
    /// a binary readout.
    pub symmetric_variance: S,
}

algebra::pod!(ClusterResponse<S: Scalar> { gain, fixed_gain, variance, symmetric_variance });
algebra::wide!(ClusterResponse<S: Scalar> { gain, fixed_gain, variance, symmetric_variance });

/// A cluster's extent on one axis, compared with a track's path through the sensor.
#[derive(Clone, Copy, Debug)]
pub struct ClusterExtent<S: Scalar> {
    /// The midpoint of the cluster's first and last channels.
    pub middle: S,
    /// The offset from `middle` to where the charges of the end cells put the track, in cells.
    pub shift: S,
    /// By how many cells the cluster is too long or too short for the track.
    pub excess: S,
    /// The index of the cluster's [`ClusterResponse`] among the [`RESPONSES`] of the axis.
    pub response: S::Integer,
    /// Whether the cluster touches the module's edge, and so may be truncated.
    pub is_cut: S::Mask,
}

/// A row of equal cells, and a track's path through them.
#[derive(Clone, Copy, Debug)]
pub struct EqualCells<S> {
    /// The centre of cell 0, in mm.
    pub origin: S,
    /// The width of a cell, in mm.
    pub pitch: S,
    /// The length of the path, in cells.
    pub path: S,
}

impl<S: Scalar> EqualCells<S> {
    /// Returns the equal cells in which the head-tail rule gives the right position for a cluster of unequal cells.
    /// They are as wide as its end cells on average, and leave the track the same overhang.
    ///
    /// The cluster runs from the channel `low` to `high`. `edges` are where the first of these cells begins and
    /// ends, and then the last, and `path` is the length of the track's path. Both are in mm.
    #[inline(always)]
    pub fn equivalent_to([low, high]: [S; 2], edges: [S; 4], path: S) -> Self {
        let pitch = ((edges[1] - edges[0]) + (edges[3] - edges[2])) * S::HALF;
        Self {
            origin: (low + high).mul_add(-pitch, edges[1] + edges[2]) * S::HALF,
            pitch,
            path: (path - (edges[2] - edges[1])) / pitch + (high - low - S::ONE),
        }
    }
}

/// Returns whether a module with `bins` cells on its two axes measures the coordinate `axis`.
/// Strips do not measure the coordinate along their length. A module of a single cell measures
/// both.
#[inline(always)]
pub fn measures<I: Integer>(bins: [I; 2], axis: usize) -> I::Mask {
    !bins[axis].is_at_most(1u32) | bins[1 - axis].equals(1u32)
}

impl<S: Scalar> CellGrid<S> {
    /// Returns the length in cells, on each axis, of the path through the sensor of a track whose
    /// local unit direction is `direction`.
    #[inline(always)]
    pub fn path(&self, direction: Vector3<S>) -> [S; 2] {
        // The floor of 10⁻³ keeps the path finite for a track in the sensor's plane.
        let inverse = S::ONE / direction.z.abs().greater(S::of(1e-3));
        [direction.x.abs() * inverse * self.depth[0], direction.y.abs() * inverse * self.depth[1]]
    }

    /// Compares `cluster` on `axis` with a track whose path through the sensor is `path` cells long
    /// there.
    #[inline(always)]
    pub fn extent(&self, cluster: &Cluster<S::Integer>, axis: usize, path: S) -> ClusterExtent<S> {
        let (low, high) = (unpack(cluster.low)[axis], unpack(cluster.high)[axis]);
        let (size, mut class) = (high - low + 1, S::Integer::from(0));
        for i in 1..SIZE_CLASSES.len() {
            class = class + S::Integer::count(!size.is_below(SIZE_CLASSES[i]));
        }
        let overhang = path - (S::of_integer(size) - S::TWO);
        // The overhang, limited to the 0 to 2 cells that the two end cells can hold.
        let possible = S::TWO.lesser(overhang).greater(S::ZERO);
        let bin = (possible * S::of(f64::from(OVERHANG_BINS) / 2.0)).bin(OVERHANG_BINS.into());
        ClusterExtent {
            middle: S::of_integer(low + high) * S::HALF,
            shift: cluster.asymmetry::<S>(axis) * possible * S::HALF,
            excess: (overhang - possible).abs(),
            response: class * OVERHANG_BINS + bin,
            is_cut: (low.equals(0u32) | (high + 1).equals(self.bins[axis]))
                & S::ZERO.is_below(overhang),
        }
    }
}
