//! A detector as flat arrays that link to each other by index.
//!
//! A surface is a [`Shape`] cut from a [`Frame`], with a placement and material. The [`Metadata`] of
//! a detector lists the shapes that it may have, and names the navigator that knows its volumes.

mod detector;
mod frame;
mod shape;
mod shapes;
mod surfaces;

pub use detector::{Cylindrical, Detector, DetectorView, General, Metadata};
pub use frame::Frame;
pub use shape::{Bounds, Shape, Shapes};
pub use shapes::{Annulus, Cylinder, DriftCell, Rectangle, Ring, Straw, Trapezoid};
pub(crate) use surfaces::Surface;
pub use surfaces::SurfacesView;
#[cfg(feature = "std")]
pub(crate) use surfaces::{Map, Rod};

/// An index that links to nothing.
pub(crate) const NONE: u32 = u32::MAX;
