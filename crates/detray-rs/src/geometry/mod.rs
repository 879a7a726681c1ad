//! A detector as flat arrays that link to each other by index.
//!
//! A surface is a bounded [`Shape`] on an unbounded plane, cylinder or line (its [`Frame`]). It has
//! material, and a placement: the transform from its own Cartesian axes to the detector's.
//! Sensitive surfaces are called modules. The [`Metadata`] of a detector lists the shapes that it
//! may contain, and selects its navigator.

mod detector;
mod frame;
mod shape;
mod shapes;
mod surfaces;

pub use detector::{Cylindrical, Detector, DetectorView, General, Metadata};
pub use frame::Frame;
pub use shape::{Bounds, Shape, Shapes};
pub use shapes::{Annulus, Cylinder, DriftCell, Fan, Rectangle, Ring, Straw, Trapezoid};
pub(crate) use surfaces::Surface;
pub use surfaces::SurfacesView;
#[cfg(feature = "std")]
pub(crate) use surfaces::{Map, Rod};

/// The index that refers to no element.
pub const NONE: u32 = u32::MAX;
