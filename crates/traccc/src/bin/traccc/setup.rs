//! The flags that `reco` and `bench` share.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use serde_json::{Value, json};
use traccc::io::{self, DetectorFiles};
use traccc::{Conditions, Config, Detector, MagneticField, Reconstructor, ReconstructorBuilder};
use traccc_cuda::Gpu;

use crate::input::{Events, Form, Input};

/// Tesla, and the radius and the length in mm: a coil around the TrackML detector.
const SOLENOID: [f64; 3] = [2.0, 1200.0, 6000.0];

/// Declares the values of a flag, and the library's value for each.
macro_rules! choices {
    ($name:ident as $target:ty { $($variant:ident => $value:expr,)+ }) => {
        #[derive(Clone, Copy, ValueEnum)]
        pub enum $name { $($variant,)+ }

        impl $name {
            pub fn get(self) -> $target {
                match self { $(Self::$variant => $value,)+ }
            }
        }
    };
}

choices! { Backend as traccc::Backend {
    Auto => traccc::Backend::Auto,
    Cpu => traccc::Backend::Cpu,
    Cuda => traccc::Backend::Cuda,
}}
choices! { Simd as traccc::Simd {
    Auto => traccc::Simd::best(),
    None => traccc::Simd::Scalar,
    Avx2 => traccc::Simd::Avx2,
    Avx512 => traccc::Simd::Avx512,
}}
choices! { Precision as traccc::Precision {
    F32 => traccc::Precision::F32,
    F64 => traccc::Precision::F64,
}}
choices! { Stepper as Option<traccc::StepperKind> {
    Auto => None,
    Helix => Some(traccc::StepperKind::Helix),
    Rkn => Some(traccc::StepperKind::Rkn),
}}
choices! { Navigator as Option<traccc::NavigatorKind> {
    Auto => None,
    Layers => Some(traccc::NavigatorKind::Layers),
    Portals => Some(traccc::NavigatorKind::Portals),
}}
#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Origin {
    Cells,
    Measurements,
    Hits,
}

choices! { Until as traccc::Until {
    Measurements => traccc::Until::Measurements,
    Spacepoints => traccc::Until::Spacepoints,
    Seeds => traccc::Until::Seeds,
    Tracks => traccc::Until::Tracks,
    Vertices => traccc::Until::Vertices,
    Selections => traccc::Until::Selections,
}}
choices! { Keep as traccc::Keep {
    All => traccc::Keep::All,
    Accepted => traccc::Keep::Accepted,
    Decisions => traccc::Keep::Decisions,
}}

choices! { Format as io::Format {
    Csv => io::Format::Csv,
    Parquet => io::Format::Parquet,
}}
choices! { Preset as traccc::Preset {
    Default => traccc::Preset::Default,
    Fast => traccc::Preset::Fast,
    Full => traccc::Preset::Full,
}}

pub fn up_to(most: i64) -> clap::builder::RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(1..=most)
}

#[derive(clap::Args)]
#[command(next_help_heading = "Detector")]
pub struct DetectorArgs {
    /// The built-in detector, ACTS's detectors.csv, or a folder of detray JSON
    #[arg(long, value_name = "trackml|PATH", default_value = "trackml")]
    detector: PathBuf,
    /// The cells of each module: ACTS's JSON, or a table [default: the detector's own, if it has any]
    #[arg(long, value_name = "FILE")]
    digitization: Option<PathBuf>,
    /// Tables of material for a detectors.csv [default: the built-in detector's; else silicon of each module's thickness]
    #[arg(long, value_name = "FILE", num_args = 1..)]
    material: Vec<PathBuf>,
    /// Cluster errors, from `traccc calibrate` [default: the built-in detector's; else by the readout]
    #[arg(long, value_name = "FILE")]
    calibration: Option<PathBuf>,
}

impl DetectorArgs {
    fn files(&self) -> DetectorFiles {
        let mut files = if self.detector == Path::new("trackml") {
            DetectorFiles::trackml()
        } else {
            DetectorFiles::new(&self.detector)
        };
        files.segmentation = self.digitization.as_ref().map(Into::into).or(files.segmentation);
        files.calibration = self.calibration.as_ref().map(Into::into).or(files.calibration);
        if !self.material.is_empty() {
            files.material = self.material.iter().map(Into::into).collect();
        } else if files.material.is_empty() && !files.is_detray() {
            eprintln!(
                "no --material: each module is silicon of its own thickness, and there is nothing else"
            );
        }
        files
    }

    pub fn detector(&self) -> Result<Detector> {
        Ok(self.files().read()?)
    }

    /// The same, for a command that needs its cells.
    pub fn detector_with_cells(&self) -> Result<Detector> {
        let (detector, name) = (self.detector()?, self.detector.display());
        ensure!(detector.has_cells(), "{name} gives no pitches, so cells need --digitization FILE");
        Ok(detector)
    }
}

/// What `--conditions` comes to.
pub fn conditions(path: Option<&Path>, detector: &Detector) -> Result<Conditions> {
    let read = path.map(|path| io::read_conditions(&path.into(), detector));
    Ok(read.transpose()?.unwrap_or_default())
}

/// A detector as it stands in its field.
#[derive(clap::Args)]
pub struct Apparatus {
    #[command(flatten)]
    pub files: DetectorArgs,
    /// Alignment, dead modules, Lorentz shifts and the beam spot, as TOML
    #[arg(long, value_name = "FILE", help_heading = "Detector")]
    conditions: Option<PathBuf>,
    /// A uniform field along +z; `solenoid` or `solenoid:TESLA,RADIUS,LENGTH`; or a map as text or .cvf
    #[arg(
        long,
        value_name = "2T|solenoid|FILE",
        default_value = "2T",
        allow_hyphen_values = true,
        help_heading = "Detector"
    )]
    field: String,
}

impl Apparatus {
    pub fn field(&self) -> Result<MagneticField> {
        if self.field == "solenoid" {
            let [tesla, radius, length] = SOLENOID;
            return Ok(io::solenoid(tesla, radius, length)?);
        } else if let Some(numbers) = self.field.strip_prefix("solenoid:") {
            let numbers: Result<Vec<f64>, _> =
                numbers.split(',').map(|number| number.trim().parse()).collect();
            let Ok(&[tesla, radius, length]) = numbers.as_deref() else {
                bail!(
                    "--field solenoid: takes three numbers: tesla, and the radius and the length in mm"
                );
            };
            return Ok(io::solenoid(tesla, radius, length)?);
        }
        match self.field.strip_suffix('T').and_then(|tesla| tesla.trim().parse().ok()) {
            Some(tesla) => Ok(MagneticField::uniform(tesla)),
            None => io::read_field(&(&self.field).into())
                .context("--field is a strength like 2T, or a map"),
        }
    }

    pub fn conditions(&self, detector: &Detector) -> Result<Conditions> {
        conditions(self.conditions.as_deref(), detector)
    }

    /// The flags, as they were given.
    pub fn describe(&self) -> Value {
        let DetectorArgs { detector, digitization, material, calibration } = &self.files;
        let name = |path: &PathBuf| path.to_string_lossy().into_owned();
        json!({
            "detector": name(detector),
            "digitization": digitization.as_ref().map(name),
            "material": material.iter().map(name).collect::<Vec<_>>(),
            "calibration": calibration.as_ref().map(name),
            "conditions": self.conditions.as_ref().map(name),
            "field": self.field,
        })
    }
}

#[derive(clap::Args)]
pub struct Setup {
    #[command(flatten)]
    apparatus: Apparatus,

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
    /// CPU threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = up_to(4096), help_heading = EXECUTION)]
    threads: Option<u32>,
    /// The CPU's vector instructions; `auto` is the widest that it has
    #[arg(long, default_value = "auto", help_heading = EXECUTION)]
    simd: Simd,
    /// Events in one launch [default: by their size]
    #[arg(long, value_name = "N", value_parser = up_to(65536), help_heading = EXECUTION)]
    batch: Option<u32>,
    /// Batches in flight [default: by the back end]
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
    form: Form,
    pub events: Events,
    /// Keeps the driver started.
    _gpu: Option<Gpu>,
}

impl Setup {
    /// `last` is the stage to stop at if no flag needs another.
    pub fn prepare(&self, input: &Input, last: traccc::Until) -> Result<Prepared> {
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
            eprintln!("the clustering is approximate: it splits a cluster that has two tops");
        }

        let (files, keep, secondary_vertices) =
            (&self.apparatus.files, self.keep.get(), self.secondary_vertices);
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
        let of_cells = self.from == Origin::Cells;
        // The driver takes as long to start as the detector to be read.
        let (detector, gpu) = std::thread::scope(|scope| {
            let wants_gpu = self.backend.get() != traccc::Backend::Cpu;
            let gpu = wants_gpu.then(|| scope.spawn(|| Gpu::open(0).ok()));
            let detector = if of_cells { files.detector_with_cells() } else { files.detector() };
            (detector, gpu.and_then(|gpu| gpu.join().ok()?))
        });
        let detector = detector?;
        let conditions = self.apparatus.conditions(&detector)?;
        let form = match self.from {
            Origin::Cells => Form::Cells,
            Origin::Measurements => Form::Measurements,
            Origin::Hits => Form::Hits(conditions.clone(), config.seeding.point_error),
        };
        let mut builder = Reconstructor::builder(&detector)
            .field(self.apparatus.field()?)
            .field_texture(self.field_texture)
            .conditions(conditions)
            .input(input.kind(&form)?)
            .keep(keep)
            .secondary_vertices(secondary_vertices)
            .config(config.clone())
            .until(until)
            .precision(self.precision.get())
            .backend(self.backend.get())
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
        let events = input.open(&form, &detector)?;
        Ok(Prepared { builder, until, keep, secondary_vertices, config, form, events, _gpu: gpu })
    }

    /// All that decides a result, and nothing that does not.
    pub fn describe(&self, prepared: &Prepared, reconstructor: &Reconstructor) -> Value {
        let mut setup = self.apparatus.describe();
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
    eprintln!("running on {}{reason}", reconstructor.hardware());
    Ok(reconstructor)
}
