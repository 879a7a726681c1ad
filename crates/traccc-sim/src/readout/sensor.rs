//! The geometry and conditions of one module, as digitization needs them.

use std::ops::RangeInclusive;

use algebra::{Transform3, Vector3};
use detray::builder::{Mask, Module};
use detray::geometry::Frame;
use traccc_model::{CellAxis, Conditions, Detector, Segmentation};

use crate::random::Random;
use crate::{Hit, Measurement};

/// Maximum number of tries in the rejection sampling of a point on a module. Every shape fills a
/// large part of its coordinate ranges, so this is ample.
const MAX_DRAWS: usize = 100;

/// One module that is not dead, with its true position and its division into cells.
#[derive(Debug)]
pub(super) struct Sensor {
    pub id: u64,
    /// The division into cells, or `None` if the detector has no digitization.
    pub cells: Option<Segmentation>,
    /// The cells on the two local axes, or `None` if the detector has no digitization.
    pub axes: Option<[CellAxis; 2]>,
    /// The drift of the charge along each local axis, which is added to a hit's position.
    pub lorentz_shift: [f64; 2],
    /// The true local-to-global transform, including misalignment.
    placement: Transform3<f64>,
    /// The module's shape and bounds, which detray calls its mask.
    mask: Mask,
    /// The ranges of the two local coordinates.
    ranges: [RangeInclusive<f64>; 2],
}

impl Sensor {
    pub fn new(module: &Module, detector: &Detector, conditions: &Conditions) -> Self {
        let (id, mask) = (module.id(), module.surface().mask);
        let module_conditions = conditions.module(id);
        Self {
            id,
            cells: detector.segmentation(id).copied(),
            axes: detector.geometry().module_index(id).and_then(|index| detector.cell_axes(index)),
            lorentz_shift: module_conditions.lorentz_shift,
            placement: module_conditions.placement(module),
            mask,
            ranges: mask.ranges().map(|[low, high]| low..=high),
        }
    }

    /// Returns the cells on `axis`, if they are of unequal width.
    pub fn unequal_cells(&self, axis: usize) -> Option<&CellAxis> {
        Some(&self.axes.as_ref()?[axis]).filter(|cells| cells.unequal_edges().is_some())
    }

    /// Returns whether the local coordinates are x and y on a plane, so that a straight path is
    /// linear in them.
    pub fn is_cartesian(&self) -> bool {
        self.mask.frame() == Frame::Plane
    }

    /// Converts `local` to a point in space, for the module placed by the transform `on`. `along`
    /// is the track's direction, which matters only for a wire.
    fn point(&self, on: &Transform3<f64>, local: [f64; 2], along: Vector3<f64>) -> Vector3<f64> {
        self.mask.position(on, local, along)
    }

    /// Returns whether `local` is inside the module's bounds, with a tolerance of 10⁻⁹ for
    /// rounding.
    pub fn contains(&self, local: [f64; 2]) -> bool {
        let axes = Transform3::IDENTITY;
        self.mask.contains(self.point(&axes, local, axes.v), [1e-9; 2])
    }

    /// Draws a point inside the module's bounds, uniformly in its local coordinates.
    pub fn random_point(&self, random: &mut Random) -> [f64; 2] {
        let mut draws = (0..MAX_DRAWS).map(|_| self.ranges.each_ref().map(|r| random.uniform(r)));
        draws.find(|&local| self.contains(local)).unwrap_or(self.centre())
    }

    fn centre(&self) -> [f64; 2] {
        self.ranges.each_ref().map(|range| range.start().midpoint(*range.end()))
    }

    /// Builds a measurement at `local`. `contributors` are the indices in `hits` of the hits that
    /// made it. A coordinate of infinite variance is unmeasured, and is set to the module's centre.
    pub fn measurement(
        &self,
        local: [f64; 2],
        variance: [f64; 2],
        hits: &[Hit],
        contributors: Vec<usize>,
    ) -> Measurement {
        let local =
            [0, 1].map(|i| if variance[i].is_finite() { local[i] } else { self.centre()[i] });
        // On a wire, the sign of the drift distance is defined by the direction of the track.
        let along = contributors.first().map_or(self.placement.v, |&hit| {
            let [x, y, z, _] = hits[hit].momentum;
            Vector3::new(x, y, z).normalized()
        });
        let position = self.point(&self.placement, local, along).into();
        Measurement {
            module: self.id,
            local,
            variance,
            position,
            time: 0.0,
            time_variance: f64::INFINITY,
            hits: contributors,
        }
    }
}
