//! The division of a module into cells.

use std::f64::consts::TAU;
use std::sync::Arc;

use algebra::{Real, Scalar};
use detray::builder::Module;
use detray::geometry::Frame;

use crate::records::{CellGrid, measures};

/// The most cells along one axis of a module, since a channel number is stored in 16 bits.
const MAX_BINS: u32 = 1 << 16;

/// The greatest pitch, in mm. The variance of a longer cell would approach `UNMEASURED`, the value
/// that marks a coordinate as not measured.
const MAX_PITCH: f64 = 1e5;

/// The least width of a cell, as a fraction of the mean width on its axis.
const MIN_WIDTH: f64 = 1e-3;

/// How a module is divided into cells. They are equal unless the detector has their
/// [edges](crate::Detector::with_cell_edges).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Segmentation {
    /// The number of cells along each local axis.
    pub bins: [u32; 2],
    /// The local coordinate at which the first cell begins on each axis, in mm.
    pub min: [f64; 2],
    /// The local coordinate at which the last cell ends on each axis, in mm.
    pub max: [f64; 2],
    /// The full thickness of the sensitive layer in mm, or 0 if it is not known.
    pub thickness: f64,
    /// The length of a particle's path in a cell above which the cell fires, in mm. Only simulation
    /// uses it.
    pub threshold: f64,
    /// Whether the readout is binary, so that a cell reports no charge.
    pub is_digital: bool,
    /// The error of a cell's time, as c·t in mm, or 0 if the module measures no time.
    pub time_resolution: f64,
    /// Whether the cells of a trapezoid fan out at equal angles from the point where its slanted sides would meet.
    /// The first local coordinate is then the x at which a strip crosses y = 0, in the segmentation and in
    /// measurements. It has no effect on other shapes.
    pub is_fan: bool,
}

impl Segmentation {
    /// Returns a segmentation of `bins` cells from `min` to `max`, in a sensor of this `thickness`.
    /// Lengths are in mm. It has no threshold, and its cells report their charge but no time.
    pub fn new(bins: [u32; 2], min: [f64; 2], max: [f64; 2], thickness: f64) -> Self {
        Self {
            bins,
            min,
            max,
            thickness,
            threshold: 0.0,
            is_digital: false,
            time_resolution: 0.0,
            is_fan: false,
        }
    }

    /// Returns whether each local coordinate is measured. Strips, which have one cell along an
    /// axis, do not measure that coordinate.
    pub fn is_measured(&self) -> [bool; 2] {
        [0, 1].map(|axis| measures(self.bins, axis))
    }

    /// Returns the mean size of a cell on each axis, in mm.
    pub fn pitch(&self) -> [f64; 2] {
        [0, 1].map(|axis| (self.max[axis] - self.min[axis]) / f64::from(self.bins[axis]))
    }

    /// Returns what is wrong with the segmentation, or `None` if it is valid.
    #[doc(hidden)]
    pub fn flaw(&self) -> Option<&'static str> {
        if self.bins.iter().any(|bins| !(1..=MAX_BINS).contains(bins)) {
            Some("an axis must have from 1 to 65536 cells")
        } else if !self.pitch().iter().all(|&pitch| pitch > 0.0 && pitch.is_finite()) {
            Some("the cells must end beyond where they begin")
        } else if self.pitch().iter().any(|&pitch| pitch > MAX_PITCH) {
            Some("a cell may be 100 m long at most")
        } else if !(self.thickness >= 0.0 && self.thickness.is_finite()) {
            Some("the thickness must not be negative")
        } else if !(self.threshold >= 0.0 && self.threshold.is_finite()) {
            Some("the threshold must not be negative")
        } else if self.time_resolution != 0.0 && !(0.3..=1e6).contains(&self.time_resolution) {
            Some(
                "the time resolution is c·t in mm, from 0.3 (1 ps) to 1e6, or 0 for a module without time",
            )
        } else {
            None
        }
    }

    /// Returns the segmentation in the form that the kernels use.
    #[doc(hidden)]
    pub fn design<S: Real>(&self) -> CellGrid<S> {
        let pitch = self.pitch();
        CellGrid {
            origin: [0, 1].map(|axis| S::of(self.min[axis] + 0.5 * pitch[axis])),
            pitch: pitch.map(S::of),
            depth: pitch.map(|pitch| S::of(self.thickness / pitch)),
            bins: self.bins,
            gap: Default::default(),
        }
    }

    /// Returns what is wrong with these `edges` for the cells of `axis`, or `None` if they are valid.
    #[doc(hidden)]
    pub fn flaw_of_edges(&self, axis: usize, edges: &[f64]) -> Option<&'static str> {
        let is_near = |a: f64, b: f64| (a - b).abs() <= 1e-3 * self.pitch()[axis];
        if edges.len() != self.bins[axis] as usize + 1 {
            Some("an axis needs one edge more than it has cells")
        } else if !edges.windows(2).all(|cell| cell[1] - cell[0] >= MIN_WIDTH * self.pitch()[axis])
        {
            Some(
                "the edges of the cells must ascend, each by at least a thousandth of the mean pitch",
            )
        } else if !is_near(edges[0], self.min[axis])
            || !is_near(edges[edges.len() - 1], self.max[axis])
        {
            Some("the edges of the cells must run from the minimum of their axis to its maximum")
        } else if edges.windows(2).any(|cell| cell[1] - cell[0] > MAX_PITCH) {
            Some("a cell may be 100 m long at most")
        } else {
            None
        }
    }

    /// Returns, for each axis, whether the cells go all the way round `module`, to within half a cell.
    #[doc(hidden)]
    pub fn closed_axes(&self, module: &Module) -> [bool; 2] {
        let mask = &module.surface().mask;
        let periods = match mask.frame() {
            Frame::Cylinder => [TAU * mask.bounds()[0], 0.0],
            Frame::Polar => [0.0, TAU],
            _ => [0.0; 2],
        };
        [0, 1].map(|axis| {
            let gap = periods[axis] - (self.max[axis] - self.min[axis]);
            self.bins[axis] > 2 && gap.abs() <= 0.5 * self.pitch()[axis]
        })
    }

    /// Returns the edges on the first axis for strips of equal angles, whose focus is `radius` mm away.
    pub(crate) fn edges_of_fan(&self, radius: f64) -> CellEdges {
        let [first, last] = [self.min[0], self.max[0]].map(|x| Scalar::atan2(x, radius.abs()));
        let edge = |i: u32| {
            let (sin, cos) =
                Scalar::sin_cos(first + (last - first) * f64::from(i) / f64::from(self.bins[0]));
            radius.abs() * sin / cos
        };
        (0..=self.bins[0]).map(edge).collect()
    }
}

/// The local coordinates at which the cells of one axis begin, and then that at which the last one ends, in mm.
pub type CellEdges = Arc<[f64]>;

/// The cells along one local axis of a module, which may differ in width.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq)]
pub struct CellAxis {
    bins: u32,
    min: f64,
    /// The mean width of the cells.
    pitch: f64,
    edges: Option<CellEdges>,
}

impl CellAxis {
    pub(crate) fn new(cells: &Segmentation, axis: usize, edges: Option<CellEdges>) -> Self {
        Self { bins: cells.bins[axis], min: cells.min[axis], pitch: cells.pitch()[axis], edges }
    }

    /// Returns the edges of the cells, or `None` if all are equally wide.
    pub fn unequal_edges(&self) -> Option<&CellEdges> {
        self.edges.as_ref()
    }

    /// Returns the local coordinate at which the cell `channel` begins.
    pub fn edge(&self, channel: u32) -> f64 {
        self.edges
            .as_ref()
            .map_or(self.min + self.pitch * f64::from(channel), |edges| edges[channel as usize])
    }

    /// Returns the width of the cell `channel`.
    pub fn width(&self, channel: u32) -> f64 {
        if self.edges.is_some() { self.edge(channel + 1) - self.edge(channel) } else { self.pitch }
    }

    /// Returns the channel of the cell that contains the coordinate `local`, or else of the nearest cell.
    pub fn nearest_channel(&self, local: f64) -> u32 {
        let channel = match &self.edges {
            Some(edges) => edges[1..].partition_point(|&edge| edge <= local) as u32,
            None => ((local - self.min) / self.pitch) as u32,
        };
        channel.min(self.bins - 1)
    }

    /// Returns the variance of a position about the centre of its cell, averaged over the axis.
    pub fn mean_variance(&self) -> f64 {
        let Some(edges) = &self.edges else { return self.pitch * self.pitch / 12.0 };
        let cubes: f64 = edges.windows(2).map(|cell| (cell[1] - cell[0]).powi(3)).sum();
        cubes / (12.0 * self.pitch * f64::from(self.bins))
    }
}
