//! The selection of target particles, which a tracker is expected to find.

use std::path::Path;

use traccc_io::Error;
use traccc_io::run::TrackLayout;

use crate::Events;
use crate::particle::{D0, Particle};
use crate::read::StoredResults;

/// The field of the built-in detector, in tesla.
const BUILT_IN_BZ: f64 = 2.0;

/// The cuts that select *targets*: the charged particles that a tracker is expected to find.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cuts {
    /// Lower limits on pT, in GeV. Default: 0.5 and 1. Efficiencies are given for each limit.
    /// Resolutions and binned figures use the lowest.
    pub pt: Vec<f64>,
    /// Upper limit on |η|. Default 2.5.
    pub eta: f64,
    /// Minimum number of measurements of a target. Default 7.
    pub min_measurements: usize,
    /// If set, the targets are the secondaries produced within this radius, in mm, instead of the
    /// primaries.
    pub secondaries: Option<f64>,
    /// Upper limit on a secondary's transverse impact parameter |d0|, in mm. Default: no limit.
    pub max_d0: Option<f64>,
    /// The field at the beam spot in tesla, used to extrapolate a particle from its vertex to its
    /// perigee. By default it is read from the results' `run.json`, then from the
    /// events' `simulation.json`, and is 2 T if neither has it.
    pub bz: Option<f64>,
    /// Minimum number of targets from a collision for the collision to count as *findable*, and so
    /// to enter the vertex efficiency. Default 4.
    pub vertex_tracks: usize,
    /// Maximum distance in z between a reconstructed vertex and the collision that it is paired
    /// with, in mm. Default 0.2.
    pub vertex_dz: f64,
    /// Minimum pT of a jet, in GeV. Default 100. Softer jets have few particles in their cores, so
    /// lowering it dilutes the figures near a jet's axis with isolated particles.
    pub jet_pt: f64,
    /// Minimum momentum of a target that passes through a spectrometer's magnet, in GeV. Default 5.
    pub magnet_p: f64,
}

impl Default for Cuts {
    fn default() -> Self {
        let pt = vec![0.5, 1.0];
        Self {
            pt,
            eta: 2.5,
            min_measurements: 7,
            secondaries: None,
            max_d0: None,
            bz: None,
            vertex_tracks: 4,
            vertex_dz: 0.2,
            jet_pt: 100.0,
            magnet_p: 5.0,
        }
    }
}

impl Cuts {
    /// Returns the default cuts for tracks of this `layout`. In a row of planes, every charged primary with three
    /// measurements is a target.
    pub fn for_layout(layout: &TrackLayout) -> Self {
        let in_planes =
            Self { pt: vec![0.0], eta: f64::INFINITY, min_measurements: 3, ..Self::default() };
        if layout.has_planes() { in_planes } else { Self::default() }
    }

    /// Returns the default cuts for the tracks in the folder `results`, as its `run.json` describes them.
    pub fn for_results(results: &Path) -> Self {
        // If the folder cannot be read, the validation will say why.
        StoredResults::open(results, &[], &[])
            .map_or_else(|_| Self::default(), |stored| Self::for_layout(&stored.layout()))
    }

    /// Returns these cuts with `bz` filled in, if it is unset, from the field that `results` or
    /// `events` recorded.
    pub(crate) fn with_recorded_field(
        &self,
        results: Option<&StoredResults>,
        events: &Events,
    ) -> Result<Self, Error> {
        let with_remedy = |mut error: Error| {
            error.cause +=
                ". That is the recorded field; give its value at the beam spot with --bz";
            error
        };
        let mut bz = self.bz;
        if let (None, Some(results)) = (bz, results) {
            bz = results.field().map_err(with_remedy)?;
        }
        if bz.is_none() {
            bz = events.simulated_bz().map_err(with_remedy)?;
        }
        Ok(Self { bz: bz.or(Some(BUILT_IN_BZ)), ..self.clone() })
    }

    pub(crate) fn bz(&self) -> f64 {
        self.bz.unwrap_or(BUILT_IN_BZ)
    }

    pub(crate) fn lowest_pt(&self) -> f64 {
        self.pt.iter().copied().reduce(f64::min).unwrap_or(0.0)
    }

    /// Returns whether `particle` is a target at the lowest pT limit.
    pub(crate) fn accept(&self, particle: &Particle) -> bool {
        let [x, y, _] = particle.vertex;
        let has_right_origin = match self.secondaries {
            None => particle.is_primary(),
            Some(radius) => {
                !particle.is_primary()
                    && x.hypot(y) < radius
                    && self.max_d0.is_none_or(|limit| particle.perigee(self.bz())[D0].abs() < limit)
            }
        };
        let kinematics = particle.kinematics();
        has_right_origin
            && !particle.is_pseudo
            && particle.charge != 0.0
            && kinematics.is_above(self.lowest_pt())
            && (kinematics.eta.abs() < self.eta || self.eta.is_infinite())
            && particle.hits.len() >= self.min_measurements
    }
}
