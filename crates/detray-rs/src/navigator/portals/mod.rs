//! Navigation by portals, for any geometry.
//!
//! The trajectory is divided into segments, each approximated by a parabola, whose intersection
//! with every type of surface has a closed form. Each search finds only the next surface, so there
//! is no cached list of surfaces that could go stale after a Kalman update or scattering.

mod finder;
mod grid;
mod volume;

use algebra::{Lanewise, Real, Vector3};
use finder::{CandidateFinder, OVERLAP};
#[cfg(feature = "std")]
pub(crate) use grid::{Grid, Ranges};
pub(crate) use volume::Volumes;
#[cfg(feature = "std")]
pub(crate) use volume::{Face, FacePortal, Volume};

use super::{NavigationQuery, Navigator, Target};
use crate::geometry::{Detector, Metadata, NONE};
use crate::stop::StopReasons;
use crate::{StopReason, Trajectory};

/// The maximum number of segments in one search. If none of them crosses a surface, the track steps
/// to the end of the last one, and the navigator searches again from there.
const MAX_SEGMENTS: u32 = 32;

/// The general navigator, for volumes of any form, surfaces of any
/// [`Frame`](crate::geometry::Frame), material on portals, and a field of any direction. It follows
/// one track at a time.
#[derive(Clone, Copy, Debug)]
pub struct PortalNavigator {
    /// The index of the volume that the track is in, or `NONE` once it has left the detector.
    volume: u32,
}

impl Lanewise for PortalNavigator {
    type Mask = bool;

    #[inline(always)]
    fn select(mask: bool, yes: Self, no: Self) -> Self {
        if mask { yes } else { no }
    }
}

impl<S: Real> Navigator<S> for PortalNavigator {
    type Volumes = Volumes<S>;
    const IS_LAYERED: bool = false;

    #[cfg(feature = "std")]
    fn store<'a>(
        geometry: &'a crate::builder::Geometry,
        surfaces: &mut crate::builder::SurfaceTable<'a>,
        image: &mut vecmem::Image,
    ) -> Result<Volumes<S>, crate::builder::Error> {
        crate::builder::store_portals(geometry, surfaces, image)
    }

    #[inline(always)]
    #[expect(clippy::manual_find, reason = "`find` need not be inlined, and would then lose FMA")]
    fn volume_at<M: Metadata<Scalar = S, Navigator = Self>>(
        detector: Detector<'_, M>,
        position: Vector3<S>,
    ) -> Option<u32> {
        // The test ray avoids the axes and diagonals, where the edges of portals tend to lie.
        let direction = Vector3::new(S::of(0.48), S::of(0.6), S::of(0.64));
        let finder = CandidateFinder::new(
            detector,
            Trajectory::ray(position, direction).parabola(),
            S::ZERO,
            NONE,
        );
        let volumes = detector.view.volumes.volumes;
        for index in 0..volumes.len() {
            if finder.starts_in(&volumes.get(detector.arena, index)) {
                return Some(index);
            }
        }
        None
    }

    #[inline(always)]
    fn in_volume(volume: u32) -> Self {
        Self { volume }
    }

    #[inline(always)]
    fn enter(&mut self, lanes: bool, volume: u32) {
        self.volume.set_if(lanes, volume);
    }

    #[inline(always)]
    fn next<M: Metadata<Scalar = S, Navigator = Self>>(
        &mut self,
        lanes: bool,
        detector: Detector<'_, M>,
        query: NavigationQuery<S>,
        stops: &mut StopReasons<S>,
    ) -> Target<S> {
        let NavigationQuery { trajectory, look_ahead, current_surface, search, goal } = query;
        let modules = if search.seeks_modules { Some(search.tolerance) } else { None };
        let (Detector { view, arena }, segment_length) = (detector, trajectory.segment_length());
        let (mut start, mut parabola) = (S::ZERO, trajectory.parabola());
        for _ in 0..MAX_SEGMENTS {
            if self.volume == NONE {
                stops.record(lanes, StopReason::LeftDetector);
                break;
            }
            let volume = view.volumes.volumes.get(arena, self.volume);
            let remaining = (look_ahead - start).greater(S::ZERO);
            let length = segment_length.lesser(volume.max_segment_length).lesser(remaining);
            let reach = length + S::of(OVERLAP);

            let mut finder = CandidateFinder::new(detector, parabola, start, current_surface);
            let (exit, face) = finder.exit(&volume, reach);
            let end = exit.greater(S::ZERO) + volume.envelope;
            if goal.path <= start + end {
                finder.next = goal;
            }
            finder.find_surfaces(&volume, end, modules);
            if finder.next.path < S::INFINITY {
                return finder.next;
            } else if face != NONE {
                let portal = finder.nearest_portal(face, exit);
                self.volume = portal.volume;
                if portal.has_material != 0 {
                    return Target { path: start + exit, surface: portal.surface };
                }
                start += exit.greater(S::ZERO);
            } else {
                start += length;
                if length == remaining {
                    break;
                }
            }
            parabola = trajectory.at(start).parabola();
        }
        Target::without_surface(start)
    }
}
