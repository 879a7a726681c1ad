//! A simulated event, with its truth.

use traccc_core::host::{CellError, Detector, Event, MeasurementError};

use crate::Particle;

/// What became of a particle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fate {
    /// It went through the detector and left it.
    Escaped,
    /// It has no charge, and so no hits.
    Neutral,
    /// It starts outside the detector's outermost volume, and was not followed.
    Outside,
    /// Its kinetic energy fell below 1 MeV, or started there.
    Stopped,
    /// It was ended at the [limit of turns](crate::SimulatorBuilder::max_turns).
    Looper,
    /// The propagation failed. Its hits up to there are kept.
    Lost,
}

/// A particle's crossing of a module.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// Its place among the event's particles.
    pub particle: usize,
    /// The number of that particle's hits before this one.
    pub index: u32,
    /// The module's identifier.
    pub module: u64,
    /// Global, in mm.
    pub position: [f64; 3],
    /// c·t, in mm.
    pub time: f64,
    /// The true coordinates on the module.
    pub local: [f64; 2],
    /// The direction along the module's two axes and its normal.
    pub local_direction: [f64; 3],
    /// The momentum and then the energy on entering, in GeV.
    pub momentum: [f64; 4],
    /// What the module's material adds to those.
    pub momentum_change: [f64; 4],
    /// The place of the measurement that has most of its charge. `None` if it fired no cell.
    pub measurement: Option<usize>,
}

/// A cell that has fired.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cell {
    /// The module's identifier.
    pub module: u64,
    /// Along the module's two axes, from 0.
    pub channels: [u32; 2],
    /// The charge, as the path in mm that would make it; 1 from a digital module.
    pub value: f32,
    /// The place of the measurement that it is part of.
    pub measurement: usize,
}

/// A cluster of cells, or a smeared hit.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Measurement {
    /// The module's identifier.
    pub module: u64,
    /// Corrected for the Lorentz shift. A coordinate that is not measured is at the module's middle.
    pub local: [f64; 2],
    /// Infinite for a coordinate that is not measured.
    pub variance: [f64; 2],
    /// The global position of `local`, in mm.
    pub position: [f64; 3],
    /// The places of the hits that made it: none for noise, and several for a merged cluster.
    pub hits: Vec<usize>,
}

/// The truth of one event, and what the detector saw of it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct SimulatedEvent {
    /// The event's number.
    pub number: u64,
    /// All that were generated, with hits or without.
    pub particles: Vec<Particle>,
    /// One for each particle.
    pub fates: Vec<Fate>,
    /// By module.
    pub hits: Vec<Hit>,
    /// By module, then by the second channel, then by the first. `None` if hits were smeared.
    pub cells: Option<Vec<Cell>>,
    /// By module. Clusters are in the order that the reconstruction finds them in.
    pub measurements: Vec<Measurement>,
}

impl SimulatedEvent {
    /// For each particle, the places of its measurements in order along its path. Those of three or
    /// more suit [`Event::with_hit_lists`], on the event of cells or of measurements alike.
    pub fn hit_lists(&self) -> Vec<Vec<usize>> {
        let mut hits: Vec<_> = self.hits.iter().collect();
        hits.sort_unstable_by_key(|hit| (hit.particle, hit.index));
        let mut lists = vec![Vec::new(); self.particles.len()];
        for hit in hits {
            let list = &mut lists[hit.particle];
            // A looper may come back to a cluster of its own.
            list.extend(hit.measurement.filter(|measurement| !list.contains(measurement)));
        }
        lists
    }

    /// Its cells, for a reconstructor. Smeared hits have no segmentation to give.
    pub fn cell_event(&self, detector: &Detector) -> Result<Event, CellError> {
        let mut event = Event::builder(detector);
        for cell in self.cells.as_ref().ok_or(CellError::NoSegmentation)? {
            event.cell(cell.module, cell.channels, cell.value)?;
        }
        Ok(event.build())
    }

    /// Its measurements, for a reconstructor whose input they are.
    pub fn measurement_event(&self, detector: &Detector) -> Result<Event, MeasurementError> {
        let mut event = Event::of_measurements(detector);
        for Measurement { module, local, variance, .. } in &self.measurements {
            event.measurement(*module, *local, *variance)?;
        }
        Ok(event.build())
    }
}
