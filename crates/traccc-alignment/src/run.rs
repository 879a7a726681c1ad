//! A run of events, and how its tracks are made and visited.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rayon::prelude::*;
use traccc_io::EventSource;
use traccc_io::config::Preset;
use traccc_model::config::{Config, Finder};
use traccc_model::results::{Measurement, Reconstruction};
use traccc_model::{Conditions, Detector, Event, Input, MagneticField, TrackLayout, Until};

use crate::Error;
use crate::linear_track::LinearTrack;
use crate::linearizer::Linearizer;

/// The number of tracks from which events are linearized together, in parallel.
const TRACKS_PER_CHUNK: usize = 2048;

/// The settings of a reconstruction that alignment and calibration read and change.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Setup {
    pub detector: Detector,
    pub field: MagneticField,
    pub conditions: Conditions,
    pub config: Config,
    pub input: Input,
    pub until: Until,
    /// Whether results include all measurements.
    pub measurements: bool,
}

/// The reconstruction chain. `traccc::ReconstructorBuilder` is the implementation.
pub trait Tracker: Sync {
    /// Returns the settings that the user has chosen.
    fn setup(&self) -> Setup;

    /// Returns the finder for `setup`, and the plane that its tracks are given on.
    fn layout(&self, setup: &Setup) -> Result<TrackLayout, traccc_model::Error>;

    /// Reconstructs `events` with track states, and delivers the results in order.
    fn reconstruct(
        &self,
        setup: &Setup,
        events: &mut (dyn Iterator<Item = Event> + Send),
        deliver: &mut (dyn FnMut(Reconstruction) + Send),
    ) -> Result<(), traccc_model::Error>;
}

/// Events that can be read again and again.
#[derive(Clone, Copy, Debug)]
pub enum Events<'a> {
    /// Events in files, of which only a few are in memory at a time.
    Files(&'a EventSource),
    /// Events in memory.
    Memory(&'a [Event]),
}

impl<'a> From<&'a EventSource> for Events<'a> {
    fn from(source: &'a EventSource) -> Self {
        Self::Files(source)
    }
}

impl<'a> From<&'a [Event]> for Events<'a> {
    fn from(events: &'a [Event]) -> Self {
        Self::Memory(events)
    }
}

impl<'a> Events<'a> {
    pub(crate) fn len(self) -> usize {
        match self {
            Self::Files(source) => source.len(),
            Self::Memory(events) => events.len(),
        }
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = Result<Event, traccc_io::Error>> + Send + 'a {
        (0..self.len()).map(move |index| match self {
            Self::Files(source) => source.read(index),
            Self::Memory(events) => Ok(events[index].clone()),
        })
    }

    /// Converts an `error` about one of the events, and names its file if that is damaged.
    pub(crate) fn blame(self, error: traccc_model::Error) -> Error {
        match self {
            Self::Files(source) => source.blame(error),
            Self::Memory(_) => error.into(),
        }
    }
}

/// Events that were taken under the same conditions, with the settings to reconstruct them.
#[derive(Clone)]
pub struct Run<'a> {
    tracker: &'a dyn Tracker,
    pub(crate) events: Events<'a>,
    pub(crate) setup: Setup,
}

/// The tracks of one event that a fit can use.
pub(crate) struct EventTracks {
    pub tracks: Vec<LinearTrack>,
    /// The event's measurements, if the setup asks for them.
    pub measurements: Vec<Measurement>,
}

impl<'a> Run<'a> {
    /// Returns a run of `events`, which the `ReconstructorBuilder` `builder` is set up for. Its conditions are those
    /// that an alignment starts from.
    pub fn new(builder: &'a dyn Tracker, events: impl Into<Events<'a>>) -> Self {
        Self { tracker: builder, events: events.into(), setup: builder.setup() }
    }

    /// If `is_off`, states that the magnet was off, whatever field the builder has.
    #[must_use]
    pub fn magnet_off(mut self, is_off: bool) -> Self {
        if is_off {
            self.setup.field = MagneticField::uniform(0.0);
        }
        self
    }

    /// If `is_cosmic`, states that the events are of cosmic rays, which are then found as with the preset `cosmics`.
    #[must_use]
    pub fn cosmics(mut self, is_cosmic: bool) -> Self {
        if is_cosmic {
            let (config, preset) = (&mut self.setup.config, Preset::Cosmics.config());
            config.finder = preset.finder;
            config.finding.max_hits = preset.finding.max_hits;
            config.cosmics.max_measurements = preset.cosmics.max_measurements;
        }
        self
    }

    /// Returns the run as it is reconstructed for a fit of tracks above `min_pt`, and the layout of those tracks.
    pub(crate) fn prepared(&self, min_pt: f64) -> Result<(Self, TrackLayout), Error> {
        let mut run = self.clone();
        if let Events::Files(source) = run.events {
            source.check_end()?;
        }
        if let Some(first) = run.events.iter().next() {
            run.setup.input = first?.input();
        }
        let config = &mut run.setup.config;
        config.planes.under_test.clear();
        config.acceptance.min_pt = config.acceptance.min_pt.max(min_pt);
        let layout = run.tracker.layout(&run.setup)?;
        if layout.finder == Finder::Collisions && !run.has_solenoid() {
            // A straight track has no pT to cut on.
            run.setup.config.acceptance.min_pt = self.setup.config.acceptance.min_pt;
        }
        Ok((run, layout))
    }

    /// Returns the field along z at the origin, in tesla.
    pub(crate) fn central_field(&self) -> f64 {
        self.setup.field.at([0.0; 3])[2]
    }

    pub(crate) fn has_solenoid(&self) -> bool {
        self.central_field().abs() >= 0.01
    }

    /// Reconstructs the events, and calls `visit` with their results in order, until it breaks.
    pub(crate) fn for_each_result(
        &self,
        mut visit: impl FnMut(Reconstruction) -> ControlFlow<()> + Send,
    ) -> Result<(), Error> {
        let (is_done, mut failure) = (AtomicBool::new(false), None);
        let mut events = self.events.iter().take_while(|_| !is_done.load(Relaxed));
        let mut events = events
            .by_ref()
            .map_while(|event| event.map_err(|error| failure = Some(error)).ok())
            .fuse();
        let outcome = self.tracker.reconstruct(&self.setup, &mut events, &mut |result| {
            if !is_done.load(Relaxed) {
                is_done.store(visit(result).is_break(), Relaxed);
            }
        });
        outcome.map_err(|error| self.events.blame(error))?;
        failure.map_or(Ok(()), |error| Err(error.into()))
    }

    /// Calls `visit` with the tracks of a few events at a time, in order, until about `limit` tracks were found.
    /// Returns the number of events.
    pub(crate) fn for_each_chunk(
        &self,
        linearizer: &Linearizer,
        limit: usize,
        mut visit: impl FnMut(&[EventTracks]) + Send,
    ) -> Result<usize, Error> {
        let mut linearize = |results: &mut Vec<Reconstruction>| {
            let of_event = |result: Reconstruction| {
                let tracks = Vec::from_iter(result.tracks()).into_par_iter();
                let tracks = tracks
                    .filter_map(|track| linearizer.linearize(&track, result.number()))
                    .collect();
                EventTracks { tracks, measurements: result.measurements().collect() }
            };
            visit(&results.par_drain(..).map(of_event).collect::<Vec<_>>());
        };
        let (mut results, mut pending, mut tracks, mut events) = (Vec::new(), 0, 0, 0);
        self.for_each_result(|result| {
            // An event counts as one track at least, so that empty ones do not pile up.
            (pending, tracks, events) = (
                pending + result.counts().tracks.max(1),
                tracks + result.counts().tracks,
                events + 1,
            );
            results.push(result);
            if pending >= TRACKS_PER_CHUNK {
                linearize(&mut results);
                pending = 0;
            }
            if tracks < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        linearize(&mut results);
        Ok(events)
    }
}
