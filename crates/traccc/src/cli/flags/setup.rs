//! The flags of the commands that reconstruct.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::io::{ApparatusRecord, EventKind, EventSource, Needs};
use crate::settings::{Settings, devices, parse, parse_word};
use crate::{Backend, Conditions, Config, DeviceChoice, Reconstructor, ReconstructorBuilder, io};
use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::apparatus::{CELLS_ONLY, print_warnings, require_cells};
use super::table::{RECONSTRUCTION, setting_flags};
use crate::cli::input::Input;

setting_flags! {
    /// The flags of all settings that the program shares with the bindings.
    SettingArgs: Detector, Environment, Reconstruction, Execution
}

#[derive(clap::Args)]
pub struct ChainArgs {
    #[command(flatten)]
    settings: SettingArgs,
    /// Change one key of the configuration, such as acceptance.min_pt=0.9. May be repeated
    #[arg(long, value_name = "KEY=VALUE", help_heading = RECONSTRUCTION)]
    set: Vec<String>,
    /// Find tracks only in the regions of interest of this table: event,eta_min,eta_max,phi_min,phi_max,z_min,z_max
    #[arg(long, value_name = "FILE", help_heading = RECONSTRUCTION)]
    regions: Option<PathBuf>,
}

/// Everything that a command has read and decided from its flags, before it builds a reconstructor.
pub struct PreparedRun {
    /// A builder with all flags applied.
    pub builder: ReconstructorBuilder,
    /// The last stage to run.
    pub until: crate::Until,
    /// Which events' results are copied back.
    pub keep: crate::Keep,
    pub secondary_vertices: bool,
    pub config: Config,
    pub conditions: Conditions,
    pub apparatus: io::Apparatus,
    /// The files of the configuration and of the regions of interest.
    other_files: Vec<PathBuf>,
    /// The digest of the regions of interest, if there are any.
    pub regions: Option<io::run::Digest>,
    /// The kind of file that is read, from `--from`.
    pub form: EventKind,
    /// The selected events, not yet read.
    pub events: EventSource,
    /// An open GPU, which keeps the driver initialised until the reconstructor is built.
    _gpu: Option<std::sync::Arc<dyn traccc_core::runtime::Device>>,
}

impl PreparedRun {
    /// Returns the files of the apparatus and of the configuration, which no output may replace.
    pub fn files(&self) -> Vec<PathBuf> {
        self.apparatus.paths().into_iter().chain(self.other_files.clone()).collect()
    }
}

impl ChainArgs {
    fn settings(&self) -> &Settings {
        &self.settings.0
    }

    /// Returns the files that the flags name.
    pub fn paths(&self) -> Vec<PathBuf> {
        [self.settings().apparatus_options().paths(), self.other_files()].concat()
    }

    /// Returns the files of the configuration and of the regions of interest.
    fn other_files(&self) -> Vec<PathBuf> {
        self.settings()
            .path("config")
            .map(Into::into)
            .into_iter()
            .chain(self.regions.clone())
            .collect()
    }

    /// Returns whether `fit.assumed_momentum` is the user's, and not just the default.
    pub fn states_momentum(&self, prepared: &PreparedRun) -> bool {
        prepared.config.fit.assumed_momentum != Config::default().fit.assumed_momentum
            || self.set.iter().any(|change| change.starts_with("fit.assumed_momentum"))
    }

    pub fn has_detray_json(&self) -> bool {
        self.settings()
            .path("detector")
            .is_some_and(|name| io::DetectorFiles::named(name).is_detray())
    }

    /// Reads the configuration and the apparatus, and opens the input. The chain ends at `last`, unless
    /// a flag asks for another stage.
    pub fn prepare(&self, input: &Input, last: crate::Until) -> Result<PreparedRun> {
        self.prepare_for(input, last, false)
    }

    /// Does what [`Self::prepare`] does, for a run that `has_lists` of hits as seeds or tracks, or has none.
    pub fn prepare_for(
        &self,
        input: &Input,
        last: crate::Until,
        has_lists: bool,
    ) -> Result<PreparedRun> {
        self.prepare_with(input, last, has_lists, |needs| {
            self.settings().apparatus_options().resolve(input.path(), needs)
        })
    }

    /// Does what [`Self::prepare`] does for tracks whose material is to be learnt. It is only the sensors', unless a
    /// flag gives more.
    pub fn prepare_for_material(&self, input: &Input) -> Result<PreparedRun> {
        self.prepare_with(input, crate::Until::Tracks, false, |needs| {
            let mut options = self.settings().apparatus_options();
            if options.material.is_empty() {
                options.material.push("sensors".into());
            }
            options.resolve(input.path(), Needs { material: false, ..needs })
        })
    }

    /// Reads the detector and its conditions, for clustering the cells of `events`.
    pub fn for_clustering(&self, events: &Path) -> Result<io::Apparatus> {
        let apparatus =
            print_warnings(self.settings().apparatus_options().resolve(Some(events), CELLS_ONLY)?);
        require_cells(self.settings(), &apparatus.detector)?;
        Ok(apparatus)
    }

    /// Does what [`Self::prepare`] does, with the field and the material of an earlier run unless a flag
    /// gives others. `setup` is that key of the run's file `run_json`.
    pub fn prepare_as_recorded(
        &self,
        input: &Input,
        last: crate::Until,
        setup: &Value,
        run_json: &Path,
    ) -> Result<PreparedRun> {
        let record = ApparatusRecord::from_json(setup, run_json)?;
        self.prepare_with(input, last, false, |needs| {
            self.settings()
                .apparatus_options()
                .resolve_by(Some(&record), Needs { field: true, ..needs })
        })
    }

    fn prepare_with(
        &self,
        input: &Input,
        last: crate::Until,
        has_lists: bool,
        resolve: impl FnOnce(Needs) -> Result<io::Apparatus, io::Error>,
    ) -> Result<PreparedRun> {
        let settings = self.settings();
        // The size of the global pool is also the number of threads that read and write files.
        let threads = settings.get("threads", parse)?.unwrap_or(0);
        static HAS_POOL: AtomicBool = AtomicBool::new(false);
        if !HAS_POOL.swap(true, Ordering::Relaxed) {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
        }
        let config = settings.config(&self.set)?;
        config.check()?;
        if !config.clustering.algorithm.is_exact() {
            note!(
                "warning: the clustering is approximate: it splits a cluster whose shape has two upper ends, like a U"
            );
        }

        let keep = settings.get("keep", parse_word)?.unwrap_or(crate::Keep::All);
        let secondary_vertices = settings.get("secondary_vertices", parse)?.unwrap_or(false);
        let (needed, refusal) = match (keep, secondary_vertices) {
            (crate::Keep::All, false) => (crate::Until::Measurements, ""),
            (crate::Keep::All, true) => (
                crate::Until::Vertices,
                "--secondary-vertices needs the chain to go on to vertices",
            ),
            _ => (crate::Until::Selections, "--keep needs the chain to go on to selections"),
        };
        let stated = settings.get("until", parse_word)?;
        let until = stated.unwrap_or(last.max(needed));
        ensure!(until >= needed, refusal);
        let needs = settings.needs(until);
        let first_device = match settings.get("devices", devices)? {
            Some(DeviceChoice::Listed(numbers)) => numbers[0],
            _ => 0,
        };
        let backend = match settings.get("backend", parse_word)? {
            None | Some(Backend::Auto) => Backend::Cuda,
            Some(named) => named,
        };
        // Starting the GPU's driver takes as long as reading the detector, so do both at once.
        let (apparatus, gpu) = std::thread::scope(|scope| {
            let wants_gpu = backend != Backend::Cpu;
            let gpu =
                wants_gpu.then(|| scope.spawn(|| crate::open_gpu(backend, first_device).ok()));
            let apparatus = resolve(needs);
            (apparatus, gpu.and_then(|gpu| gpu.join().ok()?))
        });
        let apparatus = print_warnings(apparatus?);
        let (detector, conditions) = (&apparatus.detector, apparatus.conditions.clone());
        if needs.cells {
            require_cells(settings, detector)?;
        }
        let form = match settings.text("from") {
            Some("measurements") => EventKind::Measurements,
            Some("hits") => EventKind::Hits {
                conditions: conditions.clone(),
                error: config.seeding.point_error,
            },
            _ => EventKind::Cells,
        };
        let builder = settings.builder(&apparatus, config.clone())?;
        let as_run =
            if has_lists { builder.clone().given(crate::Given::Tracks) } else { builder.clone() };
        let until = stated.unwrap_or(until.min(as_run.last_stage()?.max(needed)));
        let builder =
            builder.input(input.kind(&form)?).until(until).regions(self.regions.is_some());
        let mut events = input.open(&form, detector)?;
        let table =
            self.regions.as_ref().map(|path| io::RegionTable::read(&path.into())).transpose()?;
        let regions = table.as_ref().map(io::RegionTable::digest);
        table.into_iter().for_each(|table| events.set_regions(table));
        Ok(PreparedRun {
            builder,
            until,
            keep,
            secondary_vertices,
            config,
            conditions,
            apparatus,
            other_files: self.other_files(),
            regions,
            form,
            events,
            _gpu: gpu,
        })
    }

    /// Returns the `setup` of `run.json`: all settings that affect the results, and no others.
    pub fn describe(&self, prepared: &PreparedRun, reconstructor: &Reconstructor) -> Value {
        let mut setup = prepared.apparatus.describe();
        setup["field_texture"] = json!(self.settings().text("field_texture") == Some("true"));
        setup["from"] = json!(prepared.form.name());
        setup["until"] = json!(prepared.until);
        setup["keep"] = json!(prepared.keep);
        setup["precision"] = json!(self.settings().text("precision"));
        setup["stepper"] = json!(reconstructor.stepper());
        setup["navigator"] = json!(reconstructor.navigator());
        setup["config"] = json!(prepared.config);
        if let Some(digest) = prepared.regions {
            setup["regions"] = json!(digest);
        }
        setup
    }
}

/// Builds a reconstructor, and prints where it runs.
pub fn start_reconstructor(builder: &ReconstructorBuilder) -> Result<Reconstructor> {
    let reconstructor = builder.build()?;
    let reason = match reconstructor.passed_over() {
        None => String::new(),
        Some(why) if reconstructor.backend() == Backend::Cpu => format!(" ({why})"),
        Some(crate::Error::NoGpu(why)) => format!(" (second choice, since {why})"),
        Some(why) => format!(" (second choice, since {why})"),
    };
    note!("running on {}{reason}", reconstructor.hardware());
    Ok(reconstructor)
}
