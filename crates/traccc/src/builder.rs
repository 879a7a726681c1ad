//! The builder that chooses what a [`Reconstructor`] computes, and on which hardware.

use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};
use traccc_core::runtime::{AnyStage, BatchDefaults, Placement, SequenceEdit, Setup, Stage};
use traccc_core::standard;
use traccc_model::results::Precise;

use crate::devices::{DeviceChoice, on_gpus, open_cpu};
use crate::engine::{EngineSettings, Engines};
use crate::scheduler::BatchLimits;
use crate::{
    Conditions, Config, Detector, Error, Given, Input, Keep, MagneticField, NavigatorKind,
    Precision, Reconstructor, Simd, StepperKind, Until,
};

/// The kind of processor that runs the kernels. The choice changes no result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Backend {
    /// Uses the first of these that can load the kernels: the first NVIDIA GPU through CUDA, a GPU through
    /// OpenCL, and the CPU.
    #[default]
    Auto,
    /// Uses the CPU's threads and vector instructions.
    Cpu,
    /// Uses the first NVIDIA GPU, or those given to [`devices`](ReconstructorBuilder::devices). Building
    /// fails if there is none, or if the feature `cuda` is off.
    Cuda,
    /// Uses the first OpenCL device, which is a GPU if there is one, or those given to
    /// [`devices`](ReconstructorBuilder::devices). Building fails if it [cannot be used](crate::list_devices),
    /// or if the feature `opencl` is off.
    OpenCl,
}

/// A part of the reconstruction chain that [`ReconstructorBuilder::only`] can run by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// Clusters cells into measurements.
    Clustering,
    /// Forms spacepoints from measurements.
    Spacepoints,
    /// Finds track seeds among measurements.
    Seeding,
    /// Finds tracks from measurements and given seeds, resolves their ambiguities, and fits them.
    Finding,
    /// Fits tracks that are given as lists of measurements.
    Fitting,
}

/// Collects the settings of a [`Reconstructor`]. [`Reconstructor::builder`] returns one.
#[derive(Clone, Debug)]
#[must_use]
pub struct ReconstructorBuilder {
    settings: EngineSettings,
    /// Whether the field in `settings` is the user's or the detector's own, and not a placeholder.
    has_field: bool,
    backend: Backend,
    threads: Option<NonZeroUsize>,
    simd: Simd,
    batch: Option<NonZeroUsize>,
    streams: Option<NonZeroUsize>,
    devices: DeviceChoice,
    queue: Option<NonZeroUsize>,
}

impl ReconstructorBuilder {
    pub(crate) fn new(detector: &Detector) -> Self {
        let field = MagneticField::uniform(detector.own_field().unwrap_or(0.0));
        Self {
            has_field: detector.own_field().is_some(),
            settings: EngineSettings {
                setup: Setup { field, ..Setup::new(detector) },
                memory_limit: usize::MAX,
            },
            backend: Backend::Auto,
            threads: None,
            simd: Simd::best(),
            batch: None,
            streams: None,
            devices: DeviceChoice::First,
            queue: None,
        }
    }

    /// Sets the magnetic field. The built-in detector has 2 T along +z by default. Any other detector needs a
    /// field, unless the chain stops before seeding.
    pub fn field(mut self, field: MagneticField) -> Self {
        (self.settings.setup.field, self.has_field) = (field, true);
        self
    }

    /// Takes the detector of `apparatus`, and its field if it has one.
    #[cfg(feature = "io")]
    pub(crate) fn in_apparatus(mut self, apparatus: &crate::io::Apparatus) -> Self {
        self.settings.setup.detector = apparatus.detector.clone();
        apparatus.field.iter().cloned().fold(self, Self::field)
    }

    /// Sets whether the GPU's texture units interpolate the field map. Off by default. Their interpolation
    /// weights have only eight bits, so results differ slightly from the CPU's. It needs a field map and the
    /// CUDA back end.
    pub fn field_texture(mut self, enabled: bool) -> Self {
        self.settings.setup.options.field_texture = enabled;
        self
    }

    /// Sets the initial conditions, such as the alignment, dead modules and the beam spot. The default is the
    /// nominal detector. [`Reconstructor::set_conditions`] changes them later.
    pub fn conditions(mut self, conditions: Conditions) -> Self {
        self.settings.setup.conditions = conditions;
        self
    }

    /// Sets the kind of input that events hold. The default is cells.
    pub fn input(mut self, input: Input) -> Self {
        self.settings.setup.options.input = input;
        self
    }

    /// Sets the navigator, which finds the modules along a track. By default the layer navigator is used
    /// wherever the geometry and the field allow it.
    pub fn navigator(mut self, navigator: NavigatorKind) -> Self {
        self.settings.setup.options.navigator = Some(navigator);
        self
    }

    /// Sets the configuration: the cuts and other parameters of the algorithms. The default is
    /// `Config::default()`.
    pub fn config(mut self, config: Config) -> Self {
        self.settings.setup.config = config;
        self
    }

    /// Sets the kind of processor to run on. The default is [`Backend::Auto`].
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// Sets the floating-point precision of the whole chain. The default is single precision.
    pub fn precision(mut self, precision: Precision) -> Self {
        self.settings.setup.options.precision = precision;
        self
    }

    /// Sets the stepper, which propagates a track through the field. The default is the helix in a uniform
    /// field, and Runge–Kutta–Nyström in any other.
    pub fn stepper(mut self, stepper: StepperKind) -> Self {
        self.settings.setup.options.stepper = Some(stepper);
        self
    }

    /// Takes the [hit lists](crate::Event::with_hit_lists) of each event as its seeds or its tracks, in place
    /// of searching for them.
    pub fn given(mut self, given: Given) -> Self {
        self.settings.setup.options.given = Some(given);
        self
    }

    /// Sets whether events may have [regions of interest](crate::Event::with_regions), to which seeding is then
    /// confined. Off by default. It ends the search for cosmic rays among the collisions.
    pub fn regions(mut self, enabled: bool) -> Self {
        self.settings.setup.options.regions = enabled;
        self
    }

    /// Sets the last results that the chain computes. The default is fitted tracks.
    pub fn until(mut self, until: Until) -> Self {
        self.settings.setup.options.until = until;
        self
    }

    /// Runs one `step` by itself. [`Reconstruction::to_event`](crate::Reconstruction::to_event) turns its
    /// result into the next step's input, and [`find_primary_vertices`](crate::find_primary_vertices) takes
    /// fitted tracks.
    pub fn only(mut self, step: Step) -> Self {
        let options = &mut self.settings.setup.options;
        (options.input, options.given, options.until) = match step {
            Step::Clustering => (Input::Cells, None, Until::Measurements),
            Step::Spacepoints => (Input::Measurements, None, Until::Spacepoints),
            Step::Seeding => (Input::Measurements, None, Until::Seeds),
            Step::Finding => (Input::Measurements, Some(Given::Seeds), Until::Tracks),
            Step::Fitting => (Input::Measurements, Some(Given::Tracks), Until::Tracks),
        };
        self.measurements(true)
    }

    /// Sets whether a result includes all measurements of its event. By default a result with tracks includes
    /// only their hits.
    pub fn measurements(mut self, enabled: bool) -> Self {
        self.settings.setup.options.measurements = enabled;
        self
    }

    /// Sets whether each track includes the smoothed state and the residual at each of its hits. Off by
    /// default.
    pub fn states(mut self, enabled: bool) -> Self {
        self.settings.setup.options.states = enabled;
        self
    }

    /// Sets whether a result with tracks also includes the seeds, the track candidates before ambiguity
    /// resolution, and all measurements. Off by default. It has no effect on [given](Self::given) tracks.
    pub fn candidates(mut self, enabled: bool) -> Self {
        self.settings.setup.options.candidates = enabled;
        self
    }

    /// Sets whether secondary vertices are found too. Off by default. It has an effect only if the chain goes
    /// on to primary vertices.
    pub fn secondary_vertices(mut self, enabled: bool) -> Self {
        self.settings.setup.options.secondary_vertices = enabled;
        self
    }

    /// Sets which events' results are copied back, according to the trigger decision. The default is all
    /// events. Any other choice needs [`Until::Selections`].
    pub fn keep(mut self, keep: Keep) -> Self {
        self.settings.setup.options.keep = keep;
        self
    }

    /// Adds your own `stage` after the last stage called `after`, such as `"fit"`, and after any that you
    /// have already added there.
    ///
    /// [`build`](Self::build) fails if no earlier stage makes one of its inputs, or if `S` is not the
    /// precision of the chain.
    pub fn stage<S: Precise>(mut self, after: &str, stage: impl Stage<S>) -> Self {
        let (placement, stage) = (Placement::After(after.into()), AnyStage::new(stage));
        self.settings.setup.edits.push(SequenceEdit { placement, stage, followers: Vec::new() });
        self
    }

    /// Replaces all stages called `name` with your own `stage`.
    ///
    /// [`build`](Self::build) fails unless it makes the data that later stages need from them.
    pub fn replace_stage<S: Precise>(mut self, name: &str, stage: impl Stage<S>) -> Self {
        self.settings.setup.edits.push(standard::replacement(name, stage));
        self
    }

    /// Replaces everything between measurements and ambiguity resolution with your own track finder, which
    /// must make [`Candidates`](crate::sequence::Candidates).
    pub fn finder<S: Precise>(self, stage: impl Stage<S>) -> Self {
        self.replace_stage(standard::FINDER, stage)
    }

    /// Replaces the Kalman fitter with your own, which must make [`Tracks`](crate::sequence::Tracks) from
    /// [`ResolvedTracks`](crate::sequence::ResolvedTracks).
    pub fn fitter<S: Precise>(self, stage: impl Stage<S>) -> Self {
        self.replace_stage(standard::FITTER, stage)
    }

    /// Sets the GPUs to spread the batches over, by their [numbers](crate::list_devices). The default is GPU 0.
    /// A GPU that is listed twice gets two sets of streams. If any is listed, there is no fallback to the
    /// CPU.
    pub fn devices(self, devices: impl IntoIterator<Item = usize>) -> Self {
        let numbers = Vec::from_iter(devices);
        self.device_choice(if numbers.is_empty() {
            DeviceChoice::First
        } else {
            DeviceChoice::Listed(numbers)
        })
    }

    pub(crate) fn device_choice(self, devices: DeviceChoice) -> Self {
        Self { devices, ..self }
    }

    /// Sets how many [submitted](Reconstructor::submit) events may be waiting for their results at one time.
    /// The default, 0, allows two batches for each stream.
    pub fn queue(self, events: usize) -> Self {
        Self { queue: NonZeroUsize::new(events), ..self }
    }

    /// Sets the number of threads of the CPU back end. The default, 0, is one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: NonZeroUsize::new(threads), ..self }
    }

    /// Sets the vector instructions of the CPU back end. The default is the widest set that the processor
    /// has.
    pub fn simd(self, simd: Simd) -> Self {
        Self { simd, ..self }
    }

    /// Sets the number of events in a batch, which the kernels process together. The default, 0, fills each
    /// batch to a number of cells that suits the back end.
    pub fn batch(self, events: usize) -> Self {
        Self { batch: NonZeroUsize::new(events), ..self }
    }

    /// Sets the number of batches in flight on each device. Each needs its own arena of working memory. The
    /// default, 0, is a number that suits the back end.
    pub fn streams(self, streams: usize) -> Self {
        Self { streams: NonZeroUsize::new(streams), ..self }
    }

    /// Limits the bytes that constant tables and arenas may take on each device. By default there is no
    /// limit.
    ///
    /// When memory is short, whether by this limit or in fact, batches get smaller and then fewer run at a
    /// time. Only an event that does not fit by itself fails, with [`Error::OutOfMemory`].
    pub fn memory_limit(mut self, bytes: usize) -> Self {
        self.settings.memory_limit = bytes;
        self
    }

    /// Sets the number of GPU threads in a block of the kernel that labels clusters. Benchmarks vary it.
    #[doc(hidden)]
    pub fn cluster_threads(mut self, threads: u32) -> Self {
        self.settings.setup.options.cluster_threads = threads;
        self
    }

    /// Makes the kernels count their work, such as the doublets tried, for tests of its cost.
    #[doc(hidden)]
    pub fn count_work(mut self) -> Self {
        self.settings.setup.options.counts_work = true;
        self
    }

    /// Returns the last stage that the chain can go on to. That is [`Until::Tracks`] if they are given on a
    /// reference plane, as in a telescope, and otherwise [`Until::Selections`].
    ///
    /// # Errors
    ///
    /// [`Error::Config`] or [`Error::Apparatus`], if the settings of the finder do not suit the detector.
    pub fn last_stage(&self) -> Result<Until, Error> {
        standard::last_stage(&self.settings.setup)
    }

    #[cfg(feature = "alignment")]
    pub(crate) fn chain_setup(&self) -> &Setup {
        &self.settings.setup
    }

    /// Returns a copy that makes tracks with their states for `setup`. A field that is not stated stays so.
    #[cfg(feature = "alignment")]
    pub(crate) fn with_setup(&self, setup: &crate::alignment::Setup) -> Self {
        let mut builder =
            self.clone().conditions(setup.conditions.clone()).config(setup.config.clone());
        let own = &mut builder.settings.setup;
        own.options.field_texture &= setup.field.as_uniform().is_none();
        (own.detector, own.field) = (setup.detector.clone(), setup.field.clone());
        builder
            .input(setup.input)
            .until(setup.until)
            .measurements(setup.measurements)
            .states(true)
            .keep(Keep::All)
    }

    /// Fails if seeds or tracks are wanted and the field or the material is not stated, or if the field does
    /// not suit the detector.
    fn check_apparatus(&self) -> Result<(), Error> {
        let Setup { detector, field, options, .. } = &self.settings.setup;
        if options.until < Until::Seeds {
            return field.check(detector.geometry());
        }
        let no_field = "the detector's magnetic field is not stated: give --field with a strength \
            like 2T or with a map (in a library, the setting `field` or the builder's `field`)";
        let no_material = "the detector's material is not stated: give --material with its tables, \
            or --material sensors if there is only the sensors' silicon (in a library, the setting \
            `material` or `DetectorFiles::sensors_only`). `traccc calibrate --material-output FILE` learns such a \
            table from tracks";
        match (self.has_field, detector.has_stated_material()) {
            (true, true) => field.check(detector.geometry()),
            (false, true) => Err(Error::Apparatus(no_field.into())),
            (true, false) => Err(Error::Apparatus(no_material.into())),
            (false, false) => Err(Error::Apparatus(format!("{no_field}; and {no_material}"))),
        }
    }

    /// Builds an engine on each device. Also returns the back end, and why any GPU was passed over.
    fn engines(&self, threads: usize) -> Result<(Engines, Backend, Option<Error>), Error> {
        let on_cpu = |why| {
            Ok((self.settings.build_engines(&[open_cpu(threads, self.simd)?])?, Backend::Cpu, why))
        };
        match (self.backend, &self.devices) {
            (Backend::Cpu, DeviceChoice::First) => return on_cpu(None),
            (Backend::Cpu, _) => {
                let allowed = "left out for the CPU back end";
                return Err(Error::Config { key: "devices".into(), allowed });
            }
            _ => {}
        }
        let may_use_cpu = self.backend == Backend::Auto
            && self.devices == DeviceChoice::First
            && !self.settings.setup.options.field_texture;
        match on_gpus(self.backend, &self.devices, |gpus| self.settings.build_engines(gpus)) {
            // If the setup is at fault and not the GPU, the CPU reports the same error.
            Err(error) if may_use_cpu => on_cpu(Some(error)),
            outcome => outcome,
        }
    }

    /// Builds the reconstructor: checks the settings, derives the constant tables, and loads the kernels.
    ///
    /// # Errors
    ///
    /// - [`Error::Apparatus`], if the chain goes on to seeds or tracks and the [field](Self::field) or the
    ///   detector's material is not stated, or if the field fails its [check](MagneticField::check), or if
    ///   no track finder suits the detector.
    /// - [`Error::Config`], [`Error::Field`] or [`Error::Conditions`], if a setting is out of range or does
    ///   not fit the others.
    /// - [`Error::Sequence`], if one of your own stages does not fit its place in the chain.
    /// - [`Error::NoGpu`], if a GPU was asked for and none can be used.
    pub fn build(&self) -> Result<Reconstructor, Error> {
        self.check_apparatus()?;
        let threads =
            self.threads.or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
        let (engines, backend, passed_over) = self.engines(threads)?;
        let BatchDefaults { streams, cells } = engines[0].device.batch_defaults();
        let limits = BatchLimits {
            streams: self.streams.map_or(streams, usize::from).saturating_mul(engines.len()),
            events: self.batch.map_or(usize::MAX, usize::from),
            cost: if self.batch.is_some() { usize::MAX } else { cells },
        };
        let built =
            Reconstructor::new(engines, backend, passed_over, limits, self.queue.map(usize::from));
        let passed_over = built.passed_over().map(tracing::field::display);
        tracing::info!(on = built.hardware(), streams = limits.streams, passed_over, "ready");
        Ok(built)
    }
}
