//! The volumes of the layer navigator, and the portals between them.

use algebra::{Integer, Mask, Real, Scalar};
use vecmem::{ConstArena, JaggedView, View};

use super::Grid;

/// A tube about the beam line, given by its ranges in r and z, in mm.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct Volume<S: Scalar> {
    pub r: [S; 2],
    pub z: [S; 2],
    /// The index of the first of its four portals, which are at lower z, upper z, inner r and outer
    /// r.
    pub portals: S::Integer,
    /// The half-open range of the indices of its passive surfaces.
    pub passives: [S::Integer; 2],
    /// The index of the grid of its modules, or `NONE`.
    pub grid: S::Integer,
}

algebra::pod!(Volume<S: Scalar> { r, z, portals, passives, grid });
algebra::wide!(Volume<S: Scalar> { r, z, portals, passives, grid });

/// One of the four faces of a volume. Several volumes may lie behind it, so it refers to a range of
/// the array of neighbours.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Portal<I: Integer = u32> {
    /// The index of the first neighbour. Neighbours are in order along the face.
    pub neighbours: I,
    pub neighbour_count: I,
}

algebra::pod!(Portal<I: Integer> { neighbours, neighbour_count });
algebra::wide!(Portal<I: Integer> { neighbours, neighbour_count });

/// The section of a portal that leads into one neighbouring volume.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Neighbour<S: Scalar> {
    /// The upper end of the section in mm: z on a cylinder, r on a disc.
    pub end: S,
    /// The index of the neighbouring volume, or `NONE` at the detector's outer boundary.
    pub volume: S::Integer,
    pub padding: S::Integer,
}

algebra::pod!(Neighbour<S: Scalar> { end, volume, padding });
algebra::wide!(Neighbour<S: Scalar> { end, volume, padding });

/// A passive surface, in the form in which a [`LayerExtrapolator`](super::LayerExtrapolator) crosses it.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct PassiveSheet<S: Scalar> {
    /// The radius of a cylinder or the z of a disc, in mm. A surface within the depth of a parallel layer is
    /// moved to the nearer side of that layer, so that no step from module to module crosses it.
    pub position: S,
    /// The range of z on a cylinder in mm, or of r² on a disc in mm².
    pub along: [S; 2],
    /// The thickness in radiation lengths.
    pub radiation_lengths: S,
    /// The Landau width ξ at β = 1, in GeV.
    pub xi: S,
    /// 1 for a cylinder, 0 for a disc.
    pub is_cylinder: S,
    pub padding: [S; 2],
}

algebra::pod!(PassiveSheet<S: Scalar> { position, along, radiation_lengths, xi, is_cylinder, padding });
algebra::wide!(PassiveSheet<S: Scalar> { position, along, radiation_lengths, xi, is_cylinder, padding });

/// The views of the layer navigator's arrays.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Volumes<S: Real> {
    pub(crate) volumes: View<Volume<S>>,
    pub(crate) portals: View<Portal>,
    pub(crate) neighbours: View<Neighbour<S>>,
    /// The passive surfaces, by their surface index minus the number of modules.
    pub(crate) sheets: View<PassiveSheet<S>>,
    pub(crate) grids: View<Grid<S>>,
    /// The bins of all grids. Each bin lists the modules that overlap it.
    pub(crate) bins: JaggedView<u32>,
}

impl<T: Real> Volumes<T> {
    /// Returns the volume behind `portal` at the coordinate `along`, which is z on a cylinder and r
    /// on a disc.
    #[inline(always)]
    pub(super) fn behind<S: Scalar<Number = T>>(
        &self,
        arena: ConstArena<'_>,
        lanes: S::Mask,
        portal: S::Integer,
        along: S,
    ) -> S::Integer {
        let portal: Portal<S::Integer> = self.portals.gather(arena, portal.masked(lanes));
        let (mut index, last) = (portal.neighbours, portal.neighbours + portal.neighbour_count - 1);
        loop {
            let neighbour: Neighbour<S> = self.neighbours.gather(arena, index);
            let is_further = lanes & index.is_below(last) & neighbour.end.is_below(along);
            if !is_further.any() {
                return neighbour.volume;
            }
            index = index + S::Integer::count(is_further);
        }
    }
}
