//! A simulated event, with its truth.

use traccc_model::{CellError, Detector, Event, MeasurementError};

use crate::Particle;

/// The reason why the transport of a particle ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fate {
    /// The particle passed through the detector and left it.
    Escaped,
    /// The particle has no charge, so it leaves no hits.
    Neutral,
    /// The particle starts outside the detector's outermost volume, so it was not propagated.
    Outside,
    /// The particle's kinetic energy fell below 1 MeV, or was below that from the start.
    Stopped,
    /// The particle curled in the field until it reached the [maximum number of
    /// turns](crate::SimulatorBuilder::max_turns).
    Looper,
    /// The propagation failed. The hits made before the failure are kept.
    Lost,
}

/// A simulated hit: the crossing of a module by a particle.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// Index of the particle in [`SimulatedEvent::particles`].
    pub particle: usize,
    /// Index of this hit along the particle's trajectory, from 0.
    pub index: u32,
    /// Geometry identifier of the module.
    pub module: u64,
    /// True global position, in mm.
    pub position: [f64; 3],
    /// Time of the crossing, as c·t in mm.
    pub time: f64,
    /// True position in the module's local coordinates.
    pub local: [f64; 2],
    /// Unit direction of the particle, as components along the module's two axes and its normal.
    pub local_direction: [f64; 3],
    /// Four-momentum (px, py, pz, E) on entering the module, in GeV.
    pub momentum: [f64; 4],
    /// Change of the four-momentum in the module's material, in GeV.
    pub momentum_change: [f64; 4],
    /// Index in [`SimulatedEvent::measurements`] of the measurement that holds most of the hit's
    /// charge, or `None` if the hit fired no cell.
    pub measurement: Option<usize>,
}

/// A pixel or strip whose charge is above threshold.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cell {
    /// Geometry identifier of the module.
    pub module: u64,
    /// Channel numbers along the module's two axes, from 0.
    pub channels: [u32; 2],
    /// Collected charge, as the equivalent path length in mm. A module with binary readout gives 1.
    pub value: f32,
    /// Measured time, as c·t in mm, or 0 if the module measures none.
    pub time: f32,
    /// Index in [`SimulatedEvent::measurements`] of the cluster that contains this cell.
    pub measurement: usize,
}

/// A simulated measurement: the centroid of a cluster of cells, or a smeared hit.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Measurement {
    /// Geometry identifier of the module.
    pub module: u64,
    /// Local position, corrected for the Lorentz shift. An unmeasured coordinate is set to the
    /// module's centre.
    pub local: [f64; 2],
    /// Variances of the two local coordinates. That of an unmeasured coordinate is infinite.
    pub variance: [f64; 2],
    /// The global position of `local`, in mm.
    pub position: [f64; 3],
    /// Measured time, as c·t in mm, or 0 if the module measures none.
    pub time: f64,
    /// Variance of the time in mm², which is infinite if the module measures none.
    pub time_variance: f64,
    /// Indices in [`SimulatedEvent::hits`] of the contributing hits: none for noise, and several
    /// for a merged cluster.
    pub hits: Vec<usize>,
}

/// The truth of one event, and the detector's response to it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct SimulatedEvent {
    /// The event's number.
    pub number: u64,
    /// All generated particles, including those that left no hit.
    pub particles: Vec<Particle>,
    /// The fate of each particle, in the order of `particles`.
    pub fates: Vec<Fate>,
    /// The simulated hits, sorted by module.
    pub hits: Vec<Hit>,
    /// The fired cells, sorted by module, second channel and first channel. `None` if hits were
    /// smeared.
    pub cells: Option<Vec<Cell>>,
    /// The measurements, sorted by module. A module's clusters are ordered by their first cell, as
    /// in the reconstruction.
    pub measurements: Vec<Measurement>,
}

impl SimulatedEvent {
    /// Returns the measurement indices of each particle, in order along its trajectory.
    ///
    /// Lists of three or more measurements can be passed to [`Event::with_hit_lists`], for an event
    /// of either cells or measurements.
    pub fn hit_lists(&self) -> Vec<Vec<usize>> {
        let mut hits: Vec<_> = self.hits.iter().collect();
        hits.sort_unstable_by_key(|hit| (hit.particle, hit.index));
        let mut lists = vec![Vec::new(); self.particles.len()];
        for hit in hits {
            let list = &mut lists[hit.particle];
            // A looper may cross the same cluster twice.
            list.extend(hit.measurement.filter(|measurement| !list.contains(measurement)));
        }
        lists
    }

    /// Converts the cells to an [`Event`] that a reconstructor accepts.
    ///
    /// # Errors
    ///
    /// Fails if the hits were smeared, so that there are no cells, or if a cell does not exist in
    /// `detector`.
    pub fn cell_event(&self, detector: &Detector) -> Result<Event, CellError> {
        let mut event = Event::builder(detector);
        for cell in self.cells.as_ref().ok_or(CellError::NoSegmentation)? {
            event.timed_cell(cell.module, cell.channels, cell.value, cell.time)?;
        }
        Ok(event.build())
    }

    /// Converts the measurements to an [`Event`], for a reconstructor that starts from
    /// measurements.
    ///
    /// # Errors
    ///
    /// Fails if a measurement's module is not in `detector`, or its position or variance is out of
    /// range.
    pub fn measurement_event(&self, detector: &Detector) -> Result<Event, MeasurementError> {
        let mut event = Event::of_measurements(detector);
        for Measurement { module, local, variance, time, time_variance, .. } in &self.measurements {
            event.timed_measurement(*module, *local, *variance, [*time, *time_variance])?;
        }
        Ok(event.build())
    }
}
