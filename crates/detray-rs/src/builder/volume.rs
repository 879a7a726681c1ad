//! Volumes and portals, as they are described on the host.

use algebra::Transform3;

use super::Surface;

/// The form of a volume, which selects the axes of its surface grid. The volume's extent is defined
/// by its portals alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum VolumeKind {
    /// A tube about the z axis.
    Cylinder,
    /// A box.
    Cuboid,
    /// Any other form.
    Other,
}

/// A part of a volume's boundary, with a link to the volume behind it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Portal {
    /// The portal's surface, which must be flat or a cylinder. Its material affects the tracks that
    /// leave the volume through it.
    pub surface: Surface,
    /// The index of the volume behind the portal, or `None` at the detector's outer boundary.
    pub leads_to: Option<u32>,
}

impl Portal {
    /// Creates a portal on `surface` into the volume with the index `leads_to`, or out of the
    /// detector.
    pub fn new(surface: Surface, leads_to: Option<u32>) -> Self {
        Self { surface, leads_to }
    }
}

/// A region of space that is enclosed by portals.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Volume {
    /// The volume's name, for messages and files.
    pub name: String,
    /// The volume's form.
    pub kind: VolumeKind,
    /// The volume's transform, which is kept only to be written to detray's files. Surfaces are
    /// placed in the global frame, not relative to their volume.
    pub transform: Transform3<f64>,
    /// The portals that enclose the volume. Two neighbouring volumes each have their own copy of a
    /// shared boundary.
    pub portals: Vec<Portal>,
    /// The passive surfaces in the volume, which have material but measure nothing.
    pub passives: Vec<Surface>,
}

impl Volume {
    /// Creates a volume with no surfaces yet.
    pub fn new(name: impl Into<String>, kind: VolumeKind) -> Self {
        let (portals, passives) = (Vec::new(), Vec::new());
        Self { name: name.into(), kind, transform: Transform3::IDENTITY, portals, passives }
    }
}
