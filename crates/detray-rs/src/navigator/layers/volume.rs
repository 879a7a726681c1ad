//! Volumes and the portals between them.

use algebra::Real;
use bytemuck::AnyBitPattern;
use vecmem::{JaggedView, View};

use super::Grid;

/// A box in r and z, all the way round the beam line.
#[derive(Clone, Copy, Debug, AnyBitPattern)]
#[repr(C, align(16))]
pub(crate) struct Volume<S: Real> {
    pub r: [S; 2],
    pub z: [S; 2],
    /// The first of its four portals: at lower z, upper z, inner r and outer r.
    pub portals: u32,
    /// Its range of surfaces that are passive.
    pub passives: [u32; 2],
    /// The grid of its modules, or `NONE`.
    pub grid: u32,
}

/// One face of a volume.
#[derive(Clone, Copy, Debug, AnyBitPattern)]
#[repr(C)]
pub(crate) struct Portal {
    /// The first of the volumes behind it, in order along the face.
    pub neighbours: u32,
    pub neighbour_count: u32,
}

/// The stretch of a portal that leads into one volume.
#[derive(Clone, Copy, Debug, AnyBitPattern)]
#[repr(C)]
pub(crate) struct Neighbour<S: Real> {
    /// Where the stretch ends: in z on a cylinder, in r on a disc.
    pub end: S,
    /// The volume entered, or `NONE` at the end of the world.
    pub volume: u32,
    pub padding: u32,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Volumes<S: Real> {
    pub(crate) boxes: View<Volume<S>>,
    pub(crate) portals: View<Portal>,
    pub(crate) neighbours: View<Neighbour<S>>,
    pub(crate) grids: View<Grid<S>>,
    pub(crate) bins: JaggedView<u32>,
}
