//! Volumes and the portals between them.

use algebra::{Integer, Real, Scalar};
use vecmem::{JaggedView, View};

use super::Grid;

/// A box in r and z, all the way round the beam line.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct Volume<S: Scalar> {
    pub r: [S; 2],
    pub z: [S; 2],
    /// The first of its four portals: at lower z, upper z, inner r and outer r.
    pub portals: S::Integer,
    /// Its range of surfaces that are passive.
    pub passives: [S::Integer; 2],
    /// The grid of its modules, or `NONE`.
    pub grid: S::Integer,
}

algebra::pod!(Volume<S: Scalar> { r, z, portals, passives, grid });
algebra::wide!(Volume<S: Scalar> { r, z, portals, passives, grid });

/// One face of a volume.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Portal<I: Integer = u32> {
    /// The first of the volumes behind it, in order along the face.
    pub neighbours: I,
    pub neighbour_count: I,
}

algebra::pod!(Portal<I: Integer> { neighbours, neighbour_count });
algebra::wide!(Portal<I: Integer> { neighbours, neighbour_count });

/// The stretch of a portal that leads into one volume.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Neighbour<S: Scalar> {
    /// Where the stretch ends: in z on a cylinder, in r on a disc.
    pub end: S,
    /// The volume entered, or `NONE` at the end of the world.
    pub volume: S::Integer,
    pub padding: S::Integer,
}

algebra::pod!(Neighbour<S: Scalar> { end, volume, padding });
algebra::wide!(Neighbour<S: Scalar> { end, volume, padding });

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Volumes<S: Real> {
    pub(crate) boxes: View<Volume<S>>,
    pub(crate) portals: View<Portal>,
    pub(crate) neighbours: View<Neighbour<S>>,
    pub(crate) grids: View<Grid<S>>,
    pub(crate) bins: JaggedView<u32>,
}
