//! Intersection of a helix with the portals and the passive surfaces of one volume.

use algebra::{Integer, Lanewise, Mask, Scalar, Vector3, Wide};

use super::{LayerNavigator, Queue, Volume};
use crate::Helix;
use crate::geometry::{Detector, Metadata};
use crate::navigator::{COINCIDENCE_TOLERANCE, Target, is_ahead};

/// The state of one search for candidates: the surfaces that the track's helix crosses, each of
/// which may become the target of a step.
pub(super) struct CandidateFinder<'a, M: Metadata> {
    pub detector: Detector<'a, M>,
    pub helix: Helix<M::Scalar>,
    /// The index of the surface that the track is on, or `NONE`.
    pub current_surface: <M::Scalar as Wide>::Integer,
    /// The path length over which `helix` is close enough to the true track to find surfaces with,
    /// in mm.
    pub look_ahead: M::Scalar,
    /// The candidates found so far.
    pub found: Queue<M::Scalar>,
}

impl<S: Scalar, M: Metadata<Scalar = S, Navigator = LayerNavigator<S>>> CandidateFinder<'_, M> {
    /// Returns the path length to the portal through which the track leaves `volume`, and the
    /// portal's number: 0 at lower z, 1 at upper z, 2 at inner r and 3 at outer r. `entry` is the
    /// path length at which the track enters the volume, and `r_dr_ds` is r dr/ds there.
    ///
    /// A track that is already beyond a portal, and moving away from it, gets a negative path
    /// length. So a track that a Kalman update has moved into the next volume needs no special
    /// treatment.
    #[inline(always)]
    pub fn exit(
        &self,
        lanes: S::Mask,
        volume: &Volume<S>,
        entry: S,
        r_dr_ds: S,
    ) -> (S, S::Integer) {
        let (position, direction) = (self.helix.position, self.helix.direction);
        let towards_positive_z = S::ZERO.is_below(direction.z);
        let to_disc =
            (S::select(towards_positive_z, volume.z[1], volume.z[0]) - position.z) / direction.z;
        let mut exit = S::select(direction.z.equals(S::ZERO), S::INFINITY, to_disc);
        let mut face = S::Integer::count(towards_positive_z);

        let outer = self.helix.to_cylinder(volume.r[1], S::ONE);
        let is_outer = outer.is_below(exit) & (entry.is_below(outer) | S::ZERO.is_below(r_dr_ds));
        exit.set_if(is_outer, outer);
        face.set_if(is_outer, 3.into());
        // A track whose r grows all the way to the outer portal cannot cross the inner one first.
        let moves_inwards = r_dr_ds.is_below(S::ZERO);
        let may_be_inner = lanes & S::ZERO.is_below(volume.r[0]) & (moves_inwards | !is_outer);
        if may_be_inner.any() {
            let inner = self.helix.to_cylinder(volume.r[0], -S::ONE);
            let is_inner =
                may_be_inner & inner.is_below(exit) & (entry.is_below(inner) | moves_inwards);
            exit.set_if(is_inner, inner);
            face.set_if(is_inner, 2.into());
        }
        (exit, face)
    }

    /// Adds to the candidates the passive surfaces of `volume` that the track crosses before the
    /// path length `end`. `may_turn` marks the tracks whose radial motion may reverse before then,
    /// and which may therefore cross a cylinder twice.
    #[inline(always)]
    pub fn find_passives(
        &mut self,
        mut lanes: S::Mask,
        volume: &Volume<S>,
        end: S,
        may_turn: S::Mask,
    ) {
        let (helix, [mut surface, last]) = (&self.helix, volume.passives);
        loop {
            lanes &= surface.is_below(last);
            if !lanes.any() {
                return;
            }
            let (mask, is_current) =
                (self.detector.mask(surface.masked(lanes)), surface.equals(self.current_surface));
            let (mut intersects, discs) = (lanes & mask.is_cylinder(), lanes & !mask.is_cylinder());
            let (mut path, mut local) = (S::INFINITY, Vector3::ZERO);
            if intersects.any() {
                let radius = mask.radius();
                let is_inside = S::Mask::select(
                    is_current,
                    helix.r_dr_ds().is_at_most(S::ZERO),
                    helix.position.dot_xy(helix.position).is_below(radius.squared()),
                );
                path = helix.to_cylinder(radius, S::select(is_inside, S::ONE, -S::ONE));
                local = Vector3::new(
                    radius,
                    S::ZERO,
                    path.mul_add(helix.direction.z, helix.position.z),
                );
                // Only the first crossing of a cylinder is queued. If there may be a second, the
                // volume has to be searched again.
                self.found.is_complete &=
                    !(intersects & may_turn & S::ZERO.is_below(path) & path.is_at_most(end));
            }
            if discs.any() {
                let z = self.detector.transform(surface.masked(discs)).translation.z;
                path.set_if(discs, (z - helix.position.z) / helix.direction.z);
                let reached = discs
                    & !is_current
                    & path.is_at_most(end)
                    & (-S::of(COINCIDENCE_TOLERANCE)).is_below(path);
                if reached.any() {
                    local.set_if(reached, helix.at(S::select(reached, path, S::ZERO)).position);
                    intersects |= reached;
                }
            }
            intersects &= path.is_at_most(end) & is_ahead(path, surface, self.current_surface);
            if intersects.any() {
                // Beyond the look-ahead distance the helix is too inexact for a test of the bounds.
                intersects &=
                    self.look_ahead.is_below(path) | mask.contains(intersects, local, [S::ZERO; 2]);
                self.found.insert(intersects, Target { path, surface });
            }
            surface = surface + 1;
        }
    }
}
