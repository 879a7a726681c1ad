//! Measures a tracker's efficiency, fake rate and resolutions against simulation truth.
//!
//! It reads CSV files in the layout of ACTS, so it can validate any tracker that writes them, and
//! it needs no back end. `docs/validation.md` defines each *figure*, which here means a number in
//! the report. Units are mm, GeV, e, rad and tesla.
//!
//! - [`Events`] is a folder of simulated events with their truth.
//! - [`Cuts`] select the *targets*, the particles that the tracker is expected to find.
//! - [`Validation`] matches a folder of results to the truth, and returns a [`Report`].
//! - A report prints as a table, and converts to JSON, HTML and SVG. Each figure is an
//!   [`Estimate`].
//! - [`Progress`] tells the [`LossStage`] in which a particle was lost.
//! - [`write_truth_tracks`] writes the seeds and tracks that a perfect tracker would find.
//!
//! ```no_run
//! use traccc_validation::{Events, Validation};
//!
//! let report = Validation::new("results").run(&Events::open("events")?)?;
//! println!("{report}");
//! let efficiency = report.results.figure("tracks/double_pt1");
//! # Ok::<(), traccc_validation::Error>(())
//! ```
#![allow(clippy::disallowed_methods, reason = "nothing here runs on a GPU")]

mod associations;
mod binning;
mod cuts;
mod figures;
mod jets;
mod losses;
mod matching;
mod outcome;
mod particle;
mod read;
mod render;
mod report;
mod residuals;
mod selections;
mod spectrometer;
mod statistics;
mod times;
mod trackml;
mod truth_tracks;
mod validation;
mod verdicts;
mod vertices;

pub use cuts::Cuts;
pub use losses::{LossStage, Progress};
pub use read::{Events, TrueMeasurement};
#[doc(hidden)]
pub use render::{STYLE, svg};
pub use report::{Report, Run};
pub use statistics::Estimate;
pub use traccc_io::Error;
pub use truth_tracks::{TruthCounts, overwrite_truth_tracks, write_truth_tracks};
pub use validation::Validation;
pub use verdicts::{MissedParticle, Verdict, Verdicts};
