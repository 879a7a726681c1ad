//! Efficiency, fakes and resolutions of a tracker's results, against the truth of an ACTS simulation.
//! `docs/validation.md` has the definitions. Units are mm, GeV, e, rad and tesla.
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

mod binning;
mod cuts;
mod figures;
mod matching;
mod outcome;
mod particle;
mod read;
mod render;
mod report;
mod selections;
mod statistics;
mod trackml;
mod truth_tracks;
mod validation;
mod verdicts;
mod vertices;

pub use cuts::Cuts;
pub use read::{Events, TrueMeasurement};
pub use report::{Report, Run};
pub use statistics::Estimate;
pub use traccc_io::Error;
pub use truth_tracks::{TruthCounts, overwrite_truth_tracks, write_truth_tracks};
pub use validation::Validation;
pub use verdicts::{MissedParticle, Verdict, Verdicts};
