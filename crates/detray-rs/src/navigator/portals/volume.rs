//! Volumes of any form, and the portals between them.

use algebra::{Real, Transform3};
use bytemuck::{Pod, Zeroable};
use vecmem::{JaggedView, View};

use super::grid::Grid;
use crate::geometry::Frame;
use crate::trajectory::Unbounded;

#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct Volume<S: Real> {
    /// The longest piece of a track to search its grid for, in mm.
    pub stride: S,
    /// How far its surfaces may reach out of it, in mm.
    pub play: S,
    pub padding: [S; 2],
    pub faces: [u32; 2],
    /// Its range of surfaces that are passive.
    pub passives: [u32; 2],
    /// The grid of its modules, or `NONE`.
    pub grid: u32,
    /// 1 if it is just the space on the inner side of all its faces, as a box or a tube is.
    pub is_simple: u32,
    pub unused: [u32; 2],
}

algebra::pod!(Volume<S: Real> { stride, play, padding, faces, passives, grid, is_simple, unused });

/// The portals of a volume that lie in one plane or cylinder.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct Face<S: Real> {
    pub placement: Transform3<S>,
    /// Of a cylinder; 0 for a plane.
    pub radius: S,
    /// 1 if its height rises out of the volume, or else −1.
    pub outward: S,
    pub padding: [S; 2],
    pub windows: [u32; 2],
    pub unused: [u32; 2],
}

algebra::pod!(Face<S: Real> { placement, radius, outward, padding, windows, unused });

impl<S: Real> Face<S> {
    #[inline(always)]
    pub fn surface(&self) -> Unbounded<S> {
        let frame = if self.radius > S::ZERO { Frame::Cylinder } else { Frame::Plane };
        Unbounded { frame, placement: self.placement, radius: self.radius }
    }
}

/// The part of a face that leads into one volume.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub(crate) struct Window {
    pub surface: u32,
    /// `NONE` at the end of the world.
    pub volume: u32,
    pub has_material: u32,
    pub padding: u32,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Volumes<S: Real> {
    pub(crate) volumes: View<Volume<S>>,
    pub(crate) faces: View<Face<S>>,
    pub(crate) windows: View<Window>,
    pub(crate) grids: View<Grid<S>>,
    pub(crate) bins: JaggedView<u32>,
}
