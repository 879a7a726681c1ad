//! Makes spacepoints: the global positions of measurements, relative to the beam spot.

use algebra::{Integer, Lanewise, Mask, Real, Scalar, Transform3, Vector3, Wide};
use detray::geometry::SurfacesView;
use traccc_model::records::Spacepoint;
use traccc_model::records::{CellGrid, Cluster, LocalMeasurement, unpack};
use vecmem::{ConstArena, View};

use super::{HardTracks, SpacepointAttributes};
use crate::clustering::Measurements;
use crate::kernel::{ItemKernel, Memory, in_use};
use crate::readout::Readout;

/// A spacepoint for each measurement, under the same index.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Spacepoints<S: Real> {
    pub points: View<Spacepoint<S>>,
    pub attributes: View<SpacepointAttributes<S>>,
    /// 1 for a measurement that a track candidate has used, and otherwise 0. Later passes skip
    /// those.
    pub is_taken: View<u32>,
    pub hard_tracks: HardTracks,
}

/// Makes the spacepoints, and derives from each cluster's length the slopes that its track can
/// have.
///
/// It treats every module as a plane of pixels.
/// [`MakeStripSpacepoints`](super::MakeStripSpacepoints) then corrects the points of other modules.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MakeSpacepoints<S: Scalar> {
    /// The number of cells by which a cluster may be longer or shorter than its track's path in the
    /// sensor.
    pub(crate) length_slack: S::Number,
    /// The greatest angle in x-y between a track and the radius that the slopes allow for, in rad.
    pub(crate) angle_slack: S::Number,
    /// The fraction by which bending may change a slope.
    pub(crate) slope_slack: S::Number,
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
        // Only a local axis that is parallel to z, in a sensor of known thickness, limits the
        // slope.
        let mut along_z = [S::ZERO, S::INFINITY];
        for axis in 0..2 {
            let is_along_z = S::of(0.999).is_below([plane.u.z, plane.v.z][axis].abs());
            let is_known = is_along_z & S::ZERO.is_below(design.depth[axis]);
            if is_known.any() {
                along_z.set_if(is_known, self.slopes_in_sensor(constants, &cluster, &design, axis));
            }
        }
        // Convert dz/dw, where w is the module's normal, to dz/dr. For a radial track the factor is
        // cos α, where α is the angle between w and the radius. A track at an angle β to the radius
        // changes it by about β sin α.
        let cos_alpha = position.dot_xy(plane.w).abs() / r;
        let slack = (position.cross(plane.w).z.abs() / r)
            .mul_add(S::splat(self.angle_slack), S::splat(self.slope_slack));
        let slopes = [along_z[0] * (cos_alpha - slack), along_z[1] * (cos_alpha + slack)];

        let layer = S::Integer::from_lanes(
            #[inline(always)]
            |lane| self.layer_of_module.get(constants, cluster.module.lane(lane)).into(),
        );
        let event_and_layer =
            self.measurements.events.gather::<S::Integer>(work, index) << 16 | layer;
        self.spacepoints.points.scatter(work, lanes, index, Spacepoint { position, r });
        self.spacepoints.attributes.scatter(
            work,
            lanes,
            index,
            SpacepointAttributes {
                slopes,
                measurement: index,
                event_and_layer,
                gap: Default::default(),
            },
        );
        lanes.for_each(
            #[inline(always)]
            |lane| self.spacepoints.is_taken.set(work, index.lane(lane), 0),
        );
    }
}

impl<S: Scalar> MakeSpacepoints<S> {
    /// Returns the least and greatest |dz/dw| of a track that left `cluster`, where w is the
    /// module's normal and the local `axis` is parallel to z.
    ///
    /// A path that is L cells long fires between L and L + 2 cells, or fewer at a module's edge.
    #[inline(always)]
    fn slopes_in_sensor(
        &self,
        constants: ConstArena<'_>,
        cluster: &Cluster<S::Integer>,
        design: &CellGrid<S>,
        axis: usize,
    ) -> [S; 2] {
        let (low, high) = (unpack(cluster.low)[axis], unpack(cluster.high)[axis]);
        let (mut length, mut per_cell) =
            (S::of_integer(high - low + 1), S::ONE / design.depth[axis]);
        if self.readout.has_unequal_cells() {
            // The equal cells give a path of 0 mm the length by which they exceed the cluster's own.
            let cells =
                self.readout.equal_cells(constants, S::Mask::ALL, (design, S::ZERO), cluster, axis);
            (length, per_cell) = (length - cells.path, per_cell * cells.pitch / design.pitch[axis]);
        }
        let (is_at_edge, slack) =
            (low.equals(0u32) | (high + 1).equals(design.bins[axis]), S::splat(self.length_slack));
        [
            (length - S::TWO - slack).greater(S::ZERO) * per_cell,
            S::select(is_at_edge, S::INFINITY, (length + slack) * per_cell),
        ]
    }
}
