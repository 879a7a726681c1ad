//! Navigation by portals, for any geometry.
//!
//! The trajectory is cut into pieces that are parabolas, which meet every frame in closed form. Each
//! look finds the one next surface, so nothing is stale after an update or a scattering.

mod grid;
mod look;
mod volume;

use algebra::{Lanewise, Real, Vector3};
#[cfg(feature = "std")]
pub(crate) use grid::{Grid, Ranges};
use look::{Look, OVERLAP};
pub(crate) use volume::Volumes;
#[cfg(feature = "std")]
pub(crate) use volume::{Face, Volume, Window};

use super::{NavigationQuery, Navigator, Target};
use crate::geometry::{Detector, Metadata, NONE};
use crate::stop::StopReasons;
use crate::{StopReason, Trajectory};

/// Pieces in one look. After them the track steps to where they end, and looks again.
const MAX_PIECES: u32 = 32;

/// For volumes of any form, with surfaces of any frame and material on portals too, in a field of
/// any direction. It takes one track at a time.
#[derive(Clone, Copy, Debug)]
pub struct PortalNavigator {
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
        // Along no axis and no diagonal, where edges tend to be.
        let direction = Vector3::new(S::of(0.48), S::of(0.6), S::of(0.64));
        let look =
            Look::new(detector, Trajectory::ray(position, direction).parabola(), S::ZERO, NONE);
        let volumes = detector.view.volumes.volumes;
        for index in 0..volumes.len() {
            if look.starts_in(&volumes.get(detector.arena, index)) {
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
        NavigationQuery { trajectory, sight, standing_on, search, goal }: NavigationQuery<S>,
        stops: &mut StopReasons<S>,
    ) -> Target<S> {
        let modules = if search.seeks_modules { Some(search.tolerance) } else { None };
        let (Detector { view, arena }, piece) = (detector, trajectory.piece());
        let (mut start, mut parabola) = (S::ZERO, trajectory.parabola());
        for _ in 0..MAX_PIECES {
            if self.volume == NONE {
                stops.note(lanes, StopReason::LeftDetector);
                break;
            }
            let volume = view.volumes.volumes.get(arena, self.volume);
            let left = (sight - start).greater(S::ZERO);
            let length = piece.lesser(volume.stride).lesser(left);
            let reach = length + S::of(OVERLAP);

            let mut look = Look::new(detector, parabola, start, standing_on);
            let (exit, face) = look.exit(&volume, reach);
            let end = exit.greater(S::ZERO) + volume.play;
            if goal.path <= start + end {
                look.next = goal;
            }
            look.surfaces(&volume, end, modules);
            if look.next.path < S::INFINITY {
                return look.next;
            } else if face != NONE {
                let window = look.window(face, exit);
                self.volume = window.volume;
                if window.has_material != 0 {
                    return Target { path: start + exit, surface: window.surface };
                }
                start += exit.greater(S::ZERO);
            } else {
                start += length;
                if length == left {
                    break;
                }
            }
            parabola = trajectory.at(start).parabola();
        }
        Target::in_open_space(start)
    }
}
