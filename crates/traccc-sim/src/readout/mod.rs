//! Digitization: the conversion of hits to cells and measurements.

mod charge;
mod clusters;
mod sensor;
mod smearing;
mod time;

use rayon::prelude::*;
use sensor::Sensor;
use traccc_model::{Conditions, Detector};

use crate::error::require;
use crate::random::{StreamKind, Streams};
use crate::{Cell, Error, Hit, Measurement, SimulatedEvent};

/// Maximum of the mean number of noise cells or measurements in an event.
const MAX_NOISE: f64 = 1e7;

/// The settings of the modules' response.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Response {
    /// The resolution of each local coordinate, if hits are smeared instead of digitized.
    pub smearing: Option<[f64; 2]>,
    /// The standard deviation of a cell's charge, as a path in mm.
    pub charge_spread: f64,
    /// Mean number of noise cells or measurements per module and event.
    pub noise: f64,
    /// The probability that a hit is detected.
    pub efficiency: f64,
}

/// The output of one module. Indices of hits and measurements are local to the module.
#[derive(Default)]
struct ModuleOutput {
    cells: Vec<Cell>,
    measurements: Vec<Measurement>,
    /// Index of the measurement that each hit is linked to.
    links: Vec<Option<usize>>,
}

/// The digitization of the whole detector.
#[derive(Debug)]
pub(crate) struct Readout {
    response: Response,
    /// The modules that are not dead, sorted by identifier.
    sensors: Vec<Sensor>,
}

impl Readout {
    pub fn new(
        detector: &Detector,
        conditions: &Conditions,
        response: Response,
    ) -> Result<Self, Error> {
        let (modules, Response { smearing, charge_spread, noise, efficiency }) =
            (detector.geometry().modules(), response);
        if let Some(sigmas) = smearing {
            let is_valid = |sigma: &f64| (1e-6..=1e4).contains(sigma) || *sigma == f64::INFINITY;
            let is_valid = sigmas.iter().all(is_valid) && sigmas != [f64::INFINITY; 2];
            require(is_valid, "the smearing", "from 1e-6 to 1e4, or infinite on one axis")?;
        } else {
            require(detector.has_cells(), "hits", "smeared, if the detector has no digitization")?;
        }
        require((0.0..=1e3).contains(&charge_spread), "the charge spread", "from 0 to 1000 mm")?;
        require((0.0..=1.0).contains(&efficiency), "the efficiency", "from 0 to 1")?;
        let is_valid = noise >= 0.0 && noise * modules.len() as f64 <= MAX_NOISE;
        require(is_valid, "the noise", "at least 0, and at most 10 million in the whole detector")?;

        let live = modules.iter().filter(|module| !conditions.module(module.id()).is_dead);
        let sensors = live.map(|module| Sensor::new(module, detector, conditions)).collect();
        Ok(Self { response, sensors })
    }

    /// Sorts the hits of `event` by module, and adds its cells and measurements.
    pub fn read(&self, event: &mut SimulatedEvent, streams: Streams) {
        event.hits.par_sort_unstable_by_key(|hit| (hit.module, hit.particle, hit.index));
        let mut groups = event.hits.chunk_by(|a, b| a.module == b.module).peekable();
        let active = self.sensors.iter().filter_map(|sensor| {
            let hits = groups.next_if(|hits| hits[0].module == sensor.id);
            (hits.is_some() || self.response.noise > 0.0)
                .then(|| (sensor, hits.unwrap_or_default()))
        });
        let outputs: Vec<_> = (Vec::from_iter(active).into_par_iter())
            .map(|(sensor, hits)| self.read_module(sensor, hits, streams))
            .collect();

        let (mut cells, mut first_hit) = (Vec::new(), 0);
        for mut output in outputs {
            let first = event.measurements.len();
            output.cells.iter_mut().for_each(|cell| cell.measurement += first);
            for measurement in &mut output.measurements {
                measurement.hits.iter_mut().for_each(|hit| *hit += first_hit);
            }
            for (hit, link) in event.hits[first_hit..].iter_mut().zip(&output.links) {
                hit.measurement = link.map(|measurement| first + measurement);
            }
            first_hit += output.links.len();
            cells.append(&mut output.cells);
            event.measurements.append(&mut output.measurements);
        }
        event.cells = self.response.smearing.is_none().then_some(cells);
    }

    /// Reads out those of the `hits` of one module that it detects. The others get no measurement.
    fn read_module(&self, sensor: &Sensor, hits: &[Hit], streams: Streams) -> ModuleOutput {
        if self.response.efficiency == 1.0 {
            return self.read_detected(sensor, hits, streams);
        }
        let mut random = streams.get(StreamKind::Efficiency, sensor.id);
        let places = Vec::from_iter(
            (0..hits.len()).filter(|_| random.uniform(&(0.0..=1.0)) < self.response.efficiency),
        );
        let mut output = self.read_detected(
            sensor,
            &Vec::from_iter(places.iter().map(|&place| hits[place])),
            streams,
        );
        output
            .measurements
            .iter_mut()
            .flat_map(|one| &mut one.hits)
            .for_each(|hit| *hit = places[*hit]);
        let mut links = vec![None; hits.len()];
        places.iter().zip(&output.links).for_each(|(&place, &link)| links[place] = link);
        ModuleOutput { links, ..output }
    }

    /// Digitizes or smears the detected `hits` of one module, and adds its noise.
    fn read_detected(&self, sensor: &Sensor, hits: &[Hit], streams: Streams) -> ModuleOutput {
        let [mut random, mut noise] =
            [StreamKind::Readout, StreamKind::Noise].map(|kind| streams.get(kind, sensor.id));
        let count = noise.poisson(self.response.noise);
        let with_times = |mut output, fired: &[_]| {
            if let Some(cells) = sensor.cells.filter(|cells| cells.time_resolution > 0.0) {
                time::add(
                    &mut output,
                    hits,
                    fired,
                    cells.time_resolution,
                    &mut streams.get(StreamKind::Time, sensor.id),
                );
            }
            output
        };
        if let Some(sigmas) = self.response.smearing {
            let spurious = (0..count).map(|_| sensor.random_point(&mut noise));
            return with_times(smearing::read(sensor, hits, spurious, sigmas, &mut random), &[]);
        }
        let cells = sensor.cells.as_ref().expect("`new` has refused a detector without cells");
        let mut deposits = charge::from_hits(sensor, cells, hits);
        deposits.extend((0..count).filter_map(|_| charge::from_noise(sensor, cells, &mut noise)));
        let fired = charge::collect(&mut deposits, cells, self.response.charge_spread, &mut random);
        with_times(clusters::read(sensor, cells, hits, &fired), &fired)
    }
}
