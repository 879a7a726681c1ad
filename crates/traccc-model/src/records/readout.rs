//! How a module is divided into cells, and how well its clusters place a track.
//!
//! A track whose path through the sensor is L cells long on an axis, and which fires N, has crossed
//! the inner N − 2 whole. The rest, its *overhang* L − (N − 2), lies in the two end cells, and is
//! shared between them as their charges are. That places it far better than a mean of all cells.

use algebra::{Gap, Integer, Scalar, Vector3};

use super::{Cluster, unpack};

/// The least length, in cells, of each class of clusters.
pub const SIZE_CLASSES: [u32; 6] = [1, 2, 3, 4, 6, 10];
/// Equal bins of the overhang, from 0 to 2.
pub const OVERHANG_BINS: u32 = 8;
/// Responses for one axis of one design.
pub const RESPONSES: u32 = SIZE_CLASSES.len() as u32 * OVERHANG_BINS;

/// The segmentation that a kind of module has.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct CellGrid<S: Scalar> {
    /// The centre of cell (0, 0), less the Lorentz shift, in mm.
    pub origin: [S; 2],
    pub pitch: [S; 2],
    /// The thickness over the pitch; 0 if it is not known.
    pub depth: [S; 2],
    pub bins: [S::Integer; 2],
    pub gap: Gap<S, 2>,
}

algebra::pod!(CellGrid<S: Scalar> { origin, pitch, depth, bins, gap });
algebra::wide!(CellGrid<S: Scalar> { origin, pitch, depth, bins, gap });

/// How well the clusters of one size and overhang place a track.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct ClusterResponse<S: Scalar> {
    /// The share of [`ClusterExtent::shift`] to apply.
    pub gain: S,
    /// A further shift, in cells, for each unit of the cluster's asymmetry. It does not depend on the track.
    pub fixed_gain: S,
    /// The variance of the position, in cells².
    pub variance: S,
    /// That of a cluster whose end cells have equal charges, as all have from a binary readout.
    pub symmetric_variance: S,
}

algebra::pod!(ClusterResponse<S: Scalar> { gain, fixed_gain, variance, symmetric_variance });
algebra::wide!(ClusterResponse<S: Scalar> { gain, fixed_gain, variance, symmetric_variance });

/// A cluster on one axis, against a track. All is in cells.
#[derive(Clone, Copy, Debug)]
pub struct ClusterExtent<S: Scalar> {
    pub middle: S,
    /// From `middle` to where the end cells' charges put the track.
    pub shift: S,
    /// By how much the cluster is too long or too short for the track.
    pub excess: S,
    /// Among the [`RESPONSES`] of the axis.
    pub response: S::Integer,
    /// Whether it touches the module's edge, and so may be cut short.
    pub is_cut: S::Mask,
}

/// Whether cells of these numbers tell anything of `axis`. Strips do not along themselves.
#[inline(always)]
pub fn measures<I: Integer>(bins: [I; 2], axis: usize) -> I::Mask {
    !bins[axis].is_at_most(1u32) | bins[1 - axis].equals(1u32)
}

impl<S: Scalar> CellGrid<S> {
    /// The path through the sensor on each axis, in cells, for a local `direction`.
    #[inline(always)]
    pub fn path(&self, direction: Vector3<S>) -> [S; 2] {
        let inverse = S::ONE / direction.z.abs().greater(S::of(1e-3));
        [direction.x.abs() * inverse * self.depth[0], direction.y.abs() * inverse * self.depth[1]]
    }

    #[inline(always)]
    pub fn extent(&self, cluster: &Cluster<S::Integer>, axis: usize, path: S) -> ClusterExtent<S> {
        let (low, high) = (unpack(cluster.low)[axis], unpack(cluster.high)[axis]);
        let (size, mut class) = (high - low + 1, S::Integer::from(0));
        for i in 1..SIZE_CLASSES.len() {
            class = class + S::Integer::count(!size.is_below(SIZE_CLASSES[i]));
        }
        let overhang = path - (S::of_integer(size) - S::TWO);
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
