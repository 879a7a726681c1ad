//! A consistency check that scans a geometry for gaps, wrong portal links and modules that the
//! navigator misses.
//!
//! ```
//! use detray::builder::{Barrel, DetectorBuilder};
//! use detray::check::Check;
//! use detray::geometry::General;
//!
//! let barrel = Barrel::new(40.0, 18, 10, [8.0, 30.0]).modules(1, 2);
//! let geometry = DetectorBuilder::new("barrel").modules(barrel).build()?;
//! let report = Check::new().tracks(100).run::<General<f64>>(&geometry)?;
//! assert!(report.faults.is_empty() && report.crossings > 180);
//! # Ok::<(), detray::builder::Error>(())
//! ```

mod portals;
mod tracks;

use std::collections::BTreeSet;
use std::fmt;

use algebra::Vector3;

use crate::builder::{Error, Geometry};
use crate::geometry::Metadata;

/// The kinds of fault that a [`Check`] finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum FaultKind {
    /// The portals of a volume do not close it.
    Gap,
    /// A portal does not lead to the volume that is behind it.
    BadLink,
    /// A track crosses a module, and the navigator does not stop there.
    MissedSurface,
}

/// One fault of a geometry.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fault {
    /// The kind of fault.
    pub kind: FaultKind,
    /// A description of the fault, which names the surface or the volume.
    pub what: String,
    /// The global position at which the fault was first found, in mm.
    pub position: Vector3<f64>,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            FaultKind::Gap => "gap",
            FaultKind::BadLink => "bad link",
            FaultKind::MissedSurface => "missed surface",
        };
        let Vector3 { x, y, z } = self.position;
        write!(f, "{kind} at ({x:.2}, {y:.2}, {z:.2}): {}", self.what)
    }
}

/// The result of a [`Check`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The number of tracks that were propagated.
    pub tracks: usize,
    /// The number of module crossings that the brute-force search found, and that the navigator was
    /// therefore expected to find.
    pub crossings: usize,
    /// The faults found. Each is listed once, however often it was seen.
    pub faults: Vec<Fault>,
    /// The descriptions of the faults that are listed already.
    seen: BTreeSet<String>,
}

impl Report {
    fn add(&mut self, kind: FaultKind, position: Vector3<f64>, what: String) {
        if self.seen.insert(what.clone()) {
            self.faults.push(Fault { kind, what, position });
        }
    }
}

/// A consistency check of a geometry. Its random numbers have a fixed seed, so it is reproducible.
///
/// It tests that:
///
/// - the edges of each portal meet other portals;
/// - rays from within each volume leave it through a portal;
/// - the volume behind each portal has a portal that leads back;
/// - the navigator finds each module when a ray is aimed at it;
/// - for random rays and helices, the navigator finds every crossing that a brute-force search
///   finds.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Check {
    tracks: usize,
}

impl Default for Check {
    fn default() -> Self {
        Self::new()
    }
}

impl Check {
    /// Creates a check with 1,000 tracks in random directions.
    pub fn new() -> Self {
        Self { tracks: 1000 }
    }

    /// Sets the number of tracks in random directions. More tracks find rarer faults, and take
    /// longer.
    pub fn tracks(self, tracks: usize) -> Self {
        Self { tracks }
    }

    /// Checks `geometry` with the navigator and in the precision of `M`. Faults are listed in the
    /// report, and are not errors.
    ///
    /// # Errors
    ///
    /// Fails if the geometry cannot be [stored](Geometry::store) for `M`.
    pub fn run<M: Metadata<Scalar: algebra::Real>>(
        &self,
        geometry: &Geometry,
    ) -> Result<Report, Error> {
        let (mut report, rng) = (Report::default(), &mut fastrand::Rng::with_seed(1));
        portals::check(geometry, rng, &mut report);
        tracks::check::<M>(geometry, self.tracks, rng, &mut report)?;
        Ok(report)
    }
}

fn random_direction(rng: &mut fastrand::Rng) -> Vector3<f64> {
    let (z, (sin, cos)) = (2.0 * rng.f64() - 1.0, libm::sincos(std::f64::consts::TAU * rng.f64()));
    let perp = (1.0 - z * z).sqrt();
    Vector3::new(perp * cos, perp * sin, z)
}
