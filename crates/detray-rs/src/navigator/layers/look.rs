//! Looking along a helix through one volume: its portals and its passive surfaces.

use algebra::{Integer, Lanewise, Mask, Scalar, Vector3, Wide};

use super::volume::{Neighbour, Portal};
use super::{LayerNavigator, Queue, Volume};
use crate::Helix;
use crate::geometry::{Detector, Metadata};
use crate::navigator::{SAME_PLACE, Target, is_ahead};

/// One look ahead.
pub(super) struct Look<'a, M: Metadata> {
    pub detector: Detector<'a, M>,
    pub helix: Helix<M::Scalar>,
    pub standing_on: <M::Scalar as Wide>::Integer,
    /// How far the helix is to be trusted.
    pub sight: M::Scalar,
    pub found: Queue<M::Scalar>,
}

impl<S: Scalar, M: Metadata<Scalar = S, Navigator = LayerNavigator<S>>> Look<'_, M> {
    /// The path to the portal that the track leaves by, and which of the four it is.
    ///
    /// A track that is past a portal already, and moving away from it, gets a negative path. So one
    /// that an update has pushed into the next volume needs no special care.
    #[inline(always)]
    pub fn exit(
        &self,
        lanes: S::Mask,
        volume: &Volume<S>,
        entry: S,
        outwardness: S,
    ) -> (S, S::Integer) {
        let (position, direction) = (self.helix.position, self.helix.direction);
        let upwards = S::ZERO.is_below(direction.z);
        let to_disc = (S::select(upwards, volume.z[1], volume.z[0]) - position.z) / direction.z;
        let mut exit = S::select(direction.z.equals(S::ZERO), S::INFINITY, to_disc);
        let mut face = S::Integer::count(upwards);

        let outer = self.helix.to_cylinder(volume.r[1], S::ONE);
        let is_outer =
            outer.is_below(exit) & (entry.is_below(outer) | S::ZERO.is_below(outwardness));
        exit.set_if(is_outer, outer);
        face.set_if(is_outer, 3.into());
        // A track that rises all the way to the outer face cannot meet the inner one first.
        let falls = outwardness.is_below(S::ZERO);
        let may_be_inner = lanes & S::ZERO.is_below(volume.r[0]) & (falls | !is_outer);
        if may_be_inner.any() {
            let inner = self.helix.to_cylinder(volume.r[0], -S::ONE);
            let is_inner = may_be_inner & inner.is_below(exit) & (entry.is_below(inner) | falls);
            exit.set_if(is_inner, inner);
            face.set_if(is_inner, 2.into());
        }
        (exit, face)
    }

    /// The volume behind a portal at the coordinate `along` it.
    #[inline(always)]
    pub fn behind(&self, lanes: S::Mask, portal: S::Integer, along: S) -> S::Integer {
        let Detector { view, arena } = self.detector;
        let portal: Portal<S::Integer> = view.volumes.portals.gather(arena, portal.masked(lanes));
        let (mut index, last) = (portal.neighbours, portal.neighbours + portal.neighbour_count - 1);
        loop {
            let neighbour: Neighbour<S> = view.volumes.neighbours.gather(arena, index);
            let is_further = lanes & index.is_below(last) & neighbour.end.is_below(along);
            if !is_further.any() {
                return neighbour.volume;
            }
            index = index + S::Integer::count(is_further);
        }
    }

    /// Finds the passive surfaces up to the path `end`. If the track `may_turn` round in r before
    /// that, it may cross a cylinder again.
    #[inline(always)]
    pub fn passives(&mut self, mut lanes: S::Mask, volume: &Volume<S>, end: S, may_turn: S::Mask) {
        let (helix, [mut surface, last]) = (&self.helix, volume.passives);
        loop {
            lanes &= surface.is_below(last);
            if !lanes.any() {
                return;
            }
            let (outline, is_here) =
                (self.detector.outline(surface.masked(lanes)), surface.equals(self.standing_on));
            let (mut meets, discs) =
                (lanes & outline.is_cylinder(), lanes & !outline.is_cylinder());
            let (mut path, mut local) = (S::INFINITY, Vector3::ZERO);
            if meets.any() {
                let radius = outline.radius();
                let is_inside = S::Mask::select(
                    is_here,
                    helix.outwardness().is_at_most(S::ZERO),
                    helix.position.dot_xy(helix.position).is_below(radius.squared()),
                );
                path = helix.to_cylinder(radius, S::select(is_inside, S::ONE, -S::ONE));
                local = Vector3::new(
                    radius,
                    S::ZERO,
                    path.mul_add(helix.direction.z, helix.position.z),
                );
                self.found.is_whole &=
                    !(meets & may_turn & S::ZERO.is_below(path) & path.is_at_most(end));
            }
            if discs.any() {
                let z = self.detector.transform(surface.masked(discs)).translation.z;
                path.set_if(discs, (z - helix.position.z) / helix.direction.z);
                let reached =
                    discs & !is_here & path.is_at_most(end) & (-S::of(SAME_PLACE)).is_below(path);
                if reached.any() {
                    local.set_if(reached, helix.at(S::select(reached, path, S::ZERO)).position);
                    meets |= reached;
                }
            }
            meets &= path.is_at_most(end) & is_ahead(path, surface, self.standing_on);
            if meets.any() {
                // Out of sight, it cannot be told yet whether the track is within the edges.
                meets &= self.sight.is_below(path) | outline.contains(meets, local, [S::ZERO; 2]);
                self.found.insert(meets, Target { path, surface });
            }
            surface = surface + 1;
        }
    }
}
