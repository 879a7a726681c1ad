//! Measurements as points in space.

use algebra::{Integer, Lanewise, Mask, Real, Scalar, Transform3, Vector3, Wide};
use detray::geometry::SurfacesView;
use traccc_model::records::Spacepoint;
use traccc_model::records::{CellGrid, Cluster, LocalMeasurement, unpack};
use vecmem::View;

use super::Tag;
use crate::clustering::Measurements;
use crate::kernel::{ItemKernel, Memory, in_use};
use crate::readout::Readout;

/// A spacepoint for each measurement, under the same index.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Spacepoints<S: Real> {
    pub points: View<Spacepoint<S>>,
    pub tags: View<Tag<S>>,
    /// It is 1 once a candidate has the measurement, which later passes then make no seed of.
    pub is_taken: View<u32>,
}

/// Makes the spacepoints, and from each cluster's length the slopes that its track can have.
///
/// It takes every module for a plane of pixels. [`MakeStripSpacepoints`](super::MakeStripSpacepoints) mends the rest.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MakeSpacepoints<S: Scalar> {
    /// Cells by which a cluster may be longer or shorter than its track's path in the sensor.
    pub(crate) length_slack: S::Number,
    pub(crate) surfaces: SurfacesView<S::Number>,
    pub(crate) beam_spot: Vector3<S::Number>,
    pub(crate) readout: Readout<S::Number>,
    pub(crate) layer_of_module: View<u16>,
    pub(crate) measurements: Measurements<S::Number>,
    pub(crate) spacepoints: Spacepoints<S::Number>,
}

impl<S: Scalar> ItemKernel for MakeSpacepoints<S> {
    type Item = S::Integer;
    const NAME: &'static str = "make_spacepoints";

    fn capacity(&self) -> u32 {
        self.spacepoints.points.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.measurements.offsets.total.get(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: S::Integer) {
        let (Memory { constants, work, .. }, lanes) = (memory, in_use(item));
        let index = item.confined(lanes);
        let cluster: Cluster<S::Integer> = self.measurements.clusters.gather(work, index);
        let plane: Transform3<S> = self.surfaces.transforms(constants, cluster.module);
        let local = self.measurements.points.gather::<LocalMeasurement<S>>(work, index).local;
        let position = plane.point_to_global(local) - Vector3::splat(self.beam_spot);
        let r = position.perp();

        let design: CellGrid<S> = self.readout.design(constants, cluster.module);
        let mut along_z = [S::ZERO, S::INFINITY];
        for axis in 0..2 {
            let is_along_z = S::of(0.999).is_below([plane.u.z, plane.v.z][axis].abs());
            let is_known = is_along_z & S::ZERO.is_below(design.depth[axis]);
            if is_known.any() {
                along_z.set_if(is_known, self.slopes_in_sensor(&cluster, &design, axis));
            }
        }
        // From dz/dw to dz/dr. The slack covers a track at 0.3 rad to the radius, and its bending.
        let facing = position.dot_xy(plane.w).abs() / r;
        let slack = (position.cross(plane.w).z.abs() / r).mul_add(S::of(0.3), S::of(0.03));
        let slopes = [along_z[0] * (facing - slack), along_z[1] * (facing + slack)];

        let layer = S::Integer::from_lanes(
            #[inline(always)]
            |lane| self.layer_of_module.get(constants, cluster.module.lane(lane)).into(),
        );
        let place = self.measurements.events.gather::<S::Integer>(work, index) << 16 | layer;
        self.spacepoints.points.scatter(work, lanes, index, Spacepoint { position, r });
        self.spacepoints.tags.scatter(
            work,
            lanes,
            index,
            Tag { slopes, measurement: index, place, gap: Default::default() },
        );
        lanes.for_each(
            #[inline(always)]
            |lane| self.spacepoints.is_taken.set(work, index.lane(lane), 0),
        );
    }
}

impl<S: Scalar> MakeSpacepoints<S> {
    /// A path that is L cells long fires between L and L + 2 of them, or fewer at a module's edge.
    #[inline(always)]
    fn slopes_in_sensor(
        &self,
        cluster: &Cluster<S::Integer>,
        design: &CellGrid<S>,
        axis: usize,
    ) -> [S; 2] {
        let (low, high) = (unpack(cluster.low)[axis], unpack(cluster.high)[axis]);
        let (length, per_cell) = (S::of_integer(high - low + 1), S::ONE / design.depth[axis]);
        let (is_cut, slack) =
            (low.equals(0u32) | (high + 1).equals(design.bins[axis]), S::splat(self.length_slack));
        [
            (length - S::TWO - slack).greater(S::ZERO) * per_cell,
            S::select(is_cut, S::INFINITY, (length + slack) * per_cell),
        ]
    }
}
