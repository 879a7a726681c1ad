//! Describing a detector on the host, and writing it into an arena.
//!
//! | to make a [`Geometry`] of | use |
//! | --- | --- |
//! | modules and passive surfaces, with no word of volumes | [`DetectorBuilder`] |
//! | barrels and endcaps, by their dimensions | [`Barrel`] and [`Endcap`], with that builder |
//! | a row of planes | [`Telescope`] |
//! | volumes and portals of one's own | [`Geometry::from_volumes`] |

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

/// A detector that cannot be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is nothing to measure with.
    #[error("the detector has no modules")]
    NoModules,
    /// There are more layers than a track's hits can refer to.
    #[error("a detector may have at most 65,535 layers, and this has {0}")]
    TooManyLayers(usize),
    /// An identifier must name one module.
    #[error("two modules have the identifier {0}")]
    RepeatedModule(u64),
    /// A surface's placement, bounds or material make no sense.
    #[error("{surface}: {cause}")]
    Surface {
        /// Which it is, in words.
        surface: String,
        /// What is wrong.
        cause: &'static str,
    },
    /// The geometry needs the portal navigator.
    #[error("the layer navigator does not fit the detector: {0}")]
    NotLayered(&'static str),
    /// The metadata does not list a shape that the detector uses.
    #[error("the metadata has no shape numbered {0}")]
    UnknownShape(u16),
    /// An alignment names a module that is not there.
    #[error("the detector has no module {0}")]
    UnknownModule(u64),
    /// An alignment takes a module out of the bins that list it.
    #[error(
        "module {module} is moved by {distance:.3} mm, and the detector has an alignment envelope of {envelope} mm"
    )]
    OutsideEnvelope {
        /// The module's identifier.
        module: u64,
        /// The most that a point of it is moved.
        distance: f64,
        /// See [`Geometry::with_alignment_envelope`].
        envelope: f64,
    },
    /// The arena could not grow.
    #[error(transparent)]
    Memory(#[from] vecmem::Error),
}
