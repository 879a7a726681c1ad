//! A fast detector simulation for testing and tuning the tracker.
//!
//! It propagates particles through any detector and field, with Gaussian multiple scattering and
//! energy loss, and produces cells or smeared measurements together with their truth. It has no
//! nuclear interactions or decays. `docs/simulation.md` describes the model.
//!
//! - A [`Gun`] generates particles, and a [`Recording`] reads them from HepMC3 or CSV files.
//! - A [`SimulatorBuilder`] collects the settings and builds a [`Simulator`].
//! - The simulator returns a [`SimulatedEvent`], with its [`Particle`]s, [`Hit`]s, [`Cell`]s and
//!   [`Measurement`]s.
//! - An [`EventFolder`] writes events in the CSV layout of ACTS.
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
//! // Convert the cells to the input of a reconstructor.
//! let event = simulated.cell_event(&detector)?;
//! assert_eq!(event.cell_count(), simulated.counts().cells);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! An event depends only on the settings, the seed and its number, not on the number of threads or
//! on other events. Work runs on the current `rayon` pool. Units are mm, GeV, e and rad. Times are
//! given as c·t, in mm.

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
pub use generator::{CosmicRays, Generator, Gun, Recording};
pub use particle::{Barcode, Particle};
pub use simulator::Simulator;
pub use species::Species;
