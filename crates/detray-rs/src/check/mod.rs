//! Finding gaps, bad links and missed surfaces in a geometry, by scanning it.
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

/// What can be wrong with a geometry.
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

/// One thing that is wrong.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fault {
    /// Its kind.
    pub kind: FaultKind,
    /// The surface or the volume, and what was seen, in words.
    pub what: String,
    /// Where it was first seen, in mm.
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

/// What a [`Check`] found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The tracks that were navigated.
    pub tracks: usize,
    /// The crossings of modules that the navigator had to find.
    pub crossings: usize,
    /// Each once, however often it was seen.
    pub faults: Vec<Fault>,
    seen: BTreeSet<String>,
}

impl Report {
    fn add(&mut self, kind: FaultKind, position: Vector3<f64>, what: String) {
        if self.seen.insert(what.clone()) {
            self.faults.push(Fault { kind, what, position });
        }
    }
}

/// A scan of a geometry. It is the same each time.
///
/// The edges of each portal must meet others, rays from within each volume must reach one, and the
/// volume behind each must have a portal back. A ray is aimed at each module. Further rays and
/// helices are tried against every module, and the navigator must find all that they cross.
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
    /// With 1,000 tracks in random directions.
    pub fn new() -> Self {
        Self { tracks: 1000 }
    }

    /// The number of tracks in random directions.
    pub fn tracks(self, tracks: usize) -> Self {
        Self { tracks }
    }

    /// Scans `geometry`, with the navigator and in the precision of `M`.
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

fn any_direction(rng: &mut fastrand::Rng) -> Vector3<f64> {
    let (z, (sin, cos)) = (2.0 * rng.f64() - 1.0, libm::sincos(std::f64::consts::TAU * rng.f64()));
    let perp = (1.0 - z * z).sqrt();
    Vector3::new(perp * cos, perp * sin, z)
}
