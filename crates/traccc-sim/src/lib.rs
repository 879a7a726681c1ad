//! Fast simulation: particles go through any detector and field, and leave cells or smeared
//! measurements, with their truth. `docs/simulation.md` describes the model.
//!
//! ```
//! use traccc_sim::{Gun, Simulator};
//!
//! let detector = traccc_io::DetectorFiles::trackml().read()?;
//! let gun = Gun::default().particles(20).pt(2.0..=5.0);
//! let simulator = Simulator::builder(&detector).generator(gun).seed(7).build()?;
//!
//! let simulated = simulator.event(0)?;
//! assert!(simulated.hit_lists().iter().all(|measurements| measurements.len() >= 7));
//!
//! // For a reconstructor.
//! let event = simulated.cell_event(&detector)?;
//! assert_eq!(event.cell_count(), simulated.counts().cells);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! An event depends on the settings, the seed and its number, and not on threads or on other events.
//! Work runs on the current `rayon` pool. Units are mm, GeV, e and rad; a time is c·t, in mm.

mod builder;
mod charge;
mod counts;
mod error;
mod event;
mod folder;
mod generator;
mod particle;
mod physics;
mod random;
mod readout;
mod simulator;
mod species;
mod transport;
mod write;

pub use builder::SimulatorBuilder;
pub use counts::Counts;
pub use error::Error;
pub use event::{Cell, Fate, Hit, Measurement, SimulatedEvent};
pub use folder::EventFolder;
pub use generator::{Generator, Gun, Recording};
pub use particle::{Barcode, Particle};
pub use simulator::Simulator;
pub use species::Species;
