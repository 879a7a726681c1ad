//! Which particles a tracker is expected to find.

use traccc_io::Error;

use crate::Events;
use crate::particle::Particle;
use crate::read::StoredResults;

/// The field of the built-in detector, in tesla.
const BUILT_IN_BZ: f64 = 2.0;

/// What makes a charged particle a *target*.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cuts {
    /// Lower limits of pT. Each gets its own efficiencies; fits and bins use the lowest.
    pub pt: Vec<f64>,
    /// The upper limit of |η|.
    pub eta: f64,
    /// The fewest measurements.
    pub min_measurements: usize,
    /// If given, targets are decay products born within this radius, and not primaries.
    pub secondaries: Option<f64>,
    /// The upper limit of a decay product's |d0|.
    pub max_d0: Option<f64>,
    /// The field at the beam spot in tesla, which takes a particle from its vertex to its perigee.
    /// Not 0. By default it is that in the results' `run.json`, or else in the events'
    /// `simulation.json`, or else 2 T.
    pub bz: Option<f64>,
    /// The targets that make a collision *findable*.
    pub vertex_tracks: usize,
    /// A vertex is paired with a collision only within this in z, in mm.
    pub vertex_dz: f64,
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
        }
    }
}

impl Cuts {
    /// The same cuts, with the field that `results` or `events` have recorded if none is given.
    pub(crate) fn in_field(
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

    /// Whether `particle` is a target at the lowest limit of pT.
    pub(crate) fn accept(&self, particle: &Particle) -> bool {
        let [x, y, _] = particle.vertex;
        let has_right_origin = match self.secondaries {
            None => particle.is_primary,
            Some(radius) => {
                !particle.is_primary
                    && x.hypot(y) < radius
                    && self.max_d0.is_none_or(|limit| particle.perigee(self.bz())[0].abs() < limit)
            }
        };
        let kinematics = particle.kinematics();
        has_right_origin
            && !particle.is_pseudo
            && particle.charge != 0.0
            && kinematics.pt > self.lowest_pt()
            && kinematics.eta.abs() < self.eta
            && particle.hits.len() >= self.min_measurements
    }
}
