//! Choosing what a [`Reconstructor`] does, and where.

use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};
use traccc_core::runtime::{AnyStage, BatchDefaults, Placement, SequenceEdit, Setup, Stage};
use traccc_core::standard;
use traccc_model::results::Precise;

use crate::devices::{open_cpu, open_gpu};
use crate::engine::{Engines, Recipe};
use crate::pace::Pace;
use crate::threads::in_parallel;
use crate::{
    Conditions, Config, Detector, Error, Given, Input, Keep, MagneticField, NavigatorKind,
    Precision, Reconstructor, Simd, StepperKind, Until,
};

/// Where the kernels run. It changes no result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Backend {
    /// The GPU if there is one that takes the kernels, or else the CPU.
    #[default]
    Auto,
    /// The CPU's threads.
    Cpu,
    /// The first NVIDIA GPU, or the [`devices`](ReconstructorBuilder::devices). With none, that is an error.
    Cuda,
}

/// A part of the chain that can run [by itself](ReconstructorBuilder::only).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// From cells to measurements.
    Clustering,
    /// From measurements to spacepoints.
    Spacepoints,
    /// From measurements to seeds.
    Seeding,
    /// From measurements and seeds to tracks, resolved and fitted.
    Finding,
    /// From measurements and the hit lists of tracks to their fits.
    Fitting,
}

/// Sets up a [`Reconstructor`].
#[derive(Clone, Debug)]
#[must_use]
pub struct ReconstructorBuilder {
    recipe: Recipe,
    /// Whether the field in `recipe` is the user's or the detector's own, and not a placeholder.
    has_field: bool,
    backend: Backend,
    threads: Option<NonZeroUsize>,
    simd: Simd,
    batch: Option<NonZeroUsize>,
    streams: Option<NonZeroUsize>,
    devices: Vec<usize>,
    queue: Option<NonZeroUsize>,
}

impl ReconstructorBuilder {
    pub(crate) fn new(detector: &Detector) -> Self {
        let field = MagneticField::uniform(detector.own_field().unwrap_or(0.0));
        Self {
            has_field: detector.own_field().is_some(),
            recipe: Recipe {
                setup: Setup { field, ..Setup::new(detector) },
                memory_limit: usize::MAX,
            },
            backend: Backend::Auto,
            threads: None,
            simd: Simd::best(),
            batch: None,
            streams: None,
            devices: Vec::new(),
            queue: None,
        }
    }

    /// The magnetic field. The built-in detector has 2 T along +z by default. Any other needs this,
    /// unless the chain stops before seeds.
    pub fn field(mut self, field: MagneticField) -> Self {
        (self.recipe.setup.field, self.has_field) = (field, true);
        self
    }

    /// Takes the detector of `apparatus`, and its field if it has one.
    #[cfg(feature = "io")]
    pub(crate) fn in_apparatus(mut self, apparatus: &crate::io::Apparatus) -> Self {
        self.recipe.setup.detector = apparatus.detector.clone();
        apparatus.field.iter().cloned().fold(self, Self::field)
    }

    /// Whether a GPU's texture units interpolate the field map. By default not: their weights have
    /// eight bits, so results differ a little from the CPU's. It needs a map and a GPU.
    pub fn field_texture(mut self, wanted: bool) -> Self {
        self.recipe.setup.options.field_texture = wanted;
        self
    }

    /// The conditions to begin with; see [`Reconstructor::set_conditions`]. By default the nominal.
    pub fn conditions(mut self, conditions: Conditions) -> Self {
        self.recipe.setup.conditions = conditions;
        self
    }

    /// What the events are made of. By default cells.
    pub fn input(mut self, input: Input) -> Self {
        self.recipe.setup.options.input = input;
        self
    }

    /// The navigator. By default that of layers wherever it fits the geometry and the field.
    pub fn navigator(mut self, navigator: NavigatorKind) -> Self {
        self.recipe.setup.options.navigator = Some(navigator);
        self
    }

    /// The settings that decide the physics.
    pub fn config(mut self, config: Config) -> Self {
        self.recipe.setup.config = config;
        self
    }

    /// Where to run.
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// The precision of the whole chain. By default single.
    pub fn precision(mut self, precision: Precision) -> Self {
        self.recipe.setup.options.precision = precision;
        self
    }

    /// The stepper. By default the helix in a uniform field, and RKN in any other.
    pub fn stepper(mut self, stepper: StepperKind) -> Self {
        self.recipe.setup.options.stepper = Some(stepper);
        self
    }

    /// Takes the [hit lists](crate::Event::with_hit_lists) of events as seeds or as tracks, and does
    /// not search for those.
    pub fn given(mut self, given: Given) -> Self {
        self.recipe.setup.options.given = Some(given);
        self
    }

    /// The last stage to run. By default the fit.
    pub fn until(mut self, until: Until) -> Self {
        self.recipe.setup.options.until = until;
        self
    }

    /// Runs one `step` alone. [`Reconstruction::to_event`](crate::Reconstruction::to_event) makes the next one's
    /// input of its result, and [`find_primary_vertices`](crate::find_primary_vertices) takes tracks.
    pub fn only(mut self, step: Step) -> Self {
        let options = &mut self.recipe.setup.options;
        (options.input, options.given, options.until) = match step {
            Step::Clustering => (Input::Cells, None, Until::Measurements),
            Step::Spacepoints => (Input::Measurements, None, Until::Spacepoints),
            Step::Seeding => (Input::Measurements, None, Until::Seeds),
            Step::Finding => (Input::Measurements, Some(Given::Seeds), Until::Tracks),
            Step::Fitting => (Input::Measurements, Some(Given::Tracks), Until::Tracks),
        };
        self.measurements(true)
    }

    /// Whether tracks come with all measurements of their event. By default only their own hits.
    pub fn measurements(mut self, wanted: bool) -> Self {
        self.recipe.setup.options.measurements = wanted;
        self
    }

    /// Whether tracks come with a smoothed state and a residual at each hit. By default not.
    pub fn states(mut self, wanted: bool) -> Self {
        self.recipe.setup.options.states = wanted;
        self
    }

    /// Whether primary vertices come with secondary ones. By default not.
    pub fn secondary_vertices(mut self, wanted: bool) -> Self {
        self.recipe.setup.options.secondary_vertices = wanted;
        self
    }

    /// Of which events the results come back. By default of all; any other choice needs [`Until::Selections`].
    pub fn keep(mut self, keep: Keep) -> Self {
        self.recipe.setup.options.keep = keep;
        self
    }

    /// Adds a stage of your own, after the last one of the name `after`, such as `fit`, and after those of
    /// your own that follow it already. If an input of it is not made by then, or `S` is not the chain's precision, [`build`](Self::build) fails.
    pub fn stage<S: Precise>(mut self, after: &str, stage: impl Stage<S>) -> Self {
        let (placement, stage) = (Placement::After(after.into()), AnyStage::new(stage));
        self.recipe.setup.edits.push(SequenceEdit { placement, stage, followers: Vec::new() });
        self
    }

    /// Puts a stage of your own in the place of all those called `name`. It must make what later stages
    /// need of them, or else [`build`](Self::build) fails.
    pub fn replace_stage<S: Precise>(mut self, name: &str, stage: impl Stage<S>) -> Self {
        self.recipe.setup.edits.push(standard::replacement(name, stage));
        self
    }

    /// Replaces everything between measurements and ambiguity resolution with a track finder of your own,
    /// which makes [`Candidates`](crate::sequence::Candidates).
    pub fn finder<S: Precise>(self, stage: impl Stage<S>) -> Self {
        self.replace_stage(standard::FINDER, stage)
    }

    /// Replaces the Kalman fit with a fitter of your own, which makes [`Tracks`](crate::sequence::Tracks) of
    /// the [`ResolvedTracks`](crate::sequence::ResolvedTracks).
    pub fn fitter<S: Precise>(self, stage: impl Stage<S>) -> Self {
        self.replace_stage(standard::FITTER, stage)
    }

    /// The GPUs to spread the batches over, by their driver's numbers. One that is named twice gets two sets of
    /// streams. If any is named, it is an error not to run on them.
    pub fn devices(self, devices: impl IntoIterator<Item = usize>) -> Self {
        Self { devices: devices.into_iter().collect(), ..self }
    }

    /// The [submitted](Reconstructor::submit) events that may be without a result at one time. 0, the
    /// default, is as many as make two batches for each stream.
    pub fn queue(self, events: usize) -> Self {
        Self { queue: NonZeroUsize::new(events), ..self }
    }

    /// The threads of the CPU back end. 0, the default, is one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: NonZeroUsize::new(threads), ..self }
    }

    /// The vector instructions of the CPU back end. By default the widest that the processor has.
    pub fn simd(self, simd: Simd) -> Self {
        Self { simd, ..self }
    }

    /// The events of one launch. 0, the default, goes by their cells.
    pub fn batch(self, events: usize) -> Self {
        Self { batch: NonZeroUsize::new(events), ..self }
    }

    /// The batches in flight on each device, each in an arena of its own. 0, the default, suits the back end.
    pub fn streams(self, streams: usize) -> Self {
        Self { streams: NonZeroUsize::new(streams), ..self }
    }

    /// The most bytes that tables and arenas may take on each device. By default there is no limit.
    ///
    /// Short of memory, by this limit or in fact, batches shrink and then fewer run at a time. Only an
    /// event that does not fit alone gives [`Error::OutOfMemory`].
    pub fn memory_limit(mut self, bytes: usize) -> Self {
        self.recipe.memory_limit = bytes;
        self
    }

    /// For benchmarks: the threads of a GPU's block that labels cells.
    #[doc(hidden)]
    pub fn cluster_threads(mut self, threads: u32) -> Self {
        self.recipe.setup.options.cluster_threads = threads;
        self
    }

    #[doc(hidden)]
    pub fn count_work(mut self) -> Self {
        self.recipe.setup.options.counts_work = true;
        self
    }

    /// Refuses to make seeds or tracks in a field or in material that nobody has stated.
    fn check_apparatus(&self) -> Result<(), Error> {
        let Setup { detector, field, options, .. } = &self.recipe.setup;
        if options.until < Until::Seeds {
            return field.check(detector.geometry());
        }
        let no_field = "the detector's magnetic field is not stated: give --field with a strength \
            like 2T or with a map (in a library, the setting `field` or the builder's `field`)";
        let no_material = "the detector's material is not stated: give --material with its tables, \
            or --material sensors if there is only the sensors' silicon (in a library, the setting \
            `material` or `DetectorFiles::sensors_only`)";
        match (self.has_field, detector.has_stated_material()) {
            (true, true) => field.check(detector.geometry()),
            (false, true) => Err(Error::Apparatus(no_field.into())),
            (true, false) => Err(Error::Apparatus(no_material.into())),
            (false, false) => Err(Error::Apparatus(format!("{no_field}; and {no_material}"))),
        }
    }

    /// An engine for each processor that it will run on, and why none is a GPU if one was hoped for.
    fn engines(&self, threads: usize) -> Result<(Engines, Backend, Option<Error>), Error> {
        let on_cpu =
            |why| Ok((self.recipe.engines(&[open_cpu(threads, self.simd)?])?, Backend::Cpu, why));
        let devices = match (self.backend, &self.devices[..]) {
            (Backend::Cpu, []) => return on_cpu(None),
            (Backend::Cpu, _) => {
                let allowed = "left out for the CPU back end";
                return Err(Error::Config { key: "devices".into(), allowed });
            }
            (_, []) => &[0],
            (_, devices) => devices,
        };
        let is_optional = self.backend == Backend::Auto
            && self.devices.is_empty()
            && !self.recipe.setup.options.field_texture;
        let open = |i: usize| open_gpu(devices[i]);
        let gpus: Result<Vec<_>, Error> = in_parallel(devices.len(), open).collect();
        match gpus.and_then(|gpus| self.recipe.engines(&gpus)) {
            Ok(engines) => Ok((engines, Backend::Cuda, None)),
            // An error that is not the GPU's comes again on the CPU.
            Err(error) if is_optional => on_cpu(Some(error)),
            Err(error) => Err(error),
        }
    }

    /// Derives the tables, and on a GPU loads the kernels.
    ///
    /// A chain that goes on to seeds or tracks gives [`Error::Apparatus`] if the [field](Self::field) or
    /// the detector's material is not stated, or if the field fails its [check](MagneticField::check).
    pub fn build(&self) -> Result<Reconstructor, Error> {
        self.check_apparatus()?;
        let threads =
            self.threads.or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
        let (engines, backend, why_no_gpu) = self.engines(threads)?;
        let BatchDefaults { streams, cells } = engines[0].device.batch_defaults();
        let pace = Pace {
            streams: self.streams.map_or(streams, usize::from).saturating_mul(engines.len()),
            batch_events: self.batch.map_or(usize::MAX, usize::from),
            batch_weight: if self.batch.is_some() { usize::MAX } else { cells },
        };
        let built =
            Reconstructor::new(engines, backend, why_no_gpu, pace, self.queue.map(usize::from));
        let why_no_gpu = built.why_no_gpu().map(tracing::field::display);
        tracing::info!(on = built.hardware(), streams = pace.streams, why_no_gpu, "ready");
        Ok(built)
    }
}
