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

use algebra::{Real, Vector3};
pub use layers::LayerNavigator;
pub use portals::PortalNavigator;
pub(crate) use search::projected;
pub use search::{Goal, Search, Tolerance};
pub(crate) use target::{BEAM_LINE, MASK_SLACK, OPEN_SPACE, Outlook, SAME_PLACE, Target, is_ahead};

use crate::Stop;
use crate::geometry::{Detector, Metadata};

/// Where in the detector a track is. Only this crate implements it.
pub trait Navigator<S: Real>: Copy + Debug {
    /// The views of its volumes.
    #[doc(hidden)]
    type Volumes: Copy + Debug + Send + Sync;
    /// Whether modules are planes, all else is about the z axis, and material is in slabs.
    #[doc(hidden)]
    const IS_PLAIN: bool;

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
        position: Vector3<S>,
    ) -> Option<u32>;

    #[doc(hidden)]
    fn in_volume(volume: u32) -> Self;

    /// The track is on a module of `volume`, which a goal off its edges need not have led it into.
    #[doc(hidden)]
    fn enter(&mut self, volume: u32);

    /// The track has been turned, so what was seen ahead of it no longer holds.
    #[doc(hidden)]
    #[inline(always)]
    fn forget(&mut self) {}

    /// The next place to step to.
    #[doc(hidden)]
    fn next<M: Metadata<Scalar = S, Navigator = Self>>(
        &mut self,
        detector: Detector<'_, M>,
        outlook: Outlook<S>,
    ) -> Result<Target<S>, Stop>;
}
