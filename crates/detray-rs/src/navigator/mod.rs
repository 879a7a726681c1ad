//! Finding the next surface of a track.
//!
//! Both navigators look along the track's local helix, through the portals of as many volumes as
//! they must, so the track is stepped only to surfaces that matter. A detector's
//! [`Metadata`] names one of them.

pub(crate) mod layers;
pub(crate) mod portals;
mod search;
mod target;

use core::fmt::Debug;

use algebra::{Lanewise, Scalar, Vector3};
pub use layers::LayerNavigator;
pub use portals::PortalNavigator;
pub(crate) use search::projected;
pub use search::{Goal, Search, Tolerance};
pub(crate) use target::{
    BEAM_LINE, MASK_SLACK, NavigationQuery, OPEN_SPACE, SAME_PLACE, Target, is_ahead,
};

use crate::geometry::{Detector, Metadata};
use crate::stop::StopReasons;

/// Where in the detector a track is. Only this crate implements it.
pub trait Navigator<S: Scalar>: Lanewise<Mask = S::Mask> + Debug {
    /// The views of its volumes.
    #[doc(hidden)]
    type Volumes: Copy + Debug + Send + Sync;
    /// Whether modules are planes, all else is about the z axis, and material is in slabs.
    #[doc(hidden)]
    const IS_LAYERED: bool;

    #[doc(hidden)]
    #[cfg(feature = "std")]
    fn store<'a>(
        geometry: &'a crate::builder::Geometry,
        surfaces: &mut crate::builder::SurfaceTable<'a>,
        image: &mut vecmem::Image,
    ) -> Result<Self::Volumes, crate::builder::Error>;

    #[doc(hidden)]
    fn volume_at<M: Metadata<Scalar = S, Navigator = Self>>(
        detector: Detector<'_, M>,
        position: Vector3<S::Number>,
    ) -> Option<u32>;

    #[doc(hidden)]
    fn in_volume(volume: S::Integer) -> Self;

    /// The track is on a module of `volume`, which a goal off its edges need not have led it into.
    #[doc(hidden)]
    fn enter(&mut self, lanes: S::Mask, volume: S::Integer);

    /// The track has been turned, so what was seen ahead of it no longer holds.
    #[doc(hidden)]
    #[inline(always)]
    fn forget(&mut self, _lanes: S::Mask) {}

    /// The next place to step to, for those of `lanes` that it does not add to `stops`.
    #[doc(hidden)]
    fn next<M: Metadata<Scalar = S, Navigator = Self>>(
        &mut self,
        lanes: S::Mask,
        detector: Detector<'_, M>,
        outlook: NavigationQuery<S>,
        stops: &mut StopReasons<S>,
    ) -> Target<S>;
}
