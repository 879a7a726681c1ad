//! A detector as flat arrays that link to each other by index.
//!
//! Volumes are boxes in r and z that fill a cylinder about the beam line. Each has portals to its
//! neighbours, any number of passive surfaces, and at most one layer of modules, found by a grid.

mod detector;
mod grid;
mod shapes;
mod volume;

pub use detector::{Cylindrical, Detector, DetectorView, Metadata};
pub(crate) use grid::Grid;
pub use shapes::{Bounds, Cylinder, Frame, Rectangle, Ring, Shape, Shapes, Trapezoid};
pub(crate) use volume::{Neighbour, Portal, Volume};
#[cfg(feature = "std")]
pub(crate) use {detector::Surface, grid::Axis};

/// An index that links to nothing.
pub(crate) const NONE: u32 = u32::MAX;
