//! The flags of the commands that reconstruct.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use traccc::io::{ApparatusRecord, Needs};
use traccc::io::{EventKind, EventSource};
use traccc::{Conditions, Config, Reconstructor, ReconstructorBuilder, io};

use super::Apparatus;
use super::apparatus::warn;
use super::choices::{
    Backend, Keep, Navigator, Origin, Precision, Preset, Simd, Stepper, Until, up_to,
};
use crate::input::Input;

#[derive(clap::Args)]
pub struct Setup {
    #[command(flatten)]
    pub apparatus: Apparatus,

    /// Read the events' -cells.csv, their -measurements.csv, or the positions in their -hits.csv
    #[arg(long, default_value = "cells", help_heading = "Reconstruction")]
    from: Origin,
    /// `fast` is for pT > 0.9 GeV; `full` goes to 0.2 GeV, |η| < 4 and displaced tracks
    #[arg(long, default_value = "default", help_heading = "Reconstruction")]
    preset: Preset,
    /// Settings as TOML; `traccc config` prints them all
    #[arg(long, value_name = "FILE", help_heading = "Reconstruction")]
    config: Option<PathBuf>,
    /// One setting, such as acceptance.min_pt=0.9. May be repeated
    #[arg(long, value_name = "KEY=VALUE", help_heading = "Reconstruction")]
    set: Vec<String>,
    /// The last stage to run [default: selections; for `bench` with --keep all, tracks]
    #[arg(long, help_heading = "Reconstruction")]
    until: Option<Until>,
    /// Copy back and write the results of all events, of the accepted ones, or only the decisions
    #[arg(long, default_value = "all", help_heading = "Reconstruction")]
    keep: Keep,
    /// Also give the secondary vertices
    #[arg(long, help_heading = "Reconstruction")]
    secondary_vertices: bool,
    /// Of the whole chain
    #[arg(long, default_value = "f32", help_heading = "Reconstruction")]
    precision: Precision,
    /// `auto` is the helix in a uniform field, and Runge-Kutta-Nyström in any other
    #[arg(long, default_value = "auto", help_heading = "Reconstruction")]
    stepper: Stepper,
    /// `auto` is layers, which is faster, wherever that fits the geometry and the field
    #[arg(long, default_value = "auto", help_heading = "Reconstruction")]
    navigator: Navigator,
    /// Let the GPU's texture units interpolate the field map. Results then differ a little from the CPU's
    #[arg(long, help_heading = "Reconstruction")]
    field_texture: bool,

    /// `auto` is the GPU if there is one
    #[arg(long, default_value = "auto", help_heading = EXECUTION)]
    backend: Backend,
    /// The GPUs to spread the batches over. One that is named twice gets two sets of streams [default: 0]
    #[arg(long, value_name = "all|N,N…", value_parser = traccc::devices, help_heading = EXECUTION)]
    // With its full name, clap takes it as one value.
    devices: Option<std::vec::Vec<usize>>,
    /// CPU threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = up_to(4096), help_heading = EXECUTION)]
    threads: Option<u32>,
    /// The CPU's vector instructions; `auto` is the widest that it has
    #[arg(long, default_value = "auto", help_heading = EXECUTION)]
    simd: Simd,
    /// Events in one launch [default: by their size]
    #[arg(long, value_name = "N", value_parser = up_to(65536), help_heading = EXECUTION)]
    batch: Option<u32>,
    /// Batches in flight on each device [default: by the back end]
    #[arg(long, value_name = "N", value_parser = up_to(4096), help_heading = EXECUTION)]
    streams: Option<u32>,
    /// The most memory for tables and batches where the kernels run; batches shrink to fit
    #[arg(long, value_name = "MiB", value_parser = up_to(1 << 24), help_heading = EXECUTION)]
    memory_limit: Option<u32>,
}

const EXECUTION: &str = "Execution (none of these changes a result)";

/// What the flags come to.
pub struct Prepared {
    pub builder: ReconstructorBuilder,
    pub until: traccc::Until,
    pub keep: traccc::Keep,
    pub secondary_vertices: bool,
    pub config: Config,
    pub conditions: Conditions,
    pub apparatus: io::Apparatus,
    config_file: Option<PathBuf>,
    form: EventKind,
    pub events: EventSource,
    /// Keeps the driver started.
    _gpu: Option<std::sync::Arc<dyn traccc_core::runtime::Device>>,
}

impl Prepared {
    /// The files of the apparatus and of the configuration, which no output may replace.
    pub fn files(&self) -> Vec<PathBuf> {
        self.apparatus.paths().into_iter().chain(self.config_file.clone()).collect()
    }
}

impl Setup {
    /// `last` is the stage to stop at if no flag needs another.
    pub fn prepare(&self, input: &Input, last: traccc::Until) -> Result<Prepared> {
        self.prepare_with(input, last, |needs| {
            self.apparatus.options().resolve(input.path(), needs)
        })
    }

    /// As [`Self::prepare`], with the field of the run whose `setup` is in the file `run_json`, unless a
    /// flag gives another.
    pub fn prepare_as_recorded(
        &self,
        input: &Input,
        last: traccc::Until,
        setup: &Value,
        run_json: &Path,
    ) -> Result<Prepared> {
        let record = ApparatusRecord::from_json(setup, run_json)?;
        self.prepare_with(input, last, |needs| {
            self.apparatus.options().resolve_by(Some(&record), Needs { field: true, ..needs })
        })
    }

    fn prepare_with(
        &self,
        input: &Input,
        last: traccc::Until,
        resolve: impl FnOnce(Needs) -> Result<io::Apparatus, io::Error>,
    ) -> Result<Prepared> {
        let count = |flag: Option<u32>| flag.unwrap_or(0) as usize;
        // Its size is the number of threads that read and write the files.
        rayon::ThreadPoolBuilder::new().num_threads(count(self.threads)).build_global()?;
        let mut config = self.preset.get().config();
        if let Some(path) = &self.config {
            config = io::config::read(&config, &path.into())?;
        }
        let config =
            self.set.iter().try_fold(config, |config, change| io::config::set(&config, change))?;
        config.check()?;
        if !config.clustering.algorithm.is_exact() {
            note!("the clustering is approximate: it splits a cluster that has two tops");
        }

        let (keep, secondary_vertices) = (self.keep.get(), self.secondary_vertices);
        let (needed, flag) = match (keep, secondary_vertices) {
            (traccc::Keep::All, false) => (traccc::Until::Measurements, ""),
            (traccc::Keep::All, true) => (
                traccc::Until::Vertices,
                "--secondary-vertices needs the chain to go on to vertices",
            ),
            _ => (traccc::Until::Selections, "--keep needs the chain to go on to selections"),
        };
        let until = self.until.map_or(last.max(needed), Until::get);
        ensure!(until >= needed, flag);
        let (cells, has_tracks) = (self.from == Origin::Cells, until >= traccc::Until::Seeds);
        // The driver takes as long to start as the detector to be read.
        let (apparatus, gpu) = std::thread::scope(|scope| {
            let wants_gpu = self.backend.get() != traccc::Backend::Cpu;
            let gpu = wants_gpu.then(|| {
                scope.spawn(|| traccc::open_gpu(self.devices.as_ref().map_or(0, |all| all[0])).ok())
            });
            let apparatus = resolve(Needs { cells, field: has_tracks, material: has_tracks });
            (apparatus, gpu.and_then(|gpu| gpu.join().ok()?))
        });
        let apparatus = warn(apparatus?);
        let (detector, conditions) = (&apparatus.detector, apparatus.conditions.clone());
        if cells {
            self.apparatus.files.require_cells(detector)?;
        }
        let form = match self.from {
            Origin::Cells => EventKind::Cells,
            Origin::Measurements => EventKind::Measurements,
            Origin::Hits => EventKind::Hits {
                conditions: conditions.clone(),
                error: config.seeding.point_error,
            },
        };
        let mut builder = ReconstructorBuilder::from_apparatus(&apparatus)
            .field_texture(self.field_texture)
            .input(input.kind(&form)?)
            .keep(keep)
            .secondary_vertices(secondary_vertices)
            .config(config.clone())
            .until(until)
            .precision(self.precision.get())
            .backend(self.backend.get())
            .devices(self.devices.iter().flatten().copied())
            .threads(count(self.threads))
            .simd(self.simd.get())
            .batch(count(self.batch))
            .streams(count(self.streams));
        if let Some(mebibytes) = self.memory_limit {
            builder = builder.memory_limit((mebibytes as usize) << 20);
        }
        if let Some(stepper) = self.stepper.get() {
            builder = builder.stepper(stepper);
        }
        if let Some(navigator) = self.navigator.get() {
            builder = builder.navigator(navigator);
        }
        let events = input.open(&form, detector)?;
        Ok(Prepared {
            builder,
            until,
            keep,
            secondary_vertices,
            config,
            conditions,
            apparatus,
            config_file: self.config.clone(),
            form,
            events,
            _gpu: gpu,
        })
    }

    /// All that decides a result, and nothing that does not.
    pub fn describe(&self, prepared: &Prepared, reconstructor: &Reconstructor) -> Value {
        let mut setup = prepared.apparatus.describe();
        setup["field_texture"] = json!(self.field_texture);
        setup["from"] = json!(prepared.form.name());
        setup["until"] = json!(prepared.until);
        setup["keep"] = json!(prepared.keep);
        setup["precision"] = json!(self.precision.get());
        setup["stepper"] = json!(reconstructor.stepper());
        setup["navigator"] = json!(reconstructor.navigator());
        setup["config"] = json!(prepared.config);
        setup
    }
}

/// Builds a reconstructor, and says where it runs.
pub fn start(builder: &ReconstructorBuilder) -> Result<Reconstructor> {
    let reconstructor = builder.build()?;
    let reason = reconstructor.why_no_gpu().map(|why| format!(" ({why})")).unwrap_or_default();
    note!("running on {}{reason}", reconstructor.hardware());
    Ok(reconstructor)
}
