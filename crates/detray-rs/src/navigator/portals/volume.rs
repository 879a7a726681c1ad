//! The volumes of the portal navigator, which can have any form, and the portals between them.

use algebra::{Real, Transform3};
use bytemuck::{Pod, Zeroable};
use vecmem::{JaggedView, View};

use super::grid::Grid;
use crate::geometry::Frame;
use crate::trajectory::UnboundedSurface;

/// A region of space that is enclosed by faces, each a plane or a cylinder.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct Volume<S: Real> {
    /// The maximum length of a track segment for one lookup in the volume's grid, in mm.
    pub max_segment_length: S,
    /// The distance by which the volume's surfaces may protrude from it, in mm.
    pub envelope: S,
    pub padding: [S; 2],
    /// The half-open range of the indices of its faces.
    pub faces: [u32; 2],
    /// The half-open range of the indices of its passive surfaces.
    pub passives: [u32; 2],
    /// The index of the grid of its modules, or `NONE`.
    pub grid: u32,
    /// 1 if the volume is exactly the space on the inner side of all its faces, as a box or a tube
    /// is.
    pub is_simple: u32,
    pub unused: [u32; 2],
}

algebra::pod!(Volume<S: Real> { max_segment_length, envelope, padding, faces, passives, grid, is_simple, unused });

/// A plane or cylinder that bounds a volume, with the portals that lie in it.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct Face<S: Real> {
    pub placement: Transform3<S>,
    /// The radius of a cylinder in mm, or 0 for a plane.
    pub radius: S,
    /// 1 if the surface's normal points out of the volume, and otherwise −1.
    pub outward: S,
    pub padding: [S; 2],
    /// The half-open range of the indices of its portals.
    pub portals: [u32; 2],
    pub unused: [u32; 2],
}

algebra::pod!(Face<S: Real> { placement, radius, outward, padding, portals, unused });

impl<S: Real> Face<S> {
    #[inline(always)]
    pub fn surface(&self) -> UnboundedSurface<S> {
        let frame = if self.radius > S::ZERO { Frame::Cylinder } else { Frame::Plane };
        UnboundedSurface { frame, placement: self.placement, radius: self.radius }
    }
}

/// The part of a face that leads into one neighbouring volume.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub(crate) struct FacePortal {
    /// The index of the surface that holds the portal's bounds and material.
    pub surface: u32,
    /// The index of the neighbouring volume, or `NONE` at the detector's outer boundary.
    pub volume: u32,
    /// 1 if the portal has material, so that the track has to stop on it, and otherwise 0.
    pub has_material: u32,
    pub padding: u32,
}

/// The views of the portal navigator's arrays.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Volumes<S: Real> {
    pub(crate) volumes: View<Volume<S>>,
    pub(crate) faces: View<Face<S>>,
    pub(crate) portals: View<FacePortal>,
    pub(crate) grids: View<Grid<S>>,
    /// The bins of all grids. Each bin lists the modules that overlap it.
    pub(crate) bins: JaggedView<u32>,
}
