//! The geometry of a tracking detector, and the propagation of charged particles through it, on a
//! CPU or in a GPU kernel. The design follows ACTS's detray: a detector is a set of flat arrays
//! that link to each other by index, so it can be copied to a device as it is. A *module* is a
//! sensitive surface, and a *passive* surface has material but measures nothing.
//!
//! # Tour
//!
//! 1. Describe the modules and passive surfaces with a [`builder`], or read them from detray's JSON
//!    files. The result is a [`Geometry`](builder::Geometry), which has volumes and portals.
//! 2. Store the geometry in a `vecmem` arena. That gives a
//!    [`DetectorView`](geometry::DetectorView), which a kernel can take as an argument.
//! 3. Start a [`Propagator`] from a [`FreeState`], and advance it from module to module. A
//!    [`navigator`] finds the next surface, a [`Stepper`](stepper::Stepper) moves the track there,
//!    and [`actors`] are called after each step and for each slab of [`material`].
//! 4. On a module, a [`Crossing`] gives the local position. Covariances are kept in the
//!    [`Curvilinear`] frame and indexed by the constants of [`parameters`]. [`Perigee`] converts to
//!    the parameters at the beam line.
//! 5. Track finding needs less accuracy and more speed. It moves its tracks with an [`Extrapolator`].
//!
//! The units are mm, GeV, the elementary charge e, and rad; see [`units`]. Most types are generic
//! over the scalar: `f32` or `f64` for one track, or a SIMD type for one track in each lane. An
//! argument named `lanes` is the mask of the lanes that a call applies to.
//!
//! # Features
//!
//! | feature | adds |
//! | --- | --- |
//! | none | all that a kernel needs: [`geometry`], [`Trajectory`], propagation, [`material`] |
//! | `std`, the default | [`builder`], with alignment; [`check`]; [`draw`] |
//! | `json` | `json`: detray's files, read and written |
//!
//! # Example
//!
//! A straight track from the origin crosses the centre of a single module.
//!
//! ```
//! use algebra::{Transform3, Vector3};
//! use detray::builder::{DetectorBuilder, Mask, Module};
//! use detray::geometry::{Cylindrical, Rectangle};
//! use detray::stepper::HelixStepper;
//! use detray::{FreeState, Goal, Propagator, Search, Sense, Tolerance};
//!
//! let mut builder = DetectorBuilder::new("one plane");
//! let placement = Transform3::translation(Vector3::new(50.0, 0.0, 100.0));
//! builder.module(Module::new(7, 0, placement, Mask::of::<Rectangle>(&[20.0, 20.0])));
//! let mut image = vecmem::Image::new()?;
//! let view = builder.build()?.store::<Cylindrical<f64>>(&mut image)?;
//! let detector = view.on(image.arena());
//!
//! let state = FreeState::from_momentum(Vector3::ZERO, Vector3::new(1.0, 0.0, 2.0), 1.0);
//! let mut track = Propagator::locate(detector, state, Sense::Forward).unwrap();
//! let search = Search::for_modules(Goal::Exit, Tolerance::NONE);
//! let crossing = track.advance(detector, &HelixStepper::new(0.0), search, &mut ())?.unwrap();
//! assert!(crossing.local[0].abs() < 1e-9);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![cfg_attr(not(feature = "std"), no_std)]

pub mod actors;
#[cfg(feature = "std")]
pub mod builder;
#[cfg(feature = "std")]
pub mod check;
mod crossing;
#[cfg(feature = "std")]
pub mod draw;
mod extrapolator;
pub mod geometry;
mod helix;
#[cfg(feature = "json")]
pub mod json;
pub mod material;
pub mod navigator;
pub mod parameters;
mod perigee;
mod propagator;
pub mod stepper;
mod stop;
mod track;
mod trajectory;

pub use actors::Actor;
pub use crossing::Crossing;
pub use extrapolator::{CovarianceTransport, Destination, Extrapolation, Extrapolator};
pub use helix::Helix;
pub use navigator::{Goal, Search, Tolerance};
pub use perigee::Perigee;
pub use propagator::{PropagationResult, Propagator};
pub use stop::{StopReason, StopReasons};
pub use track::{Curvilinear, FreeState, Jacobian, Sense};
pub use trajectory::{Intersection, Trajectory};

/// Conversion factors into the native units: mm, GeV, e and rad.
pub mod units {
    /// One tesla in the native unit of magnetic field, GeV/(e mm).
    pub const TESLA: f64 = 0.299_792_458e-3;
}
