//! The table of named settings. A row here is a setting of the bindings and, unless its group is
//! [`Group::Library`], a flag of the program.

use std::ffi::OsStr;

use super::values::{Values, devices, parse, parse_word};
use crate::io::ApparatusOptions;
use crate::{Input, ReconstructorBuilder, Simd};

/// A named setting: its meaning, its allowed values and its effect.
#[derive(Debug)]
pub struct Setting {
    /// The name of the setting. The flag has `-` in place of `_`.
    pub name: &'static str,
    /// The group, which decides the commands that have the flag and its heading in `--help`.
    pub group: Group,
    /// The meaning of the setting, which is also the flag's line in `--help`.
    pub help: &'static str,
    /// The allowed values.
    pub values: Values,
    pub(super) effect: Effect,
}

/// What a setting is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// The files that describe the detector.
    Detector,
    /// The conditions and the magnetic field that the detector operates in.
    Environment,
    /// The stages that run, and how they compute.
    Reconstruction,
    /// Where the kernels run and with which resources. No such setting changes a result.
    Execution,
    /// Settings without a flag from this table: each command derives them from its input and output,
    /// or has no use for them.
    Library,
}

/// How the value of a setting is applied.
#[derive(Debug)]
pub(super) enum Effect {
    /// It names a part of the apparatus, which is read before there is a builder.
    Apparatus(fn(&mut ApparatusOptions, &OsStr)),
    /// It names a source of the configuration or of the apparatus, and is looked up by name.
    Source,
    /// It calls a method of the builder.
    Builder(fn(ReconstructorBuilder, &str) -> Result<ReconstructorBuilder, String>),
}

/// The largest number of threads that can be asked for.
pub const MAX_THREADS: u32 = 4096;

/// All named settings, in the order of `--help`. The settings of the configuration, whose names have
/// a dot, are not listed here.
pub static SETTINGS: &[Setting] = &[
    Setting {
        name: "detector",
        group: Group::Detector,
        help: "Detector geometry: the built-in `trackml`, ACTS's detectors.csv or tracking-geometry.json, or a \
               folder of detray JSON [default: trackml]",
        values: Values::Path("trackml|PATH"),
        effect: Effect::Apparatus(|options, path| options.detector = Some(path.into())),
    },
    Setting {
        name: "digitization",
        group: Group::Detector,
        help: "Segmentation of the modules into cells, as ACTS's JSON or as a table [default: the \
               detector's own, if it has one]",
        values: Values::Path("FILE"),
        effect: Effect::Apparatus(|options, path| options.digitization = Some(path.into())),
    },
    Setting {
        name: "material",
        group: Group::Detector,
        help: "Detector material: tables or ACTS's material-map.json, `sensors` for only the sensors' silicon, or the \
               built-in `trackml` or `trackml-real` [default: from the events' simulation.json, else \
               the detector's own]",
        values: Values::Paths("FILE"),
        effect: Effect::Apparatus(|options, path| options.material.push(path.into())),
    },
    Setting {
        name: "calibration",
        group: Group::Detector,
        help: "Table of cluster position errors, as `traccc calibrate` writes it [default: errors from \
               a model of the sensor]",
        values: Values::Path("FILE"),
        effect: Effect::Apparatus(|options, path| options.calibration = Some(path.into())),
    },
    Setting {
        name: "conditions",
        group: Group::Environment,
        help: "TOML file of alignment, dead modules, Lorentz shifts and the beam spot",
        values: Values::Path("FILE"),
        effect: Effect::Apparatus(|options, path| options.conditions = Some(path.into())),
    },
    Setting {
        name: "field",
        group: Group::Environment,
        help: "Magnetic field: a uniform strength along +z, `solenoid`, \
               `solenoid:TESLA,RADIUS,LENGTH`, a map as text or .cvf, or `mirror:FILE` for a map of one \
               half [default: from the events' simulation.json; else 2T when simulating or with the \
               built-in detector]",
        values: Values::Text("2T|solenoid|FILE"),
        effect: Effect::Apparatus(|options, text| {
            options.field = Some(text.to_string_lossy().into());
        }),
    },
    Setting {
        name: "from",
        group: Group::Reconstruction,
        help: "Input of the chain: the events' -cells.csv, their -measurements.csv, or the positions \
               in their -hits.csv",
        values: Values::words(&["cells", "measurements", "hits"]),
        // The reader of hits turns them into measurements.
        effect: Effect::Builder(|builder, word| {
            Ok(builder.input(if word == "cells" { Input::Cells } else { Input::Measurements }))
        }),
    },
    Setting {
        name: "preset",
        group: Group::Reconstruction,
        help: "Configuration to start from: `fast` finds tracks with pT > 0.9 GeV; `full` extends to \
               0.2 GeV, |η| < 4 and displaced tracks; `inclusive` also finds the shortest and softest; `cosmics` finds \
               only cosmic rays",
        values: Values::words(&["default", "fast", "full", "inclusive", "cosmics"]),
        effect: Effect::Source,
    },
    Setting {
        name: "config",
        group: Group::Reconstruction,
        help: "TOML file of changes to the preset; `traccc config` prints all of its keys",
        values: Values::Path("FILE"),
        effect: Effect::Source,
    },
    Setting {
        name: "fitter",
        group: Group::Reconstruction,
        help: "Track fitter; `gsf` is the Gaussian-sum filter for electrons, with which finding allows for \
               bremsstrahlung too [default: kalman, or the configuration's]",
        values: Values::Word { words: &["kalman", "gsf"], default: None },
        effect: Effect::Source,
    },
    Setting {
        name: "dedx",
        group: Group::Reconstruction,
        help: "Also give each measurement its charge, and each track its specific energy loss dE/dx",
        values: Values::Switch,
        effect: Effect::Source,
    },
    Setting {
        name: "until",
        group: Group::Reconstruction,
        help: "Last stage to run [default: selections; for `bench`, tracks unless another flag needs \
               a later stage]",
        values: Values::Word {
            words: &["measurements", "spacepoints", "seeds", "tracks", "vertices", "selections"],
            default: None,
        },
        effect: Effect::Builder(|builder, word| Ok(builder.until(parse_word(word)?))),
    },
    Setting {
        name: "keep",
        group: Group::Reconstruction,
        help: "Results to copy back and write: those of all events, those of the events that the \
               trigger accepts, or only the trigger decisions",
        values: Values::words(&["all", "accepted", "decisions"]),
        effect: Effect::Builder(|builder, word| Ok(builder.keep(parse_word(word)?))),
    },
    Setting {
        name: "secondary_vertices",
        group: Group::Reconstruction,
        help: "Also return the secondary vertices of each event",
        values: Values::Switch,
        effect: Effect::Builder(|builder, text| Ok(builder.secondary_vertices(parse(text)?))),
    },
    Setting {
        name: "precision",
        group: Group::Reconstruction,
        help: "Floating-point precision of all stages",
        values: Values::words(&["f32", "f64"]),
        effect: Effect::Builder(|builder, word| Ok(builder.precision(parse_word(word)?))),
    },
    Setting {
        name: "stepper",
        group: Group::Reconstruction,
        help: "Stepper that propagates tracks; `auto` is the exact helix in a uniform field, and \
               Runge-Kutta-Nyström in any other",
        values: Values::words(&["auto", "helix", "rkn"]),
        effect: Effect::Builder(|builder, word| {
            Ok(if word == "auto" { builder } else { builder.stepper(parse_word(word)?) })
        }),
    },
    Setting {
        name: "navigator",
        group: Group::Reconstruction,
        help: "Navigator that finds the surfaces along a track; `auto` is the faster `layers` if the \
               geometry and the field allow it",
        values: Values::words(&["auto", "layers", "portals"]),
        effect: Effect::Builder(|builder, word| {
            Ok(if word == "auto" { builder } else { builder.navigator(parse_word(word)?) })
        }),
    },
    Setting {
        name: "field_texture",
        group: Group::Reconstruction,
        help: "Interpolate the field map with the GPU's texture units; results then differ slightly \
               from the CPU's",
        values: Values::Switch,
        effect: Effect::Builder(|builder, text| Ok(builder.field_texture(parse(text)?))),
    },
    Setting {
        name: "backend",
        group: Group::Execution,
        help: "Back end that runs the kernels; `auto` prefers CUDA, then a GPU through OpenCL, then the CPU",
        values: Values::words(&["auto", "cpu", "cuda", "opencl"]),
        effect: Effect::Builder(|builder, word| Ok(builder.backend(parse_word(word)?))),
    },
    Setting {
        name: "devices",
        group: Group::Execution,
        help: "GPUs to distribute the batches over, as `traccc devices` numbers them; a GPU that is named twice gets two sets of streams \
               [default: 0]",
        values: Values::Devices,
        effect: Effect::Builder(|builder, list| Ok(builder.device_choice(devices(list)?))),
    },
    Setting {
        name: "threads",
        group: Group::Execution,
        help: "Number of CPU threads [default: one per core]",
        values: Values::Count { unit: "N", max: MAX_THREADS },
        effect: Effect::Builder(|builder, text| Ok(builder.threads(parse(text)?))),
    },
    Setting {
        name: "simd",
        group: Group::Execution,
        help: "SIMD instruction set of the CPU back end; `auto` is the widest that the processor has",
        values: Values::words(&["auto", "none", "avx2", "avx512"]),
        effect: Effect::Builder(|builder, word| {
            Ok(builder.simd(match word {
                "none" => Simd::Scalar,
                "avx2" => Simd::Avx2,
                "avx512" => Simd::Avx512,
                _ => Simd::best(),
            }))
        }),
    },
    Setting {
        name: "batch",
        group: Group::Execution,
        help: "Number of events per batch [default: chosen from the size of the events]",
        values: Values::Count { unit: "N", max: 65536 },
        effect: Effect::Builder(|builder, text| Ok(builder.batch(parse(text)?))),
    },
    Setting {
        name: "streams",
        group: Group::Execution,
        help: "Number of batches in flight on each device [default: chosen by the back end]",
        values: Values::Count { unit: "N", max: 4096 },
        effect: Effect::Builder(|builder, text| Ok(builder.streams(parse(text)?))),
    },
    Setting {
        name: "memory_limit",
        group: Group::Execution,
        help: "Memory limit for the detector's tables and the batches on each device; batches shrink \
               to fit",
        values: Values::Count { unit: "MiB", max: 1 << 24 },
        effect: Effect::Builder(|builder, text| {
            Ok(builder.memory_limit(parse::<usize>(text)? << 20))
        }),
    },
    Setting {
        name: "queue",
        group: Group::Library,
        help: "Number of submitted events that may be waiting for their results",
        values: Values::Count { unit: "N", max: 1 << 24 },
        effect: Effect::Builder(|builder, text| Ok(builder.queue(parse(text)?))),
    },
    Setting {
        name: "events",
        group: Group::Library,
        help: "Folder or file of events, whose simulation.json gives the default field and material",
        values: Values::Path("PATH"),
        effect: Effect::Source,
    },
    Setting {
        name: "given",
        group: Group::Library,
        help: "Take the hit lists of each event as its seeds, or as its tracks, which are then only fitted",
        values: Values::Word { words: &["seeds", "tracks"], default: None },
        effect: Effect::Builder(|builder, word| Ok(builder.given(parse_word(word)?))),
    },
    Setting {
        name: "regions",
        group: Group::Library,
        help: "Let events have regions of interest, to which the search for tracks is confined",
        values: Values::Switch,
        effect: Effect::Builder(|builder, text| Ok(builder.regions(parse(text)?))),
    },
    Setting {
        name: "measurements",
        group: Group::Library,
        help: "Also return all measurements of each event, not only the hits of its tracks",
        values: Values::Switch,
        effect: Effect::Builder(|builder, text| Ok(builder.measurements(parse(text)?))),
    },
    Setting {
        name: "states",
        group: Group::Library,
        help: "Also return each track's smoothed state and residual at each hit",
        values: Values::Switch,
        effect: Effect::Builder(|builder, text| Ok(builder.states(parse(text)?))),
    },
];

impl Setting {
    /// Returns the setting with this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        SETTINGS.iter().find(|setting| setting.name == name)
    }
}
