//! Description of a detector on the host, and its storage in an arena.
//!
//! | to make a [`Geometry`] of | use |
//! | --- | --- |
//! | modules and passive surfaces, with automatic volumes | [`DetectorBuilder`] |
//! | barrels and endcaps, by their dimensions | [`Barrel`] and [`Endcap`], with a [`DetectorBuilder`] |
//! | a row of planes | [`Telescope`] |
//! | explicit volumes and portals | [`Geometry::from_volumes`] |

mod alignment;
mod assembly;
mod extent;
pub(crate) mod faces;
mod geometry;
mod layers;
mod partition;
mod sheet;
mod store;
mod surface;
mod telescope;
#[cfg(feature = "json")]
mod thin_volumes;
mod volume;

pub use assembly::DetectorBuilder;
pub use extent::Extent;
#[cfg(feature = "json")]
pub(crate) use extent::phi_range;
pub use geometry::{Geometry, Layer};
pub use layers::{Barrel, Endcap};
pub use sheet::{MaterialMap, Sheet, SurfaceMaterial};
pub(crate) use store::{SurfaceTable, store_layers, store_portals};
pub use surface::{Mask, Module, Surface};
pub use telescope::Telescope;
pub use volume::{Portal, Volume, VolumeKind};

/// The reason why a detector cannot be built, stored or aligned.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The detector has no modules.
    #[error("the detector has no modules")]
    NoModules,
    /// The detector has more layers than the 16-bit layer index of a hit can number.
    #[error("a detector may have at most 65,535 layers, and this has {0}")]
    TooManyLayers(usize),
    /// Two modules have the same identifier.
    #[error("two modules have the identifier {0}")]
    RepeatedModule(u64),
    /// A surface's placement, bounds or material are invalid.
    #[error("{surface}: {cause}")]
    Surface {
        /// A description of the surface, such as "module 7".
        surface: String,
        /// What is wrong with the surface.
        cause: &'static str,
    },
    /// The layer navigator cannot handle the geometry, for the given reason. The portal navigator
    /// can.
    #[error("the layer navigator does not fit the detector: {0}")]
    NotLayered(&'static str),
    /// The metadata does not list a shape that the detector uses.
    #[error("the metadata has no shape numbered {0}")]
    UnknownShape(u16),
    /// An alignment refers to a module that the detector does not have.
    #[error("the detector has no module {0}")]
    UnknownModule(u64),
    /// An alignment moves a module by more than the envelope that the surface grids allow for.
    #[error(
        "module {module} is moved by {distance:.3} mm, and the detector has an alignment envelope of {envelope} mm"
    )]
    OutsideEnvelope {
        /// The module's identifier.
        module: u64,
        /// The largest displacement of any point of the module, in mm.
        distance: f64,
        /// The largest displacement allowed, in mm; see [`Geometry::with_alignment_envelope`].
        envelope: f64,
    },
    /// The arena could not grow.
    #[error(transparent)]
    Memory(#[from] vecmem::Error),
}
