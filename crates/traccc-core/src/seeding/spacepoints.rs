//! Measurements as points in space.

use algebra::{Real, Vector3};
use bytemuck::AnyBitPattern;
use detray::geometry::SurfacesView;
use vecmem::View;

use super::Tag;
use crate::clustering::{Cluster, Measurements, unpack};
use crate::kernel::{ItemKernel, Memory};
use crate::readout::{Design, Readout};

/// A measurement in space, as seen from the beam spot.
#[derive(Clone, Copy, Debug, PartialEq, AnyBitPattern)]
#[repr(C, align(16))]
pub(crate) struct Spacepoint<S: Real> {
    pub position: Vector3<S>,
    /// Negative for a strip that makes no point. `position` is then its middle.
    pub r: S,
}

impl<S: Real> Spacepoint<S> {
    #[inline(always)]
    pub fn exists(&self) -> bool {
        self.r >= S::ZERO
    }
}

/// A spacepoint for each measurement, under the same index.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Spacepoints<S: Real> {
    pub points: View<Spacepoint<S>>,
    pub tags: View<Tag<S>>,
    /// The rank of the best candidate that has the measurement; 0 while it is free.
    pub bids: View<u64>,
    /// The same of the accepted ones.
    pub owners: View<u64>,
}

/// Makes the spacepoints, and from each cluster's length the slopes that its track can have.
///
/// It takes every module for a plane of pixels. [`PlaceOthers`](super::PlaceOthers) mends the rest.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MakeSpacepoints<S: Real> {
    /// Cells by which a cluster may be longer or shorter than its track's path in the sensor.
    pub(crate) length_slack: S,
    pub(crate) surfaces: SurfacesView<S>,
    pub(crate) beam_spot: Vector3<S>,
    pub(crate) readout: Readout<S>,
    pub(crate) layer_of_module: View<u16>,
    pub(crate) measurements: Measurements<S>,
    pub(crate) spacepoints: Spacepoints<S>,
}

impl<S: Real> ItemKernel for MakeSpacepoints<S> {
    const NAME: &'static str = "make_spacepoints";

    fn capacity(&self) -> u32 {
        self.spacepoints.points.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.measurements.offsets.total.get(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let Memory { constants, work, .. } = memory;
        let cluster = self.measurements.clusters.get(work, index);
        let plane = self.surfaces.transform(constants, cluster.module);
        let local = self.measurements.points.get(work, index).local;
        let position = plane.point_to_global(local) - self.beam_spot;
        let r = position.perp();

        let design = self.readout.design(constants, cluster.module);
        let parallel = S::of(0.999);
        let along_z = if plane.v.z.abs() > parallel {
            self.slopes_in_sensor(&cluster, &design, 1)
        } else if plane.u.z.abs() > parallel {
            self.slopes_in_sensor(&cluster, &design, 0)
        } else {
            [S::ZERO, S::INFINITY]
        };
        // From dz/dw to dz/dr. The slack covers a track at 0.3 rad to the radius, and its bending.
        let facing = position.dot_xy(plane.w).abs() / r;
        let slack = (position.cross(plane.w).z.abs() / r).mul_add(S::of(0.3), S::of(0.03));
        let slopes = [along_z[0] * (facing - slack), along_z[1] * (facing + slack)];

        let layer = self.layer_of_module.get(constants, cluster.module);
        let place = self.measurements.events.get(work, index) << 16 | u32::from(layer);
        self.spacepoints.points.set(work, index, Spacepoint { position, r });
        self.spacepoints.tags.set(work, index, Tag { slopes, measurement: index, place });
        self.spacepoints.bids.set(work, index, 0);
        self.spacepoints.owners.set(work, index, 0);
    }
}

impl<S: Real> MakeSpacepoints<S> {
    /// A path that is L cells long fires between L and L + 2 of them, or fewer at a module's edge.
    #[inline(always)]
    fn slopes_in_sensor(&self, cluster: &Cluster, design: &Design<S>, axis: usize) -> [S; 2] {
        if design.depth[axis] <= S::ZERO {
            return [S::ZERO, S::INFINITY];
        }
        let (low, high) = (unpack(cluster.low)[axis], unpack(cluster.high)[axis]);
        let (length, per_cell) = (S::of_i32((high - low + 1) as i32), S::ONE / design.depth[axis]);
        let is_cut = low == 0 || high + 1 == design.bins[axis];
        [
            (length - S::TWO - self.length_slack).greater(S::ZERO) * per_cell,
            if is_cut { S::INFINITY } else { (length + self.length_slack) * per_cell },
        ]
    }
}
