//! Navigators, which find the next surface that a track will cross.
//!
//! Both navigators follow the track's local helix through the portals of as many volumes as
//! necessary, so the track is stepped only to modules and to surfaces with material. A detector's
//! [`Metadata`] selects one of the navigators.
//!
//! A *target* is the end point of one step: a surface, or a point at which the navigator has to
//! search for surfaces again. The [`Goal`] is the end point of the whole propagation. The *local
//! helix* is the path that the track would take if the field at its present position were uniform.

pub(crate) mod layers;
pub(crate) mod portals;
mod search;
mod target;

use core::fmt::Debug;

use algebra::{Lanewise, Scalar, Vector3};
pub use layers::{LayerExtrapolator, LayerNavigator};
pub use portals::PortalNavigator;
pub(crate) use search::project_tolerance;
pub use search::{Goal, Search, Tolerance};
pub(crate) use target::{
    BEAM_LINE, BOUNDS_MARGIN, COINCIDENCE_TOLERANCE, NO_SURFACE, NavigationQuery, Target, is_ahead,
};

use crate::geometry::{Detector, Metadata};
use crate::stop::StopReasons;

/// The navigation state of a track, and the method of finding its next surface. Only this crate
/// implements the trait.
pub trait Navigator<S: Scalar>: Lanewise<Mask = S::Mask> + Debug {
    /// The views of the arrays in which this navigator stores volumes, portals and grids.
    #[doc(hidden)]
    type Volumes: Copy + Debug + Send + Sync;
    /// Whether all modules are planes, all other surfaces are cylinders and discs about the z axis,
    /// and all material is in homogeneous slabs.
    #[doc(hidden)]
    const IS_LAYERED: bool;

    /// Writes this navigator's volumes into `image`. Adds their passive surfaces and any portal
    /// surfaces to `surfaces`, and records there which volume each module is in.
    #[doc(hidden)]
    #[cfg(feature = "std")]
    fn store<'a>(
        geometry: &'a crate::builder::Geometry,
        surfaces: &mut crate::builder::SurfaceTable<'a>,
        image: &mut vecmem::Image,
    ) -> Result<Self::Volumes, crate::builder::Error>;

    /// Returns the index of the volume that contains `position`, if any does.
    #[doc(hidden)]
    fn volume_at<M: Metadata<Scalar = S, Navigator = Self>>(
        detector: Detector<'_, M>,
        position: Vector3<S::Number>,
    ) -> Option<u32>;

    /// Creates the navigation state of a track in `volume`.
    #[doc(hidden)]
    fn in_volume(volume: S::Integer) -> Self;

    /// Sets the current volume to `volume`, that of the module that the track is on. This changes
    /// the volume if the module was the goal, and the track reached the module's plane outside its
    /// bounds.
    #[doc(hidden)]
    fn enter(&mut self, lanes: S::Mask, volume: S::Integer);

    /// Discards any targets that are cached from an earlier search, because the track has been
    /// deflected.
    #[doc(hidden)]
    #[inline(always)]
    fn invalidate(&mut self, _lanes: S::Mask) {}

    /// Returns the target of the next step for each of `lanes`. A lane that cannot continue is
    /// recorded in `stops` instead.
    #[doc(hidden)]
    fn next<M: Metadata<Scalar = S, Navigator = Self>>(
        &mut self,
        lanes: S::Mask,
        detector: Detector<'_, M>,
        query: NavigationQuery<S>,
        stops: &mut StopReasons<S>,
    ) -> Target<S>;
}
