//! The segmentation and the cluster errors of every module, and the refinement of a cluster's position for a
//! track of known direction. [`CellGrid::extent`] has the rule.

#[cfg(feature = "std")]
pub(crate) mod host;

use algebra::{Integer, Mask, Real, Scalar, Vector3};
use traccc_model::records::{CellGrid, ClusterResponse, EqualCells, NONE, RESPONSES, unpack};
use traccc_model::records::{Cluster, LocalMeasurement};
use vecmem::{ConstArena, View};

/// Where one module's entries are in the tables of [`Readout`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(8))]
pub(crate) struct ModuleIndices<I: Integer = u32> {
    /// The index of the module's [`CellGrid`].
    pub design: I,
    /// The index of the module's first [`ClusterResponse`], with the bit [`DEAD`](Self::DEAD) set if the module
    /// is dead.
    pub responses: I,
}

algebra::pod!(ModuleIndices<I: Integer> { design, responses });
algebra::wide!(ModuleIndices<I: Integer> { design, responses });

impl ModuleIndices {
    /// The bit that marks a dead module. A separate array for it would make track finding spill registers on a
    /// GPU.
    pub const DEAD: u32 = 1 << 31;
}

/// The segmentation, the cluster errors and the dead-module flag of every module.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Readout<S: Real> {
    /// The distinct segmentations, which modules share.
    pub(crate) designs: View<CellGrid<S>>,
    /// The table indices of each module.
    pub(crate) module_indices: View<ModuleIndices>,
    /// The cluster responses, ordered by segmentation, axis, size class and overhang.
    pub(crate) responses: View<ClusterResponse<S>>,
    /// The edges of the cells on the axes where these are unequal, in mm from [`CellGrid::origin`].
    pub(crate) edges: View<S>,
    /// For each module and axis, the index of its first edge, or `NONE` if its cells are equal. It is empty if all are.
    pub(crate) first_edges: View<u32>,
}

/// Where the edges of the cells on one axis of a module are.
#[derive(Clone, Copy)]
pub(crate) struct Edges<I: Integer> {
    /// Whether the cells are unequal. If not, their edges are not known.
    pub are_known: I::Mask,
    first: I,
}

/// A track's path through a sensor, with what is needed to refine that module's clusters for it.
pub(crate) struct SensorPath<S: Scalar> {
    pub design: CellGrid<S>,
    first_response: S::Integer,
    /// The length of the path along each local axis, in cells.
    pub path: [S; 2],
}

/// A measurement, corrected for the direction of one track.
#[derive(Clone, Copy)]
pub(crate) struct Refined<S: Scalar> {
    pub point: LocalMeasurement<S>,
    /// The number of cells by which the cluster is too long or too short for the track, on the worse axis. An
    /// axis on which the module's edge may have cut the cluster does not count.
    pub excess: S,
}

impl<T: Real> Readout<T> {
    /// Returns the number of modules.
    #[inline(always)]
    pub(crate) fn modules(&self) -> u32 {
        self.module_indices.len()
    }

    /// Returns whether the conditions mark `module` as dead.
    #[inline(always)]
    pub(crate) fn is_dead<I: Integer>(&self, constants: ConstArena<'_>, module: I) -> I::Mask {
        !(self.module_indices.gather::<ModuleIndices<I>>(constants, module).responses
            & ModuleIndices::DEAD)
            .equals(0u32)
    }

    /// Returns the segmentation of `module`.
    #[inline(always)]
    pub(crate) fn design<S: Scalar<Number = T>>(
        &self,
        constants: ConstArena<'_>,
        module: S::Integer,
    ) -> CellGrid<S> {
        self.designs.gather(
            constants,
            self.module_indices.gather::<ModuleIndices<S::Integer>>(constants, module).design,
        )
    }

    /// Returns whether any module has cells of unequal width.
    #[inline(always)]
    pub(crate) fn has_unequal_cells(&self) -> bool {
        !self.first_edges.is_empty()
    }

    /// Returns the edges on `axis` of `module`, for the active `lanes`. The detector must have unequal cells.
    #[inline(always)]
    pub(crate) fn edges<I: Integer>(
        &self,
        constants: ConstArena<'_>,
        lanes: I::Mask,
        module: I,
        axis: usize,
    ) -> Edges<I> {
        let first: I = self.first_edges.gather(constants, (module * 2 + axis as u32).masked(lanes));
        let are_known = lanes & !first.equals(NONE);
        Edges { are_known, first: first.masked(are_known) }
    }

    /// Returns where the cell `channel` begins and ends, in mm from [`CellGrid::origin`].
    #[inline(always)]
    pub(crate) fn cell<S: Scalar<Number = T>>(
        &self,
        constants: ConstArena<'_>,
        edges: Edges<S::Integer>,
        channel: S::Integer,
    ) -> [S; 2] {
        // A lane whose edges are not known may have any channel.
        let index = (edges.first + channel).lesser(self.edges.len() - 2);
        [self.edges.gather(constants, index), self.edges.gather(constants, index + 1)]
    }

    /// Returns the equal cells that stand for those of `cluster` on `axis`, and the track's `path` in them.
    #[inline(always)]
    pub(crate) fn equal_cells<S: Scalar<Number = T>>(
        &self,
        constants: ConstArena<'_>,
        lanes: S::Mask,
        (design, path): (&CellGrid<S>, S),
        cluster: &Cluster<S::Integer>,
        axis: usize,
    ) -> EqualCells<S> {
        let mut cells = EqualCells { origin: design.origin[axis], pitch: design.pitch[axis], path };
        if self.has_unequal_cells() {
            let edges = self.edges(constants, lanes, cluster.module, axis);
            let (low, high) = (unpack(cluster.low)[axis], unpack(cluster.high)[axis]);
            let ([a, b], [c, d]) =
                (self.cell::<S>(constants, edges, low), self.cell::<S>(constants, edges, high));
            let own = EqualCells::equivalent_to(
                [S::of_integer(low), S::of_integer(high)],
                [a, b, c, d],
                path * cells.pitch,
            );
            cells.origin.set_if(edges.are_known, cells.origin + own.origin);
            cells.pitch.set_if(edges.are_known, own.pitch);
            cells.path.set_if(edges.are_known, own.path);
        }
        cells
    }

    /// Returns the path through the sensor of `module` for a track with this local `direction`.
    #[inline(always)]
    pub(crate) fn sensor_path<S: Scalar<Number = T>>(
        &self,
        constants: ConstArena<'_>,
        module: S::Integer,
        direction: Vector3<S>,
    ) -> SensorPath<S> {
        let ModuleIndices { design, responses } =
            self.module_indices.gather::<ModuleIndices<S::Integer>>(constants, module);
        let design: CellGrid<S> = self.designs.gather(constants, design);
        SensorPath {
            design,
            first_response: responses & !ModuleIndices::DEAD,
            path: design.path(direction),
        }
    }

    /// Corrects `point`, the centroid of `cluster`, for the track's path through the sensor. `extra_variance`,
    /// in cells², adds to its variances. A module of unknown thickness leaves `point` as it is.
    ///
    /// In cells, the position on an axis is m + g s + f a. Here m is the cluster's middle, a is the charge
    /// asymmetry of its end cells, s is the shift that a implies for this path, and g and f are the gains of
    /// the [`ClusterResponse`].
    #[inline(always)]
    pub(crate) fn refine<S: Scalar<Number = T>>(
        &self,
        constants: ConstArena<'_>,
        sensor_path: &SensorPath<S>,
        cluster: &Cluster<S::Integer>,
        mut point: LocalMeasurement<S>,
        extra_variance: S,
    ) -> Refined<S> {
        let (design, mut excess) = (&sensor_path.design, S::ZERO);
        let has_depth = S::ZERO.is_below(design.depth[0]);
        for axis in 0..if has_depth.any() { 2 } else { 0 } {
            let EqualCells { origin, pitch, path } = self.equal_cells(
                constants,
                has_depth,
                (design, sensor_path.path[axis]),
                cluster,
                axis,
            );
            let extent = design.extent(cluster, axis, path);
            let index = sensor_path.first_response + axis as u32 * RESPONSES + extent.response;
            let ClusterResponse::<S> { gain, fixed_gain, variance, symmetric_variance } =
                self.responses.gather(constants, index.masked(has_depth));
            // The excess length could be at either end. A cluster that is cut by the edge gets the variance of
            // a uniform distribution over half a cell, (1/2)²/12.
            let excess_variance = (extent.excess * S::HALF).squared()
                + S::select(extent.is_cut, S::of(1.0 / 48.0), S::ZERO);
            let asymmetry = cluster.asymmetry::<S>(axis);
            let centre = fixed_gain.mul_add(asymmetry, gain.mul_add(extent.shift, extent.middle));
            let local = centre.mul_add(pitch, origin);
            let variance = S::select(asymmetry.equals(S::ZERO), symmetric_variance, variance);
            point.local[axis].set_if(has_depth, local);
            point.variance[axis]
                .set_if(has_depth, (variance + excess_variance + extra_variance) * pitch.squared());
            excess.set_if(has_depth & !extent.is_cut, excess.greater(extent.excess));
        }
        Refined { point, excess }
    }
}
