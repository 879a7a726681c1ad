//! Learns a detector from its own data, with no truth. Users of the `traccc` crate see this crate as
//! `traccc::alignment`, and `docs/alignment.md` describes the methods.
//!
//! - [`align`] derives conditions: masks, dead modules, the alignment, Lorentz shifts and the beam line.
//! - [`calibrate`] derives the errors of clusters and the material of each layer.
//!
//! Both reconstruct the events of a [`Run`] several times, and keep only sums over their tracks. Their results do
//! not depend on the back end or on the number of threads. Units are mm, GeV, rad and tesla.
#![allow(clippy::disallowed_methods, reason = "nothing here runs on a GPU")]

mod align;
mod beam;
mod calibrate;
mod correlations;
mod efficiency;
mod equations;
mod linear_track;
mod linearizer;
mod material;
mod mille;
mod occupancy;
mod options;
mod outcome;
mod parameters;
mod priors;
mod report;
mod residuals;
mod response;
mod run;
mod solver;
mod sums;
mod uncertainty;
mod variances;

pub use align::align;
pub use calibrate::{Calibrated, calibrate};
pub use mille::write_mille;
pub use options::{Fixed, Freedom, Options};
pub use outcome::{Alignment, Iteration, LayerSummary, LorentzShifts};
pub use residuals::Residuals;
pub use run::{Events, Run};
#[doc(hidden)]
pub use run::{Setup, Tracker};

/// The reason why no alignment or calibration was made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The events have too few tracks to learn from.
    #[error(
        "the sample is too small: it has {found} usable tracks, and {needed} are needed. If it should have more, \
         check the field, the conditions and the least pT. In an alignment, the start error may be too small for the \
         modules, or too large for the density of hits"
    )]
    TooFewTracks {
        /// The number of tracks that could be used.
        found: usize,
        /// The fewest tracks for this detector.
        needed: usize,
    },
    /// The iteration has not reached a solution, for the reason given.
    #[error("the fit does not converge: {0}")]
    NotConverged(String),
    /// An option is invalid, or does not suit the detector or the runs.
    #[error("{0}")]
    Options(String),
    /// An event cannot be read.
    #[error(transparent)]
    File(#[from] traccc_io::Error),
    /// An event cannot be reconstructed.
    #[error(transparent)]
    Chain(#[from] traccc_model::Error),
    /// The output cannot be written.
    #[error(transparent)]
    Write(#[from] std::io::Error),
}

/// Fails unless the number of tracks that were `found` is enough for a detector of this many `layers`.
fn check_sample(found: usize, layers: usize) -> Result<(), Error> {
    let needed = (50 * layers).max(200);
    if found >= needed { Ok(()) } else { Err(Error::TooFewTracks { found, needed }) }
}

/// Returns whether the momentum of a track whose last hit is on `module` is measured or stated. That is not so before
/// a spectrometer's magnet.
fn has_momentum(layout: &traccc_model::TrackLayout, module: u64) -> bool {
    layout.modules_behind_magnet.is_empty()
        || layout.modules_behind_magnet.binary_search(&module).is_ok()
}

/// Returns `value` with this many `decimals`.
fn rounded(value: f64, decimals: i32) -> f64 {
    // Adding zero turns −0 into +0.
    (value * 10f64.powi(decimals)).round() / 10f64.powi(decimals) + 0.0
}
