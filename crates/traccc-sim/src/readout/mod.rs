//! From hits to what the detector reads out.

mod charge;
mod clusters;
mod sensor;
mod smearing;

use rayon::prelude::*;
use sensor::Sensor;
use traccc_core::host::{Conditions, Detector};

use crate::error::require;
use crate::random::{Purpose, Streams};
use crate::{Cell, Error, Hit, Measurement, SimulatedEvent};

/// The most noise in an event, on average.
const MAX_NOISE: f64 = 1e7;

/// How modules respond.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Response {
    /// The resolution of each coordinate, if hits are smeared and there are no cells.
    pub smearing: Option<[f64; 2]>,
    /// The standard deviation of a cell's charge, as a path in mm.
    pub charge_spread: f64,
    /// Cells or measurements in each module and event, on average.
    pub noise: f64,
}

/// What one module reads out. Hits and measurements are counted from its own first.
#[derive(Default)]
struct Reading {
    cells: Vec<Cell>,
    measurements: Vec<Measurement>,
    /// The measurement of each hit.
    links: Vec<Option<usize>>,
}

#[derive(Debug)]
pub(crate) struct Readout {
    response: Response,
    /// Those that are not dead, by identifier.
    sensors: Vec<Sensor>,
}

impl Readout {
    pub fn new(
        detector: &Detector,
        conditions: &Conditions,
        response: Response,
    ) -> Result<Self, Error> {
        let (modules, Response { smearing, charge_spread, noise }) =
            (detector.geometry().modules(), response);
        if let Some(sigmas) = smearing {
            let is_sound = |sigma: &f64| (1e-6..=1e4).contains(sigma) || *sigma == f64::INFINITY;
            let is_sound = sigmas.iter().all(is_sound) && sigmas != [f64::INFINITY; 2];
            require(is_sound, "the smearing", "from 1e-6 to 1e4, or infinite on one axis")?;
        } else {
            require(detector.has_cells(), "hits", "smeared, if the detector has no digitization")?;
        }
        require((0.0..=1e3).contains(&charge_spread), "the charge spread", "from 0 to 1000 mm")?;
        let is_sound = noise >= 0.0 && noise * modules.len() as f64 <= MAX_NOISE;
        require(is_sound, "the noise", "from 0 to what makes 10 million in the whole detector")?;

        let live = modules.iter().filter(|module| !conditions.module(module.id()).is_dead);
        let sensors = live.map(|module| Sensor::new(module, detector, conditions)).collect();
        Ok(Self { response, sensors })
    }

    /// Puts the hits of `event` in order of their modules, and adds its cells and measurements.
    pub fn read(&self, event: &mut SimulatedEvent, streams: Streams) {
        event.hits.par_sort_unstable_by_key(|hit| (hit.module, hit.particle, hit.index));
        let mut groups = event.hits.chunk_by(|a, b| a.module == b.module).peekable();
        let active = self.sensors.iter().filter_map(|sensor| {
            let hits = groups.next_if(|hits| hits[0].module == sensor.id);
            (hits.is_some() || self.response.noise > 0.0)
                .then(|| (sensor, hits.unwrap_or_default()))
        });
        let readings: Vec<_> = (Vec::from_iter(active).into_par_iter())
            .map(|(sensor, hits)| self.read_module(sensor, hits, streams))
            .collect();

        let (mut cells, mut first_hit) = (Vec::new(), 0);
        for mut reading in readings {
            let first = event.measurements.len();
            reading.cells.iter_mut().for_each(|cell| cell.measurement += first);
            for measurement in &mut reading.measurements {
                measurement.hits.iter_mut().for_each(|hit| *hit += first_hit);
            }
            for (hit, link) in event.hits[first_hit..].iter_mut().zip(&reading.links) {
                hit.measurement = link.map(|measurement| first + measurement);
            }
            first_hit += reading.links.len();
            cells.append(&mut reading.cells);
            event.measurements.append(&mut reading.measurements);
        }
        event.cells = self.response.smearing.is_none().then_some(cells);
    }

    fn read_module(&self, sensor: &Sensor, hits: &[Hit], streams: Streams) -> Reading {
        let [mut random, mut noise] =
            [Purpose::Readout, Purpose::Noise].map(|purpose| streams.get(purpose, sensor.id));
        let count = noise.poisson(self.response.noise);
        if let Some(sigmas) = self.response.smearing {
            let spurious = (0..count).map(|_| sensor.random_point(&mut noise));
            return smearing::read(sensor, hits, spurious, sigmas, &mut random);
        }
        let cells = sensor.cells.as_ref().expect("`new` has refused a detector without cells");
        let mut deposits = charge::of_hits(sensor, cells, hits);
        deposits.extend((0..count).filter_map(|_| charge::of_noise(sensor, cells, &mut noise)));
        let fired = charge::collect(&mut deposits, cells, self.response.charge_spread, &mut random);
        clusters::read(sensor, cells, hits, &fired)
    }
}
