//! Volumes on the host.

use algebra::Transform3;

use super::Surface;

/// The form of a volume. Its portals alone decide its extent; this chooses the axes of its grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum VolumeKind {
    /// A tube about the z axis.
    Cylinder,
    /// A box.
    Cuboid,
    /// Anything else.
    Other,
}

/// A part of a volume's boundary.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Portal {
    /// A plane or a cylinder. Its material is met by tracks that leave the volume through it.
    pub surface: Surface,
    /// The index of the volume behind it; `None` at the end of the world.
    pub leads_to: Option<u32>,
}

impl Portal {
    /// The fields say what each argument is.
    pub fn new(surface: Surface, leads_to: Option<u32>) -> Self {
        Self { surface, leads_to }
    }
}

/// A part of space, closed by portals.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Volume {
    /// For messages.
    pub name: String,
    /// Its form.
    pub kind: VolumeKind,
    /// Kept for files. Surfaces are placed in the detector's frame, not in this.
    pub transform: Transform3<f64>,
    /// Each volume has its own copy of a boundary that it shares.
    pub portals: Vec<Portal>,
    /// The surfaces in it that measure nothing.
    pub passives: Vec<Surface>,
}

impl Volume {
    /// A volume with no surfaces yet.
    pub fn new(name: impl Into<String>, kind: VolumeKind) -> Self {
        let (portals, passives) = (Vec::new(), Vec::new());
        Self { name: name.into(), kind, transform: Transform3::IDENTITY, portals, passives }
    }
}
