//! The volumes of the layer navigator, and the portals between them.

use algebra::{Integer, Real, Scalar};
use vecmem::{JaggedView, View};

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

/// The views of the layer navigator's arrays.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Volumes<S: Real> {
    pub(crate) volumes: View<Volume<S>>,
    pub(crate) portals: View<Portal>,
    pub(crate) neighbours: View<Neighbour<S>>,
    pub(crate) grids: View<Grid<S>>,
    /// The bins of all grids. Each bin lists the modules that overlap it.
    pub(crate) bins: JaggedView<u32>,
}
