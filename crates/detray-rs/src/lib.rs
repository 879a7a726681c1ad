//! Index-linked tracking geometry, with navigation and propagation that run in a kernel.
//!
//! A [`builder`] turns modules and passive surfaces into volumes, portals and grids in an arena. A
//! [`Propagator`] carries a track through them: a [`navigator`] names the next surface, a
//! [`Stepper`](stepper::Stepper) goes there, and [`actors`] hear of each step and each slab of
//! material. Units are mm, GeV, e and rad; see [`units`].
//!
//! | feature | adds |
//! | --- | --- |
//! | none | all that a kernel needs: [`geometry`], [`Trajectory`], propagation, [`material`] |
//! | `std`, the default | [`builder`], with alignment; [`check`]; [`draw`] |
//! | `json` | `json`: detray's files, read and written |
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
pub use helix::Helix;
pub use navigator::{Goal, Search, Tolerance};
pub use perigee::Perigee;
pub use propagator::{PropagationResult, Propagator};
pub use stop::{StopReason, StopReasons};
pub use track::{Curvilinear, FreeState, Jacobian, Sense};
pub use trajectory::{Intersection, Trajectory};

/// Factors into the native units: mm, GeV, e and rad.
pub mod units {
    /// One tesla, in GeV/(e mm).
    pub const TESLA: f64 = 0.299_792_458e-3;
}
